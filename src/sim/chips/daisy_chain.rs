//! The Next's sources of interrupts in hardware IM 2 (the core's `im2_device.vhd` and `im2_peripheral.vhd`).
//!
//! Invariant: a source stays in service until RETI. Until then it asks for nothing more, and holds back all below it.

/// Sources, as bits. A bit's number is its source's vector, and the lowest comes first.
pub type Sources = u16;

pub const LINE: Sources = 1;
pub const FIRST_CTC_CHANNEL: u32 = 3;
pub const FRAME: Sources = 1 << 11;

#[derive(Clone, Default)]
pub struct DaisyChain {
    /// Those that have fired since the program cleared them.
    fired: Sources,
    /// Those that wait or are in service.
    pending: Sources,
    in_service: Sources,
}

impl DaisyChain {
    pub fn note_fired(&mut self, sources: Sources) {
        self.fired |= sources;
    }

    pub fn request(&mut self, sources: Sources) {
        self.pending |= sources;
    }

    /// As outside hardware IM 2.
    pub fn drop_requests(&mut self) {
        self.pending = 0;
        self.in_service = 0;
    }

    pub fn pending(&self) -> Sources {
        self.pending
    }

    pub fn status(&self) -> Sources {
        self.fired | self.pending
    }

    pub fn clear_status(&mut self, sources: Sources) {
        self.fired &= !sources;
    }

    pub fn requests_interrupt(&self) -> bool {
        self.pending.trailing_zeros() < self.in_service.trailing_zeros()
    }

    pub fn is_in_service(&self) -> bool {
        self.in_service != 0
    }

    /// Gives the vector's number.
    pub fn acknowledge(&mut self) -> u8 {
        self.in_service |= first(self.pending);
        self.pending.trailing_zeros() as u8
    }

    pub fn return_from_interrupt(&mut self) {
        let ended = first(self.in_service);
        self.pending &= !ended;
        self.in_service &= !ended;
    }
}

fn first(sources: Sources) -> Sources {
    sources & sources.wrapping_neg()
}
