//! The µPD765 disc controller of the CPC and the +3, with one drive (NEC's data sheet).
//!
//! Invariant: the disc never keeps the CPU waiting. Neither machine wires the terminal count, so a transfer that meets
//! no fault ends with "end of cylinder".

use std::collections::VecDeque;
use std::sync::Arc;

use crate::format::floppy::{Floppy, Sector};

/// Bits of the main status register.
const READY: u8 = 0x80;
const TO_CPU: u8 = 0x40;
const EXECUTING: u8 = 0x20;
const BUSY: u8 = 0x10;

/// Bits of ST0, of ST1 and of ST2.
const INVALID: u8 = 0x80;
const ABNORMAL: u8 = 0x40;
const SEEK_END: u8 = 0x20;
const NOT_READY: u8 = 0x08;
const END_OF_CYLINDER: u8 = 0x80;
const DATA_ERROR: u8 = 0x20;
const OVERRUN: u8 = 0x10;
const NO_DATA: u8 = 0x04;
const MISSING_MARK: u8 = 0x01;
const DELETED: u8 = 0x40;
const WRONG_CYLINDER: u8 = 0x10;

/// Commands, and a flag of some.
const READ_TRACK: u8 = 0x02;
const SPECIFY: u8 = 0x03;
const SENSE_DRIVE: u8 = 0x04;
const WRITE: u8 = 0x05;
const READ: u8 = 0x06;
const RECALIBRATE: u8 = 0x07;
const SENSE_INTERRUPT: u8 = 0x08;
const WRITE_DELETED: u8 = 0x09;
const READ_ID: u8 = 0x0A;
const READ_DELETED: u8 = 0x0C;
const FORMAT: u8 = 0x0D;
const SEEK: u8 = 0x0F;
const SKIPS: u8 = 0x20;

/// A program that reads the status this often with no byte between has let the rest of the sector go by.
const POLLS_TO_OVERRUN: u8 = 16;

#[derive(Clone, Default)]
pub struct Upd765 {
    command: Vec<u8>,
    /// The bytes that the CPU has yet to read, or those that it has written.
    data: VecDeque<u8>,
    /// How many bytes a write still needs.
    awaited: usize,
    result: VecDeque<u8>,
    polls: u8,
    cylinder: u8,
    /// The index in its track of the next sector to pass the head.
    rotation: usize,
    /// ST0 of each drive's seek, until it is sensed.
    seek_ends: [Option<u8>; 4],
    /// Chooses among the copies of a sector that reads differently each time.
    reads: usize,
}

/// What a byte from the CPU has set off.
#[derive(PartialEq, Eq)]
pub enum Activity {
    None,
    /// A command that needs the disc, and would take a time that depends on it.
    Transfer,
    /// One of the SCAN commands.
    Unmodelled,
}

impl Upd765 {
    pub fn status(&mut self) -> u8 {
        if self.awaited > 0 {
            return READY | EXECUTING | BUSY;
        }
        self.polls = self.polls.saturating_add(1);
        if self.polls > POLLS_TO_OVERRUN && !std::mem::take(&mut self.data).is_empty() {
            self.result[0] |= ABNORMAL;
            self.result[1] = OVERRUN;
        }
        match () {
            () if !self.data.is_empty() => READY | TO_CPU | EXECUTING | BUSY,
            () if !self.result.is_empty() => READY | TO_CPU | BUSY,
            () => READY | if self.command.is_empty() { 0 } else { BUSY },
        }
    }

    pub fn read(&mut self) -> u8 {
        self.polls = 0;
        if self.awaited > 0 { 0xFF } else { self.data.pop_front().or_else(|| self.result.pop_front()).unwrap_or(0xFF) }
    }

    pub fn write(&mut self, value: u8, disc: Option<&mut Arc<Floppy>>) -> Activity {
        self.polls = 0;
        if self.awaited > 0 {
            self.data.push_back(value);
            self.awaited -= 1;
            if self.awaited == 0 {
                self.finish_writing(disc.map(Arc::make_mut));
            }
            return Activity::None;
        } else if !self.result.is_empty() {
            return Activity::None;
        }
        self.command.push(value);
        let length = match self.command[0] & 0x1F {
            READ_TRACK | WRITE | READ | WRITE_DELETED | READ_DELETED => 9,
            FORMAT => 6,
            SPECIFY | SEEK => 3,
            SENSE_DRIVE | RECALIBRATE | READ_ID => 2,
            0x11 | 0x19 | 0x1D => return Activity::Unmodelled,
            _ => 1,
        };
        if self.command.len() < length {
            return Activity::None;
        }
        let activity = self.execute(disc.map(|disc| &**disc));
        if self.awaited == 0 {
            self.command.clear();
        }
        activity
    }

    /// The head and the drive that the command names, as ST0 has them.
    fn unit(&self) -> u8 {
        self.command.get(1).map_or(0, |byte| byte & 7)
    }

    /// A disc with one side is in a drive with one head.
    fn side(&self, disc: &Floppy) -> u8 {
        (self.unit() >> 2).min(disc.sides - 1)
    }

