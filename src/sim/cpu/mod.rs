//! The Z80 and Z80N, exact to the bus cycle, with the undocumented flags, MEMPTR and Q.
//!
//! Invariant: the CPU knows nothing of the computer around it. Every clock passes through the [`Bus`], in the order
//! that the instruction table gives; a test over every opcode holds the two together.

#![allow(clippy::manual_range_patterns, reason = "the compiler drops dead arms early only if they list their values")]

/// A `match` whose arms list their opcodes as an opcode map does. With a constant opcode, only one arm is compiled.
macro_rules! decode {
    ($opcode:ident { $($($value:literal)+ => $body:expr,)* $(_ => $otherwise:expr,)? }) => {
        match $opcode {
            $($($value)|+ => $body,)*
            $(_ => $otherwise,)?
        }
    };
}

mod alu;
mod dispatch;
mod extended;
mod indexed;
mod plain;
mod unprefixed;

pub(super) use extended::pixel_row_offset;

use crate::isa::Control;
use crate::program::Registers;

/// The computer as the CPU sees it. Each method is one machine cycle, and takes that cycle's time.
pub trait Bus: Sized {
    fn fetch(&mut self, address: u16) -> u8;
    fn read(&mut self, address: u16) -> u8;
    fn write(&mut self, address: u16, value: u8);
    fn idle(&mut self, address: u16, clocks: u32);
    fn input(&mut self, port: u16) -> u8;
    fn output(&mut self, port: u16, value: u8);

    /// What a fetch would give. Takes no time.
    fn peek(&self, address: u16) -> u8;

    /// Whether to go on to the instruction at `pc`.
    fn proceeds(&self, pc: u16) -> bool;

    /// If the CPU is to go on at `pc`, and that takes only a plain fetch: makes that fetch.
    fn fetch_plainly(&mut self, _pc: u16) -> Option<u8> {
        None
    }

    /// What reads of these bytes would give, if they need nothing but memory. This and the next two are only hints.
    #[inline(always)]
    fn peek_plainly<const N: usize>(&self, _address: u16) -> Option<[u8; N]> {
        None
    }

    fn writes_plainly<const N: usize>(&self, _address: u16) -> bool {
        false
    }

    fn idles_plainly(&self, _address: u16) -> bool {
        false
    }

    /// A short cut that a bus may offer. It makes some passes of a copy, each with the fetch of the next, and gives
    /// their number.
    fn copy_ahead(&mut self, _copy: &BlockCopy) -> u16 {
        0
    }

    /// The run is over.
    fn finish(self);

    /// Two reads, the low byte first.
    #[inline(always)]
    fn read_word(&mut self, address: u16) -> u16 {
        u16::from_le_bytes([self.read(address), self.read(address.wrapping_add(1))])
    }

    /// A write that is no push, for a bus that wants to know SP.
    #[inline(always)]
    fn store(&mut self, address: u16, value: u8, _sp: u16) {
        self.write(address, value);
    }

    /// A write to the top of the stack.
    #[inline(always)]
    fn push(&mut self, address: u16, value: u8) {
        self.write(address, value);
    }

    /// Two of them, the high byte first.
    #[inline(always)]
    fn push_word(&mut self, address: u16, value: u16) {
        self.push(address.wrapping_add(1), high(value));
        self.push(address, value as u8);
    }

    /// Whether the run is to end here, with this opcode fetched and its port still unused. [`Cpu::resume`] goes on.
    fn suspends(&mut self, _opcode: PortOpcode) -> bool {
        false
    }

    /// The CPU has called, returned or jumped through a register.
    fn called_or_returned(&mut self) {}

    /// The first byte of the instruction at `pc` has been fetched.
    fn began(&mut self, _pc: u16) {}

    /// The CPU has halted, enabled interrupts or chosen their mode, so the run should end with this instruction.
    fn pause(&mut self) {}

    /// The CPU has run a RETI, which Zilog's peripherals watch the bus for.
    fn returned_from_interrupt(&mut self) {}

    /// The Z80N's NEXTREG. Takes no time.
    fn write_next_register(&mut self, _register: u8, _value: u8) {}

    /// A plain Z80 has taken `ED` and this opcode of the Z80N's for a NOP.
    fn skipped_z80n_opcode(&mut self, _opcode: u8) {}
}

/// An instruction that uses a port or a NextReg.
#[derive(Clone, Copy)]
pub enum PortOpcode {
    Unprefixed(u8),
    AfterEd(u8),
}

