//! The loading screens of a NEX file, from pictures or from dumps of screen memory.

use std::ops::Range;

use super::{EXTENDED_SCREEN, SCREEN_COLOUR, SCREEN_FLAGS, TILEMAP_REGISTERS};
use crate::format::fields::{Reader, padded, put};
use crate::format::picture::palette_from_file;
use crate::format::spectrum::screen as ula;
use crate::format::window::{BANK_SIZE, Window};
use crate::format::{FormatError, ImageOptions, Result};
use crate::picture::palette::{Gamut, next};
use crate::picture::raster::{BITMAP_SIZE, Layout, Raster};
use crate::picture::{Artwork, Border, Pens, Picture};
use crate::program::{Memory, Page};

/// 256 colours, each as `RRRGGGBB` and then the lowest bit of blue.
pub type Palette = [u8; 512];

const EXTENDED_FLAG: u8 = 0x40;
const NO_PALETTE_FLAG: u8 = 0x80;

/// The second half of a LoRes or Timex screen, and our tilemap's tiles, lie this far into bank 5.
const SECOND_HALF: usize = 0x2000;
const BANK_5: usize = 5 * BANK_SIZE;
const LAYER_2: usize = 9 * BANK_SIZE;

/// In the order in which a file holds them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScreenKind {
    /// 256x192 in 256 colours
    Layer2,
    /// 256x192, two colours in each 8x8 cell
    Ula,
    /// 128x96 in 256 colours
    Lores,
    /// 512x192 in two colours
    Hires,
    /// 256x192, two colours in each 8x1 cell
    Hicolour,
    /// 320x256 in 256 colours
    Layer2Wide,
    /// 640x256 in 16 colours
    Layer2Fine,
    /// 320x256 in 16 colours, of up to 256 different tiles
    Tilemap,
}

use ScreenKind::*;

const KINDS: [ScreenKind; 8] = [Layer2, Ula, Lores, Hires, Hicolour, Layer2Wide, Layer2Fine, Tilemap];

impl ScreenKind {
    /// The first kind that has the picture's size.
    pub fn of(picture: &Picture) -> Result<Self> {
        let (width, height) = (picture.width, picture.height);
        KINDS.into_iter().find(|kind| kind.dimensions() == (width, height)).ok_or_else(|| {
            let sizes = "256x192, 128x96, 512x192, 320x256 or 640x256";
            FormatError::Unsupported(format!("the picture is {width}x{height}, but a Next screen is {sizes}"))
        })
    }

    /// The bytes that it takes in the file. A tilemap takes none, as it is part of bank 5.
    pub fn size(self) -> usize {
        match self {
            Layer2 => 3 * BANK_SIZE,
            Ula => ula::AREA.len(),
            Lores | Hires | Hicolour => 2 * BITMAP_SIZE,
            Layer2Wide | Layer2Fine => 5 * BANK_SIZE,
            Tilemap => 0,
        }
    }

    pub fn needs_v1_3(self) -> bool {
        self.flags().0 == EXTENDED_FLAG
    }

    pub fn takes_palette(self) -> bool {
        !matches!(self, Ula | Hires | Hicolour)
    }

    /// Where the loader puts it, as indexes of the Next's memory.
    pub fn places(self) -> Vec<Range<usize>> {
        let (starts, length): (&[usize], _) = match self {
            Ula => (&[BANK_5], self.size()),
            Lores | Hires | Hicolour => (&[BANK_5, BANK_5 + SECOND_HALF], BITMAP_SIZE),
            _ => (&[LAYER_2], self.size()),
        };
        starts.iter().map(|&start| start..start + length).collect()
    }

    fn dimensions(self) -> (usize, usize) {
        (self.raster().width(), self.raster().lines)
    }

    fn raster(self) -> Raster {
        match self {
            Layer2 => Raster::of(Layout::Layer2),
            Ula => Raster::of(Layout::Ula),
            Lores => Raster::of(Layout::LoRes),
            Hires => Raster::of(Layout::HiRes),
            Hicolour => Raster::of(Layout::HiColour),
            Layer2Wide => Raster::of(Layout::Layer2Wide),
            Layer2Fine => Raster::of(Layout::Layer2Fine),
            Tilemap => Raster { columns: 160, ..Raster::of(Layout::Layer2Fine) },
        }
    }

