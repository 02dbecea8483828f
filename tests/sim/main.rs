//! The instruction table, the targets and the simulator.

mod targets;
