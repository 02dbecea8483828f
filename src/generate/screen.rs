//! The screen that a generator draws on: which machine's, and where it is in memory.
//!
//! Invariant: a column is one byte of a line, counted from the left, whichever way the addresses run.

use std::ops::{Deref, Range};
use std::path::Path;

use super::options::{number, number_in, pair, refuse_misfits};
use super::{Context, GenerateError};
use crate::format::spectrum::screen as ula;
use crate::picture::Pens;
use crate::picture::palette::Gamut;
pub use crate::picture::raster::Layout;
use crate::picture::raster::Raster;
use crate::program::Family;
use crate::target::Target;

const ONDRA_SCREEN: usize = 0xD800;
/// Layer 2 is written a third at a time, through the place of the ROM.
pub const LAYER_2_WINDOW: usize = 0x4000;

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct ScreenOptions {
    /// The machine, whose screen and costs are used [default: the build's, else zx48]
    #[arg(long)]
    target: Option<String>,
    /// Where the screen is in the address space [default: $4000, or $C000 on the CPC]
    #[arg(long, value_name = "ADDRESS", value_parser = number::<u16>)]
    screen: Option<u16>,
    /// The CPC's screen mode [default: by the size and colours of a whole screen, else 1]
    #[arg(long, value_name = "N", value_parser = number_in::<u8>(0..=2))]
    mode: Option<u8>,
    /// The CPC screen's bytes and lines, if the CRTC is set up otherwise than the target says
    #[arg(long, value_name = "WxH", value_parser = pair('x', number_in::<usize>(2..=312)))]
    screen_size: Option<(usize, usize)>,
    /// On the Next, use Layer 2
    #[arg(long, conflicts_with = "screen")]
    layer2: bool,
}

impl ScreenOptions {
    /// The one to use if no picture says otherwise.
    pub(super) fn screen(&self, context: &Context) -> Result<Screen, GenerateError> {
        Ok(self.screens_for_code(context)?.swap_remove(0))
    }

    /// Those of [`Self::screens`], if code can draw on them.
    pub(super) fn screens_for_code(&self, context: &Context) -> Result<Vec<Screen>, GenerateError> {
        let screens = self.screens(context)?;
        if screens[0].is_overscan() {
            let Raster { columns, lines, .. } = screens[0].raster;
            return Err(GenerateError::Options(format!("a screen of {columns}x{lines} bytes must fit 16K")));
        }
        Ok(screens)
    }

    /// Those that a picture may be for, the usual one first. Only the CPC's modes make more than one.
    pub(super) fn screens(&self, context: &Context) -> Result<Vec<Screen>, GenerateError> {
        let built_for = context.target.filter(|target| target.family != Family::Bare);
        let target = match (&self.target, built_for) {
            (None, Some(target)) => Ok(target.clone()),
            (name, _) => Target::load(name.as_deref().unwrap_or("zx48"), context.files),
        };
        let target = target.map_err(|error| GenerateError::Options(error.to_string()))?;
        self.screens_of(&target).map_err(GenerateError::Options)
    }

    pub(super) fn has_address(&self) -> bool {
        self.screen.is_some()
    }

    pub(super) fn target_file(&self) -> Option<&Path> {
        let spec = self.target.as_deref()?;
        Some(Path::new(&spec[..spec.find(".toml")? + ".toml".len()]))
    }

    fn screens_of(&self, target: &Target) -> Result<Vec<Screen>, String> {
        let misfits = [
            ("--mode", self.mode.is_some() && target.family != Family::Cpc),
            ("--screen-size", self.screen_size.is_some() && target.family != Family::Cpc),
            ("--layer2", self.layer2 && target.family != Family::Next),
            ("--screen", self.screen.is_some() && target.family == Family::Ondra),
        ];
        refuse_misfits(target.name(), &misfits)?;
        let lines = target.timing().screen_lines as usize;
        let (rasters, base) = match (target.family, &target.cpc) {
            (_, Some(cpc)) => {
                let (columns, lines) = self.screen_size.unwrap_or((2 * usize::from(cpc.crtc[1]), lines));
                let usual = self.mode.unwrap_or(cpc.mode.min(2));
                let others = (0..=2).filter(|&mode| self.mode.is_none() && mode != usual);
                let raster = |mode| Raster { columns, lines, ..Raster::of(Layout::Cpc { mode }) };
                ([usual].into_iter().chain(others).map(raster).collect(), 0xC000)
            }
            (Family::Next, _) if self.layer2 => (vec![Raster::of(Layout::Layer2)], 0),
            (Family::Spectrum | Family::Next, _) => (vec![Raster::of(Layout::Ula)], ula::AREA.start),
            (Family::Ondra, _) => (vec![Raster { lines, ..Raster::of(Layout::Ondra) }], ONDRA_SCREEN),
            _ => return Err(format!("{} has no screen", target.name())),
        };
        let base = self.screen.map_or(base, usize::from);
        let Raster { layout, columns, lines, .. } = rasters[0];
        match layout {
            Layout::Ula if base < ula::AREA.start || !base.is_multiple_of(0x2000) => {
                Err("--screen must be a multiple of $2000, from $4000 up".into())
            }
            Layout::Cpc { .. } if !base.is_multiple_of(0x4000) => Err("--screen must be a multiple of $4000".into()),
            Layout::Cpc { .. } if !rasters[0].fits_cpc() => {
                Err(format!("a screen of {columns}x{lines} bytes must have an even width below 128, and fit 32K"))
            }
            _ => Ok(rasters.into_iter().map(|raster| Screen { target: target.clone(), raster, base }).collect()),
        }
    }
}

