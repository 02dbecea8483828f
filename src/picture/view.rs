//! Parts of a picture, pictures that were saved enlarged, and frames laid out as one sheet.
//!
//! Invariant: a picture remembers where its pixels are in its file, so a message gives the place that the artist sees.

use std::sync::Arc;

use super::{Colour, Picture};

/// Where a picture's pixels are in their files.
#[derive(Clone)]
pub(super) struct View {
    /// One for each band of rows, from the top.
    bands: Arc<[Band]>,
    band_height: usize,
}

#[derive(Clone)]
struct Band {
    origin: (usize, usize),
    /// The size in the file of each pixel.
    scale: (usize, usize),
    /// Which frame or file, if there are several.
    name: Option<Arc<str>>,
}

impl View {
    pub fn whole() -> Self {
        Self::of(Band { origin: (0, 0), scale: (1, 1), name: None })
    }

    fn of(band: Band) -> Self {
        Self { bands: Arc::new([band]), band_height: usize::MAX }
    }

    /// The band that begins at this pixel.
    fn from(&self, (x, y): (usize, usize)) -> Band {
        let band = &self.bands[y / self.band_height];
        let origin = (band.origin.0 + x * band.scale.0, band.origin.1 + y % self.band_height * band.scale.1);
        Band { origin, ..band.clone() }
    }
}

/// A picture, and the corners of the blocks to take from it.
pub(crate) struct Source {
    pub picture: Picture,
    pub corners: Vec<(usize, usize)>,
    /// For messages, if there are several.
    pub name: Option<String>,
}

/// A rectangle of a picture, in which each block of `scale` pixels stands for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Part {
    pub corner: (usize, usize),
    /// In blocks.
    pub size: (usize, usize),
    pub scale: (usize, usize),
}

impl Picture {
    /// Where a pixel is in the file, for a message.
    pub(crate) fn place(&self, x: usize, y: usize) -> String {
        let Band { origin, name, .. } = self.view.from((x, y));
        format!("x={}, y={}{}", origin.0, origin.1, name.map(|name| format!(" of {name}")).unwrap_or_default())
    }

    /// The same for the pixel with this number, counted row by row.
    pub(super) fn place_of(&self, at: usize) -> String {
        self.place(at % self.width, at / self.width)
    }

    /// The same for the first pixel that has this index.
    pub(super) fn first_place(&self, index: usize) -> String {
        self.place_of(self.pixels.iter().position(|&it| it as usize == index).unwrap_or(0))
    }

    pub(crate) fn cropped(&self, [x, y, width, height]: [usize; 4]) -> Result<Self, String> {
        if x + width > self.width || y + height > self.height || width * height == 0 {
            let whole = format!("{}x{}", self.width, self.height);
            return Err(format!("{width}x{height} pixels at {x},{y} are not a part of the {whole} picture"));
        }
        self.part(Part { corner: (x, y), size: (width, height), scale: (1, 1) })
    }

    /// The picture that was enlarged by `scale` to give this one.
    pub(crate) fn shrunk(&self, scale: (usize, usize)) -> Result<Self, String> {
        let Self { width, height, .. } = *self;
        if !width.is_multiple_of(scale.0) || !height.is_multiple_of(scale.1) {
            return Err(format!("{width}x{height} pixels do not divide into blocks of {}x{}", scale.0, scale.1));
        }
        self.part(Part { corner: (0, 0), size: (width / scale.0, height / scale.1), scale })
    }

    /// Refuses a block that is not all of one colour.
    pub(super) fn part(&self, Part { corner, size, scale }: Part) -> Result<Self, String> {
        let mut pixels = Vec::with_capacity(size.0 * size.1);
        for top in (corner.1..).step_by(scale.1).take(size.1) {
            for left in (corner.0..).step_by(scale.0).take(size.0) {
                let mut block = (0..scale.0 * scale.1).map(|at| (left + at % scale.0, top + at / scale.0));
                if !block.all(|(x, y)| self.visible_at(x, y) == self.visible_at(left, top)) {
                    return Err(format!(
                        "the block of {}x{} at {} should be one pixel, but has several colours; enlarge a picture \
                         by a whole number, with no smoothing",
                        scale.0,
                        scale.1,
                        self.place(left, top)
                    ));
                }
                pixels.push(self.index_at(left, top) as u32);
            }
        }
        let outer = self.view.from(corner);
        let view = View::of(Band { scale: (outer.scale.0 * scale.0, outer.scale.1 * scale.1), ..outer });
        Ok(Self { is_indexed: self.is_indexed, view, ..Self::indexed(size.0, self.colours.clone(), pixels) })
    }

    pub(super) fn visible_at(&self, x: usize, y: usize) -> Option<super::Rgb> {
        self.colours[self.index_at(x, y)].visible()
    }

    /// Frames of one size, one below the other. There must be at least one.
    pub(crate) fn stacked(frames: &[Self]) -> Self {
        let source = |(picture, number): (&Self, usize)| Source {
            picture: picture.clone(),
            corners: vec![(0, 0)],
            name: (frames.len() > 1).then(|| format!("frame {number}")),
        };
        Self::gathered(&Vec::from_iter(frames.iter().zip(1..).map(source)), (frames[0].width, frames[0].height))
    }

    /// Blocks of one size, one below the other. There must be at least one. Indices are kept if the palettes agree.
    pub(crate) fn gathered(sources: &[Source], (width, height): (usize, usize)) -> Self {
        let mut bands = Vec::new();
        let mut pixels: Vec<(u32, Colour)> = Vec::new();
        for Source { picture, corners, name } in sources {
            let name = name.as_deref().map(Arc::from);
            for &(left, top) in corners {
                bands.push(Band { name: name.clone(), ..picture.view.from((left, top)) });
                let indices = (top..top + height).flat_map(|y| &picture.pixels[y * picture.width + left..][..width]);
                pixels.extend(indices.map(|&index| (index, picture.colours[index as usize])));
            }
        }
        let palette = sources.iter().map(|it| &it.picture.colours).max_by_key(|colours| colours.len());
        let palette = palette.filter(|palette| {
            sources.iter().all(|it| it.picture.is_indexed) && pixels.iter().all(|it| palette[it.0 as usize] == it.1)
        });
        let strip = match palette {
            Some(palette) => Self::indexed(width, palette.clone(), pixels.iter().map(|pixel| pixel.0).collect()),
            None => Self::direct(width, pixels.iter().map(|pixel| pixel.1)),
        };
        Self { view: View { bands: bands.into(), band_height: height }, ..strip }
    }
}
