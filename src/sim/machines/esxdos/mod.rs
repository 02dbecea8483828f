//! The calls of esxDOS and NextZXOS: `rst 8`, and a hook code in the byte after it. Registers are as in the NextZXOS API.
//!
//! Invariant: a call is served as the system would serve it, errors included, or else it stops the run.

mod files;
mod folders;

use std::ops::RangeInclusive;

use crate::sim::board::{Board, Intercepted};
use crate::sim::cpu::Cpu;
use crate::sim::media::Card;
use crate::sim::{FaultKind, Medium};

pub const ENTRY: u16 = 0x08;
pub const HOOK_CODES: RangeInclusive<u8> = 0x80..=0xB3;

const M_DOSVERSION: u8 = 0x88;
const M_GETSETDRV: u8 = 0x89;
const M_GETDATE: u8 = 0x8E;
const M_SETCAPS: u8 = 0x91;
const M_DRVAPI: u8 = 0x92;
const M_P3DOS: u8 = 0x94;
const F_OPEN: u8 = 0x9A;
const F_CLOSE: u8 = 0x9B;
const F_SYNC: u8 = 0x9C;
const F_READ: u8 = 0x9D;
const F_WRITE: u8 = 0x9E;
const F_SEEK: u8 = 0x9F;
const F_FGETPOS: u8 = 0xA0;
const F_FSTAT: u8 = 0xA1;
const F_FTRUNCATE: u8 = 0xA2;
const F_OPENDIR: u8 = 0xA3;
const F_READDIR: u8 = 0xA4;
const F_TELLDIR: u8 = 0xA5;
const F_SEEKDIR: u8 = 0xA6;
const F_REWINDDIR: u8 = 0xA7;
const F_GETCWD: u8 = 0xA8;
const F_CHDIR: u8 = 0xA9;
const F_MKDIR: u8 = 0xAA;
const F_RMDIR: u8 = 0xAB;
const F_STAT: u8 = 0xAC;
const F_UNLINK: u8 = 0xAD;
const F_TRUNCATE: u8 = 0xAE;
const F_RENAME: u8 = 0xB0;
const F_GETFREE: u8 = 0xB1;

/// What A holds after a call that failed.
#[derive(Clone, Copy)]
enum Error {
    NoDriver = 0,
    NoSuchFile = 5,
    BadName = 7,
    AccessDenied = 8,
    DriveFull = 9,
    TooManyFiles = 12,
    BadHandle = 13,
    NoSuchDevice = 14,
    IsFolder = 16,
    NotFolder = 17,
    Exists = 18,
    BadPath = 19,
    FolderInUse = 27,
}

type Outcome<T = ()> = Result<T, Error>;

const MOST_HANDLES: usize = 16;
const LONGEST_NAME: usize = 260;
/// How much a program may write.
const CARD_SIZE: usize = 64 << 20;

#[derive(Clone, Default)]
pub struct Esxdos {
    is_next: bool,
    /// By handle, which counts from 1.
    handles: Vec<Option<Handle>>,
    /// The path of the current folder.
    folder: String,
    /// The 8K pages that IDE_BANK has given out, from the top down.
    reserved_pages: Vec<u8>,
}

/// An open file or folder.
#[derive(Clone)]
struct Handle {
    path: String,
    mode: u8,
    position: usize,
    is_folder: bool,
}

/// One call, while it is served.
struct Call<'a> {
    system: &'a mut Esxdos,
    card: &'a mut Card,
    board: &'a mut Board,
    cpu: &'a mut Cpu,
    /// IX, or HL in a dot command.
    pointer: u16,
}

impl Esxdos {
    pub fn of_next() -> Self {
        Self { is_next: true, ..Self::default() }
    }

