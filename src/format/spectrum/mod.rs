//! The ZX Spectrum and its clones: snapshots, tapes, TR-DOS discs and single files.
//!
//! Invariant: every image made from a whole program starts it as a snapshot would, with interrupts off.

mod basic;
pub(super) mod basic_loader;
pub(crate) mod hobeta;
mod layout;
pub(crate) mod plus3dos;
pub mod rzx;
pub mod screen;
pub(crate) mod sna;
mod snapshot;
mod system;
pub(super) mod szx;
pub(crate) mod tap;
mod tape_loader;
pub(crate) mod tr_dos;
pub mod trd;
mod trd_loader;
pub(super) mod z80;

pub(crate) use layout::{BANKM, entry_registers};
pub use snapshot::{Model, Snapshot};
pub use system::power_on;
