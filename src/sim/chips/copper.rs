//! The copper: a list of WAITs for the beam and MOVEs to NextRegs.
//!
//! Invariant: it lags behind the CPU, and catches up before anything could notice. Only a list that writes a register
//! that the CPU would feel is run on time.

use super::raster::{Raster, TICKS_PER_PIXEL};

const LIST_LENGTH: usize = 1024;

/// Bits 7 and 6 of NextReg $62.
const STOPPED: u8 = 0;
const RESUME: u8 = 2;
const EVERY_FRAME: u8 = 3;

/// The counter reaches a WAIT's position this many pixels into the line, which is when pixel 0 shows.
pub const PIXEL_DELAY: u32 = 12;

#[derive(Clone)]
pub struct Copper {
    list: [[u8; 2]; LIST_LENGTH],
    /// Where the CPU writes next, in bytes, and the first byte of a pair written through NextReg $63.
    write_address: usize,
    first_half: u8,
    mode: u8,
    next: usize,
    /// How far it has run.
    tick: u32,
    /// How many of the list's MOVEs the CPU would feel.
    moves_that_affect_cpu: u32,
    /// Whether the CPU would feel a write to a register.
    affects_cpu: fn(u8) -> bool,
}

/// Register 0 stands for a NOOP, and a WAIT has bit 7 set.
fn is_move(first_byte: u8) -> bool {
    (1..0x80).contains(&first_byte)
}

impl Copper {
    pub fn new(affects_cpu: fn(u8) -> bool) -> Self {
        let list = [[0; 2]; LIST_LENGTH];
        Self {
            list,
            write_address: 0,
            first_half: 0,
            mode: STOPPED,
            next: 0,
            tick: 0,
            moves_that_affect_cpu: 0,
            affects_cpu,
        }
    }

    pub fn begin_frame(&mut self, ticks: u32) {
        self.tick = self.tick.saturating_sub(ticks);
    }

    pub fn is_running(&self) -> bool {
        self.mode != STOPPED
    }

    /// For a copper that is stopped.
    pub fn skip_to(&mut self, tick: u32) {
        self.tick = tick;
    }

    /// The register and value of each MOVE in the list, running or not.
    pub fn moves(&self) -> impl Iterator<Item = [u8; 2]> {
        self.list.iter().copied().filter(|&[register, _]| is_move(register))
    }

    pub fn affects_cpu(&self) -> bool {
        self.is_running() && self.moves_that_affect_cpu > 0
    }

    pub fn read(&self, register: u8) -> u8 {
        if register == 0x61 { self.write_address as u8 } else { self.mode << 6 | (self.write_address >> 8) as u8 }
    }

    /// Gives whether that stores to the list, or changes the mode.
    pub fn write(&mut self, register: u8, value: u8) -> bool {
        let changes = match register {
            0x60 => true,
            0x62 => value >> 6 != self.mode,
            _ => register == 0x63 && self.write_address % 2 == 1,
        };
        match register {
            0x61 => self.write_address = self.write_address & 0x700 | usize::from(value),
            0x62 => {
                self.write_address = usize::from(value & 7) << 8 | self.write_address & 0xFF;
                if std::mem::replace(&mut self.mode, value >> 6) != value >> 6 && !matches!(self.mode, STOPPED | RESUME)
                {
                    self.next = 0;
                }
            }
            _ => {
                let entry = &mut self.list[self.write_address / 2];
                self.moves_that_affect_cpu -= u32::from((self.affects_cpu)(entry[0]));
                match (register, self.write_address % 2) {
                    (0x63, 0) => self.first_half = value,
                    (0x63, _) => *entry = [self.first_half, value],
                    (_, half) => entry[half] = value,
                }
                self.moves_that_affect_cpu += u32::from((self.affects_cpu)(entry[0]));
                self.write_address = (self.write_address + 1) % (2 * LIST_LENGTH);
            }
        }
        changes
    }

    /// Runs to its next MOVE before `until`, and gives that MOVE's tick, register and value.
    pub fn run_until(&mut self, until: u32, raster: &Raster) -> Option<(u32, u8, u8)> {
        if !self.is_running() {
            self.tick = until;
        }
        while self.tick < until {
            let (ready, restart) = (self.ready(raster), self.restart(raster));
            if ready.min(restart) >= until {
                self.tick = until;
            } else if restart <= ready {
                self.tick = restart + 1;
                self.next = 0;
            } else {
                let [register, value] = self.list[self.next];
                // A WAIT that is over and a NOOP take one tick, and a MOVE two.
                let is_move = is_move(register);
                self.tick = restart.min(ready + 1 + u32::from(is_move));
                self.next = (self.next + 1) % LIST_LENGTH;
                if is_move {
                    return Some((ready, register, value));
                }
            }
        }
        None
    }

    /// The tick by which it must be run again.
    pub fn next_effect_on_cpu(&self, raster: &Raster) -> Option<u32> {
        self.affects_cpu().then(|| self.ready(raster).min(self.restart(raster)).min(2 * raster.frame()) + 1)
    }

    /// When the next instruction can go ahead; `u32::MAX` for a WAIT that the beam never reaches.
    fn ready(&self, raster: &Raster) -> u32 {
        let word = u32::from(u16::from_be_bytes(self.list[self.next]));
        if word & 0x8000 == 0 {
            return self.tick;
        }
        let wanted_line = word & 0x1FF;
        let pixels = (word >> 9 & 0x3F) * 8 + PIXEL_DELAY;
        let (line, since) = raster.position(self.tick);
        if !raster.reaches(wanted_line, pixels) {
            u32::MAX
        } else if line == wanted_line && since >= TICKS_PER_PIXEL * pixels {
            self.tick
        } else {
            self.coming(raster.time_of(wanted_line, pixels), raster)
        }
    }

    fn restart(&self, raster: &Raster) -> u32 {
        if self.mode == EVERY_FRAME { self.coming(raster.time_of(0, 0), raster) } else { u32::MAX }
    }

    /// The next tick, from now on, that lies at this time of a frame.
    fn coming(&self, time: u32, raster: &Raster) -> u32 {
        self.tick + (time + raster.frame() - self.tick % raster.frame()) % raster.frame()
    }
}
