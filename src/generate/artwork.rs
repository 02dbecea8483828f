//! How the generators read pictures and palettes, and what they write beside their main output.
//!
//! Invariant: every generator takes a picture through [`PictureOptions`], so all take the same files and options.

use std::path::{Path, PathBuf};

use super::options::{colour, number_in, numbers, scale};
use super::screen::{Screen, Window};
use super::text::SourceText;
use super::{Context, GenerateError};
use crate::format::picture::{palette_from_file, without_header};
use crate::picture::palette::{Gamut, cpc};
use crate::picture::raster::Raster;
use crate::picture::{Artwork, Border, Palette, Pens, Picture, Rgb, preview_png};

/// For `--use-palette`, in place of a file.
const NEXT_PALETTE: &str = "rgb332";

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct PictureOptions {
    /// Use only this frame of a GIF or Aseprite file, counted from 1
    #[arg(long, value_name = "N", value_parser = number_in::<usize>(1..=4096), help_heading = "Pictures")]
    frame: Option<usize>,
    /// Use only this part of the file
    #[arg(long, value_name = "X,Y,W,H", value_parser = numbers::<4>, help_heading = "Pictures")]
    crop: Option<[usize; 4]>,
    /// The picture was drawn enlarged by this much, such as 2, or 2x1 for the CPC's mode 0
    #[arg(long, value_name = "N|XxY", value_parser = scale, help_heading = "Pictures")]
    scale: Option<(usize, usize)>,
    /// Show transparent pixels in this colour
    #[arg(long, value_name = "#RRGGBB", value_parser = colour, help_heading = "Pictures")]
    backdrop: Option<Rgb>,
    /// Take the pens from this palette: a picture, GPL, JASC, HEX, ACT, the machine's own bytes, or `rgb332`
    #[arg(long, value_name = "FILE", help_heading = "Pictures")]
    use_palette: Option<PathBuf>,
    /// Let colours merge, and take the nearest for one that the palette or a Spectrum's cell lacks
    #[arg(long, help_heading = "Pictures")]
    lossy: bool,
}

/// A file as read: which it is must be known before the screen is.
pub enum Input {
    /// There is at least one.
    Frames(Vec<Picture>),
    Dump(Vec<u8>),
}

impl PictureOptions {
    pub(super) fn palette_file(&self) -> Option<&Path> {
        self.use_palette.as_deref().filter(|&path| path != Path::new(NEXT_PALETTE))
    }

    /// For a second file, whose frames and size are not the first one's.
    pub(super) fn for_sprites(&self) -> Self {
        Self { frame: None, crop: None, backdrop: None, ..self.clone() }
    }

    pub(super) fn input(&self, file: Vec<u8>) -> Result<Input, String> {
        if Picture::is_picture(&file) {
            return self.frames(&file).map(Input::Frames);
        }
        let is_edited = self.frame.is_some() || self.crop.is_some() || self.scale.is_some() || self.backdrop.is_some();
        super::options::refuse_misfits("a dump", &[("--frame, --crop, --scale or --backdrop", is_edited)])?;
        Ok(Input::Dump(file))
    }

    pub(super) fn frames(&self, file: &[u8]) -> Result<Vec<Picture>, String> {
        let mut frames = Picture::frames_from_file(file)?;
        if let Some(number) = self.frame {
            let missing = || format!("it has no frame {number}; its last is {}", frames.len());
            frames = vec![frames.get(number - 1).ok_or_else(missing)?.clone()];
        }
        for frame in &mut frames {
            if let Some(rectangle) = self.crop {
                *frame = frame.cropped(rectangle)?;
            }
            if let Some(scale) = self.scale {
                *frame = frame.shrunk(scale)?;
            }
            if let Some(backdrop) = self.backdrop {
                frame.fill_transparent(backdrop);
            }
        }
        Ok(frames)
    }

    /// The frames one below the other, and the size of each.
    pub(super) fn sheet(&self, file: &[u8]) -> Result<(Picture, (usize, usize)), String> {
        let frames = self.frames(file)?;
        Ok((Picture::stacked(&frames), (frames[0].width, frames[0].height)))
    }

    /// These pens, with the palette that was given.
    pub(super) fn pens(&self, mut pens: Pens, context: &Context) -> Result<Pens, GenerateError> {
        pens.is_lossy = self.lossy;
        let mut palette = match (self.palette_file(), &self.use_palette) {
            (_, None) => return Ok(pens),
            _ if pens.gamut == Gamut::Fixed => {
                return Err(GenerateError::Options("these pixels have no palette, so no use for --use-palette".into()));
            }
            (None, Some(_)) => Palette::of_next(),
            (Some(path), _) => context.read_as(path, |file| palette_from_file(&file, pens.gamut))?,
        };
        // The ASIC has no entry for its sprites' transparent pen.
        if palette.is_raw && pens.transparent == Some(0) && palette.colours.len() < pens.count {
            palette.colours.insert(0, [0; 3]);
        }
        pens.fix(&palette);
        Ok(pens)
    }
}

impl Input {
    pub fn size(&self) -> Option<(usize, usize)> {
        match self {
            Self::Frames(frames) => Some((frames[0].width, frames[0].height)),
            Self::Dump(_) => None,
        }
    }

