//! Finding a whole screen in a picture that was saved enlarged, or with an emulator's border.
//!
//! Invariant: nothing that was drawn is left out. Only repeats of a pixel and a border of one colour are removed.

use super::raster::{Layout, Raster};
use super::view::Part;
use super::{Picture, attributes};

/// In hundredths: how much larger than its screen an emulator's picture can be.
const LARGEST_WITH_BORDER: usize = 170;
const LARGEST_SCALE: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Border {
    Kept,
    Removed,
}

/// The frames at the size of a screen.
pub(crate) struct Fitted {
    /// Which of the rasters they are for.
    pub choice: usize,
    pub frames: Vec<Picture>,
    /// What was done to them.
    pub note: Option<String>,
}

impl Picture {
    /// Prefers a raster of the frames' own size, then one that divides it, and then one inside a border. Of those it
    /// takes the first that has enough colours.
    pub(crate) fn fit(frames: &[Self], rasters: &[Raster], border: Border) -> Result<Fitted, String> {
        let picture = &frames[0];
        let mut candidates = Vec::new();
        for (choice, raster) in rasters.iter().enumerate() {
            candidates.extend(picture.parts(raster, border).into_iter().map(|part| (choice, part)));
        }
        let has_border = |part: &Part| picture.size() != (part.size.0 * part.scale.0, part.size.1 * part.scale.1);
        candidates.sort_by_key(|(_, part)| (has_border(part), part.size != picture.size()));

        let mut fallback = None;
        let mut fault = None;
        for (choice, part) in candidates {
            match frames.iter().map(|frame| frame.inside(part)).collect::<Result<Vec<_>, _>>() {
                Ok(frames) => {
                    let fitted = Fitted { choice, frames, note: picture.note(part, has_border(&part)) };
                    if rasters[choice].can_show(&fitted.frames[0]) {
                        return Ok(fitted);
                    }
                    fallback.get_or_insert(fitted);
                }
                Err(cause) => drop(fault.get_or_insert(cause)),
            }
        }
        fallback.ok_or_else(|| {
            let mut sizes: Vec<_> = rasters.iter().map(|it| format!("{}x{}", it.width(), it.lines)).collect();
            sizes.dedup();
            let cause = fault.map(|fault| format!("; {fault}")).unwrap_or_default();
            format!(
                "the picture is {}x{}, but the screen is {}{cause}",
                picture.width,
                picture.height,
                sizes.join(" or ")
            )
        })
    }

    fn size(&self) -> (usize, usize) {
        (self.width, self.height)
    }

    /// Where the screen may be, the likeliest first.
    fn parts(&self, raster: &Raster, border: Border) -> Vec<Part> {
        let size = (raster.width(), raster.lines);
        let slack = if border == Border::Removed { LARGEST_WITH_BORDER } else { 100 };
        let factors = |whole: usize, side: usize| {
            (1..=LARGEST_SCALE)
                .rev()
                .filter(move |factor| (side * factor..=side * factor * slack / 100).contains(&whole))
        };
        let mut parts = Vec::new();
        for across in factors(self.width, size.0) {
            // Pixels are square, twice as high as wide, or two or four times as wide as high.
            for down in
                factors(self.height, size.1).filter(|down| [1, 2, 4, 8].map(|it| it * down).contains(&(2 * across)))
            {
                let corners = self.corners((size.0 * across, size.1 * down), raster);
                parts.extend(corners.into_iter().map(|corner| Part { corner, size, scale: (across, down) }));
            }
        }
        parts
    }

    /// The places of a window that hold all the drawing, from the middle outwards. With none, the middle.
    fn corners(&self, (width, height): (usize, usize), raster: &Raster) -> Vec<(usize, usize)> {
        let spare = (self.width - width, self.height - height);
        // The Ondra's picture starts at the top, whatever its height.
        let middle = (spare.0 / 2, if raster.layout == Layout::Ondra { 0 } else { spare.1 / 2 });
        let Some([left, top, right, bottom]) = self.drawing_bounds() else { return vec![middle] };
        let lefts = right.saturating_sub(width)..=left.min(spare.0);
        let tops = bottom.saturating_sub(height)..=top.min(spare.1);
        if lefts.is_empty() || tops.is_empty() {
            return vec![middle];
        }
        let x = middle.0.clamp(*lefts.start(), *lefts.end());
        let mut tops: Vec<_> = tops.collect();
        tops.sort_by_key(|y| y.abs_diff(middle.1));
        // That tries each way in which the lines can fall into cells.
        tops.into_iter().take(16 * height / raster.lines).map(|y| (x, y)).collect()
    }

    /// Left, top, and just past the right and the bottom, of what differs from the last pixel.
    fn drawing_bounds(&self) -> Option<[usize; 4]> {
        let drawn = self.unlike_border().map(|(x, y)| [x, y, x + 1, y + 1]);
        drawn.reduce(|all, one| [all[0].min(one[0]), all[1].min(one[1]), all[2].max(one[2]), all[3].max(one[3])])
    }

    fn unlike_border(&self) -> impl Iterator<Item = (usize, usize)> {
        let border = self.visible_at(self.width - 1, self.height - 1);
        let places = (0..self.height).flat_map(|y| (0..self.width).map(move |x| (x, y)));
        places.filter(move |&(x, y)| self.visible_at(x, y) != border)
    }

    fn inside(&self, part: Part) -> Result<Self, String> {
        let Part { corner, size, scale } = part;
        let across = corner.0..corner.0 + size.0 * scale.0;
        let down = corner.1..corner.1 + size.1 * scale.1;
        match self.unlike_border().find(|(x, y)| !across.contains(x) || !down.contains(y)) {
            Some((x, y)) => Err(format!("what lies round it is not a plain border, as at {}", self.place(x, y))),
            None => self.part(part),
        }
    }

    fn note(&self, Part { corner, size, scale }: Part, has_border: bool) -> Option<String> {
        let enlarged = if scale == (1, 1) { String::new() } else { format!(", enlarged by {}x{}", scale.0, scale.1) };
        let border = if has_border {
            format!(", inside a border, from {}", self.place(corner.0, corner.1))
        } else {
            String::new()
        };
        (size != self.size()).then(|| format!("The picture holds {}x{} pixels{enlarged}{border}.", size.0, size.1))
    }
}

impl Raster {
    fn can_show(&self, picture: &Picture) -> bool {
        if self.has_attributes() {
            return attributes::has_two_colours_in_each_cell(picture, self.cell_height);
        }
        picture.drawn_colours().len() <= self.pens()
    }
}
