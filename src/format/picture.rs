//! Reading a picture for a loading screen, with this module's errors.

use super::{FormatError, Result};
use crate::picture::Picture;

impl Picture {
    pub(crate) fn decode(file: &[u8]) -> Result<Self> {
        Self::from_file(file).map_err(FormatError::malformed)
    }

    pub(super) fn require_size(&self, width: usize, height: usize) -> Result<()> {
        if (self.width, self.height) == (width, height) {
            return Ok(());
        }
        let found = format!("{}x{}", self.width, self.height);
        Err(FormatError::Unsupported(format!("the picture is {found}, but this screen is {width}x{height}")))
    }
}
