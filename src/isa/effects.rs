//! What each form reads and writes, and where it sends control.
//!
//! Invariant: the sets cover a branch both taken and not, and every pass of a block instruction. A test over every
//! opcode holds the CPU to them. They leave out PC, and the count in R and refresh address that every fetch has.

use super::{BusAddress, CycleKind, Flag, Form, Mnemonic, Operand, RegisterSet};
use crate::program::Register;

/// Where control goes after an instruction that is taken. See also [`Form::is_conditional`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Control {
    /// To the instruction that follows.
    Next,
    /// To the address that the instruction names: JP, JR and DJNZ.
    Jump,
    /// To an address in a register, or from a port: `jp (hl)` and `jp (c)`.
    IndirectJump,
    /// CALL and RST.
    Call,
    /// RET, RETI and RETN.
    Return,
    /// Back to itself: LDIR and the like.
    Repeat,
    Halt,
}

macro_rules! set {
    ($($member:expr),*) => { RegisterSet::EMPTY $(| $member)* };
}

impl Form {
    /// The registers and flags on which anything that it does can depend.
    pub fn reads(&self) -> RegisterSet {
        self.data_registers() | self.address_registers()
    }

    /// Those of them whose values it works with.
    pub fn data_registers(&self) -> RegisterSet {
        self.data_flow().0
    }

    /// Those of them that make the addresses of its memory and ports.
    pub fn address_registers(&self) -> RegisterSet {
        self.cycles(true).iter().map(|cycle| self.registers_behind(cycle.address)).collect()
    }

    /// The registers and flags that it can change. Those that it does not also read lose their old value.
    pub fn writes(&self) -> RegisterSet {
        self.data_flow().1
    }

    /// Whether it can read memory other than its own bytes. The stack counts.
    pub fn reads_memory(&self) -> bool {
        self.cycles(true)
            .iter()
            .any(|cycle| cycle.kind == CycleKind::Read && !matches!(cycle.address, BusAddress::Pc(_)))
    }

    /// Whether it can store to memory. The stack counts.
    pub fn writes_memory(&self) -> bool {
        self.has_cycle(CycleKind::Write)
    }

    /// The registers that make the address to which it stores.
    pub fn stores_through(&self) -> RegisterSet {
        let stores = self.cycles(true).iter().filter(|cycle| cycle.kind == CycleKind::Write);
        stores.map(|cycle| self.registers_behind(cycle.address)).collect()
    }

    pub fn reads_port(&self) -> bool {
        self.has_cycle(CycleKind::In)
    }

    /// NEXTREG uses no port, and does not count.
    pub fn writes_port(&self) -> bool {
        self.has_cycle(CycleKind::Out)
    }

    pub fn control(&self) -> Control {
        use Mnemonic::*;
        match self.mnemonic {
            Jp if !self.operands.contains(&Operand::Word) => Control::IndirectJump,
            Jp | Jr | Djnz => Control::Jump,
            Call | Rst => Control::Call,
            Ret | Reti | Retn => Control::Return,
            Halt => Control::Halt,
            _ if self.is_conditional() => Control::Repeat,
            _ => Control::Next,
        }
    }

    /// Whether it may either pass control on or go to the next instruction: it has a condition or a count.
    pub fn is_conditional(&self) -> bool {
        self.operands[0].is_condition() || self.cycles_taken != self.cycles_not_taken
    }

    fn has_cycle(&self, kind: CycleKind) -> bool {
        self.cycles(true).iter().any(|cycle| cycle.kind == kind)
    }

    fn registers_behind(&self, address: BusAddress) -> RegisterSet {
        match address {
            BusAddress::Pc(_) | BusAddress::Ir | BusAddress::Absolute(_) => set![],
            BusAddress::Bc | BusAddress::BcDecremented => set![Register::Bc],
            BusAddress::De => set![Register::De],
            BusAddress::Hl => set![Register::Hl],
            BusAddress::Sp(_) => set![Register::Sp],
            BusAddress::Indexed if self.operands.contains(&Operand::AtIx) => set![Register::Ix],
            BusAddress::Indexed => set![Register::Iy],
            BusAddress::Port => set![Register::A],
        }
    }

