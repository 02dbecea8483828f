//! Finds the loops that poll a port or a variable.
//!
//! Invariant: a poll stores nothing, and only what it reads can end it. A loop that ends by a count is work.

use super::flow::following;
use super::source_map::SourceMap;
use crate::isa::{Control, Flag, Instruction, Mnemonic, Operand, RegisterSet};
use crate::program::contract::Place;
use crate::program::{Address, Page, Register};

/// In instructions: one round with what it calls, and the code between two loops of one wait.
const LONGEST_ROUND: usize = 40;
const LONGEST_LINK: usize = 8;
const MOST_PATHS: usize = 64;

/// One loop, or several that follow each other: "until VSYNC ends, then until it begins".
#[derive(Clone, Debug, Default)]
pub struct Poll {
    pub page: Option<Page>,
    /// Its own instructions, in order of address. Those of the routines that it calls are not among them.
    pub members: Vec<Address>,
    /// The instructions that read a port or a variable, in called routines too.
    pub samples: Vec<Address>,
    /// Where it can go on. A conditional return goes on at an address that only a run knows.
    pub exits: Vec<Address>,
    pub can_return: bool,
    /// A HALT in the loop.
    pub halt: Option<Address>,
    /// It waits for a change or for a bit, not for a fixed count. So any interrupt can end it.
    pub is_relative: bool,
    pub loop_count: u32,
}

impl Poll {
    /// All polls among the program's lines of code.
    pub fn all(map: &SourceMap) -> Vec<Self> {
        let mut polls: Vec<Self> = Vec::new();
        for place in map.code() {
            let Some(poll) = Self::closed_by(map, place) else { continue };
            match polls.last_mut() {
                Some(last) if last.page == poll.page && last.leads_into(&poll, map) => last.absorb(poll),
                // A loop that goes on to test something else is the program's own.
                Some(last) if last.page == poll.page && last.overlaps(&poll) => {}
                _ => polls.push(poll),
            }
        }
        polls
    }

    /// Whether an instruction is part of a poll, or jumps to itself. This needs no line map.
    pub fn is_idle(map: &SourceMap, place: Place) -> bool {
        let Some(first) = map.instruction(place).filter(only_looks) else { return false };
        let next = |&(place, instruction): &(Place, Instruction)| {
            let place = Place { address: following(&instruction, place.address), ..place };
            Some((place, map.instruction(place).filter(only_looks)?))
        };
        let mut ahead = std::iter::successors(Some((place, first)), next).take(LONGEST_ROUND);
        first.destination(place.address) == Some(place.address) && !first.form.is_conditional()
            || ahead.any(|(branch, _)| Self::closed_by(map, branch).is_some_and(|poll| poll.contains(place)))
    }

    pub fn contains(&self, place: Place) -> bool {
        self.page == place.page && self.members.contains(&place.address)
    }

    fn closed_by(map: &SourceMap, branch: Place) -> Option<Self> {
        let instruction = map.instruction(branch).filter(|instruction| instruction.form.control() == Control::Jump)?;
        let head = instruction.destination(branch.address).filter(|&head| head <= branch.address)?;
        if usize::from(branch.address.0 - head.0) > 4 * LONGEST_ROUND {
            return None;
        }
        let rounds = rounds(map, Place { address: head, ..branch }, branch.address)?;
        let steps = || rounds.iter().flatten();
        let mut poll = Self { page: branch.page, loop_count: 1, ..Self::default() };
        let mut decisions = Dependence::default();
        let mut changed = RegisterSet::EMPTY;
        for round in &rounds {
            let mut values = Values::at_head();
            for step in round {
                let goes_on = |other: &Step| other.address == step.address && other.is_taken != step.is_taken;
                if step.instruction.form.is_conditional() && !steps().any(goes_on) {
                    decisions = decisions.with(values.condition(&step.instruction));
                    poll.can_return |= step.other_way.is_none();
                    poll.exits.extend(step.other_way);
                }
                values.follow(&step.instruction);
                poll.note(step);
            }
            changed |= values.changed;
        }
        let variable = decisions.data - constants_before(map, Place { address: head, ..branch });
        poll.is_relative = decisions.is_masked || !variable.is_empty();
        poll.tidy();
        let is_counted = (decisions.data | decisions.addresses).intersects(changed);
        (decisions.is_sampled && !is_counted && poll.members.contains(&branch.address)).then_some(poll)
    }

    fn note(&mut self, step: &Step) {
        let form = step.instruction.form;
        if !step.is_called {
            self.members.push(step.address);
        }
        if form.reads_port() || reads_variable(&step.instruction) {
            self.samples.push(step.address);
        }
        if form.control() == Control::Halt {
            self.halt = Some(step.address);
        }
    }

