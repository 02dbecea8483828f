//! Finds the code in an image that has no line map, and gives it one, with a disassembly for its source.
//!
//! What a short run executes is code, and so is all that its jumps and calls lead to. Bytes at a label, or just after
//! other code, are taken for code only if every path through them looks like a routine.
//!
//! Invariant: code may be missed, so the program is marked: nothing may rest on its lines being complete.

mod listing;
mod placement;

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{Loaded, Setup};
use crate::analysis::flow::{following, successors};
use crate::isa::{self, Control, Cpu, Instruction, Mnemonic, Operand};
use crate::program::contract::{Place, Rule};
use crate::program::{Address, Location, Page, Program, SymbolKind};
use crate::sim::{Limit, Machine, Observer, Physical, Watch};
use placement::Placement;

const FRAMES: u64 = 400;
/// Instructions in a routine that nothing is known to call.
const LONGEST_TRIAL: usize = 4000;

type Code = BTreeMap<(Option<Page>, Address), Instruction>;

/// Each instruction with where it runs and where the image holds it, in order of page and address.
#[derive(Default)]
pub(super) struct Found(Vec<(Place, Location, Instruction)>);

pub(super) fn find(loaded: &Loaded) -> Found {
    // The command that needs the machine says why there is none.
    let Ok(mut machine) = Setup::default().machine(loaded) else { return Found::default() };
    let program = &loaded.program;
    let placement = Placement::new(&program.memory);
    let mut scout = Scout { placement, last: vec![None; 0x10000], seen: HashSet::default(), ran: Vec::new() };
    machine.watch_all(Watch::Execute, true);
    let _fault = machine.run(Limit::frame(machine.now().frame + FRAMES), &mut scout);
    let Scout { mut placement, ran, .. } = scout;
    placement.set_last_machine(machine);
    let mut search = Search::new(program, loaded.target.cpu(), placement);
    search.run(&ran);
    let code = search.code.iter().map(|(&(page, address), &instruction)| (Place { address, page }, instruction));
    Found(code.filter_map(|(place, instruction)| Some((place, search.placement.stored(place)?, instruction))).collect())
}

struct Scout<'p> {
    placement: Placement<'p>,
    /// By address, where the last instruction there was fetched from.
    last: Vec<Option<Physical>>,
    seen: HashSet<(Address, Physical)>,
    ran: Vec<Place>,
}

impl Observer for Scout<'_> {
    fn instruction(&mut self, machine: &mut Machine) {
        let pc = machine.pc();
        let physical = machine.physical(pc);
        if self.last[usize::from(pc.0)].replace(physical) != Some(physical) && self.seen.insert((pc, physical)) {
            self.ran.extend(self.placement.note_run(machine, pc));
        }
    }
}

struct Search<'p> {
    program: &'p Program,
    cpu: Cpu,
    placement: Placement<'p>,
    code: Code,
    /// The addresses that the code reads or writes by name.
    variables: HashSet<Address>,
    labels: HashSet<Address>,
}

impl<'p> Search<'p> {
    fn new(program: &'p Program, cpu: Cpu, placement: Placement<'p>) -> Self {
        let labels = program.symbols.iter().map(|symbol| Address(symbol.value as u16)).collect();
        Self { program, cpu, placement, code: Code::new(), variables: HashSet::default(), labels }
    }

