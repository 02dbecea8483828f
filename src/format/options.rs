//! What a user can ask of an image beyond the program itself.

use std::path::Path;

use super::cpc::{amsdos, cdt, dsk::Container};
use super::nex::ScreenKind;
use super::spectrum::{tap, trd};
use super::{Format, FormatError, Result, ondra};
use crate::target::{OndraRom, Target};

/// Files are given as their bytes. A format passes over the options that mean nothing to it.
#[derive(Clone, Debug, Default)]
pub struct ImageOptions<'a> {
    /// The name on the tape or disc; by default, the stem of the image's own.
    pub name: Option<String>,
    pub target: Option<&'a Target>,
    /// A picture, or a dump of screen memory.
    pub screen: Option<Vec<u8>>,
    pub screen_kind: Option<ScreenKind>,
    /// The CPC's mode, from 0 to 2.
    pub screen_mode: Option<u8>,
    /// Whether the screen's colours may merge.
    pub is_lossy: bool,
    /// A palette file or a picture: in place of a NEX screen's own palette, or the pens of a CPC's screen.
    pub palette: Option<Vec<u8>>,
    pub copper: Option<Vec<u8>>,
    /// The oldest Next core that may load the file.
    pub core: Option<[u8; 3]>,
    /// More files for a disc, or data for the end of a NEX file.
    pub attached: Vec<Attachment>,
    /// A disc to add to, in place of a new one.
    pub existing: Option<Vec<u8>>,
    pub container: Container,
}

#[derive(Clone, Debug)]
pub struct Attachment {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl ImageOptions<'_> {
    pub(super) fn has_tesla_rom(&self) -> bool {
        self.target.and_then(|target| target.ondra.as_ref()).is_some_and(|ondra| ondra.rom == OndraRom::Tesla)
    }

    /// The name on a tape that a directive saves to `path`.
    pub fn tape_name(path: &Path) -> Vec<u8> {
        Self::default().name_for(Format::SpectrumTap, path).unwrap_or_default()
    }

    /// A name that the user gives must fit the format. One taken from the path is changed until it fits.
    pub(super) fn name_for(&self, format: Format, path: &Path) -> Result<Vec<u8>> {
        let (length, is_upper_case) = match format {
            Format::SpectrumTap | Format::Tzx => (tap::NAME_LENGTH, false),
            Format::Trd => (trd::NAME_LENGTH, false),
            Format::Dsk => (amsdos::NAME_LENGTH, true),
            Format::Cdt => (cdt::NAME_LENGTH, true),
            Format::OndraWav if self.has_tesla_rom() => (ondra::tesla::NAME_LENGTH, true),
            Format::OndraTap | Format::OndraWav => (ondra::vili::NAME_LENGTH, true),
            _ => return Ok(Vec::new()),
        };
        let allows =
            |byte: &u8| if format == Format::Dsk { amsdos::Name::allows(*byte) } else { (b' '..=b'~').contains(byte) };
        let Some(name) = &self.name else {
            let stem = stem(path);
            let fitted =
                stem.chars().take(length).map(|letter| u8::try_from(letter).ok().filter(allows).unwrap_or(b'_'));
            return Ok(fitted.map(|byte| if is_upper_case { byte.to_ascii_uppercase() } else { byte }).collect());
        };
        // An AMSDOS name may bring its own extension, and is checked as it is parsed.
        if format == Format::Dsk || (name.len() <= length && name.as_bytes().iter().all(allows)) {
            return Ok(name.clone().into_bytes());
        }
        Err(FormatError::Unsupported(format!(
            "the name {name:?} does not fit: this image takes up to {length} ASCII characters"
        )))
    }
}

pub(super) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
