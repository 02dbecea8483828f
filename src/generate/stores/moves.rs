//! The instructions that the search chooses from, what they cost, and what they do to the registers.
//!
//! Invariant: a register holds either a known byte or [`UNKNOWN`], which equals no byte.

use crate::isa::{Instruction, Mnemonic, Operand};
use crate::target::Target;

pub const UNKNOWN: u16 = 0x100;

/// Pairs are numbered from 0: BC, DE, HL, BC', DE', HL', IX, IY, AF. Pair `n` has high byte `2n` and low byte `2n + 1`.
pub const HL: u8 = 2;
pub const IX: u8 = 6;
pub const IY: u8 = 7;
pub const AF: u8 = 8;
pub const A: u8 = 2 * AF;
pub const F: u8 = A + 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Exx,
    Copy {
        to: u8,
        from: u8,
    },
    /// INC or DEC.
    Step {
        byte: u8,
        up: bool,
    },
    StepPair {
        pair: u8,
        up: bool,
    },
    StepSp {
        up: bool,
    },
    Load {
        byte: u8,
        value: u8,
    },
    LoadPair {
        pair: u8,
        value: u16,
    },
    LoadSp(u16),
    Push(u8),
    PopAf,
    /// `ld (nn),rr`
    Put {
        pair: u8,
        address: u16,
    },
    PutA(u16),
    /// `ld (hl),r`
    PutAtHl(u8),
    /// `ld (hl),n`
    SetAtHl(u8),
}

const KINDS: usize = 16;

impl Op {
    pub fn instruction(self) -> Instruction {
        use {Mnemonic::*, Operand::*};
        let pair = |pair: u8| [Bc, De, Hl, Bc, De, Hl, Ix, Iy, Af][usize::from(pair)];
        let byte = |byte: u8| [B, C, D, E, H, L].get(usize::from(byte)).copied().unwrap_or(A);
        let step = |up| if up { Inc } else { Dec };
        let (mnemonic, operands, value) = match self {
            Self::Exx => (Exx, [None, None], Option::None),
            Self::Copy { to, from } => (Ld, [byte(to), byte(from)], Option::None),
            Self::Step { byte: it, up } => (step(up), [byte(it), None], Option::None),
            Self::StepPair { pair: it, up } => (step(up), [pair(it), None], Option::None),
            Self::StepSp { up } => (step(up), [Sp, None], Option::None),
            Self::Load { byte: it, value } => (Ld, [byte(it), Byte], Some(value.into())),
            Self::LoadPair { pair: it, value } => (Ld, [pair(it), Word], Some(value)),
            Self::LoadSp(value) => (Ld, [Sp, Word], Some(value)),
            Self::Push(it) => (Push, [pair(it), None], Option::None),
            Self::PopAf => (Pop, [Af, None], Option::None),
            Self::Put { pair: it, address } => (Ld, [AtWord, pair(it)], Some(address)),
            Self::PutA(address) => (Ld, [AtWord, A], Some(address)),
            Self::PutAtHl(it) => (Ld, [AtHl, byte(it)], Option::None),
            Self::SetAtHl(value) => (Ld, [AtHl, Byte], Some(value.into())),
        };
        Instruction::new(mnemonic, &operands, value.map(i32::from).as_slice()).expect("every op is an instruction")
    }

