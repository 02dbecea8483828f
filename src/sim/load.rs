//! Putting a program into a machine, in the state that its image would load into.
//!
//! Invariant: every byte that the program emitted finds a place, or the machine is refused.

use std::ops::Range;
use std::sync::Arc;

use super::board::{BLOCK, Board, Computer};
use super::cpu::Cpu;
use super::keys::Timeline;
use super::machine::RunState;
use super::machines::{build, firmware_addresses, watch_for_resets};
use super::{Limit, Machine, Physical, Rom, SetupError};
use crate::format;
use crate::isa;
use crate::program::{Address, Device, EntrySource, Family, Line, Location, Memory, Page, Program, Registers, Start};
use crate::target::Target;

/// When a CPC's or Ondra's firmware has set itself up, and by when it must have.
const BOOT_FRAMES: Range<u64> = 150..300;

impl Machine {
    /// The program's device may differ from the target's. Where the two number their pages alike, as a 128K and a Next
    /// do, every page keeps its number; otherwise what the program has in its slots goes to the same addresses.
    pub fn new(program: &Program, target: &Target, rom: Option<&Rom>) -> Result<Self, SetupError> {
        refuse_z80n_code(program, target)?;
        let memory = &program.memory;
        let rom = rom.filter(|_| !is_cartridge(memory, target));
        let mut machine = Self::switched_on(target, rom)?;
        let firmware = firmware_addresses(target.family);
        let booted = if rom.is_some() && !firmware.is_empty() { Some(machine.boot_firmware(target)?) } else { None };

        let Computer { board, hardware } = &mut *machine.computer;
        let pairs = match numbered_blocks(memory, target, board, rom.is_some()) {
            Some(pairs) => {
                let first_place = |own: usize| pairs.iter().find(|pair| pair.0 == own).map_or(0, |pair| pair.1);
                hardware.page_in(board, std::array::from_fn(|slot| first_place(block_at(memory, slot))));
                pairs
            }
            None => addressed_blocks(memory, board),
        };
        let placement = Placement::load(memory, &pairs, board, target)?;
        for address in firmware.iter().cloned().flatten().filter(|_| rom.is_none()) {
            let index = memory.index(memory.locate(Address(address)));
            if !emitted_in(memory, index / BLOCK)[index % BLOCK] {
                board.intercept(address..address + 1);
            }
        }
        // A program that is its own ROM may well go back to its start.
        if !board.is_rom(0) || placement.page(board.slot(0).read).is_none() {
            watch_for_resets(board, target);
        }
        machine.cpu = Cpu::new(&start_registers(program, target, booted), target.is_z80n());
        machine.placement = Arc::new(placement);
        machine.restore_hardware(program);
        Ok(machine)
    }

    /// With nothing in its RAM.
    pub(super) fn switched_on(target: &Target, rom: Option<&Rom>) -> Result<Self, SetupError> {
        let (board, hardware) = build(target, rom)?;
        let state = RunState {
            stand_in_cost: target.rom.stand_in,
            stand_in_per_key: target.rom.stand_in_per_key,
            ..RunState::default()
        };
        Ok(Self {
            cpu: Cpu::new(&Registers::default(), target.is_z80n()),
            computer: Box::new(Computer { board, hardware }),
            placement: Arc::default(),
            keys: Timeline::default(),
            state,
        })
    }

    fn restore_hardware(&mut self, Program { start, memory, .. }: &Program) {
        let Computer { board, hardware } = &mut *self.computer;
        for &(port, value) in &start.port_writes {
            hardware.output(board, port, value);
        }
        for &(address, value) in &start.resumption.register_writes {
            hardware.write_register(board, address, value);
        }
        if start.resumption.is_in_tr_dos {
            hardware.enter_tr_dos(board);
        }
        // SAVESNA leaves the copies at 0, as sjasmplus does. Every other way of loading sets them.
        if start.registers.is_none() && start.chosen_by != EntrySource::Directive("SAVESNA") {
            for (address, value) in hardware.port_copies() {
                let index = memory.index(memory.locate(Address(address)));
                if !emitted_in(memory, index / BLOCK)[index % BLOCK] {
                    board.poke(address, value);
                }
            }
        }
        board.set_instruction(start.entry);
        if start.resumption.t > 0 {
            self.skip_to(start.resumption.t % self.timing().frame());
        }
        self.cpu.iff2 = start.resumption.iff2.unwrap_or(self.cpu.iff1);
        self.cpu.halted = start.resumption.is_halted && start.chosen_by == EntrySource::Image;
    }

