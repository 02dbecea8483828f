//! What each slot shows and what it costs to use, and how a routine's own port writes change that.
//!
//! Invariant: a write is taken for harmless only if no port or value that it can have affects paging or time. What a
//! known write does is left to the simulator.

use std::borrow::Cow;

use foldhash::HashMap;

use super::bits::Bits;
use crate::isa::{BusAddress, Cycle, CycleKind};
use crate::program::{Address, Family};
use crate::sim::{Machine, Physical};
use crate::target::{Paging, Target};

const SLOT: u32 = 0x2000;
const MOST_VIEWS: usize = 64;

/// Sets of 8K slots.
const ALL: u8 = 0xFF;
const LOWEST_16K: u8 = 0x03;
const HIGHEST_16K: u8 = 0xC0;

/// The pagings that one proof has met. The first is the one that it starts in.
pub struct Views<'a> {
    target: &'a Target,
    views: Vec<View<'a>>,
    known: HashMap<(u8, Write), u8>,
}

pub struct View<'a> {
    pub machine: Cow<'a, Machine>,
    /// The slots whose page is not known.
    blurred: u8,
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
    Blur(u8),
}

/// What the routine does that a proof cannot follow, as a sentence's predicate.
pub type Refusal = &'static str;

impl<'a> Views<'a> {
    pub fn new(machine: &'a Machine, target: &'a Target) -> Self {
        Self { target, views: vec![View::of(Cow::Borrowed(machine), 0)], known: HashMap::default() }
    }

