//! `gen screen`: a picture as the bytes of a screen.
//!
//! Invariant: by default the data is what the machine's memory must hold, from the screen's first address.

use std::path::{Path, PathBuf};

use super::{Data, DataOptions, Order};
use crate::generate::artwork::{Input, PictureOptions, SideOptions};
use crate::generate::options::{AttributeCell, label, numbers, refuse_misfits};
use crate::generate::screen::{Screen, ScreenOptions};
use crate::generate::{Context, GenerateError, Generated};
use crate::picture::raster::{Layout, Raster};
use crate::picture::{Artwork, Border, Pens};
use crate::program::Family;

/// In bytes and lines: all that a monitor shows.
const USUAL_OVERSCAN: (usize, usize) = (96, 272);

pub fn generate(options: &Options, context: &Context) -> Result<Generated, GenerateError> {
    let blame = |problem| GenerateError::input(&options.input, problem);
    let mut input = context.read_as(&options.input, |file| options.picture.input(file))?;
    let screens = options.screens(options.screen.screens(context)?, &input).map_err(GenerateError::Options)?;
    let mut notes = Vec::new();
    let border = if options.order.is_some() { Border::Kept } else { Border::Removed };
    let screen =
        input.fit(&screens, border, &mut notes).map_err(|problem| blame(problem + options.advice(&screens[0])))?;
    let mut pens = options.picture.pens(screen.new_pens(), context)?;
    let artwork = input.artwork(screen, &mut pens).map_err(|problem| blame(problem + options.advice(screen)))?;
    let bytes = options.bytes(&artwork, screen).map_err(blame)?;
    notes.append(&mut pens.notes);
    options.finish(screen, &artwork, &pens, &bytes, notes).map_err(GenerateError::Options)
}

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct Options {
    /// A PNG, GIF, BMP or Aseprite file, or a dump of the screen
    #[arg(value_name = "PICTURE")]
    input: PathBuf,
    /// The label of the data, and the start of every other name
    #[arg(long, default_value = "screen", value_name = "LABEL", value_parser = label)]
    pub name: String,
    #[command(flatten)]
    screen: ScreenOptions,
    /// Which of the Next's or Timex's screens [default: with --layer2, the one of the picture's size]
    #[arg(long)]
    kind: Option<Kind>,
    /// The Spectrum's pixels that share an attribute; the attributes follow the bitmap row by row (MLT, IFL)
    #[arg(long, conflicts_with_all = ["kind", "layer2"])]
    cell: Option<AttributeCell>,
    /// Make a CPC screen of up to 32K, of the picture's size
    #[arg(long, conflicts_with = "screen_size")]
    overscan: bool,
    /// Write the bytes in this order, and not as the screen holds them; the picture may then have any size
    #[arg(long)]
    order: Option<Order>,
    /// Put a smaller picture here on a blank screen, in pixels
    #[arg(long, value_name = "X,Y", value_parser = numbers::<2>, conflicts_with = "order")]
    at: Option<[usize; 2]>,
    /// Leave out the Spectrum's attributes
    #[arg(long)]
    no_attributes: bool,
    #[command(flatten)]
    picture: PictureOptions,
    #[command(flatten)]
    side: SideOptions,
    #[command(flatten)]
    data: DataOptions,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Kind {
    /// 256x192, two colours in each 8x8 cell
    Ula,
    /// Timex: 256x192, two colours in each 8x1 cell
    Hicolour,
    /// Timex: 512x192 in two colours
    Hires,
    /// 256x192 in 256 colours, row by row
    Layer2,
    /// 320x256 in 256 colours, column by column
    #[value(name = "layer2-320")]
    Layer2Wide,
    /// 640x256 in 16 colours, column by column
    #[value(name = "layer2-640")]
    Layer2Fine,
    /// 128x96 in 256 colours
    Lores,
    /// 128x96 in 16 colours
    Radastan,
}

impl Kind {
    fn layout(self) -> Layout {
        match self {
            Self::Ula => Layout::Ula,
            Self::Hicolour => Layout::HiColour,
            Self::Hires => Layout::HiRes,
            Self::Layer2 => Layout::Layer2,
            Self::Layer2Wide => Layout::Layer2Wide,
            Self::Layer2Fine => Layout::Layer2Fine,
            Self::Lores => Layout::LoRes,
            Self::Radastan => Layout::Radastan,
        }
    }
}

impl Options {
    pub(in crate::generate) fn inputs(&self) -> Vec<&Path> {
        [&*self.input].into_iter().chain(self.screen.target_file()).chain(self.picture.palette_file()).collect()
    }

    /// Those that the picture may be for, the likeliest first.
    fn screens(&self, usual: Vec<Screen>, input: &Input) -> Result<Vec<Screen>, String> {
        let first = &usual[0];
        let family = first.target.family;
        let is_timex =
            matches!(self.kind, Some(Kind::Ula | Kind::Hicolour | Kind::Hires)) && family == Family::Spectrum;
        let misfits = [
            ("this --kind", self.kind.is_some() && family != Family::Next && !is_timex),
            ("--cell", self.cell.is_some() && first.layout != Layout::Ula),
            ("--no-attributes", self.no_attributes && first.layout != Layout::Ula),
            ("--overscan", self.overscan && family != Family::Cpc),
        ];
        refuse_misfits(first.target.name(), &misfits)?;
        let with = |raster| Screen { raster, ..first.clone() };
        Ok(match (self.kind, self.cell, input) {
            (Some(kind), ..) => vec![with(Raster::of(kind.layout()))],
            (_, Some(cell), _) => vec![first.with_cell_height(cell as usize)],
            (.., Input::Frames(_)) if first.layout == Layout::Layer2 => {
                [Layout::Layer2, Layout::Layer2Wide, Layout::Layer2Fine].map(|it| with(Raster::of(it))).into()
            }
            _ if self.overscan => {
                let screens: Vec<_> = usual.iter().flat_map(|screen| overscans(screen, input)).collect();
                if screens.is_empty() {
                    return Err("overscan is from 64 to 104 bytes wide and from 200 to 288 lines high; give the \
                                picture such a size, or give --screen-size"
                        .into());
                }
                screens
            }
            _ => usual,
        })
    }

    /// For a picture that the screen cannot show.
    fn advice(&self, screen: &Screen) -> &'static str {
        match (screen.target.family, screen.layout) {
            (Family::Next, Layout::Ula) if self.kind.is_none() => "; --layer2 or --kind chooses another screen",
            (Family::Cpc, _) if !self.overscan => "; see --mode and --overscan",
            _ => "",
        }
    }

    fn bytes(&self, artwork: &Artwork, screen: &Screen) -> Result<Vec<u8>, String> {
        let has_attributes = !artwork.attributes.is_empty() && !self.no_attributes;
        if let Some(order) = self.order {
            let attribute_order = if order == Order::Cells { Order::Rows } else { order };
            let attributes = if has_attributes { &artwork.attributes[..] } else { &[] };
            let pixels = order.arrange(&artwork.pixels, artwork.columns);
            return Ok([pixels, attribute_order.arrange(attributes, artwork.columns)].concat());
        }
        if self.at.is_none() && (artwork.columns, artwork.lines) != (screen.columns, screen.lines) {
            let lines = if screen.layout == Layout::Ondra { ", set the lines with --target ondra:lines=N" } else { "" };
            return Err(format!(
                "the picture is {}x{}, but the screen is {}x{}; place it with --at{lines}, or give --order rows",
                artwork.columns * screen.pixels_per_byte(),
                artwork.lines,
                screen.width(),
                screen.lines
            ));
        }
        let window = screen.window(self.at, artwork.columns, artwork.lines)?;
        if has_attributes && !window.line.is_multiple_of(screen.cell_height) {
            return Err(format!("its colours need a top that is a multiple of {}", screen.cell_height));
        }
        let mut bytes = artwork.dump(screen, (window.column, window.line));
        if screen.has_attributes() && !has_attributes {
            bytes.truncate(screen.attribute_offset(0, 0));
        }
        Ok(bytes)
    }

    fn finish(
        &self,
        screen: &Screen,
        artwork: &Artwork,
        pens: &Pens,
        bytes: &[u8],
        notes: Vec<String>,
    ) -> Result<Generated, String> {
        let width = artwork.columns * screen.pixels_per_byte();
        let colours = match pens.colours().len() {
            0 => String::new(),
            count => format!(", and a palette of {count}"),
        };
        let summary = format!("{width}x{} for {}: {} bytes{colours}", artwork.lines, screen.describe(), bytes.len());
        let mut data = Data::new(&self.data, &self.name, &screen.target, summary);
        data.report.extend(notes);
        data.constant("width", width);
        data.constant("height", artwork.lines);
        data.constant("columns", artwork.columns);
        if screen.has_attributes() && bytes.len() > artwork.pixels.len() {
            let offset = if self.order.is_some() { artwork.pixels.len() } else { screen.attribute_offset(0, 0) };
            data.constant("attributes_offset", offset);
        }
        match screen.layout {
            Layout::HiRes => {
                const HIRES: u8 = 6;
                data.constant("timex_mode", artwork.ink << 3 | HIRES);
                data.report.push(format!("Write ${:02X} to port $FF for its colours.", artwork.ink << 3 | HIRES));
            }
            Layout::Cpc { mode } => {
                data.constant("mode", mode);
                if self.order.is_none() {
                    self.describe_crtc(screen, &mut data)?;
                }
            }
            _ => {}
        }
        pens.write(&mut data.tables, &self.name);
        data.side_files = self.side.files(&pens.bytes(), || artwork.preview(screen, pens))?;
        let meaning = match (self.order, screen.layout) {
            (Some(order), _) => format!("The pixels, {}.", order.meaning()),
            (None, Layout::HiColour | Layout::HiRes | Layout::LoRes) => {
                "6144 bytes for $4000, and 6144 for $6000.".into()
            }
            (None, _) => "The screen, as memory holds it.".into(),
        };
        data.finish("screen", &self.input, &meaning, bytes, artwork.columns)
    }

    fn describe_crtc(&self, screen: &Screen, data: &mut Data) -> Result<(), String> {
        let base = if screen.is_overscan() && !self.screen.has_address() { 0x8000 } else { screen.base };
        if base + screen.size() > 0x10000 {
            return Err("overscan takes 32K, so --screen can be $8000 at most".into());
        }
        let settings = screen.crtc_settings(base);
        data.constant("address", format_args!("${base:04X}"));
        data.constant("first_offset", screen.offset(0, 0));
        data.table("crtc", "Six registers of the CRTC, each followed by its value.", settings.as_flattened(), 2);
        if screen.raster != Raster::of(screen.layout) {
            let settings = settings.map(|[register, value]| format!("R{register}={value}"));
            data.report.push(format!("Load it at ${base:04X}, and set the CRTC's {}.", settings.join(", ")));
        }
        Ok(())
    }
}

/// The sizes that a picture gives in the screen's mode, with square pixels or the mode's own.
fn overscans(screen: &Screen, input: &Input) -> Vec<Screen> {
    let with = |(columns, lines)| Screen { raster: Raster { columns, lines, ..screen.raster }, ..screen.clone() };
    let Some((width, height)) = input.size() else { return vec![with(USUAL_OVERSCAN)] };
    let divided = |whole: usize, unit: usize, range: std::ops::RangeInclusive<usize>| {
        (1..=16)
            .map(|factor| factor * unit)
            .filter(|&it| whole.is_multiple_of(it))
            .map(|it| whole / it)
            .find(|it| range.contains(it))
    };
    let size = divided(width, screen.pixels_per_byte(), 64..=104).zip(divided(height, 1, 200..=288));
    size.map(with).filter(|screen| screen.fits_cpc()).into_iter().collect()
}
