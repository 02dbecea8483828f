//! What each slot shows and what it costs to use, and how a routine's own port writes change that.
//!
//! Invariant: a write is taken for harmless only if it can match none of the switches that the machine declares.
//! What a known write does is left to the simulator.

use std::borrow::Cow;

use foldhash::HashMap;

use super::obstacle::Refusal;
use crate::analysis::values::{Bits, ByteSet};
use crate::isa::{BusAddress, Cycle, CycleKind};
use crate::program::Address;
use crate::sim::{Decoder, Effect, Machine, Physical, Switch, Switches};

const SLOT: u32 = 0x2000;
const MOST_VIEWS: usize = 64;

/// The pagings that one proof has met. The first is the one that it starts in.
pub struct Views<'a> {
    views: Vec<View<'a>>,
    known: HashMap<(u8, Option<Write>, Doubts), u8>,
    /// A proof keeps to one speed, but the code before a call need not.
    allows_speed_changes: bool,
}

pub struct View<'a> {
    pub machine: Cow<'a, Machine>,
    switches: Switches,
    doubts: Doubts,
    destinations: [Option<Physical>; 8],
    slow_reads: u8,
    slow_writes: u8,
    /// The slots in which a read takes the machine's read wait.
    waiting: u8,
}

/// Whether something holds for an address that is partly known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Never,
    Perhaps,
    Always,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Write {
    Port(u16, u8),
    NextRegister(u8, u8),
}

/// What writes of unknown values have left unknown.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Doubts {
    /// The slots whose page is not known.
    blurred: u8,
    /// Those of them that mapping the slot anew does not make known.
    lasting: u8,
    /// The groups of switches whose state is not known, so that even a known write has an unknown effect.
    groups: u8,
}

impl<'a> Views<'a> {
    pub fn new(machine: &'a Machine, doubts: Doubts) -> Self {
        let views = vec![View::of(Cow::Borrowed(machine), doubts)];
        Self { views, known: HashMap::default(), allows_speed_changes: false }
    }

    pub fn allow_speed_changes(&mut self) {
        self.allows_speed_changes = true;
    }

    pub fn get(&self, view: u8) -> &View<'a> {
        &self.views[usize::from(view)]
    }

    pub fn len(&self) -> usize {
        self.views.len()
    }

    /// The view after an OUT.
    pub fn output(&mut self, view: u8, port: Bits, value: Bits) -> Result<u8, Refusal> {
        let write = Write::Port(port.value, value.value as u8);
        self.switch(view, |switches| &switches.ports, write, port, value)
    }

    pub fn input(&self, view: u8) -> Result<(), Refusal> {
        if self.get(view).machine.stall().is_some() { Err(Refusal::Counters) } else { Ok(()) }
    }

    /// The view after a write to a NextReg.
    pub fn next_register(&mut self, view: u8, register: Bits, value: Bits) -> Result<u8, Refusal> {
        let number = register.get().ok_or(Refusal::UnknownNextRegister)?;
        let write = Write::NextRegister(number as u8, value.value as u8);
        self.switch(view, |switches| &switches.next_registers, write, register, value)
    }

    /// `write` is the write with its unknown bits clear. It is simulated only if none of them can matter.
    fn switch(
        &mut self,
        view: u8,
        list: fn(&Switches) -> &Vec<Switch>,
        write: Write,
        address: Bits,
        value: Bits,
    ) -> Result<u8, Refusal> {
        let before = self.get(view);
        let switches = reachable_switches(list(&before.switches), address, value);
        let is_known = value.unknown == 0 && switches.clone().all(|switch| address.unknown & switch.decisive_bits == 0);
        let mut doubts = before.doubts;
        let mut acts = false;
        for switch in switches {
            match switch.effect {
                Effect::SelectsNextRegister | Effect::WritesNextRegister => continue,
                Effect::Dma => return Err(Refusal::Dma),
                Effect::Copper => return Err(Refusal::Copper),
                Effect::Frame => return Err(Refusal::Frame),
                Effect::Speed if !is_known => return Err(Refusal::UnknownSpeed),
                Effect::Stall if !is_known => return Err(Refusal::UnknownStall),
                Effect::Speed | Effect::Stall => {}
                Effect::Unlocks(group) => doubts.groups |= group,
                Effect::MapsSlot(slot) if is_known => doubts.blurred &= !(1 << slot) | doubts.lasting,
                Effect::MapsSlot(slot) => doubts.blurred |= 1 << slot,
                Effect::Pages(paging) if is_known && doubts.groups & paging.group == 0 => {}
                Effect::Pages(paging) => {
                    doubts.blurred |= paging.slots;
                    doubts.lasting |= paging.lasting;
                    doubts.groups |= paging.group;
                }
            }
            acts = true;
        }
        if acts { self.after(view, is_known.then_some(write), doubts) } else { Ok(view) }
    }

    fn after(&mut self, view: u8, write: Option<Write>, doubts: Doubts) -> Result<u8, Refusal> {
        if let Some(&known) = self.known.get(&(view, write, doubts)) {
            return Ok(known);
        }
        let before = self.get(view);
        let mut machine = before.machine.clone();
        match write {
            Some(Write::Port(port, value)) => machine.to_mut().write_port(port, value),
            Some(Write::NextRegister(register, value)) => machine.to_mut().write_next_register(register, value),
            None => {}
        }
        if !self.allows_speed_changes && !keeps_time_alike(&machine, &before.machine) {
            return Err(Refusal::Speed);
        }
        let after = View::of(machine, doubts);
        let index = self.views.iter().position(|view| view.shows_the_same(&after)).unwrap_or(self.views.len());
        if index == MOST_VIEWS {
            return Err(Refusal::TooManyPagings);
        } else if index == self.views.len() {
            self.views.push(after);
        }
        Ok(*self.known.entry((view, write, doubts)).or_insert(index as u8))
    }
}

