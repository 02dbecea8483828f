//! What the 48K ROM leaves in memory and in the registers when BASIC calls a program.
//!
//! Invariant: the values are those in sjasmplus's snapshots, so ours equal them byte for byte.

use super::screen;
use crate::format::fields::word;
use crate::format::window::blank;
use crate::program::{Address, Memory, Registers};

pub(super) const DEFAULT_RAMTOP: u16 = 0x5D5B;

/// The system variables, the channels and an empty BASIC program.
pub(super) const VARIABLES: std::ops::Range<usize> = 0x5C00..0x5CCE;

pub(super) const ERR_SP: u16 = 0x5C3D;
pub(super) const PROG: u16 = 0x5C53;
pub(super) const RAMTOP: u16 = 0x5CB2;
const USER_GRAPHICS: u16 = 0xFF58;

/// Where BASIC goes to print its report when a program ends.
pub(super) const MAIN_4: u16 = 0x1303;

/// BASIC's stack when nothing is on it: the error return, then the marker that ends the GO SUB stack at RAMTOP.
pub(super) const EMPTY_STACK: [u8; 4] = [MAIN_4 as u8, (MAIN_4 >> 8) as u8, 0x00, 0x3E];

const BLACK_ON_WHITE: u8 = 0x38;

pub(super) fn switched_on(is_128k: bool, ramtop: Option<u16>) -> Memory {
    let mut memory = blank(if is_128k { "ZXSPECTRUM128" } else { "ZXSPECTRUM48" });
    power_on(&mut memory, ramtop);
    memory
}

