//! Tapes for the Tesla (MIKOS) ROM, which exist only as sound: one segment, in records of a fixed size.

use super::audio::TapeSignal;
use crate::format::fields::{byte_sum, padded};
use crate::format::window::ALL;
use crate::format::{FormatError, Result};
use crate::isa::z80;
use crate::program::Program;

pub const NAME_LENGTH: usize = 11;

const RECORD_DATA: usize = 255;
const TITLE_RECORD: u8 = 0x01;
const DATA_RECORD: u8 = 0x42;
const LAST_RECORD: u8 = 0x04;

const MONITOR_END: usize = 0x0E00;

pub fn write_wav(program: &Program, name: &[u8]) -> Result<Vec<u8>> {
    const PILOT_BITS: usize = 962;
    let body = segment(program)?;
    let chunks = body.chunks(RECORD_DATA);
    let kinds = std::iter::repeat_n(DATA_RECORD, chunks.len() - 1).chain([LAST_RECORD]);
    let title = [name, b" "].concat();
    let mut signal = TapeSignal::new(212);
    signal.silence_ms(1000);
    for (number, (kind, data)) in (1..).zip([(TITLE_RECORD, &title[..])].into_iter().chain(kinds.zip(chunks))) {
        signal.bits([true; PILOT_BITS]);
        for byte in record(kind, data, name, number) {
            signal.bits([false]);
            signal.byte(byte);
            signal.bits([true, true]);
        }
        // The ROM shows the title with the motor off, which a player without a relay does not obey.
        signal.silence_ms(if kind == TITLE_RECORD { 4800 } else { 52 });
    }
    signal.silence_ms(500);
    Ok(signal.into_wav())
}

/// The tape has no entry address. The ROM starts a segment only if it begins with a JP, so one is put in front.
fn segment(program: &Program) -> Result<Vec<u8>> {
    let mut window =
        super::loadable(program, "Tesla", &[(0..MONITOR_END, "monitor"), (0xCE7F..ALL.end, "work area and screen")])?;
    let entry = program.start.entry;
    let mut span = window.used_span(ALL).expect("there is code at the entry");
    let jump = z80! { jp {entry.0}; }.encode(entry).expect("any address fits a JP");
    if span.start != usize::from(entry.0) || window.bytes[span.start] != jump[0] {
        if span.start < MONITOR_END + jump.len() {
            let rule = "leaves no room before it for the JP that makes the Tesla ROM start a program; \
                        begin with a JP that is the entry, or 3 bytes higher";
            return Err(FormatError::unbootable(span.start, rule));
        }
        span.start -= jump.len();
        window.claim(span.start, &jump);
    }
    let addresses = [span.end - 1, span.start].map(|address| (address as u16).to_le_bytes());
    let head = [addresses.as_flattened(), b">"].concat();
    let code = &window.bytes[span];
    Ok([b"<", &head[..], &[byte_sum(&head)], code, &[byte_sum(code), 0x1A]].concat())
}

fn record(kind: u8, data: &[u8], name: &[u8], number: u8) -> Vec<u8> {
    const SYNC: u8 = 0x10;
    const FILE_NUMBER: u8 = 1;
    let data = padded::<RECORD_DATA>(data, 0);
    let name = padded::<NAME_LENGTH>(name, b' ');
    let body = [&[kind][..], &data, &name, &[number, FILE_NUMBER]].concat();
    [&[SYNC; 3][..], &body, &[byte_sum(&body), SYNC, SYNC]].concat()
}
