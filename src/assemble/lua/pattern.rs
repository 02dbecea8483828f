//! Rehearses a search of Lua's string library, which cannot be stopped once it has begun.
//!
//! The rehearsal backtracks as Lua does, but looks at the clock. Lua itself then gives the result, and every error.
//!
//! Invariant: if a rehearsal ends in time, Lua's own search takes no more steps than it did.

const STEPS_BETWEEN_LOOKS: usize = 1 << 16;
/// Lua gives up at this depth: "pattern too complex".
const MOST_DEPTH: u32 = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Search {
    /// For the pattern's own bytes.
    Plain,
    First,
    All,
}

/// Returns early once `is_out_of_time` says so.
pub fn rehearse(text: &[u8], pattern: &[u8], start: usize, search: Search, is_out_of_time: &dyn Fn() -> bool) {
    let mut matcher = Matcher { text, captures: Vec::new(), steps: 0, is_out_of_time };
    let _ended = matcher.search(pattern, start, search);
}

/// The time is up, or Lua would raise an error here.
struct Ended;

struct Matcher<'a> {
    text: &'a [u8],
    /// Where each starts, and where it ends once it is closed.
    captures: Vec<(usize, Option<usize>)>,
    steps: usize,
    is_out_of_time: &'a dyn Fn() -> bool,
}

impl Matcher<'_> {
    fn search(&mut self, pattern: &[u8], mut at: usize, search: Search) -> Result<(), Ended> {
        let anchored = pattern.strip_prefix(b"^").filter(|_| search != Search::Plain);
        while at <= self.text.len() {
            self.captures.clear();
            let end = match search {
                Search::Plain => self.after_bytes(at, pattern)?,
                _ => self.after(at, anchored.unwrap_or(pattern), 0)?,
            };
            if anchored.is_some() || end.is_some() && search != Search::All {
                break;
            }
            at = end.unwrap_or(at).max(at + 1);
        }
        Ok(())
    }

    /// Where a match that starts at `at` ends.
    fn after(&mut self, mut at: usize, mut pattern: &[u8], depth: u32) -> Result<Option<usize>, Ended> {
        if depth > MOST_DEPTH {
            return Err(Ended);
        }
        loop {
            self.spend(1)?;
            let (next, rest) = match *pattern {
                [] => return Ok(Some(at)),
                [b'$'] => return Ok((at == self.text.len()).then_some(at)),
                [b'(', ref rest @ ..] => {
                    self.captures.push((at, None));
                    let end = self.after(at, rest, depth + 1)?;
                    self.captures.pop();
                    return Ok(end);
                }
                [b')', ref rest @ ..] => {
                    let open = self.captures.iter().rposition(|capture| capture.1.is_none()).ok_or(Ended)?;
                    self.captures[open].1 = Some(at);
                    let end = self.after(at, rest, depth + 1)?;
                    self.captures[open].1 = None;
                    return Ok(end);
                }
                [b'%', b'b', open, close, ref rest @ ..] => (self.after_balanced(at, open, close)?, rest),
                [b'%', b'f', ref rest @ ..] => {
                    let (set, rest) = split_class(rest)?;
                    let byte_at = |at: usize| self.text.get(at).copied().unwrap_or(0);
                    let is_frontier = !is_in_class(byte_at(at.wrapping_sub(1)), set) && is_in_class(byte_at(at), set);
                    (is_frontier.then_some(at), rest)
                }
                [b'%', digit @ b'1'..=b'9', ref rest @ ..] => {
                    let &(start, end) = self.captures.get(usize::from(digit - b'1')).ok_or(Ended)?;
                    (self.after_bytes(at, &self.text[start..end.ok_or(Ended)?])?, rest)
                }
                _ => {
                    let (class, rest) = split_class(pattern)?;
                    self.spend(class.len())?;
                    match *rest {
                        [b'*' | b'-' | b'?', ref rest @ ..] if !self.has(at, class) => (Some(at), rest),
                        _ if !self.has(at, class) => return Ok(None),
                        [b'?', ref rest @ ..] => match self.after(at + 1, rest, depth + 1)? {
                            None => (Some(at), rest),
                            end => return Ok(end),
                        },
                        [b'*', ref rest @ ..] => return self.after_longest(at, class, rest, depth),
                        [b'+', ref rest @ ..] => return self.after_longest(at + 1, class, rest, depth),
                        [b'-', ref rest @ ..] => return self.after_shortest(at, class, rest, depth),
                        _ => (Some(at + 1), rest),
                    }
                }
            };
            let Some(next) = next else { return Ok(None) };
            at = next;
            pattern = rest;
        }
    }

    fn after_longest(&mut self, at: usize, class: &[u8], rest: &[u8], depth: u32) -> Result<Option<usize>, Ended> {
        let count = self.text[at..].iter().take_while(|&&byte| is_in_class(byte, class)).count();
        self.spend(count)?;
        for taken in (0..=count).rev() {
            if let Some(end) = self.after(at + taken, rest, depth + 1)? {
                return Ok(Some(end));
            }
        }
        Ok(None)
    }

    fn after_shortest(&mut self, mut at: usize, class: &[u8], rest: &[u8], depth: u32) -> Result<Option<usize>, Ended> {
        loop {
            let end = self.after(at, rest, depth + 1)?;
            if end.is_some() || !self.has(at, class) {
                return Ok(end);
            }
            at += 1;
        }
    }

    fn after_balanced(&mut self, at: usize, open: u8, close: u8) -> Result<Option<usize>, Ended> {
        let Some(inside) = self.text[at..].strip_prefix(&[open]) else { return Ok(None) };
        let mut level = 1;
        let length = inside.iter().position(|&byte| {
            level += if byte == close { -1 } else { i64::from(byte == open) };
            level == 0
        });
        self.spend(length.unwrap_or(inside.len()))?;
        Ok(length.map(|length| at + length + 2))
    }

    fn after_bytes(&mut self, at: usize, bytes: &[u8]) -> Result<Option<usize>, Ended> {
        let same = self.text[at..].iter().zip(bytes).take_while(|(left, right)| left == right).count();
        self.spend(same + 1)?;
        Ok((same == bytes.len()).then_some(at + same))
    }

    fn has(&self, at: usize, class: &[u8]) -> bool {
        self.text.get(at).is_some_and(|&byte| is_in_class(byte, class))
    }

    fn spend(&mut self, steps: usize) -> Result<(), Ended> {
        self.steps += steps;
        if self.steps < STEPS_BETWEEN_LOOKS {
            return Ok(());
        }
        self.steps = 0;
        if (self.is_out_of_time)() { Err(Ended) } else { Ok(()) }
    }
}

