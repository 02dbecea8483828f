//! The instruction set, grouped as in Zilog's manual.
//!
//! A row gives the opcode with its variable bits clear, the mnemonic, the operands, and the machine cycles that follow
//! the opcode fetches. The addresses of idle clocks are those on which Fuse's and SingleStepTests' bus traces agree.
//!
//! Invariant: the first row to claim an opcode has it, and the first opcode of a form is its canonical one. IX and IY
//! forms are not listed, since `expand.rs` derives them by the CPU's own rule.

use super::BusAddress::{self as Bus, Absolute, BcDecremented, Ir, Pc};
use super::Mnemonic::*;
use super::Operand::*;
use super::form::Prefix;
use super::{Cpu, Cycle, CycleKind, Mnemonic, Operand};

/// An operand that is always the same.
macro_rules! is {
    ($operand:expr) => {
        Field { shift: 0, choices: &[$operand] }
    };
}

pub(super) const GROUPS: &[Group] = &[
    Group { prefix: Prefix::None, cpu: Cpu::Z80, rows: UNPREFIXED },
    Group { prefix: Prefix::Cb, cpu: Cpu::Z80, rows: BITS },
    Group { prefix: Prefix::Ed, cpu: Cpu::Z80, rows: EXTENDED },
    Group { prefix: Prefix::EdExtension, cpu: Cpu::Z80N, rows: Z80N },
    Group { prefix: Prefix::EdExtension, cpu: Cpu::R800, rows: R800 },
];

#[rustfmt::skip]
const UNPREFIXED: &[Row] = &[
    // 8-bit loads
    row(0x40, Ld,   [REG_3, REG_0],              &[]),
    row(0x06, Ld,   [REG_3, is!(Byte)],          &[N]),
    row(0x46, Ld,   [REG_3, is!(AtHl)],          &[read(Bus::Hl)]),
    row(0x70, Ld,   [is!(AtHl), REG_0],          &[write(Bus::Hl)]),
    row(0x36, Ld,   [is!(AtHl), is!(Byte)],      &[N, write(Bus::Hl)]),
    row(0x0A, Ld,   [is!(A), is!(AtBc)],         &[read(Bus::Bc)]),
    row(0x1A, Ld,   [is!(A), is!(AtDe)],         &[read(Bus::De)]),
    row(0x3A, Ld,   [is!(A), is!(AtWord)],       &[N, N, read(Absolute(0))]),
    row(0x02, Ld,   [is!(AtBc), is!(A)],         &[write(Bus::Bc)]),
    row(0x12, Ld,   [is!(AtDe), is!(A)],         &[write(Bus::De)]),
    row(0x32, Ld,   [is!(AtWord), is!(A)],       &[N, N, write(Absolute(0))]),
    // 16-bit loads
    row(0x01, Ld,   [PAIR, is!(Word)],           &[N, N]),
    row(0x2A, Ld,   [is!(Hl), is!(AtWord)],      LOAD_WORD),
    row(0x22, Ld,   [is!(AtWord), is!(Hl)],      STORE_WORD),
    row(0xF9, Ld,   [is!(Sp), is!(Hl)],          &[idle(Ir, 2)]),
    row(0xC5, Push, [STACKED],                   PUSH),
    row(0xC1, Pop,  [STACKED],                   POP),
    // Exchanges
    row(0xEB, Ex,   [is!(De), is!(Hl)],          &[]),
    row(0x08, Ex,   [is!(Af), is!(AfAlt)],       &[]),
    row(0xD9, Exx,  [],                          &[]),
    row(0xE3, Ex,   [is!(AtSp), is!(Hl)],        EXCHANGE_STACK),
    // 8-bit arithmetic and logic
    row(0x80, Add,  [is!(A), REG_0],             &[]).and(&[(0x88, Adc), (0x98, Sbc)]),
    row(0xC6, Add,  [is!(A), is!(Byte)],         &[N]).and(&[(0xCE, Adc), (0xDE, Sbc)]),
    row(0x86, Add,  [is!(A), is!(AtHl)],         &[read(Bus::Hl)]).and(&[(0x8E, Adc), (0x9E, Sbc)]),
    row(0x90, Sub,  [REG_0],                     &[]).and(&[(0xA0, And), (0xA8, Xor), (0xB0, Or), (0xB8, Cp)]),
    row(0xD6, Sub,  [is!(Byte)],                 &[N]).and(&[(0xE6, And), (0xEE, Xor), (0xF6, Or), (0xFE, Cp)]),
    row(0x96, Sub,  [is!(AtHl)],                 &[read(Bus::Hl)])
        .and(&[(0xA6, And), (0xAE, Xor), (0xB6, Or), (0xBE, Cp)]),
    row(0x04, Inc,  [REG_3],                     &[]).and(&[(0x05, Dec)]),
    row(0x34, Inc,  [is!(AtHl)],                 MODIFY).and(&[(0x35, Dec)]),
    // General purpose and CPU control
    row(0x27, Daa,  [],                          &[]).and(&[(0x2F, Cpl), (0x37, Scf), (0x3F, Ccf)]),
    row(0x00, Nop,  [],                          &[]).and(&[(0x76, Halt), (0xF3, Di), (0xFB, Ei)]),
    // 16-bit arithmetic
    row(0x09, Add,  [is!(Hl), PAIR],             &[idle(Ir, 7)]),
    row(0x03, Inc,  [PAIR],                      &[idle(Ir, 2)]).and(&[(0x0B, Dec)]),
    // Rotates
    row(0x07, Rlca, [],                          &[]).and(&[(0x0F, Rrca), (0x17, Rla), (0x1F, Rra)]),
    // Jumps
    row(0xC3, Jp,   [is!(Word)],                 &[N, N]),
    row(0xC2, Jp,   [CONDITION, is!(Word)],      &[N, N]),
    row(0xE9, Jp,   [is!(Hl)],                   &[]),
    row(0x18, Jr,   [is!(Relative)],             &[N, idle(Pc(1), 5)]),
    row(0x20, Jr,   [ZERO_CARRY, is!(Relative)], &[N]).taken(&[idle(Pc(1), 5)]),
    row(0x10, Djnz, [is!(Relative)],             &[idle(Ir, 1), N]).taken(&[idle(Pc(1), 5)]),
    // Calls and returns
    row(0xCD, Call, [is!(Word)],                 &[N, N, idle(Pc(2), 1), PUSH_HIGH, PUSH_LOW]),
    row(0xC4, Call, [CONDITION, is!(Word)],      &[N, N]).taken(&[idle(Pc(2), 1), PUSH_HIGH, PUSH_LOW]),
    row(0xC9, Ret,  [],                          POP),
    row(0xC0, Ret,  [CONDITION],                 &[idle(Ir, 1)]).taken(POP),
    row(0xC7, Rst,  [RESTART],                   PUSH),
    // Input and output
    row(0xDB, In,   [is!(A), is!(Port)],         &[N, input(Bus::Port)]),
    row(0xD3, Out,  [is!(Port), is!(A)],         &[N, output(Bus::Port)]),
    // An index prefix that the next opcode ignores
    row(0xDD, Nop,  [],                          &[]).and(&[(0xFD, Nop)]),
];

