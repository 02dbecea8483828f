//! The log of what a program tells its sound hardware. [`crate::sound`] turns it into samples.
//!
//! Invariant: the log changes nothing in a run, and while it is off nothing is noted.

use super::Machine;
use super::chips::ay::Ay;

/// What happened in one stretch of a run. Times are clocks of the CPU at its top speed, from the stretch's start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SoundLog {
    pub writes: Vec<(i64, SoundWrite)>,
    pub length: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SoundWrite {
    /// Port $FE, whose bits 4 and 3 drive the speaker.
    Ula(u8),
    Ay {
        chip: usize,
        register: u8,
        value: u8,
    },
    /// The sides on which one of the Next's AYs is heard.
    AySides {
        chip: usize,
        left: bool,
        right: bool,
    },
    /// A NextReg that has to do with sound.
    NextRegister {
        number: u8,
        value: u8,
    },
    /// The Next's DACs A to D are bits 0 to 3.
    Dacs {
        channels: u8,
        value: u8,
    },
    /// The Ondra's beeper: a tone from 1 to 7, or 0 for silence.
    Tone(u8),
    /// A byte for the Melodik's SN76489.
    Melodik(u8),
}

impl SoundWrite {
    /// The writes that give a silent AY the registers of this one.
    pub(super) fn of_ay(chip: usize, ay: &Ay) -> impl Iterator<Item = Self> + use<> {
        (0..14).zip(ay.registers()).map(move |(register, value)| Self::Ay { chip, register, value })
    }
}

#[derive(Clone, Default)]
pub struct SoundRecorder {
    writes: Vec<(i64, SoundWrite)>,
    /// When the present frame began. It is negative if the stretch began inside that frame.
    frame_start: i64,
}

impl SoundRecorder {
    /// `t` counts from the start of the frame.
    pub fn note(&mut self, t: u32, write: SoundWrite) {
        self.writes.push((self.frame_start + i64::from(t), write));
    }

    pub fn end_frame(&mut self, length: u32) {
        self.frame_start += i64::from(length);
    }
}

impl Machine {
    /// Starts the log, with the writes that would bring silent chips to their present state.
    pub fn record_sound(&mut self) {
        let writes = self.computer.hardware.sound_state().into_iter().map(|write| (0, write)).collect();
        self.computer.board.sound = Some(Box::new(SoundRecorder { writes, frame_start: -self.sound_time() }));
    }

    /// What has been logged since the last call. It is empty while the log is off.
    pub fn take_sound(&mut self) -> SoundLog {
        let now = self.sound_time();
        let Some(recorder) = &mut self.computer.board.sound else { return SoundLog::default() };
        let length = std::mem::replace(&mut recorder.frame_start, -now) + now;
        SoundLog { writes: std::mem::take(&mut recorder.writes), length: length.max(0) }
    }

    fn sound_time(&self) -> i64 {
        i64::from(self.computer.board.clock.now()) * i64::from(self.slowdown())
    }
}
