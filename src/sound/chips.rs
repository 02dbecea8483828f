//! What makes sound in each machine, and how it is mixed.
//!
//! Invariant: all of a machine's generators step on one tick, which is that of its main sound chip.

use super::ay::Ay;
use super::sn76489::Sn76489;
use crate::program::Family;
use crate::sim::{SoundLog, SoundWrite};
use crate::target::Target;

/// The Ondra's beeper, in Hz, as the MiSTer core has it.
const TONES: [i64; 8] = [0, 384, 606, 827, 1366, 1508, 1615, 1753];
const TONE_LEVEL: i32 = 8000;
/// Of one of the Melodik's channels.
const MELODIK_LEVEL: i32 = 5000;

/// NextReg $08 has the first two. NextReg $09 has a bit for each AY from bit 5.
const ACB_STEREO: u8 = 0x20;
const DACS_ON: u8 = 0x08;
const FIRST_MONO: u8 = 0x20;
/// A DAC at rest.
const MIDDLE: u8 = 0x80;

/// The state of a machine's sound hardware.
#[derive(Clone)]
pub struct Chips {
    family: Family,
    hz: u64,
    /// The clocks in a tick, and the time of the next one in the present log.
    tick: i64,
    pub(super) next_tick: i64,
    ays: Vec<Ay>,
    /// Whether each AY is heard on the left and on the right.
    sides: [[bool; 2]; 3],
    ula: u8,
    /// NextRegs $08 and $09.
    peripherals: [u8; 2],
    dacs: [u8; 4],
    melodik: Sn76489,
    tone: usize,
    /// From 0 to the ticks in a second, once in each wave.
    tone_phase: i64,
}

impl Chips {
    pub fn new(target: &Target) -> Self {
        // An AY's clock is half of the CPU's on a Spectrum, 1.75 MHz on the Next and 1 MHz on the CPC.
        // The Melodik has a crystal of 4 MHz, which is twice the Ondra's clock.
        let (ays, tick) = match target.family {
            Family::Next => (3, 128),
            Family::Cpc => (1, 32),
            Family::Ondra => (0, 8),
            Family::Spectrum | Family::Bare => (usize::from(target.spectrum.is_some_and(|model| model.ay)), 16),
        };
        let slowdown = target.next.as_ref().map_or(1, |next| 8 / next.speed());
        Self {
            family: target.family,
            hz: target.hz() * u64::from(slowdown),
            tick,
            next_tick: 0,
            ays: vec![Ay::new(); ays],
            sides: [[true; 2]; 3],
            ula: 0,
            peripherals: [0; 2],
            dacs: [MIDDLE; 4],
            melodik: Sn76489::new(),
            tone: 0,
            tone_phase: 0,
        }
    }

    /// The clocks of a log in one second.
    pub fn hz(&self) -> u64 {
        self.hz
    }

    /// Follows a log that nobody is to hear, which is much quicker.
    pub fn skip(&mut self, log: &SoundLog) {
        let mut ticks = 0;
        for (time, write) in log.writes.iter().map(|&(time, write)| (time, Some(write))).chain([(log.length, None)]) {
            let more = (time / self.tick - ticks).max(0);
            ticks += more;
            for ay in &mut self.ays {
                ay.tick_envelope(more as u32);
            }
            if let Some(write) = write {
                self.write(write);
            }
        }
    }

    pub(super) fn write(&mut self, write: SoundWrite) {
        match write {
            SoundWrite::Ula(value) => self.ula = value,
            SoundWrite::Ay { chip, register, value } => {
                if let Some(ay) = self.ays.get_mut(chip) {
                    ay.write(register, value);
                }
            }
            SoundWrite::AySides { chip, left, right } => self.sides[chip] = [left, right],
            SoundWrite::NextRegister { number, value } => self.peripherals[usize::from(number & 1)] = value,
            SoundWrite::Dacs { channels, value } => {
                for index in (0..4).filter(|index| channels >> index & 1 != 0) {
                    self.dacs[index] = value;
                }
            }
            SoundWrite::Tone(tone) => self.tone = tone.into(),
            SoundWrite::Melodik(value) => self.melodik.write(value),
        }
        if self.peripherals[0] & DACS_ON == 0 {
            self.dacs = [MIDDLE; 4];
        }
    }

    #[inline]
    pub(super) fn tick(&mut self) {
        self.next_tick += self.tick;
        for ay in &mut self.ays {
            ay.tick();
        }
        if self.family == Family::Ondra {
            self.melodik.tick();
            self.tone_phase = (self.tone_phase + TONES[self.tone]) % self.ticks_in_second();
        }
    }

    /// Left and right.
    #[inline]
    pub(super) fn levels(&self) -> [i32; 2] {
        let speaker = |ear: i32, mic: i32| i32::from(self.ula >> 4 & 1) * ear + i32::from(self.ula >> 3 & 1) * mic;
        match self.family {
            // The proportions are Fuse's.
            Family::Spectrum | Family::Bare => {
                let channels = self.ays.iter().flat_map(Ay::outputs).sum();
                [speaker(10_000, 400) + scaled(channels, 4800); 2]
            }
            Family::Cpc => {
                let [a, b, c] = self.ays[0].outputs();
                [a, c].map(|own| scaled(own + b / 2, 9600))
            }
            // The proportions are those of the core's `audio_mixer.vhd`.
            Family::Next => std::array::from_fn(|side| {
                let channels = (0..3).map(|chip| self.next_ay(chip, side)).sum();
                let dacs = self.dacs[2 * side..][..2].iter().map(|&dac| i32::from(dac) - i32::from(MIDDLE));
                speaker(5120, 1280) + scaled(channels, 2550) + 40 * dacs.sum::<i32>()
            }),
            Family::Ondra => {
                let is_high = self.tone != 0 && 2 * self.tone_phase < self.ticks_in_second();
                [i32::from(is_high) * TONE_LEVEL + scaled(self.melodik.output(), MELODIK_LEVEL); 2]
            }
        }
    }

    fn next_ay(&self, chip: usize, side: usize) -> i32 {
        let [a, b, c] = self.ays[chip].outputs();
        let is_acb = self.peripherals[0] & ACB_STEREO != 0;
        match side {
            _ if !self.sides[chip][side] => 0,
            _ if self.peripherals[1] & FIRST_MONO << chip != 0 => a + b + c,
            0 => a + if is_acb { c } else { b },
            _ => b + c,
        }
    }

    fn ticks_in_second(&self) -> i64 {
        (self.hz as i64 / self.tick).max(1)
    }
}

/// `level` is that of one channel at full volume.
fn scaled(channels: i32, level: i32) -> i32 {
    ((i64::from(channels) * i64::from(level)) >> 16) as i32
}