/// What [`Cpu::last_branch`] tells apart.
#[derive(Clone, Copy)]
enum Branch {
    Jump,
    IndirectJump,
    Call,
    Return,
}

/// An LDI, LDD, LDIR or LDDR that has just been fetched.
pub struct BlockCopy {
    pub address: u16,
    pub source: u16,
    pub destination: u16,
    pub ascends: bool,
    /// For LDIR and LDDR, the passes that will follow this one. LDI and LDD go on for as long as they stand in a row.
    pub repeats: Option<u16>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cpu {
    /// Wider than they need be, and in an order that keeps the compiler from joining neighbours, so that each is always
    /// stored whole. The host stalls on reading what was stored in parts.
    wide: [u32; 8],
    pub af_alt: u16,
    pub bc_alt: u16,
    pub de_alt: u16,
    pub hl_alt: u16,
    pub pc: u16,
    pub memptr: u16,
    pub i: u8,
    pub interrupt_mode: u8,
    pub iff1: bool,
    pub iff2: bool,
    /// PC is then already past the HALT.
    pub halted: bool,
    pub is_z80n: bool,
    /// Opcode fetches so far. R follows from it, and the four fields below hold its value after an instruction, which
    /// spares every other instruction from clearing them.
    fetches: u64,
    flags_computed_at: u64,
    interrupt_barred_at: u64,
    iff2_read_at: u64,
    /// Shifted left, above the kind of [`Branch`].
    branched_at: u64,
    /// Bit 7 of R, and below it the difference between R and `fetches`.
    r_origin: u8,
}

macro_rules! wide_register {
    ($index:literal, $get:ident, $set:ident, $size:ty) => {
        #[inline(always)]
        pub fn $get(&self) -> $size {
            self.wide[$index] as $size
        }

        #[inline(always)]
        pub fn $set(&mut self, value: $size) {
            self.wide[$index] = value.into();
        }
    };
}

impl Cpu {
    wide_register!(0, a, set_a, u8);
    wide_register!(1, de, set_de, u16);
    wide_register!(2, ix, set_ix, u16);
    wide_register!(3, bc, set_bc, u16);
    wide_register!(4, iy, set_iy, u16);
    wide_register!(5, hl, set_hl, u16);
    wide_register!(6, sp, set_sp, u16);
    wide_register!(7, f, set_f, u8);

    #[inline(always)]
    pub fn af(&self) -> u16 {
        join(self.a(), self.f())
    }

    #[inline(always)]
    pub fn set_af(&mut self, value: u16) {
        self.set_a(high(value));
        self.set_f(value as u8);
    }

    pub fn new(registers: &Registers, is_z80n: bool) -> Self {
        let &Registers { af, bc, de, hl, af_alt, bc_alt, de_alt, hl_alt, ix, iy, sp, pc, i, interrupt_mode, .. } =
            registers;
        let enabled = registers.interrupts_enabled;
        let mut cpu = Self {
            wide: [af >> 8, de, ix, bc, iy, hl, sp, af & 0xFF].map(u32::from),
            af_alt,
            bc_alt,
            de_alt,
            hl_alt,
            pc,
            i,
            interrupt_mode,
            is_z80n,
            iff1: enabled,
            iff2: enabled,
            fetches: 1,
            ..Self::default()
        };
        cpu.set_r(registers.r);
        cpu
    }

    /// Not straight after EI, nor after a prefix.
    pub fn accepts_interrupt(&self) -> bool {
        self.iff1 && self.interrupt_barred_at != self.fetches
    }

    /// Enters the handler, once the bus has spent the 7 clocks of the acknowledgement. IM 0 is taken to read `rst $38`.
    pub fn interrupt(&mut self, bus: &mut impl Bus, vector: u8) {
        // An NMOS Z80 clears IFF2 before `ld a,i` has copied it (Zilog's Z80 Family Q&A).
        if self.iff2_read_at == self.fetches && !self.is_z80n {
            self.set_f(self.f() & !alu::PARITY);
        }
        (self.iff1, self.iff2, self.halted) = (false, false, false);
        self.branched_at += u64::from(self.last_branch() != Control::Next) << 2;
        self.fetches += 1;
        self.set_sp(self.sp().wrapping_sub(2));
        bus.push_word(self.sp(), self.pc);
        let entry = u16::from_be_bytes([self.i, vector]);
        self.pc = match self.interrupt_mode {
            2 => bus.read_word(entry),
            _ => 0x38,
        };
        self.memptr = self.pc;
    }

