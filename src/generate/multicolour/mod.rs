//! `gen multicolour`: a kernel that rewrites the Spectrum's attributes as the beam passes, for cells of 8x1 to 8x4.
//!
//! Invariant: the simulator has drawn the right picture from every entry time that the kernel's contract allows.

mod kernel;
mod linear;
mod operands;
mod schedule;
mod timeline;

use std::path::{Path, PathBuf};

use super::artwork::{PictureOptions, SideOptions};
use super::options::{AttributeCell, label, number_in, numbers};
use super::rehearsal::Rehearsal;
use super::screen::{Screen, ScreenOptions, Window};
use super::text::SourceText;
use super::{Context, GenerateError, Generated};
use crate::picture::{Artwork, Border};
use crate::program::Family;
use kernel::Kernel;
use schedule::{Colours, Schedule};
use timeline::Timeline;

/// Uncontended on every Spectrum.
const FAST_RAM: std::ops::Range<usize> = 0x8000..0x10000;

pub fn generate(options: &Options, context: &Context) -> Result<Generated, GenerateError> {
    let screen = options.screen.screen(context)?;
    if screen.target.family != Family::Spectrum || screen.base != 0x4000 || options.cell == AttributeCell::Eight {
        let message =
            "multicolour is for cells of 8x1, 8x2 or 8x4, on the screen at $4000 of zx48, zx128, zxplus3 or pentagon";
        return Err(GenerateError::Options(message.into()));
    }
    let banded = [screen.with_cell_height(options.cell as usize)];
    let mut pens = options.picture.pens(screen.new_pens(), context)?;
    let read = |file| {
        let mut input = options.picture.input(file)?;
        let screen = input.fit(&banded, Border::Kept, &mut pens.notes)?;
        input.artwork(screen, &mut pens)
    };
    let picture = options.input.as_deref().map(|path| context.read_as(path, read)).transpose()?;
    let preview = || picture.clone().unwrap_or(Artwork::blank(1, 8)).preview(&screen, &pens);
    let side_files = options.side.files(&[], preview).map_err(GenerateError::Options)?;
    let generated = kernel_for(options, &screen, picture).and_then(Kernel::finish).map_err(GenerateError::Options)?;
    let notes: String = pens.notes.iter().map(|note| note.clone() + "\n").collect();
    Ok(Generated { side_files, report: generated.report + &notes, ..generated })
}

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// A picture, or a bitmap followed by a row of attributes for each band (MLT, IFL) [default: black on white]
    #[arg(value_name = "IMAGE")]
    input: Option<PathBuf>,
    /// The label of the kernel, and the start of every other name
    #[arg(long, default_value = "multicolour", value_name = "LABEL", value_parser = label)]
    pub name: String,
    #[command(flatten)]
    screen: ScreenOptions,
    /// The pixels that share an attribute
    #[arg(long, default_value = "8x2")]
    cell: AttributeCell,
    /// The columns to show, an even number [default: the picture's, else 24 at 8x2 and 12 at 8x1]
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(2..=32))]
    width: Option<usize>,
    /// How many lines are shown [default: all that fit]
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(1..=192))]
    show: Option<usize>,
    /// With no picture, the height of the buffer in lines [default: those shown]
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(1..=4096), conflicts_with_all = ["input", "operands"])]
    lines: Option<usize>,
    /// With no picture, the bytes in a row of the buffer [default: the width]
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(2..=256), conflicts_with_all = ["input", "operands"])]
    stride: Option<usize>,
    /// The top left corner in pixels, both multiples of 8 [default: in the middle]
    #[arg(long, value_name = "X,Y", value_parser = numbers::<2>)]
    at: Option<[usize; 2]>,
    /// Hold the colours in the code's operands, which allows more columns than a buffer
    #[arg(long)]
    operands: bool,
    /// The frame T-state at which the kernel is entered at the earliest; it waits the rest [default: just in time]
    #[arg(long, value_name = "T", value_parser = number_in::<u32>(0..=80_000))]
    enter: Option<u32>,
    /// Leave out the picture's pixels and the routine that draws them, as `gen ldpush` has them
    #[arg(long)]
    no_pixels: bool,
    #[command(flatten)]
    picture: PictureOptions,
    #[command(flatten)]
    side: SideOptions,
}

impl Options {
    pub(super) fn inputs(&self) -> Vec<&Path> {
        self.input.as_deref().into_iter().chain(self.screen.target_file()).collect()
    }
}

fn kernel_for<'a>(options: &'a Options, screen: &'a Screen, picture: Option<Artwork>) -> Result<Kernel<'a>, String> {
    let band_height = options.cell as usize;
    let usual_width = if band_height == 1 { 12 } else { 24 };
    let columns =
        options.width.or(picture.as_ref().map(|picture| picture.columns.min(screen.columns))).unwrap_or(usual_width);
    let height = picture.as_ref().map(|picture| picture.lines).or(options.lines);
    let room = screen.lines.saturating_sub(options.at.map_or(0, |[_, line]| line));
    let window = screen.window(
        options.at,
        columns,
        options.show.or(height).unwrap_or(room).min(options.show.unwrap_or(room)),
    )?;
    if !window.line.is_multiple_of(8) || !window.lines.is_multiple_of(band_height) || !columns.is_multiple_of(2) {
        return Err(format!(
            "the width must be even, the top a multiple of 8, and the lines shown a multiple of {band_height}"
        ));
    }
    let content = content_for(options, screen, window, picture)?;
    let colours = match options.operands {
        true => Colours::InOperands,
        false => Colours::InBuffer { gap: (content.columns - columns) as u16 },
    };

    let machine = Rehearsal::new(&SourceText::default(), &screen.target, FAST_RAM)?.machine;
    let plan = |window| {
        let timeline = Timeline::new(screen, window, &machine);
        Some((Schedule::new(&timeline, window, band_height, colours)?, timeline))
    };
    let Some((schedule, timeline)) = plan(window) else {
        let fits = |&narrower: &usize| screen.window(options.at, narrower, window.lines).ok().and_then(plan).is_some();
        return Err(format!(
            "{columns} columns of 8x{band_height} cannot keep up with the beam of {}; the widest that can is {}{}",
            screen.target.name(),
            (1..columns / 2).rev().map(|words| 2 * words).find(fits).unwrap_or(0),
            if options.operands { "" } else { ", or more with --operands" },
        ));
    };
    Ok(Kernel { options, screen, window, content, schedule, timeline })
}

/// A buffer may be taller and wider than the window, to scroll.
fn content_for(
    options: &Options,
    screen: &Screen,
    window: Window,
    picture: Option<Artwork>,
) -> Result<Artwork, String> {
    const BLACK_ON_WHITE: u8 = 0x38;
    let cell_height = options.cell as usize;
    let content = match picture {
        Some(picture) if picture.attributes.is_empty() => return Err("the picture has no attributes".into()),
        Some(picture) if options.operands || (picture.columns, picture.lines) == (screen.columns, screen.lines) => {
            picture.part_for(window, screen)?
        }
        Some(picture) => picture,
        None => {
            let (columns, lines) = (options.stride.unwrap_or(window.columns), options.lines.unwrap_or(window.lines));
            let attributes = vec![BLACK_ON_WHITE; columns * lines.div_ceil(cell_height)];
            Artwork { pixels: Vec::new(), attributes, cell_height, ..Artwork::blank(columns, lines) }
        }
    };
    if content.columns < window.columns || content.lines < window.lines {
        return Err(format!(
            "the buffer is {} columns by {} lines, less than the {} by {} to be shown",
            content.columns, content.lines, window.columns, window.lines
        ));
    }
    Ok(content)
}
