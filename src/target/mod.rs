//! The machines that a program can be built for and run on: `targets/*.toml` as types.
//!
//! Invariant: a `Target` has been checked, so the simulator can trust its figures. No file is parsed until asked for.

mod check;
mod file;
mod hardware;
mod timing;

pub use file::TargetError;
pub(crate) use file::split_file;
pub use hardware::{Cpc, FloatingBus, Next, NextTiming, Ondra, OndraRom, Paging, Spectrum};
pub use timing::{ContendedClocks, Contention, Timing};

use serde::Deserialize;

use crate::isa::{Cost, Cpu, CycleKind, Form};
use crate::program::{Device, Family, TStates};
use crate::source::Files;

const BUILT_IN: &[(&str, &str)] = &[
    ("z80", include_str!("../../targets/z80.toml")),
    ("zx48", include_str!("../../targets/zx48.toml")),
    ("zx128", include_str!("../../targets/zx128.toml")),
    ("zxplus3", include_str!("../../targets/zxplus3.toml")),
    ("pentagon", include_str!("../../targets/pentagon.toml")),
    ("next", include_str!("../../targets/next.toml")),
    ("cpc464", include_str!("../../targets/cpc464.toml")),
    ("cpc6128", include_str!("../../targets/cpc6128.toml")),
    ("cpcplus", include_str!("../../targets/cpcplus.toml")),
    ("ondra", include_str!("../../targets/ondra.toml")),
];

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Target {
    name: String,
    #[serde(default)]
    pub description: String,
    pub family: Family,
    device: String,
    cpu: Processor,
    /// At the base clock. The Next's and the CPC's follow from their own sections.
    #[serde(default)]
    timing: Timing,
    #[serde(default)]
    pub start: StartState,
    #[serde(default)]
    pub rom: RomSet,
    /// The section of the target's family is always present, and no other is.
    pub spectrum: Option<Spectrum>,
    pub next: Option<Next>,
    pub cpc: Option<Cpc>,
    pub ondra: Option<Ondra>,
    /// What may follow a colon in its name. `*` stands for a value.
    #[serde(skip)]
    pub settings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Processor {
    kind: Option<Cpu>,
    hz: u32,
}

/// The registers at a program's entry, where its image does not set them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StartState {
    pub sp: u16,
    pub iy: u16,
    pub i: u8,
    pub im: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RomSet {
    /// The files to look for in a folder of ROMs, in page order.
    pub files: Vec<String>,
    /// That of the disc ROM, which is needed only with a disc.
    pub disc: Option<String>,
    /// What the stand-in for the ROM's interrupt handler costs, in T-states.
    pub stand_in: u32,
    /// What each key that is down adds to that.
    pub stand_in_per_key: u32,
}

impl Target {
    /// Reads a built-in name or the path of a `.toml` file, with any `:settings` after it.
    pub fn load(spec: &str, files: &dyn Files) -> Result<Self, TargetError> {
        file::load(spec, files)
    }

    /// The machine that a DEVICE line stands for. `None` for the Spectrums with more than 128K.
    pub fn for_device(device: &Device) -> Option<Self> {
        let name = match (device.family, device.name.as_str()) {
            (Family::Bare, _) => "z80",
            (Family::Next, _) => "next",
            (Family::Ondra, _) => "ondra",
            (_, "ZXSPECTRUM48") => "zx48",
            (_, "ZXSPECTRUM128") => "zx128",
            (_, "AMSTRADCPC464") => "cpc464",
            (_, "AMSTRADCPC6128") => "cpc6128",
            (_, "AMSTRADCPCPLUS") => "cpcplus",
            _ => return None,
        };
        Self::load(name, &crate::source::MemoryFiles::default()).ok()
    }

    /// A Z80 with 64K of RAM and nothing else.
    pub fn bare() -> Self {
        Self::for_device(&Device::none()).expect("z80 is built in")
    }

    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|&(name, _)| name)
    }

    /// With its settings, as in `next:mhz=14`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Without its settings.
    pub fn machine_name(&self) -> &str {
        self.name.split(':').next().unwrap_or_default()
    }

    pub fn device(&self) -> Device {
        Device::named(&self.device).expect("the device was checked on loading")
    }

    pub fn cpu(&self) -> Cpu {
        self.cpu.kind.unwrap_or(Cpu::Z80)
    }

    pub fn is_z80n(&self) -> bool {
        self.cpu() == Cpu::Z80N
    }

    /// The CPU's clock at the start of a run.
    pub fn hz(&self) -> u64 {
        u64::from(self.cpu.hz) * u64::from(self.speed())
    }

    /// The frame's geometry at the start of a run, in CPU clocks.
    pub fn timing(&self) -> Timing {
        match (&self.next, &self.cpc) {
            (Some(next), _) => next.timing_in(next.timing, next.hz == 60, next.contention, next.speed()),
            (_, Some(cpc)) => Cpc::timing(&cpc.crtc),
            _ => self.timing.clone(),
        }
    }

    /// The clocks of a frame in which the CPU is not held off the bus. Contention is not deducted.
    pub fn usable_t_states(&self) -> TStates {
        let timing = self.timing();
        let held = if self.ondra.as_ref().is_some_and(|ondra| ondra.video) { timing.screen_lines + 1 } else { 0 };
        TStates((timing.frame() - held * timing.line).into())
    }

    /// What an instruction costs in uncontended memory, with the waits that the machine puts on every access.
    pub fn cost(&self, form: &Form) -> Cost {
        let waits = self.waits();
        let total = |taken| {
            let cycles = form.cycles(taken).iter();
            let end = cycles.fold(0, |clock, cycle| waits.start(cycle.kind, clock) + u32::from(cycle.clocks));
            TStates(waits.aligned(end).into())
        };
        Cost { not_taken: total(false), taken: total(true) }
    }

    /// The sum of [`Self::cost`] over a run of instructions.
    pub fn cost_of_code(&self, bytes: &[u8]) -> Cost {
        let costs = crate::isa::instructions(bytes, Cpu::Z80N).map(|instruction| self.cost(instruction.form));
        let (taken, not_taken) = costs.fold((0, 0), |sum, cost| (sum.0 + cost.taken.0, sum.1 + cost.not_taken.0));
        Cost { taken: TStates(taken), not_taken: TStates(not_taken) }
    }

    /// The waits at the start of a run that do not depend on the beam.
    pub fn waits(&self) -> Waits {
        Waits { alignment: if self.family == Family::Cpc { 4 } else { 1 }, read: Next::read_wait(self.speed()) }
    }

    fn speed(&self) -> u32 {
        self.next.as_ref().map_or(1, Next::speed)
    }
}

/// Waits that a machine adds wherever the beam is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waits {
    /// WAIT is released on one clock in this many, a power of two: 4 on the CPC, else 1.
    pub alignment: u32,
    /// Clocks added to each memory read: 1 on the Next at 28 MHz.
    pub read: u32,
}

impl Waits {
    /// The first clock, from `clock` on, at which WAIT is released.
    #[inline(always)]
    pub fn aligned(self, clock: u32) -> u32 {
        (clock + self.alignment - 1) & self.alignment.wrapping_neg()
    }

    /// When a cycle that is due at `clock` has done its waiting.
    #[inline(always)]
    pub fn start(self, kind: CycleKind, clock: u32) -> u32 {
        match kind {
            CycleKind::Fetch | CycleKind::Read => self.aligned(clock) + self.read,
            CycleKind::Write => self.aligned(clock),
            // A port cycle samples WAIT one clock later than a memory cycle does.
            CycleKind::In | CycleKind::Out => self.aligned(clock + 1) - 1,
            CycleKind::Idle => clock,
        }
    }
}
