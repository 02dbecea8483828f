//! The Tesla Ondra: the load stream, and the tapes of its two ROM families, which have nothing in common.

mod audio;
pub(super) mod stream;
pub(super) mod tesla;
pub(super) mod vili;

use std::ops::Range;

use super::window::Window;
use super::{FormatError, Result};
use crate::program::Program;

/// The program's memory, if it keeps clear of the ranges that a ROM needs while it loads.
fn loadable(program: &Program, rom: &str, reserved: &[(Range<usize>, &str)]) -> Result<Window> {
    let window = Window::new(&program.memory, &program.memory.slots);
    for (range, purpose) in reserved {
        if let Some(address) = window.first_used(range.clone()) {
            let (first, last) = (range.start, range.end - 1);
            let rule = format!("cannot be loaded: the {rom} ROM keeps its {purpose} at ${first:04X}-${last:04X}");
            return Err(FormatError::unbootable(address, rule));
        }
    }
    window.require_code_at(program.start.entry)?;
    Ok(window)
}
