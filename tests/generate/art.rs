//! Pictures for the tests: made from a formula, saved as artists' programs do, and looked for on a machine's screen.

use takt80::picture::{Picture, Rgb};

use super::random;

#[derive(Clone, PartialEq, Eq)]
pub struct Art {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<Rgb>,
}

impl Art {
    pub fn new(width: usize, height: usize, mut colour: impl FnMut(usize, usize) -> Rgb) -> Self {
        Self { width, height, pixels: (0..width * height).map(|at| colour(at % width, at / width)).collect() }
    }

    pub fn noise(width: usize, height: usize, colours: &[Rgb]) -> Self {
        let mut next = random(11);
        Self::new(width, height, |_, _| colours[next() as usize % colours.len()])
    }

    /// A Spectrum's screen, with every colour. `normal` is the level of a colour that is not bright.
    pub fn spectrum(cell_height: usize, normal: u8) -> Self {
        let mut next = random(5);
        let cells: Vec<_> = (0..32 * 192).map(|_| next()).collect();
        Self::new(256, 192, |x, y| {
            let cell = cells[y / cell_height * 32 + x / 8];
            let hue = cell >> (next() % 2 * 3);
            [2, 4, 1].map(|bit| u8::from(hue & bit != 0) * if cell & 0x40 == 0 { normal } else { 0xFF })
        })
    }

    pub fn from_file(file: &[u8]) -> Self {
        let picture = Picture::from_file(file).unwrap();
        Self { width: picture.width, height: picture.height, pixels: picture.rgb_pixels().collect() }
    }

    pub fn at(&self, x: usize, y: usize) -> Rgb {
        self.pixels[y * self.width + x]
    }

    pub fn enlarged(&self, across: usize, down: usize) -> Self {
        Self::new(self.width * across, self.height * down, |x, y| self.at(x / across, y / down))
    }

    pub fn bordered(&self, [left, top, right, bottom]: [usize; 4], border: Rgb) -> Self {
        Self::new(left + self.width + right, top + self.height + bottom, |x, y| {
            let is_inside = (left..left + self.width).contains(&x) && (top..top + self.height).contains(&y);
            if is_inside { self.at(x - left, y - top) } else { border }
        })
    }

    pub fn png(&self) -> Vec<u8> {
        super::rotate::encode(self.width, png::ColorType::Rgb, self.pixels.as_flattened())
    }

    /// With this colour transparent.
    pub fn layer(&self, clear: Rgb) -> Vec<u8> {
        let pixel =
            |&[red, green, blue]: &Rgb| if [red, green, blue] == clear { [0; 4] } else { [red, green, blue, 255] };
        super::rig::png(self.width, &Vec::from_iter(self.pixels.iter().map(pixel)))
    }

    fn indices(&self, palette: &[Rgb]) -> Vec<u8> {
        self.pixels.iter().map(|pixel| palette.iter().position(|it| it == pixel).unwrap() as u8).collect()
    }

    /// Whether it has the other anywhere.
    pub fn contains(&self, other: &Self) -> bool {
        let has_at = |left: usize, top: usize| {
            let row = |y| &self.pixels[(top + y) * self.width + left..][..other.width];
            other.pixels.chunks(other.width).enumerate().all(|(y, wanted)| row(y) == wanted)
        };
        (0..=self.height - other.height).any(|top| (0..=self.width - other.width).any(|left| has_at(left, top)))
    }
}

/// An indexed file with these frames.
pub fn gif(frames: &[&Art], palette: &[Rgb]) -> Vec<u8> {
    let [width, height] = [frames[0].width, frames[0].height].map(|side| side as u16);
    let mut encoder = gif::Encoder::new(Vec::new(), width, height, palette.as_flattened()).unwrap();
    for frame in frames {
        encoder.write_frame(&gif::Frame::from_indexed_pixels(width, height, frame.indices(palette), None)).unwrap();
    }
    encoder.into_inner().unwrap()
}
