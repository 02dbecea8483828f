//! The parts from which machines are wired.
//!
//! Invariant: a chip keeps its state to itself, and knows neither the board nor the machine that it is in.

pub mod asic;
pub mod ay;
pub mod clip;
pub mod copper;
pub mod crtc;
pub mod ctc;
pub mod daisy_chain;
pub mod dma;
pub mod gate_array;
pub mod monitor;
pub mod paging_ports;
pub mod palette;
pub mod ppi;
pub mod raster;
pub mod sprites;
pub mod tape_deck;
pub mod timer;
pub mod uart;
pub mod ula;
pub mod upd765;
pub mod wd1793;