/// A raster, at an address of a machine.
#[derive(Clone)]
pub struct Screen {
    pub target: Target,
    pub raster: Raster,
    pub base: usize,
}

impl Deref for Screen {
    type Target = Raster;

    fn deref(&self) -> &Raster {
        &self.raster
    }
}

/// A part of a screen, in bytes across and lines down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub column: usize,
    pub line: usize,
    pub columns: usize,
    pub lines: usize,
}

impl Screen {
    /// For Layer 2, the offset in its 48K.
    pub fn address(&self, column: usize, line: usize) -> usize {
        self.base + self.offset(column, line)
    }

    /// Where the hardware reads it, however many lines the picture gives each attribute.
    pub fn attribute_address(&self, column: usize, line: usize) -> usize {
        self.base + Raster::of(Layout::Ula).attribute_offset(column, line)
    }

    /// For pictures that give this many lines each attribute.
    pub fn with_cell_height(&self, cell_height: usize) -> Self {
        Self { raster: Raster { cell_height, ..self.raster }, ..self.clone() }
    }

    pub fn is_plus(&self) -> bool {
        self.target.cpc.as_ref().is_some_and(|cpc| cpc.plus)
    }

    /// None of them has a colour yet.
    pub fn new_pens(&self) -> Pens {
        let gamut = match self.layout {
            Layout::Ula | Layout::HiColour | Layout::HiRes | Layout::Ondra => Gamut::Fixed,
            Layout::Cpc { .. } if self.is_plus() => Gamut::CpcPlus,
            Layout::Cpc { .. } => Gamut::Cpc,
            _ => Gamut::Layer2,
        };
        Pens::new(gamut, self.pens())
    }

    /// For a report.
    pub fn describe(&self) -> String {
        let name = self.target.name();
        match self.layout {
            Layout::Ula if self.cell_height < 8 => format!("{name} with attributes of 8x{}", self.cell_height),
            Layout::Ula | Layout::Ondra => name.to_owned(),
            Layout::Cpc { mode } => format!("mode {mode} of {name}"),
            Layout::Layer2 | Layout::Layer2Wide | Layout::Layer2Fine => "Layer 2".into(),
            other => format!("{other:?}"),
        }
    }

    /// The longest stretch of RAM beside the screen, where code can be tried out.
    pub fn room(&self) -> Range<usize> {
        let ram_start = if matches!(self.layout, Layout::Ula | Layout::Layer2) { 0x4000 } else { 0x100 };
        std::cmp::max_by_key(ram_start..self.base, self.end()..0x10000, Range::len)
    }

    /// The same, if these addresses are taken too.
    pub fn room_without(&self, taken: Range<usize>) -> Range<usize> {
        let Range { start, end } = self.room();
        std::cmp::max_by_key(start..taken.start.min(end), taken.end.max(start)..end, Range::len)
    }

    /// Whether these addresses exist and are none of the screen's.
    pub fn is_beside(&self, other: &Range<usize>) -> bool {
        other.end <= self.base || other.start >= self.end() && other.end <= 0x10000
    }

    fn end(&self) -> usize {
        self.base + self.size().min(LAYER_2_WINDOW)
    }

    /// A window of this size with its corner at these pixels; by default in the middle, on a character's corner.
    pub fn window(&self, corner: Option<[usize; 2]>, columns: usize, lines: usize) -> Result<Window, String> {
        let per_byte = self.pixels_per_byte();
        let middle = [self.columns.saturating_sub(columns) / 2 * per_byte, self.lines.saturating_sub(lines) / 16 * 8];
        let [x, line] = corner.unwrap_or(middle);
        let column = self.columns_in(x)?;
        if column + columns > self.columns || line + lines > self.lines || columns * lines == 0 {
            return Err(format!(
                "{}x{lines} pixels at {x},{line} are not a part of the {}x{} screen",
                columns * per_byte,
                self.columns * per_byte,
                self.lines
            ));
        }
        Ok(Window { column, line, columns, lines })
    }
}

impl Window {
    /// The column and line of each byte, row by row.
    pub fn places(self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        let columns = self.column..self.column + self.columns;
        (self.line..self.line + self.lines).flat_map(move |line| columns.clone().map(move |column| (column, line)))
    }
}
