//! The state of a Spectrum, as .sna, .z80 and .szx files hold it.
//!
//! Invariant: RAM is always eight banks. A 48K uses 5, 2 and 0, as a 128K does when it is switched on.

use super::layout::{self, PAGING_PORT, ROM_48K};
use crate::format::fields::put;
use crate::format::window::{BANK_SIZE, blank};
use crate::format::{FormatError, Result};
use crate::program::{Address, EntrySource, Program, Registers, Resumption, Start};

pub(super) const BANKS_OF_48K: [usize; 3] = [5, 2, 0];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    Zx48,
    Zx128,
    Plus3,
    Pentagon,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    pub model: Model,
    /// If the CPU is halted, PC is past the HALT.
    pub registers: Registers,
    pub resumption: Resumption,
    pub border: u8,
    pub port_7ffd: u8,
    pub port_1ffd: u8,
    pub ay_selected: u8,
    pub ay: [u8; 16],
    pub ram: Vec<u8>,
}

impl Model {
    pub fn target(self) -> &'static str {
        ["zx48", "zx128", "zxplus3", "pentagon"][self as usize]
    }

    pub(super) fn frame(self) -> u32 {
        [69_888, 70_908, 70_908, 71_680][self as usize]
    }

    pub(super) fn banks(self) -> Vec<usize> {
        if self == Self::Zx48 { BANKS_OF_48K.into() } else { (0..8).collect() }
    }
}

impl Snapshot {
    pub fn new(model: Model, registers: Registers) -> Self {
        Self {
            model,
            registers,
            resumption: Resumption::default(),
            border: 7,
            port_7ffd: ROM_48K,
            port_1ffd: 0,
            ay_selected: 0,
            ay: [0; 16],
            ram: vec![0; 8 * BANK_SIZE],
        }
    }

    pub fn bank(&self, bank: usize) -> &[u8] {
        &self.ram[bank * BANK_SIZE..][..BANK_SIZE]
    }

    pub fn set_bank(&mut self, bank: usize, bytes: &[u8]) {
        put(&mut self.ram, bank * BANK_SIZE, bytes);
    }

    /// Takes the RAM from $4000 on.
    pub fn set_48k(&mut self, ram: &[u8]) {
        for (bank, bytes) in BANKS_OF_48K.into_iter().zip(ram.chunks(BANK_SIZE)) {
            self.set_bank(bank, bytes);
        }
    }

    /// Where an address lies in `ram`. `None` in the first 16K.
    pub(super) fn index(&self, address: u16) -> Option<usize> {
        let top = if self.model == Model::Zx48 { 0 } else { usize::from(self.port_7ffd & layout::BANK_BITS) };
        let quarter = (usize::from(address) / BANK_SIZE).checked_sub(1)?;
        Some([5, 2, top][quarter] * BANK_SIZE + usize::from(address) % BANK_SIZE)
    }

    /// Refuses a file that lacks one of its machine's banks.
    pub(super) fn require_banks(&self, stored: &[usize]) -> Result<()> {
        match self.model.banks().into_iter().find(|bank| !stored.contains(bank)) {
            Some(bank) => Err(FormatError::Malformed(format!("the snapshot lacks bank {bank} of its RAM"))),
            None => Ok(()),
        }
    }

    /// For a format that cannot say that the CPU is halted. It runs the HALT again, unless an interrupt ends it at once.
    pub(super) fn pc_without_halt(&self, is_interrupted_at_once: bool) -> u16 {
        let wakes = is_interrupted_at_once && self.registers.interrupts_enabled;
        self.registers.pc.wrapping_sub((self.resumption.is_halted && !wakes).into())
    }

    pub fn program(&self) -> Program {
        const BORDER_PORT: u16 = 0xFE;
        const PLUS3_PORT: u16 = 0x1FFD;
        const AY_SELECT: u16 = 0xFFFD;
        const AY_DATA: u16 = 0xBFFD;
        let mut port_writes = vec![(BORDER_PORT, self.border & 7)];
        let mut memory = blank(if self.model == Model::Zx48 { "ZXSPECTRUM48" } else { "ZXSPECTRUM128" });
        if self.model == Model::Zx48 {
            memory.emit(BANK_SIZE, &BANKS_OF_48K.map(|bank| self.bank(bank)).concat());
        } else {
            memory.emit(0, &self.ram);
            memory.slots = layout::slots(&memory, self.port_7ffd);
            port_writes.extend((self.model == Model::Plus3).then_some((PLUS3_PORT, self.port_1ffd)));
            port_writes.push((PAGING_PORT, self.port_7ffd));
            for (register, value) in (0..).zip(self.ay) {
                port_writes.extend([(AY_SELECT, register), (AY_DATA, value)]);
            }
            port_writes.push((AY_SELECT, self.ay_selected));
        }
        let start = Start {
            stack: Some(Address(self.registers.sp)),
            registers: Some(self.registers),
            port_writes,
            resumption: self.resumption.clone(),
            ..Start::at(Address(self.registers.pc), EntrySource::Image)
        };
        Program::new(memory, start)
    }
}

pub(super) fn interrupt_mode(mode: u8) -> Result<u8> {
    match mode {
        0..=2 => Ok(mode),
        _ => Err(FormatError::Malformed(format!("the snapshot's interrupt mode is {mode}, not 0, 1 or 2"))),
    }
}
