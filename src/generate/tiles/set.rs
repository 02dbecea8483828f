//! Numbering the different tiles and metatiles of a level.
//!
//! Invariant: numbers are given in order of first use, unless the level keeps its own order.

use std::hash::Hash;

use foldhash::HashMap;

use super::encoding::{Encoding, Pixel, Tile};
use super::level::{Level, Map, Placed};
use super::{Options, Size};
use crate::generate::rotate::Orientation;

const UPRIGHT: Orientation = Orientation::ALL[0];

/// What a map's cell says.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Entry {
    pub tile: usize,
    pub orientation: Orientation,
    pub palette_row: u8,
}

pub struct Tiling {
    pub tiles: Vec<Tile>,
    /// In tiles.
    pub maps: Vec<Map<Entry>>,
    pub metatiles: Option<Metatiles>,
    /// For a font, the pixels across each letter.
    pub widths: Vec<u8>,
}

pub struct Metatiles {
    /// In tiles.
    pub size: Size,
    pub all: Vec<Vec<Entry>>,
    pub maps: Vec<Map<usize>>,
}

/// Items, and the first number of each.
struct Numbered<T> {
    items: Vec<T>,
    numbers: HashMap<T, usize>,
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    fn new() -> Self {
        Self { items: Vec::new(), numbers: HashMap::default() }
    }

    fn push(&mut self, item: T) -> usize {
        self.numbers.entry(item.clone()).or_insert(self.items.len());
        self.items.push(item);
        self.items.len() - 1
    }

    fn number(&mut self, item: T) -> usize {
        self.numbers.get(&item).copied().unwrap_or_else(|| self.push(item))
    }
}

struct TileSet<'a> {
    encoding: &'a Encoding,
    tiles: Numbered<Tile>,
    /// Those that the hardware can show a tile in.
    orientations: &'static [Orientation],
}

impl Tiling {
    pub fn new(
        options: &Options,
        level: &Level,
        pixels: &[Pixel],
        encoding: &Encoding,
        metatile: Option<Size>,
    ) -> Result<Self, String> {
        let cell = encoding.cell;
        let can_turn = encoding.rows().is_some() && !options.no_mirror && !options.no_attributes;
        let orientations = if can_turn { &Orientation::ALL[..] } else { &Orientation::ALL[..1] };
        let mut set = TileSet { encoding, tiles: Numbered::new(), orientations };
        let blocks: Vec<_> = pixels.chunks(level.block.0 * level.block.1).collect();
        let across = level.block.0 / cell.0;

        // The tiles of each block, row by row.
        let mut known: HashMap<Option<Placed>, Vec<Entry>> = HashMap::default();
        for (block, pixels) in blocks.iter().enumerate().filter(|_| level.keeps_order) {
            let entries =
                if level.block == cell { vec![set.push(pixels)?] } else { set.entries(pixels, level.block.0)? };
            known.insert(Some(Placed { block, orientation: UPRIGHT }), entries);
        }
        let empty = options.empty.map(|block| Placed { block, orientation: UPRIGHT });
        if empty.is_some_and(|empty| empty.block >= blocks.len()) {
            return Err(format!("--empty can be {} at most", blocks.len() - 1));
        }
        let mut maps = Vec::new();
        for map in &level.maps {
            let mut cells = Vec::new();
            for placed in map.cells.iter().map(|placed| placed.or(empty)) {
                if !known.contains_key(&placed) {
                    let entries = match placed {
                        None => set.entries(&vec![None; blocks[0].len()], level.block.0)?,
                        Some(Placed { block, orientation }) if level.keeps_order && level.block == cell && can_turn => {
                            vec![Entry { orientation, ..known[&Some(Placed { block, orientation: UPRIGHT })][0] }]
                        }
                        Some(Placed { block, orientation }) => {
                            set.entries(&turned(blocks[block], level.block, orientation)?, level.block.0)?
                        }
                    };
                    known.insert(placed, entries);
                }
                cells.push(known[&placed].clone());
            }
            maps.push(Map {
                origin: map.origin.clone(),
                columns: map.columns * across,
                cells: join(&cells, map.columns, across),
            });
        }

        let mut tiling = Self { tiles: set.tiles.items, maps, metatiles: None, widths: Vec::new() };
        if let Some(size) = metatile {
            let is_kept = level.keeps_order && size == level.block;
            let kept = (0..blocks.len()).filter(|_| is_kept).map(|block| Some(Placed { block, orientation: UPRIGHT }));
            let mut metatiles = tiling.group((size.0 / cell.0, size.1 / cell.1), kept.map(|it| known[&it].clone()))?;
            // Two blocks that look alike may mean different things to the game.
            for (numbers, map) in metatiles.maps.iter_mut().zip(&level.maps).filter(|_| is_kept) {
                for (number, placed) in numbers.cells.iter_mut().zip(&map.cells) {
                    *number = placed.or(empty).filter(|it| it.orientation == UPRIGHT).map_or(*number, |it| it.block);
                }
            }
            tiling.metatiles = Some(metatiles);
        }
        if options.font {
            tiling.make_font(options.chars.as_deref(), &blocks, encoding)?;
        }
        Ok(tiling)
    }