    /// How the last instruction moved control, even if an interrupt has been accepted since. A branch that was not taken
    /// gives `Next`, and so do JR and DJNZ.
    #[inline(always)]
    pub fn last_branch(&self) -> Control {
        const KINDS: [Control; 4] = [Control::Jump, Control::IndirectJump, Control::Call, Control::Return];
        if self.branched_at >> 2 == self.fetches { KINDS[self.branched_at as usize % 4] } else { Control::Next }
    }

    /// Whether it would go on just as another would, but for R.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let registers = |cpu: &Self| (cpu.wide, [cpu.af_alt, cpu.bc_alt, cpu.de_alt, cpu.hl_alt, cpu.pc, cpu.memptr]);
        let modes = |cpu: &Self| (cpu.i, cpu.interrupt_mode, cpu.iff1, cpu.iff2, cpu.q(), cpu.last_branch());
        registers(self) == registers(other) && modes(self) == modes(other)
    }

    /// Counts the fetches of more runs of what has run since it was like this before.
    pub(super) fn repeat_since(&mut self, before: &Self, times: u32) {
        let fetches = u64::from(times) * (self.fetches - before.fetches);
        self.fetches += fetches;
        for (at, shift) in [(&mut self.flags_computed_at, 0), (&mut self.iff2_read_at, 0), (&mut self.branched_at, 2)] {
            if *at >> shift > before.fetches {
                *at += fetches << shift;
            }
        }
    }

    pub(super) fn forget_branch(&mut self) {
        self.branched_at = 0;
    }

    /// Counts the fetches that a halted CPU has made.
    pub fn stay_halted(&mut self, fetches: u32) {
        self.fetches += u64::from(fetches);
    }

    /// How many opcodes have been fetched, from some origin.
    pub fn fetches(&self) -> u64 {
        self.fetches
    }

    #[inline(always)]
    pub fn r(&self) -> u8 {
        self.r_origin & 0x80 | self.r_origin.wrapping_add(self.fetches as u8) & 0x7F
    }

    #[inline(always)]
    pub fn set_r(&mut self, r: u8) {
        self.r_origin = r & 0x80 | r.wrapping_sub(self.fetches as u8) & 0x7F;
    }

    /// F if the last instruction computed it, else 0. SCF and CCF leak it into bits 3 and 5.
    pub fn q(&self) -> u8 {
        if self.flags_computed_at == self.fetches { self.f() } else { 0 }
    }

    /// Makes [`q`](Self::q) follow F, as after an instruction that computed the flags.
    pub fn latch_q(&mut self) {
        self.flags_computed_at = self.fetches;
    }

    pub fn registers(&self) -> Registers {
        let [_, de, ix, bc, iy, hl, sp, _] = self.wide.map(|pair| pair as u16);
        let &Self { af_alt, bc_alt, de_alt, hl_alt, pc, i, interrupt_mode, .. } = self;
        let (af, r, interrupts_enabled) = (self.af(), self.r(), self.iff1);
        Registers {
            af,
            bc,
            de,
            hl,
            af_alt,
            bc_alt,
            de_alt,
            hl_alt,
            ix,
            iy,
            sp,
            pc,
            i,
            r,
            interrupt_mode,
            interrupts_enabled,
        }
    }
}

/// A CPU as it runs. PC is copied out of `cpu`, so that it stays in one of the host's registers.
struct Core<'a, B> {
    cpu: &'a mut Cpu,
    bus: B,
    pc: u16,
}

/// Marks a branch as seldom taken. Unlike `std::hint::cold_path`, it also works in an incremental build.
#[cold]
#[inline(always)]
pub(super) fn rarely() {}

#[inline(always)]
fn high(pair: u16) -> u8 {
    (pair >> 8) as u8
}

#[inline(always)]
fn join(high: u8, low: u8) -> u16 {
    u16::from(high) << 8 | u16::from(low)
}

