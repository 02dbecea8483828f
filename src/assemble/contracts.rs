//! Gathers the `;@` comments and attaches each to the label or the bytes that it is about.

use std::marker::PhantomData;

use super::interpreter::Block;
use super::{Assembler, Source};
use crate::syntax::{Dialect, Name, Statement};

/// What the main file says about itself, which must be known before it is assembled.
#[derive(Debug, Default)]
pub struct Header {
    pub dialect: Option<Dialect>,
    pub targets: Vec<String>,
}

pub fn header(source: &Source) -> Header {
    let (mut header, text) = (Header::default(), source.text.as_ref().map_or(&[][..], |file| file.text()));
    for start in memchr::memmem::find_iter(text, b";@") {
        let is_alone = text[..start]
            .iter()
            .rev()
            .find(|&&byte| byte != b' ' && byte != b'\t')
            .is_none_or(|byte| b"\r\n".contains(byte));
        let line =
            text[start + 2..].split(|byte| b"\r\n".contains(byte)).next().filter(|_| is_alone).unwrap_or_default();
        for setting in String::from_utf8_lossy(line).split(';') {
            match setting.trim().split_once(char::is_whitespace) {
                Some(("dialect", name)) => header.dialect = clap::ValueEnum::from_str(name.trim(), true).ok(),
                Some(("target", names)) => {
                    header.targets.extend(names.split(',').map(|name| name.trim().trim_matches('"').into()))
                }
                _ => {}
            }
        }
    }
    header
}

#[derive(Default)]
pub struct Contracts<'a> {
    pub attached: Vec<crate::program::Contract>,
    text: PhantomData<&'a [u8]>,
}

impl Assembler<'_> {
    /// Before a statement runs: its comment, and where in the file that starts.
    pub(super) fn collect_contracts(&mut self, _start: u32, _comment: &[u8]) {}

    /// For EDUP, ENDM and ENDLUA, which never run.
    pub(super) fn refuse_contracts(&mut self, _statement: &Statement, _block: &Block) {}

    /// After an address label has been defined.
    #[inline]
    pub(super) fn attach_contracts_to_label(&mut self, _name: Name) {}

    /// Before bytes are emitted.
    pub(super) fn attach_contracts_to_bytes(&mut self, _length: u32, _is_code: bool) {}

    pub(super) fn end_contracts(&mut self) {}
}
