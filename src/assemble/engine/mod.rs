//! Runs the statements, pass after pass.

pub mod blocks;
mod encoding;
mod free_form;
pub mod inputs;
pub mod interpreter;
mod letter_case;
pub mod pass;
pub mod passes;
pub mod substitution;
pub mod unindented;
