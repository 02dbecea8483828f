//! When the CPC's video uses each byte and register.
//!
//! Invariant: lines of this frame that are already shown count as they were. The others are forecast by running a copy
//! of the CRTC, or, if the program rewrites it during the picture, taken from the last frame.

use std::ops::Range;
use std::sync::OnceLock;

use super::Cpc;
use super::video::byte_index;
use crate::sim::board::BlockSet;
use crate::sim::chips::asic::PictureChange;
use crate::sim::chips::crtc::{self, CHARACTER, Crtc};
use crate::sim::chips::gate_array::BORDER_PEN;
use crate::sim::chips::monitor::Monitor;
use crate::sim::{Fetches, Layer};
use crate::target::Timing;

/// The lines that the CRTC displays.
#[derive(Clone, Default)]
pub struct Scans {
    shown: Vec<Scan>,
    last_frame: Vec<Scan>,
    forecast: OnceLock<Forecast>,
}

#[derive(Clone, Copy)]
pub struct Scan {
    pub time: u32,
    address: u16,
    block: u8,
    width: u8,
    /// How often the CRTC had loaded an address by then, in that frame.
    restarts: u32,
}

/// All of this frame's lines.
#[derive(Clone)]
struct Forecast {
    scans: Vec<Scan>,
    blocks: BlockSet,
    /// Whether the program loads new addresses during the picture.
    is_ruptured: bool,
}

impl Scan {
    fn of(crtc: &Crtc) -> Self {
        Self {
            time: crtc.time(),
            address: crtc.line_address(),
            block: crtc.block(),
            width: crtc.width(),
            restarts: crtc.restarts(),
        }
    }
}

impl Scans {
    /// The CRTC has begun a line that it displays.
    #[inline]
    pub fn add(&mut self, crtc: &Crtc) {
        self.shown.push(Scan::of(crtc));
    }

    pub fn begin_frame(&mut self) {
        std::mem::swap(&mut self.shown, &mut self.last_frame);
        self.shown.clear();
        self.forget_forecast();
    }

    pub fn last_frame(&self) -> &[Scan] {
        &self.last_frame
    }

    pub fn forget_forecast(&mut self) {
        self.forecast.take();
    }

    fn make_forecast(&self, mut crtc: Crtc) -> Forecast {
        let ends = self.last_frame.first().zip(self.last_frame.last());
        let is_ruptured =
            ends.is_some_and(|(first, last)| last.restarts - first.restarts > u32::from(crtc.has_split()));
        let mut scans = self.shown.clone();
        if is_ruptured {
            scans.extend(self.last_frame.iter().skip(self.shown.len()));
        }
        while !is_ruptured && crtc.frame_end().is_none() {
            if crtc.step_far().line_began && crtc.is_displaying() {
                scans.push(Scan::of(&crtc));
            }
        }
        let mut blocks = BlockSet::EMPTY;
        for scan in &scans {
            // A line can run on into the next 16K.
            for byte in [0, 2 * u16::from(scan.width)] {
                let index = byte_index(scan.address, scan.block, byte);
                blocks.add(index..index + 1);
            }
        }
        Forecast { scans, blocks, is_ruptured }
    }
}

impl Cpc {
    fn forecast(&self) -> &Forecast {
        self.scans.forecast.get_or_init(|| self.scans.make_forecast(self.crtc))
    }

    pub(super) fn forecast_blocks(&self) -> BlockSet {
        self.forecast().blocks
    }

