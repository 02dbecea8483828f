//! The bytes, the source and the preview of a set of tiles and its maps.
//!
//! Invariant: the size of a map's cell follows from the options, never from how many tiles there happen to be.

use super::Options;
use super::encoding::{Encoding, Tile};
use super::level::{Level, Map};
use super::set::{Entry, Tiling, join, turned};
use crate::generate::Generated;
use crate::generate::artwork::write_palette;
use crate::generate::canvas::BACKGROUND;
use crate::generate::data::{Data, Order};
use crate::generate::rotate::Orientation;
use crate::generate::screen::Screen;
use crate::generate::text::counted;
use crate::picture::preview_png;

/// With bit 1 of NextReg $6B set. Otherwise there are 256.
const MOST_NEXT_TILES: usize = 512;
/// Tiles across a preview that has no map.
const SHEET_COLUMNS: usize = 16;

pub fn write(
    options: &Options,
    screen: &Screen,
    level: &Level,
    encoding: &Encoding,
    tiling: &Tiling,
) -> Result<Generated, String> {
    let writer = Writer { options, encoding, tiling };
    let columns = encoding.columns();
    let attribute_order = if options.order == Order::Cells { Order::Rows } else { options.order };
    let attributes_of = |tile: &Tile| attribute_order.arrange(&tile.attributes, columns);
    let mut bytes = Vec::new();
    for tile in &tiling.tiles {
        bytes.extend(options.order.arrange(&tile.bytes, columns));
        bytes.extend(if options.inline_attributes { attributes_of(tile) } else { Vec::new() });
    }
    let count = tiling.tiles.len();
    let (width, height) = encoding.cell;
    let place = if encoding.rows().is_some() { "the Next's tilemap".into() } else { screen.describe() };
    let summary = format!("{} of {width}x{height} for {place}: {} bytes", counted(count, "tile"), bytes.len());
    let mut data = Data::new(&options.data, &options.name, &screen.target, summary);
    data.constant("count", count);
    data.constant("tile_size", bytes.len() / count);
    if let Some(rows) = encoding.rows() {
        data.constant("transparent", rows.transparent);
    }

    let attributes: Vec<_> = tiling.tiles.iter().flat_map(attributes_of).collect();
    data.side_file(&options.attributes, &attributes);
    if !attributes.is_empty() && !options.inline_attributes {
        data.table("attributes", "The attributes, tile by tile.", &attributes, 16);
        let advice = if options.attributes.is_none() { " --attributes FILE writes them as bare data." } else { "" };
        data.report.push(format!("Their colours are {} bytes of attributes.{advice}", attributes.len()));
    }
    if options.font {
        let first = options.chars.iter().flat_map(|chars| chars.bytes()).min();
        data.constant("first_char", first.unwrap_or(b' '));
        data.table("widths", "The pixels from each letter's left edge to its last ink.", &tiling.widths, 16);
        data.side_file(&options.widths, &tiling.widths);
    }
    let has_map = options.map.is_some() || level.is_tiled || !level.keeps_order;
    writer.write_maps(&mut data, has_map)?;

    let palette = encoding.palette();
    write_palette(&mut data.tables, &options.name, encoding.pens.gamut, &palette);
    data.side_files.extend(options.side.files(&encoding.pens.gamut.encode(&palette), || writer.preview())?);
    data.report.extend(level.notes.iter().chain(&encoding.pens.notes).cloned());
    let colours = if options.inline_attributes { ", and then its attributes" } else { "" };
    let meaning = format!("Each tile {}{colours}.", options.order.meaning());
    data.finish("tiles", &options.inputs[0], &meaning, &bytes, bytes.len() / count)
}

struct Writer<'a> {
    options: &'a Options,
    encoding: &'a Encoding,
    tiling: &'a Tiling,
}

