//! Reading a picture or a dump for a screen, with this module's errors.

use super::cpc::amsdos;
use super::spectrum::plus3dos;
use super::{FormatError, Result};
use crate::picture::palette::Gamut;
use crate::picture::{Palette, Picture};

impl Picture {
    pub(crate) fn decode(file: &[u8]) -> Result<Self> {
        Self::from_file(file).map_err(FormatError::malformed)
    }
}

/// A file as it is without the header that +3DOS or AMSDOS gave it.
pub(crate) fn without_header(file: &[u8]) -> &[u8] {
    match amsdos::File::decode(file) {
        Ok(Some(headed)) => headed.bytes,
        _ => plus3dos::contents(file),
    }
}

pub(crate) fn palette_from_file(file: &[u8], gamut: Gamut) -> std::result::Result<Palette, String> {
    Palette::from_file(without_header(file), gamut)
}