    fn run(&mut self, ran: &[Place]) {
        for &place in ran {
            if let Some(instruction) = self.decode(place).filter(|new| !overlaps(&self.code, place, new)) {
                self.add(place, instruction);
            }
        }
        let is_on_code = |rule: &Rule| !matches!(rule, Rule::Range(_) | Rule::Guard { .. });
        let contracts = self.program.contracts.iter().filter(|contract| is_on_code(&contract.rule));
        let subjects: Vec<_> = contracts.filter_map(|contract| Some(contract.subject.as_ref()?.place)).collect();
        let mut pending: Vec<_> = subjects.into_iter().filter_map(|place| self.placement.of_label(place)).collect();
        for ((page, address), instruction) in self.code.clone() {
            pending.extend(self.leads_to(Place { address, page }, &instruction));
        }
        self.follow(pending);

        let labels = self.program.symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Label);
        let labels =
            labels.filter_map(|label| Some(Place { address: Address(label.value.try_into().ok()?), page: label.page }));
        let mut candidates: Vec<_> = labels.filter_map(|place| self.placement.of_label(place)).collect();
        let mut tried = HashSet::default();
        loop {
            for place in candidates {
                if tried.insert(place) && self.is_like_routine(place) {
                    self.follow(vec![place]);
                }
            }
            // A compiler puts routines, and the cases of a switch, one after another.
            let ends =
                self.code.iter().map(|(&(page, address), last)| Place { address: following(last, address), page });
            candidates = ends.filter(|end| !self.is_known(*end) && !tried.contains(end)).collect();
            if candidates.is_empty() {
                return;
            }
        }
    }

    fn follow(&mut self, mut pending: Vec<Place>) {
        while let Some(place) = pending.pop() {
            let is_new = |new: &Instruction| new.form.is_canonical() && !overlaps(&self.code, place, new);
            if let Some(instruction) = self.decode(place).filter(is_new) {
                self.add(place, instruction);
                pending.extend(self.leads_to(place, &instruction));
            }
        }
    }

    fn add(&mut self, place: Place, instruction: Instruction) {
        let mut operands = instruction.form.operands.iter().zip(instruction.values);
        self.variables.extend(operands.find(|pair| *pair.0 == Operand::AtWord).map(|pair| Address(pair.1 as u16)));
        self.code.insert((place.page, place.address), instruction);
    }

    /// The next instruction is the last, so that it is followed first. Arguments often follow an RST.
    fn leads_to(&mut self, place: Place, instruction: &Instruction) -> Vec<Place> {
        let next = successors(instruction, place.address)[0].filter(|_| instruction.form.mnemonic != Mnemonic::Rst);
        let addresses = instruction.destination(place.address).into_iter().chain(next);
        addresses.filter_map(|address| self.placement.meant_by(place, address, &self.program.symbols)).collect()
    }

    fn decode(&self, place: Place) -> Option<Instruction> {
        let memory = &self.program.memory;
        Some(isa::decode(&memory.bytes()[memory.index(self.placement.stored(place)?)..], self.cpu))
    }

    fn is_known(&self, place: Place) -> bool {
        self.code.contains_key(&(place.page, place.address))
    }

    /// Whether each path ends or joins known code, with nothing on it that a programmer would not write.
    fn is_like_routine(&mut self, start: Place) -> bool {
        let mut trial = Code::new();
        let mut pending = vec![start];
        while let Some(place) = pending.pop() {
            if self.is_known(place) || trial.contains_key(&(place.page, place.address)) {
                continue;
            }
            let Some(instruction) = self.decode(place).filter(is_usual) else { return false };
            let is_taken = overlaps(&self.code, place, &instruction) || overlaps(&trial, place, &instruction);
            if is_taken || self.variables.contains(&place.address) || trial.len() == LONGEST_TRIAL {
                return false;
            }
            trial.insert((place.page, place.address), instruction);
            let [next, _] = successors(&instruction, place.address);
            pending.extend(next.map(|address| Place { address, ..place }));
            let target = instruction.destination(place.address).filter(|_| instruction.form.mnemonic != Mnemonic::Rst);
            if let Some(address) = target.filter(|target| !self.labels.contains(target)) {
                match self.placement.meant_by(place, address, &self.program.symbols) {
                    Some(target) => pending.push(target),
                    // It may call the firmware.
                    None if instruction.form.control() == Control::Call => {}
                    None => return false,
                }
            }
        }
        !trial.is_empty()
    }
}

/// Zeros, $FF, text and pictures are full of the others.
fn is_usual(Instruction { form, .. }: &Instruction) -> bool {
    let is_idle_load = form.mnemonic == Mnemonic::Ld && form.operands[0] == form.operands[1];
    form.is_canonical() && !is_idle_load && !matches!(form.template()[0], 0x00 | 0xFF)
}

/// Whether a new instruction would share a byte with one of these.
fn overlaps(code: &Code, place: Place, new: &Instruction) -> bool {
    let start = u32::from(place.address.0);
    let last = Address(place.address.0.saturating_add(u16::from(new.form.length()) - 1));
    let nearest = code.range((place.page, Address(0))..=(place.page, last)).next_back();
    nearest.is_some_and(|((_, address), old)| u32::from(address.0) + u32::from(old.form.length()) > start)
}