    /// What it reads, apart from the registers that make its addresses, and what it writes.
    fn data_flow(&self) -> (RegisterSet, RegisterSet) {
        use Flag::{Carry, HalfCarry, Subtract, Undocumented};
        use Mnemonic::*;
        use Register::{A, B, Bc, BcAlt, D, De, DeAlt, E, F, Hl, HlAlt, Iff, L, Sp};
        let [first, second, third] = self.operands.map(Operand::value_registers);
        let all_but_carry = set![F] - Carry;
        let carries = set![HalfCarry, Subtract, Carry, Undocumented];
        let copy_flags = set![HalfCarry, Flag::ParityOverflow, Subtract, Undocumented];
        match self.mnemonic {
            Nop | Halt => (set![], set![]),
            Ld if matches!(self.operands[1], Operand::I | Operand::R) => (second | Iff, first | all_but_carry),
            Ld => (second, first),
            Push => (first, set![Sp]),
            Pop => (set![], first | Sp),
            Ex => (first | second, first | second),
            Exx => (set![Bc, De, Hl, BcAlt, DeAlt, HlAlt], set![Bc, De, Hl, BcAlt, DeAlt, HlAlt]),

            Add if self.operands[0] == Operand::A => (first | second, first | F),
            Add if self.operands[1] == Operand::A => (first | second, first | Carry),
            Add if self.operands[1] == Operand::Word => (first, first),
            Add => (first | second, first | carries),
            Adc | Sbc => (first | second | Carry, first | F),
            Sub | And | Xor | Or | Neg => (first | A, set![A, F]),
            Cp | Test => (first | A, set![F]),
            Inc | Dec if self.operands[0].register().is_some_and(|pair| pair.maximum() > 0xFF) => (first, first),
            Inc | Dec => (first, first | all_but_carry),
            Daa => (set![A, HalfCarry, Subtract, Carry], set![A, F] - Subtract),
            Cpl => (set![A], (carries - Carry) | A),
            Scf => (set![A, Undocumented], carries),
            Ccf => (set![A, Undocumented, Carry], carries),

            Rlca | Rrca => (set![A], carries | A),
            Rla | Rra => (set![A, Carry], carries | A),
            // An indexed form can name a register that gets a copy of the result.
            Rlc | Rrc | Sla | Sra | Sll | Srl => (first, first | second | F),
            Rl | Rr => (first | Carry, first | second | F),
            Rld | Rrd => (set![A], all_but_carry | A),
            Bit => (second, all_but_carry),
            Res | Set => (second, second | third),

            Jp | Jr => (first, set![]),
            Djnz => (set![B], set![B]),
            Call | Ret | Rst => (first, set![Sp]),
            Reti | Retn => (set![Iff], set![Sp, Iff]),
            Di | Ei => (set![], set![Iff]),
            Im => (set![], set![Register::Im]),

            In if self.operands[1] == Operand::Port => (set![], first),
            In => (set![], (first - F) | all_but_carry),
            Out | Nextreg => (second, set![]),
            // A reaches the undocumented flags.
            Ldi | Ldd | Ldir | Lddr | Ldix | Lddx | Ldirx | Lddrx => (set![A, Bc], copy_flags | Bc | De | Hl),
            Ldpirx => (set![A, Bc], copy_flags | Bc | De),
            Cpi | Cpd | Cpir | Cpdr => (set![A, Bc], all_but_carry | Bc | Hl),
            Ini | Ind | Inir | Indr | Outi | Outd | Otir | Otdr => (set![], set![B, Hl, F]),

            Outinb => (set![], set![Hl, F]),
            Ldws => (set![], set![L, D, F]),
            Swapnib | Mirror => (set![A], set![A]),
            Bsla | Bsra | Bsrl | Bsrf | Brlc => (first | second, first),
            Mul => (set![De], set![De]),
            Pixeldn => (set![Hl], set![Hl]),
            Pixelad => (set![De], set![Hl]),
            Setae => (set![E], set![A]),
            // No R800 is simulated, so F is taken to be both read and written.
            Mulub => (first | second | F, set![Hl, F]),
            Muluw => (first | second | F, set![De, Hl, F]),
        }
    }
}

impl Operand {
    /// The register that it is, if it is one. `(hl)` is not.
    pub const fn register(self) -> Option<Register> {
        macro_rules! same_names {
            ($($name:ident)*) => { match self { $(Self::$name => Some(Register::$name),)* _ => None } };
        }
        same_names!(A B C D E H L I R F Ixh Ixl Iyh Iyl Af AfAlt Bc De Hl Sp Ix Iy)
    }

    /// The flag that it tests, if it is a condition.
    pub const fn flag(self) -> Option<Flag> {
        match self {
            Self::Nz | Self::Z => Some(Flag::Zero),
            Self::Nc | Self::Carry => Some(Flag::Carry),
            Self::Po | Self::Pe => Some(Flag::ParityOverflow),
            Self::P | Self::M => Some(Flag::Sign),
            _ => None,
        }
    }

    fn value_registers(self) -> RegisterSet {
        self.register().map(RegisterSet::from).or(self.flag().map(RegisterSet::from)).unwrap_or_default()
    }
}