    /// Ops of one kind cost the same.
    #[inline]
    fn kind(self) -> usize {
        match self {
            Self::Exx => 0,
            Self::Copy { .. } => 1,
            Self::Step { .. } => 2,
            Self::StepPair { .. } | Self::StepSp { .. } => 3,
            Self::Load { .. } => 4,
            Self::LoadPair { pair: IX | IY, .. } => 5,
            Self::LoadPair { .. } => 6,
            Self::LoadSp(_) => 7,
            Self::Push(IX | IY) => 8,
            Self::Push(_) => 9,
            Self::PopAf => 10,
            Self::Put { pair: HL, .. } => 11,
            Self::Put { .. } => 12,
            Self::PutA(_) => 13,
            Self::PutAtHl(_) => 14,
            Self::SetAtHl(_) => 15,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Price {
    pub time: u32,
    pub bytes: u32,
}

pub struct Prices([Price; KINDS]);

impl Prices {
    pub fn new(target: &Target) -> Self {
        use Op::*;
        let pair = 0;
        let byte = 0;
        let up = true;
        let address = 0;
        #[rustfmt::skip]
        let examples = [
            Exx, Copy { to: 0, from: 1 }, Step { byte, up }, StepSp { up }, Load { byte, value: 0 },
            LoadPair { pair: IX, value: 0 }, LoadPair { pair, value: 0 }, LoadSp(0), Push(IX), Push(pair), PopAf,
            Put { pair: HL, address }, Put { pair, address }, PutA(address), PutAtHl(byte), SetAtHl(0),
        ];
        let mut prices = [Price::default(); KINDS];
        for op in examples {
            let form = op.instruction().form;
            prices[op.kind()] = Price { time: target.cost(form).taken.0 as u32, bytes: form.length().into() };
        }
        Self(prices)
    }

    #[inline]
    pub fn of(&self, op: Op) -> Price {
        self.0[op.kind()]
    }

    pub fn push(&self) -> Price {
        self.of(Op::Push(0))
    }

    pub fn load(&self) -> Price {
        self.of(Op::LoadPair { pair: 0, value: 0 })
    }

    pub fn jump(&self) -> Price {
        self.of(Op::LoadSp(0))
    }
}

/// The CPU at a point in the code, and what getting there has cost.
#[derive(Clone, Copy)]
pub struct Registers {
    pub bytes: [u16; 18],
    pub sp: Option<u16>,
    pub is_swapped: bool,
    pub spent: Price,
}

impl Registers {
    pub fn new(sp: Option<u16>) -> Self {
        Self { bytes: [UNKNOWN; 18], sp, is_swapped: false, spent: Price::default() }
    }

    #[inline]
    pub fn byte(&self, byte: u8) -> u16 {
        self.bytes[usize::from(byte)]
    }

    #[inline]
    pub fn pair(&self, pair: u8) -> Option<u16> {
        let (high, low) = (self.byte(2 * pair), self.byte(2 * pair + 1));
        ((high | low) < UNKNOWN).then_some(high << 8 | low)
    }

    /// Whether A or a byte of BC, DE or HL has this value.
    #[inline]
    pub fn has(&self, value: u16) -> bool {
        self.bytes[..6].iter().fold(self.byte(A) == value, |has, &byte| has | (byte == value))
    }

    /// `pushed` is the word at SP, for POP.
    #[inline(always)]
    pub fn apply(&mut self, op: Op, prices: &Prices, pushed: u16) {
        let price = prices.of(op);
        self.spent = Price { time: self.spent.time + price.time, bytes: self.spent.bytes + price.bytes };
        let stepped = |value: u16, up: bool| if up { value.wrapping_add(1) } else { value.wrapping_sub(1) };
        match op {
            Op::Exx => {
                let (main, other) = self.bytes[..12].split_at_mut(6);
                main.swap_with_slice(other);
                self.is_swapped ^= true;
            }
            Op::Copy { to, from } => self.bytes[usize::from(to)] = self.byte(from),
            Op::Step { byte, up } => {
                self.bytes[usize::from(byte)] = stepped(self.byte(byte), up) & 0xFF;
                self.bytes[usize::from(F)] = UNKNOWN;
            }
            Op::StepPair { pair, up } => self.set_pair(pair, stepped(self.pair(pair).unwrap_or(0), up)),
            Op::StepSp { up } => self.sp = self.sp.map(|sp| stepped(sp, up)),
            Op::Load { byte, value } => self.bytes[usize::from(byte)] = value.into(),
            Op::LoadPair { pair, value } => self.set_pair(pair, value),
            Op::LoadSp(value) => self.sp = Some(value),
            Op::Push(_) => self.sp = self.sp.map(|sp| sp.wrapping_sub(2)),
            Op::PopAf => {
                self.set_pair(AF, pushed);
                self.sp = self.sp.map(|sp| sp.wrapping_add(2));
            }
            Op::Put { .. } | Op::PutA(_) | Op::PutAtHl(_) | Op::SetAtHl(_) => {}
        }
    }

    #[inline]
    fn set_pair(&mut self, pair: u8, value: u16) {
        (self.bytes[usize::from(2 * pair)], self.bytes[usize::from(2 * pair + 1)]) = (value >> 8, value & 0xFF);
    }
}
