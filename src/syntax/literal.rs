//! The values of number and string literals.

/// The value of a number written as in a source, with any minus sign.
pub fn number(text: &str) -> Option<i32> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let is_number = digits.starts_with(|first: char| first.is_ascii_digit() || "$#&%".contains(first));
    read_number(digits.as_bytes())
        .ok()
        .filter(|number| is_number && number.1.is_none())
        .map(|number| number.0.wrapping_mul(sign))
}

/// A number, and its fraction if it has one: Lua prints `8/2` as `4.0`.
#[inline]
pub(super) fn read_number(text: &[u8]) -> Result<(i32, Option<&[u8]>), String> {
    let (radix, digits) = radix_and_digits(text);
    let append = |value: u32, &byte| value.checked_mul(radix)?.checked_add(char::from(byte).to_digit(radix)?);
    match digits.iter().try_fold(0, append) {
        Some(value) if !digits.is_empty() => Ok((value as i32, None)),
        _ => read_unusual_number(text),
    }
}

#[inline(always)]
fn radix_and_digits(number: &[u8]) -> (u32, &[u8]) {
    match number {
        [b'$' | b'#' | b'&', digits @ ..] | [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'%', digits @ ..] => (2, digits),
        [digits @ .., b'h' | b'H'] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] if !digits.is_empty() => (2, digits),
        [b'0', b'q' | b'Q', digits @ ..] if !digits.is_empty() => (8, digits),
        [digits @ .., b'b' | b'B'] => (2, digits),
        [digits @ .., b'q' | b'Q' | b'o' | b'O'] => (8, digits),
        [digits @ .., b'd' | b'D'] | digits => (10, digits),
    }
}

/// One with a fraction, separators or a fault.
fn read_unusual_number(text: &[u8]) -> Result<(i32, Option<&[u8]>), String> {
    let (whole, fraction) = match text.iter().position(|&byte| byte == b'.') {
        Some(dot) => (&text[..dot], Some(&text[dot + 1..])),
        None => (text, None),
    };
    let (radix, digits) = radix_and_digits(whole);
    let is_separator = |byte: &u8| matches!(byte, b'\'' | b'_');
    if digits.split(is_separator).any(<[u8]>::is_empty) {
        return Err("this number lacks a digit".into());
    }
    let digit = |byte: u8| {
        char::from(byte).to_digit(radix).ok_or_else(|| format!("`{}` is not a digit in base {radix}", char::from(byte)))
    };
    let mut value = 0u32;
    for &byte in digits.iter().filter(|byte| !is_separator(byte)) {
        let digit = digit(byte)?;
        let next = value.checked_mul(radix).and_then(|value| value.checked_add(digit));
        value = next.ok_or("this number does not fit in 32 bits")?;
    }
    for &byte in fraction.unwrap_or_default().iter().filter(|byte| !is_separator(byte)) {
        digit(byte)?;
    }
    Ok((value as i32, fraction))
}

/// Appends the bytes of a closed string literal, with its quotes and any `Z` or `C` suffix.
/// The result tells whether it held a backslash that starts no escape, which is kept.
pub(super) fn read_string(literal: &[u8], bytes: &mut Vec<u8>) -> Result<bool, &'static str> {
    let quote = literal[0];
    let first = bytes.len();
    let suffix = literal.last().copied().filter(|&last| last != quote);
    let mut rest = &literal[1..literal.len() - 1 - usize::from(suffix.is_some())];
    let mut has_unknown_escape = false;
    while let [byte, after @ ..] = rest {
        let escaped = match (quote, byte, after.first()) {
            (b'\'', b'\'', _) => Some(b'\''),
            (b'"', b'\\', Some(&letter)) => escape(letter).or_else(|| {
                has_unknown_escape = true;
                None
            }),
            _ => None,
        };
        bytes.push(escaped.unwrap_or(*byte));
        rest = &after[usize::from(escaped.is_some())..];
    }
    match suffix {
        Some(b'Z') => bytes.push(0),
        Some(_) => *bytes[first..].last_mut().ok_or("the suffix C needs a character to mark")? |= 0x80,
        None => {}
    }
    Ok(has_unknown_escape)
}

fn escape(letter: u8) -> Option<u8> {
    Some(match letter.to_ascii_lowercase() {
        b'\\' | b'?' | b'\'' | b'"' => letter,
        b'0' => 0,
        b'a' => 7,
        b'b' => 8,
        b't' => 9,
        b'n' => 10,
        b'v' => 11,
        b'f' => 12,
        b'r' => 13,
        b'e' => 27,
        b'd' => 127,
        _ => return None,
    })
}
