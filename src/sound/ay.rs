//! The tone, noise and envelope generators of the AY-3-8912 (General Instrument's data sheet).
//!
//! Invariant: one tick is eight of the chip's clocks.

/// The output at each volume, of 65535, as Fuse has it from measurements of a real chip.
const VOLUMES: [i32; 16] =
    [0, 901, 1341, 1904, 2775, 4053, 5552, 8972, 11084, 17345, 23115, 29487, 37380, 45041, 55585, 65535];

const NOISE_PERIOD: usize = 6;
const MIXER: usize = 7;
const VOLUME: usize = 8;
const ENVELOPE_PERIOD: usize = 11;
const ENVELOPE_SHAPE: usize = 13;

/// The bits of the envelope's shape.
const CONTINUE: u8 = 8;
const ATTACK: u8 = 4;
const ALTERNATE: u8 = 2;
const HOLD: u8 = 1;

#[derive(Clone)]
pub struct Ay {
    registers: [u8; 14],
    tone_counts: [u32; 3],
    /// A bit for each channel.
    tones: u8,
    noise_count: u32,
    noise_bits: u32,
    envelope_count: u32,
    /// The steps since the shape was written. Once past the first ramp, it goes round the second and the third.
    envelope_step: u8,
}

impl Ay {
    pub fn new() -> Self {
        Self {
            registers: [0; 14],
            tone_counts: [0; 3],
            tones: 0,
            noise_count: 0,
            noise_bits: 1,
            envelope_count: 0,
            envelope_step: 0,
        }
    }

    pub fn write(&mut self, register: u8, value: u8) {
        let register = usize::from(register);
        if let Some(own) = self.registers.get_mut(register) {
            *own = value;
        }
        if register == ENVELOPE_SHAPE {
            self.envelope_count = 0;
            self.envelope_step = 0;
        }
    }

    #[inline]
    pub fn tick(&mut self) {
        for channel in 0..3 {
            let period = self.word(2 * channel) & 0xFFF;
            self.tones ^= u8::from(count(&mut self.tone_counts[channel], period)) << channel;
        }
        if count(&mut self.noise_count, 2 * u32::from(self.registers[NOISE_PERIOD] & 0x1F).max(1)) {
            // 17 bits, fed by bits 0 and 3.
            self.noise_bits = self.noise_bits >> 1 | ((self.noise_bits ^ self.noise_bits >> 3) & 1) << 16;
        }
        self.tick_envelope(1);
    }

    /// Lets time pass unheard. Only the envelope's place can be told afterwards.
    #[inline]
    pub fn tick_envelope(&mut self, ticks: u32) {
        let period = (2 * self.word(ENVELOPE_PERIOD)).max(1);
        // A period that has been cut below the count ends at once, and only once.
        self.envelope_count = self.envelope_count.min(period - 1) + ticks;
        if self.envelope_count >= period {
            let step = u32::from(self.envelope_step) + self.envelope_count / period;
            self.envelope_step = if step < 16 { step } else { 16 + (step - 16) % 32 } as u8;
            self.envelope_count %= period;
        }
    }

    /// Channels A, B and C, each from 0 to 65535.
    #[inline]
    pub fn outputs(&self) -> [i32; 3] {
        let mixer = self.registers[MIXER];
        let noise = if self.noise_bits & 1 != 0 { 7 } else { 0 };
        let open = (self.tones | mixer) & (noise | mixer >> 3);
        std::array::from_fn(|channel| match self.registers[VOLUME + channel] {
            _ if open >> channel & 1 == 0 => 0,
            volume if volume & 0x10 != 0 => VOLUMES[usize::from(self.envelope())],
            volume => VOLUMES[usize::from(volume & 15)],
        })
    }

    fn envelope(&self) -> u8 {
        let has = |bit: u8| self.registers[ENVELOPE_SHAPE] & bit != 0;
        let ramp = |rises: bool| if rises { self.envelope_step % 16 } else { 15 - self.envelope_step % 16 };
        match self.envelope_step / 16 {
            0 => ramp(has(ATTACK)),
            _ if !has(CONTINUE) => 0,
            _ if has(HOLD) => 15 * u8::from(has(ATTACK) != has(ALTERNATE)),
            round => ramp(has(ATTACK) != (has(ALTERNATE) && round == 1)),
        }
    }

    fn word(&self, register: usize) -> u32 {
        u16::from_le_bytes([self.registers[register], self.registers[register + 1]]).into()
    }
}

/// Counts one tick, and gives whether that ends a period.
#[inline]
fn count(counter: &mut u32, period: u32) -> bool {
    *counter += 1;
    let has_ended = *counter >= period;
    if has_ended {
        *counter = 0;
    }
    has_ended
}
