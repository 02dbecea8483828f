//! Reads Aseprite files, and puts each frame together from its visible layers.
//!
//! Invariant: layers cover each other and are never mixed, as that would make colours that the artist did not choose.

use aseprite_loader::binary::blend_mode::BlendMode;
use aseprite_loader::binary::chunk::Chunk;
use aseprite_loader::binary::chunks::cel::{CelChunk, CelContent};
use aseprite_loader::binary::chunks::layer::{LayerChunk, LayerFlags};
use aseprite_loader::binary::color_depth::ColorDepth;
use aseprite_loader::binary::image::Image;
use aseprite_loader::binary::palette::create_palette;
use aseprite_loader::binary::raw_file::{RawFile, parse_raw_file};
use aseprite_loader::loader::decompress;

use super::{Result, check_frames, check_size, damaged};
use crate::picture::{Colour, Picture, PictureError};

/// The crate's constant of this name has other bits set too.
const REFERENCE_LAYER: u16 = 0x40;
/// In the header's flags. Old files store no opacity for layers.
const HAS_LAYER_OPACITY: u32 = 1;

/// The magic numbers of the file and of its first frame.
pub fn is_aseprite(file: &[u8]) -> bool {
    file.get(4..6) == Some(&[0xE0, 0xA5]) && file.get(132..134) == Some(&[0xFA, 0xF1])
}

pub fn read(file: &[u8], most_frames: usize) -> Result<Vec<Picture>> {
    let file = parse_raw_file(file).map_err(|_| damaged("Aseprite", "its chunks cannot be read"))?;
    let width = usize::from(file.header.width);
    let height = usize::from(file.header.height);
    let count = file.frames.len().min(most_frames);
    check_size(width, height)?;
    check_frames(count, width, height)?;
    let layers = visible_layers(&file);
    let mut palette = Vec::new();
    if file.header.color_depth == ColorDepth::Indexed {
        let entries = create_palette(&file.header, &file.frames).map_err(|error| damaged("Aseprite", error))?.colors;
        palette.extend(entries.map(|entry| Colour::with_alpha([entry.red, entry.green, entry.blue], entry.alpha)));
        // On a background layer the transparent index is a colour like any other.
        palette[usize::from(file.header.transparent_index)].is_opaque =
            layers.iter().flatten().any(|layer| layer.flags.contains(LayerFlags::BACKGROUND));
    }
    let sprite = Sprite { file: &file, layers, palette, width, height };
    (0..count).map(|frame| sprite.frame(frame)).collect()
}

/// By layer index; `None` for a layer that is hidden, or is in a hidden group.
fn visible_layers<'f>(file: &'f RawFile) -> Vec<Option<&'f LayerChunk<'f>>> {
    let mut layers = Vec::new();
    let mut hidden_from_level = u16::MAX;
    for chunk in file.frames.iter().flat_map(|frame| &frame.chunks) {
        let Chunk::Layer(layer) = chunk else { continue };
        if layer.child_level <= hidden_from_level {
            let is_visible = layer.flags.contains(LayerFlags::VISIBLE) && layer.flags.bits() & REFERENCE_LAYER == 0;
            hidden_from_level = if is_visible { u16::MAX } else { layer.child_level };
        }
        layers.push((hidden_from_level == u16::MAX).then_some(layer));
    }
    layers
}

struct Sprite<'f> {
    file: &'f RawFile<'f>,
    layers: Vec<Option<&'f LayerChunk<'f>>>,
    /// Empty unless the file is indexed.
    palette: Vec<Colour>,
    width: usize,
    height: usize,
}

impl Sprite<'_> {
    fn frame(&self, number: usize) -> Result<Picture> {
        let header = &self.file.header;
        let pixel_size = header.color_depth.pixel_size().ok_or_else(|| damaged("Aseprite", "its depth is unknown"))?;
        let mut canvas = vec![(header.transparent_index, Colour::CLEAR); self.width * self.height];
        let mut cels: Vec<_> = self.file.frames[number].cels().collect();
        cels.sort_by_key(|cel| (i32::from(cel.layer_index) + i32::from(cel.z_index), cel.z_index));
        for cel in cels {
            let Some(&Some(layer)) = self.layers.get(usize::from(cel.layer_index)) else { continue };
            let image = self.image_of(cel, layer)?;
            for (at, bytes) in pixel_bytes(image, pixel_size)?.chunks(pixel_size).enumerate() {
                let x = (at % usize::from(image.width)).wrapping_add_signed(cel.x.into());
                let y = (at / usize::from(image.width)).wrapping_add_signed(cel.y.into());
                let colour = match *bytes {
                    [red, green, blue, alpha] => Colour::with_alpha([red, green, blue], alpha),
                    [grey, alpha] => Colour::with_alpha([grey; 3], alpha),
                    _ if bytes[0] == header.transparent_index => continue,
                    _ => self.palette[usize::from(bytes[0])],
                };
                if colour.is_opaque && x < self.width && y < self.height {
                    canvas[y * self.width + x] = (bytes[0], colour);
                }
            }
        }
        Ok(match self.palette.is_empty() {
            true => Picture::direct(self.width, canvas.iter().map(|pixel| pixel.1)),
            false => Picture::indexed(self.width, self.palette.clone(), canvas.iter().map(|it| it.0.into()).collect()),
        })
    }

    fn image_of<'c>(&'c self, cel: &'c CelChunk, layer: &LayerChunk) -> Result<&'c Image<'c>> {
        let refuse = |fault| PictureError(format!("the layer {:?} {fault}; hide it, or export a PNG", layer.name));
        let is_faint = cel.opacity < 255 || layer.opacity < 255 && self.file.header.flags & HAS_LAYER_OPACITY != 0;
        if is_faint || layer.blend_mode != BlendMode::Normal {
            return Err(refuse("is blended with those below it"));
        }
        let mut content = &cel.content;
        if let CelContent::LinkedCel { frame_position } = content {
            let frame = self.file.frames.get(usize::from(*frame_position));
            let linked = frame.and_then(|frame| frame.cels().find(|other| other.layer_index == cel.layer_index));
            content = &linked.ok_or_else(|| damaged("Aseprite", "a cel is linked to nothing"))?.content;
        }
        match content {
            CelContent::Image(image) => Ok(image),
            _ => Err(refuse("is a tilemap")),
        }
    }
}

fn pixel_bytes(image: &Image, pixel_size: usize) -> Result<Vec<u8>> {
    let width = usize::from(image.width);
    let height = usize::from(image.height);
    check_size(width.max(1), height.max(1))?;
    let mut bytes = vec![0; width * height * pixel_size];
    let cut_short = || damaged("Aseprite", "a cel's pixels cannot be read");
    if image.compressed {
        decompress(image.data, &mut bytes).map_err(|_| cut_short())?;
        return Ok(bytes);
    }
    Ok(image.data.get(..bytes.len()).ok_or_else(cut_short)?.to_vec())
}
