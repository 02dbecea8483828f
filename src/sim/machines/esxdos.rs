//! The calls of esxDOS and NextZXOS: `rst 8`, and a hook code in the byte after it.
//!
//! Invariant: only calls that succeed are served, with the registers of the NextZXOS API. Any other stops the run, as
//! does every call on a machine without media. A served call takes the time of a RET, and its stores are not observed.

use crate::isa::{CycleKind, Flag};
use crate::sim::board::{Board, Intercepted};
use crate::sim::cpu::Cpu;
use crate::sim::{FaultKind, Media};

pub const ENTRY: u16 = 0x08;

const HOOK_CODES: std::ops::RangeInclusive<u8> = 0x80..=0xB3;
const F_OPEN: u8 = 0x9A;
const F_CLOSE: u8 = 0x9B;
const F_READ: u8 = 0x9D;
const F_WRITE: u8 = 0x9E;

/// Bits of F_OPEN's mode.
const READ: u8 = 0x01;
const WRITE: u8 = 0x02;
const CREATE_OR_TRUNCATE: u8 = 0x0C;

const LONGEST_NAME: u16 = 255;

#[derive(Clone, Default)]
pub struct Esxdos {
    /// By handle, which counts from 1.
    files: Vec<Option<OpenFile>>,
}

#[derive(Clone)]
struct OpenFile {
    name: String,
    mode: u8,
    position: usize,
}

impl Esxdos {
    pub fn intercept(&mut self, board: &mut Board, cpu: &mut Cpu) -> Result<Intercepted, FaultKind> {
        let code_address = board.peek_word(cpu.sp());
        let code = board.peek(code_address);
        if cpu.pc != ENTRY || !board.is_rom(ENTRY) || !HOOK_CODES.contains(&code) {
            return Ok(Intercepted::Declined);
        }
        self.serve(code, board, cpu).ok_or_else(|| FaultKind::Unmodelled(format!("the esxDOS call ${code:02X}")))?;
        board.spend(CycleKind::Fetch, 4, ENTRY);
        for _ in 0..2 {
            board.spend(CycleKind::Read, 3, cpu.sp());
            cpu.set_sp(cpu.sp().wrapping_add(1));
        }
        cpu.set_f(cpu.f() & !Flag::Carry.mask());
        cpu.pc = code_address.wrapping_add(1);
        Ok(Intercepted::Served)
    }

    fn serve(&mut self, code: u8, board: &mut Board, cpu: &mut Cpu) -> Option<()> {
        let buffer = cpu.ix();
        let addresses = |count: u16| (0..count).map(move |offset| buffer.wrapping_add(offset));
        if code == F_OPEN {
            let name = addresses(LONGEST_NAME).map(|address| board.peek(address)).take_while(|&byte| byte != 0);
            let file = OpenFile { name: name.map(char::from).collect(), mode: (cpu.bc() >> 8) as u8, position: 0 };
            cpu.set_a(self.open(file, board.media.as_mut()?)?);
            return Some(());
        }
        let entry = self.files.get_mut(usize::from(cpu.a()).checked_sub(1)?)?;
        let file = entry.as_mut()?;
        match code {
            F_CLOSE => {
                *entry = None;
                cpu.set_a(0);
            }
            F_READ if file.mode & READ != 0 => {
                let media = board.media.clone()?;
                let rest = media.file(&file.name)?.get(file.position..).unwrap_or_default();
                let count = rest.len().min(cpu.bc().into()) as u16;
                for (address, &byte) in addresses(count).zip(rest) {
                    board.poke(address, byte);
                }
                file.position += usize::from(count);
                cpu.set_bc(count);
                cpu.set_de(count);
                cpu.set_hl(buffer.wrapping_add(count));
            }
            F_WRITE if file.mode & WRITE != 0 => {
                let new: Vec<_> = addresses(cpu.bc()).map(|address| board.peek(address)).collect();
                let bytes = board.media.as_mut()?.file_mut(&file.name)?;
                let end = file.position + new.len();
                bytes.resize(bytes.len().max(end), 0);
                bytes[file.position..end].copy_from_slice(&new);
                file.position = end;
            }
            _ => return None,
        }
        Some(())
    }

    /// Gives the handle.
    fn open(&mut self, file: OpenFile, media: &mut Media) -> Option<u8> {
        match file.mode & !(READ | WRITE) {
            0 if media.file(&file.name).is_some() => {}
            CREATE_OR_TRUNCATE => media.add_file(&file.name, Vec::new()),
            _ => return None,
        }
        let index = self.files.iter().position(Option::is_none).unwrap_or(self.files.len());
        self.files.resize(self.files.len().max(index + 1), None);
        self.files[index] = Some(file);
        u8::try_from(index + 1).ok()
    }
}