    fn tidy(&mut self) {
        for addresses in [&mut self.members, &mut self.samples, &mut self.exits] {
            addresses.sort_unstable();
            addresses.dedup();
        }
        self.exits.retain(|exit| !self.members.contains(exit));
    }

    /// Whether the two share code, or only a few loads lie between them.
    fn leads_into(&self, next: &Self, map: &SourceMap) -> bool {
        let source = |&address: &Address| {
            let form = map.instruction(map.near(Place { address: self.members[0], page: self.page }, address))?.form;
            Some(form.reads_port().then_some(form.operands[1]))
        };
        match self.overlaps(next) {
            true => next.samples.iter().all(|sample| source(sample) == source(&self.samples[0])),
            false => self.halt.or(next.halt).is_none() && self.link(next, map).is_some(),
        }
    }

    fn overlaps(&self, other: &Self) -> bool {
        other.members.iter().any(|member| self.members.contains(member))
    }

    fn link(&self, next: &Self, map: &SourceMap) -> Option<()> {
        let [mut address] = self.exits[..] else { return None };
        for _ in 0..LONGEST_LINK {
            if next.members.contains(&address) {
                return Some(());
            }
            // A write to a port that the instruction names is a change of the border, and not the choice of a register.
            let is_link = |instruction: &Instruction| {
                only_looks(instruction)
                    && instruction.form.control() == Control::Next
                    && instruction.form.operands[0] != Operand::Port
            };
            address = following(&map.instruction(Place { address, page: self.page }).filter(is_link)?, address);
        }
        None
    }

    fn absorb(&mut self, next: Self) {
        let between = self.members[0]..next.members[0];
        self.exits.retain(|exit| !between.contains(exit));
        self.members.extend(next.members);
        self.samples.extend(next.samples);
        self.exits.extend(next.exits);
        self.can_return |= next.can_return;
        self.halt = self.halt.or(next.halt);
        self.is_relative |= next.is_relative;
        self.loop_count += 1;
        self.tidy();
    }
}

/// Whether an instruction leaves memory alone, but for the stack.
pub fn only_looks(Instruction { form, .. }: &Instruction) -> bool {
    match form.control() {
        Control::IndirectJump | Control::Repeat => false,
        Control::Call => true,
        _ if form.mnemonic == Mnemonic::Push => true,
        _ => !form.writes_memory() && !matches!(form.mnemonic, Mnemonic::Nextreg | Mnemonic::Ex | Mnemonic::Exx),
    }
}

fn reads_variable(Instruction { form, .. }: &Instruction) -> bool {
    form.reads_memory() && !form.reads().intersects(Register::Sp)
}

#[derive(Clone, Copy)]
struct Step {
    address: Address,
    instruction: Instruction,
    is_taken: bool,
    /// Where its branch would otherwise lead. `None` for a return from the loop's own routine.
    other_way: Option<Address>,
    is_called: bool,
}

/// Each way from the head back to it that only looks. `None` if there is another loop on such a way.
fn rounds(map: &SourceMap, head: Place, last: Address) -> Option<Vec<Vec<Step>>> {
    let mut rounds = Vec::new();
    let mut unfinished = vec![(head.address, Vec::<Address>::new(), Vec::<Step>::new())];
    for _ in 0..MOST_PATHS * LONGEST_ROUND {
        let Some((address, calls, path)) = unfinished.pop() else { return Some(rounds) };
        let is_called = !calls.is_empty();
        if address == head.address && !path.is_empty() && !is_called {
            rounds.push(path);
            continue;
        }
        let mut earlier = path.iter().rev().take_while(|step| step.is_called || !is_called);
        if earlier.any(|step| step.address == address) {
            return None;
        }
        let is_inside = is_called || (head.address..=last).contains(&address);
        let Some(instruction) = map.instruction(map.near(head, address)).filter(only_looks) else { continue };
        if !is_inside || path.len() == LONGEST_ROUND {
            continue;
        }
        let control = instruction.form.control();
        let next = following(&instruction, address);
        let destination = match control {
            Control::Return => calls.last().copied(),
            _ => instruction.destination(address),
        };
        let step = |is_taken, other_way| {
            [&path[..], &[Step { address, instruction, is_taken, other_way, is_called }]].concat()
        };
        if instruction.form.is_conditional() || matches!(control, Control::Next | Control::Halt) {
            unfinished.push((next, calls.clone(), step(false, destination)));
        }
        if let Some(destination) = destination {
            let mut calls = calls;
            match control {
                Control::Call => calls.push(next),
                Control::Return => drop(calls.pop()),
                _ => {}
            }
            unfinished.push((destination, calls, step(true, Some(next))));
        }
    }
    None
}