    fn execute(&mut self, disc: Option<&Floppy>) -> Activity {
        let unit = self.unit();
        // Only the lower of the two lines that choose a drive is wired.
        let is_fitted = unit & 1 == 0;
        let disc = disc.filter(|_| is_fitted);
        match self.command[0] & 0x1F {
            SPECIFY => {}
            SENSE_DRIVE => {
                let is_two_sided = disc.is_some_and(|disc| disc.sides > 1);
                let flags = [is_two_sided, is_fitted && self.cylinder == 0, disc.is_some()].map(u8::from);
                self.result.push_back(flags[2] << 5 | flags[1] << 4 | flags[0] << 3 | unit);
            }
            RECALIBRATE | SEEK => {
                if is_fitted {
                    self.cylinder = self.command.get(2).copied().unwrap_or(0);
                }
                let fault = if disc.is_some() { 0 } else { ABNORMAL | NOT_READY };
                self.seek_ends[usize::from(unit & 3)] = Some(SEEK_END | fault | unit & 3);
                return if disc.is_some() { Activity::Transfer } else { Activity::None };
            }
            SENSE_INTERRUPT => match self.seek_ends.iter_mut().find_map(Option::take) {
                Some(status) => self.result.extend([status, self.cylinder]),
                None => self.result.push_back(INVALID),
            },
            kind @ (READ_TRACK | WRITE | READ | WRITE_DELETED | READ_ID | READ_DELETED | FORMAT) => {
                match disc {
                    None => self.result.extend([ABNORMAL | NOT_READY | unit, 0, 0, 0, 0, 0, 0]),
                    Some(disc) => self.transfer(kind, disc.track(self.cylinder, self.side(disc))),
                }
                return if is_fitted { Activity::Transfer } else { Activity::None };
            }
            _ => self.result.push_back(INVALID),
        }
        Activity::None
    }

    fn transfer(&mut self, kind: u8, track: &[Sector]) {
        if kind == FORMAT {
            self.awaited = 4 * usize::from(self.command[3]).max(1);
            return self.end([0; 3], [0, 0, 0, self.command[2]]);
        } else if track.is_empty() {
            return self.end([ABNORMAL, MISSING_MARK, 0], [0; 4]);
        } else if kind == READ_ID {
            self.rotation = self.rotation % track.len() + 1;
            return self.end([0; 3], track[self.rotation - 1].id);
        }
        let (indices, status, id) = self.find_sectors(kind, track);
        let size = self.sector_size();
        self.reads += 1;
        for Sector { bytes, .. } in indices.into_iter().map(|index| &track[index]) {
            if matches!(kind, WRITE | WRITE_DELETED) {
                self.awaited += size;
            } else {
                const GAP: u8 = 0x4E;
                let copy = if bytes.len() % size == 0 { self.reads % (bytes.len() / size).max(1) } else { 0 };
                self.data.extend(bytes[copy * size..].iter().copied().chain(std::iter::repeat(GAP)).take(size));
            }
        }
        self.end(status, id);
    }

    fn sector_size(&self) -> usize {
        match self.command[5] {
            0 => self.command[8].clamp(1, 128).into(),
            code => 128 << code.min(8),
        }
    }

    /// The sectors that a read or write passes over, its status, and the ID at which it ends.
    fn find_sectors(&mut self, kind: u8, track: &[Sector]) -> (Vec<usize>, [u8; 3], [u8; 4]) {
        let mut id: [u8; 4] = std::array::from_fn(|index| self.command[2 + index]);
        let last = self.command[6];
        if kind == READ_TRACK {
            let indices = (0..track.len()).cycle().take(last.into()).collect();
            return (indices, [ABNORMAL, END_OF_CYLINDER, 0], id);
        }
        let is_reading = matches!(kind, READ | READ_DELETED);
        let mut indices = Vec::new();
        loop {
            let mut passing = (0..track.len()).map(|turn| (self.rotation + turn) % track.len());
            let Some(index) = passing.find(|&index| track[index].id == id) else {
                let is_elsewhere = track.iter().any(|sector| sector.id[2] == id[2] && sector.id[0] != id[0]);
                return (indices, [ABNORMAL, NO_DATA, u8::from(is_elsewhere) * WRONG_CYLINDER], id);
            };
            self.rotation = index + 1;
            let [st1, st2] = track[index].status;
            let is_other_mark = is_reading && (st2 & DELETED != 0) != (kind == READ_DELETED);
            if !(is_other_mark && self.command[0] & SKIPS != 0) {
                indices.push(index);
                let mark = u8::from(is_other_mark) * DELETED;
                if is_reading && st1 & (DATA_ERROR | MISSING_MARK) != 0 {
                    return (indices, [ABNORMAL, st1 & !END_OF_CYLINDER, st2 & !DELETED | mark], id);
                } else if is_other_mark {
                    return (indices, [0, 0, mark], id);
                }
            }
            if id[2] == last {
                return (indices, [ABNORMAL, END_OF_CYLINDER, 0], id);
            }
            id[2] = id[2].wrapping_add(1);
        }
    }

    fn end(&mut self, [st0, st1, st2]: [u8; 3], id: [u8; 4]) {
        self.result.extend([st0 | self.unit(), st1, st2].into_iter().chain(id));
    }

    fn finish_writing(&mut self, disc: Option<&mut Floppy>) {
        let bytes = Vec::from(std::mem::take(&mut self.data));
        if let Some(disc) = disc {
            let track = disc.track_mut(self.cylinder, self.side(disc));
            let kind = self.command[0] & 0x1F;
            if kind == FORMAT {
                let filled = vec![self.command[5]; 128 << self.command[2].min(6)];
                *track = bytes.as_chunks().0.iter().map(|&id| Sector::new(id, filled.clone())).collect();
            } else if !track.is_empty() {
                for (index, bytes) in self.find_sectors(kind, track).0.into_iter().zip(bytes.chunks(self.sector_size()))
                {
                    track[index].bytes = bytes.into();
                    track[index].status = [0, u8::from(kind == WRITE_DELETED) * DELETED];
                }
            }
        }
        self.command.clear();
    }
}