#[rustfmt::skip]
const BITS: &[Row] = &[
    row(0x00, Rlc,  [REG_0],                     &[])
        .and(&[(0x08, Rrc), (0x10, Rl), (0x18, Rr), (0x20, Sla), (0x28, Sra), (0x30, Sll), (0x38, Srl)]),
    row(0x06, Rlc,  [is!(AtHl)],                 MODIFY)
        .and(&[(0x0E, Rrc), (0x16, Rl), (0x1E, Rr), (0x26, Sla), (0x2E, Sra), (0x36, Sll), (0x3E, Srl)]),
    row(0x40, Bit,  [BIT, REG_0],                &[]).and(&[(0x80, Res), (0xC0, Set)]),
    row(0x46, Bit,  [BIT, is!(AtHl)],            &[read(Bus::Hl), idle(Bus::Hl, 1)]),
    row(0x86, Res,  [BIT, is!(AtHl)],            MODIFY).and(&[(0xC6, Set)]),
];

#[rustfmt::skip]
const EXTENDED: &[Row] = &[
    // Loads
    row(0x47, Ld,   [is!(I), is!(A)],            &[idle(Ir, 1)]),
    row(0x4F, Ld,   [is!(R), is!(A)],            &[idle(Ir, 1)]),
    row(0x57, Ld,   [is!(A), Field { shift: 3, choices: &[I, R] }], &[idle(Ir, 1)]),
    row(0x4B, Ld,   [PAIR, is!(AtWord)],         LOAD_WORD),
    row(0x43, Ld,   [is!(AtWord), PAIR],         STORE_WORD),
    // Block transfers and searches
    row(0xA0, Ldi,  [],                          COPY).and(&[(0xA8, Ldd)]),
    row(0xB0, Ldir, [],                          COPY).taken(&[idle(Bus::De, 5)]).and(&[(0xB8, Lddr)]),
    row(0xA1, Cpi,  [],                          SEARCH).and(&[(0xA9, Cpd)]),
    row(0xB1, Cpir, [],                          SEARCH).taken(&[idle(Bus::Hl, 5)]).and(&[(0xB9, Cpdr)]),
    // Arithmetic and rotates
    row(0x44, Neg,  [],                          &[]).ignoring(0x38),
    row(0x42, Sbc,  [is!(Hl), PAIR],             &[idle(Ir, 7)]).and(&[(0x4A, Adc)]),
    row(0x67, Rrd,  [],                          &[read(Bus::Hl), idle(Bus::Hl, 4), write(Bus::Hl)])
        .and(&[(0x6F, Rld)]),
    // Interrupts
    row(0x46, Im,   [Field { shift: 3, choices: &[Const(0), Const(0), Const(1), Const(2)] }], &[]).ignoring(0x20),
    row(0x4D, Reti, [],                          POP),
    row(0x45, Retn, [],                          POP).ignoring(0x38),
    // Input and output
    row(0x40, In,   [REG_3, is!(AtC)],           &[input(Bus::Bc)]),
    row(0x70, In,   [is!(F), is!(AtC)],          &[input(Bus::Bc)]),
    row(0x41, Out,  [is!(AtC), REG_3],           &[output(Bus::Bc)]),
    row(0x71, Out,  [is!(AtC), is!(Const(0))],   &[output(Bus::Bc)]),
    row(0xA2, Ini,  [],                          BLOCK_IN).and(&[(0xAA, Ind)]),
    row(0xB2, Inir, [],                          BLOCK_IN).taken(&[idle(Bus::Hl, 5)]).and(&[(0xBA, Indr)]),
    row(0xA3, Outi, [],                          BLOCK_OUT).and(&[(0xAB, Outd)]),
    row(0xB3, Otir, [],                          BLOCK_OUT).taken(&[idle(BcDecremented, 5)]).and(&[(0xBB, Otdr)]),
    // Empty slots
    row(0x00, Nop,  [],                          &[]).ignoring(0xFF),
];

