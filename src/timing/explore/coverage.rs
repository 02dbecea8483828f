//! Which of a program's instructions have run.
//!
//! Invariant: an instruction is watched only until it has nothing more to tell, so a run that finds nothing new is
//! nearly as fast as a plain one.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use crate::analysis::flow::{following, successors};
use crate::analysis::source_map::{SourceMap, is_paged_in};
use crate::isa::{Control, Instruction};
use crate::program::contract::Place;
use crate::program::{Address, Line, Symbol, SymbolKind};
use crate::sim::Machine;
use crate::source::Origin;

/// What is known of an instruction: it ran; it ran in a lap that was being judged; that lap held; it made its call.
pub const RAN: u8 = 1;
pub const IN_LAP: u8 = 2;
pub const IN_GOOD_LAP: u8 = 4;
pub const CALLED: u8 = 8;

const MOST_NAMED: usize = 5;

/// The program's instructions, in the order of their addresses.
pub struct Code<'p> {
    pub instructions: Vec<Entry<'p>>,
    /// For each address, the index of the first instruction at or after it.
    first: Vec<u32>,
}

pub struct Entry<'p> {
    pub place: Place,
    pub instruction: Instruction,
    pub label: Option<&'p Symbol>,
    /// The marks after which it need not be watched.
    pub goal: u8,
    line: &'p Line,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// All of them; those that the script or play ran; and those that only forcing did.
    pub instructions: u64,
    pub played: u64,
    pub forced: u64,
    /// Those to which nothing in the program leads, and those that GENERATE wrote.
    pub unreferenced: u64,
    pub generated: u64,
    /// The others, with the copies that a macro or a repeat makes of one counted once; and how many of those ran.
    pub own: u64,
    pub own_ran: u64,
    /// Of those, the ones that ran in a lap which was judged, so that more work there would count.
    pub own_judged: u64,
    /// The routines with the most instructions that never ran.
    pub missed: Vec<(String, u64)>,
    /// By line, the best that any of its instructions reached.
    pub lines: BTreeMap<Origin, Reach>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Unreferenced,
    Missed,
    Forced,
    Played,
}

impl<'p> Code<'p> {
    pub fn new(map: &SourceMap<'p>) -> Self {
        let is_label = |symbol: &&Symbol| matches!(symbol.kind, SymbolKind::Label | SymbolKind::LocalLabel);
        let mut labels = HashMap::default();
        for symbol in map.program.symbols.iter().filter(is_label).filter(|symbol| !symbol.name.contains('>')) {
            labels.entry(map.place_of(symbol)).or_insert(symbol);
        }
        let mut instructions = Vec::new();
        for start in map.code() {
            let Some(line) = map.line(start).filter(|line| line.is_code) else { continue };
            let mut place = start;
            // One statement can be several instructions.
            while let Some(instruction) = map
                .instruction(place)
                .filter(|_| u32::from(place.address.0.wrapping_sub(start.address.0)) < line.length)
            {
                let label = labels.get(&Some(place)).copied();
                let may_call = instruction.form.control() == Control::Call && instruction.form.is_conditional();
                let goal = RAN | IN_LAP | (u8::from(label.is_some()) * IN_GOOD_LAP) | (u8::from(may_call) * CALLED);
                instructions.push(Entry { place, instruction, label, goal, line });
                place.address = following(&instruction, place.address);
            }
        }
        instructions.sort_by_key(|entry| (entry.place.address, entry.place.page));
        instructions.dedup_by_key(|entry| entry.place);
        let first = (0..=0x10000)
            .map(|address| instructions.partition_point(|entry| u32::from(entry.place.address.0) < address) as u32);
        Self { first: first.collect(), instructions }
    }

    /// The instructions at an address, in all pages.
    #[inline]
    pub fn at(&self, address: Address) -> std::ops::Range<usize> {
        self.first[usize::from(address.0)] as usize..self.first[usize::from(address.0) + 1] as usize
    }

    /// The one that a machine shows there.
    #[inline]
    pub fn shown(&self, machine: &Machine, address: Address) -> Option<usize> {
        self.at(address).rfind(|&index| is_paged_in(self.instructions[index].place, machine))
    }

