//! `gen ldpush`: code that draws by pushing, either searched for one picture or laid out as a patchable buffer.
//!
//! Invariant: nothing outside the rectangle is written, and SP is put back.

mod buffer;
mod buffer_sprites;
mod drawing;
mod pieces;

use std::path::{Path, PathBuf};

use super::artwork::{PictureOptions, SideOptions};
use super::options::{AttributeCell, label, number, number_in, numbers};
use super::screen::ScreenOptions;
use super::sheet::SheetOptions;
use super::stores::SearchOptions;
use super::{Context, GenerateError, Generated};

pub fn generate(options: &Options, context: &Context) -> Result<Generated, GenerateError> {
    if options.buffer.buffer { buffer::generate(options, context) } else { drawing::generate(options, context) }
}

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// A picture, or a dump of the screen such as an SCR file. Several, or several frames, make an animation
    #[arg(value_name = "IMAGE", required_unless_present = "buffer")]
    inputs: Vec<PathBuf>,
    /// The label of the routine, and the start of every other name
    #[arg(long, default_value = "draw", default_value_if("buffer", "true", "buffer"), value_name = "LABEL", value_parser = label)]
    pub name: String,
    #[command(flatten)]
    screen: ScreenOptions,
    /// Where a buffer, or a picture smaller than the screen, is shown, in pixels [default: in the middle]
    #[arg(long, value_name = "X,Y", value_parser = numbers::<2>)]
    at: Option<[usize; 2]>,
    /// Draw only this part of the screen, in pixels
    #[arg(long, value_name = "X,Y,W,H", value_parser = numbers::<4>, conflicts_with_all = ["at", "buffer"])]
    rect: Option<[usize; 4]>,
    /// Draw only what differs from this picture, which the screen must hold
    #[arg(long, value_name = "PREVIOUS", conflicts_with = "buffer")]
    over: Option<PathBuf>,
    /// End an animation with the step from its last frame back to its first
    #[arg(long = "loop", conflicts_with = "buffer")]
    loops: bool,
    /// Leave the Spectrum's attributes alone
    #[arg(long, conflicts_with = "buffer")]
    no_attributes: bool,
    /// Draw line by line from the top, to stay with the beam
    #[arg(long, conflicts_with = "buffer")]
    top_down: bool,
    #[command(flatten)]
    search: SearchOptions,
    /// Split the code into pieces that take at most this long, contention included
    #[arg(long, value_name = "T", value_parser = number_in::<u32>(1..=10_000_000), conflicts_with = "buffer")]
    max_time: Option<u32>,
    /// Split the code into pieces of at most this size [default: with --pages, what is left of a page]
    #[arg(long, value_name = "N", value_parser = number_in::<u32>(1..=0x10000), conflicts_with = "buffer")]
    max_bytes: Option<u32>,
    /// Put the pieces into these pages, from --origin on
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = number::<u16>, conflicts_with = "buffer")]
    pages: Vec<u16>,
    /// The address at which the pages are seen [default: $C000, or $4000 on the CPC]
    #[arg(long, value_name = "ADDRESS", value_parser = number::<u16>, requires = "pages")]
    origin: Option<u16>,
    /// Keep SP in IX, so that the code runs at any address and from ROM. A .bin output implies it
    #[arg(long, conflicts_with = "buffer")]
    pub(super) relocatable: bool,
    #[command(flatten)]
    picture: PictureOptions,
    #[command(flatten)]
    side: SideOptions,
    #[command(flatten, next_help_heading = "Buffer")]
    buffer: BufferOptions,
}

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("of_buffer").multiple(true).requires("buffer")
    .args(["lines", "show", "width", "split", "attributes", "sprites", "slots", "ring", "clip", "cell", "shifts", "transparent", "invert"]))]
struct BufferOptions {
    /// Make a buffer that is patched and scrolled as the program runs, instead of the fastest code for one picture
    #[arg(long, conflicts_with = "effort")]
    buffer: bool,
    /// The buffer's height [default: the picture's]
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(1..=4096))]
    lines: Option<usize>,
    /// How many lines are shown [default: all that fit]
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(1..=312))]
    show: Option<usize>,
    /// The buffer's width in bytes [default: the picture's, else 24]
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(1..=120))]
    width: Option<usize>,
    /// Also show the first N lines and the rest as two parts
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(1..=312))]
    split: Option<usize>,
    /// The cells in which the picture's colours come; as for `gen multicolour` [default: 8x8]
    #[arg(long, value_name = "CELL")]
    attributes: Option<AttributeCell>,
    /// A sheet of sprites to draw into the buffer
    #[arg(long, value_name = "SHEET")]
    sprites: Option<PathBuf>,
    /// How many sprites can be in the buffer at once; 0 leaves their routines out [default: 5]
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(0..=64))]
    slots: Option<usize>,
    /// Let sprites cross from the last line to the first, for endless scrolling
    #[arg(long)]
    ring: bool,
    /// Let sprites lie partly or wholly outside the buffer, at any signed x and line
    #[arg(long)]
    clip: bool,
    #[command(flatten)]
    sheet: SheetOptions,
}

impl Options {
    pub(super) fn inputs(&self) -> Vec<&Path> {
        let pictures = self.inputs.iter().chain(&self.over).chain(&self.buffer.sprites).map(PathBuf::as_path);
        pictures.chain(self.screen.target_file()).chain(self.picture.palette_file()).collect()
    }
}
