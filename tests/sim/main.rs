//! The instruction table, the targets and the simulator.

mod command;
mod cpc;
mod cpu;
mod crashes;
mod discs;
mod display;
mod effects;
mod files;
mod folder;
mod machine;
mod media;
mod next;
mod ondra;
mod rig;
mod roms;
mod shortcuts;
mod skoolkit;
mod snapshots;
mod sound;
mod spectrum;
mod switches;
mod table;
mod tapes;
mod targets;
