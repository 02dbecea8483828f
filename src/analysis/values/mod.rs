//! Runs instructions on values of which only some bits are known.
//!
//! Invariant: what is known here is true of every real run that starts from values which the state covers.

mod bits;
mod execute;
mod state;

pub use bits::{Bits, Byte, Word, joined, split};
pub use execute::{Fetched, Store, Surroundings, execute, learn, pop, push};
pub use state::{A, BC, DE, HL, I, SELECTED_NEXT_REGISTER, SP, State, index_of, index_of_register};
