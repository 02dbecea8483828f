//! The Beta Disk interface: when TR-DOS is paged in, and its usual calls for a machine that lacks that ROM.
//!
//! Invariant: the controller's ports answer only while TR-DOS is paged in. A call that is not served names the ROM.

use std::ops::Range;
use std::sync::Arc;

use crate::format::floppy::Floppy;
use crate::format::spectrum::tr_dos::{self, CALL_ENTRY, DESCRIPTOR, Entry, NEXT_SECTOR, SECTOR_SIZE};
use crate::sim::board::{Board, Intercepted};
use crate::sim::chips::wd1793::Wd1793;
use crate::sim::cpu::Cpu;
use crate::sim::{FaultKind, Medium};

/// Running one of these in 48 BASIC pages TR-DOS in, and running RAM pages it out.
pub const ENTRIES: Range<u16> = 0x3D00..0x3E00;
pub const RAM: u16 = 0x4000;

pub const ROM_FILE: &str = "trdos.rom";

/// Calls, by C.
const RESET: u8 = 0x00;
const SELECT_DRIVE: u8 = 0x01;
const SEEK: u8 = 0x02;
const READ_SECTORS: u8 = 0x05;
const WRITE_SECTORS: u8 = 0x06;
const READ_DESCRIPTOR: u8 = 0x08;
const FIND_FILE: u8 = 0x0A;
const LOAD_FILE: u8 = 0x0E;
const SET_DESCRIPTOR: u8 = 0x13;
const GET_DESCRIPTOR: u8 = 0x14;
const LOWER_SIDE: u8 = 0x16;
const TEST_DISC: u8 = 0x18;

/// What BC has after a call.
const NO_FILE: u16 = 1;
const DISC_ERROR: u16 = 7;

#[derive(Clone)]
pub struct BetaDisk {
    pub is_paged_in: bool,
    controller: Wd1793,
}

impl BetaDisk {
    pub fn new() -> Self {
        Self { is_paged_in: false, controller: Wd1793::new() }
    }

    pub fn page(&mut self, board: &mut Board, is_in: bool) {
        self.is_paged_in = is_in;
        board.intercept_from(RAM, is_in);
    }

    pub fn answers(&self, port: u16) -> bool {
        self.is_paged_in && port & 3 == 3
    }

    pub fn input(&mut self, board: &Board, port: u16) -> u8 {
        self.controller.read(port as u8, board.elapsed(), board.media.disc())
    }

    pub fn output(&mut self, board: &mut Board, port: u16, value: u8) {
        let activity = self.controller.write(port as u8, value, board.media.disc.as_mut());
        board.follow_disc_controller(port, activity);
    }
}

/// For an entry of TR-DOS, whose ROM is missing.
pub fn serve(board: &mut Board, cpu: &mut Cpu) -> Result<Intercepted, FaultKind> {
    if cpu.pc != CALL_ENTRY {
        return Err(FaultKind::DiscRom(format!("the TR-DOS entry ${:04X}", cpu.pc), ROM_FILE));
    }
    let [count, call] = cpu.bc().to_be_bytes();
    let disc = board.media.disc.clone().ok_or(FaultKind::NoDisc);
    let first = tr_dos::sector_number(cpu.de());
    let length = usize::from(count) * SECTOR_SIZE;
    let mut result = 0;
    match call {
        RESET | SELECT_DRIVE | SEEK | LOWER_SIDE..=TEST_DISC => {}
        SET_DESCRIPTOR => board.store(DESCRIPTOR, &board.bytes_at(cpu.hl(), size_of::<Entry>())),
        GET_DESCRIPTOR => board.store(cpu.hl(), &board.bytes_at(DESCRIPTOR, size_of::<Entry>())),
        READ_SECTORS => result = read(board, &*disc?, first, length, cpu.hl()),
        WRITE_SECTORS => {
            let mut disc = disc?;
            result = tr_dos::write(Arc::make_mut(&mut disc), first, &board.bytes_at(cpu.hl(), length))
                .map_or(DISC_ERROR, |()| 0);
            board.media.disc = Some(disc);
            board.store(NEXT_SECTOR, &tr_dos::sector_and_track(first + usize::from(count)));
        }
        READ_DESCRIPTOR => {
            let entry = tr_dos::catalogue(&*disc?).get(usize::from(cpu.a())).map(|entry| entry.0);
            board.store(DESCRIPTOR, &entry.unwrap_or_default());
        }
        FIND_FILE => result = find(board, &*disc?).map_or(0xFF, |(number, _)| number as u16),
        LOAD_FILE => {
            let disc = disc?;
            result = find(board, &disc).map_or(NO_FILE, |(_, entry)| {
                // A is 0 for the file's own place, 3 for a place and a length, and else for only a place.
                let address = if cpu.a() == 0 { entry.start() } else { cpu.hl() };
                let length = if cpu.a() == 3 { cpu.de().into() } else { entry.length() };
                board.store(DESCRIPTOR, &entry.0);
                read(board, &disc, entry.first_sector(), length, address)
            });
        }
        _ => return Err(FaultKind::DiscRom(format!("the TR-DOS call ${call:02X}"), ROM_FILE)),
    }
    // TR-DOS turns interrupts off for each sector, and on again after it.
    if matches!(call, READ_SECTORS..=LOAD_FILE | TEST_DISC) {
        (cpu.iff1, cpu.iff2) = (true, true);
    }
    cpu.set_bc(result);
    board.note_transfer(Medium::Disc);
    Ok(board.return_from_call(cpu))
}

fn read(board: &mut Board, disc: &Floppy, first: usize, length: usize, address: u16) -> u16 {
    let Some(bytes) = tr_dos::read(disc, first, length) else { return DISC_ERROR };
    board.store(NEXT_SECTOR, &tr_dos::sector_and_track(first + length.div_ceil(SECTOR_SIZE)));
    board.store(address, &bytes);
    0
}

/// By the name and the type in the descriptor.
fn find(board: &Board, disc: &Floppy) -> Option<(usize, Entry)> {
    let wanted = board.bytes_at(DESCRIPTOR, 9);
    tr_dos::catalogue(disc).into_iter().enumerate().find(|(_, entry)| entry.0.starts_with(&wanted))
}
