//! The ZX Spectrum and its clones: snapshots, tapes, TR-DOS discs and single files.
//!
//! Invariant: every image made from a whole program starts it as a snapshot would, with interrupts off.

mod basic;
pub mod hobeta;
mod layout;
pub mod plus3dos;
pub mod screen;
pub mod sna;
mod system;
pub mod tap;
mod tape_loader;
pub mod trd;
mod trd_loader;

pub use layout::entry_registers;
pub use system::power_on;
