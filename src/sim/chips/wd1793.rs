//! The Beta Disk's WD1793 controller and its system register, with one drive (Western Digital's data sheet).
//!
//! Invariant: the disc never keeps the CPU waiting. Only the index pulse follows the clock.

use std::sync::Arc;

use super::upd765::Activity;
use crate::format::floppy::Floppy;

/// Bits of the status. Some mean one thing after a movement of the head, and another after a transfer.
const NOT_READY: u8 = 0x80;
const HEAD_LOADED: u8 = 0x20;
const NOT_FOUND: u8 = 0x10;
const TRACK_0: u8 = 0x04;
const LOST_DATA: u8 = 0x04;
const INDEX: u8 = 0x02;
const DATA_REQUEST: u8 = 0x02;
const BUSY: u8 = 0x01;

/// Flags of the commands.
const VERIFIES: u8 = 0x04;
const LOADS_HEAD: u8 = 0x08;
const UPDATES_TRACK: u8 = 0x10;
const MULTIPLE: u8 = 0x10;

/// Bits of the system register.
const DRIVE: u8 = 0x03;
const NO_RESET: u8 = 0x04;
const FIRST_SIDE: u8 = 0x10;

/// In clocks of 3.5 MHz: a turn at 300 a minute, and the index pulse.
const TURN: u64 = 700_000;
const INDEX_PULSE: u64 = 14_000;

/// Commands, by their upper four bits.
const WRITE_TRACK: u8 = 0xF;

/// A program that asks this often with no byte between has let the rest of the sector go by.
const POLLS_TO_LOSE_DATA: u8 = 16;

#[derive(Clone)]
pub struct Wd1793 {
    command: u8,
    status: u8,
    track: u8,
    sector: u8,
    data: u8,
    system: u8,
    /// Where the head is, which the track register only claims.
    cylinder: u8,
    steps_inwards: bool,
    /// The index in its track of the next sector to pass the head.
    rotation: usize,
    /// The sector that is being moved, and how far.
    buffer: Vec<u8>,
    moved: usize,
    polls: u8,
    has_ended: bool,
}

impl Wd1793 {
    pub fn new() -> Self {
        Self {
            command: 0,
            status: 0,
            track: 0,
            sector: 1,
            data: 0,
            system: 0x3C,
            cylinder: 0,
            steps_inwards: false,
            rotation: 0,
            buffer: Vec::new(),
            moved: 0,
            polls: 0,
            has_ended: false,
        }
    }

    /// Bits 7 to 5 of the port choose the register.
    pub fn read(&mut self, port: u8, now: u64, disc: Option<&Floppy>) -> u8 {
        let disc = disc.filter(|_| self.system & DRIVE == 0);
        match port >> 5 {
            0 => {
                self.count_poll();
                self.has_ended = false;
                let is_at_index = disc.is_some() && now % TURN < INDEX_PULSE;
                let position = (u8::from(self.cylinder == 0) * TRACK_0) | (u8::from(is_at_index) * INDEX);
                self.status | if self.shows_position() { position } else { 0 } | (u8::from(disc.is_none()) * NOT_READY)
            }
            1 => self.track,
            2 => self.sector,
            3 => {
                if self.is_moving_data() && !self.is_writing() {
                    self.data = self.buffer[self.moved];
                    self.count_byte(disc);
                }
                self.data
            }
            _ => {
                self.count_poll();
                u8::from(self.has_ended) << 7 | u8::from(self.is_moving_data()) << 6 | 0x3F
            }
        }
    }

    pub fn write(&mut self, port: u8, value: u8, disc: Option<&mut Arc<Floppy>>) -> Activity {
        let disc = disc.filter(|_| self.system & DRIVE == 0);
        match port >> 5 {
            0 => return self.execute(value, disc.map(|disc| &**disc)),
            1 => self.track = value,
            2 => self.sector = value,
            3 if self.is_moving_data() && self.command >> 4 == WRITE_TRACK => return Activity::Unmodelled,
            3 => {
                self.data = value;
                if let Some(disc) = disc.filter(|_| self.is_moving_data() && self.is_writing()) {
                    self.buffer[self.moved] = value;
                    if self.moved + 1 == self.buffer.len()
                        && let Some(sector) =
                            Arc::make_mut(disc).track_mut(self.cylinder, self.side()).get_mut(self.rotation - 1)
                    {
                        sector.bytes = self.buffer.clone();
                    }
                    self.count_byte(Some(disc));
                }
            }
            _ if value & NO_RESET == 0 => *self = Self { system: value, has_ended: true, ..Self::new() },
            _ => self.system = value,
        }
        Activity::None
    }

