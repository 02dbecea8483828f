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

/// A layer of an Aseprite file, with its one cel.
pub struct Layer<'a> {
    pub art: &'a Art,
    pub corner: [i16; 2],
    pub is_visible: bool,
    pub opacity: u8,
}

/// One frame in full colour, in which black is transparent. The first layer gives the size.
pub fn aseprite(layers: &[Layer]) -> Vec<u8> {
    let words = |words: &[usize]| words.iter().flat_map(|&word| (word as u16).to_le_bytes()).collect::<Vec<_>>();
    let sized = |body: Vec<u8>| [&(body.len() as u32 + 4).to_le_bytes()[..], &body].concat();
    let mut chunks = Vec::new();
    for layer in layers {
        let flags = usize::from(layer.is_visible);
        chunks
            .extend(sized([words(&[0x2004, flags, 0, 0, 0, 0, 0]), vec![layer.opacity, 0, 0, 0, 1, 0, b'L']].concat()));
    }
    for (number, &Layer { art, corner: [x, y], .. }) in layers.iter().enumerate() {
        let mut cel = [words(&[0x2005, number, x as usize, y as usize]), vec![255], words(&[2]), vec![0; 7]].concat();
        cel.extend(words(&[art.width, art.height]));
        let mut packer = flate2::write::ZlibEncoder::new(cel, flate2::Compression::fast());
        for &[red, green, blue] in &art.pixels {
            std::io::Write::write_all(&mut packer, &[red, green, blue, 255 * u8::from(red | green | blue > 0)])
                .unwrap();
        }
        chunks.extend(sized(packer.finish().unwrap()));
    }
    let count = 2 * layers.len();
    let frame = sized([words(&[0xF1FA, count, 100, 0, count, 0]), chunks].concat());
    let mut header = words(&[0xA5E0, 1, layers[0].art.width, layers[0].art.height, 32, 1, 0, 100]);
    header.resize(124, 0);
    sized([header, frame].concat())
}
