//! The ZX Spectrum and its clones: snapshots, tapes, TR-DOS discs and single files.
//!
//! Invariant: every image made from a whole program starts it as a snapshot would, with interrupts off.

mod basic;
pub(crate) mod hobeta;
mod layout;
pub(crate) mod plus3dos;
pub mod screen;
pub(crate) mod sna;
mod system;
pub(crate) mod tap;
mod tape_loader;
pub mod trd;
mod trd_loader;

pub(crate) use layout::entry_registers;
pub use system::power_on;