    pub fn serve(&mut self, code: u8, board: &mut Board, cpu: &mut Cpu) -> Result<Intercepted, FaultKind> {
        let unmodelled = || FaultKind::Unmodelled(format!("the esxDOS call ${code:02X}"));
        let mut card = board.media.card.take().ok_or_else(unmodelled)?;
        let is_dot_command = (0x2000..0x4000).contains(&board.peek_word(cpu.sp()));
        let pointer = if is_dot_command { cpu.hl() } else { cpu.ix() };
        let outcome = Call { system: self, card: &mut card, board, cpu, pointer }.dispatch(code);
        board.media.card = Some(card);
        let error = outcome.ok_or_else(unmodelled)?.err();
        if code != M_P3DOS {
            cpu.set_a(error.map_or(cpu.a(), |error| error as u8));
            cpu.set_outcome(error.is_some(), cpu.a() == 0);
        }
        board.note_transfer(Medium::File);
        board.return_from_call(cpu);
        cpu.pc = cpu.pc.wrapping_add(1);
        Ok(Intercepted::Served)
    }

    /// Opens a file of the root for reading.
    pub fn open_file(&mut self, path: &str, position: usize) -> Option<u8> {
        self.add_handle(Handle { path: path.into(), mode: files::READ, position, is_folder: false }).ok()
    }

    fn add_handle(&mut self, handle: Handle) -> Outcome<u8> {
        self.handles.resize(MOST_HANDLES, None);
        let index = self.handles.iter().position(Option::is_none).ok_or(Error::TooManyFiles)?;
        self.handles[index] = Some(handle);
        Ok(index as u8 + 1)
    }
}

