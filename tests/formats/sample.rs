//! Programs of seeded noise, in which a byte that is misplaced is sure to be noticed.

use std::ops::Range;
use std::path::Path;

use takt80::format::{self, FormatError, ImageOptions};
use takt80::isa::{Code, z80};
use takt80::program::{Address, Device, EntrySource, Family, Location, Memory, Page, Program, Start};

pub struct Sample(pub Program);

impl Sample {
    pub fn on(device: &str) -> Self {
        let mut memory = Memory::new(Device::named(device).unwrap());
        if memory.device().family == Family::Spectrum {
            format::spectrum::power_on(&mut memory, None);
        }
        Self(Program::new(memory, Start::at(Address(0), EntrySource::StartLabel)))
    }

    /// Noise at CPU addresses, under the present paging.
    pub fn noise(self, range: Range<usize>) -> Self {
        let seed = self.0.memory.index(self.0.memory.locate(Address(range.start as u16)));
        self.bytes(range.start, &noise(seed, range.len()))
    }

    /// Noise at the start of a page.
    pub fn bank(mut self, page: u16, length: usize) -> Self {
        let index = self.0.memory.index(Location { page: Page(page), address: Address(0) });
        self.0.memory.emit(index, &noise(index, length));
        self
    }

    pub fn bytes(mut self, address: usize, bytes: &[u8]) -> Self {
        for (address, &byte) in (address..).zip(bytes) {
            let index = self.0.memory.index(self.0.memory.locate(Address(address as u16)));
            self.0.memory.emit(index, &[byte]);
        }
        self
    }

    pub fn paged(mut self, slot: usize, page: u16) -> Self {
        self.0.memory.slots[slot] = Page(page);
        self
    }

    pub fn running(mut self, entry: u16, code: Code) -> Program {
        self.0.start.entry = Address(entry);
        self.bytes(entry.into(), &code.encode(Address(entry)).unwrap()).0
    }

    /// The program stays at its entry for ever.
    pub fn idle_at(self, entry: u16) -> Program {
        self.running(entry, z80! { here: jr here; })
    }
}

pub fn noise(seed: usize, length: usize) -> Vec<u8> {
    let mut state = seed as u64 ^ 0x9E37_79B9_7F4A_7C15;
    let next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 56) as u8
    };
    std::iter::repeat_with(next).take(length).collect()
}

pub fn image(program: &Program, name: &str) -> Vec<u8> {
    image_with(program, name, &ImageOptions::default()).unwrap()
}

pub fn image_with(program: &Program, name: &str, options: &ImageOptions) -> Result<Vec<u8>, FormatError> {
    format::write_image(program, Path::new(name), options)
}

pub fn refusal(program: &Program, name: &str) -> String {
    image_with(program, name, &ImageOptions::default()).expect_err("the image is refused").to_string()
}

pub fn read(bytes: &[u8], name: &str) -> Result<Program, FormatError> {
    format::read_image(bytes, Path::new(name), None)
}

/// The first emitted byte that `pages`, which are laid out like the program's, do not hold.
pub fn first_difference(program: &Program, pages: &[u8]) -> Option<String> {
    program.memory.extents().find_map(|extent| {
        let start = usize::from(extent.page.0) * program.memory.device().page_size as usize + extent.offset as usize;
        let at = (0..extent.bytes.len()).find(|&at| pages.get(start + at) != Some(&extent.bytes[at]))?;
        Some(format!("page {}, offset ${:04X}", extent.page, extent.offset as usize + at))
    })
}

#[track_caller]
pub fn assert_reads_back(program: &Program, name: &str) {
    let loaded = read(&image(program, name), name).unwrap();
    assert_eq!(first_difference(program, loaded.memory.bytes()), None, "{name}");
    assert_eq!(loaded.start.entry, program.start.entry, "{name}");
    assert_eq!(loaded.memory.locate(loaded.start.entry), program.memory.locate(program.start.entry), "{name}");
}

pub fn word(bytes: &[u8], offset: usize) -> u16 {
    u16::from_le_bytes([bytes[offset], bytes[offset + 1]])
}

pub fn png(width: usize, height: usize, colour: impl Fn(usize, usize) -> [u8; 3]) -> Vec<u8> {
    let pixels: Vec<u8> = (0..width * height).flat_map(|at| colour(at % width, at / width)).collect();
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
    file
}

/// Eight bits a pixel, bottom row first. Entry `n` of the palette is red `n`, green 0, blue 255.
pub fn bmp(width: usize, height: usize, index: impl Fn(usize, usize) -> u8) -> Vec<u8> {
    let fields = [1078 + width * height, 0, 1078, 40, width, height, 8 << 16 | 1, 0, 0, 0, 0, 0, 0];
    let header = fields.into_iter().flat_map(|field| (field as u32).to_le_bytes());
    let palette = (0..=255).flat_map(|red| [255, 0, red, 0]);
    let pixels = (0..width * height).map(|at| index(at % width, height - 1 - at / width));
    b"BM".iter().copied().chain(header).chain(palette).chain(pixels).collect()
}
