//! A Z80 cross-assembler, simulator and code generator that checks frame budgets.
//!
//! Data flows one way: source → [`program`] → image, or program → simulator → verdicts.
//! Nothing outside [`cli`] prints or writes files.

pub mod assemble;
pub mod cache;

pub mod cli;

pub mod expand;

pub mod format;

pub mod generate;

pub mod isa;

pub mod program;

pub mod sim;

pub mod source;

pub mod syntax;

pub mod target;

pub mod disassemble;
pub mod editor;
pub mod timing;
