//! Which of the Next's devices a port reaches (the core's `zxnext.vhd`).
//!
//! Invariant: a device that NextRegs $82 to $85 turn off answers on no port.

use super::Next;
use super::registers::PORT_ENABLES;
use crate::sim::board::Board;
use crate::sim::chips::uart::TRANSMIT;
use crate::sim::{Decoder, Medium};

pub const REGISTER_SELECT: Decoder = Decoder::exactly(0x243B);
pub const REGISTER_DATA: Decoder = Decoder::exactly(0x253B);
pub const LAYER_2_PORT: Decoder = Decoder::exactly(0x123B);
pub const PORT_7FFD: Decoder = Decoder::new(0x8003, 0x0001);
pub const PORT_1FFD: Decoder = Decoder::new(0xF003, 0x1001);
pub const PORT_DFFD: Decoder = Decoder::new(0xF003, 0xD001);
pub const PORT_EFF7: Decoder = Decoder::new(0xF0FF, 0xE0F7);
pub const PLUS3_FLOATING_BUS: Decoder = Decoder::new(0xF003, 0x0001);
pub const ZXN_DMA: Decoder = Decoder::new(0xFF, 0x6B);
pub const ZILOG_DMA: Decoder = Decoder::new(0xFF, 0x0B);
pub const SOUND: Decoder = Decoder::new(0x8007, 0x8005);

/// The bit of the port enables for the DACs on ports $F1, $F3, $F9 and $FB.
const SOUNDRIVE_2: u32 = 18;

impl Next {
    /// The four registers as one number. The last has only four bits.
    pub(super) fn port_enables(&self) -> u32 {
        u32::from_le_bytes([0, 1, 2, 3].map(|offset| self.register(PORT_ENABLES + offset))) | 0xF000_0000
    }

    #[inline]
    pub(super) fn is_disabled(&self, port: u16) -> bool {
        let enables = self.port_enables();
        enables != u32::MAX && self.enabling_bit(port).is_some_and(|bit| enables >> bit & 1 == 0)
    }

    /// Two of the DACs outrank the paging ports.
    pub(super) fn is_dac_over_paging(&self, port: u16) -> bool {
        matches!(port & 0xFF, 0xF1 | 0xF9) && self.port_enables() >> SOUNDRIVE_2 & 1 != 0
    }

    pub(super) fn write_uart(&mut self, board: &mut Board, port: u16, value: u8) {
        const INTERRUPT_ENABLES: u8 = 0xC6;
        const WHEN_SENT: u8 = 0x44;
        match (port >> 8) as u8 {
            TRANSMIT if self.register(INTERRUPT_ENABLES) & WHEN_SENT != 0 => {
                board.fail_on_port(port, "the UART, with its interrupt")
            }
            // The wait for room in its buffer depends on the baud rate, and on what is connected.
            TRANSMIT => board.note_transfer(Medium::Uart),
            register => self.uart.write(register, value),
        }
    }

    fn enabling_bit(&self, port: u16) -> Option<u32> {
        Some(match port.to_be_bytes() {
            [_, 0xFF] => 0,
            _ if PORT_DFFD.matches(port) => 2,
            _ if PORT_1FFD.matches(port) => 3,
            _ if self.is_plus3_floating_bus(port) => 4,
            _ if PORT_7FFD.matches(port) => 1,
            _ if ZXN_DMA.matches(port) => 5,
            [_, 0x1F] => 6,
            [_, 0x37] => 7,
            [_, 0xE3] => 8,
            [0x10 | 0x11, 0x3B] => 10,
            [_, 0xE7 | 0xEB] => 11,
            [0x13..=0x16, 0x3B] => 12,
            [_, 0xDF] => 13,
            [_, 0x57 | 0x5B] | [0x30, 0x3B] => 14,
            _ if LAYER_2_PORT.matches(port) => 15,
            _ if SOUND.matches(port) => 16,
            [0xBF | 0xFF, 0x3B] => 24,
            _ if ZILOG_DMA.matches(port) => 25,
            _ if PORT_EFF7.matches(port) => 26,
            [0x18..=0x1F, 0x3B] => 27,
            _ => return None,
        })
    }
}

/// Stops the run if the port is that of a device which the simulator knows of but does not model.
pub fn refuse_unmodelled_device(board: &mut Board, port: u16) {
    let device = match port.to_be_bytes() {
        [0x10 | 0x11, 0x3B] => "the I2C bus",
        [_, 0xE3] => "the DivMMC",
        [_, 0xE7 | 0xEB] => "the SD card",
        _ => return,
    };
    board.fail_on_port(port, device);
}
