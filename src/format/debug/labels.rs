//! Lists of labels: symbol and export files, and the maps of Unreal Speccy and CSpect.

use super::push_hex;
use crate::program::Device;

pub struct Label<'a> {
    pub name: &'a [u8],
    pub value: i32,
    /// A symbol that has no page gets a number from $7F00 up.
    pub page: i16,
    pub kind: LabelKind,
    pub is_used: bool,
}

/// The numbers are CSpect's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LabelKind {
    Address = 0,
    Constant = 1,
    Variable = 2,
    StructLayout = 4,
}

const CSPECT_ROM: u32 = 3;

pub fn sorted(mut labels: Vec<Label>) -> Vec<Label> {
    labels.sort_by_cached_key(|label| (label.name.to_ascii_lowercase(), label.name));
    labels
}

/// Source that defines every symbol but those local to a macro call.
pub fn symbol_file(labels: &[Label]) -> Vec<u8> {
    let mut text = Vec::new();
    for label in labels.iter().filter(|label| !label.name.contains(&b'>')) {
        write_equate(&mut text, label.name, label.value);
    }
    text
}

pub fn write_equate(text: &mut Vec<u8>, name: &[u8], value: i32) {
    text.extend_from_slice(name);
    text.extend_from_slice(b": EQU 0x");
    push_hex(text, value as u32, 8);
    text.push(b'\n');
}

/// The table at the end of a listing. `X` marks a label that nothing uses.
pub fn write_listing_table(text: &mut Vec<u8>, labels: &[Label]) {
    text.extend_from_slice(b"\nValue    Label\n------ - -----------------------------------------------------------\n");
    for label in labels {
        text.extend_from_slice(b"0x");
        push_hex(
            text,
            label.value as u32,
            (label.value as u32).checked_ilog(16).map_or(4, |highest| (highest + 1).max(4)),
        );
        text.extend_from_slice(if label.is_used { b"   " } else { b" X " });
        text.extend_from_slice(label.name);
        text.push(b'\n');
    }
}

/// `PP:OOOO name`, or with no device `:AAAA name`. A 48K's pages go by their numbers in a 128K.
pub fn unreal_list(labels: &[Label], device: Option<&Device>) -> Vec<u8> {
    let mut text = Vec::new();
    let page_size = device.map(|device| device.page_size);
    for label in labels {
        let page = device.zip(label.real_page()).and_then(|(device, page)| {
            if device.has_fixed_slots() { *[None, Some(5), Some(2), Some(0)].get(page as usize)? } else { Some(page) }
        });
        if let Some(page) = page {
            text.extend(format!("{page:02}").bytes());
        }
        text.push(b':');
        push_hex(&mut text, label.value as u32 % page_size.unwrap_or(0x10000), 4);
        text.push(b' ');
        text.extend_from_slice(label.name);
        text.push(b'\n');
    }
    text
}

/// Address, place in all of memory, kind, and the name in capitals with `@` before a local part.
pub fn cspect_map(labels: &[Label], page_size: u32) -> Vec<u8> {
    let mut text = Vec::new();
    let names: foldhash::HashSet<_> = labels.iter().map(|label| label.name).collect();
    for label in labels {
        let page = label.real_page().filter(|_| label.kind == LabelKind::Address);
        let kind = if label.kind == LabelKind::Address && page.is_none() { CSPECT_ROM } else { label.kind as u32 };
        for (value, digits) in [
            (label.value as u32 & 0xFFFF, 8),
            (page.unwrap_or(0) * page_size + label.value as u32 % page_size, 8),
            (kind, 2),
        ] {
            push_hex(&mut text, value, digits);
            text.push(b' ');
        }
        let start = text.len();
        text.extend(label.name.iter().map(u8::to_ascii_uppercase));
        if let Some(dot) = memchr::memrchr_iter(b'.', label.name).find(|&dot| names.contains(&label.name[..dot])) {
            text[start + dot] = b'@';
        }
        text.push(b'\n');
    }
    text
}

impl Label<'_> {
    fn real_page(&self) -> Option<u32> {
        (0..0x7F00).contains(&self.page).then_some(self.page as u32)
    }
}