    fn side(&self) -> u8 {
        (self.system & FIRST_SIDE == 0).into()
    }

    fn shows_position(&self) -> bool {
        self.command < 0x80 || self.command >> 4 == 0xD
    }

    fn is_writing(&self) -> bool {
        matches!(self.command >> 4, 0xA | 0xB | WRITE_TRACK)
    }

    fn is_moving_data(&self) -> bool {
        self.status & BUSY != 0
    }

    fn execute(&mut self, command: u8, disc: Option<&Floppy>) -> Activity {
        if self.is_moving_data() && command >> 4 != 0xD {
            return Activity::None;
        }
        self.command = command;
        match command >> 4 {
            0..=7 => self.move_head(disc),
            8..=0xB => self.begin_sector(disc),
            0xC => match disc.map(|disc| disc.track(self.cylinder, self.side())).filter(|track| !track.is_empty()) {
                Some(track) => {
                    const CRC: crc::Crc<u16> = crc::Crc::<u16>::new(&crc::CRC_16_IBM_3740);
                    const ID_MARK: [u8; 4] = [0xA1, 0xA1, 0xA1, 0xFE];
                    self.rotation = self.rotation % track.len() + 1;
                    let id = track[self.rotation - 1].id;
                    self.sector = id[0];
                    self.begin_data([&id[..], &CRC.checksum(&[ID_MARK, id].concat()).to_be_bytes()].concat());
                }
                None => self.end(NOT_FOUND),
            },
            0xD => {
                self.end(self.status & HEAD_LOADED);
                self.has_ended = command & 0x0F != 0;
                return Activity::None;
            }
            // TR-DOS gives this by mistake before a LOAD, and then no data. That ends it with nothing written.
            WRITE_TRACK => self.begin_data(Vec::new()),
            _ => return Activity::Unmodelled,
        }
        if command >= 0x80 || disc.is_some() { Activity::Transfer } else { Activity::None }
    }

    fn move_head(&mut self, disc: Option<&Floppy>) {
        match self.command >> 4 {
            0 => (self.track, self.cylinder) = (0, 0),
            1 => {
                self.steps_inwards = self.data > self.track;
                self.cylinder =
                    (i16::from(self.cylinder) + i16::from(self.data) - i16::from(self.track)).clamp(0, 255) as u8;
                self.track = self.data;
            }
            kind => {
                self.steps_inwards = if kind < 4 { self.steps_inwards } else { kind < 6 };
                let step = if self.steps_inwards { 1 } else { -1 };
                self.cylinder = self.cylinder.saturating_add_signed(step);
                self.track = self.track.wrapping_add_signed(if self.command & UPDATES_TRACK != 0 { step } else { 0 });
            }
        }
        let is_there =
            disc.is_some_and(|disc| disc.track(self.cylinder, self.side()).iter().any(|own| own.id[0] == self.track));
        let is_lost = self.command & VERIFIES != 0 && !is_there;
        self.end(
            (u8::from(self.command & (LOADS_HEAD | VERIFIES) != 0) * HEAD_LOADED) | (u8::from(is_lost) * NOT_FOUND),
        );
    }

    fn begin_sector(&mut self, disc: Option<&Floppy>) {
        let track = disc.map_or(&[][..], |disc| disc.track(self.cylinder, self.side()));
        let found =
            track.iter().position(|own| own.id[0] == self.track && own.id[2] == self.sector && !own.bytes.is_empty());
        match found {
            Some(index) => {
                self.rotation = index + 1;
                self.begin_data(track[index].bytes.clone());
            }
            None => self.end(NOT_FOUND),
        }
    }

    fn begin_data(&mut self, bytes: Vec<u8>) {
        self.buffer = bytes;
        self.moved = 0;
        self.polls = 0;
        self.status = BUSY | DATA_REQUEST;
        self.has_ended = false;
    }

    fn count_byte(&mut self, disc: Option<&Floppy>) {
        self.polls = 0;
        self.moved += 1;
        if self.moved < self.buffer.len() {
            return;
        }
        if self.command < 0xC0 && self.command & MULTIPLE != 0 {
            self.sector = self.sector.wrapping_add(1);
            self.begin_sector(disc);
        } else {
            self.end(0);
        }
    }

    fn count_poll(&mut self) {
        self.polls = self.polls.saturating_add(1);
        if self.is_moving_data() && self.polls > POLLS_TO_LOSE_DATA {
            self.end(LOST_DATA);
        }
    }

    fn end(&mut self, status: u8) {
        self.status = status;
        self.has_ended = true;
    }
}
