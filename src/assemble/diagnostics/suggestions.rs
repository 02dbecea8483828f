//! Help for a word that means nothing: the name or the fix that was probably meant.

use super::report::Report;
use crate::assemble::{Assembler, Outcome, Stop, limits};
use crate::source::Diagnostic;
use crate::syntax::{Lines, Node};

impl<'a> Assembler<'a> {
    #[cold]
    pub fn unknown_word(&mut self, node: &Node) -> Outcome {
        if self.pass.is_tentative() {
            return Err(Stop::Statement);
        }
        let word = self.parser.names.display(node.head);
        let error =
            Diagnostic::error(format!("`{word:.60}` is not an instruction, a directive, a macro or a structure"));
        // Further errors are only counted, so they need no help.
        if self.pass.report.error_count() >= limits::MESSAGES {
            return Err(self.report_root_cause(node.head_extent(), error));
        }
        let keyword = self.parser.names.keyword(node.head);
        let after = node.text[node.rest as usize..].trim_ascii_start();
        let ends_in_colon =
            self.pass.stack.current().block.text.get(self.pass.stack.current().statement.end as usize) == Some(&b':');
        let next_word = after.split(|&byte| byte <= b' ').next().unwrap_or_default();
        let is_label = node.label.is_none()
            && (after.is_empty() && ends_in_colon
                || after.starts_with(b"=")
                || self.rules.keywords.get(next_word).head.is_some());
        let macros: Vec<_> = self
            .parser
            .names
            .iter()
            .filter(|&name| self.pass.macros.claims(name))
            .map(|name| self.parser.names.display(name))
            .collect();
        let words =
            self.rules.keywords.statement_words().map(|word| word as &str).chain(macros.iter().map(|name| &**name));
        let help = match (node.label, nearest(&word, words)) {
            _ if keyword.head.is_some() => {
                Some("in the sjasmplus dialect, write it all in capitals or all in small letters".into())
            }
            (Some(label), _) if label.is_bare && self.parser.names.keyword(label.name).head.is_some() => {
                Some("whatever starts in the first column is a label; indent the statement".into())
            }
            _ if is_label && self.rules.lines == Lines::Columns => {
                Some("a label must start in the first column".into())
            }
            (_, near) => near.map(|near| format!("did you mean `{near}`?")),
        };
        Err(self.report_root_cause(node.head_extent(), Diagnostic { help, ..error }))
    }

    /// Ends a report. Only now are near names searched for, which is slow and wasted in a pass that is not the last.
    pub fn diagnostics_of(&self, mut report: Report) -> Vec<Diagnostic> {
        let names = &self.parser.names;
        let known = self.symbols.known().take_while(|_| report.has_undefined()).map(|name| names.display(name));
        let known = known.filter(|name| !name.contains('>')).collect::<Vec<_>>();
        let from_last_dot: Vec<_> = known.iter().filter_map(|name| Some(&name[name.rfind('.')?..])).collect();
        report.add_help_to_undefined(|name| {
            let written = names.display(name);
            // A local label is compared by its last part, wherever it is.
            let wanted = written.trim_start_matches(['.', '@']);
            let same_ending =
                known.iter().find(|name| name.strip_suffix(wanted).is_some_and(|scope| scope.ends_with('.')));
            let last_parts = from_last_dot.iter().map(|part| &part[usize::from(!written.starts_with('.'))..]);
            let near = || nearest(&written, known.iter().map(|name| &**name).chain(last_parts));
            match names.keyword(name).register {
                Some(_) => Some("a register cannot be used here, so its name was taken for a label".into()),
                None => same_ending.map(|name| &**name).or_else(near).map(|near| format!("did you mean `{near}`?")),
            }
        });
        report.into_diagnostics()
    }
}

/// The candidate that a misspelt word most likely stands for.
pub fn nearest<'c>(word: &str, candidates: impl Iterator<Item = &'c str>) -> Option<&'c str> {
    let lower = word.to_lowercase();
    let allowed = word.len().div_ceil(4).min(3);
    let letters = letters_of(word);
    let mut too_far = if word.len() <= 100 { (allowed + 1).min(word.len()) } else { 0 };
    let mut best = None;
    for candidate in
        candidates.filter(|candidate| *candidate != word && candidate.len().abs_diff(word.len()) <= allowed)
    {
        // Each letter that only one of them has takes an edit. That rules most candidates out quickly.
        let theirs = letters_of(candidate);
        if (letters & !theirs).count_ones().max((theirs & !letters).count_ones()) as usize >= too_far {
            continue;
        }
        let distance = strsim::osa_distance(&lower, &candidate.to_lowercase());
        if distance < too_far {
            too_far = distance;
            best = Some(candidate);
        }
    }
    best
}

/// A bit for each ASCII character that a word has, in either case.
fn letters_of(word: &str) -> u128 {
    word.bytes().filter(u8::is_ascii).fold(0, |letters, byte| letters | 1 << byte.to_ascii_lowercase())
}
