//! Finds the polling loop that goes with a `sync`, so that the time spent in it counts as spare, as a HALT's does.
//!
//! Invariant: only code that stores nothing and counts nothing is taken for a wait.

use super::flow::{Flow, following};
use super::source_map::SourceMap;
use crate::isa::Control;
use crate::isa::{self, BusAddress, CycleKind, Instruction, Mnemonic, Operand};
use crate::program::contract::Place;
use crate::program::{Address, Location};

/// In instructions.
const LONGEST_WAIT: usize = 32;

pub struct Wait {
    /// The program has arrived when it first runs one of these.
    pub beginnings: Vec<Address>,
    /// The `sync` is passed here.
    pub end: Address,
}

impl Wait {
    /// The `sync` may be in the loop, on a call of a routine that only polls, or straight after either. It may also
    /// be on a macro that only polls.
    pub fn at(map: &SourceMap, sync: Place) -> Self {
        let code = Code { map, sync };
        let before = map
            .line(Place { address: Address(sync.address.0.wrapping_sub(1)), ..sync })
            .map(|line| line.location.address);
        let earlier = || before.and_then(|before| code.wait_around(before)).filter(|wait| wait.end == sync.address);
        let mut wait = code
            .polling_macro()
            .or_else(|| code.wait_around(sync.address))
            .or_else(earlier)
            .unwrap_or(Self { beginnings: Vec::new(), end: sync.address });
        if !wait.beginnings.contains(&sync.address) {
            wait.beginnings.push(sync.address);
        }
        wait
    }
}

/// Whether an instruction is part of a polling loop, or jumps to itself.
pub fn is_waiting(map: &SourceMap, place: Place) -> bool {
    let code = Code { map, sync: place };
    code.decode(place.address).filter(only_looks).is_some_and(|instruction| {
        instruction.destination(place.address) == Some(place.address) || code.wait_around(place.address).is_some()
    })
}

struct Code<'a> {
    map: &'a SourceMap<'a>,
    sync: Place,
}

impl Code<'_> {
    /// A macro call that begins at the `sync`, only looks, and ends with a polling loop.
    fn polling_macro(&self) -> Option<Wait> {
        let site = |address| {
            self.map.line(Place { address, ..self.sync }).filter(|line| line.site != line.origin).map(|line| line.site)
        };
        let call = site(self.sync.address)?;
        let (last, _) =
            self.looking_from(self.sync.address).take_while(|&(address, _)| site(address) == Some(call)).last()?;
        let Wait { end, .. } = self.wait_around(last).filter(|wait| site(wait.end) != Some(call))?;
        (site(Address(self.sync.address.0.wrapping_sub(1))) != Some(call)).then(|| Wait { beginnings: Vec::new(), end })
    }

    fn wait_around(&self, address: Address) -> Option<Wait> {
        let first = self.decode(address)?;
        if first.form.control() == Control::Call {
            let flow = Flow::from(first.destination(address)?, |address| self.decode(address));
            let keeps_registers = |instruction: &Instruction| {
                matches!(instruction.form.mnemonic, Mnemonic::Push | Mnemonic::Pop | Mnemonic::Ret)
                    || only_looks(instruction)
            };
            let polls = flow.nodes.len() <= LONGEST_WAIT
                && flow.nodes.iter().any(|node| node.loop_end.is_some())
                && flow.nodes.iter().all(|node| node.instruction.as_ref().is_some_and(keeps_registers));
            return polls.then(|| Wait { beginnings: vec![address], end: following(&first, address) });
        }
        let closes = |&(at, instruction): &(Address, Instruction)| {
            let head =
                instruction.destination(at).filter(|&head| head <= address && instruction.form.is_conditional())?;
            // A loop that only steps B is a delay, and waits for nothing.
            let body: Vec<_> = self.looking_from(head).take_while(|&(reached, _)| reached <= at).collect();
            let reads = |(_, Instruction { form, .. }): &(Address, Instruction)| {
                form.cycles(false).iter().any(|cycle| !matches!(cycle.address, BusAddress::Pc(_) | BusAddress::Ir))
            };
            (body.last().is_some_and(|last| last.0 == at) && body.iter().any(reads))
                .then(|| Wait { beginnings: vec![head], end: following(&instruction, at) })
        };
        self.looking_from(address).filter_map(|step| closes(&step)).last()
    }

    /// The instructions from an address on, for as long as they only look.
    fn looking_from(&self, address: Address) -> impl Iterator<Item = (Address, Instruction)> {
        let at = |address| self.decode(address).filter(only_looks).map(|instruction| (address, instruction));
        std::iter::successors(at(address), move |(address, instruction)| at(following(instruction, *address)))
            .take(LONGEST_WAIT)
    }

    fn decode(&self, address: Address) -> Option<Instruction> {
        let memory = &self.map.program.memory;
        let is_beside = memory.device().slot_of(address) == memory.device().slot_of(self.sync.address);
        let page = self.sync.page?;
        let location = if is_beside { Location { page, address } } else { memory.locate(address) };
        Some(isa::decode(&memory.bytes()[memory.index(location)..], isa::Cpu::Z80N))
    }
}

/// A Next's poll steps B between its two ports.
fn only_looks(Instruction { form, .. }: &Instruction) -> bool {
    use Mnemonic::*;
    let stores = form.cycles(true).iter().any(|cycle| cycle.kind == CycleKind::Write);
    match form.mnemonic {
        Jp | Jr => form.control() == Control::Jump,
        Inc | Dec => form.operands[0] == Operand::B && form.mnemonic == Inc,
        Ld | In | Out | Cp | And | Or | Xor | Bit | Test | Rra | Rla | Rrca | Rlca | Cpl | Nop | Ei | Di => !stores,
        _ => false,
    }
}
