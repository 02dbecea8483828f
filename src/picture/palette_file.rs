//! Reads a palette: from a picture, from a paint program's file, or from the bytes that a machine takes.

use super::palette::{Gamut, cpc, cpc_plus, next};
use super::{Picture, Rgb};
use crate::source::numbered_lines;

/// Adobe's colour table: 256 colours, perhaps followed by how many of them count.
const ACT_SIZE: usize = 768;
/// The PAL file of the CPC's OCP Art Studio: a mode and two settings, then twelve steps of each pen.
const OCP_HEAD: usize = 3;
const OCP_STEPS: usize = 12;
const OCP_SIZE: usize = 239;

pub struct Palette {
    /// There is at least one.
    pub colours: Vec<Rgb>,
    /// Whether they came from a machine's own bytes.
    pub is_raw: bool,
    /// The CPC's mode, if the file says.
    pub mode: Option<u8>,
}

impl Palette {
    pub fn from_file(file: &[u8], gamut: Gamut) -> Result<Self, String> {
        let mut palette = Self { colours: Vec::new(), is_raw: false, mode: None };
        let text = &*encoding_rs::UTF_8.decode(file).0;
        let begins = |heading| text.trim_ascii_start().starts_with(heading);
        palette.colours = if Picture::is_picture(file) {
            Picture::from_file(file)?.colours.iter().map(|colour| colour.rgb).collect()
        } else if begins("GIMP Palette") {
            let is_note = |line: &str| ["#", "Name:", "Columns:", "Channels:"].iter().any(|it| line.starts_with(it));
            read_lines(text, 1, is_note, decimal_colour)?
        } else if begins("JASC-PAL") {
            read_lines(text, 3, |_| false, decimal_colour)?
        } else if numbered_lines(text).any(|line| hex_colour(line.1.trim()).is_some()) && !text.contains('\0') {
            read_lines(text, 0, |line| line.starts_with(';'), hex_colour)?
        } else if let Some(colours) = adobe_table(file) {
            colours
        } else if let Some(colours) = art_studio(file).filter(|_| matches!(gamut, Gamut::Cpc | Gamut::CpcPlus)) {
            palette.mode = Some(file[0]);
            colours
        } else {
            palette.is_raw = true;
            raw(file, gamut)?
        };
        match palette.colours.len() {
            1..=256 => Ok(palette),
            count => Err(format!("a palette has from 1 to 256 colours, but this has {count}")),
        }
    }

    /// Each index as its own `RRRGGGBB`, as after a reset.
    pub fn of_next() -> Self {
        Self { colours: (0..=255).map(|index| next::rgb(next::widen(index))).collect(), is_raw: false, mode: None }
    }
}

/// A colour from each line after the heading that is neither blank nor a note.
fn read_lines(
    text: &str,
    heading: usize,
    is_note: impl Fn(&str) -> bool,
    colour: fn(&str) -> Option<Rgb>,
) -> Result<Vec<Rgb>, String> {
    // DOS ends a text with a control character.
    let lines = numbered_lines(text.trim_end_matches('\x1A')).map(|(number, line)| (number, line.trim()));
    let lines = lines.filter(|line| !line.1.is_empty()).skip(heading).filter(|line| !is_note(line.1));
    lines
        .map(|(number, line)| colour(line).ok_or_else(|| format!("line {number} of the palette is not a colour")))
        .collect()
}

/// Three numbers, which a name or an alpha may follow.
fn decimal_colour(line: &str) -> Option<Rgb> {
    let mut levels = line.split_whitespace().map(|word| word.parse().ok());
    Some([levels.next()??, levels.next()??, levels.next()??])
}

/// `RRGGBB` or Paint.NET's `AARRGGBB`, perhaps after `#`.
fn hex_colour(line: &str) -> Option<Rgb> {
    let digits = line.strip_prefix('#').unwrap_or(line);
    let is_hex = [6, 8].contains(&digits.len()) && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let [_, colour @ ..] = u32::from_str_radix(digits, 16).ok().filter(|_| is_hex)?.to_be_bytes();
    Some(colour)
}

fn adobe_table(file: &[u8]) -> Option<Vec<Rgb>> {
    let (table, count) = match file.split_at_checked(ACT_SIZE)? {
        (table, []) => (table, 256),
        (table, &[high, low, _, _]) => (table, u16::from_be_bytes([high, low]).into()),
        _ => return None,
    };
    Some(table.as_chunks().0.iter().copied().take(count).collect())
}

fn art_studio(file: &[u8]) -> Option<Vec<Rgb>> {
    let pens = file.get(OCP_HEAD..OCP_SIZE).filter(|_| file[0] <= 2 && file.len() < ACT_SIZE / 2)?;
    Some(pens.iter().step_by(OCP_STEPS).take(16).map(|&colour| cpc::rgb(cpc::hardware_levels(colour))).collect())
}

fn raw(file: &[u8], gamut: Gamut) -> Result<Vec<Rgb>, String> {
    let (pairs, odd) = file.as_chunks();
    let are_pairs = |highest: u8| odd.is_empty() && pairs.iter().all(|&[_, second]| second <= highest);
    let colours: Option<Vec<_>> = match gamut {
        // Layer 2's second byte may have a priority in its top bit.
        Gamut::Next | Gamut::Layer2 if odd.is_empty() && pairs.iter().all(|pair| pair[1] & 0x7E == 0) => {
            Some(pairs.iter().map(|&[high, low]| next::rgb(u16::from(high) << 1 | u16::from(low & 1))).collect())
        }
        Gamut::Next | Gamut::Layer2 if [16, 256].contains(&file.len()) => {
            Some(file.iter().map(|&colour| next::rgb(next::widen(colour))).collect())
        }
        Gamut::CpcPlus if are_pairs(15) && pairs.len() <= 32 => {
            Some(pairs.iter().copied().map(cpc_plus::rgb).collect())
        }
        Gamut::Cpc | Gamut::CpcPlus if file.len() <= 17 => {
            let levels = |&colour: &u8| match colour {
                0..27 => Some(cpc::levels(colour)),
                0x40..0x60 => Some(cpc::hardware_levels(colour)),
                _ => None,
            };
            file.iter().map(|colour| levels(colour).map(cpc::rgb)).collect()
        }
        _ => None,
    };
    colours.ok_or_else(|| {
        let size = file.len();
        format!("its {size} bytes are no picture, no GPL, JASC, HEX or ACT palette, and not this machine's colours")
    })
}
