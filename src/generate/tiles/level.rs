//! The inputs of `gen tiles` in one form: blocks of pixels, and maps that say where each is shown.
//!
//! Invariant: all blocks are in one picture, so their colours are matched together.

use std::path::Path;

use super::tiled::{self, Atlas};
use super::{Options, Size, USUAL_CELL};
use crate::generate::rotate::Orientation;
use crate::generate::{Context, GenerateError};
use crate::picture::{Picture, Source};

/// Over all blocks, and over all the maps as they are drawn.
const MOST_PIXELS: usize = 1 << 25;

pub struct Level {
    /// The blocks, one below the other.
    pub strip: Picture,
    pub block: Size,
    pub maps: Vec<Map<Option<Placed>>>,
    pub is_tiled: bool,
    /// Whether each block keeps its number, whether it is repeated or unused.
    pub keeps_order: bool,
    pub notes: Vec<String>,
}

pub struct Map<T> {
    /// The file or layer that it came from.
    pub origin: String,
    pub columns: usize,
    /// Row by row.
    pub cells: Vec<T>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Placed {
    pub block: usize,
    pub orientation: Orientation,
}

#[derive(Default)]
struct Reader {
    sources: Vec<Source>,
    /// The pictures of Tiled's tile sets that have been read: each with its first block and its count.
    atlases: Vec<(Atlas, usize, usize)>,
    maps: Vec<Map<Option<Placed>>>,
    notes: Vec<String>,
}

impl Level {
    pub fn read(options: &Options, context: &Context) -> Result<Self, GenerateError> {
        let is_tiled = tiled::is_map(&options.inputs[0]);
        if options.inputs.iter().any(|path| tiled::is_map(path) != is_tiled) {
            return Err(GenerateError::Options("the inputs must be all pictures, or all Tiled maps".into()));
        }
        if !is_tiled && (!options.layer.is_empty() || options.empty.is_some()) || is_tiled && options.font {
            return Err(GenerateError::Options(
                "--layer and --empty are for Tiled maps, and --font for pictures".into(),
            ));
        }
        let mut reader = Reader::default();
        let mut block = options.metatile.or(options.cell).unwrap_or(USUAL_CELL);
        for (number, path) in options.inputs.iter().enumerate() {
            if !is_tiled {
                reader.add_picture(path, block, options, context)?;
                continue;
            }
            let size = reader.add_tiled(path, options, context)?;
            if std::mem::replace(&mut block, size) != size && number > 0 {
                return Err(GenerateError::input(path, "its tiles have another size than the first map's"));
            }
        }
        let cells = reader.maps.iter().map(|map| map.cells.len()).sum::<usize>().max(reader.block_count());
        if reader.block_count() == 0 || cells * block.0 * block.1 > MOST_PIXELS {
            let problem = format!("there must be at least one tile, and at most {MOST_PIXELS} pixels in all");
            return Err(GenerateError::input(&options.inputs[0], problem));
        }
        Ok(Self {
            strip: Picture::gathered(&reader.sources, block),
            block,
            maps: reader.maps,
            is_tiled,
            keeps_order: is_tiled || options.keep_repeats || options.font,
            notes: reader.notes,
        })
    }

    pub fn has_empty_cells(&self) -> bool {
        self.maps.iter().any(|map| map.cells.contains(&None))
    }
}

impl Reader {
    fn block_count(&self) -> usize {
        self.sources.iter().map(|source| source.corners.len()).sum()
    }

    /// Each frame is a map.
    fn add_picture(
        &mut self,
        path: &Path,
        block: Size,
        options: &Options,
        context: &Context,
    ) -> Result<(), GenerateError> {
        let frames = context.read_as(path, |file| options.picture.frames(&file))?;
        let is_animated = frames.len() > 1;
        for (picture, number) in frames.into_iter().zip(1..) {
            let corners =
                picture.cell_corners(block.0, block.1).map_err(|problem| GenerateError::input(path, problem))?;
            let origin = if is_animated { format!("frame {number} of {}", file_name(path)) } else { file_name(path) };
            let blocks = (self.block_count()..).take(corners.len());
            let cells = blocks.map(|block| Some(Placed { block, orientation: Orientation::ALL[0] })).collect();
            let name = (is_animated || options.inputs.len() > 1).then(|| origin.clone());
            self.maps.push(Map { origin, columns: picture.width / block.0, cells });
            self.sources.push(Source { picture, corners, name });
        }
        Ok(())
    }

    /// Gives the size of the map's tiles.
    fn add_tiled(&mut self, path: &Path, options: &Options, context: &Context) -> Result<Size, GenerateError> {
        let map = tiled::read(path, &options.layer, context)?;
        // For each of Tiled's numbers that begins a picture: that number, its first block, and how many it has.
        let mut ranges = Vec::new();
        for (first_id, atlas) in map.atlases {
            let known = self.atlases.iter().position(|known| known.0 == atlas);
            let place = known.map_or_else(|| self.add_atlas(atlas, map.tile, options, context), Ok)?;
            ranges.push((first_id, self.atlases[place].1, self.atlases[place].2));
        }
        ranges.sort_unstable();
        for layer in map.layers {
            let place = |(at, &cell): (usize, &u32)| {
                let Some((id, orientation)) = tiled::split(cell) else { return Ok(None) };
                let before = &ranges[..ranges.partition_point(|range| range.0 <= id)];
                let range = before.last().filter(|range| id - range.0 < range.2);
                let (column, row) = (at % layer.columns, at / layer.columns);
                let missing =
                    || format!("cell {column},{row} of the layer {:?} has a tile that is in no set", layer.origin);
                let range = range.ok_or_else(|| GenerateError::input(path, missing()))?;
                Ok(Some(Placed { block: range.1 + id - range.0, orientation }))
            };
            let cells = layer.cells.iter().enumerate().map(place).collect::<Result<_, GenerateError>>()?;
            let origin = format!("layer {:?} of {}", layer.origin, file_name(path));
            self.maps.push(Map { origin, columns: layer.columns, cells });
        }
        self.notes.extend(map.notes);
        Ok(map.tile)
    }

    /// Gives its index among those that have been read.
    fn add_atlas(
        &mut self,
        atlas: Atlas,
        tile: Size,
        options: &Options,
        context: &Context,
    ) -> Result<usize, GenerateError> {
        let path = &atlas.path;
        let mut picture = context.read_as(path, |file| options.picture.frames(&file))?.swap_remove(0);
        if self.sources.iter().map(|source| source.picture.pixels.len()).sum::<usize>() > MOST_PIXELS {
            return Err(GenerateError::input(path, format!("the tile sets have over {MOST_PIXELS} pixels in all")));
        }
        for colour in picture.colours.iter_mut().filter(|colour| Some(colour.rgb) == atlas.transparent) {
            colour.is_opaque = false;
        }
        let starts = |whole: usize, side: usize| {
            (atlas.margin..).step_by(side + atlas.spacing).take_while(move |start| start + side <= whole)
        };
        let corners = starts(picture.height, tile.1).flat_map(|y| starts(picture.width, tile.0).map(move |x| (x, y)));
        let corners: Vec<_> = corners.collect();
        let name = Some(file_name(path));
        self.atlases.push((atlas, self.block_count(), corners.len()));
        self.sources.push(Source { picture, corners, name });
        Ok(self.atlases.len() - 1)
    }
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
