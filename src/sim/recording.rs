//! Plays an RZX recording by its own rules, to learn which keys were down in each of its frames.
//!
//! Invariant: here a frame is a count of fetches and every IN gives what was recorded, so no timing is at stake. The keys
//! are then played on the real timing, as those of a script are.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::board::{Board, Computer, Hardware, Intercepted};
use super::cpu::Cpu;
use super::keys::Matrix;
use super::machines::KEMPSTON_ROW;
use super::{FaultKind, Keys, Machine, Rom, SetupError, Timeline};
use crate::format::spectrum::rzx::{Frame, Recording};
use crate::target::Target;

/// A frame of so few fetches stands for an interrupt that was taken late or again, and is no frame of the picture.
const FEWEST_FETCHES: u16 = 16;

/// What a recording came to.
pub struct Playback {
    pub keys: Timeline,
    pub frames: u64,
    /// The machine's RAM at its end.
    pub ram: Vec<u8>,
}

/// Stands in front of the machine's hardware, and answers each IN.
struct Player {
    hardware: Box<dyn Hardware>,
    inputs: Arc<Mutex<Inputs>>,
}

#[derive(Default)]
struct Inputs {
    recorded: Vec<u8>,
    /// Those that this frame has yet to read.
    waiting: Range<usize>,
    has_run_out: bool,
    keys: Matrix,
}

impl Playback {
    pub fn of(recording: &Recording, target: &Target, rom: Option<&Rom>) -> Result<Self, SetupError> {
        let inputs = Arc::new(Mutex::new(Inputs { recorded: recording.inputs.clone(), ..Inputs::default() }));
        let lock = || inputs.lock().expect("no holder panics");
        let mut changes: Vec<(u64, Keys)> = Vec::new();
        let mut frames = 0;
        let mut ram = Vec::new();
        for part in &recording.parts {
            let mut machine = Machine::new(&part.snapshot.program(), target, rom)?;
            machine.computer.hardware =
                Box::new(Player { hardware: machine.computer.hardware.clone(), inputs: inputs.clone() });
            for frame in &part.frames {
                lock().waiting = frame.inputs.clone();
                machine.play(frame);
                let inputs = lock();
                if let Some(fault) = machine.computer.board.fault() {
                    return Err(SetupError(format!(
                        "in frame {frames} of the recording, the instruction at {} {}",
                        fault.instruction, fault.kind
                    )));
                } else if inputs.has_run_out {
                    let cause = "it may have been made with another ROM";
                    return Err(SetupError(format!(
                        "in frame {frames}, the program reads more ports than the recording has; {cause}"
                    )));
                }
                let keys = Keys::from_le_bytes(inputs.keys);
                if changes.last().map_or(0, |change| change.1) != keys {
                    changes.push((frames, keys));
                }
                frames += u64::from(frame.fetches >= FEWEST_FETCHES);
            }
            ram = machine.memory()[..machine.computer.board.rom().start * super::board::BLOCK].to_vec();
        }
        changes.push((frames, 0));
        Ok(Self { keys: Timeline::default().continued(&changes), frames, ram })
    }
}

impl Machine {
    /// Runs a frame's fetches, and takes the interrupt that ends it.
    fn play(&mut self, frame: &Frame) {
        const FETCH_CLOCKS: u32 = 4;
        let end = self.cpu.fetches() + u64::from(frame.fetches);
        while self.cpu.fetches() < end && self.computer.board.fault().is_none() {
            let left = (end - self.cpu.fetches()) as u32;
            if self.cpu.halted {
                self.cpu.stay_halted(left);
                break;
            }
            let Computer { board, hardware } = &mut *self.computer;
            if board.is_intercepted(self.cpu.pc) {
                _ = hardware.intercept(board, &mut self.cpu);
            }
            // No fetch is quicker than this, so the CPU cannot run past the frame's last.
            board.clock.move_to(0);
            board.clock.set_deadline((left * FETCH_CLOCKS).min(board.timing().frame()));
            self.computer.run(&mut self.cpu);
            self.computer.board.clear_log();
        }
        if self.cpu.iff1 {
            self.computer.board.clock.move_to(0);
            self.cpu.interrupt(&mut self.computer.full_bus(), 0xFF);
        }
    }
}

impl Inputs {
    /// A read of several rows shows only that a key is down in one of them.
    fn note(&mut self, port: u16, value: u8) {
        if port & 1 == 0 {
            let down = !value & 0x1F;
            let rows = (0..8).filter(|row| port >> (8 + row) & 1 == 0);
            let mut known = 0;
            for row in rows.clone() {
                self.keys[row] &= down;
                known |= self.keys[row];
            }
            // The lowest row has a shift key, which does nothing by itself.
            if let Some(row) = rows.into_iter().next_back() {
                self.keys[row] |= down & !known;
            }
        } else if port & 0xFF == 0x1F && value & 3 != 3 {
            self.keys[KEMPSTON_ROW] = value & 0x3F;
        }
    }
}

impl Hardware for Player {
    fn duplicate(&self) -> Box<dyn Hardware> {
        Box::new(Self { hardware: self.hardware.clone(), inputs: self.inputs.clone() })
    }

    fn input(&mut self, _: &mut Board, port: u16) -> u8 {
        let mut inputs = self.inputs.lock().expect("no holder panics");
        let value = inputs.waiting.next().map(|index| inputs.recorded[index]);
        inputs.has_run_out |= value.is_none();
        inputs.note(port, value.unwrap_or(0xFF));
        value.unwrap_or(0xFF)
    }

    fn output(&mut self, board: &mut Board, port: u16, value: u8) {
        self.hardware.output(board, port, value);
    }

    /// Only TR-DOS's paging is followed: what a tape gave is in the recording.
    fn intercept(&mut self, board: &mut Board, cpu: &mut Cpu) -> Result<Intercepted, FaultKind> {
        if cpu.pc >= 0x3D00 { self.hardware.intercept(board, cpu) } else { Ok(Intercepted::Declined) }
    }
}
