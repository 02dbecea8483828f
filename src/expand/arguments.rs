//! A macro call's arguments.

use bumpalo::Bump;
use smallvec::SmallVec;

use crate::syntax::{is_name_byte, opens_string, string_end};

/// The parameters of one call with their texts. Those of the calls around it stay visible.
#[derive(Clone, Copy, Debug)]
pub struct Bindings<'a> {
    names: &'a [&'a [u8]],
    values: &'a [&'a [u8]],
    outer: Option<&'a Bindings<'a>>,
    /// A bit for each name here and further out. Most words fail this test.
    filter: u64,
    longest: usize,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArgumentError {
    #[error("{given} is the wrong number of arguments")]
    Count { given: usize },
    #[error("there is no parameter `{0}`")]
    UnknownName(String),
    #[error("the argument `{0}` is given twice")]
    RepeatedName(String),
    #[error("either all arguments are given by name, or none")]
    NamedAndPositional,
    #[error("a `<` has no `>` to close it")]
    OpenBracket,
    #[error("expected a comma after the `>` that closes a value")]
    TextAfterBracket,
}

/// Matches the text after a macro's name to its parameters, by position or as `name=value`.
pub fn bind<'a>(
    names: &'a [&'a [u8]],
    text: &'a [u8],
    outer: Option<&'a Bindings<'a>>,
    arena: &'a Bump,
) -> Result<Option<&'a Bindings<'a>>, ArgumentError> {
    let mut rest = Some(text.trim_ascii_start()).filter(|text| !text.is_empty() || !names.is_empty());
    let mut values = SmallVec::<[Option<&[u8]>; 8]>::from_elem(None, names.len());
    let mut given = 0;
    let mut named = 0;
    while let Some(mut text) = rest {
        let mut index = given;
        if let Some((name, after)) = parameter_name(text) {
            let shown = || String::from_utf8_lossy(name).into();
            index = names.iter().position(|&known| known == name).ok_or_else(|| ArgumentError::UnknownName(shown()))?;
            if values[index].is_some() && named == given {
                return Err(ArgumentError::RepeatedName(shown()));
            }
            text = after;
            named += 1;
        }
        let value;
        (value, rest) = next_value(text, arena)?;
        if let Some(slot) = values.get_mut(index) {
            *slot = Some(value);
        }
        given += 1;
    }
    if named != 0 && named != given {
        return Err(ArgumentError::NamedAndPositional);
    }
    if given != names.len() {
        return Err(ArgumentError::Count { given });
    }
    if names.is_empty() {
        return Ok(outer);
    }
    Ok(Some(arena.alloc(Bindings {
        names,
        values: arena.alloc_slice_fill_iter(values.into_iter().map(Option::unwrap_or_default)),
        outer,
        filter: names.iter().fold(outer.map_or(0, |outer| outer.filter), |filter, name| filter | filter_bit(name)),
        longest: names.iter().fold(outer.map_or(0, |outer| outer.longest), |longest, name| longest.max(name.len())),
    })))
}

/// A list of texts written as a macro's arguments are, such as a DEFARRAY's.
pub fn split_values<'a>(text: &'a [u8], arena: &'a Bump) -> Result<Vec<&'a [u8]>, ArgumentError> {
    let mut values = Vec::new();
    let mut rest = Some(text);
    while let Some(text) = rest.filter(|text| !text.trim_ascii().is_empty()) {
        let value;
        (value, rest) = next_value(text, arena)?;
        values.push(value);
    }
    Ok(values)
}

impl<'a> Bindings<'a> {
    /// For a free-form macro, which may have more or fewer values than names.
    pub fn by_position(names: &'a [&'a [u8]], values: &'a [&'a [u8]], outer: Option<&'a Bindings<'a>>) -> Self {
        Self { names, values, outer, filter: u64::MAX, longest: usize::MAX }
    }

    /// With each value moved to the name before its own.
    pub fn shifted(&self) -> Self {
        Self { values: self.values.get(1..).unwrap_or_default(), ..*self }
    }

    pub fn names(&self) -> &'a [&'a [u8]] {
        self.names
    }

    pub fn values(&self) -> &'a [&'a [u8]] {
        self.values
    }

    pub fn get_in_any_case(&self, name: &[u8]) -> Option<&'a [u8]> {
        self.find(|known| known.eq_ignore_ascii_case(name))
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<&'a [u8]> {
        self.find(|known| known == name)
    }

    #[inline]
    fn find(&self, is_wanted: impl Fn(&[u8]) -> bool) -> Option<&'a [u8]> {
        std::iter::successors(Some(self), |bindings| bindings.outer).find_map(|bindings| {
            let index = bindings.names.iter().position(|known| is_wanted(known))?;
            Some(bindings.values.get(index).copied().unwrap_or_default())
        })
    }

    /// False for most words that are not parameters.
    #[inline(always)]
    pub(super) fn may_have(&self, name: &[u8]) -> bool {
        self.filter & filter_bit(name) != 0
    }

    #[inline]
    pub(super) fn longest(&self) -> usize {
        self.longest
    }
}

#[inline]
fn filter_bit(name: &[u8]) -> u64 {
    1 << ((usize::from(name[0]) * 5 + usize::from(name[name.len() - 1]) * 3 + name.len()) % 64)
}

/// The name before a single `=`, and the text after it.
fn parameter_name(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let text = text.trim_ascii_start();
    let (name, rest) = text.split_at(text.iter().take_while(|&&byte| is_name_byte(byte)).count());
    let is_name =
        name.first().is_some_and(|&first| first.is_ascii_alphabetic() || first == b'_') && !name.ends_with(b"!");
    let value = rest.trim_ascii_start().strip_prefix(b"=")?;
    (is_name && !value.starts_with(b"=")).then_some((name, value))
}

type ValueAndRest<'a> = (&'a [u8], Option<&'a [u8]>);

/// One value, and what follows its comma if it has one. Angle brackets enclose commas; `!` escapes `!` and `>` there.
fn next_value<'a>(text: &'a [u8], arena: &'a Bump) -> Result<ValueAndRest<'a>, ArgumentError> {
    let text = text.trim_ascii_start();
    let Some(mut inside) = text.strip_prefix(b"<") else {
        let mut at = 0;
        while let Some(&byte) = text.get(at).filter(|&&byte| byte != b',') {
            let is_string = matches!(byte, b'"' | b'\'') && opens_string(text, at);
            at = if is_string { string_end(text, at).unwrap_or(text.len()) } else { at + 1 };
        }
        return Ok((text[..at].trim_ascii_end(), text.get(at + 1..)));
    };
    let mut value = bumpalo::collections::Vec::new_in(arena);
    let after = loop {
        inside = match inside {
            [b'!', byte @ (b'!' | b'>'), rest @ ..] => {
                value.push(*byte);
                rest
            }
            [b'>', rest @ ..] => break rest.trim_ascii_start(),
            [byte, rest @ ..] => {
                value.push(*byte);
                rest
            }
            [] => return Err(ArgumentError::OpenBracket),
        };
    };
    match after {
        [] | [b',', ..] => Ok((value.into_bump_slice(), after.get(1..))),
        _ => Err(ArgumentError::TextAfterBracket),
    }
}