    fn group(&self, size: Size, kept: impl Iterator<Item = Vec<Entry>>) -> Result<Metatiles, String> {
        let mut all = Numbered::new();
        for metatile in kept {
            all.push(metatile);
        }
        let mut maps = Vec::new();
        for Map { origin, columns, cells } in &self.maps {
            let rows = cells.len() / columns;
            if !columns.is_multiple_of(size.0) || !rows.is_multiple_of(size.1) {
                return Err(format!(
                    "{columns}x{rows} tiles do not divide into metatiles of {}x{} tiles",
                    size.0, size.1
                ));
            }
            let cells = cut(cells, *columns, size).into_iter().map(|metatile| all.number(metatile)).collect();
            maps.push(Map { origin: origin.clone(), columns: columns / size.0, cells });
        }
        Ok(Metatiles { size, all: all.items, maps })
    }

    fn make_font(&mut self, chars: Option<&str>, letters: &[&[Pixel]], encoding: &Encoding) -> Result<(), String> {
        if letters.len() != self.tiles.len() || letters[0].len() != encoding.cell.0 * encoding.cell.1 {
            return Err("a letter of this screen must be one tile of 8x8".into());
        }
        let all = letters.concat();
        let background = crate::generate::stores::commonest(all.iter().copied(), 1)[0];
        let width = |letter: &&[Pixel]| {
            let ends = letter.chunks(encoding.cell.0).filter_map(|row| row.iter().rposition(|&it| it != background));
            ends.max().map_or(0, |last| (last + 1).min(255) as u8)
        };
        self.widths = letters.iter().map(width).collect();
        let Some(chars) = chars else { return Ok(()) };

        let codes: Vec<_> = chars.chars().collect();
        if codes.is_empty() || codes.len() > letters.len() {
            return Err(format!("--chars has {} letters, and the picture has {} cells", codes.len(), letters.len()));
        }
        if let Some(odd) = codes.iter().find(|letter| !letter.is_ascii()) {
            return Err(format!("{odd:?} in --chars has no ASCII code"));
        }
        let blank = encoding.encode(&vec![background; letters[0].len()])?.0;
        let range = codes.iter().copied().min().unwrap_or(' ')..=codes.iter().copied().max().unwrap_or(' ');
        let cells = range.map(|code| codes.iter().position(|&it| it == code));
        let letter =
            |cell: Option<usize>| cell.map_or((blank.clone(), 0), |at| (self.tiles[at].clone(), self.widths[at]));
        (self.tiles, self.widths) = cells.map(letter).unzip();
        Ok(())
    }
}

impl TileSet<'_> {
    /// Adds a tile, even if it is there already.
    fn push(&mut self, pixels: &[Pixel]) -> Result<Entry, String> {
        let (tile, palette_row) = self.encoding.encode(pixels)?;
        Ok(Entry { tile: self.tiles.push(tile), orientation: UPRIGHT, palette_row })
    }

    /// For each tile of a block.
    fn entries(&mut self, block: &[Pixel], width: usize) -> Result<Vec<Entry>, String> {
        cut(block, width, self.encoding.cell).iter().map(|pixels| self.find_or_push(pixels)).collect()
    }

    fn find_or_push(&mut self, pixels: &[Pixel]) -> Result<Entry, String> {
        for &orientation in self.orientations {
            let (stored, palette_row) =
                self.encoding.encode(&turned(pixels, self.encoding.cell, orientation.inverse())?)?;
            if let Some(&tile) = self.tiles.numbers.get(&stored) {
                return Ok(Entry { tile, orientation, palette_row });
            }
        }
        self.push(pixels)
    }
}

/// A rectangle as it is shown in this orientation.
pub fn turned<T: Copy>(items: &[T], (width, height): Size, orientation: Orientation) -> Result<Vec<T>, String> {
    if orientation.rotate && width != height {
        return Err(format!("a tile of {width}x{height} is turned on its side"));
    }
    // In half pixels from the middle.
    let (right, bottom) = (width as i32 - 1, height as i32 - 1);
    let source = |at: usize| {
        let (x, y) = orientation.inverse().apply((2 * (at % width) as i32 - right, 2 * (at / width) as i32 - bottom));
        items[((y + bottom) / 2) as usize * width + ((x + right) / 2) as usize]
    };
    Ok((0..items.len()).map(source).collect())
}

/// A rectangle of `width` as blocks of `size`. The blocks and their items are row by row.
pub fn cut<T: Copy>(items: &[T], width: usize, size: Size) -> Vec<Vec<T>> {
    let block = |band: &[T], left| band.chunks(width).flat_map(|row| &row[left..left + size.0]).copied().collect();
    items
        .chunks(width * size.1)
        .flat_map(|band| (0..width).step_by(size.0).map(move |left| block(band, left)))
        .collect()
}

/// The reverse, for `columns` blocks across, each of `width`.
pub fn join<T: Copy>(blocks: &[Vec<T>], columns: usize, width: usize) -> Vec<T> {
    let mut items = Vec::new();
    for band in blocks.chunks(columns) {
        for start in (0..band[0].len()).step_by(width) {
            items.extend(band.iter().flat_map(|block| &block[start..start + width]));
        }
    }
    items
}