    /// The program that a machine has loaded by itself, which is all its RAM. From now on it can say where that lies.
    pub fn adopt_program(&mut self, target: &Target) -> Program {
        let board = &mut self.computer.board;
        let mut memory = Memory::new(target.device());
        let page_size = memory.device().page_size as usize;
        // A 48K's first page stands for its ROM.
        let first = if memory.device().has_fixed_slots() { 2 } else { 0 };
        let ram = first..board.rom().start.min(memory.bytes().len() / BLOCK);
        memory.emit(first * BLOCK, &board.memory()[first * BLOCK..ram.end * BLOCK]);
        for (slot, page) in memory.slots.iter_mut().enumerate() {
            let block = board.slot((slot * page_size) as u16).write;
            if ram.contains(&block) {
                *page = Page((block * BLOCK / page_size) as u16);
            }
        }
        let pairs: Vec<_> = ram.map(|block| (block, block)).collect();
        self.placement = Arc::new(Placement::load(&memory, &pairs, board, target).expect("the memory is its own"));
        let start = Start::at(self.pc(), EntrySource::Image);
        Program::new(memory, Start { stack: Some(Address(self.cpu.sp())), registers: Some(self.registers()), ..start })
    }

    /// Firmware that lives partly in RAM has to put itself there. Gives the registers that it then has.
    fn boot_firmware(&mut self, target: &Target) -> Result<Registers, SetupError> {
        let failure = |cause: String| SetupError(format!("the ROM does not start {}: {cause}", target.name()));
        self.computer.board.is_booting = true;
        for frame in BOOT_FRAMES {
            self.run(Limit::frame(frame), &mut ()).map_err(|fault| failure(fault.to_string()))?;
            if self.cpu.iff1 {
                self.computer.hardware.leave_firmware(&mut self.computer.board, &mut self.cpu, target);
                self.computer.board.restart_clock();
                self.computer.board.is_booting = false;
                self.state.is_reported = false;
                return Ok(Registers { interrupts_enabled: false, ..self.cpu.registers() });
            }
        }
        Err(failure("it never enables interrupts".to_owned()))
    }
}

/// A plain Z80 takes the Next's opcodes for NOPs, and then runs their operands.
fn refuse_z80n_code(program: &Program, target: &Target) -> Result<(), SetupError> {
    let memory = &program.memory;
    let is_stored = |line: &&Line| line.is_code && line.stored.page.0 < memory.device().page_count;
    for line in program.lines.iter().filter(|_| !target.is_z80n()).filter(is_stored) {
        let bytes = &memory.bytes()[memory.index(line.stored)..];
        let form = isa::decode(bytes, isa::Cpu::Z80N).form;
        if form.cpu() == isa::Cpu::Z80N && u32::from(form.length()) == line.length {
            return Err(SetupError(format!(
                "{}: `{}` is a Z80N instruction, which {} lacks; the Next is `--target next`",
                program.sources.describe(line.origin),
                form.mnemonic,
                target.name()
            )));
        }
    }
    Ok(())
}

/// An image's own registers come first. SP moves from its usual place if the program has bytes there.
fn start_registers(program: &Program, target: &Target, booted: Option<Registers>) -> Registers {
    let start = target.start;
    let is_native = program.memory.device().family == target.family;
    let others = match booted {
        None if is_native && target.family == Family::Spectrum => format::spectrum::entry_registers(program),
        None if target.family == Family::Next => Registers { bc: format::nex::NO_HANDLE, ..Registers::default() },
        _ => booted.unwrap_or_default(),
    };
    let usual_stack = || is_native.then(|| format::entry_stack(program)).flatten().map_or(start.sp, |stack| stack.0);
    let registers = program.start.registers.unwrap_or_else(|| match booted {
        Some(registers) => Registers { sp: usual_stack(), ..registers },
        None => Registers { sp: usual_stack(), iy: start.iy, i: start.i, interrupt_mode: start.im, ..others },
    });
    Registers { pc: program.start.entry.0, sp: program.start.stack.map_or(registers.sp, |stack| stack.0), ..registers }
}

/// A program for the Plus with code at $0000 of page 0 starts from its cartridge, with no firmware.
fn is_cartridge(memory: &Memory, target: &Target) -> bool {
    has_cartridge_pages(memory, target) && memory.emitted(Page(0))[0]
}

