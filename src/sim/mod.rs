//! The simulator: a CPU, a board that carries memory and the clock, chips, and the machines that wire them together.
//!
//! Invariant: it never sees source text, and never guesses. What it does not model stops the run with a [`Fault`].
//!
//! Build a [`Machine`] from a program and a target, say what to [watch](Machine::watch), and [run](Machine::run) it
//! with an [`Observer`]. Whatever is not watched costs nothing.

mod board;
mod boot;
pub(crate) mod chips;
pub mod cpu;
mod event;
mod frozen;
mod idle;
mod keys;
mod load;
mod machine;
mod machines;
mod media;
mod memory;
mod recording;
mod register;
mod rom;
mod run;
mod sound;
mod switch;
mod video;

pub use crate::program::Register;
pub use boot::Loading;
pub use event::{
    Access, AccessKind, Fault, FaultKind, Interrupt, Limit, Medium, Moment, Observer, Stop, Store, Transfer, Watch,
};
pub use frozen::Frozen;
pub use keys::{KeyScript, Keys, Timeline};
pub use machine::{Machine, Physical};
pub(crate) use machines::firmware_addresses;
pub use media::{Folder, Media};
pub use recording::Playback;
pub use rom::Rom;
pub use sound::{SoundLog, SoundWrite};
pub use switch::{Decoder, Effect, Paging, Switch, Switches};
pub use video::{DisplayWrite, Fetches, Layer};

/// Why a machine cannot be set up as asked.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(String);
