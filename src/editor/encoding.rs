//! An editor gives Unicode text, but a build reads bytes. This finds the bytes that saving the text would write.

use std::collections::VecDeque;

use encoding_rs::{Encoding, IBM866, ISO_8859_2, KOI8_R, KOI8_U, UTF_8, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};
use foldhash::{HashMap, HashSet};

/// `saved` is the file on the disc. If that is not Unicode, each letter is one byte, in the code page that fits best.
pub fn as_saved(text: &str, saved: &[u8]) -> (Vec<u8>, &'static Encoding) {
    if Encoding::for_bom(saved).is_some() {
        return (["\u{FEFF}", text.trim_start_matches('\u{FEFF}')].concat().into(), UTF_8);
    } else if text.is_ascii() || str::from_utf8(saved).is_ok() {
        return (text.into(), UTF_8);
    }
    let saved: Vec<_> = saved.split(|byte| b"\r\n".contains(byte)).filter(|line| !line.is_ascii()).collect();
    let encoding = likeliest(text, &saved);

    // An editor that takes the file for UTF-8 has lost its letters, so unchanged lines are taken from the disc.
    let mut originals = HashMap::<_, VecDeque<_>>::default();
    for line in saved {
        originals.entry(encoding.decode_without_bom_handling(line).0.into_owned()).or_default().push_back(line);
    }
    let mut bytes = Vec::with_capacity(text.len());
    for piece in text.split_inclusive(['\r', '\n']) {
        let line = piece.trim_end_matches(['\r', '\n']);
        match originals.get_mut(line).and_then(VecDeque::pop_front) {
            Some(original) => bytes.extend_from_slice(original),
            None if line.is_ascii() => bytes.extend_from_slice(line.as_bytes()),
            None => line.chars().for_each(|letter| push_letter(letter, encoding, &mut bytes)),
        }
        bytes.extend_from_slice(&piece.as_bytes()[line.len()..]);
    }
    (bytes, encoding)
}

/// The one that explains most of the editor's lines, and then one that has all of its letters.
fn likeliest(text: &str, saved: &[&[u8]]) -> &'static Encoding {
    let lines: HashSet<_> = text.split(['\r', '\n']).filter(|line| !line.is_ascii()).collect();
    let letters: String = text.chars().filter(|letter| !letter.is_ascii()).collect::<HashSet<_>>().iter().collect();
    let fit = |encoding: &&'static Encoding| {
        let explained = saved.iter().filter(|line| lines.contains(&*encoding.decode_without_bom_handling(line).0));
        (explained.count(), !encoding.encode(&letters).2)
    };
    // Of equals, the last is taken.
    let known = [UTF_8, KOI8_U, KOI8_R, ISO_8859_2, IBM866, WINDOWS_1250, WINDOWS_1252, WINDOWS_1251];
    known.into_iter().max_by_key(fit).unwrap_or(UTF_8)
}

/// A letter that the code page lacks still takes one byte, so that addresses are right.
fn push_letter(letter: char, encoding: &'static Encoding, bytes: &mut Vec<u8>) {
    match encoding.encode(letter.encode_utf8(&mut [0; 4])) {
        (encoded, _, false) if letter != char::REPLACEMENT_CHARACTER => bytes.extend_from_slice(&encoded),
        _ => bytes.push(0x80 | letter as u8),
    }
}
