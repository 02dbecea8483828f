//! The Spectrum ROM's LD-BYTES, served at once from the tape's next block.
//!
//! Invariant: it leaves the memory, the registers and the tape as the ROM would. A block for which it could not is left
//! to the ROM, which reads it from the pulses.

use super::lack_of_tape;
use crate::isa::Flag;
use crate::sim::board::{Board, Intercepted};
use crate::sim::cpu::Cpu;
use crate::sim::{FaultKind, Medium};

const LD_BYTES: u16 = 0x0556;
/// Past the part that arranges to return through SA/LD-RET.
const LD_BYTES_PLAIN: u16 = 0x0562;
/// Where every way in has come to. It calls LD-EDGE-1.
const LD_START: u16 = 0x056C;
const LAST_RETURN: u16 = 0x05E2;
const AT_LD_START: [u8; 3] = [0xCD, 0xE7, 0x05];

/// A missing ROM is served at the first two, and one that was supplied at the last.
pub const ENTRIES: [u16; 3] = [LD_BYTES, LD_BYTES_PLAIN, LD_START];

pub fn intercept(board: &mut Board, cpu: &mut Cpu) -> Result<Intercepted, FaultKind> {
    let is_missing = board.is_missing(cpu.pc);
    let is_entry =
        if is_missing { ENTRIES.contains(&cpu.pc) } else { cpu.pc == LD_START && board.holds(LD_START, &AT_LD_START) };
    if !is_entry {
        return Ok(Intercepted::Declined);
    }
    let now = board.elapsed();
    let mut deck = board.media.deck.clone();
    let (number, block) = deck.next_block(now).ok_or_else(|| lack_of_tape(board))?;
    // The wanted flag and the carry wait in AF'. Its zero flag is set once the flag byte has gone by.
    let wanted = if cpu.pc == LD_BYTES { cpu.af() & !u16::from(Flag::Zero.mask()) } else { cpu.af_alt };
    let bytes = block.whole_bytes();
    let has_flag = wanted as u8 & Flag::Zero.mask() == 0;
    let is_passed_over = has_flag && bytes.first().is_some_and(|&flag| flag != (wanted >> 8) as u8);
    // The loader may read the rest of a longer block by itself.
    let is_longer = !is_passed_over && bytes.len() > usize::from(cpu.de()) + 1 + usize::from(has_flag);
    if !block.is_standard() || is_longer && !is_missing {
        return Ok(Intercepted::Declined);
    }
    board.media.deck.wind_to(number + 1);
    board.note_transfer(Medium::Tape);
    load(board, cpu, bytes, wanted);
    if !is_missing {
        cpu.pc = LAST_RETURN;
        return Ok(Intercepted::Served);
    } else if cpu.pc == LD_BYTES {
        (cpu.iff1, cpu.iff2) = (true, true);
    }
    Ok(board.return_from_call(cpu))
}

/// Follows the ROM's loop from LD-LOOP on. H has the parity, and L the last byte.
fn load(board: &mut Board, cpu: &mut Cpu, bytes: &[u8], wanted: u16) {
    /// B and C, as the timing of a byte leaves them.
    const AFTER_BYTE: u16 = 0xB001;
    let [flag, flags] = wanted.to_be_bytes();
    let is_loading = flags & Flag::Carry.mask() != 0;
    let mut awaits_flag = flags & Flag::Zero.mask() == 0;
    let mut parity = 0;
    cpu.set_bc(AFTER_BYTE);
    for &byte in bytes {
        parity ^= byte;
        cpu.set_hl(u16::from_be_bytes([parity, byte]));
        let difference = match () {
            () if cpu.de() == 0 => return finish(cpu, parity),
            () if awaits_flag => flag ^ byte,
            () if is_loading => 0,
            () => board.peek(cpu.ix()) ^ byte,
        };
        if difference != 0 {
            cpu.set_a(difference);
            return cpu.set_outcome(false, false);
        }
        if std::mem::take(&mut awaits_flag) {
            cpu.af_alt = u16::from_be_bytes([1, 0x44 | u8::from(is_loading)]);
            continue;
        } else if is_loading {
            board.store(cpu.ix(), &[byte]);
        }
        cpu.set_ix(cpu.ix().wrapping_add(1));
        cpu.set_de(cpu.de() - 1);
    }
    // The block has ended too soon, and B has counted round to 0 while it waited for an edge.
    cpu.set_bc(AFTER_BYTE & 0xFF);
    cpu.set_hl(u16::from_be_bytes([parity, 1]));
    cpu.set_af(0x0050);
}

/// `ld a,h` and `cp 1`, which sets the carry for a parity of 0.
fn finish(cpu: &mut Cpu, parity: u8) {
    cpu.set_af(u16::from_be_bytes([parity, 0x02]));
    if parity == 0 {
        cpu.set_f(0x93);
    } else {
        cpu.set_outcome(false, parity == 1);
    }
}