/// The order and number of bus cycles are those of the Next's T80N core 3.02, surplus reads included.
#[rustfmt::skip]
const Z80N: &[Row] = &[
    row(0x23, Swapnib, [],                       &[]).and(&[(0x93, Pixeldn), (0x94, Pixelad), (0x95, Setae)]),
    row(0x24, Mirror,  [is!(A)],                 &[]),
    row(0x27, Test,    [is!(Byte)],              &[N]),
    row(0x28, Bsla,    [is!(De), is!(B)],        &[]).and(&[(0x29, Bsra), (0x2A, Bsrl), (0x2B, Bsrf), (0x2C, Brlc)]),
    row(0x30, Mul,     [is!(D), is!(E)],         &[]),
    row(0x31, Add,     [SUM, is!(A)],            &[]),
    row(0x34, Add,     [SUM, is!(Word)],         &[N, N, idle(Pc(3), 2)]),
    row(0x8A, Push,    [is!(WordBigEndian)],     &[N, PUSH_HIGH, N, PUSH_LOW, N]),
    row(0x90, Outinb,  [],                       &[idle(Ir, 1), read(Bus::Hl), output(Bus::Bc)]),
    row(0x91, Nextreg, [is!(Byte), is!(Byte)],   &[N, N, read(Pc(4)), read(Pc(4))]),
    row(0x92, Nextreg, [is!(Byte), is!(A)],      &[N, read(Pc(3)), read(Pc(3))]),
    row(0x98, Jp,      [is!(AtC)],               &[input(Bus::Bc), idle(Bus::Bc, 1)]),
    row(0xA5, Ldws,    [],                       &[read(Bus::Hl), write(Bus::De)]),
    // A byte equal to A turns the write into a read. $B6 has no name, but the core runs it as a repeating copy.
    row(0xA4, Ldix,    [],                       COPY).and(&[(0xAC, Lddx)]),
    row(0xB4, Ldirx,   [],                       COPY).taken(&[idle(Bus::De, 5)])
        .and(&[(0xBC, Lddrx), (0xB7, Ldpirx), (0xB6, Ldirx)]),
];

const R800: &[Row] = &[
    row(0xC1, Mulub, [is!(A), Field { shift: 3, choices: &[B, C, D, E] }], &[]),
    row(0xC3, Muluw, [is!(Hl), Field { shift: 4, choices: &[Bc, None, None, Sp] }], &[]),
];