impl Call<'_> {
    /// `None` for a call that is not modelled.
    fn dispatch(&mut self, code: u8) -> Option<Outcome> {
        const DRIVE_C: u8 = 2 << 3;
        Some(match code {
            M_DOSVERSION if self.system.is_next => {
                self.cpu.set_bc(u16::from_be_bytes(*b"NX"));
                self.cpu.set_de(0x0207);
                self.cpu.set_hl(u16::from_le_bytes(*b"en"));
                self.give(0)
            }
            M_DOSVERSION => Err(Error::NoSuchDevice),
            M_GETSETDRV => self.give(DRIVE_C),
            // There is no clock, so that every run is the same.
            M_GETDATE => self.give_long(0).and(Err(Error::NoSuchDevice)),
            M_SETCAPS => {
                self.cpu.set_de(self.cpu.de() & 0xFF00);
                Ok(())
            }
            M_DRVAPI => Err(Error::NoDriver),
            M_P3DOS => Ok(self.manage_pages()?),
            F_OPEN => self.open(),
            F_CLOSE => self.close(),
            F_SYNC => self.handle(false).map(drop),
            F_READ => self.read(),
            F_WRITE => self.write(),
            F_SEEK => self.seek(),
            F_FGETPOS | F_TELLDIR => {
                self.handle(code == F_TELLDIR).map(|own| own.position).and_then(|at| self.give_long(at))
            }
            F_FSTAT => {
                self.handle(false).map(|own| own.path.clone()).and_then(|path| self.describe(&path, self.pointer))
            }
            F_FTRUNCATE => self.writable().and_then(|own| self.resize(&own.path, self.long()).map(drop)),
            F_OPENDIR => self.open_folder(),
            F_READDIR => self.read_folder(),
            F_SEEKDIR | F_REWINDDIR => {
                let position = if code == F_SEEKDIR { self.long() } else { 0 };
                self.handle(true).map(|own| own.position = position)
            }
            F_GETCWD => self.give_folder(),
            F_CHDIR => self.existing_folder().map(|path| self.system.folder = path),
            F_MKDIR => self.make_folder(),
            F_RMDIR => self.remove_folder(),
            F_STAT => self.path(self.pointer).and_then(|path| self.describe(&path, self.cpu.de())),
            F_UNLINK => self.existing_file().map(|path| self.card.set(&path, None)),
            F_TRUNCATE => self.existing_file().and_then(|path| self.resize(&path, self.long()).map(drop)),
            F_RENAME => self.rename(),
            F_GETFREE => self.give_long(CARD_SIZE.saturating_sub(self.card.written_size()) / 512),
            _ => return None,
        })
    }

    /// Of NextZXOS's own calls only IDE_BANK is served, for the Spectrum's memory. There a set carry means success.
    fn manage_pages(&mut self) -> Option<()> {
        const IDE_BANK: u16 = 0x01BD;
        const PAGES: u8 = 224;
        /// NextZXOS keeps the first nine banks of 16K, and Layer 2 has the next three.
        const FIRST_FREE: u8 = 24;
        let [0, reason] = self.cpu.hl_alt.to_be_bytes() else { return None };
        if !self.system.is_next || self.cpu.de() != IDE_BANK {
            return None;
        }
        let asked = self.cpu.de_alt as u8;
        let taken = &mut self.system.reserved_pages;
        let mut free = (FIRST_FREE..PAGES).rev().filter(|page| !taken.contains(page));
        let page = match reason {
            0 => Some(PAGES),
            1 => free.next(),
            2 => free.find(|&page| page == asked),
            3 => Some(asked),
            4 => Some(free.count() as u8),
            _ => return None,
        };
        taken.retain(|&own| reason != 3 || own != asked);
        taken.extend(page.filter(|_| matches!(reason, 1 | 2)));
        self.cpu.set_de(page.unwrap_or(0).into());
        self.cpu.set_outcome(page.is_some(), false);
        Some(())
    }

    fn give(&mut self, value: u8) -> Outcome {
        self.cpu.set_a(value);
        Ok(())
    }

    /// BCDE.
    fn long(&self) -> usize {
        usize::from(self.cpu.bc()) << 16 | usize::from(self.cpu.de())
    }

    fn give_long(&mut self, value: usize) -> Outcome {
        self.cpu.set_bc((value >> 16) as u16);
        self.cpu.set_de(value as u16);
        Ok(())
    }

    /// The one that A names.
    fn handle(&mut self, is_folder: bool) -> Outcome<&mut Handle> {
        let entry = self.system.handles.get_mut(usize::from(self.cpu.a()).wrapping_sub(1));
        entry.and_then(Option::as_mut).filter(|own| own.is_folder == is_folder).ok_or(Error::BadHandle)
    }

    fn close(&mut self) -> Outcome {
        let entry = self.system.handles.get_mut(usize::from(self.cpu.a()).wrapping_sub(1));
        entry.and_then(Option::take).ok_or(Error::BadHandle)?;
        self.give(0)
    }

    fn text(&self, address: u16) -> Outcome<String> {
        let bytes = self.board.bytes_at(address, LONGEST_NAME + 1);
        let length = memchr::memchr(0, &bytes).ok_or(Error::BadName)?;
        Ok(bytes[..length].iter().copied().map(char::from).collect())
    }

    /// The card's path for the name at an address. Any drive is the card, and nothing lies above its root.
    fn path(&self, address: u16) -> Outcome<String> {
        let text = self.text(address)?;
        let text = text.split_once(':').filter(|(drive, _)| drive.len() == 1).map_or(&text[..], |parts| parts.1);
        let base = if text.starts_with(['/', '\\']) { "" } else { &self.system.folder };
        let mut names = Vec::new();
        for name in base.split('/').chain(text.split(['/', '\\'])) {
            match name {
                "" | "." => {}
                ".." => _ = names.pop().ok_or(Error::BadPath)?,
                // FAT drops the dots and spaces that end a name.
                _ => names.push(name.trim_end_matches(['.', ' '])),
            }
        }
        Ok(names.join("/"))
    }

    /// Refuses a path whose folder does not exist.
    fn require_parent(&self, path: &str) -> Outcome {
        let parent = path.rsplit_once('/').map_or("", |parts| parts.0);
        if self.card.is_folder(parent) { Ok(()) } else { Err(Error::BadPath) }
    }
}
