//! Value parsers that the generators' options share.
//!
//! Invariant: whatever takes a whole number takes it in any of the assembler's notations.

use std::ops::RangeInclusive;

use crate::picture::Rgb;
use crate::syntax;

/// A whole number as a source would write it.
pub fn number<T: TryFrom<i64>>(text: &str) -> Result<T, String> {
    let value = syntax::number(text.trim())
        .ok_or_else(|| format!("`{text}` is not a whole number such as 255, $FF, 0xFF or %101"))?;
    T::try_from(value.into()).map_err(|_| format!("{text} is out of range"))
}

/// A parser for whole numbers inside `range`.
pub fn number_in<T: TryFrom<i64>>(range: RangeInclusive<i64>) -> impl Fn(&str) -> Result<T, String> + Clone {
    move |text| match range.contains(&number(text)?) {
        true => number(text),
        false => Err(format!("{text} is not between {} and {}", range.start(), range.end())),
    }
}

/// A parser for numbers inside `range` that may have a fraction.
pub fn real_in(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let value = text.trim().parse().or_else(|_| number::<i32>(text).map(f64::from));
        let value = value.ok().filter(|value| range.contains(value));
        value.ok_or_else(|| format!("`{text}` is not a number between {} and {}", range.start(), range.end()))
    }
}

/// A parser for two values with `separator` between them.
pub fn pair<T>(
    separator: char,
    part: impl Fn(&str) -> Result<T, String> + Clone,
) -> impl Fn(&str) -> Result<(T, T), String> + Clone {
    move |text| {
        let (first, second) =
            text.split_once(separator).ok_or_else(|| format!("expected two numbers with `{separator}` between"))?;
        Ok((part(first)?, part(second)?))
    }
}

/// A parser for `N` whole numbers with commas between them.
pub fn numbers<const N: usize>(text: &str) -> Result<[usize; N], String> {
    let values: Vec<_> = text.split(',').map(number_in(0..=0xFFFF)).collect::<Result<_, _>>()?;
    values.try_into().map_err(|_| format!("expected {N} numbers with commas between"))
}

/// `N`, or `XxY`.
pub fn scale(text: &str) -> Result<(usize, usize), String> {
    let factor = number_in::<usize>(1..=64);
    factor(text).map(|both| (both, both)).or_else(|_| pair('x', &factor)(text))
}

/// `#RRGGBB` or `$RRGGBB`.
pub fn colour(text: &str) -> Result<Rgb, String> {
    if text.len() != "#RRGGBB".len() || !text.starts_with(['#', '$']) {
        return Err(format!("`{text}` is not a colour such as #FF8000"));
    }
    let [_, colour @ ..] = number::<u32>(text)?.to_be_bytes();
    Ok(colour)
}

/// A number of bytes, or of kilobytes with a `K`.
pub fn byte_count(text: &str) -> Result<usize, String> {
    match text.strip_suffix(['K', 'k']) {
        Some(kilobytes) => number_in::<usize>(1..=64)(kilobytes).map(|count| 1024 * count),
        None => number_in(64..=0x10000)(text),
    }
}

/// How many lines share an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum AttributeCell {
    #[value(name = "8x1")]
    One = 1,
    #[value(name = "8x2")]
    Two = 2,
    #[value(name = "8x4")]
    Four = 4,
    #[value(name = "8x8")]
    Eight = 8,
}

/// A name that every assembler takes as a label.
pub fn label(text: &str) -> Result<String, String> {
    let starts_well = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    match starts_well && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_') {
        true => Ok(text.to_owned()),
        false => Err("a label is letters, digits and `_`, and does not start with a digit".to_owned()),
    }
}

/// Refuses the first of these options that was given though `subject` cannot use it.
pub fn refuse_misfits(subject: impl std::fmt::Display, misfits: &[(&str, bool)]) -> Result<(), String> {
    misfits.iter().find(|misfit| misfit.1).map_or(Ok(()), |(name, _)| Err(format!("{subject} has no use for {name}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_take_the_assemblers_notations() {
        for text in ["177", "$B1", "#b1", "&B1", "0xB1", "0B1h", "%10110001", "0b10110001"] {
            assert_eq!(number::<u8>(text), Ok(177), "{text}");
        }
        assert_eq!(number::<i8>("-$10"), Ok(-16));
        for text in ["256", "-1", "", "$", "%2", "1.5"] {
            assert!(number::<u8>(text).is_err(), "{text}");
        }
    }
}
