//! What can be read from a program's code: its source lines, flow, loops, calls, waits, stores and variables.
//!
//! Invariant: nothing here knows of contracts or verdicts.

pub(crate) mod calls;
pub(crate) mod code;
pub(crate) mod flow;
pub(crate) mod handlers;
pub(crate) mod liveness;
pub(crate) mod loops;
pub(crate) mod pointers;
pub(crate) mod polls;
pub(crate) mod source_map;
pub(crate) mod stores;
pub(crate) mod values;
pub(crate) mod variables;
pub(crate) mod waits;

pub use source_map::SourceMap;
pub use stores::Stores;
