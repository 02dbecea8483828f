//! `gen sprite`: sprites as data or compiled into code, and uploads of the CPC Plus's hardware sprites.
//!
//! Invariant: compiled code has been run for every frame and shift, in the simulator over a background that shows any stray bit.

mod compiled;
mod data;
mod software;
mod uploads;

use std::path::{Path, PathBuf};

use super::artwork::{PictureOptions, SideOptions};
use super::data::DataOptions;
use super::options::{label, number, number_in, pair, refuse_misfits};
use super::screen::{Layout, ScreenOptions};
use super::sheet::SheetOptions;
use super::stores::SearchOptions;
use super::{Context, GenerateError, Generated};

pub fn generate(options: &Options, context: &Context) -> Result<Generated, GenerateError> {
    let screen = options.screen.screen(context)?;
    if options.bytes.data {
        return data::generate(options, &screen, context);
    }
    if options.output.is_given() {
        return Err(GenerateError::Options("--pack, --split and pages are for --data; put code in a ZX0BLOCK".into()));
    }
    let is_hardware = screen.is_plus() && !options.software;
    let checked = if is_hardware {
        let misfits = [
            ("--shifts", options.sheet.shifts.is_some()),
            ("--invert", options.sheet.invert),
            ("--erase", options.erase),
            ("--line-table", options.line_table.is_some()),
        ];
        refuse_misfits("without --software, a hardware sprite", &misfits)
    } else if screen.layout == Layout::Layer2 {
        Err("sprites are compiled for the screens of the Spectrum, the CPC and the Ondra; see --data".into())
    } else {
        let misfits = [
            ("--rotate", options.rotate.is_some()),
            ("--uploads", options.uploads.is_some()),
            ("--keep or --effort", options.search.is_given()),
        ];
        refuse_misfits("a software sprite", &misfits)
    };
    checked.map_err(GenerateError::Options)?;
    if is_hardware {
        uploads::generate(options, &screen, context)
    } else {
        software::generate(options, &screen, context)
    }
}

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// One sprite, a sheet of frames or an animation; or the bare patterns that `gen rotate` writes
    #[arg(value_name = "SHEET")]
    input: PathBuf,
    /// The label of the routine or data, and the start of every other name
    #[arg(long, default_value = "sprite", value_name = "LABEL", value_parser = label)]
    pub name: String,
    #[command(flatten)]
    screen: ScreenOptions,
    #[command(flatten)]
    sheet: SheetOptions,
    /// Pad every frame and shift to the same time
    #[arg(long)]
    constant: bool,
    /// Also make a routine that erases the bytes that a sprite touches
    #[arg(long)]
    erase: bool,
    /// The byte to erase with
    #[arg(long, default_value = "0", value_name = "N", value_parser = number::<u8>, requires = "erase")]
    fill: u8,
    /// Erase by copying from a clean screen at this address, a multiple of 256
    #[arg(long, value_name = "ADDRESS", value_parser = number::<u16>, requires = "erase", conflicts_with = "fill")]
    background: Option<u16>,
    /// Use another sprite's NAME_lines instead of a table of this one's own
    #[arg(long, value_name = "LABEL", value_parser = label)]
    line_table: Option<String>,
    /// Make sprites for the screen, and not for the hardware of the CPC Plus or, with --data, of the Next
    #[arg(long)]
    software: bool,
    /// Which uploads to make: whole frames, and steps to the next frame or the one before [default: whole,forward]
    #[arg(long, value_name = "KIND", value_delimiter = ',', help_heading = "CPC Plus")]
    uploads: Option<Vec<uploads::Upload>>,
    /// Make the frames by turning the sprite, as `gen rotate --steps N` does
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(1..=256), help_heading = "CPC Plus")]
    rotate: Option<usize>,
    /// With --rotate, the magnification that it will be shown at; 2x1 is square
    #[arg(long, value_name = "XxY", value_parser = pair('x', number::<u8>), requires = "rotate", help_heading = "CPC Plus")]
    zoom: Option<(u8, u8)>,
    #[command(flatten, next_help_heading = "CPC Plus")]
    search: SearchOptions,
    #[command(flatten)]
    picture: PictureOptions,
    #[command(flatten)]
    side: SideOptions,
    #[command(flatten)]
    bytes: data::ByteOptions,
    #[command(flatten)]
    output: DataOptions,
}

impl Options {
    pub(super) fn inputs(&self) -> Vec<&Path> {
        [self.input.as_path()].into_iter().chain(self.screen.target_file()).chain(self.picture.palette_file()).collect()
    }
}

/// The delay after each of these times that makes them all equal.
fn padding(times: &[u64], delays: &super::delay::Delays) -> Vec<usize> {
    let longest = times.iter().copied().max().unwrap_or(0);
    let paddings = (longest..).map(|goal| times.iter().map(|time| (goal - time) as usize).collect::<Vec<_>>());
    paddings
        .into_iter()
        .find(|lengths| lengths.iter().all(|&length| delays.at_least(length) == length))
        .unwrap_or_default()
}