    /// Its bit among the header's screen flags, and its number among the screens of V1.3.
    fn flags(self) -> (u8, u8) {
        match (self as u8).checked_sub(Hicolour as u8) {
            Some(number @ 1..) => (EXTENDED_FLAG, number),
            _ => (1 << self as u8, 0),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Screen {
    pub kind: ScreenKind,
    /// As the hardware holds them. For a tilemap that is not yet in bank 5: the map, then the tiles.
    pub pixels: Vec<u8>,
    pub palette: Option<Palette>,
    /// HiRes's ink in bits 3 to 5, or the palette offset of the large Layer 2 screens.
    pub colour: u8,
    /// Next registers $6B, $6C, $6E and $6F.
    pub tilemap_registers: [u8; 4],
}

const MAP_SIZE: usize = 40 * 32;

impl Screen {
    pub fn new(kind: ScreenKind, pixels: Vec<u8>) -> Self {
        Self { kind, pixels, palette: None, colour: 0, tilemap_registers: [0; 4] }
    }

    /// For SAVENEX, which truncates colours so as to give sjasmplus's bytes. The picture has the kind's size.
    pub fn from_picture(picture: &Picture, kind: ScreenKind) -> Result<Self> {
        if !kind.takes_palette() {
            return Self::convert(std::slice::from_ref(picture), kind, false).map_err(FormatError::Unsupported);
        }
        let raster = kind.raster();
        let (indices, palette) = indexed(picture)?;
        let artwork =
            Artwork { pixels: raster.pack(&indices, picture.width), ..Artwork::blank(raster.columns, raster.lines) };
        Ok(Self { palette: Some(palette), ..Self::holding(&artwork, kind).map_err(FormatError::Unsupported)? })
    }

    fn convert(frames: &[Picture], kind: ScreenKind, is_lossy: bool) -> std::result::Result<Self, String> {
        let raster = kind.raster();
        let mut pens = Pens::new(if kind == Tilemap { Gamut::Next } else { Gamut::Layer2 }, raster.pens());
        pens.is_lossy = is_lossy;
        // What lies below a loading screen is not the artist's to choose, so nothing stays transparent.
        let frames: Vec<_> =
            frames.iter().map(|it| it.flattened(&mut Vec::new())).collect::<std::result::Result<_, _>>()?;
        let artwork = Artwork::from_frames(&frames, &raster, &mut pens)?;
        let palette = kind.takes_palette().then(|| padded(&pens.gamut.encode(&pens.all_colours()), 0));
        Ok(Self { palette, ..Self::holding(&artwork, kind)? })
    }

    fn holding(artwork: &Artwork, kind: ScreenKind) -> std::result::Result<Self, String> {
        if kind == Tilemap {
            return tilemap(artwork);
        }
        let colour = if kind == Hires { artwork.ink << 3 } else { 0 };
        Ok(Self { colour, ..Self::new(kind, artwork.dump(&kind.raster(), (0, 0))) })
    }

    fn from_file(file: &[u8], options: &ImageOptions) -> std::result::Result<Self, String> {
        let kinds = options.screen_kind.map_or(vec![Layer2, Lores, Hires, Layer2Wide, Layer2Fine], |kind| vec![kind]);
        let rasters: Vec<_> = kinds.iter().map(|kind| kind.raster()).collect();
        let fitted = Picture::fit(&Picture::frames_from_file(file)?, &rasters, Border::Removed)?;
        // The picture's own colours do not count if another palette replaces them.
        Self::convert(&fitted.frames, kinds[fitted.choice], options.is_lossy || options.palette.is_some())
    }

    /// A picture's size or a dump's length chooses the kind, unless the options do.
    pub(super) fn from_options(file: &[u8], options: &ImageOptions) -> Result<Self> {
        let mut screen = if Picture::is_picture(file) {
            Self::from_file(file, options).map_err(FormatError::Unsupported)?
        } else {
            let file = crate::format::spectrum::plus3dos::contents(file);
            let fits =
                |kind: &ScreenKind| kind.size() == file.len() && options.screen_kind.is_none_or(|asked| asked == *kind);
            let kinds: Vec<_> = KINDS.into_iter().filter(|&kind| kind != Tilemap).filter(fits).collect();
            let [kind] = kinds[..] else {
                let fault =
                    if kinds.is_empty() { "does not fit" } else { "fits several kinds; choose with --screen-kind" };
                let length = file.len();
                return Err(FormatError::Unsupported(format!(
                    "the screen is no picture, and its {length} bytes {fault}"
                )));
            };
            Self::new(kind, file.to_vec())
        };
        if let Some(file) = &options.palette {
            if !screen.kind.takes_palette() {
                return Err(FormatError::unsupported("a NEX file holds no palette for a ULA or Timex screen"));
            }
            screen.palette = Some(given_palette(file)?);
        }
        Ok(screen)
    }

    /// Copies a screen that lies in bank 5 under the program's bytes, since a stored bank 5 would wipe it.
    /// Says whether the screen is nowhere else in the file.
    pub(super) fn show_in(&self, window: &mut Window) -> Result<bool> {
        let is_tilemap = self.kind == Tilemap;
        let tiles = BANK_5 + SECOND_HALF;
        let places =
            if is_tilemap { vec![BANK_5..BANK_5 + MAP_SIZE, tiles..BANK_5 + BANK_SIZE] } else { self.kind.places() };
        let addresses =
            places.into_iter().flatten().take_while(|&index| index < LAYER_2).map(|index| index - BANK_5 + BANK_SIZE);
        for (address, &byte) in addresses.zip(&self.pixels) {
            if !window.used[address] {
                window.claim(address, &[byte]);
            } else if is_tilemap {
                return Err(FormatError::unbootable(
                    address,
                    "holds the program's bytes, but the tilemap screen needs it",
                ));
            }
        }
        Ok(is_tilemap)
    }

    /// Leaves the screen where the loader does, but for the bytes that the program supplies.
    pub fn preset(&self, memory: &mut Memory) {
        let page_size = memory.device().page_size as usize;
        for (index, &byte) in self.kind.places().into_iter().flatten().zip(&self.pixels) {
            if !memory.emitted(Page((index / page_size) as u16))[index % page_size] {
                memory.preset(index, &[byte]);
            }
        }
    }

    /// What the loader does to set the screen's palette and show it.
    pub fn port_writes(&self) -> Vec<(u16, u8)> {
        const REGISTER_SELECT: u16 = 0x243B;
        const REGISTER_DATA: u16 = 0x253B;
        const LAYER_2_VISIBLE: (u16, u8) = (0x123B, 2);
        const TIMEX_MODE: u16 = 0x00FF;
        let set = |register: u8, value: u8| vec![(REGISTER_SELECT, register), (REGISTER_DATA, value)];
        let large_layer_2 = |resolution: u8| {
            let whole_clip_window = [0, 159, 0, 255].map(|edge| set(0x18, edge)).concat();
            [set(0x70, resolution | self.colour & 15), whole_clip_window, vec![LAYER_2_VISIBLE]].concat()
        };
        // The palette to write to, as register $43 selects it.
        let (palette_select, mut writes) = match self.kind {
            Ula => (0, Vec::new()),
            Layer2 => (0x10, vec![LAYER_2_VISIBLE]),
            Layer2Wide => (0x10, large_layer_2(0x10)),
            Layer2Fine => (0x10, large_layer_2(0x20)),
            Lores => (0, set(0x15, 0x81)),
            Hires => (0, vec![(TIMEX_MODE, self.colour & 0x38 | 6)]),
            Hicolour => (0, vec![(TIMEX_MODE, 2)]),
            Tilemap => {
                let registers = [0x6B, 0x6C, 0x6E, 0x6F].into_iter().zip(self.tilemap_registers);
                (0x30, registers.flat_map(|(register, value)| set(register, value)).collect())
            }
        };
        if let Some(palette) = self.palette.filter(|_| self.kind.takes_palette()) {
            writes.extend([set(0x43, palette_select), set(0x40, 0), vec![(REGISTER_SELECT, 0x44)]].concat());
            writes.extend(palette.map(|byte| (REGISTER_DATA, byte)));
            writes.extend(set(0x43, 0));
        }
        writes
    }

    /// Describes the screen in the header, which is all that `file` holds so far, and adds its data.
    pub(super) fn add_to(&self, file: &mut Vec<u8>) {
        let (flag, number) = self.kind.flags();
        let palette = self.palette.filter(|_| self.kind.takes_palette());
        file[SCREEN_FLAGS] = flag | if self.kind.takes_palette() && palette.is_none() { NO_PALETTE_FLAG } else { 0 };
        file[EXTENDED_SCREEN] = number;
        file[SCREEN_COLOUR] = self.colour;
        put(file, TILEMAP_REGISTERS, &self.tilemap_registers);
        file.extend(palette.iter().flatten());
        file.extend(&self.pixels[..self.kind.size()]);
    }
}

/// Reads a file's screens, which follow its header.
pub(super) fn read(reader: &mut Reader, header: &[u8], is_extended: bool) -> Result<Vec<Screen>> {
    let is_present = |kind: &ScreenKind| match kind.flags() {
        (flag, 0) => header[SCREEN_FLAGS] & flag != 0,
        (flag, number) => is_extended && header[SCREEN_FLAGS] & flag != 0 && header[EXTENDED_SCREEN] == number,
    };
    let kinds: Vec<_> = KINDS.into_iter().filter(is_present).collect();
    let has_palette = header[SCREEN_FLAGS] & NO_PALETTE_FLAG == 0 && kinds.iter().any(|kind| kind.takes_palette());
    let palette = has_palette.then(|| reader.take(size_of::<Palette>(), "the palette")).transpose()?;
    let screen = |kind: ScreenKind| {
        Ok(Screen {
            kind,
            pixels: reader.take(kind.size(), "the loading screen")?.to_vec(),
            palette: palette.map(|palette| padded(palette, 0)),
            colour: header[SCREEN_COLOUR],
            tilemap_registers: padded(&header[TILEMAP_REGISTERS..], 0),
        })
    };
    kinds.into_iter().map(screen).collect()
}

/// Each index as its own `RRRGGGBB`, as after a reset.
pub fn default_palette() -> Palette {
    palette_from_colours((0..=255).map(next::widen))
}

/// For SAVENEX, which truncates colours so as to give sjasmplus's bytes.
pub fn palette_of(picture: &Picture) -> Result<Palette> {
    Ok(indexed(picture)?.1)
}

fn given_palette(file: &[u8]) -> Result<Palette> {
    // The hardware's own form is kept as it is, with its bits for priority.
    if let Some(palette) = file.try_into().ok().filter(|_| !Picture::is_picture(file)) {
        return Ok(palette);
    }
    let colours = palette_from_file(file, Gamut::Next).map_err(FormatError::Unsupported)?.colours;
    Ok(padded(&Gamut::Next.encode(&colours), 0))
}

/// A picture without a palette gets one, in the order in which its colours appear.
fn indexed(picture: &Picture) -> Result<(Vec<u8>, Palette)> {
    let (indices, colours) = if picture.is_indexed {
        let indices = picture.pixels.iter().map(|&index| index as u8).collect();
        (indices, picture.colours.iter().map(|colour| next::truncated(colour.rgb)).collect())
    } else {
        let picture = picture.flattened(&mut Vec::new()).map_err(FormatError::Unsupported)?;
        numbered(picture.rgb_pixels().map(next::truncated).map(next::opaque))
            .ok_or_else(|| FormatError::unsupported("the picture has more than 256 of the Next's 512 colours"))?
    };
    Ok((indices, palette_from_colours(colours)))
}

/// Entries that are left over are black.
fn palette_from_colours(colours: impl IntoIterator<Item = u16>) -> Palette {
    padded(&Vec::from_iter(colours.into_iter().flat_map(next::entry)), 0)
}

/// Each item's number among the different ones, and those; `None` if there are more than 256.
fn numbered<T: PartialEq>(items: impl Iterator<Item = T>) -> Option<(Vec<u8>, Vec<T>)> {
    let mut distinct = Vec::new();
    let number = |item| {
        let index = distinct.iter().position(|known| *known == item).unwrap_or_else(|| {
            distinct.push(item);
            distinct.len() - 1
        });
        u8::try_from(index).ok()
    };
    Some((items.map(number).collect::<Option<_>>()?, distinct))
}

fn tilemap(artwork: &Artwork) -> std::result::Result<Screen, String> {
    const ON_WITHOUT_ATTRIBUTES: u8 = 0xA0;
    let tile = |cell: usize| -> [u8; 32] {
        std::array::from_fn(|n| artwork.pixel(cell % 40 * 4 + n % 4, cell / 40 * 8 + n / 4))
    };
    let (map, tiles) = numbered((0..MAP_SIZE).map(tile)).ok_or("the picture has more than 256 different 8x8 tiles")?;
    let tilemap_registers = [ON_WITHOUT_ATTRIBUTES, 0, 0, (SECOND_HALF >> 8) as u8];
    Ok(Screen { tilemap_registers, ..Screen::new(Tilemap, [&map, tiles.as_flattened()].concat()) })
}