fn is_surely_at(switch: &Switch, port: Bits) -> bool {
    port.unknown & switch.address.mask == 0 && switch.address.matches(port.value)
}

/// The switches that a write can reach, if its address and value are only partly known.
fn reachable_switches(switches: &[Switch], address: Bits, value: Bits) -> impl Iterator<Item = &Switch> + Clone {
    let may_match = |bits: Bits, decoder: Decoder| bits.may_match(decoder.mask, decoder.pattern);
    switches.iter().filter(move |switch| may_match(address, switch.address) && may_match(value, switch.value))
}

/// Whether an instruction takes the same time on both, paging aside.
pub fn keeps_time_alike(one: &Machine, other: &Machine) -> bool {
    let is_uncontended = |machine: &Machine| machine.timing().contention.pages.is_empty();
    one.waits() == other.waits()
        && one.stall() == other.stall()
        && one.timing().line == other.timing().line
        && (is_uncontended(one) && is_uncontended(other) || one.timing() == other.timing())
}

impl<'a> View<'a> {
    fn of(machine: Cow<'a, Machine>, doubts: Doubts) -> Self {
        let start = |slot: usize| Address((slot as u32 * SLOT) as u16);
        let slots_where =
            |holds: &dyn Fn(Address) -> bool| (0..8).map(|slot| u8::from(holds(start(slot))) << slot).sum();
        // Past the end of the frame there is no contention.
        let late = machine.timing().frame().next_multiple_of(4);
        let read = Cycle { kind: CycleKind::Read, address: BusAddress::Hl, clocks: 3 };
        Self {
            switches: machine.switches(),
            doubts,
            destinations: std::array::from_fn(|slot| machine.destination(start(slot))),
            slow_reads: slots_where(&|address| machine.is_contended(CycleKind::Read, address)),
            slow_writes: slots_where(&|address| machine.is_contended(CycleKind::Write, address)),
            waiting: slots_where(&|address| machine.cycle_end(read, address, late) > late + 3),
            machine,
        }
    }

    fn shows_the_same(&self, other: &Self) -> bool {
        self.doubts == other.doubts
            && self.destinations == other.destinations
            && self.machine.paging() == other.machine.paging()
            && self.switches.latches == other.switches.latches
            && keeps_time_alike(&self.machine, &other.machine)
    }

    pub fn doubts(&self) -> Doubts {
        self.doubts
    }

    pub fn is_blurred(&self, address: u16) -> bool {
        self.doubts.blurred >> (u32::from(address) / SLOT) & 1 != 0
    }

    /// What a read reaches. `None` in a slot whose page is not known.
    pub fn source(&self, address: u16) -> Option<Physical> {
        (!self.is_blurred(address)).then(|| self.machine.physical(Address(address)))
    }

    /// What a write reaches, in a slot that is not blurred. `None` in ROM.
    pub fn destination(&self, address: u16) -> Option<Physical> {
        let address = u32::from(address);
        self.destinations[(address / SLOT) as usize].map(|start| Physical(start.0 + address % SLOT))
    }

    /// Whether a write to an address that is partly known can reach a place.
    pub fn may_reach(&self, [low, high]: [ByteSet; 2], place: Physical) -> bool {
        let is_there = |slot: usize| self.destinations[slot].is_some_and(|start| start.0 / SLOT == place.0 / SLOT);
        let slots = self.doubts.blurred | (0..8).map(|slot| u8::from(is_there(slot)) << slot).sum::<u8>();
        let shown = |slot: u32| ((slot * SLOT + place.0 % SLOT) >> 8) as u8;
        low.contains(place.0 as u8) && (0..8).any(|slot| slots >> slot & 1 != 0 && high.contains(shown(slot)))
    }

    /// Whether a port is the DMA's, whatever its unknown bits are.
    pub fn is_dma(&self, port: Bits) -> bool {
        self.switches.ports.iter().any(|switch| is_surely_at(switch, port) && switch.effect == Effect::Dma)
    }

    /// The same for a port that pages when it is read.
    pub fn pages_on_read(&self, port: Bits) -> bool {
        self.switches.port_reads.iter().any(|switch| is_surely_at(switch, port))
    }

    pub fn has_contention(&self) -> bool {
        !self.machine.timing().contention.pages.is_empty()
    }

    /// `possible` are the slots in which an address may lie, as bits.
    pub fn is_slow(&self, possible: u8, writes: bool) -> Certainty {
        self.certainty(possible, if writes { self.slow_writes } else { self.slow_reads })
    }

    pub fn waits_to_read(&self, possible: u8) -> Certainty {
        self.certainty(possible, self.waiting)
    }

    fn certainty(&self, possible: u8, slots: u8) -> Certainty {
        match possible {
            possible if possible & self.doubts.blurred != 0 => Certainty::Perhaps,
            possible if possible & slots == possible => Certainty::Always,
            possible if possible & slots == 0 => Certainty::Never,
            _ => Certainty::Perhaps,
        }
    }
}
