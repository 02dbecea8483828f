//! Sound: turns the simulator's log of writes into band-limited samples.
//!
//! Invariant: each write and each edge of a wave takes effect at its own clock, and not at the nearest sample.
//! The AY crates take writes only between samples, so the counters are here and `blip_buf` does the resampling.

mod ay;
mod chips;
mod sn76489;

use blip_buf::BlipBuf;

pub use chips::Chips;

use crate::sim::SoundLog;

pub const SAMPLE_RATE: u32 = 44_100;

/// The resampler takes less than a tenth of a second at a time.
const BATCHES_IN_SECOND: u32 = 50;
const FITS: &str = "a batch fits in the buffer";

/// Makes stereo samples of one run. The chips are apart from it, so that they can be kept with a copy of the machine.
pub struct Synthesizer {
    sides: [BlipBuf; 2],
    levels: [i32; 2],
    /// The clocks in a batch, and the time in the present log at which the open batch began.
    batch: i64,
    batch_start: i64,
}

impl Synthesizer {
    pub fn new(chips: &Chips) -> Self {
        let side = |_| {
            let mut buffer = BlipBuf::new(2 * SAMPLE_RATE / BATCHES_IN_SECOND);
            buffer.set_rates(chips.hz() as f64, SAMPLE_RATE.into()).expect("no target's clock is too fast for it");
            buffer
        };
        let batch = (chips.hz() / u64::from(BATCHES_IN_SECOND)).max(1) as i64;
        Self { sides: [(); 2].map(side), levels: [0; 2], batch, batch_start: 0 }
    }

    /// Adds the log's samples, left and right in turn.
    pub fn render(&mut self, chips: &mut Chips, log: &SoundLog, samples: &mut Vec<i16>) {
        let mut now = 0;
        for &(time, write) in &log.writes {
            now = time.clamp(now, log.length);
            self.run_to(chips, now, samples);
            chips.write(write);
            self.set_levels(chips, now, samples);
        }
        self.run_to(chips, log.length, samples);
        self.end_batches(log.length, samples);
        self.end_batch(log.length - self.batch_start, samples);
        self.batch_start = 0;
        chips.next_tick -= log.length;
    }

    fn run_to(&mut self, chips: &mut Chips, end: i64, samples: &mut Vec<i16>) {
        while chips.next_tick < end {
            let time = chips.next_tick;
            chips.tick();
            self.set_levels(chips, time, samples);
        }
    }

    #[inline]
    fn set_levels(&mut self, chips: &Chips, time: i64, samples: &mut Vec<i16>) {
        let levels = chips.levels();
        if levels != self.levels {
            self.end_batches(time, samples);
            for ((side, new), old) in self.sides.iter_mut().zip(levels).zip(self.levels) {
                side.add_delta((time - self.batch_start) as u32, new - old).expect(FITS);
            }
            self.levels = levels;
        }
    }

    fn end_batches(&mut self, time: i64, samples: &mut Vec<i16>) {
        while time - self.batch_start >= self.batch {
            self.end_batch(self.batch, samples);
        }
    }

    fn end_batch(&mut self, length: i64, samples: &mut Vec<i16>) {
        self.batch_start += length;
        let [left, right] = self.sides.each_mut().map(|side| {
            side.end_frame(length as u32).expect(FITS);
            let mut own = vec![0; side.samples_avail() as usize];
            side.read_samples(&mut own, false);
            own
        });
        samples.extend(left.into_iter().zip(right).flat_map(|(left, right)| [left, right]));
    }
}

/// A 16-bit stereo WAV file.
pub fn wav(samples: &[i16]) -> Vec<u8> {
    let sample_format = hound::SampleFormat::Int;
    let format = hound::WavSpec { channels: 2, sample_rate: SAMPLE_RATE, bits_per_sample: 16, sample_format };
    let mut file = std::io::Cursor::new(Vec::new());
    let written = hound::WavWriter::new(&mut file, format).and_then(|mut writer| {
        samples.iter().try_for_each(|&sample| writer.write_sample(sample))?;
        writer.finalize()
    });
    written.expect("memory takes every write");
    file.into_inner()
}
