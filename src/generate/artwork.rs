//! Pictures and screen dumps as the bytes that a machine shows.
//!
//! Invariant: a picture is never dithered or reduced. What the screen cannot show is an error that gives the place.

use super::screen::{Layout, Screen, Window};
use super::text::SourceText;
use crate::format::cpc::amsdos;
use crate::format::spectrum::{plus3dos, screen as ula};
use crate::picture::palette::{brightness, cpc, cpc_plus, next};
use crate::picture::{Picture, Rgb};

/// A file as read: which it is must be known before the screen is.
pub enum Input {
    Picture(Picture),
    Dump(Vec<u8>),
}

impl Input {
    pub fn decode(file: Vec<u8>) -> Result<Self, String> {
        match Picture::is_picture(&file) {
            true => Ok(Self::Picture(Picture::from_file(&file)?)),
            false => Ok(Self::Dump(file)),
        }
    }

    pub fn size(&self) -> Option<(usize, usize)> {
        match self {
            Self::Picture(picture) => Some((picture.width, picture.height)),
            Self::Dump(_) => None,
        }
    }
}

/// Everything is row by row from the top left.
pub struct Artwork {
    pub columns: usize,
    pub lines: usize,
    pub pixels: Vec<u8>,
    /// The ULA's: a row for each `cell_height` lines. Other screens have none.
    pub attributes: Vec<u8>,
    pub cell_height: usize,
}

impl Artwork {
    pub fn new(input: &Input, screen: &Screen, cell_height: usize, pens: &mut Pens) -> Result<Self, String> {
        let picture = match input {
            Input::Picture(picture) => picture,
            Input::Dump(file) => return Self::from_dump(file, screen, cell_height),
        };
        let (columns, lines) = (screen.columns_in(picture.width)?, picture.height);
        let (pixels, attributes) = if screen.layout == Layout::Ula {
            ula::cells(picture, cell_height).map_err(|error| error.to_string())?
        } else {
            let pack =
                |pens: &[u8]| pens.iter().enumerate().map(|(place, &pen)| screen.pixel_bits(place, pen)).sum::<u8>();
            (pens.of(picture, screen)?.chunks(screen.pixels_per_byte()).map(pack).collect(), Vec::new())
        };
        Ok(Self { columns, lines, pixels, attributes, cell_height })
    }

    pub fn blank(columns: usize, lines: usize) -> Self {
        Self { columns, lines, pixels: vec![0; columns * lines], attributes: Vec::new(), cell_height: 8 }
    }

    fn from_dump(file: &[u8], screen: &Screen, cell_height: usize) -> Result<Self, String> {
        let whole = Window { column: 0, line: 0, columns: screen.columns, lines: screen.lines };
        let offset = |(column, line)| screen.address(column, line) - screen.base;
        // Editors often leave out what follows the last byte shown; for the ULA, that is the attributes.
        let (least, most) = match screen.layout {
            Layout::Ula => (ula::BITMAP_SIZE, ula::BITMAP_SIZE + ula::BITMAP_SIZE / cell_height),
            _ => (whole.places().map(offset).max().unwrap_or(0) + 1, screen.size()),
        };
        let bytes = match amsdos::File::decode(file) {
            _ if file.len() == most => file,
            Ok(Some(headed)) if matches!(screen.layout, Layout::Cpc { .. }) => headed.bytes,
            _ => plus3dos::contents(file),
        };
        let is_ula = screen.layout == Layout::Ula;
        if !(least..=most).contains(&bytes.len()) || is_ula && ![least, most].contains(&bytes.len()) {
            let name = screen.target.name();
            let length = bytes.len();
            return Err(format!("a PNG, a BMP or a dump of {most} bytes is needed for {name}, but this has {length}"));
        }
        let attributes = if is_ula { bytes[least..].to_vec() } else { Vec::new() };
        let pixels = whole.places().map(|place| bytes[offset(place)]).collect();
        Ok(Self { columns: screen.columns, lines: screen.lines, pixels, attributes, cell_height })
    }

    pub fn pixel(&self, column: usize, line: usize) -> u8 {
        self.pixels[line * self.columns + column]
    }

    pub fn attribute(&self, column: usize, line: usize) -> Option<u8> {
        self.attributes.get(line / self.cell_height * self.columns + column).copied()
    }

