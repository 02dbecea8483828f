//! Firmware that lies in RAM, as the CPC's and the Ondra's do.
//!
//! Invariant: without a ROM, running an address that only the firmware would have filled stops the run.

use std::ops::Range;

use crate::program::{Address, Family};
use crate::sim::FaultKind;
use crate::sim::board::{Board, Intercepted};

/// The restarts and jump blocks that a family's firmware keeps in RAM.
pub fn firmware_addresses(family: Family) -> &'static [Range<u16>] {
    match family {
        Family::Cpc => &[0x0001..0x0039, 0xB900..0xBE00],
        Family::Ondra => &[0x0001..0x0039, 0x0066..0x0069],
        _ => &[],
    }
}

/// Whether the firmware belongs at `address`, and neither it nor the program has put anything there.
pub fn is_absent(board: &Board, address: u16) -> bool {
    let is_reserved = board.is_intercepted(address) && !board.is_rom(address);
    is_reserved && (0..3).all(|offset| board.peek(address + offset) == 0) || board.is_missing(address)
}

pub fn intercept(board: &Board, address: u16) -> Result<Intercepted, FaultKind> {
    if is_absent(board, address) { Err(FaultKind::Firmware(Address(address))) } else { Ok(Intercepted::Declined) }
}
