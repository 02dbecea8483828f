//! A frame as the beam drew it, and its PNG and animated PNG forms.
//!
//! Invariant: one row of a picture is one line of the frame, so every pixel has its own T-state.

use super::Rgb;
use super::encode::{self, VALID};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Screenshot {
    pub width: usize,
    pub height: usize,
    /// Row by row.
    pub pixels: Vec<Rgb>,
    /// How many times its width a pixel is high: 2 where the machine has a mode of 640 pixels.
    pub pixel_height: usize,
    /// The frame T-state at which the top left pixel is shown. Each row follows one line later.
    pub origin: i64,
    /// The clocks that the beam takes to cross it.
    pub row_clocks: u32,
}

impl Screenshot {
    pub(crate) fn blank([width, height]: [usize; 2], pixel_height: usize, origin: i64, row_clocks: u32) -> Self {
        Self { width, height, pixels: vec![[0; 3]; width * height], pixel_height, origin, row_clocks }
    }

    pub fn pixel(&self, x: usize, y: usize) -> Rgb {
        self.pixels[y * self.width + x]
    }

    pub(crate) fn row_mut(&mut self, y: usize) -> &mut [Rgb] {
        &mut self.pixels[y * self.width..][..self.width]
    }

    /// With square pixels.
    pub fn to_png(&self) -> Vec<u8> {
        encode::png(self.width, &self.rows(0..self.height), png::Compression::default())
    }

    fn rows(&self, rows: std::ops::Range<usize>) -> Vec<Rgb> {
        let rows = self.pixels.chunks(self.width).take(rows.end).skip(rows.start);
        rows.flat_map(|row| std::iter::repeat_n(row, self.pixel_height)).collect::<Vec<_>>().concat()
    }
}

/// An animated PNG that is compressed as its frames come, so that a long run needs little memory.
pub struct Animation {
    writer: png::Writer<Chunks>,
    written: std::sync::mpsc::Receiver<Vec<u8>>,
    previous: Option<Screenshot>,
}

/// The encoder never gives its writer back, so the bytes leave it through a channel.
struct Chunks(std::sync::mpsc::Sender<Vec<u8>>);

impl std::io::Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.send(bytes.to_vec()).map(|()| bytes.len()).map_err(std::io::Error::other)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Animation {
    /// For exactly `frames` pictures, at least one, of the same size as `like`, at `rate` a second.
    pub fn new(like: &Screenshot, frames: u32, rate: u16) -> Self {
        let (sender, written) = std::sync::mpsc::channel();
        let mut encoder = encode::encoder(Chunks(sender), like.width, like.height * like.pixel_height);
        encoder.set_animated(frames, 0).expect(VALID);
        encoder.set_frame_delay(1, rate).expect(VALID);
        Self { writer: encoder.write_header().expect(VALID), written, previous: None }
    }

    /// Stores only the band of rows that differ from the last picture.
    pub fn push(&mut self, picture: &Screenshot) {
        let differs = |y: &usize| {
            let row = y * picture.width..(y + 1) * picture.width;
            self.previous.as_ref().is_none_or(|previous| previous.pixels[row.clone()] != picture.pixels[row])
        };
        let top = (0..picture.height).find(differs).unwrap_or(0);
        let bottom = (0..picture.height).rfind(differs).unwrap_or(0) + 1;
        self.writer.reset_frame_position().expect(VALID);
        self.writer
            .set_frame_dimension(picture.width as u32, ((bottom - top) * picture.pixel_height) as u32)
            .expect(VALID);
        self.writer.set_frame_position(0, (top * picture.pixel_height) as u32).expect(VALID);
        self.writer.write_image_data(picture.rows(top..bottom).as_flattened()).expect(VALID);
        self.previous = Some(picture.clone());
    }

    pub fn finish(self) -> Vec<u8> {
        self.writer.finish().expect(VALID);
        self.written.try_iter().flatten().collect()
    }
}
