//! The instruction table, the targets and the simulator.

mod command;
mod cpc;
mod cpu;
mod display;
mod effects;
mod machine;
mod media;
mod next;
mod ondra;
mod rig;
mod skoolkit;
mod spectrum;
mod switches;
mod table;
mod targets;
