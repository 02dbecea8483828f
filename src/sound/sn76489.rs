//! The SN76489 in the Ondra's Melodik: three tones and a noise, as MAME's notes on the real chip describe it.
//!
//! Invariant: one tick is sixteen of the chip's clocks.

const NOISE: usize = 3;
const WHITE_NOISE: u16 = 4;
/// The top of the 15 bits that make the noise.
const NOISE_SEED: u16 = 0x4000;

/// Of 65535, falling by 2 dB with each step of attenuation. The last is off.
const VOLUMES: [i32; 16] =
    [65535, 52056, 41350, 32845, 26090, 20724, 16462, 13076, 10387, 8250, 6554, 5206, 4135, 3285, 2609, 0];

#[derive(Clone)]
pub struct Sn76489 {
    /// For each channel its period, or the noise's mode, and then its attenuation.
    registers: [u16; 8],
    latched: usize,
    counts: [u16; 4],
    is_high: [bool; 4],
    noise_bits: u16,
}

impl Sn76489 {
    /// It starts silent. A real one hums until a program or a ROM turns it down.
    pub fn new() -> Self {
        let registers = [0, 15, 0, 15, 0, 15, 0, 15];
        Self { registers, latched: 0, counts: [0; 4], is_high: [false; 4], noise_bits: NOISE_SEED }
    }

    pub fn write(&mut self, value: u8) {
        let is_latch = value & 0x80 != 0;
        if is_latch {
            self.latched = usize::from(value >> 4 & 7);
        }
        let register = &mut self.registers[self.latched];
        *register = match self.latched {
            0 | 2 | 4 if !is_latch => *register & 15 | u16::from(value & 0x3F) << 4,
            _ => *register & !15 | u16::from(value & 15),
        };
        if self.latched == 2 * NOISE {
            self.noise_bits = NOISE_SEED;
        }
    }

    pub fn tick(&mut self) {
        for channel in 0..4 {
            self.counts[channel] = self.counts[channel].saturating_sub(1);
            if self.counts[channel] > 0 {
                continue;
            }
            self.counts[channel] = self.period(channel);
            if channel == NOISE {
                let is_white = self.registers[2 * NOISE] & WHITE_NOISE != 0;
                let feedback = (self.noise_bits ^ self.noise_bits >> 1 & u16::from(is_white)) & 1;
                self.noise_bits = self.noise_bits >> 1 | (feedback * NOISE_SEED);
            }
            self.is_high[channel] = if channel == NOISE { self.noise_bits & 1 != 0 } else { !self.is_high[channel] };
        }
    }

    /// The sum of the channels, each from 0 to 65535.
    pub fn output(&self) -> i32 {
        let high = (0..4).filter(|&channel| self.is_high[channel]);
        high.map(|channel| VOLUMES[usize::from(self.registers[2 * channel + 1])]).sum()
    }

    fn period(&self, channel: usize) -> u16 {
        match self.registers[2 * channel] {
            mode if channel == NOISE && mode & 3 == 3 => 2 * self.period(2),
            mode if channel == NOISE => 32 << (mode & 3),
            0 => 0x400,
            period => period,
        }
    }
}