impl<B: Bus> Core<'_, B> {
    #[inline(always)]
    fn fetch(&mut self) -> u8 {
        let opcode = self.bus.fetch(self.pc);
        self.count_fetch();
        opcode
    }

    #[inline(always)]
    fn count_fetch(&mut self) {
        self.pc = self.pc.wrapping_add(1);
        self.cpu.fetches += 1;
    }

    #[inline(always)]
    fn next_byte(&mut self) -> u8 {
        let byte = self.bus.read(self.pc);
        self.pc = self.pc.wrapping_add(1);
        byte
    }

    #[inline(always)]
    fn next_word(&mut self) -> u16 {
        let word = self.bus.read_word(self.pc);
        self.pc = self.pc.wrapping_add(2);
        word
    }

    /// Idle clocks straight after a fetch, while the refresh address is still on the bus.
    #[inline(always)]
    fn idle_on_refresh(&mut self, clocks: u32) {
        self.bus.idle(join(self.cpu.i, self.cpu.r()), clocks);
    }

    /// Idle clocks straight after a byte of the instruction was read.
    #[inline(always)]
    fn idle_on_operand(&mut self, clocks: u32) {
        self.bus.idle(self.pc.wrapping_sub(1), clocks);
    }

    #[inline(always)]
    fn write(&mut self, address: u16, value: u8) {
        self.bus.store(address, value, self.cpu.sp());
    }

    #[inline(always)]
    fn note_branch(&mut self, branch: Branch) {
        self.cpu.branched_at = self.cpu.fetches << 2 | branch as u64;
        if !matches!(branch, Branch::Jump) {
            self.bus.called_or_returned();
        }
    }

    #[inline(always)]
    fn push(&mut self, value: u16) {
        self.cpu.set_sp(self.cpu.sp().wrapping_sub(2));
        self.bus.push_word(self.cpu.sp(), value);
    }

    #[inline(always)]
    fn pop(&mut self) -> u16 {
        let sp = self.cpu.sp();
        self.cpu.set_sp(sp.wrapping_add(2));
        self.bus.read_word(sp)
    }

    /// `ld rr,(nn)`
    #[inline(always)]
    fn load_word(&mut self) -> u16 {
        let address = self.next_word();
        self.cpu.memptr = address.wrapping_add(1);
        self.bus.read_word(address)
    }

    /// `ld (nn),rr`
    #[inline(always)]
    fn store_word(&mut self, value: u16) {
        let address = self.next_word();
        self.cpu.memptr = address.wrapping_add(1);
        self.write(address, value as u8);
        self.write(address.wrapping_add(1), high(value));
    }

    /// `ex (sp),rr`
    #[inline(always)]
    fn exchange_with_stack(&mut self, value: u16) -> u16 {
        let (sp, old) = (self.cpu.sp(), self.pop());
        self.bus.idle(sp.wrapping_add(1), 1);
        self.push(value);
        self.bus.idle(sp, 2);
        self.cpu.memptr = old;
        old
    }

    /// The read of a read-modify-write, with the clock in which the CPU works on it.
    #[inline(always)]
    fn read_to_modify(&mut self, address: u16) -> u8 {
        let value = self.bus.read(address);
        self.bus.idle(address, 1);
        value
    }

    #[inline(always)]
    fn jump(&mut self, address: u16) {
        (self.pc, self.cpu.memptr) = (address, address);
    }

    /// B, C, D, E, H, L, (HL) or A, by the low three bits of `field`.
    #[inline(always)]
    fn operand(&mut self, field: u8) -> u8 {
        match field & 7 {
            0 => high(self.cpu.bc()),
            1 => self.cpu.bc() as u8,
            2 => high(self.cpu.de()),
            3 => self.cpu.de() as u8,
            4 => high(self.cpu.hl()),
            5 => self.cpu.hl() as u8,
            6 => self.bus.read(self.cpu.hl()),
            _ => self.cpu.a(),
        }
    }

    #[inline(always)]
    fn set_operand(&mut self, field: u8, value: u8) {
        match field & 7 {
            0 => self.cpu.set_bc(join(value, self.cpu.bc() as u8)),
            1 => self.cpu.set_bc(join(high(self.cpu.bc()), value)),
            2 => self.cpu.set_de(join(value, self.cpu.de() as u8)),
            3 => self.cpu.set_de(join(high(self.cpu.de()), value)),
            4 => self.cpu.set_hl(join(value, self.cpu.hl() as u8)),
            5 => self.cpu.set_hl(join(high(self.cpu.hl()), value)),
            6 => self.write(self.cpu.hl(), value),
            _ => self.cpu.set_a(value),
        }
    }

    /// BC, DE, HL or SP, by bits 4 and 5 of the opcode.
    #[inline(always)]
    fn pair(&self, opcode: u8) -> u16 {
        match opcode >> 4 & 3 {
            0 => self.cpu.bc(),
            1 => self.cpu.de(),
            2 => self.cpu.hl(),
            _ => self.cpu.sp(),
        }
    }

    #[inline(always)]
    fn set_pair(&mut self, opcode: u8, value: u16) {
        match opcode >> 4 & 3 {
            0 => self.cpu.set_bc(value),
            1 => self.cpu.set_de(value),
            2 => self.cpu.set_hl(value),
            _ => self.cpu.set_sp(value),
        }
    }
}
