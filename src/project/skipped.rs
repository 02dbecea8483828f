//! The one line that tells of the SHELLEXECs that were not run.
//!
//! Invariant: each file that was read from the disc after a skipped command is named, as it may be out of date.

use crate::assemble::{Assembly, NEEDS_SHELL};
use crate::source::Diagnostic;

/// Takes the warning of each skipped command out of the diagnostics, and gives one for them all.
pub(crate) fn take_skipped_commands(assembly: &mut Assembly) -> Option<Diagnostic> {
    let is_skip = |diagnostic: &mut Diagnostic| diagnostic.id == Some(NEEDS_SHELL) && !diagnostic.is_error();
    let sources = &assembly.program.sources;
    let mut parts = Vec::new();
    for skip in assembly.diagnostics.extract_if(.., is_skip) {
        let place = skip.span.map(|span| format!(" at {}", sources.describe(sources.origin(span))));
        parts.push(skip.message + &place.unwrap_or_default());
    }
    if parts.is_empty() {
        return None;
    }
    let mut message = parts.join(", ") + ", as only `build --allow-shell` starts programs";
    // The assembler forgets its inputs at the first skipped command, so these were read after it.
    let later: Vec<_> = assembly.inputs.iter().map(|path| path.to_string_lossy()).collect();
    if !later.is_empty() {
        message += &format!("; read after that, and so perhaps out of date: {}", later.join(", "));
    }
    Some(Diagnostic { id: Some(NEEDS_SHELL), ..Diagnostic::warning(message) })
}
