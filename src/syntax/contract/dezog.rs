//! DeZog's ASSERTION and WPMEM comments, read as contracts.

use std::ops::Range;

use super::{Clause, Written, keyword, outermost};
use crate::syntax::is_name_byte;

/// Where DeZog's ASSERTION or WPMEM stands in a comment, with what follows it. On a line with no code it must come
/// first, since anything else there is prose.
pub fn find_dezog(comment: &[u8], line_has_code: bool) -> Option<Range<usize>> {
    let first = comment.iter().position(|&byte| byte > b' ' && byte != b';' && byte != b'/')?;
    let is_word = |at: usize, length: usize| {
        !is_name_byte(comment[at - 1]) && !comment.get(at + length).is_some_and(|&next| is_name_byte(next))
    };
    let start = ["ASSERTION", "WPMEM"].into_iter().find_map(|word| {
        memchr::memmem::find_iter(comment, word).find(|&at| is_word(at, word.len()) && (line_has_code || at == first))
    })?;
    let end = outermost(&comment[start..]).find(|&at| comment[start + at] == b';');
    Some(start..start + comment[start..end.map_or(comment.len(), |end| start + end)].trim_ascii_end().len())
}

/// `ASSERTION [condition]` or `WPMEM [address[, length[, r|w|rw]]]`.
pub fn parse_dezog(text: &str) -> Option<Written<'_>> {
    let clause = match keyword(text) {
        ("ASSERTION", "" | "false") => Clause::Assert("0".into()),
        ("ASSERTION", "true") => Clause::Assert("1".into()),
        ("ASSERTION", condition) => Clause::Assert(with_braces(condition)?.into()),
        (_, arguments) => {
            let mut parts = arguments.split(',').map(|part| Some(part.trim()).filter(|part| !part.is_empty()));
            let [start, length, access] = std::array::from_fn(|_| parts.next().flatten());
            let access = Some(access.unwrap_or("rw")).filter(|&access| matches!(access, "r" | "w" | "rw"))?;
            parts.next().is_none().then_some(())?;
            let (reads, writes) = (access.contains('r'), access.contains('w'));
            Clause::Guard { start, length: length.unwrap_or("1"), reads, writes }
        }
    };
    Some(Written::plain(clause))
}

/// Rewrites DeZog's `b@(x)` and `w@(x)` as the assembler's `{b (x)}` and `{(x)}`.
fn with_braces(condition: &str) -> Option<String> {
    let mut text = condition.to_owned();
    while let Some(at) = text.find("@(") {
        let end = outermost(&text.as_bytes()[at + 1..]).next().map_or(text.len(), |length| at + 1 + length);
        let opening = match text.as_bytes()[at.checked_sub(1)?] | 0x20 {
            b'b' => "{b ",
            b'w' => "{",
            _ => return None,
        };
        text.insert(end, '}');
        text.replace_range(at - 1..=at, opening);
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dezogs_memory_reads_become_braces() {
        assert_eq!(with_braces("b@(w@(hl)+1) == W@(x)").unwrap(), "{b ({(hl)}+1)} == {(x)}");
    }
}
