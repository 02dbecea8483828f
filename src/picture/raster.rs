//! Where each screen keeps its pixels, and which bits of a byte make each one.
//!
//! Invariant: a column is one byte of a line, counted from the left, whichever way the addresses run.

/// The pixels of a Spectrum's screen, or half of a Timex or LoRes one.
pub const BITMAP_SIZE: usize = 0x1800;
/// The CPC keeps each of the eight lines of its rows in a block of this size.
const CPC_BLOCK: usize = 0x800;
const CPC_PAGE: usize = 8 * CPC_BLOCK;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// The bitmap, and then the attributes row by row.
    Ula,
    /// Timex's: an attribute for each byte, laid out like the bitmap.
    HiColour,
    /// Timex's: 512 pixels across, with the columns taken from two bitmaps in turn.
    HiRes,
    Layer2,
    /// 320x256, column by column.
    Layer2Wide,
    /// 640x256 in 16 colours, column by column.
    Layer2Fine,
    LoRes,
    /// LoRes in 16 colours.
    Radastan,
    Cpc {
        mode: u8,
    },
    Ondra,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Raster {
    pub layout: Layout,
    pub columns: usize,
    pub lines: usize,
    /// The lines that share an attribute.
    pub cell_height: usize,
}

impl Raster {
    /// At its usual size.
    pub fn of(layout: Layout) -> Self {
        let (columns, lines) = match layout {
            Layout::Ula | Layout::HiColour => (32, 192),
            Layout::HiRes => (64, 192),
            Layout::Layer2 => (256, 192),
            Layout::Layer2Wide | Layout::Layer2Fine => (320, 256),
            Layout::LoRes => (128, 96),
            Layout::Radastan => (64, 96),
            Layout::Cpc { .. } => (80, 200),
            Layout::Ondra => (40, 255),
        };
        Self { layout, columns, lines, cell_height: if layout == Layout::HiColour { 1 } else { 8 } }
    }

    /// In pixels.
    pub fn width(&self) -> usize {
        self.columns * self.pixels_per_byte()
    }

    /// The column and line of each byte, row by row.
    pub fn places(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let columns = self.columns;
        (0..self.lines).flat_map(move |line| (0..columns).map(move |column| (column, line)))
    }

    /// Where a byte is in a dump.
    pub fn offset(&self, column: usize, line: usize) -> usize {
        match self.layout {
            Layout::Ula | Layout::HiColour => ula_line(line) + column,
            Layout::HiRes => column % 2 * BITMAP_SIZE + ula_line(line) + column / 2,
            Layout::Layer2 | Layout::LoRes | Layout::Radastan => line * self.columns + column,
            Layout::Layer2Wide | Layout::Layer2Fine => column * self.lines + line,
            Layout::Cpc { .. } => {
                let count = self.cpc_start() + line / 8 * self.columns + column;
                count / CPC_BLOCK * CPC_PAGE + line % 8 * CPC_BLOCK + count % CPC_BLOCK
            }
            Layout::Ondra => {
                (self.columns - 1 - column) << 8 | usize::from(((self.lines - line) as u8).rotate_right(1))
            }
        }
    }

    pub fn has_attributes(&self) -> bool {
        matches!(self.layout, Layout::Ula | Layout::HiColour)
    }

    pub fn attribute_offset(&self, column: usize, line: usize) -> usize {
        let row = if self.layout == Layout::HiColour { ula_line(line) } else { line / self.cell_height * self.columns };
        BITMAP_SIZE + row + column
    }

    /// The bytes in a dump.
    pub fn size(&self) -> usize {
        match self.layout {
            Layout::Ula | Layout::HiColour => BITMAP_SIZE + BITMAP_SIZE / self.cell_height,
            Layout::Cpc { .. } => CPC_PAGE * if self.is_overscan() { 2 } else { 1 },
            Layout::Ondra => self.columns << 8,
            _ => self.columns * self.lines,
        }
    }

    /// Whether it is a CPC screen that takes two pages of 16K.
    pub fn is_overscan(&self) -> bool {
        matches!(self.layout, Layout::Cpc { .. }) && self.cpc_rows() * self.columns > CPC_BLOCK
    }

    /// Whether the CPC's video chips can show it.
    pub fn fits_cpc(&self) -> bool {
        self.columns.is_multiple_of(2) && self.columns < 128 && self.cpc_rows() <= 2 * (CPC_BLOCK / self.columns)
    }