    /// What belongs in a window: all of this if it has the window's size, and else that part of a whole screen.
    pub fn part_for(self, window: Window, screen: &Screen) -> Result<Self, String> {
        let Window { columns, lines, .. } = window;
        let is_whole = (self.columns, self.lines) == (screen.columns, screen.lines);
        if !is_whole && (self.columns, self.lines) != (columns, lines) {
            let per_byte = screen.pixels_per_byte();
            return Err(format!(
                "the picture is {}x{}, and neither the {}x{lines} to be shown nor the screen's {}x{}",
                self.columns * per_byte,
                self.lines,
                columns * per_byte,
                screen.columns * per_byte,
                screen.lines
            ));
        }
        let part = if is_whole { window } else { Window { column: 0, line: 0, ..window } };
        let cells = part.places().filter(|&(_, line)| line == part.line || line.is_multiple_of(self.cell_height));
        let attributes = cells.filter_map(|(column, line)| self.attribute(column, line)).collect();
        let pixels = part.places().map(|(column, line)| self.pixel(column, line)).collect();
        Ok(Self { columns, lines, pixels, attributes, cell_height: self.cell_height })
    }
}

/// The colours of a screen with a palette. All the pictures of one run share them.
#[derive(Default)]
pub struct Pens {
    colours: Vec<Rgb>,
}

impl Pens {
    /// An indexed picture keeps its indices. Other colours take the next free pens, from dark to light.
    fn of(&mut self, picture: &Picture, screen: &Screen) -> Result<Vec<u8>, String> {
        let place = |at: usize| (at % picture.width, at / picture.width);
        let colours: Vec<_> = picture.rgb_pixels().collect();
        let pens = if screen.layout == Layout::Ondra {
            let pens = Self::default().number(&colours, screen);
            let is_one_colour = pens.iter().all(|&pen| pen == 0);
            let is_light = colours[0].iter().any(|&channel| channel > 127);
            if is_one_colour { vec![usize::from(is_light); pens.len()] } else { pens }
        } else if picture.is_indexed {
            let count = picture.pixels.iter().max().map_or(0, |&highest| highest as usize + 1);
            self.adopt(&Vec::from_iter(picture.colours[..count].iter().map(|colour| colour.rgb)));
            picture.pixels.iter().map(|&index| index as usize).collect()
        } else {
            self.number(&colours, screen)
        };
        if let Some(at) = pens.iter().position(|&pen| pen >= screen.pens()) {
            let (x, y) = place(at);
            let needed = pens.iter().max().map_or(0, |highest| highest + 1);
            let [red, green, blue] = picture.colour_at(x, y);
            return Err(format!(
                "it needs {needed} pens and the screen has {}; one too many is #{red:02X}{green:02X}{blue:02X}, at x={x}, y={y}",
                screen.pens()
            ));
        }
        Ok(pens.into_iter().map(|pen| pen as u8).collect())
    }

    /// Takes an indexed picture's entries for the pens that have no colour yet.
    pub fn adopt(&mut self, palette: &[Rgb]) {
        self.colours.extend(palette.iter().skip(self.colours.len()));
    }

    /// The pen of each colour. Colours that the machine cannot tell apart share one.
    pub fn number(&mut self, colours: &[Rgb], screen: &Screen) -> Vec<usize> {
        let mut pens: foldhash::HashMap<_, _> =
            self.colours.iter().enumerate().map(|(pen, &colour)| (palette_entry(colour, screen), pen)).collect();
        let mut distinct = colours.to_vec();
        distinct.sort_unstable_by_key(|&colour| (brightness(colour), colour));
        distinct.dedup();
        for colour in distinct {
            pens.entry(palette_entry(colour, screen)).or_insert_with(|| {
                self.colours.push(colour);
                self.colours.len() - 1
            });
        }
        colours.iter().map(|&colour| pens[&palette_entry(colour, screen)]).collect()
    }

    /// Adds `NAME_palette`, if any pen has a colour.
    pub fn write(&self, text: &mut SourceText, name: &str, screen: &Screen) {
        let (size, meaning) = match screen.layout {
            _ if self.colours.is_empty() => return,
            Layout::Layer2 => (2, "From index 0, two bytes each for NextReg $44."),
            _ if screen.is_plus() => (2, "From pen 0, two bytes each. Copy to $6400."),
            _ => (1, "From pen 0, the firmware's numbers of the colours."),
        };
        text.table(format_args!("{name}_palette"), meaning);
        let entries = self.colours.iter().flat_map(|&colour| palette_entry(colour, screen).into_iter().take(size));
        text.bytes(&entries.collect::<Vec<_>>(), 16);
        text.constant(format_args!("{name}_palette_count"), self.colours.len());
    }
}

/// The nearest colour that the machine has, in the bytes of its palette.
fn palette_entry(colour: Rgb, screen: &Screen) -> [u8; 3] {
    let [low, high] = match screen.layout {
        Layout::Layer2 => next::entry(next::opaque(next::nearest(colour))),
        _ if screen.is_plus() => cpc_plus::nearest(colour),
        Layout::Cpc { .. } => [cpc::nearest(colour), 0],
        Layout::Ula | Layout::Ondra => return colour,
    };
    [low, high, 0]
}
