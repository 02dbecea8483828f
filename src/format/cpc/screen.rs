//! The CPC's loading screen: its bytes, mode and colours, from a picture or from a dump.
//!
//! Invariant: the screen lies under the program, which keeps any bytes that it has there.

use super::Display;
use super::hardware::{BASE_RAM, SCREEN, USUAL_MODE};
use crate::format::ImageOptions;
use crate::format::picture::{palette_from_file, without_header};
use crate::format::window::Window;
use crate::picture::palette::{Gamut, cpc};
use crate::picture::raster::{Layout, Raster};
use crate::picture::{Artwork, Border, Pens, Picture, Rgb};
use crate::program::Program;

pub(in crate::format) struct Screen {
    bytes: Vec<u8>,
    pub mode: u8,
    /// By pen. A dump with no palette has none.
    pub colours: Vec<Rgb>,
}

impl Screen {
    /// `gamut` has the colours that the image can set.
    pub fn from_options(file: &[u8], options: &ImageOptions, gamut: Gamut) -> Result<Self, String> {
        let palette = options.palette.as_deref().map(|file| palette_from_file(file, gamut)).transpose()?;
        let chosen = options.screen_mode.or(palette.as_ref().and_then(|palette| palette.mode));
        let modes = chosen.map_or(vec![USUAL_MODE, 0, 2], |mode| vec![mode]);
        let rasters: Vec<_> = modes.iter().map(|&mode| Raster::of(Layout::Cpc { mode })).collect();
        let fitted = Picture::is_picture(file)
            .then(|| Picture::fit(&Picture::frames_from_file(file)?, &rasters, Border::Removed))
            .transpose()?;
        let choice = fitted.as_ref().map_or(0, |fitted| fitted.choice);
        let raster = &rasters[choice];
        let mut pens = Pens::new(gamut, raster.pens());
        pens.is_lossy = options.is_lossy;
        if let Some(palette) = &palette {
            pens.fix(palette);
        }
        let artwork = match fitted {
            Some(fitted) => Artwork::from_frames(&fitted.frames, raster, &mut pens)?,
            None => Artwork::from_dump(if file.len() == SCREEN.len() { file } else { without_header(file) }, raster)
                .ok_or_else(|| {
                    format!("a picture or a dump of 16K is needed, but this file has {} bytes", file.len())
                })?,
        };
        Ok(Self { bytes: artwork.dump(raster, (0, 0)), mode: modes[choice], colours: pens.colours() })
    }

    /// The program, with the screen's bytes wherever it has none of its own.
    pub fn under(&self, program: &Program) -> Program {
        let mut program = program.clone();
        let base = Window::new(&program.memory, &super::hardware::slots(&program.memory, BASE_RAM));
        // The base 64K are the first pages, so an address is an index too.
        for (address, &byte) in SCREEN.zip(&self.bytes).filter(|&(address, _)| !base.used[address]) {
            program.memory.emit(address, &[byte]);
        }
        program
    }

    /// The border has the colour of pen 0.
    pub fn display(&self) -> Display {
        let inks: Vec<_> = self.colours.iter().copied().map(cpc::nearest).collect();
        Display { mode: self.mode, border: inks.first().copied(), inks }
    }
}