    /// The registers that set the CRTC up for it, in the middle of the monitor, and their values.
    pub fn crtc_settings(&self, base: usize) -> [[u8; 2]; 6] {
        // With these bits of the address set, its carry reaches the next page.
        const ON_TO_NEXT_PAGE: usize = 0x0C00;
        let width = self.columns / 2;
        let rows = self.cpc_rows();
        let carry = if self.is_overscan() { ON_TO_NEXT_PAGE } else { 0 };
        let address = (base / CPC_PAGE) << 12 | carry | (self.cpc_start() / 2);
        // The firmware's screen is 40 by 25, with its syncs at 46 and 30.
        let hsync = (width / 2 + 26).max(width + 1);
        let vsync = (rows / 2 + 18).max(rows);
        [[1, width], [2, hsync], [6, rows], [7, vsync], [12, address >> 8], [13, address]]
            .map(|it| it.map(|it| it as u8))
    }

    fn cpc_rows(&self) -> usize {
        self.lines.div_ceil(8)
    }

    /// Overscan starts so that a row ends with the first page, and as late as it can, which leaves the restarts free.
    fn cpc_start(&self) -> usize {
        if self.is_overscan() { CPC_BLOCK - (self.cpc_rows() - CPC_BLOCK / self.columns) * self.columns } else { 0 }
    }

    pub fn pixels_per_byte(&self) -> usize {
        match self.layout {
            Layout::Ula | Layout::HiColour | Layout::HiRes | Layout::Ondra => 8,
            Layout::Layer2 | Layout::Layer2Wide | Layout::LoRes => 1,
            Layout::Layer2Fine | Layout::Radastan => 2,
            Layout::Cpc { mode } => 2 << mode,
        }
    }

    /// How many values a pixel has.
    pub fn pens(&self) -> usize {
        1 << (8 / self.pixels_per_byte())
    }

    /// The width and height of a pixel on the monitor.
    pub fn pixel_shape(&self) -> (usize, usize) {
        match self.layout {
            Layout::Cpc { mode: 0 } => (2, 1),
            Layout::Cpc { mode: 2 } | Layout::HiRes | Layout::Layer2Fine => (1, 2),
            Layout::LoRes | Layout::Radastan => (2, 2),
            _ => (1, 1),
        }
    }

    /// The bits of a byte that give its pixel number `place`, from the left, this pen.
    pub fn pixel_bits(&self, place: usize, pen: u8) -> u8 {
        self.planes(place).enumerate().map(|(bit, plane)| (pen >> bit & 1) * plane).sum()
    }

    /// The pens of a byte's pixels.
    pub fn unpack(&self, byte: u8) -> impl Iterator<Item = u8> + use<> {
        let raster = *self;
        let pen =
            move |place| raster.planes(place).enumerate().map(|(bit, plane)| u8::from(byte & plane != 0) << bit).sum();
        (0..self.pixels_per_byte()).map(pen)
    }

    /// Rows of `width` pens as rows of bytes. The last byte of each is filled with pen 0.
    pub fn pack(&self, pens: &[u8], width: usize) -> Vec<u8> {
        let byte = |pens: &[u8]| pens.iter().enumerate().map(|(place, &pen)| self.pixel_bits(place, pen)).sum::<u8>();
        pens.chunks(width).flat_map(|row| row.chunks(self.pixels_per_byte()).map(byte)).collect()
    }

    /// Where a pixel keeps each bit of its pen, from the lowest.
    fn planes(&self, place: usize) -> impl Iterator<Item = u8> + use<> {
        let (leftmost, step): (&[u8], _) = match (self.layout, self.pixels_per_byte()) {
            (Layout::Cpc { mode: 0 }, _) => (&[0x80, 0x08, 0x20, 0x02], 1),
            (Layout::Cpc { mode: 1 }, _) => (&[0x80, 0x08], 1),
            (_, 1) => (&[1, 2, 4, 8, 0x10, 0x20, 0x40, 0x80], 0),
            (_, 2) => (&[0x10, 0x20, 0x40, 0x80], 4),
            _ => (&[0x80], 1),
        };
        leftmost.iter().map(move |plane| plane >> (place * step))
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

/// Where a line of pixels begins in the Spectrum's bitmap.
fn ula_line(line: usize) -> usize {
    (line & 0xC0) << 5 | (line & 0x07) << 8 | (line & 0x38) << 2
}
