//! Which bytes of code a proof may rely on: those that nothing in the program, and nothing in its runs, writes to.
//!
//! Invariant: a byte is suspect if a store names it or a pointer leads to it, whether or not any run gets there.

use foldhash::{HashMap, HashSet};

use super::flow::following;
use super::source_map::{SourceMap, place_at};
use crate::isa::Control;
use crate::isa::{BusAddress, CycleKind, Instruction, Mnemonic, Operand};
use crate::program::contract::Place;
use crate::program::{Address, Line};
use crate::sim::Machine;

/// How many instructions after a pointer is loaded a store through it is looked for.
const LOOKAHEAD: usize = 12;

#[derive(Default)]
pub struct Patches {
    /// Each suspect byte, with the instruction that may write it. A page of `None` stands for any.
    writers: HashMap<Place, Place>,
    /// Where some jump, call or pointer leads.
    destinations: HashSet<Address>,
}

impl Patches {
    /// Code under DISP is read from the machines, which the program has copied it into.
    pub fn find(map: &SourceMap, machines: &[&Machine]) -> Self {
        let (mut patches, program) = (Self::default(), map.program);
        for line in program.lines.iter().filter(|line| line.is_code) {
            let place = place_of(line);
            if line.is_displaced {
                machines
                    .iter()
                    .for_each(|machine| patches.scan(map, place, &|address| machine.instruction_at(address)));
            } else {
                let index = program.memory.index(line.location);
                let decode = |address: Address| {
                    let bytes =
                        program.memory.bytes().get(index + usize::from(address.0.wrapping_sub(place.address.0))..);
                    crate::isa::decode(bytes.unwrap_or_default(), crate::isa::Cpu::Z80N)
                };
                patches.scan(map, place, &decode);
            }
        }
        patches
    }

    /// The instruction that may change what a machine shows at an address.
    pub fn writer(&self, machine: &Machine, address: Address) -> Option<Place> {
        [place_at(machine, address), Place { address, page: None }]
            .iter()
            .find_map(|place| self.writers.get(place))
            .copied()
    }

    pub fn is_destination(&self, address: Address) -> bool {
        self.destinations.contains(&address)
    }

    fn scan(&mut self, map: &SourceMap, writer: Place, decode: &dyn Fn(Address) -> Instruction) {
        use Operand::*;
        let instruction = decode(writer.address);
        self.destinations.extend(instruction.destination(writer.address));
        let [address, pointer, _] = instruction.values.map(|value| value as u16);
        match (instruction.form.mnemonic, instruction.form.operands) {
            (Mnemonic::Ld, [AtWord, source, _]) => {
                (0..1 + u16::from(source != A))
                    .for_each(|offset| self.suspect(map, address.wrapping_add(offset), writer, false));
            }
            (Mnemonic::Ld, [register @ (Bc | De | Hl | Ix | Iy), Word, _]) => {
                self.destinations.insert(Address(pointer));
                for (address, is_copy) in
                    stores_through(register, pointer, following(&instruction, writer.address), decode)
                {
                    self.suspect(map, address, writer, is_copy);
                }
                // A pointer into an operand has no other use, and data that is run may be a buffer for code.
                // Small numbers and counts are seldom pointers, and what is pushed at once is a picture's bytes.
                let next = decode(following(&instruction, writer.address)).form;
                let is_pushed = next.mnemonic == Mnemonic::Push && next.operands[0] == register;
                let is_number = register == Bc || pointer <= 0x100 || is_pushed;
                let is_inside = |line: &&Line| !line.is_code || line.location.address.0 != pointer;
                let operand = map.lines_at(Address(pointer)).find(is_inside).filter(|_| !is_number);
                if let Some(line) = operand {
                    let end = if line.is_code {
                        u32::from(line.location.address.0) + line.length
                    } else {
                        u32::from(pointer) + 1
                    };
                    (pointer.into()..end).for_each(|address| self.suspect(map, address as u16, writer, false));
                }
            }
            _ => {}
        }
    }

    /// Where several pages have bytes at the address, the writer's own is meant, or else one that has data there. A block
    /// copy to code under DISP is what puts it in place.
    fn suspect(&mut self, map: &SourceMap, address: u16, writer: Place, is_copy: bool) {
        let (address, device) = (Address(address), map.program.memory.device());
        let lines: Vec<_> = map.lines_at(address).collect();
        let is_own = |line: &Line| {
            Some(line.location.page) == writer.page && device.slot_of(address) == device.slot_of(writer.address)
        };
        let has_own = lines.iter().any(|line| is_own(line));
        let has_data = lines.iter().any(|line| !line.is_code);
        let is_meant = |line: &Line| match line.is_displaced {
            true => !is_copy,
            false if has_own => is_own(line),
            false => !has_data || !line.is_code,
        };
        for line in lines.iter().filter(|line| is_meant(line)) {
            self.writers.entry(Place { address, ..place_of(line) }).or_insert(writer);
        }
    }
}

fn place_of(line: &Line) -> Place {
    Place { address: line.location.address, page: Some(line.location.page).filter(|_| !line.is_displaced) }
}

/// The addresses that the next few instructions write through a register that has just been loaded, each with
/// whether a block instruction does it.
fn stores_through(
    mut register: Operand,
    mut pointer: u16,
    mut at: Address,
    decode: &dyn Fn(Address) -> Instruction,
) -> Vec<(u16, bool)> {
    use Operand::*;
    let mut addresses = Vec::new();
    for _ in 0..LOOKAHEAD {
        let instruction = decode(at);
        let (form, operands) = (instruction.form, instruction.form.operands);
        let writes =
            |bus| form.cycles(false).iter().any(|cycle| cycle.kind == CycleKind::Write && cycle.address == bus);
        let indexed = operands.iter().position(|&operand| matches!((register, operand), (Ix, AtIx) | (Iy, AtIy)));
        let offset = match (register, indexed) {
            (_, Some(operand)) if writes(BusAddress::Indexed) => Some(instruction.values[operand] as u16),
            (Bc, _) if writes(BusAddress::Bc) => Some(0),
            (De, _) if writes(BusAddress::De) => Some(0),
            (Hl, _) if writes(BusAddress::Hl) => Some(0),
            _ => Option::None,
        };
        addresses.extend(offset.map(|offset| (pointer.wrapping_add(offset), form.control() == Control::Repeat)));
        match (form.mnemonic, register, operands[0]) {
            (Mnemonic::Inc, Hl, L) | (Mnemonic::Inc, De, E) => pointer = pointer.wrapping_add(1),
            (Mnemonic::Inc, ..) if operands[0] == register => pointer = pointer.wrapping_add(1),
            (Mnemonic::Dec, ..) if operands[0] == register => pointer = pointer.wrapping_sub(1),
            (Mnemonic::Ex, De, De) => register = Hl,
            (Mnemonic::Ex, Hl, De) => register = De,
            (Mnemonic::Ld | Mnemonic::Pop, ..) if operands[0] == register => break,
            _ if form.control() != Control::Next && !form.is_conditional() => break,
            _ => {}
        }
        at = following(&instruction, at);
    }
    addresses
}
