//! The listing: each statement with its line, address and bytes, and if asked its cost.

use super::{LineFinder, push_decimal, write_hex};
use crate::isa::Cost;
use crate::program::TStates;
use crate::source::{Sources, Span};
use crate::target::Target;

const BYTES_PER_LINE: usize = 4;
/// More bytes than this, as from INCBIN or DS, are cut short.
const BYTES_SHOWN: usize = 128;

/// A row's bytes run to the next row's offset.
pub struct Row<'a> {
    pub place: Span,
    pub kind: RowKind,
    /// Indentation, code and comment.
    pub text: [&'a [u8]; 3],
    pub address: i32,
    pub stream_offset: u32,
    pub include_depth: u8,
    /// It comes from a macro, a repeat or Lua.
    pub is_expanded: bool,
    pub filter: Filter,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowKind {
    Code,
    Other,
    /// In a false IF, a macro's definition or a Lua script.
    Skipped,
    Opened,
    Closed,
}

/// What OPT has chosen to leave out.
#[derive(Clone, Copy, Default)]
pub struct Filter {
    pub is_off: bool,
    pub only_active: bool,
    pub only_bytes: bool,
}

/// Takes rows a few at a time, because all of a large program's would need more memory than their text.
#[derive(Default)]
pub struct Writer {
    pub text: Vec<u8>,
    lines: LineFinder,
}

impl Writer {
    /// The last row's bytes run to the end of the stream.
    pub fn add(&mut self, rows: &[Row], stream: &[u8], sources: &Sources, costs: Option<&Target>) {
        let Self { text: listing, lines } = self;
        let ends = rows.iter().skip(1).map(|next| next.stream_offset as usize).chain([stream.len()]);
        for (row, end) in rows.iter().zip(ends) {
            let bytes = &stream[row.stream_offset as usize..end];
            let Filter { is_off, only_active, only_bytes } = row.filter;
            if let RowKind::Opened | RowKind::Closed = row.kind {
                let event = if row.kind == RowKind::Opened { "opened" } else { "closed" };
                let path = sources.file(row.place.file).path();
                listing.extend(format!("# file {event}: {}\n", path.display()).bytes());
            } else if !(is_off || only_bytes && bytes.is_empty() || only_active && row.kind == RowKind::Skipped) {
                let cost = costs.map(|target| {
                    if row.kind == RowKind::Code { cost_of(bytes, target).to_string() } else { String::new() }
                });
                write_row(listing, row, lines.line_of(row.place, sources), bytes, cost.as_deref());
            }
        }
    }
}

/// The CPC rounds each instruction up to whole NOPs, so there it is counted in those.
fn cost_of(bytes: &[u8], target: &Target) -> Cost {
    let Cost { taken, not_taken } = target.cost_of_code(bytes);
    let unit = u64::from(target.waits().alignment);
    Cost { taken: TStates(taken.0 / unit), not_taken: TStates(not_taken.0 / unit) }
}

#[inline]
fn write_row(listing: &mut Vec<u8>, row: &Row, line: u32, bytes: &[u8], cost: Option<&str>) {
    let [indent, code, comment] = row.text;
    if code.ends_with(b"\n") || code.ends_with(b"\r") {
        for (line, text) in (line..).zip(code.trim_ascii_end().split(|&byte| byte == b'\n')) {
            write_columns(listing, row, line, row.address, &[], cost.map(|_| ""));
            listing.extend_from_slice(text.trim_ascii_end());
            listing.push(b'\n');
        }
        return;
    }
    let is_cut =
        bytes.len() > BYTES_SHOWN || bytes.len() > 2 * BYTES_PER_LINE && bytes.iter().all(|&byte| byte == bytes[0]);
    let mut chunks = if is_cut { &bytes[..BYTES_PER_LINE - 1] } else { bytes }.chunks(BYTES_PER_LINE);
    let after_bytes = write_columns(listing, row, line, row.address, chunks.next().unwrap_or_default(), cost);
    if is_cut {
        listing[after_bytes..][..3].copy_from_slice(b"...");
    }
    for text in [indent, code, comment] {
        if !text.is_empty() {
            listing.extend_from_slice(text);
        }
    }
    end_line(listing);
    let mut address = row.address;
    for chunk in chunks {
        address += BYTES_PER_LINE as i32;
        write_columns(listing, row, line, address, chunk, None);
        end_line(listing);
    }
}

/// Returns where the bytes end.
#[inline(always)]
fn write_columns(listing: &mut Vec<u8>, row: &Row, line: u32, address: i32, bytes: &[u8], cost: Option<&str>) -> usize {
    const WIDTH: usize = 13 + 3 * BYTES_PER_LINE;
    if line > 99_999 {
        push_decimal(listing, line / 100_000);
    }
    let start = listing.len();
    listing.extend_from_slice(&[b' '; WIDTH]);
    let columns: &mut [u8; WIDTH] = listing.last_chunk_mut().expect("they have just been added");
    let mut rest = line;
    for digit in columns[..5].iter_mut().rev() {
        *digit = b'0' + (rest % 10) as u8;
        rest /= 10;
        if rest == 0 {
            break;
        }
    }
    columns[5..][..2].copy_from_slice([b"  ", b"+ ", b"++"][usize::from(row.include_depth.min(2))]);
    write_hex(&mut columns[8..12], address as u32);
    let mut after_bytes = 12;
    for &byte in bytes {
        write_hex(&mut columns[after_bytes + 1..][..2], byte.into());
        after_bytes += 3;
    }
    if let Some(mark) = columns.get_mut(after_bytes + 1).filter(|_| row.kind == RowKind::Skipped) {
        *mark = b'~';
    }
    if let Some(cost) = cost {
        listing.extend(format!("{cost:>5} ").bytes());
    }
    listing.push(if row.is_expanded { b'>' } else { b' ' });
    start + after_bytes
}

fn end_line(listing: &mut Vec<u8>) {
    while listing.last() == Some(&b' ') {
        listing.pop();
    }
    listing.push(b'\n');
}