    /// `played` and `reached` are the marks before and after forcing. `pointers` are the addresses that the source takes.
    pub fn coverage(&self, map: &SourceMap, played: &[u8], reached: &[u8], pointers: &HashSet<Address>) -> Coverage {
        let referenced = self.referenced(map, reached, pointers);
        let tests = crate::timing::unit_test_labels(map.program);
        let mut coverage = Coverage { instructions: self.instructions.len() as u64, ..Coverage::default() };
        let mut own = HashMap::<_, bool>::default();
        let mut missed = BTreeMap::<_, HashSet<_>>::new();
        let mut judged = HashSet::default();
        // Only labels are followed to the end of their lap, and each stands for the code after it.
        let mut label_marks = IN_GOOD_LAP;
        for (index, entry) in self.instructions.iter().enumerate() {
            if entry.label.is_some() && reached[index] & RAN != 0 {
                label_marks = reached[index];
            }
            let reach = match () {
                () if played[index] & RAN != 0 => Reach::Played,
                () if reached[index] & RAN != 0 => Reach::Forced,
                () if referenced[index] => Reach::Missed,
                () => Reach::Unreferenced,
            };
            coverage.played += u64::from(reach == Reach::Played);
            coverage.forced += u64::from(reach == Reach::Forced);
            coverage.unreferenced += u64::from(reach == Reach::Unreferenced);
            if map.is_generated(entry.line.origin.file) {
                coverage.generated += 1;
                continue;
            }
            for origin in [entry.line.origin, entry.line.site] {
                let best = coverage.lines.entry(origin).or_insert(reach);
                *best = reach.max(*best);
            }
            let statement = (entry.line.origin, std::ptr::from_ref(entry.instruction.form));
            if reached[index] & IN_LAP != 0 && label_marks & IN_GOOD_LAP != 0 {
                judged.insert(statement);
            }
            if reach != Reach::Unreferenced {
                *own.entry(statement).or_default() |= reach >= Reach::Forced;
            }
            if let Some(routine) =
                map.label_before(entry.place).filter(|label| reach < Reach::Forced && !tests.contains(label))
            {
                missed.entry(&routine.name).or_default().insert(statement);
            }
        }
        coverage.own = own.len() as u64;
        coverage.own_judged = judged.len() as u64;
        coverage.own_ran = own.values().filter(|&&has_run| has_run).count() as u64;
        let never_ran = |statements: &HashSet<_>| {
            statements.iter().filter(|own_key| own.get(own_key) != Some(&true)).count() as u64
        };
        coverage.missed = missed.iter().map(|(&name, statements)| (name.clone(), never_ran(statements))).collect();
        coverage.missed.retain(|routine| routine.1 > 0);
        coverage.missed.sort_by_key(|routine| std::cmp::Reverse(routine.1));
        coverage.missed.truncate(MOST_NAMED);
        coverage
    }

    /// What the entry, a pointer or an instruction that ran can lead to.
    fn referenced(&self, map: &SourceMap, marks: &[u8], pointers: &HashSet<Address>) -> Vec<bool> {
        let is_root = |&index: &usize| {
            let address = self.instructions[index].place.address;
            marks[index] & RAN != 0 || pointers.contains(&address) || address == map.program.start.entry
        };
        let device = map.program.memory.device();
        let mut unvisited: Vec<_> = (0..marks.len()).filter(is_root).collect();
        let mut is_referenced = vec![false; marks.len()];
        while let Some(index) = unvisited.pop() {
            if std::mem::replace(&mut is_referenced[index], true) {
                continue;
            }
            let Entry { place, instruction, .. } = &self.instructions[index];
            let next = successors(instruction, place.address).into_iter().flatten();
            for address in next.chain(instruction.destination(place.address)) {
                let is_beside = device.slot_of(address) == device.slot_of(place.address);
                let own =
                    self.at(address).find(|&other| is_beside && self.instructions[other].place.page == place.page);
                unvisited.extend(own.map_or(self.at(address), |own| own..own + 1));
            }
        }
        is_referenced
    }
}

impl Coverage {
    /// Of the program's own instructions, the share that ran. It is rounded down.
    pub fn percent(&self) -> u64 {
        (100 * self.own_ran).checked_div(self.own).unwrap_or(100)
    }

    pub fn percent_judged(&self) -> u64 {
        (100 * self.own_judged).checked_div(self.own).unwrap_or(100)
    }
}
