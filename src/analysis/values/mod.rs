//! Runs instructions on values that are only partly known.
//!
//! A byte that is not known is a table over the 256 *lanes* of one *source*. A source is a byte that was read: from a
//! port, from memory, or from a register at the start. What is computed from one source is again a table over it. So
//! a branch that rules some lanes out narrows every value that came from that source.
//!
//! Invariant: what is known here is true of every real run that starts from values which the state covers.

mod execute;
mod join;
mod operation;
mod pool;
mod set;
mod state;

pub use execute::{Condition, Fetched, Store, Surroundings, add_words, execute, learn, pop, push, step_word};
pub use operation::Operation;
pub use pool::{Byte, Domains, Pool, Source, Word, constant_word, split};
pub use set::{Bits, ByteSet, WordSet};
pub use state::{A, B, BC, Cell, DE, F, HL, I, IFF, REGISTERS, SELECTED_NEXT_REGISTER, SP, State};
pub use state::{index_of, index_of_register, is_flag};