/// The registers that the few instructions before a loop set to a number.
fn constants_before(map: &SourceMap, head: Place) -> RegisterSet {
    let mut constants = RegisterSet::EMPTY;
    let mut written = RegisterSet::EMPTY;
    let before = std::iter::successors(map.before(head), |&place| map.before(place));
    for instruction in before.take(4).map_while(|place| map.instruction(place)) {
        let form = instruction.form;
        if form.control() != Control::Next {
            break;
        }
        if form.mnemonic == Mnemonic::Ld && matches!(form.operands[1], Operand::Byte | Operand::Word) {
            constants |= form.writes() - written;
        }
        written |= form.writes();
    }
    constants
}

/// What a value depends on, in one round.
#[derive(Clone, Copy, Default)]
struct Dependence {
    /// The registers, as they were at the loop's head, that it is worked out from or read through.
    data: RegisterSet,
    addresses: RegisterSet,
    is_sampled: bool,
    is_masked: bool,
}

impl Dependence {
    fn with(self, other: Self) -> Self {
        Self {
            data: self.data | other.data,
            addresses: self.addresses | other.addresses,
            is_sampled: self.is_sampled || other.is_sampled,
            is_masked: self.is_masked || other.is_masked,
        }
    }
}

/// The dependence of each register and flag.
#[derive(Clone)]
struct Values {
    held: Vec<(RegisterSet, Dependence)>,
    changed: RegisterSet,
    pushed: Vec<Pushed>,
}

/// What a PUSH saved, and the values at that time.
#[derive(Clone)]
struct Pushed {
    registers: RegisterSet,
    held: Vec<(RegisterSet, Dependence)>,
    changed: RegisterSet,
}

impl Values {
    fn at_head() -> Self {
        let all: RegisterSet = Register::ALL.iter().copied().collect();
        let registers = (all - Register::F - Register::Sp).iter().map(RegisterSet::of);
        let registers = registers.map(|data| (data, Dependence { data, ..Dependence::default() }));
        let flags = Flag::ALL.map(|flag| (flag.into(), Dependence::default()));
        Self { held: registers.chain(flags).collect(), changed: RegisterSet::EMPTY, pushed: Vec::new() }
    }

    fn of(&self, registers: RegisterSet) -> Dependence {
        let held = self.held.iter().filter(|(own, _)| own.intersects(registers));
        held.fold(Dependence::default(), |all, &(_, dependence)| all.with(dependence))
    }

    fn condition(&self, branch: &Instruction) -> Dependence {
        self.of(branch.form.reads())
    }

    fn follow(&mut self, instruction: &Instruction) {
        let form = instruction.form;
        let written = form.writes() - Register::Sp;
        let read = form.reads() - Register::Sp;
        if form.mnemonic == Mnemonic::Push {
            return self.pushed.push(Pushed { registers: read, held: self.held.clone(), changed: self.changed });
        }
        if form.mnemonic == Mnemonic::Pop
            && let Some(Pushed { held: saved, changed, .. }) =
                self.pushed.pop().filter(|pushed| pushed.registers == written)
        {
            for (held, saved) in self.held.iter_mut().zip(saved).filter(|(held, _)| written.intersects(held.0)) {
                *held = saved;
            }
            self.changed = (self.changed - written) | (changed & written);
            return;
        }
        let mut value = match () {
            // Which port it is, only a run can tell.
            () if form.reads_port() => Dependence { is_sampled: true, ..Dependence::default() },
            () if reads_variable(instruction) => {
                let pointer = self.of(form.address_registers());
                let addresses = pointer.data | pointer.addresses;
                Dependence { addresses, is_sampled: true, ..Dependence::default() }.with(self.of(form.data_registers()))
            }
            // Such a POP reads on through the stack, so it counts like a pointer.
            () if form.mnemonic == Mnemonic::Pop => Dependence { data: written, ..Dependence::default() },
            () => self.of(read),
        };
        value.is_masked |= matches!(form.mnemonic, Mnemonic::Bit | Mnemonic::Rra | Mnemonic::Rrca | Mnemonic::Test)
            || form.mnemonic == Mnemonic::And && !form.operands.contains(&Operand::A);
        for held in self.held.iter_mut().filter(|held| written.intersects(held.0)) {
            held.1 = value;
        }
        // These test A and leave it as it is.
        let is_test =
            matches!(form.mnemonic, Mnemonic::And | Mnemonic::Or) && read == Register::A.into() && form.length() == 1;
        if !is_test {
            self.changed |= written;
        }
    }
}