/// The part of a pattern that stands for one byte, such as `a`, `%d` or `[^,]`, and what follows it.
fn split_class(pattern: &[u8]) -> Result<(&[u8], &[u8]), Ended> {
    let width = |at: usize| pattern.get(at).map(|&byte| 1 + usize::from(byte == b'%')).ok_or(Ended);
    let mut end = width(0)?;
    if pattern[0] == b'[' {
        end += usize::from(pattern.get(1) == Some(&b'^'));
        end += width(end)?;
        while pattern.get(end) != Some(&b']') {
            end += width(end)?;
        }
        end += 1;
    }
    pattern.split_at_checked(end).ok_or(Ended)
}

fn is_in_class(byte: u8, class: &[u8]) -> bool {
    match *class {
        [b'.'] => true,
        [b'%', letter] => is_of_kind(byte, letter),
        [b'[', b'^', ref set @ .., b']'] => !is_in_set(byte, set),
        [b'[', ref set @ .., b']'] => is_in_set(byte, set),
        _ => class == [byte],
    }
}

fn is_in_set(byte: u8, mut set: &[u8]) -> bool {
    loop {
        let (is_member, length) = match *set {
            [] => return false,
            [b'%', letter, ..] => (is_of_kind(byte, letter), 2),
            [first, b'-', last, ..] => ((first..=last).contains(&byte), 3),
            [only, ..] => (only == byte, 1),
        };
        if is_member {
            return true;
        }
        set = &set[length..];
    }
}

/// `%a`, `%d` and the rest. A capital letter means the opposite.
fn is_of_kind(byte: u8, letter: u8) -> bool {
    let is_of_kind = match letter.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'g' => byte.is_ascii_graphic(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        b's' => byte.is_ascii_whitespace() || byte == 0x0B,
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        _ => return letter == byte,
    };
    is_of_kind != letter.is_ascii_uppercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rehearsal_matches_what_lua_matches() {
        let parts =
            ["a", "b", ".", "%a", "%S", "[ab]", "[^a-b]", "*", "+", "-", "?", "(a*)", "%1", "%bab", "%f[b]", "$"];
        let lua = mlua::Lua::new();
        let find: mlua::Function = lua.load("return select(2, string.find(...))").into_function().unwrap();
        let mut random = fastrand::Rng::with_seed(1);
        let mut matches = 0;
        for _ in 0..5000 {
            let pattern: String = (0..random.usize(1..5)).map(|_| parts[random.usize(..parts.len())]).collect();
            let text: String = (0..random.usize(..8)).map(|_| ['a', 'b', ' '][random.usize(..3)]).collect();
            let expected = find.call::<Option<usize>>((&*text, format!("^{pattern}"))).ok();
            let mut matcher =
                Matcher { text: text.as_bytes(), captures: Vec::new(), steps: 0, is_out_of_time: &|| false };
            assert_eq!(matcher.after(0, pattern.as_bytes(), 0).ok(), expected, "`{pattern}` in `{text}`");
            matches += usize::from(expected.flatten().is_some());
        }
        assert!(matches > 300);
    }
}
