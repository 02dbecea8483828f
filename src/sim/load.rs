//! Putting a program into a machine, in the state that its image would load into.
//!
//! Invariant: every byte that the program emitted finds a place, or the machine is refused.

use std::sync::Arc;

use super::board::{BLOCK, BlockKind, Board};
use super::cpu::Cpu;
use super::hardware::{Bare, Hardware};
use super::keys::Timeline;
use super::machine::Control;
use super::spectrum::Spectrum;
use super::{Machine, Physical, Rom, SetupError};
use crate::program::{Address, Device, Family, Location, Memory, Page, Program, Registers};
use crate::target::Target;

impl Machine {
    /// The program's device may differ from the target's. Where the two number their pages alike, as a 128K and a Next
    /// do, every page keeps its number; otherwise what the program has in its slots goes to the same addresses.
    pub fn new(program: &Program, target: &Target, rom: Option<&Rom>) -> Result<Self, SetupError> {
        let (mut board, mut hardware) = build(target, rom)?;
        let memory = &program.memory;
        let placement = if numbers_pages_alike(memory.device(), &target.device()) {
            let block_in = |slot: usize| memory.index(memory.locate(Address((slot * BLOCK) as u16))) / BLOCK;
            hardware.page_in(&mut board, std::array::from_fn(block_in));
            Placement::new(memory, &board, (0..board.rom.start).map(|block| (block, block)))
        } else {
            Placement::by_address(memory, &board)
        };
        placement.load(memory, &mut board, target)?;
        for &(port, value) in &program.start.port_writes {
            hardware.output(&mut board, port, value);
        }
        let cpu = Cpu::new(&start_registers(program, target), target.is_z80n());
        board.instruction = cpu.pc;
        let control = Control { stand_in_cost: target.rom.stand_in, ..Control::default() };
        Ok(Self { cpu, board, hardware, placement: Arc::new(placement), keys: Timeline::default(), control })
    }
}

fn build(target: &Target, rom: Option<&Rom>) -> Result<(Box<Board>, Box<dyn Hardware>), SetupError> {
    if let Some(model) = target.spectrum {
        return Spectrum::build(target, model, rom);
    }
    if rom.is_some() {
        return Err(SetupError(format!("{} has no ROM", target.name())));
    }
    let mut board = Board::new(8, 0, 0, target.waits());
    board.set_timing(target.timing(), 8);
    (0..8).for_each(|slot| board.map(slot, slot));
    Ok((board, Box::new(Bare)))
}

fn start_registers(program: &Program, target: &Target) -> Registers {
    let start = target.start;
    let usual = Registers { sp: start.sp, iy: start.iy, i: start.i, interrupt_mode: start.im, ..Registers::default() };
    let registers = program.start.registers.unwrap_or(usual);
    Registers { pc: program.start.entry.0, sp: program.start.stack.map_or(registers.sp, |stack| stack.0), ..registers }
}

fn numbers_pages_alike(one: &Device, other: &Device) -> bool {
    let has_spectrum_banks =
        |device: &Device| matches!(device.family, Family::Spectrum | Family::Next) && device.page_count >= 8;
    has_spectrum_banks(one) && has_spectrum_banks(other) || one.family == Family::Cpc && other.family == Family::Cpc
}

/// Which of the machine's 8K blocks holds each of the program's.
#[derive(Default)]
pub(super) struct Placement {
    page_size: usize,
    machine_blocks: Vec<Option<usize>>,
    program_pages: Vec<Option<Page>>,
}

impl Placement {
    /// Takes pairs of a program's block and a machine's.
    fn new(memory: &Memory, board: &Board, pairs: impl Iterator<Item = (usize, usize)>) -> Self {
        let page_size = memory.device().page_size as usize;
        let (mut machine_blocks, mut program_pages) =
            (vec![None; memory.bytes().len() / BLOCK], vec![None; board.blocks.len()]);
        for (own, machines) in pairs.filter(|&(own, _)| own * BLOCK < memory.bytes().len()) {
            machine_blocks[own] = Some(machines);
            program_pages[machines] = Some(Page((own * BLOCK / page_size) as u16));
        }
        Self { page_size, machine_blocks, program_pages }
    }

    /// Bytes that the program emits where the machine has ROM are taken to be that ROM.
    fn by_address(memory: &Memory, board: &Board) -> Self {
        let pairs = (0..=u16::MAX).step_by(BLOCK).filter_map(|address| {
            let (own, machines) = (memory.index(memory.locate(Address(address))) / BLOCK, board.slot(address).read);
            (!board.rom.contains(&machines) || emitted_in(memory, own).contains(&true)).then_some((own, machines))
        });
        Self::new(memory, board, pairs)
    }

    fn load(&self, memory: &Memory, board: &mut Board, target: &Target) -> Result<(), SetupError> {
        for (own, machines) in self.machine_blocks.iter().enumerate() {
            let (bytes, emitted) = (&memory.bytes()[own * BLOCK..][..BLOCK], emitted_in(memory, own));
            let Some(machines) = *machines else {
                if emitted.contains(&true) {
                    let (page, device) = (own * BLOCK / self.page_size, &memory.device().name);
                    return Err(SetupError(format!("{} has no place for page {page} of {device}", target.name())));
                }
                continue;
            };
            // What a ROM or its firmware has put there stays wherever the program has nothing to say.
            for ((byte, &new), &emitted) in board.memory[machines * BLOCK..].iter_mut().zip(bytes).zip(emitted) {
                *byte = if emitted || new != 0 { new } else { *byte };
            }
            board.blocks[machines].kind = BlockKind::Plain;
        }
        board.route_all();
        Ok(())
    }

    pub fn physical(&self, location: Location) -> Option<Physical> {
        let index = usize::from(location.page.0) * self.page_size + usize::from(location.address.0) % self.page_size;
        let block = (*self.machine_blocks.get(index / BLOCK)?)?;
        Some(Physical((block * BLOCK + index % BLOCK) as u32))
    }

    #[inline]
    pub fn page(&self, machines_block: usize) -> Option<Page> {
        self.program_pages[machines_block]
    }
}

fn emitted_in(memory: &Memory, block: usize) -> &[bool] {
    let page_size = memory.device().page_size as usize;
    &memory.emitted(Page((block * BLOCK / page_size) as u16))[block * BLOCK % page_size..][..BLOCK]
}