    pub fn get(&self, view: u8) -> &View<'a> {
        &self.views[usize::from(view)]
    }

    /// The view after an OUT.
    pub fn output(&mut self, view: u8, port: Bits, value: Bits) -> Result<u8, Refusal> {
        // For the ports that page: the bits that tell them apart, and the slots that they can change.
        let (decoded, slots) = match (self.target.family, self.target.spectrum.map(|model| model.paging)) {
            (_, Some(Paging::Plus3)) if port.may_match(0xF002, 0x1000) => (0xF002, ALL),
            (_, Some(Paging::Plus3)) if port.may_match(0xC002, 0x4000) => (0xC002, LOWEST_16K | HIGHEST_16K),
            (_, Some(Paging::Zx128)) if port.may_match(0x8002, 0) => (0x8002, LOWEST_16K | HIGHEST_16K),
            (Family::Next, _) if port.may_match(0xFF, 0x6B) || port.may_match(0xFF, 0x0B) => {
                return Err("may start the DMA, which holds the CPU");
            }
            (Family::Next, _) if port.may_match(0xFFFF, 0x123B) => (0xFFFF, 0x3F),
            (Family::Next, _) if port.may_match(0xF003, 0x1001) => (0xFFFF, ALL),
            (Family::Next, _) if port.may_match(0x8003, 0x0001) || port.may_match(0xF003, 0xD001) => {
                (0xFFFF, LOWEST_16K | HIGHEST_16K)
            }
            (Family::Cpc, _) if port.may_match(0x8000, 0) && value.may_match(0x80, 0x80) => (
                0xFF00,
                if value.may_match(0x40, 0x40) || value.may_match(0x20, 0x20) { ALL } else { LOWEST_16K | HIGHEST_16K },
            ),
            (Family::Cpc, _) if port.may_match(0x2000, 0) => (0xFF00, HIGHEST_16K),
            (Family::Ondra, _) if port.may_match(0x08, 0) && (port.unknown & 0x08 != 0 || value.unknown != 0) => {
                return Err("may switch the picture or the paging");
            }
            (Family::Ondra, _) if port.may_match(0x08, 0) => (0x08, ALL),
            _ => return Ok(view),
        };
        match value.get().filter(|_| port.unknown & decoded == 0) {
            Some(value) => self.after(view, Write::Port(port.value as u16, value as u8)),
            None => self.after(view, Write::Blur(slots)),
        }
    }

    pub fn input(&self, view: u8) -> Result<(), Refusal> {
        if self.get(view).machine.stall().is_some() { Err("sets the counters that shape the picture") } else { Ok(()) }
    }

    /// The view after a write to a NextReg.
    pub fn next_register(&mut self, view: u8, register: Bits, value: Bits) -> Result<u8, Refusal> {
        let register = register.get().ok_or("writes a NextReg whose number is not known")? as u8;
        match (register, value.get()) {
            (0x02 | 0x03 | 0x05, _) => Err("may change the machine's timing"),
            (0x07 | 0x08 | 0x12 | 0x13 | 0x50..=0x57 | 0x8C | 0x8E, Some(value)) => {
                self.after(view, Write::NextRegister(register, value as u8))
            }
            (0x07 | 0x08, None) => Err("may change the CPU's speed or contention"),
            (0x50..=0x57, None) => self.after(view, Write::Blur(1 << (register & 7))),
            (0x8C, None) => self.after(view, Write::Blur(LOWEST_16K)),
            (0x8E, None) => self.after(view, Write::Blur(ALL)),
            _ => Ok(view),
        }
    }

    fn after(&mut self, view: u8, write: Write) -> Result<u8, Refusal> {
        if let Some(&known) = self.known.get(&(view, write)) {
            return Ok(known);
        }
        let before = self.get(view);
        let (mut machine, mut blurred) = (before.machine.clone(), before.blurred);
        match write {
            Write::Port(port, value) => machine.to_mut().write_port(port, value),
            Write::NextRegister(register, value) => {
                machine.to_mut().write_next_register(register, value);
                blurred &= if register & 0xF8 == 0x50 { !(1 << (register & 7)) } else { ALL };
            }
            Write::Blur(slots) => blurred |= slots,
        }
        if !keeps_time_alike(&machine, &before.machine) {
            return Err("changes the machine's speed or its waits");
        }
        let after = View::of(machine, blurred);
        let index = self.views.iter().position(|view| view.shows_the_same(&after)).unwrap_or(self.views.len());
        if index == MOST_VIEWS {
            return Err("pages in too many different ways");
        } else if index == self.views.len() {
            self.views.push(after);
        }
        Ok(*self.known.entry((view, write)).or_insert(index as u8))
    }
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
    fn of(machine: Cow<'a, Machine>, blurred: u8) -> Self {
        let start = |slot: usize| Address((slot as u32 * SLOT) as u16);
        let slots_where =
            |holds: &dyn Fn(Address) -> bool| (0..8).map(|slot| u8::from(holds(start(slot))) << slot).sum();
        // Past the end of the frame there is no contention.
        let (read, late) = (
            Cycle { kind: CycleKind::Read, address: BusAddress::Hl, clocks: 3 },
            machine.timing().frame().next_multiple_of(4),
        );
        Self {
            blurred,
            destinations: std::array::from_fn(|slot| machine.destination(start(slot))),
            slow_reads: slots_where(&|address| machine.is_contended(CycleKind::Read, address)),
            slow_writes: slots_where(&|address| machine.is_contended(CycleKind::Write, address)),
            waiting: slots_where(&|address| machine.cycle_end(read, address, late) > late + 3),
            machine,
        }
    }

    fn shows_the_same(&self, other: &Self) -> bool {
        (self.blurred, self.destinations, self.machine.paging())
            == (other.blurred, other.destinations, other.machine.paging())
    }

    pub fn is_blurred(&self, address: u16) -> bool {
        self.blurred >> (u32::from(address) / SLOT) & 1 != 0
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
    pub fn may_reach(&self, address: Bits, place: Physical) -> bool {
        let is_there = |slot: usize| self.destinations[slot].is_some_and(|start| start.0 / SLOT == place.0 / SLOT);
        let slots = self.blurred | (0..8).map(|slot| u8::from(is_there(slot)) << slot).sum::<u8>();
        slots_of(address) & slots != 0 && address.may_match(SLOT - 1, place.0)
    }

    pub fn has_contention(&self) -> bool {
        !self.machine.timing().contention.pages.is_empty()
    }

    pub fn is_slow(&self, address: Bits, writes: bool) -> Certainty {
        self.certainty(address, if writes { self.slow_writes } else { self.slow_reads })
    }

    pub fn waits_to_read(&self, address: Bits) -> Certainty {
        self.certainty(address, self.waiting)
    }

    fn certainty(&self, address: Bits, slots: u8) -> Certainty {
        match slots_of(address) {
            possible if possible & self.blurred != 0 => Certainty::Perhaps,
            possible if possible & slots == possible => Certainty::Always,
            possible if possible & slots == 0 => Certainty::Never,
            _ => Certainty::Perhaps,
        }
    }
}

fn slots_of(address: Bits) -> u8 {
    (address >> 13 & 7).values().map(|slot| 1 << slot).sum()
}