impl Writer<'_> {
    fn has_next_attributes(&self) -> bool {
        self.encoding.rows().is_some() && !self.options.no_attributes
    }

    fn write_maps(&self, data: &mut Data, has_map: bool) -> Result<(), String> {
        let Self { options, tiling, .. } = *self;
        let tile_meaning = if self.has_next_attributes() { "a tile and its attribute" } else { "a tile's number" };
        let mut maps = Vec::new();
        if let Some(metatiles) = &tiling.metatiles {
            let bytes = self.entry_bytes(&metatiles.all.concat())?;
            let count = metatiles.all.len();
            let (across, down) = metatiles.size;
            data.constant("metatile_count", count);
            data.constant("metatile_size", bytes.len() / count);
            let meaning = format!("Each metatile row by row: {tile_meaning}.");
            data.table("metatiles", meaning, &bytes, bytes.len() / count);
            data.side_file(&options.metatiles, &bytes);
            data.report.push(format!("{} of {across}x{down} tiles: {} bytes", counted(count, "metatile"), bytes.len()));
            for map in metatiles.maps.iter().filter(|_| has_map) {
                maps.push(self.encoded(map, |cells| self.number_bytes(cells, "metatile"))?);
            }
        } else {
            for map in tiling.maps.iter().filter(|_| has_map) {
                maps.push(self.encoded(map, |cells| self.entry_bytes(cells))?);
            }
        }
        if self.has_next_attributes() && usize::from(options.first_tile) + tiling.tiles.len() > 256 {
            data.report.push("There are over 256 tiles, so set bit 1 of NextReg $6B.".into());
        }

        let cell_meaning = if tiling.metatiles.is_some() { "a metatile's number" } else { tile_meaning };
        for (number, (map, rows)) in maps.iter().enumerate() {
            let Map { origin, columns, cells: bytes } = map;
            let suffix = if maps.len() > 1 { format!("map_{number}") } else { "map".into() };
            let meaning = format!("The map of {origin}, {}: {cell_meaning}.", options.map_order.meaning());
            data.large_table(&suffix, &meaning, bytes, bytes.len() / rows)?;
            data.constant(&format!("{suffix}_width"), columns);
            data.constant(&format!("{suffix}_height"), rows);
            data.report.push(format!(
                "{}_{suffix}: {columns}x{rows} cells of {origin}, {} bytes",
                data.name,
                bytes.len()
            ));
        }
        data.side_file(&options.map, &maps.iter().flat_map(|map| map.0.cells.iter().copied()).collect::<Vec<_>>());
        Ok(())
    }

    /// A map's bytes, and its rows.
    fn encoded<T: Copy>(
        &self,
        map: &Map<T>,
        bytes: impl Fn(&[T]) -> Result<Vec<u8>, String>,
    ) -> Result<(Map<u8>, usize), String> {
        let cells = bytes(&self.options.map_order.arrange(&map.cells, map.columns))?;
        Ok((Map { origin: map.origin.clone(), columns: map.columns, cells }, map.cells.len() / map.columns))
    }

    fn entry_bytes(&self, entries: &[Entry]) -> Result<Vec<u8>, String> {
        let numbers: Vec<_> = entries.iter().map(|entry| usize::from(self.options.first_tile) + entry.tile).collect();
        if !self.has_next_attributes() {
            if entries.iter().any(|entry| entry.palette_row != 0) {
                return Err("the tiles need several rows of the palette, so a map needs its attributes".into());
            }
            return self.number_bytes(&numbers, "tile");
        }
        if let Some(highest) = numbers.iter().max().filter(|&&highest| highest >= MOST_NEXT_TILES) {
            return Err(format!("a map needs tile {highest}, and the Next's tilemap has {MOST_NEXT_TILES}"));
        }
        let bytes = |(entry, number): (&Entry, usize)| {
            [number as u8, entry.palette_row << 4 | entry.orientation.next_bits() | (number >> 8) as u8]
        };
        Ok(entries.iter().zip(numbers).flat_map(bytes).collect())
    }

    fn number_bytes(&self, numbers: &[usize], noun: &str) -> Result<Vec<u8>, String> {
        let size = if self.options.words { 2 } else { 1 };
        if let Some(highest) = numbers.iter().max().filter(|&&highest| highest >> (8 * size) > 0) {
            let advice = if self.options.words { "two bytes" } else { "a byte; give --words" };
            return Err(format!("a map needs {noun} {highest}, which does not fit {advice}"));
        }
        Ok(numbers.iter().flat_map(|number| number.to_le_bytes().into_iter().take(size)).collect())
    }

    /// The maps one below the other, drawn from the tiles' bytes; for a font, its letters.
    fn preview(&self) -> Vec<u8> {
        let Self { options, encoding, tiling } = *self;
        let palette = encoding.palette();
        let cell = encoding.cell;
        let draw = |entry: &Entry| {
            let shown = encoding.shown(&tiling.tiles[entry.tile], entry.palette_row, &palette);
            turned(&shown, cell, entry.orientation).unwrap_or(shown)
        };
        let letter = |tile| draw(&Entry { tile, orientation: Orientation::ALL[0], palette_row: 0 });
        let mut rows: Vec<Vec<_>> = match options.chars {
            Some(_) => {
                Vec::from_iter((0..tiling.tiles.len()).map(letter)).chunks(SHEET_COLUMNS).map(<[_]>::to_vec).collect()
            }
            None => tiling
                .maps
                .iter()
                .flat_map(|map| map.cells.chunks(map.columns))
                .map(|row| row.iter().map(draw).collect())
                .collect(),
        };
        let columns = rows.iter().map(Vec::len).max().unwrap_or(1);
        for row in &mut rows {
            row.resize(columns, vec![BACKGROUND; cell.0 * cell.1]);
        }
        let shape = if encoding.rows().is_some() { (1, 1) } else { encoding.raster.pixel_shape() };
        preview_png(columns * cell.0, &join(&rows.concat(), columns, cell.0), shape)
    }
}