pub(super) const REG_0: Field = Field { shift: 0, choices: &[B, C, D, E, H, L, None, A] };
const REG_3: Field = Field { shift: 3, ..REG_0 };
const PAIR: Field = Field { shift: 4, choices: &[Bc, De, Hl, Sp] };
const STACKED: Field = Field { shift: 4, choices: &[Bc, De, Hl, Af] };
const SUM: Field = Field { shift: 0, choices: &[Hl, De, Bc] };
const CONDITION: Field = Field { shift: 3, choices: &[Nz, Z, Nc, Carry, Po, Pe, P, M] };
const ZERO_CARRY: Field = Field { shift: 3, choices: &[Nz, Z, Nc, Carry] };
const BIT: Field =
    Field { shift: 3, choices: &[Const(0), Const(1), Const(2), Const(3), Const(4), Const(5), Const(6), Const(7)] };
const RESTART: Field = Field {
    shift: 3,
    choices: &[Const(0), Const(8), Const(16), Const(24), Const(32), Const(40), Const(48), Const(56)],
};

/// Reads the instruction's next byte. Expansion gives it its offset.
const N: Cycle = read(Pc(0));
const PUSH_HIGH: Cycle = write(Bus::Sp(-1));
const PUSH_LOW: Cycle = write(Bus::Sp(-2));
const PUSH: &[Cycle] = &[idle(Ir, 1), PUSH_HIGH, PUSH_LOW];
const POP: &[Cycle] = &[read(Bus::Sp(0)), read(Bus::Sp(1))];
const LOAD_WORD: &[Cycle] = &[N, N, read(Absolute(0)), read(Absolute(1))];
const STORE_WORD: &[Cycle] = &[N, N, write(Absolute(0)), write(Absolute(1))];
const MODIFY: &[Cycle] = &[read(Bus::Hl), idle(Bus::Hl, 1), write(Bus::Hl)];
const COPY: &[Cycle] = &[read(Bus::Hl), write(Bus::De), idle(Bus::De, 2)];
const SEARCH: &[Cycle] = &[read(Bus::Hl), idle(Bus::Hl, 5)];
const BLOCK_IN: &[Cycle] = &[idle(Ir, 1), input(Bus::Bc), write(Bus::Hl)];
const BLOCK_OUT: &[Cycle] = &[idle(Ir, 1), read(Bus::Hl), output(BcDecremented)];
const EXCHANGE_STACK: &[Cycle] =
    &[POP[0], POP[1], idle(Bus::Sp(1), 1), write(Bus::Sp(1)), write(Bus::Sp(0)), idle(Bus::Sp(0), 2)];

pub(super) struct Group {
    pub prefix: Prefix,
    pub cpu: Cpu,
    pub rows: &'static [Row],
}

pub(super) struct Row {
    pub first: (u8, Mnemonic),
    /// More opcodes with the same operands and cycles.
    pub others: &'static [(u8, Mnemonic)],
    pub fields: [Field; 2],
    /// Opcode bits that the CPU does not decode.
    pub ignored: u8,
    pub cycles: &'static [Cycle],
    pub taken: &'static [Cycle],
}

/// The operands that some bits of the opcode choose between. `None` marks a gap.
#[derive(Clone, Copy)]
pub(super) struct Field {
    pub shift: u8,
    pub choices: &'static [Operand],
}

const fn row<const N: usize>(opcode: u8, mnemonic: Mnemonic, given: [Field; N], cycles: &'static [Cycle]) -> Row {
    let fields = [if N > 0 { given[0] } else { is!(None) }, if N > 1 { given[1] } else { is!(None) }];
    Row { first: (opcode, mnemonic), others: &[], fields, ignored: 0, cycles, taken: &[] }
}

impl Row {
    const fn and(self, others: &'static [(u8, Mnemonic)]) -> Self {
        Self { others, ..self }
    }

    const fn taken(self, taken: &'static [Cycle]) -> Self {
        Self { taken, ..self }
    }

    const fn ignoring(self, ignored: u8) -> Self {
        Self { ignored, ..self }
    }
}

pub(super) const fn read(address: Bus) -> Cycle {
    CycleKind::Read.at(address)
}

const fn write(address: Bus) -> Cycle {
    CycleKind::Write.at(address)
}

const fn input(address: Bus) -> Cycle {
    CycleKind::In.at(address)
}

const fn output(address: Bus) -> Cycle {
    CycleKind::Out.at(address)
}

pub(super) const fn idle(address: Bus, clocks: u8) -> Cycle {
    Cycle { kind: CycleKind::Idle, address, clocks }
}
