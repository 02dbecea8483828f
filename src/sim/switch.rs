//! The writes to ports and NextRegs that can change what the CPU sees, or how long it takes.
//!
//! Invariant: each machine decodes its ports with the same [`Decoder`]s that it declares here, and a write that is not
//! declared changes no paging, wait, contention or stall. A test over every port and NextReg holds the machines to that.

/// Sets of 8K slots.
pub(super) const ALL_SLOTS: u8 = 0xFF;
pub(super) const LOWEST_16K: u8 = 0x03;
pub(super) const HIGHEST_16K: u8 = 0xC0;

/// A machine's switches, as it is now set up. One write can match several.
#[derive(Clone, Debug, Default)]
pub struct Switches {
    pub ports: Vec<Switch>,
    pub next_registers: Vec<Switch>,
    /// The ports that act when they are read, with whatever value is then on the bus.
    pub port_reads: Vec<Switch>,
    /// The bits of its registers that decide the paging, now or after later writes. They serve only for comparing.
    pub latches: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch {
    /// The ports, or NextReg numbers, that reach it.
    pub address: Decoder,
    /// The values for which it has this effect.
    pub value: Decoder,
    /// The bits of the address on which the outcome can depend. Other devices may look at more than it does.
    pub decisive_bits: u16,
    pub effect: Effect,
}

/// Selects the numbers that have `pattern` under `mask`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decoder {
    pub mask: u16,
    pub pattern: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Pages(Paging),
    /// Chooses the page of this one slot, whatever was there: the Next's MMU.
    MapsSlot(u8),
    /// Pages nothing, but may change what later writes to this [group](Paging::group) do: the Plus's lock.
    Unlocks(u8),
    /// Changes the CPU's speed or its contention at once.
    Speed,
    /// Resets the machine, or changes its timing from the next frame on.
    Frame,
    /// Pages, and switches the picture for which the CPU stands still.
    Stall,
    Dma,
    /// Starts or changes a copper list that writes other switches.
    Copper,
    /// Chooses the NextReg that [`WritesNextRegister`](Self::WritesNextRegister) reaches.
    SelectsNextRegister,
    WritesNextRegister,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Paging {
    /// The 8K slots that it can change, as bits.
    pub slots: u8,
    /// Those in which it still has a say after [`Effect::MapsSlot`].
    pub lasting: u8,
    /// One bit. What a write does can depend on earlier writes to its group, and on no others.
    pub group: u8,
}

impl Decoder {
    pub const ANY: Self = Self::new(0, 0);

    pub const fn new(mask: u16, pattern: u16) -> Self {
        Self { mask, pattern }
    }

    pub const fn exactly(number: u16) -> Self {
        Self::new(0xFFFF, number)
    }

    #[inline]
    pub fn matches(self, number: impl Into<u16>) -> bool {
        number.into() & self.mask == self.pattern
    }
}

impl Switch {
    pub(super) fn new(address: Decoder, effect: Effect) -> Self {
        Self { address, value: Decoder::ANY, decisive_bits: address.mask, effect }
    }

    pub(super) fn paging(address: Decoder, slots: u8, group: u8) -> Self {
        Self::new(address, Effect::Pages(Paging { slots, lasting: slots, group }))
    }

    pub(super) fn for_values(self, value: Decoder) -> Self {
        Self { value, ..self }
    }

    pub fn matches(&self, address: u16, value: u8) -> bool {
        self.address.matches(address) && self.value.matches(value)
    }
}