/// Presets the screen, the system variables, BASIC's stack and the user-defined graphics, as after `CLEAR ramtop`.
pub fn power_on(memory: &mut Memory, ramtop: Option<u16>) {
    let ramtop = ramtop.unwrap_or(DEFAULT_RAMTOP);
    let stack = stack_under(ramtop);
    let slots = std::mem::take(&mut memory.slots);
    memory.slots = memory.device().initial_slots.clone();
    let mut preset = |address: u16, bytes: &[u8]| preset(memory, address, bytes);
    preset(screen::ATTRIBUTES as u16, &[BLACK_ON_WHITE; screen::AREA.end - screen::ATTRIBUTES]);
    for &(address, bytes) in BYTE_VARIABLES.iter() {
        preset(address, bytes);
    }
    for &(address, words) in WORD_VARIABLES {
        preset(address, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
    }
    for (address, (output, input, letter)) in (0x5CB6..).step_by(5).zip(CHANNELS) {
        preset(address, &[&output.to_le_bytes()[..], &input.to_le_bytes(), &[letter]].concat());
    }
    for (address, rows) in (USER_GRAPHICS + 1..=u16::MAX).step_by(8).zip(CAPITALS) {
        preset(address, &rows);
    }
    preset(ERR_SP, &stack.0.to_le_bytes());
    preset(RAMTOP, &ramtop.to_le_bytes());
    preset(stack.0, &EMPTY_STACK);
    memory.slots = slots;
}

/// Stores bytes of the machine's own from an address on, through the present paging.
pub(super) fn preset(memory: &mut Memory, address: u16, bytes: &[u8]) {
    for (address, &byte) in (address..=u16::MAX).zip(bytes) {
        memory.preset(memory.index(memory.locate(Address(address))), &[byte]);
    }
}

/// The RAMTOP that `memory` was switched on with; none if it was left blank.
pub(super) fn ramtop(memory: &Memory) -> Option<u16> {
    let page = memory.device().initial_slots[1];
    let offset = usize::from(RAMTOP) - 0x4000;
    if memory.emitted(page)[offset..][..2].contains(&true) {
        return Some(DEFAULT_RAMTOP);
    }
    Some(word(memory.page(page), offset)).filter(|&ramtop| ramtop != 0)
}

pub(super) fn stack_under(ramtop: u16) -> Address {
    Address(ramtop.wrapping_sub(EMPTY_STACK.len() as u16 - 1))
}

/// As after `RANDOMIZE USR entry`, but with interrupts off.
pub(super) fn registers(entry: Address, stack: Address) -> Registers {
    Registers {
        af: 0x0054,
        bc: entry.0,
        de: 0x5CDC,
        hl: 0x2D2B,
        af_alt: 0x0044,
        bc_alt: 0x0000,
        de_alt: 0x369B,
        hl_alt: 0x2758,
        ix: 0xFF3C,
        iy: 0x5C3A,
        sp: stack.0,
        pc: entry.0,
        i: 0x3F,
        r: 0,
        interrupt_mode: 1,
        interrupts_enabled: false,
    }
}

/// The names are those of the Spectrum's manual. Variables that are not listed are zero.
const BYTE_VARIABLES: &[(u16, &[u8])] = &[
    (0x5C00, &[0xFF, 0, 0, 0, 0xFF]), // KSTATE: no key is down
    (0x5C09, &[20, 1]),               // REPDEL, REPPER
    (0x5C38, &[0x40]),                // RASP
    (0x5C3A, &[0xFF]),                // ERR_NR: no error
    (0x5C3B, &[0xCC]),                // FLAGS
    (0x5C3C, &[0x01]),                // TV_FLAG
    (0x5C48, &[BLACK_ON_WHITE]),      // BORDCR
    (0x5C6A, &[0x10]),                // FLAGS2
    (0x5C6B, &[2]),                   // DF_SZ
    (0x5C7F, &[33, 0x5B]),            // P_POSN, PR_CC
    (0x5C82, &[33, 23]),              // ECHO_E
    (0x5C88, &[33, 24, 33, 23]),      // S_POSN, S_POSNL
    (0x5C8C, &[1]),                   // SCR_CT
    (0x5C8D, &[BLACK_ON_WHITE]),      // ATTR_P
    (0x5C8F, &[BLACK_ON_WHITE]),      // ATTR_T
    (0x5CCA, &[0x80]),                // the end of the channels
    (0x5CCB, &[0x80]),                // the end of the variables
    (0x5CCC, &[0x0D, 0x80]),          // an empty edit line
];

const WORD_VARIABLES: &[(u16, &[u16])] = &[
    (0x5C10, &[1, 6, 11, 1, 1, 6, 16]), // STRMS
    (0x5C36, &[0x3C00]),                // CHARS
    (0x5C4B, &[0x5CCB]),                // VARS
    (0x5C4F, &[0x5CB6]),                // CHANS
    (0x5C51, &[0x5CB6]),                // CURCHL
    (PROG, &[0x5CCB]),
    (0x5C57, &[0x5CCA]),         // DATADD
    (0x5C59, &[0x5CCC]),         // E_LINE
    (0x5C5B, &[0x5CCC]),         // K_CUR
    (0x5C5D, &[0x5CCC]),         // CH_ADD
    (0x5C61, &[0x5CCE]),         // WORKSP
    (0x5C63, &[0x5CCE]),         // STKBOT
    (0x5C65, &[0x5CCE]),         // STKEND
    (0x5C68, &[0x5C92]),         // MEM
    (0x5C7B, &[USER_GRAPHICS]),  // UDG
    (0x5C84, &[0x4000, 0x50E0]), // DF_CC, DF_CCL
    (0x5CB4, &[0xFFFF]),         // P_RAMT
];

/// The ROM's output and input routines for each channel.
const CHANNELS: [(u16, u16, u8); 4] =
    [(0x09F4, 0x10A8, b'K'), (0x09F4, 0x15C4, b'S'), (0x0F81, 0x15C4, b'R'), (0x09F4, 0x15C4, b'P')];

/// The user-defined graphics begin as the letters A to U. Their first and last rows are blank.
const CAPITALS: [[u8; 6]; 21] = [
    [0x3C, 0x42, 0x42, 0x7E, 0x42, 0x42],
    [0x7C, 0x42, 0x7C, 0x42, 0x42, 0x7C],
    [0x3C, 0x42, 0x40, 0x40, 0x42, 0x3C],
    [0x78, 0x44, 0x42, 0x42, 0x44, 0x78],
    [0x7E, 0x40, 0x7C, 0x40, 0x40, 0x7E],
    [0x7E, 0x40, 0x7C, 0x40, 0x40, 0x40],
    [0x3C, 0x42, 0x40, 0x4E, 0x42, 0x3C],
    [0x42, 0x42, 0x7E, 0x42, 0x42, 0x42],
    [0x3E, 0x08, 0x08, 0x08, 0x08, 0x3E],
    [0x02, 0x02, 0x02, 0x42, 0x42, 0x3C],
    [0x44, 0x48, 0x70, 0x48, 0x44, 0x42],
    [0x40, 0x40, 0x40, 0x40, 0x40, 0x7E],
    [0x42, 0x66, 0x5A, 0x42, 0x42, 0x42],
    [0x42, 0x62, 0x52, 0x4A, 0x46, 0x42],
    [0x3C, 0x42, 0x42, 0x42, 0x42, 0x3C],
    [0x7C, 0x42, 0x42, 0x7C, 0x40, 0x40],
    [0x3C, 0x42, 0x42, 0x52, 0x4A, 0x3C],
    [0x7C, 0x42, 0x42, 0x7C, 0x44, 0x42],
    [0x3C, 0x40, 0x3C, 0x02, 0x42, 0x3C],
    [0xFE, 0x10, 0x10, 0x10, 0x10, 0x10],
    [0x42, 0x42, 0x42, 0x42, 0x42, 0x3C],
];