    /// A byte is read during its character. The Plus's scroll can delay some of its pixels into the next.
    pub(super) fn fetches_of(&self, index: usize) -> Option<Fetches> {
        let scans = (0..).zip(&self.forecast().scans).filter(|(_, scan)| usize::from(scan.block) == index >> 11 & 7);
        let mut reads = scans.filter_map(|(line, scan)| {
            let byte = (index as u16).wrapping_sub(scan.address << 1) & 0x7FF;
            let is_read = byte < 2 * u16::from(scan.width) && byte_index(scan.address, scan.block, byte) == index;
            is_read.then(|| (line, u32::from(byte), scan.time + u32::from(byte) / 2 * CHARACTER))
        });
        let (line, column, first) = reads.next()?;
        let (count, step) =
            reads.last().map_or((1, self.crtc.line_clocks()), |(.., last)| (2, last.saturating_sub(first)));
        let characters = if self.asic.as_ref().is_some_and(|asic| asic.scroll_x() > 0) { 2 } else { 1 };
        Some(Fetches { layer: Layer::Pixels, line, column, first, count, step, duration: characters * CHARACTER - 1 })
    }

    fn visible_times(&self) -> Range<u32> {
        Monitor::visible_times(self.crtc.line_clocks())
    }

    /// From the first displayed character to the end of that last line.
    fn displayed_times(&self) -> Option<Range<u32>> {
        let scans = &self.forecast().scans;
        Some(scans.first()?.time..scans.last()?.time + self.crtc.line_clocks())
    }

    /// For a register that is used from `lead` clocks before the display to its end.
    fn during_display(&self, layer: Layer, lead: u32) -> Fetches {
        let times = self.displayed_times().unwrap_or_else(|| self.visible_times());
        Fetches::during(layer, times.start.saturating_sub(lead)..times.end)
    }

    pub(super) fn colour_fetches(&self, pen: u8) -> Fetches {
        if pen == BORDER_PEN {
            Fetches::during(Layer::Border, self.visible_times())
        } else {
            self.during_display(Layer::Palette, 0)
        }
    }

    /// The mode is taken over as the HSYNC before each line ends.
    pub(super) fn mode_fetches(&self) -> Fetches {
        self.during_display(Layer::Register("the screen mode"), self.crtc.line_clocks())
    }

    /// A line begins before a write at the same T-state reaches the counters, so the scroll is needed 1 T earlier.
    pub(super) fn asic_fetches(&self, change: PictureChange) -> Fetches {
        match change {
            PictureChange::Sprite => self.during_display(Layer::Sprites, 0),
            PictureChange::Colour(pen) => self.colour_fetches(pen),
            PictureChange::Split => self.during_display(Layer::Register("the screen split"), 0),
            PictureChange::Scroll => self.during_display(Layer::Register("the soft scroll"), 1),
        }
    }

    /// For a write that turns the CRTC into `changed`. `None` for the cursor's registers, which a CPC does not use.
    pub(super) fn crtc_fetches(&self, timing: &Timing, register: usize, old: u8, changed: &Crtc) -> Option<Fetches> {
        let frame = 0..timing.frame();
        let displayed = self.displayed_times().map(|times| times.start.saturating_sub(1)..times.end);
        // The times from `lead` clocks before the CRTC starts its picture anew, to that moment.
        let restart = |lead: u32| match &displayed {
            Some(times) if !self.forecast().is_ruptured => times.start.saturating_sub(lead)..times.start + 1,
            Some(times) => times.start.saturating_sub(lead)..times.end,
            None => frame.clone(),
        };
        let keeps_hsync = self.crtc.hsync_width() > 0 && changed.hsync_width() > 0;
        let (name, times) = match register {
            crtc::START_HIGH | crtc::START_LOW => ("the screen's start address", restart(0)),
            crtc::EXTRA_LINES => ("the CRTC's extra lines", restart((u32::from(old) + 1) * self.crtc.line_clocks())),
            crtc::HEIGHT if self.crtc.displays_through_vsync() || changed.displays_through_vsync() => {
                ("the screen's size", frame)
            }
            crtc::WIDTH | crtc::HEIGHT => ("the screen's size", displayed.unwrap_or(frame)),
            crtc::SYNC_WIDTHS if keeps_hsync => ("the CRTC's sync widths", self.visible_times()),
            // These move the sync pulses, and so count in every line.
            0..=crtc::LAST_RASTER => ("the CRTC's timing", frame),
            _ => return None,
        };
        Some(Fetches::during(Layer::Register(name), times))
    }
}
