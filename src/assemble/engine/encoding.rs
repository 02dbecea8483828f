//! ENCODING DOS, which converts each statement to code page 866.

use encoding_rs::{IBM866, WINDOWS_1251};

use crate::assemble::Assembler;

impl Assembler<'_> {
    /// The text is Windows-1251, unless its file has a byte-order mark.
    #[cold]
    pub(super) fn in_cp866(&mut self, text: &[u8]) -> Vec<u8> {
        let file = self.sources.file(self.pass.stack.current().block.file);
        if let Some(text) = str::from_utf8(text).ok().filter(|_| file.has_byte_order_mark()) {
            return text.chars().map(|letter| self.letter_in_cp866(letter)).collect();
        }
        // A sign that code page 866 lacks keeps its byte.
        let recode = |&byte: &u8| encode(&WINDOWS_1251.decode_without_bom_handling(&[byte]).0).unwrap_or(byte);
        let same_signs: Vec<_> = text.iter().map(recode).collect();
        let with_frames: Vec<_> =
            text.iter().zip(&same_signs).map(|(&byte, &same)| as_frame(byte).unwrap_or(same)).collect();
        if same_signs != with_frames {
            self.on_unsubstituted(|assembler, whole| {
                assembler.trap(whole, "sjasmplus's ENCODING DOS turns a sign here into a different one")
            });
        }
        if self.rules.dos_encoding_gives_frames { with_frames } else { same_signs }
    }

    fn letter_in_cp866(&mut self, letter: char) -> u8 {
        encode(letter.encode_utf8(&mut [0; 4])).unwrap_or_else(|| {
            self.on_unsubstituted(|assembler, _| assembler.error(format!("code page 866 has no `{letter}`")));
            b'?'
        })
    }
}

fn encode(letter: &str) -> Option<u8> {
    let (bytes, _, is_missing) = IBM866.encode(letter);
    (!is_missing).then(|| bytes[0])
}

/// sjasmplus gives the bytes below the alphabet, but for those of Ё and ё, the codes that are left, in their order.
fn as_frame(byte: u8) -> Option<u8> {
    match byte {
        0x80..=0xA7 => Some(byte + 0x30),
        0xA9..=0xB0 => Some(byte + 0x2F),
        0xB1..=0xB7 => Some(byte + 0x41),
        0xB9..=0xBE => Some(byte + 0x40),
        0xBF => Some(b' '),
        _ => None,
    }
}
