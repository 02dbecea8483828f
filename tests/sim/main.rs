//! The instruction table, the targets and the simulator.

mod command;
mod cpc;
mod cpu;
mod effects;
mod machine;
mod next;
mod ondra;
mod rig;
mod skoolkit;
mod spectrum;
mod table;
mod targets;
