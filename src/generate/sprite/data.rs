//! `gen sprite --data`: sprites as bytes, for a game's own drawing routine or for the hardware.
//!
//! Invariant: all frames have one size, and so have all shifts of a frame, so any of them is found by multiplying.

use super::Options;
use crate::generate::data::{Data, MOST_BYTES, Order};
use crate::generate::options::refuse_misfits;
use crate::generate::rotate::{Format, HARDWARE_SIDE, Inks, NEXT_PATTERN_RAM};
use crate::generate::screen::Screen;
use crate::generate::sheet::{Masked, Sheet};
use crate::generate::text::counted;
use crate::generate::{Context, GenerateError, Generated};
use crate::picture::Pens;
use crate::picture::palette::{Gamut, next};
use crate::picture::raster::{Layout, Raster};
use crate::program::Family;

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("of_data").multiple(true).requires("data").args(["mask", "invert_mask", "order", "bits"]))]
pub struct ByteOptions {
    /// Write the sprites as data, and not as code
    #[arg(long, help_heading = "Data")]
    #[arg(conflicts_with_all = ["constant", "erase", "line_table", "uploads", "rotate", "keep", "effort"])]
    pub(super) data: bool,
    /// Where the mask goes [default: pairs; on Layer 2, none]
    #[arg(long, value_name = "PLACE", help_heading = "Data")]
    mask: Option<Mask>,
    /// Set the mask's bits where the sprite is, and not where the background stays
    #[arg(long, help_heading = "Data")]
    invert_mask: bool,
    /// The order of a sprite's bytes [default: rows]
    #[arg(long, help_heading = "Data")]
    order: Option<Order>,
    /// The bits in a pixel of a hardware sprite [default: 8]
    #[arg(long, value_name = "N", help_heading = "Data")]
    bits: Option<Bits>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Mask {
    /// A byte of mask, then its byte of pixels
    Pairs,
    /// A byte of pixels, then its byte of mask
    Swapped,
    /// All the mask, then all the pixels
    Before,
    /// All the pixels, then all the mask
    After,
    /// Pixels only
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Bits {
    #[value(name = "4")]
    Four,
    #[value(name = "8")]
    Eight,
}

pub fn generate(options: &Options, screen: &Screen, context: &Context) -> Result<Generated, GenerateError> {
    let is_next = screen.target.family == Family::Next && screen.layout == Layout::Ula;
    if (is_next || screen.is_plus()) && !options.software {
        return hardware(options, screen, context);
    }
    refuse_misfits("a software sprite", &[("--bits", options.bytes.bits.is_some())]).map_err(GenerateError::Options)?;
    let is_layer_2 = screen.layout == Layout::Layer2;
    let mask = options.bytes.mask.unwrap_or(if is_layer_2 { Mask::None } else { Mask::Pairs });
    let mut pens = options.picture.pens(screen.new_pens(), context)?;
    // With no mask, a routine tells the background by its pen.
    if mask == Mask::None && is_layer_2 {
        pens.transparent = Some(next::TRANSPARENT);
    } else if mask == Mask::None && !pens.is_fixed() {
        pens.transparent = Some(0);
    }
    let read = |file: Vec<u8>| Sheet::read(&file, &options.sheet, &options.picture, screen, &mut pens);
    let sheet = context.read_as(&options.input, read)?;
    software(options, screen, &sheet, &pens, mask).map_err(GenerateError::Options)
}

fn software(options: &Options, screen: &Screen, sheet: &Sheet, pens: &Pens, mask: Mask) -> Result<Generated, String> {
    let step = options.sheet.step(screen)?;
    let shifts = screen.pixels_per_byte() / step;
    let columns = sheet.columns(step, screen);
    let shift_size = columns * sheet.height * if mask == Mask::None { 1 } else { 2 };
    let size = sheet.frames.len() * shifts * shift_size;
    if size > MOST_BYTES {
        return Err(format!("the sprites would take {size} bytes; use fewer frames or --shifts"));
    }
    let order = options.bytes.order.unwrap_or(Order::Rows);
    let background = if screen.layout == Layout::Layer2 && mask == Mask::None { next::TRANSPARENT } else { 0 };
    let mask_of = |byte: &Masked| if options.bytes.invert_mask { !byte.mask } else { byte.mask };
    let pixels_of = |byte: &Masked| byte.over(background);
    let mut bytes = Vec::new();
    for frame in 0..sheet.frames.len() {
        for shift in (0..screen.pixels_per_byte()).step_by(step) {
            let copy = order.arrange(&sheet.shifted(frame, shift, columns, screen).concat(), columns);
            match mask {
                Mask::Pairs => bytes.extend(copy.iter().flat_map(|byte| [mask_of(byte), pixels_of(byte)])),
                Mask::Swapped => bytes.extend(copy.iter().flat_map(|byte| [pixels_of(byte), mask_of(byte)])),
                Mask::Before => bytes.extend(copy.iter().map(mask_of).chain(copy.iter().map(pixels_of))),
                Mask::After => bytes.extend(copy.iter().map(pixels_of).chain(copy.iter().map(mask_of))),
                Mask::None => bytes.extend(copy.iter().map(pixels_of)),
            }
        }
    }

    let summary =
        format!("{} in {} for {}: {size} bytes", sheet.describe(), counted(shifts, "shift"), screen.describe());
    let mut data = new_data(options, screen, sheet, summary, shifts * shift_size);
    data.constant("columns", columns);
    data.constant("shifts", shifts);
    data.constant("shift_size", shift_size);
    pens.write(&mut data.tables, &options.name);
    data.side_files = options.side.files(&pens.bytes(), || sheet.preview(&pens.colours(), screen.pixel_shape()))?;
    let contents = match mask {
        Mask::Pairs => "pairs of a mask and pixels",
        Mask::Swapped => "pairs of pixels and a mask",
        Mask::Before => "the mask, and then the pixels",
        Mask::After => "the pixels, and then the mask",
        Mask::None => "the pixels",
    };
    let meaning = format!("By frame and shift, {}: {contents}.", order.meaning());
    data.finish("sprite --data", &options.input, &meaning, &bytes, shift_size / sheet.height)
}

fn hardware(options: &Options, screen: &Screen, context: &Context) -> Result<Generated, GenerateError> {
    let ByteOptions { mask, invert_mask, order, bits, .. } = options.bytes;
    let misfits = [
        ("--shifts", options.sheet.shifts.is_some()),
        ("--invert", options.sheet.invert),
        ("a mask", mask.is_some() || invert_mask),
        ("--order", order.is_some()),
    ];
    refuse_misfits("without --software, a hardware sprite", &misfits).map_err(GenerateError::Options)?;
    let format = match bits {
        _ if screen.is_plus() => Format::Cpcplus,
        Some(Bits::Four) => Format::Next4,
        _ => Format::Next8,
    };
    let pens = options.picture.pens(format.pens(), context)?;
    let (sheet, inks) = context.read_as(&options.input, |file| {
        let (picture, size) = options.picture.sheet(&file)?;
        let inks = Inks::new(&picture, format, options.sheet.transparent, false, pens)?;
        let cell = options.sheet.cell.unwrap_or((size.0.min(HARDWARE_SIDE), size.1.min(HARDWARE_SIDE)));
        Ok((Sheet::cut(&picture, cell, |colour| inks.of(colour), inks.notes.clone())?, inks))
    })?;

    let patterns = sheet.patterns(HARDWARE_SIDE);
    let mut bytes: Vec<_> = patterns.iter().flat_map(|pattern| format.encode(pattern, HARDWARE_SIDE)).collect();
    let is_halved = format == Format::Cpcplus && bits == Some(Bits::Four);
    if is_halved {
        bytes = Raster::of(Layout::Layer2Fine).pack(&bytes, HARDWARE_SIDE);
    }
    let pattern_size = bytes.len() / patterns.len();
    let summary =
        format!("{}: {} ({format}), {} bytes", sheet.describe(), counted(patterns.len(), "pattern"), bytes.len());
    let mut data = new_data(options, screen, &sheet, summary, bytes.len() / sheet.frames.len());
    if inks.gamut() == Gamut::Next && bytes.len() > NEXT_PATTERN_RAM {
        data.report.push(format!("The Next holds {} of them at a time.", NEXT_PATTERN_RAM / pattern_size));
    }
    data.constant("pattern_count", patterns.len());
    data.constant("pattern_size", pattern_size);
    inks.write_palette(&mut data.tables, &options.name);
    let side_files = options.side.files(&inks.palette_bytes(), || sheet.preview(&inks.colours, (1, 1)));
    data.side_files = side_files.map_err(GenerateError::Options)?;
    let meaning =
        if is_halved { "For plus_sprite_unpack: the left pixel in the high nibble." } else { format.layout() };
    data.finish("sprite --data", &options.input, meaning, &bytes, pattern_size / HARDWARE_SIDE)
        .map_err(GenerateError::Options)
}

fn new_data<'a>(
    options: &'a Options,
    screen: &'a Screen,
    sheet: &Sheet,
    summary: String,
    frame_size: usize,
) -> Data<'a> {
    let mut data = Data::new(&options.output, &options.name, &screen.target, summary);
    data.report.extend_from_slice(&sheet.notes);
    data.constant("width", sheet.width);
    data.constant("height", sheet.height);
    data.constant("frames", sheet.frames.len());
    data.constant("frame_size", frame_size);
    data
}