    /// Chooses the screen that the picture fills, and brings it to that size. Any other picture stays as it is, for the
    /// first screen; but one that is too large is refused if it should have had a border.
    pub fn fit<'s>(
        &mut self,
        screens: &'s [Screen],
        border: Border,
        notes: &mut Vec<String>,
    ) -> Result<&'s Screen, String> {
        let usual = &screens[0];
        let Self::Frames(frames) = self else { return Ok(usual) };
        let is_larger = frames[0].width > usual.width() || frames[0].height > usual.lines;
        let border = if is_larger { border } else { Border::Kept };
        let rasters: Vec<_> = screens.iter().map(|screen| screen.raster).collect();
        match Picture::fit(frames, &rasters, border) {
            Ok(fitted) => {
                *frames = fitted.frames;
                notes.extend(fitted.note);
                Ok(&screens[fitted.choice])
            }
            Err(problem) if border == Border::Removed => Err(problem),
            Err(_) => Ok(usual),
        }
    }

    /// The one picture that it holds.
    pub fn artwork(&self, screen: &Screen, pens: &mut Pens) -> Result<Artwork, String> {
        match self {
            Self::Frames(frames) => Artwork::from_frames(frames, screen, pens),
            Self::Dump(file) => {
                let is_whole = file.len() == screen.size();
                Artwork::from_dump(if is_whole { file } else { without_header(file) }, screen).ok_or_else(|| {
                    let size = screen.size();
                    let name = screen.target.name();
                    format!("a picture or a dump of {size} bytes is needed for {name}, but this has {}", file.len())
                })
            }
        }
    }

    /// Each step of an animation, or the one picture.
    pub fn artworks(&self, screen: &Screen, pens: &mut Pens) -> Result<Vec<Artwork>, String> {
        match self {
            Self::Frames(frames) if frames.len() > 1 => {
                // Together, the frames get the same pens, inks and backdrop.
                let all = Artwork::from_picture(&Picture::stacked(frames), screen, pens);
                let lines = frames[0].height;
                if screen.has_attributes() && !lines.is_multiple_of(screen.cell_height) {
                    return frames.iter().map(|frame| Artwork::from_picture(frame, screen, pens)).collect();
                }
                let all = all?;
                let frame = |number| all.part(Window { column: 0, line: number * lines, columns: all.columns, lines });
                Ok((0..frames.len()).map(frame).collect())
            }
            _ => Ok(vec![self.artwork(screen, pens)?]),
        }
    }
}

impl Artwork {
    /// What belongs in a window: all of this if it has the window's size, and else that part of a whole screen.
    pub(super) fn part_for(self, window: Window, screen: &Screen) -> Result<Self, String> {
        let Window { columns, lines, .. } = window;
        if (self.columns, self.lines) == (screen.columns, screen.lines) {
            return Ok(self.part(window));
        }
        if (self.columns, self.lines) == (columns, lines) {
            return Ok(self);
        }
        let per_byte = screen.pixels_per_byte();
        Err(format!(
            "the picture is {}x{}, and neither the {}x{lines} to be shown nor the screen's {}x{}",
            self.columns * per_byte,
            self.lines,
            columns * per_byte,
            screen.width(),
            screen.lines
        ))
    }

    fn part(&self, part: Window) -> Self {
        let cells = part.places().filter(|&(_, line)| line == part.line || line.is_multiple_of(self.cell_height));
        let attributes = cells.filter_map(|(column, line)| self.attribute(column, line)).collect();
        let pixels = part.places().map(|(column, line)| self.pixel(column, line)).collect();
        Self { columns: part.columns, lines: part.lines, pixels, attributes, ..*self }
    }

    /// What the machine will show, as a PNG file.
    pub(super) fn preview(&self, raster: &Raster, pens: &Pens) -> Vec<u8> {
        preview_png(self.columns * raster.pixels_per_byte(), &self.shown(raster, &pens.colours()), raster.pixel_shape())
    }
}

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct SideOptions {
    /// Also draw what the machine will show
    #[arg(long, value_name = "PNG", help_heading = "Pictures")]
    preview: Option<PathBuf>,
    /// Also write the palette as bare data, as the hardware takes it
    #[arg(long, value_name = "FILE", help_heading = "Pictures")]
    save_palette: Option<PathBuf>,
}

impl SideOptions {
    /// `palette` is as the hardware takes it.
    pub(super) fn files(
        &self,
        palette: &[u8],
        preview: impl FnOnce() -> Vec<u8>,
    ) -> Result<Vec<(PathBuf, Vec<u8>)>, String> {
        if self.save_palette.is_some() && palette.is_empty() {
            return Err("there is no palette for --save-palette to write".into());
        }
        let palette = self.save_palette.clone().map(|path| (path, palette.to_vec()));
        Ok(self.preview.clone().map(|path| (path, preview())).into_iter().chain(palette).collect())
    }
}

impl Pens {
    /// As the hardware takes them.
    pub(super) fn bytes(&self) -> Vec<u8> {
        self.gamut.encode(&self.colours())
    }

    /// Adds `NAME_palette`, if any pen has a colour.
    pub(super) fn write(&self, text: &mut SourceText, name: &str) {
        write_palette(text, name, self.gamut, &self.colours());
    }
}

pub fn write_palette(text: &mut SourceText, name: &str, gamut: Gamut, colours: &[Rgb]) {
    let palette = format!("{name}_palette");
    match gamut {
        _ if colours.is_empty() => return,
        Gamut::Fixed => return,
        Gamut::Next | Gamut::Layer2 => text.table(palette, "From index 0, two bytes each for NextReg $44."),
        Gamut::CpcPlus => text.table(palette, "From pen 0, two bytes each. Copy to $6400."),
        Gamut::Cpc => {
            text.table(palette, "From pen 0, the firmware's numbers of the colours.");
            text.bytes(&Vec::from_iter(colours.iter().copied().map(cpc::nearest)), 16);
            text.table(format_args!("{name}_inks"), "The same colours, as the gate array takes them.");
        }
    }
    text.bytes(&gamut.encode(colours), 16);
    text.constant(format_args!("{name}_palette_count"), colours.len());
}
