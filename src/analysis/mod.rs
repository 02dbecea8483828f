//! What can be read from a program's code: its source lines, flow, loops, calls, waits and patches.
//!
//! Invariant: nothing here knows of contracts or verdicts.

pub(crate) mod calls;
pub(crate) mod flow;
pub(crate) mod patches;

pub(crate) mod polls;
pub(crate) mod source_map;
pub(crate) mod waits;

pub use source_map::SourceMap;
