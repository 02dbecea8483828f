//! From one instruction to the next. Each opcode has a handler of its own, which ends by calling the next one's.
//!
//! Invariant: that call is the last thing a handler does, and its arguments fit the host's registers. An optimiser then
//! makes it a single jump. Without one the stack grows with each instruction, so a bus must keep its runs short.

use std::marker::PhantomData;

use super::extended::uses_port;
use super::indexed::takes_prefix;
use super::plain::{Reach, indexed_reach, reach};
use super::{Bus, Core, Cpu, PortOpcode, rarely};

/// Takes the fields of a [`Core`].
type Handler<B> = fn(&mut Cpu, B, u16);

/// The 256 instances of a generic handler.
macro_rules! opcode_map {
    ($handler:ident $(, $more:expr)?) => {
        opcode_map!(@rows $handler [$($more)?] 0x00 0x10 0x20 0x30 0x40 0x50 0x60 0x70 0x80 0x90 0xA0 0xB0 0xC0 0xD0 0xE0 0xF0)
    };
    (@rows $handler:ident $more:tt $($row:literal)*) => {
        [$(opcode_map!(@row $handler $more $row 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)),*]
    };
    (@row $handler:ident $more:tt $row:literal $($column:literal)*) => {
        [$(opcode_map!(@one $handler $more $row $column)),*]
    };
    (@one $handler:ident [$($more:expr)?] $row:literal $column:literal) => {
        $handler::<B, { $row + $column } $(, $more)?>
    };
}

struct Maps<B>(PhantomData<B>);

impl<B: Bus> Maps<B> {
    const UNPREFIXED: [[Handler<B>; 16]; 16] = opcode_map!(unprefixed);
    const CB: [[Handler<B>; 16]; 16] = opcode_map!(after_cb);
    const ED: [[Handler<B>; 16]; 16] = opcode_map!(after_ed);
    const DD: [[Handler<B>; 16]; 16] = opcode_map!(after_index_prefix, false);
    const FD: [[Handler<B>; 16]; 16] = opcode_map!(after_index_prefix, true);
}

impl Cpu {
    /// Runs one instruction, and then more for as long as the bus [proceeds](Bus::proceeds).
    #[inline(always)]
    pub fn run<B: Bus>(&mut self, bus: B) {
        Core { pc: self.pc, cpu: self, bus }.begin();
    }

    /// The same after the bus has [suspended](Bus::suspends) an instruction.
    pub fn resume<B: Bus>(&mut self, bus: B, opcode: PortOpcode) {
        let core = Core { pc: self.pc, cpu: self, bus };
        match opcode {
            PortOpcode::Unprefixed(opcode) => core.enter(&Maps::UNPREFIXED, opcode),
            PortOpcode::AfterEd(opcode) => core.enter(&Maps::ED, opcode),
        }
    }
}

impl<B: Bus> Core<'_, B> {
    #[inline(always)]
    fn begin(mut self) {
        let start = self.pc;
        let opcode = self.fetch();
        self.bus.began(start);
        self.enter(&Maps::UNPREFIXED, opcode);
    }

    #[inline(always)]
    fn enter(self, map: &[[Handler<B>; 16]; 16], opcode: u8) {
        map.as_flattened()[usize::from(opcode)](self.cpu, self.bus, self.pc);
    }

    #[inline(always)]
    fn finish(self) {
        self.cpu.pc = self.pc;
        self.bus.finish();
    }

    #[inline(always)]
    fn proceed(mut self) {
        match self.bus.fetch_plainly(self.pc) {
            Some(opcode) => {
                self.bus.began(self.pc);
                self.count_fetch();
                self.enter(&Maps::UNPREFIXED, opcode);
            }
            None => {
                rarely();
                proceed_or_finish(self.cpu, self.bus, self.pc);
            }
        }
    }
}

#[inline(never)]
fn proceed_or_finish<B: Bus>(cpu: &mut Cpu, bus: B, pc: u16) {
    let core = Core { cpu, bus, pc };
    if core.bus.proceeds(pc) { core.begin() } else { core.finish() }
}

fn unprefixed<B: Bus, const OPCODE: u8>(cpu: &mut Cpu, bus: B, pc: u16) {
    let mut core = Core { cpu, bus, pc };
    match OPCODE {
        0xCB | 0xED => {
            let opcode = core.fetch();
            core.enter(if OPCODE == 0xCB { &Maps::CB } else { &Maps::ED }, opcode);
        }
        0xDD | 0xFD => {
            let opcode = core.bus.peek(pc);
            core.enter(if OPCODE == 0xDD { &Maps::DD } else { &Maps::FD }, opcode);
        }
        0xD3 | 0xDB if core.bus.suspends(PortOpcode::Unprefixed(OPCODE)) => core.finish(),
        _ => {
            if const { !matches!(reach(OPCODE), Reach::NOTHING) } && !core.is_plain(const { reach(OPCODE) }) {
                rarely();
                return with_detours::<B, OPCODE>(core.cpu, core.bus, pc);
            }
            core.unprefixed::<OPCODE>();
            core.proceed();
        }
    }
}

#[inline(never)]
fn with_detours<B: Bus, const OPCODE: u8>(cpu: &mut Cpu, bus: B, pc: u16) {
    let mut core = Core { cpu, bus, pc };
    core.unprefixed::<OPCODE>();
    core.proceed();
}

fn after_cb<B: Bus, const OPCODE: u8>(cpu: &mut Cpu, bus: B, pc: u16) {
    let mut core = Core { cpu, bus, pc };
    core.after_cb::<OPCODE>();
    core.proceed();
}

fn after_ed<B: Bus, const OPCODE: u8>(cpu: &mut Cpu, bus: B, pc: u16) {
    let mut core = Core { cpu, bus, pc };
    if const { uses_port(OPCODE) } && core.bus.suspends(PortOpcode::AfterEd(OPCODE)) {
        return core.finish();
    }
    core.after_ed::<OPCODE>();
    core.proceed();
}

fn after_index_prefix<B: Bus, const OPCODE: u8, const IY: bool>(cpu: &mut Cpu, bus: B, pc: u16) {
    if const { !takes_prefix(OPCODE) } {
        return stray_prefix(cpu, bus, pc);
    }
    let core = Core { cpu, bus, pc };
    if let Some(reach) = const { indexed_reach(OPCODE) }
        && !core.is_plain_indexed(if IY { core.cpu.iy() } else { core.cpu.ix() }, reach)
    {
        rarely();
        return indexed_with_detours::<B, OPCODE, IY>(core.cpu, core.bus, pc);
    }
    indexed::<B, OPCODE, IY>(core);
}

#[inline(never)]
fn indexed_with_detours<B: Bus, const OPCODE: u8, const IY: bool>(cpu: &mut Cpu, bus: B, pc: u16) {
    indexed::<B, OPCODE, IY>(Core { cpu, bus, pc });
}

#[inline(always)]
fn indexed<B: Bus, const OPCODE: u8, const IY: bool>(mut core: Core<B>) {
    let index = core.after_index_prefix::<OPCODE>(if IY { core.cpu.iy() } else { core.cpu.ix() });
    if IY {
        core.cpu.set_iy(index)
    } else {
        core.cpu.set_ix(index)
    }
    core.proceed();
}

#[inline(never)]
fn stray_prefix<B: Bus>(cpu: &mut Cpu, bus: B, pc: u16) {
    let mut core = Core { cpu, bus, pc };
    core.stray_prefix();
    core.proceed();
}