fn has_cartridge_pages(memory: &Memory, target: &Target) -> bool {
    target.cpc.as_ref().is_some_and(|cpc| cpc.plus) && memory.device().name == target.device().name
}

/// Pairs of a block of the program's and one of the machine's that holds it, if both number their pages alike.
fn numbered_blocks(memory: &Memory, target: &Target, board: &Board, has_rom: bool) -> Option<Vec<(usize, usize)>> {
    let has_banks =
        |device: &Device| matches!(device.family, Family::Spectrum | Family::Next) && device.page_count >= 8;
    let own = memory.device();
    let machines = &target.device();
    if !(has_banks(own) && has_banks(machines) || own.family == Family::Cpc && machines.family == Family::Cpc) {
        return None;
    }
    let count = memory.bytes().len() / BLOCK;
    let ram = (0..count.min(board.rom().start)).filter(|_| !is_cartridge(memory, target)).map(|block| (block, block));
    // Any other program for the Plus may be shipped on a disc or a cartridge, so its pages are put in both.
    let cartridge = (0..count).zip(board.rom()).filter(|&(block, _)| {
        let is_used = is_cartridge(memory, target) || emitted_in(memory, block).contains(&true);
        has_cartridge_pages(memory, target) && is_used && !(has_rom && board.is_supplied(board.rom().start + block))
    });
    Some(ram.chain(cartridge).collect())
}

/// Bytes that the program emits where the machine has ROM are taken to be that ROM.
fn addressed_blocks(memory: &Memory, board: &Board) -> Vec<(usize, usize)> {
    let pairs = (0..8).map(|slot| (block_at(memory, slot), board.slot((slot * BLOCK) as u16).read));
    pairs
        .filter(|(own, machines)| !board.rom().contains(machines) || emitted_in(memory, *own).contains(&true))
        .collect()
}

fn block_at(memory: &Memory, slot: usize) -> usize {
    memory.index(memory.locate(Address((slot * BLOCK) as u16))) / BLOCK
}

fn emitted_in(memory: &Memory, block: usize) -> &[bool] {
    let page_size = memory.device().page_size as usize;
    &memory.emitted(Page((block * BLOCK / page_size) as u16))[block * BLOCK % page_size..][..BLOCK]
}

/// Which of the machine's 8K blocks holds each of the program's, and the other way round.
#[derive(Default)]
pub(super) struct Placement {
    page_size: usize,
    machine_blocks: Vec<Option<usize>>,
    program_pages: Vec<Option<Page>>,
}

impl Placement {
    fn load(memory: &Memory, pairs: &[(usize, usize)], board: &mut Board, target: &Target) -> Result<Self, SetupError> {
        let page_size = memory.device().page_size as usize;
        let mut machine_blocks = vec![None; memory.bytes().len() / BLOCK];
        let mut program_pages = vec![None; board.sink() + 1];
        for &(own, machines) in pairs {
            machine_blocks[own].get_or_insert(machines);
            program_pages[machines] = Some(Page((own * BLOCK / page_size) as u16));
            // What a ROM or its firmware has put there stays wherever the program has no byte of its own.
            let bytes = memory.bytes()[own * BLOCK..].iter().zip(emitted_in(memory, own));
            for (byte, (&new, &emitted)) in board.supply(machines).iter_mut().zip(bytes) {
                *byte = if emitted || new != 0 { new } else { *byte };
            }
        }
        let mut unplaced = (0..machine_blocks.len()).filter(|&own| machine_blocks[own].is_none());
        if let Some(own) = unplaced.find(|&own| emitted_in(memory, own).contains(&true)) {
            let page = own * BLOCK / page_size;
            let device = &memory.device().name;
            return Err(SetupError(format!("{} has no place for page {page} of {device}", target.name())));
        }
        Ok(Self { page_size, machine_blocks, program_pages })
    }

    pub fn physical(&self, location: Location) -> Option<Physical> {
        let index = usize::from(location.page.0) * self.page_size + usize::from(location.address.0) % self.page_size;
        let block = (*self.machine_blocks.get(index / BLOCK)?)?;
        Some(Physical((block * BLOCK + index % BLOCK) as u32))
    }

    /// Whether two addresses lie in one slot of the program's device.
    pub fn shares_slot(&self, one: Address, other: Address) -> bool {
        usize::from(one.0) / self.page_size == usize::from(other.0) / self.page_size
    }

    #[inline]
    pub fn page(&self, machines_block: usize) -> Option<Page> {
        self.program_pages[machines_block]
    }
}
