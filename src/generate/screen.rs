//! Where each machine keeps its pixels.
//!
//! Invariant: a column is one byte of a line, counted from the left, whichever way the addresses run.

use std::ops::Range;
use std::path::Path;

use super::options::{number, number_in, pair};
use super::{Context, GenerateError};
use crate::format::spectrum::screen as ula;
use crate::program::Family;
use crate::target::Target;

const CPC_BLOCK: usize = 0x800;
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
    /// The CPC's screen mode [default: 0 for a picture of 160x200, 2 for 640x200, else 1]
    #[arg(long, value_name = "N", value_parser = number_in::<u8>(0..=2))]
    mode: Option<u8>,
    /// The CPC screen's bytes and lines, if the CRTC is set up otherwise than the target says
    #[arg(long, value_name = "WxH", value_parser = pair('x', number_in::<usize>(2..=312)))]
    screen_size: Option<(usize, usize)>,
    /// On the Next, draw on the 256x192 Layer 2 instead of the ULA's screen
    #[arg(long, conflicts_with = "screen")]
    layer2: bool,
}

impl ScreenOptions {
    /// `picture_size` may tell the CPC's mode.
    pub(super) fn screen(
        &self,
        context: &Context,
        picture_size: Option<(usize, usize)>,
    ) -> Result<Screen, GenerateError> {
        let built_for = context.target.filter(|target| target.family != Family::Bare);
        let target = match (&self.target, built_for) {
            (None, Some(target)) => Ok(target.clone()),
            (name, _) => Target::load(name.as_deref().unwrap_or("zx48"), context.files),
        };
        let target = target.map_err(|error| GenerateError::Options(error.to_string()))?;
        self.screen_of(target, picture_size).map_err(GenerateError::Options)
    }

    pub(super) fn target_file(&self) -> Option<&Path> {
        let spec = self.target.as_deref()?;
        Some(Path::new(&spec[..spec.find(".toml")? + ".toml".len()]))
    }

    fn screen_of(&self, target: Target, picture_size: Option<(usize, usize)>) -> Result<Screen, String> {
        let misfits = [
            ("--mode", self.mode.is_some() && target.family != Family::Cpc),
            ("--screen-size", self.screen_size.is_some() && target.family != Family::Cpc),
            ("--layer2", self.layer2 && target.family != Family::Next),
            ("--screen", self.screen.is_some() && target.family == Family::Ondra),
        ];
        super::options::refuse_misfits(target.name(), &misfits)?;
        let lines = target.timing().screen_lines as usize;
        let (layout, base, (columns, lines)) = match (target.family, &target.cpc) {
            (_, Some(cpc)) => {
                let by_size = picture_size
                    .and_then(|size| [(160, 200), (320, 200), (640, 200)].iter().position(|&it| it == size));
                let mode = self.mode.or(by_size.map(|mode| mode as u8)).unwrap_or(cpc.mode.min(2));
                (Layout::Cpc { mode }, 0xC000, self.screen_size.unwrap_or((2 * usize::from(cpc.crtc[1]), lines)))
            }
            (Family::Next, _) if self.layer2 => (Layout::Layer2, 0, (256, 192)),
            (Family::Spectrum | Family::Next, _) => (Layout::Ula, ula::AREA.start, (32, 192)),
            (Family::Ondra, _) => (Layout::Ondra, ONDRA_SCREEN, (40, lines)),
            _ => return Err(format!("{} has no screen", target.name())),
        };
        let base = self.screen.map_or(base, usize::from);
        match layout {
            Layout::Ula if base < ula::AREA.start || !base.is_multiple_of(0x2000) => {
                Err("--screen must be a multiple of $2000, from $4000 up".into())
            }
            Layout::Cpc { .. } if !base.is_multiple_of(0x4000) => Err("--screen must be a multiple of $4000".into()),
            Layout::Cpc { .. } if columns * lines.div_ceil(8) > CPC_BLOCK || !columns.is_multiple_of(2) => {
                Err(format!("a screen of {columns}x{lines} bytes must have an even width and fit 16K"))
            }
            _ => Ok(Screen { target, layout, base, columns, lines }),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Ula,
    Layer2,
    Cpc { mode: u8 },
    Ondra,
}

pub struct Screen {
    pub target: Target,
    pub layout: Layout,
    pub base: usize,
    pub columns: usize,
    pub lines: usize,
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
        self.base
            + match self.layout {
                Layout::Ula => ula::line_offset(line) + column,
                Layout::Layer2 => line * self.columns + column,
                Layout::Cpc { .. } => line % 8 * CPC_BLOCK + line / 8 * self.columns + column,
                Layout::Ondra => {
                    (self.columns - 1 - column) << 8 | usize::from(((self.lines - line) as u8).rotate_right(1))
                }
            }
    }

    pub fn attribute_address(&self, column: usize, line: usize) -> usize {
        self.base + ula::BITMAP_SIZE + line / 8 * self.columns + column
    }

    /// The bytes in a dump of it.
    pub fn size(&self) -> usize {
        match self.layout {
            Layout::Ula => ula::AREA.len(),
            Layout::Layer2 => self.columns * self.lines,
            Layout::Cpc { .. } => 8 * CPC_BLOCK,
            Layout::Ondra => self.columns << 8,
        }
    }

    pub fn is_plus(&self) -> bool {
        self.target.cpc.as_ref().is_some_and(|cpc| cpc.plus)
    }

    pub fn pixels_per_byte(&self) -> usize {
        match self.layout {
            Layout::Ula | Layout::Ondra => 8,
            Layout::Layer2 => 1,
            Layout::Cpc { mode } => 2 << mode,
        }
    }

    /// How many values a pixel has.
    pub fn pens(&self) -> usize {
        1 << (8 / self.pixels_per_byte())
    }

    /// The bits of a byte that give its pixel number `place`, from the left, this pen.
    pub fn pixel_bits(&self, place: usize, pen: u8) -> u8 {
        // Where the leftmost pixel keeps each bit of its pen.
        let planes: &[u8] = match self.pixels_per_byte() {
            1 => return pen,
            2 => &[0x80, 0x08, 0x20, 0x02],
            4 => &[0x80, 0x08],
            _ => &[0x80],
        };
        planes.iter().enumerate().map(|(bit, plane)| (pen >> bit & 1) * (plane >> place)).sum()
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

    pub fn columns_in(&self, pixels: usize) -> Result<usize, String> {
        match self.pixels_per_byte() {
            per_byte if pixels.is_multiple_of(per_byte) => Ok(pixels / per_byte),
            per_byte => Err(format!(
                "widths and left edges are in pixels, and {pixels} is not a multiple of a byte's {per_byte}"
            )),
        }
    }
}

impl Window {
    /// The column and line of each byte, row by row.
    pub fn places(self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        let columns = self.column..self.column + self.columns;
        (self.line..self.line + self.lines).flat_map(move |line| columns.clone().map(move |column| (column, line)))
    }
}
