//! What the Spectrums and the Next share around 48 BASIC: its ROM, the keyboard, and the stand-in for its interrupt.
//!
//! Invariant: the stand-in changes only system variables that the real handler changes.

use super::esxdos::{self, Esxdos};
use super::tape::ld_bytes;
use crate::sim::board::{BLOCK, Board, Intercepted};
use crate::sim::cpu::Cpu;
use crate::sim::keys::Keyboard;
use crate::sim::{FaultKind, Rom, SetupError};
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
const ERR_SP: u16 = 0x5C3D;

/// Where an error goes if the program has not taken it over: in 48 BASIC, on the 128K, and on the +3.
const ERROR_HANDLERS: [u16; 3] = [0x1303, 0x5B1D, 0x5B3A];

/// The reports with which a BASIC program ends in good order.
const OK: u8 = 0xFF;
const STOP: u8 = 0x08;

const DI: u8 = 0xF3;

/// Takes the number of the machine's ROMs. A ROM of 16K is 48 BASIC, which is the last of them.
pub fn install(board: &mut Board, target: &Target, rom: Option<&Rom>, count: usize) -> Result<(), SetupError> {
    for address in [esxdos::ENTRY].into_iter().chain(ld_bytes::ENTRIES) {
        board.intercept(address..address + 1);
    }
    if let Some(rom) = rom {
        let bytes = rom.sized(&[16, count * 16], target)?;
        board.has_only_basic = bytes.len() / BLOCK < 2 * count;
        board.install_rom(board.rom().start + 2 * count - bytes.len() / BLOCK, bytes);
    }
    Ok(())
}

/// Serves esxDOS and the tape, and stops the run where the program is lost.
pub fn intercept(board: &mut Board, cpu: &mut Cpu, esxdos: &mut Esxdos) -> Result<Intercepted, FaultKind> {
    match cpu.pc {
        _ if !board.is_rom(cpu.pc) || cpu.pc == 0 && (board.is_booting || board.elapsed() == 0) => {
            Ok(Intercepted::Declined)
        }
        0 if board.is_missing(0) || board.holds(0, &[DI]) => Err(FaultKind::Reset),
        esxdos::ENTRY if is_48_basic(board) => {
            let code = board.peek(board.peek_word(cpu.sp()));
            let is_error =
                ![OK, STOP].contains(&code) && ERROR_HANDLERS.contains(&board.peek_word(board.peek_word(ERR_SP)));
            match code {
                _ if esxdos::HOOK_CODES.contains(&code) => esxdos.serve(code, board, cpu),
                _ if is_error && !board.is_booting => Err(FaultKind::BasicError(code)),
                _ => Ok(Intercepted::Declined),
            }
        }
        _ => ld_bytes::intercept(board, cpu),
    }
}

/// The other ROMs use the restart for purposes of their own. A missing ROM is taken to be this one.
fn is_48_basic(board: &Board) -> bool {
    const LOAD_CH_ADD: [u8; 3] = [0x2A, 0x5D, 0x5C];
    board.is_missing(esxdos::ENTRY) || board.holds(esxdos::ENTRY, &LOAD_CH_ADD) || !board.is_rom(board.instruction().0)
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
