//! Help with contracts, from the table of their forms.

use std::ops::Range;

use super::completion::Offer;
use crate::syntax::contract::{self, FORMS};
use crate::target::Target;

/// What the contract at a column of the line means, and how it is written.
pub fn contract_help(line: &[u8], column: usize) -> Option<String> {
    let clause = clauses(line).find(|clause| (clause.start..=clause.end).contains(&column))?;
    let (_, forms, meaning) = form_of(&String::from_utf8_lossy(&line[clause]))?;
    Some(format!("{meaning}\nWrite {forms}."))
}

/// Where the contracts are in a line.
pub(super) fn clauses(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let text = line.trim_ascii_start();
    let indent = line.len() - text.len();
    contract::find(text, !text.starts_with(b";")).into_iter().map(move |at| indent + at.start..indent + at.end)
}

/// The words that may follow what has been written of a contract.
pub(super) fn offers(written: &str) -> Vec<Offer> {
    if written.is_empty() {
        let first = |&(word, forms, meaning): &Form| Offer {
            detail: Some(forms.replace('`', "")),
            help: Some(meaning),
            ..Offer::keyword(word)
        };
        return FORMS.iter().map(first).collect();
    }
    let Some((first, forms, meaning)) = form_of(written) else { return Vec::new() };
    if takes_targets(written) {
        return Target::built_in_names().map(Offer::keyword).collect();
    }
    let quoted = [forms, meaning].into_iter().flat_map(|text| text.split('`').skip(1).step_by(2));
    let is_literal = |word: &&str| {
        word.len() > 1
            && word.starts_with(|letter: char| letter.is_ascii_lowercase())
            && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    let words = quoted.flat_map(str::split_whitespace).filter(is_literal).filter(|&word| word != first);
    words.chain(["on"]).map(Offer::keyword).collect()
}

pub(super) fn takes_targets(written: &str) -> bool {
    contract::keyword(written).0.eq_ignore_ascii_case("target") || written.split_whitespace().any(|word| word == "on")
}

type Form = (&'static str, &'static str, &'static str);

fn form_of(clause: &str) -> Option<Form> {
    FORMS.iter().copied().find(|form| form.0.eq_ignore_ascii_case(contract::keyword(clause).0))
}
