//! The Amstrad CPC and Plus: discs, tapes, snapshots and cartridges.

pub mod amsdos;
pub(crate) mod cdt;
pub(crate) mod cpr;
pub mod dsk;
mod hardware;
mod loader;
mod screen;
pub mod sna;

pub(super) use hardware::entry_stack;
pub use loader::{Display, require_runnable};
pub(super) use screen::Screen;
