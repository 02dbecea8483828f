//! Manchester code as a WAV file: each bit is half a cell at its own level and half at the other.
//!
//! Invariant: the running time is rounded to samples, never a single pulse, so errors do not add up.

use std::io::Cursor;

const SAMPLE_RATE: u32 = 44_100;
const AMPLITUDE: i8 = 0x60;

pub struct TapeSignal {
    half_cell_us: u64,
    elapsed_us: u64,
    samples: Vec<i8>,
}

impl TapeSignal {
    pub fn new(half_cell_us: u64) -> Self {
        Self { half_cell_us, elapsed_us: 0, samples: Vec::new() }
    }

    pub fn silence_ms(&mut self, ms: u64) {
        self.hold(false, ms * 1000);
    }

    pub fn bits(&mut self, bits: impl IntoIterator<Item = bool>) {
        for bit in bits {
            self.hold(bit, self.half_cell_us);
            self.hold(!bit, self.half_cell_us);
        }
    }

    /// Lowest bit first.
    pub fn byte(&mut self, byte: u8) {
        self.bits((0..8).map(|bit| byte >> bit & 1 == 1));
    }

    /// 8-bit mono, which is all that JOndra reads.
    pub fn into_wav(self) -> Vec<u8> {
        let format = hound::SampleFormat::Int;
        let spec = hound::WavSpec { channels: 1, sample_rate: SAMPLE_RATE, bits_per_sample: 8, sample_format: format };
        let mut file = Cursor::new(Vec::new());
        let written = hound::WavWriter::new(&mut file, spec).and_then(|mut writer| {
            self.samples.iter().try_for_each(|&sample| writer.write_sample(sample))?;
            writer.finalize()
        });
        written.expect("writing to memory cannot fail");
        file.into_inner()
    }

    fn hold(&mut self, high: bool, us: u64) {
        self.elapsed_us += us;
        let end = (self.elapsed_us * u64::from(SAMPLE_RATE) + 500_000) / 1_000_000;
        self.samples.resize(end as usize, if high { AMPLITUDE } else { -AMPLITUDE });
    }
}
