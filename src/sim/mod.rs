//! The simulator: a CPU, a board that carries memory and the clock, and each family's own hardware.
//!
//! Invariant: it never sees source text, and never guesses. What it does not model stops the run with a [`Fault`].
//!
//! Build a [`Machine`] from a program and a target, say what to [watch](Machine::watch), and [run](Machine::run) it
//! with an [`Observer`]. Whatever is not watched costs nothing.

mod ay;
mod board;
mod bus;
mod copy;
mod cpc;
pub mod cpu;
mod event;
mod hardware;
mod keys;
mod load;
mod machine;
mod memory;
mod next;
mod ondra;
mod register;
mod rom;
mod run;
mod spectrum;
mod video;

pub use crate::program::Register;
pub use event::{Access, AccessKind, Fault, FaultKind, Interrupt, Limit, Moment, Observer, Stop, Watch};
pub use keys::KeyScript;
pub use machine::{Machine, Physical};
pub use rom::Rom;
pub use video::{Fetches, Layer};

/// Why a machine cannot be set up as asked.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SetupError(String);
