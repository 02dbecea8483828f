//! What the Spectrums and the Next share around 48 BASIC: its ROM, the keyboard, and the stand-in for its interrupt.
//!
//! Invariant: the stand-in changes only system variables that the real handler changes.

use super::esxdos;
use crate::sim::board::{BLOCK, Board};
use crate::sim::keys::Keyboard;
use crate::sim::{Rom, SetupError};
use crate::target::Target;

pub const KEMPSTON_ROW: usize = 8;

pub const KEYBOARD: Keyboard = Keyboard {
    rows: &[
        "shift z x c v",
        "a s d f g",
        "q w e r t",
        "1 2 3 4 5",
        "0 9 8 7 6",
        "p o i u y",
        "enter l k j h",
        "space symbol m n b",
        "joy-right joy-left joy-down joy-up joy-fire joy-fire2",
    ],
    chords: &[
        ("left", "shift 5"),
        ("down", "shift 6"),
        ("up", "shift 7"),
        ("right", "shift 8"),
        ("delete", "shift 0"),
        ("break", "shift space"),
    ],
};

/// System variables.
const KSTATE: u16 = 0x5C04;
const LAST_K: u16 = 0x5C08;
const FLAGS: u16 = 0x5C3B;
const FLAGS2: u16 = 0x5C6A;
const FRAMES: u16 = 0x5C78;

/// A ROM of 16K is 48 BASIC, which is the last of a machine's ROMs.
pub fn install(board: &mut Board, target: &Target, rom: Option<&Rom>) -> Result<(), SetupError> {
    board.intercept(esxdos::ENTRY..esxdos::ENTRY + 1);
    if let Some(rom) = rom {
        let bytes = rom.sized(&[16, board.rom().len() * 8], target)?;
        board.install_rom(board.rom().end - bytes.len() / BLOCK, bytes);
    }
    Ok(())
}

/// Port $FE with the EAR bit clear.
pub fn read_keyboard(board: &Board, port: u16) -> u8 {
    let selected = (0..8).filter(|row| port >> (8 + row) & 1 == 0);
    0xBF & !selected.fold(0, |down, row| down | board.keys()[row])
}

/// Counts FRAMES, and reports a new letter, digit, space or Enter in LAST_K. Shifts and repeats are ignored.
pub fn stand_in(board: &mut Board) -> bool {
    if !board.is_missing(0x38) {
        return false;
    }
    for address in FRAMES..FRAMES + 3 {
        board.poke(address, board.peek(address).wrapping_add(1));
        if board.peek(address) != 0 {
            break;
        }
    }
    let rows = KEYBOARD.rows.iter().zip(*board.keys()).take(KEMPSTON_ROW).filter(|&(_, down)| down != 0);
    let names = rows.flat_map(|(row, down)| (0..).zip(row.split(' ')).filter(move |(bit, _)| down >> bit & 1 != 0));
    let mut codes = names.filter_map(|(_, name)| match name.as_bytes() {
        [character] => Some(character.to_ascii_uppercase()),
        b"space" => Some(b' '),
        b"enter" => Some(b'\r'),
        _ => None,
    });
    let code = codes.next();
    if let Some(code) = code.filter(|&code| code != board.peek(KSTATE)) {
        let caps_lock = board.peek(FLAGS2) & 0x08 != 0;
        board.poke(LAST_K, if caps_lock { code } else { code.to_ascii_lowercase() });
        board.poke(FLAGS, board.peek(FLAGS) | 0x20);
    }
    board.poke(KSTATE, code.unwrap_or(0xFF));
    true
}
