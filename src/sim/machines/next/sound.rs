//! Logs the writes that reach the Next's beeper, AYs and DACs (the core's `zxnext.vhd` and `turbosound.vhd`).

use super::Next;
use super::ports::SOUND;
use super::registers::{PERIPHERALS_3, PERIPHERALS_4};
use crate::sim::SoundWrite;
use crate::sim::board::Board;

/// For each low byte of a port: the bits of the port enables that open it, and the DACs that it then reaches.
const DAC_PORTS: [(u8, u32, u8); 12] = [
    (0x1F, 1 << 17, 0b0001),
    (0x0F, 1 << 17 | 1 << 20, 0b0010),
    (0x4F, 1 << 17 | 1 << 20, 0b0100),
    (0x5F, 1 << 17 | 1 << 19, 0b1000),
    (0xF1, 1 << 18, 0b0001),
    (0xF3, 1 << 18, 0b0010),
    (0xF9, 1 << 18, 0b0100),
    (0xFB, 1 << 18, 0b1000),
    (0x3F, 1 << 19, 0b0001),
    (0xFB, 1 << 21, 0b1001),
    (0xB3, 1 << 22, 0b0110),
    (0xDF, 1 << 23, 0b1001),
];

/// The AY that a byte for the register port chooses, if it is that kind of byte.
pub fn chosen_ay(value: u8) -> Option<usize> {
    (value & 0x9C == 0x9C && value & 3 != 0).then(|| usize::from(3 - (value & 3)))
}

impl Next {
    #[cold]
    pub(super) fn log_sound_port(&self, board: &mut Board, port: u16, value: u8) {
        let is_dac = |dac: &&(u8, u32, u8)| dac.0 == port as u8 && self.port_enables() & dac.1 != 0;
        let write = if port & 1 == 0 {
            Some(SoundWrite::Ula(value))
        } else if let Some(&(_, _, channels)) = DAC_PORTS.iter().find(is_dac) {
            Some(SoundWrite::Dacs { channels, value })
        } else if !SOUND.matches(port) || self.is_disabled(port) {
            None
        } else if port & 0x4000 == 0 {
            Some(SoundWrite::Ay { chip: self.active_ay, register: self.ay[self.active_ay].selected(), value })
        } else {
            chosen_ay(value).map(|chip| SoundWrite::AySides { chip, left: value & 0x40 != 0, right: value & 0x20 != 0 })
        };
        self.log_sound(board, write);
    }

    #[cold]
    pub(super) fn log_sound_register(&self, board: &mut Board, number: u8, value: u8) {
        let write = match number {
            PERIPHERALS_3 | PERIPHERALS_4 => Some(SoundWrite::NextRegister { number, value }),
            0x2C => Some(SoundWrite::Dacs { channels: 0b0010, value }),
            0x2D => Some(SoundWrite::Dacs { channels: 0b1001, value }),
            0x2E => Some(SoundWrite::Dacs { channels: 0b0100, value }),
            _ => None,
        };
        self.log_sound(board, write);
    }

    fn log_sound(&self, board: &mut Board, write: Option<SoundWrite>) {
        if let Some(write) = write {
            board.log_sound_at(board.clock.now() * board.slowdown, write);
        }
    }

    pub(super) fn sound_writes(&self) -> Vec<SoundWrite> {
        let register = |number| SoundWrite::NextRegister { number, value: self.register(number) };
        let ays = self.ay.iter().enumerate().flat_map(|(chip, ay)| SoundWrite::of_ay(chip, ay));
        ays.chain([PERIPHERALS_3, PERIPHERALS_4].map(register)).collect()
    }
}
