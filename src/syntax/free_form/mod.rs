//! How rasm's and pasmo's lines are read. Columns mean nothing in them: a word that is no keyword is a label.
//!
//! Invariant: the result is the same statements, tokens and nodes that the other dialects give, so one engine runs all.

mod grammar;
mod pasmo;
mod rasm;
mod split;
mod statement;
mod token;

pub(super) use pasmo::{KEYWORDS as PASMO_KEYWORDS, SPELLINGS as PASMO_SPELLINGS};
pub(crate) use pasmo::{PasmoDirective, pasmo_number, pasmo_tokens};
pub(crate) use rasm::RasmDirective;
pub(super) use rasm::{KEYWORDS as RASM_KEYWORDS, SPELLINGS as RASM_SPELLINGS};
pub(crate) use split::{escaped_string_end, is_prime, split};
pub(crate) use token::{Charset, Constants};
