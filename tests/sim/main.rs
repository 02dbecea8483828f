//! The instruction table, the targets and the simulator.

mod cpu;
mod rig;
mod table;
mod targets;
