//! What a target file says about each family's own hardware.
//!
//! Invariant: only figures and choices live here. What the hardware does with them is the simulator's business.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Contention, Timing};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spectrum {
    pub paging: Paging,
    pub floating_bus: FloatingBus,
    pub ay: bool,
    /// Whether running $3Dxx pages in TR-DOS.
    #[serde(default)]
    pub beta_disk: bool,
    /// When the ULA reads a pixel byte, its attribute, the next pixel byte and its attribute, counted from the time
    /// at which the first of them is shown.
    pub fetches: [u32; 4],
    /// The border's colour can change once in this many clocks.
    pub border_step: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Paging {
    None,
    /// Port $7FFD.
    #[serde(rename = "128k")]
    Zx128,
    /// Ports $7FFD and $1FFD.
    Plus3,
}

/// What a port that nothing answers reads as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FloatingBus {
    /// Always $FF.
    None,
    /// The byte that the ULA is fetching.
    Ula,
    /// The latest byte fetched, with bit 0 set, and only on some ports.
    Plus3,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Next {
    pub mhz: f64,
    pub hz: u32,
    pub timing: NextTiming,
    pub contention: bool,
    pub(super) timings: BTreeMap<NextTiming, Timing>,
    pub(super) at_60_hz: BTreeMap<NextTiming, ShortFrame>,
}

/// The machine whose frame the Next imitates, numbered as in NextReg $03.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NextTiming {
    #[serde(rename = "48k")]
    Zx48 = 1,
    #[serde(rename = "128k")]
    Zx128,
    Plus3,
    Pentagon,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ShortFrame {
    lines: u32,
    first_pixel: u32,
}

impl NextTiming {
    pub const ALL: [Self; 4] = [Self::Zx48, Self::Zx128, Self::Plus3, Self::Pentagon];
}

impl Next {
    /// The CPU's clock as a multiple of 3.5 MHz.
    pub fn speed(&self) -> u32 {
        (self.mhz / 3.5) as u32
    }

    /// The clocks that each memory read waits at a speed.
    pub fn read_wait(speed: u32) -> u32 {
        (speed == 8).into()
    }

    /// The frame in one of the machine's modes, in CPU clocks at `speed` times 3.5 MHz.
    pub fn timing_in(&self, mode: NextTiming, at_60_hz: bool, contended: bool, speed: u32) -> Timing {
        let mut timing = self.timings[&mode].clone();
        if let Some(short) = self.at_60_hz.get(&mode).filter(|_| at_60_hz) {
            (timing.lines, timing.first_pixel) = (short.lines, short.first_pixel);
        }
        if !contended || speed > 1 {
            timing.contention = Contention::default();
        }
        Timing { line: timing.line * speed, first_pixel: timing.first_pixel * speed, ..timing }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cpc {
    /// Of 16K each.
    pub ram_banks: u8,
    /// Whether it has the ASIC and a cartridge slot.
    #[serde(default)]
    pub plus: bool,
    /// Whether it has a disc controller.
    #[serde(default)]
    pub disc: bool,
    pub crtc: [u8; 14],
    pub mode: u8,
    pub inks: [u8; 17],
}

impl Cpc {
    /// The frame that these CRTC registers give if nothing changes them.
    pub fn timing(crtc: &[u8; 14]) -> Timing {
        let register = |index: usize| u32::from(crtc[index]);
        let line = 4 * (register(0) + 1);
        let row = register(9) + 1;
        let lines = (register(4) + 1) * row + register(5);
        let first_pixel = lines.saturating_sub(register(7) * row) * line;
        Timing { line, lines, first_pixel, screen_lines: lines.min(register(6) * row), ..Timing::default() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ondra {
    pub rom: OndraRom,
    /// Whether the picture is on when the program starts.
    pub video: bool,
}

/// The two ROM families, whose tapes are not compatible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OndraRom {
    Vili,
    Tesla,
}
