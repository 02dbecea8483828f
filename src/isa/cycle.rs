//! Machine cycles: what the bus does, where, and for how long.
//!
//! Invariant: lengths are those of a Z80 that never waits. Each target adds its own waits to them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cycle {
    pub kind: CycleKind,
    pub address: BusAddress,
    pub clocks: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CycleKind {
    /// An opcode or prefix is read (M1).
    Fetch,
    Read,
    Write,
    /// Internal work. An address stays on the bus, and a Spectrum contends each clock by it.
    Idle,
    In,
    Out,
}

/// What is on the address bus, in terms of the registers as they were before the instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BusAddress {
    /// This byte of the instruction.
    Pc(u8),
    /// I in the high byte and R in the low.
    Ir,
    Bc,
    /// BC once B has been decremented, as block outputs use it.
    BcDecremented,
    De,
    Hl,
    /// SP plus this.
    Sp(i8),
    /// The `(nn)` operand plus this.
    Absolute(u8),
    /// IX or IY plus the displacement.
    Indexed,
    /// A in the high byte and the `(n)` operand in the low.
    Port,
}

impl CycleKind {
    /// The length of one such cycle; for `Idle`, of one clock of it.
    pub const fn clocks(self) -> u8 {
        match self {
            Self::Fetch | Self::In | Self::Out => 4,
            Self::Read | Self::Write => 3,
            Self::Idle => 1,
        }
    }

    pub(super) const fn at(self, address: BusAddress) -> Cycle {
        Cycle { kind: self, address, clocks: self.clocks() }
    }
}
