//! From a picture's colours to a format's pixel values.
//!
//! Invariant: no opaque colour gets the transparent value, and every guess or renumbering leaves a note.

use super::Format;
use crate::generate::cutout::Transparent;
use crate::picture::palette::brightness;
use crate::picture::{Picture, Rgb};

pub struct Inks {
    format: Format,
    /// For each of the picture's colours; `None` if transparent or unused.
    values: Vec<Option<u8>>,
    /// By pixel value, as the machine shows them.
    pub colours: Vec<Rgb>,
    pub notes: Vec<String>,
}

impl Inks {
    pub fn new(
        picture: &Picture,
        format: Format,
        transparent: Option<Transparent>,
        invert: bool,
    ) -> Result<Self, String> {
        let mut inks =
            Self { format, values: vec![None; picture.colours.len()], colours: Vec::new(), notes: Vec::new() };
        let drawn = picture.drawn_colours(transparent, &mut inks.notes)?;
        let shown = |index: usize| format.nearest(picture.colours[index].rgb);
        let mut distinct: Vec<_> = drawn.iter().map(|&index| shown(index)).collect();
        distinct.sort_unstable_by_key(|&colour| (brightness(colour), colour));
        distinct.dedup();
        let usable: Vec<_> = format.pixel_values().filter(|&value| value != format.transparent()).collect();
        let keeps_indices = picture.is_indexed && !format.is_one_bit();
        let needed = if keeps_indices { drawn.len() } else { distinct.len() };
        if needed > usable.len() {
            return Err(format!("it has {needed} colours, and {format} has {} beside transparency", usable.len()));
        }

        if keeps_indices {
            inks.keep_indices(picture, &drawn, &usable);
        } else {
            // Dark to light from the lowest value: up to 16 colours then share a row of the Next's palette, and
            // another row's ramp recolours them.
            for &index in &drawn {
                let rank = distinct.iter().take_while(|&&colour| colour != shown(index)).count();
                let lightest = rank + 1 == distinct.len();
                inks.values[index] =
                    Some(if format.is_one_bit() { u8::from(lightest != invert) } else { usable[rank] });
            }
        }
        // An indexed file's unused entries keep their colours too, as other sprites may share the palette.
        let highest = inks.values.iter().flatten().max().map_or(0, |&value| usize::from(value));
        let unused = |value| if keeps_indices && value < picture.colours.len() { shown(value) } else { [0; 3] };
        inks.colours = (0..=highest).map(unused).collect();
        for (index, value) in inks.values.iter().enumerate().filter_map(|(index, value)| Some((index, (*value)?))) {
            inks.colours[usize::from(value)] = shown(index);
        }
        Ok(inks)
    }

    /// The pixel value for one of the picture's colours.
    pub fn of(&self, colour: usize) -> Option<u8> {
        self.values[colour]
    }

    pub fn palette_bytes(&self) -> Vec<u8> {
        self.format.encode_palette(&self.colours)
    }

    /// An index that the format cannot show moves to the lowest free one.
    fn keep_indices(&mut self, picture: &Picture, drawn: &[usize], usable: &[u8]) {
        let mut free = usable.iter().copied().filter(|&value| !drawn.contains(&usize::from(value)));
        for &index in drawn {
            let kept = u8::try_from(index).ok().filter(|value| usable.contains(value));
            self.values[index] = kept.or_else(|| free.next());
            if let (None, Some(value)) = (kept, self.values[index]) {
                let [red, green, blue] = picture.colours[index].rgb;
                self.notes.push(format!(
                    "Index {index} (#{red:02X}{green:02X}{blue:02X}) is not an opaque one in {}, so it became {value}.",
                    self.format
                ));
            }
        }
    }
}
