//! Tells, before an instruction runs, that all its cycles will be plain ones.
//!
//! The handler then has no code for contention or watches, which is most of its code, and so saves none of the host's
//! registers. Its twin takes the other cases.
//!
//! Invariant: both handlers are made from the same source, so a wrong answer here costs only time.

use super::{Bus, Core};

/// The cycles of an opcode, after its fetch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Reach {
    operand_bytes: u8,
    data: Data,
    idles: Idles,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Data {
    None,
    Reads(Pointer),
    Writes(Pointer),
    Modifies,
    ReadsWord,
    WritesWord,
    Pops,
    Pushes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pointer {
    Bc,
    De,
    Hl,
    Operand,
}

/// The address that is on the bus in its idle clocks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Idles {
    Never,
    OnRefresh,
    OnOperand,
    OnBoth,
}

impl Reach {
    pub const NOTHING: Self = Self { operand_bytes: 0, data: Data::None, idles: Idles::Never };
}

/// For an opcode with no prefix. One whose handler is small anyway, or is seldom run, has `NOTHING`.
pub const fn reach(opcode: u8) -> Reach {
    use Pointer::{Bc, De, Hl, Operand};
    let (operand_bytes, data, idles) = match opcode {
        0x76 => return Reach::NOTHING,
        0x02 => (0, Data::Writes(Bc), Idles::Never),
        0x12 => (0, Data::Writes(De), Idles::Never),
        0x0A => (0, Data::Reads(Bc), Idles::Never),
        0x1A => (0, Data::Reads(De), Idles::Never),
        0x22 => (2, Data::WritesWord, Idles::Never),
        0x2A => (2, Data::ReadsWord, Idles::Never),
        0x32 => (2, Data::Writes(Operand), Idles::Never),
        0x3A => (2, Data::Reads(Operand), Idles::Never),
        0x34 | 0x35 => (0, Data::Modifies, Idles::Never),
        0x36 => (1, Data::Writes(Hl), Idles::Never),
        0x70..=0x77 => (0, Data::Writes(Hl), Idles::Never),
        0x40..=0xBF if opcode & 7 == 6 => (0, Data::Reads(Hl), Idles::Never),
        0x10 => (1, Data::None, Idles::OnBoth),
        0x18 | 0x20 | 0x28 | 0x30 | 0x38 => (1, Data::None, Idles::OnOperand),
        0x01 | 0x11 | 0x21 | 0x31 | 0xC3 => (2, Data::None, Idles::Never),
        0xC1 | 0xD1 | 0xE1 | 0xF1 | 0xC9 => (0, Data::Pops, Idles::Never),
        0xC5 | 0xD5 | 0xE5 | 0xF5 => (0, Data::Pushes, Idles::OnRefresh),
        0xCD => (2, Data::Pushes, Idles::OnOperand),
        0x09 | 0x19 | 0x29 | 0x39 => (0, Data::None, Idles::OnRefresh),
        _ => match opcode & 0xC7 {
            0x06 | 0xC6 => (1, Data::None, Idles::Never),
            0xC0 => (0, Data::Pops, Idles::OnRefresh),
            0xC2 => (2, Data::None, Idles::Never),
            0xC4 => (2, Data::Pushes, Idles::OnOperand),
            _ => return Reach::NOTHING,
        },
    };
    Reach { operand_bytes, data, idles }
}

/// Whether an opcode after `DD` or `FD` reads `(IX+d)`, and whether it writes it. `None` if it does neither.
pub const fn indexed_reach(opcode: u8) -> Option<(bool, bool)> {
    match opcode {
        0x34 | 0x35 => Some((true, true)),
        0x70..=0x75 | 0x77 => Some((false, true)),
        0x40..=0xBF if opcode & 7 == 6 => Some((true, false)),
        _ => None,
    }
}

impl<B: Bus> Core<'_, B> {
    /// The opcode is still to be fetched.
    #[inline(always)]
    pub(super) fn is_plain_indexed(&self, index: u16, (reads, writes): (bool, bool)) -> bool {
        let Self { bus, pc, .. } = self;
        let (Some([_]), Some([offset])) = (bus.peek_plainly(*pc), bus.peek_plainly(pc.wrapping_add(1))) else {
            return false;
        };
        let address = index.wrapping_add_signed((offset as i8).into());
        bus.idles_plainly(pc.wrapping_add(1))
            && (!reads || bus.peek_plainly::<1>(address).is_some())
            && (!writes || bus.writes_plainly::<1>(address))
            && (!(reads && writes) || bus.idles_plainly(address))
    }

    #[inline(always)]
    pub(super) fn is_plain(&self, Reach { operand_bytes, data, idles }: Reach) -> bool {
        let Self { cpu, bus, pc } = self;
        let operand = match operand_bytes {
            0 => Some(0),
            1 => bus.peek_plainly::<1>(*pc).map(|_| 0),
            _ => bus.peek_plainly(*pc).map(u16::from_le_bytes),
        };
        let Some(operand) = operand else { return false };
        let address = |pointer| match pointer {
            Pointer::Bc => cpu.bc(),
            Pointer::De => cpu.de(),
            Pointer::Hl => cpu.hl(),
            Pointer::Operand => operand,
        };
        let is_data_plain = match data {
            Data::None => true,
            Data::Reads(pointer) => bus.peek_plainly::<1>(address(pointer)).is_some(),
            Data::Writes(pointer) => bus.writes_plainly::<1>(address(pointer)),
            Data::Modifies => {
                bus.peek_plainly::<1>(cpu.hl()).is_some()
                    && bus.idles_plainly(cpu.hl())
                    && bus.writes_plainly::<1>(cpu.hl())
            }
            Data::ReadsWord => bus.peek_plainly::<2>(operand).is_some(),
            Data::WritesWord => bus.writes_plainly::<1>(operand) && bus.writes_plainly::<1>(operand.wrapping_add(1)),
            Data::Pops => bus.peek_plainly::<2>(cpu.sp()).is_some(),
            Data::Pushes => bus.writes_plainly::<2>(cpu.sp().wrapping_sub(2)),
        };
        let last_operand_byte = pc.wrapping_add(operand_bytes.into()).wrapping_sub(1);
        is_data_plain
            && (!matches!(idles, Idles::OnRefresh | Idles::OnBoth) || bus.idles_plainly(super::join(cpu.i, cpu.r())))
            && (!matches!(idles, Idles::OnOperand | Idles::OnBoth) || bus.idles_plainly(last_operand_byte))
    }
}
