//! The Next's DMA, as far as a path has programmed it.
//!
//! Invariant: a transfer is timed only if this path gave its length. The chip is taken to be idle at first, with no
//! prescaler and no slower than its default timing; a path that changes that has no proof.

use super::obstacle::Refusal;
use crate::analysis::values::ByteSet;
use crate::sim::chips::dma::{Dma, HANDOVER, Parameter, byte_clocks};

/// The port through which it moves one byte more, as Zilog's chip does.
const ZILOG_PORT: u8 = 0x0B;
const QUICKEST_CYCLE: u32 = 2;
const DEFAULT_CYCLE: u32 = 3;

#[derive(Clone)]
pub struct Setup {
    chip: Dma,
    /// Whether each half of the length has been given, and whether it is only the most that it can be.
    has_length: [bool; 2],
    is_length_open: bool,
    /// For each half of the two addresses.
    is_address_known: [[bool; 2]; 2],
}

/// What the CPU has waited for.
pub struct Transfer {
    pub clocks: [u32; 2],
    pub is_to_port: bool,
    /// The lowest and highest address that it writes, if they are known.
    pub destination: Option<[u16; 2]>,
}

impl std::fmt::Debug for Setup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Setup").finish_non_exhaustive()
    }
}

impl Setup {
    pub fn new() -> Self {
        Self { chip: Dma::new(), has_length: [false; 2], is_length_open: false, is_address_known: [[false; 2]; 2] }
    }

    pub fn is_in_command(&self) -> bool {
        self.chip.expects().is_some()
    }

    /// `read_wait` is the most that a read of memory waits.
    pub fn write(&mut self, port: u8, values: ByteSet, read_wait: u32) -> Result<Option<Transfer>, Refusal> {
        let is_known = values.len() == 1;
        match self.chip.expects() {
            Some(Parameter::StartLow(end)) => self.is_address_known[end][0] = is_known,
            Some(Parameter::StartHigh(end)) => self.is_address_known[end][1] = is_known,
            Some(half @ (Parameter::LengthLow | Parameter::LengthHigh)) => {
                self.has_length[usize::from(matches!(half, Parameter::LengthHigh))] =
                    values != ByteSet::ALL || matches!(half, Parameter::LengthLow);
                self.is_length_open |= !is_known;
            }
            _ if is_known => {}
            _ => return Err(Refusal::Dma),
        }
        self.chip.write(values.iter().last().unwrap_or(0), port == ZILOG_PORT);
        if self.chip.prescaler() != 0 || self.chip.restarts() {
            return Err(Refusal::Dma);
        }
        if self.chip.is_enabled() { self.run(read_wait).map(Some) } else { Ok(None) }
    }

    fn run(&mut self, read_wait: u32) -> Result<Transfer, Refusal> {
        if self.has_length != [true; 2] {
            return Err(Refusal::Dma);
        }
        let is_address_known = self.is_address_known[self.chip.destination()] == [true; 2];
        let [(source, _), (destination, first)] = self.chip.take_byte();
        let mut count = 1;
        let mut ends = [first; 2];
        while self.chip.is_enabled() {
            let address = self.chip.take_byte()[1].1;
            ends = [ends[0].min(address), ends[1].max(address)];
            count += 1;
        }
        // What looks like the default may be a quicker timing from before this path.
        let [read, write] =
            [source, destination].map(|end| if end.clocks == DEFAULT_CYCLE { QUICKEST_CYCLE } else { end.clocks });
        let least = if self.is_length_open { 1 } else { count } * byte_clocks(read, write, 0, 0, 1);
        let most = count * byte_clocks(source.clocks, destination.clocks, read_wait, 0, 1);
        if source.clocks.max(destination.clocks) > DEFAULT_CYCLE {
            return Err(Refusal::Dma);
        }
        let destination_ends = Some(ends).filter(|_| is_address_known);
        Ok(Transfer {
            clocks: [least, most].map(|clocks| clocks + HANDOVER),
            is_to_port: destination.is_io,
            destination: destination_ends,
        })
    }
}
