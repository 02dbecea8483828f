//! Reads the maps of the Tiled editor and their tile sets, as XML or as JSON.
//!
//! Invariant: XML is first put into the shape of Tiled's JSON, so both are understood by the same code.

use std::io::Read;
use std::path::{Path, PathBuf};

use base64::Engine;
use roxmltree::Node;
use serde::Deserialize;
use serde_json::{Value, json};

use super::level::Map;
use super::{LONGEST_SIDE, Size};
use crate::format::extension;
use crate::generate::options::colour;
use crate::generate::rotate::Orientation;
use crate::generate::{Context, GenerateError};
use crate::picture::Rgb;
use crate::source::normalised;

const MOST_CELLS: usize = 1 << 20;
/// With the empty cells of an endless map's chunks, which may lie outside the map as it is cut.
const MOST_STORED_CELLS: usize = 4 * MOST_CELLS;
const MOST_SETS: usize = 256;
const DEEPEST_GROUP: usize = 32;

pub struct TiledMap {
    pub tile: Size,
    /// Each with the number that the layers give its first tile.
    pub atlases: Vec<(usize, Atlas)>,
    pub layers: Vec<Map<u32>>,
    pub notes: Vec<String>,
}

/// A picture of tiles.
#[derive(PartialEq, Eq)]
pub struct Atlas {
    pub path: PathBuf,
    pub margin: usize,
    pub spacing: usize,
    pub transparent: Option<Rgb>,
}

/// A map, a tile set, a tile, a layer or a chunk. The names are Tiled's.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Element {
    name: String,
    #[serde(rename = "type")]
    kind: String,
    visible: Option<bool>,
    width: u32,
    height: u32,
    tilewidth: u16,
    tileheight: u16,
    tilesets: Vec<Element>,
    layers: Vec<Element>,
    firstgid: u32,
    source: Option<String>,
    image: Option<String>,
    margin: u16,
    spacing: u16,
    transparentcolor: Option<String>,
    tiles: Vec<Element>,
    id: u32,
    x: i32,
    y: i32,
    compression: String,
    data: Value,
    chunks: Vec<Element>,
}

pub fn is_map(path: &Path) -> bool {
    ["tmx", "tmj", "json"].contains(&&*extension(path))
}

/// The tile sets and pictures that a map or a tile set names. Any other file names none.
pub fn files_named_by(path: &Path, file: &[u8]) -> Vec<PathBuf> {
    let is_tiled = is_map(path) || ["tsx", "tsj", "xml"].contains(&&*extension(path));
    let Some(root) = is_tiled.then(|| parse(file).ok()).flatten() else { return Vec::new() };
    let sets = root.tilesets.iter().chain([&root]);
    let names = sets.flat_map(|set| set.tiles.iter().chain([set])).flat_map(|it| it.source.iter().chain(&it.image));
    names.map(|name| beside(path, name)).collect()
}

/// With no `wanted` layers, it takes the visible ones.
pub fn read(path: &Path, wanted: &[String], context: &Context) -> Result<TiledMap, GenerateError> {
    let blame = |problem| GenerateError::input(path, problem);
    let map = context.read_as(path, |file| parse(&file))?;
    let tile = (map.tilewidth.into(), map.tileheight.into());
    if [map.tilewidth, map.tileheight].iter().any(|&side| !(1..=LONGEST_SIDE).contains(&side.into())) {
        return Err(blame(format!("it is no Tiled map with tiles of 1 to {LONGEST_SIDE} pixels each way")));
    }
    if map.tilesets.len() > MOST_SETS {
        return Err(blame(format!("it has {} tile sets, and the limit is {MOST_SETS}", map.tilesets.len())));
    }
    let mut notes = Vec::new();
    let layers = layers(&map, wanted, &mut notes).map_err(blame)?;
    let mut atlases = Vec::new();
    for entry in &map.tilesets {
        let home = entry.source.as_ref().map_or_else(|| path.to_owned(), |source| beside(path, source));
        let outside = entry.source.as_ref().map(|_| context.read_as(&home, |file| parse(&file))).transpose()?;
        let set = outside.as_ref().unwrap_or(entry);
        if (set.tilewidth, set.tileheight) != (map.tilewidth, map.tileheight) {
            // Such a set is usually for objects.
            if !uses_set(&map, entry, &layers) {
                continue;
            }
            return Err(blame(format!("the tile set {:?} has tiles of another size than the map's cells", set.name)));
        }
        // A set has one picture, or one for each tile.
        for (part, id) in [(set, 0)].into_iter().chain(set.tiles.iter().map(|tile| (tile, tile.id))) {
            let Some(image) = &part.image else { continue };
            let transparent =
                part.transparentcolor.as_ref().map(|it| colour(&format!("#{}", it.trim_start_matches('#'))));
            let atlas = Atlas {
                path: beside(&home, image),
                margin: part.margin.into(),
                spacing: part.spacing.into(),
                transparent: transparent.transpose().map_err(blame)?,
            };
            atlases.push((entry.firstgid as usize + id as usize, atlas));
        }
    }
    Ok(TiledMap { tile, atlases, layers, notes })
}

fn uses_set(map: &Element, set: &Element, layers: &[Map<u32>]) -> bool {
    let next = map.tilesets.iter().map(|other| other.firstgid).filter(|&first| first > set.firstgid).min();
    let own = set.firstgid as usize..next.map_or(usize::MAX, |next| next as usize);
    layers.iter().flat_map(|layer| &layer.cells).filter_map(|&cell| split(cell)).any(|cell| own.contains(&cell.0))
}

/// A cell's tile number and how it is turned; `None` if it is empty.
pub fn split(cell: u32) -> Option<(usize, Orientation)> {
    let [horizontal, vertical, diagonal] = [31, 30, 29].map(|bit| cell >> bit & 1 == 1);
    // Tiled's flip about the diagonal is a quarter turn, and then a mirroring of x.
    let orientation = Orientation { rotate: diagonal, mirror_x: horizontal != diagonal, mirror_y: vertical };
    Some(((cell & 0x0FFF_FFFF) as usize, orientation)).filter(|cell| cell.0 != 0)
}

fn beside(path: &Path, name: &str) -> PathBuf {
    normalised(&path.with_file_name(name.replace('\\', "/")))
}

fn parse(file: &[u8]) -> Result<Element, String> {
    let text = encoding_rs::UTF_8.decode(file).0;
    let text = text.trim_start();
    let unreadable = |cause: &dyn std::fmt::Display| format!("it cannot be read as a file of Tiled: {cause}");
    if !text.starts_with('<') {
        return serde_json::from_str(text).map_err(|error| unreadable(&error));
    }
    // Old versions of Tiled name a DTD, but none defines entities, which can make a small file any size.
    if text.contains("<!ENTITY") {
        return Err(unreadable(&"it defines XML entities"));
    }
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(text, options).map_err(|error| unreadable(&error))?;
    serde_json::from_value(as_json(document.root_element(), 0)?).map_err(|error| unreadable(&error))
}

fn as_json(node: Node, depth: usize) -> Result<Value, String> {
    if depth > DEEPEST_GROUP {
        return Err(format!("its groups are over {DEEPEST_GROUP} deep"));
    }
    let children = |node: Node, tags: &[&str]| {
        let chosen = node.children().filter(|child| tags.contains(&child.tag_name().name()));
        chosen.map(|child| as_json(child, depth + 1)).collect::<Result<Value, _>>()
    };
    let mut element = json!({
        "type": match node.tag_name().name() { "layer" => "tilelayer", other => other },
        "tilesets": children(node, &["tileset"])?,
        "layers": children(node, &["layer", "group", "objectgroup", "imagelayer"])?,
    });
    for attribute in node.attributes() {
        element[attribute.name()] = match (attribute.name(), attribute.value().trim().parse::<i64>()) {
            ("visible", number) => json!(number != Ok(0)),
            ("name" | "source", _) | (_, Err(_)) => json!(attribute.value()),
            ("type", _) => continue,
            (_, Ok(number)) => json!(number),
        };
    }
    if node.has_tag_name("tileset") {
        element["tiles"] = children(node, &["tile"])?;
    }
    let child = |tag| node.children().find(|child| child.has_tag_name(tag));
    if let Some(image) = child("image") {
        element["image"] = json!(image.attribute("source"));
        element["transparentcolor"] = json!(image.attribute("trans"));
    }
    if let Some(data) = child("data") {
        element["compression"] = json!(data.attribute("compression").unwrap_or_default());
        element["chunks"] = children(data, &["chunk"])?;
        element["data"] = cells_as_json(data, data.attribute("encoding"))?;
    } else if node.has_tag_name("chunk") {
        element["data"] = cells_as_json(node, node.parent().and_then(|data| data.attribute("encoding")))?;
    }
    Ok(element)
}

fn cells_as_json(node: Node, encoding: Option<&str>) -> Result<Value, String> {
    let text = node.text().unwrap_or_default();
    let numbers: Vec<_> = match encoding {
        Some("base64") => return Ok(json!(text.split_whitespace().collect::<String>())),
        Some(_) => text.split(',').map(str::trim).filter(|number| !number.is_empty()).collect(),
        None => {
            node.children().filter(|it| it.has_tag_name("tile")).map(|it| it.attribute("gid").unwrap_or("0")).collect()
        }
    };
    let number = |text: &str| text.parse::<u32>().map_err(|_| format!("a layer has {text:?} for a tile's number"));
    numbers.into_iter().map(number).collect()
}

/// All have the same size. An endless map is cut to the cells that are in use.
fn layers(map: &Element, wanted: &[String], notes: &mut Vec<String>) -> Result<Vec<Map<u32>>, String> {
    let mut all = Vec::new();
    gather(&map.layers, true, &mut all);
    let names =
        || all.iter().filter(|it| it.0.kind == "tilelayer").map(|it| format!("{:?}", it.0.name)).collect::<Vec<_>>();
    let tile_layers = all.iter().filter(|it| it.0.kind == "tilelayer");
    let mut chosen: Vec<_> = tile_layers.clone().filter(|it| it.1 && wanted.is_empty()).map(|it| it.0).collect();
    for name in wanted {
        let missing = || format!("it has no layer of tiles named {name:?}, only {}", names().join(", "));
        chosen.push(tile_layers.clone().find(|it| it.0.name == *name).ok_or_else(missing)?.0);
    }
    if chosen.is_empty() {
        return Err("it has no visible layer of tiles".into());
    }
    if wanted.is_empty() && chosen.len() < all.len() {
        let left = all.iter().filter(|it| !it.1 || it.0.kind != "tilelayer").map(|it| format!("{:?}", it.0.name));
        notes.push(format!("Left out, as hidden or not tiles: {}.", left.collect::<Vec<_>>().join(", ")));
    }

    let mut stored = 0;
    let filled: Vec<_> = chosen.iter().map(|layer| filled_cells(layer, &mut stored)).collect::<Result<_, _>>()?;
    let is_endless = chosen.iter().any(|layer| !layer.chunks.is_empty());
    let extent = |axis: usize, size: u32| {
        let places = filled.iter().flatten().map(|cell| cell.0[axis]);
        if is_endless { places.clone().min().unwrap_or(0)..places.max().unwrap_or(0) + 1 } else { 0..size.into() }
    };
    let (across, down) = (extent(0, map.width), extent(1, map.height));
    let (columns, rows) = ((across.end - across.start) as usize, (down.end - down.start) as usize);
    if !(1..=MOST_CELLS).contains(&columns.saturating_mul(rows).saturating_mul(chosen.len())) {
        return Err(format!("its layers have {columns}x{rows} cells, and there can be from 1 to {MOST_CELLS} in all"));
    }
    let mut maps = Vec::new();
    for (layer, filled) in chosen.into_iter().zip(filled) {
        let mut cells = vec![0; columns * rows];
        for ([x, y], cell) in filled {
            if !across.contains(&x) || !down.contains(&y) {
                return Err(format!("the layer {:?} reaches outside the map", layer.name));
            }
            cells[(y - down.start) as usize * columns + (x - across.start) as usize] = cell;
        }
        maps.push(Map { origin: layer.name.clone(), columns, cells });
    }
    Ok(maps)
}

/// The layers in all groups, and whether each is visible.
fn gather<'e>(layers: &'e [Element], is_visible: bool, all: &mut Vec<(&'e Element, bool)>) {
    for layer in layers {
        let is_visible = is_visible && layer.visible != Some(false);
        if layer.kind == "group" { gather(&layer.layers, is_visible, all) } else { all.push((layer, is_visible)) }
    }
}

/// The place and number of each cell that is not empty. `stored` counts the cells of all layers.
fn filled_cells(layer: &Element, stored: &mut usize) -> Result<Vec<([i64; 2], u32)>, String> {
    let mut filled = Vec::new();
    for part in if layer.chunks.is_empty() { std::slice::from_ref(layer) } else { &layer.chunks } {
        let blame = |cause| format!("the layer {:?} {cause}", layer.name);
        let cells = decode_cells(&part.data, &layer.compression).map_err(blame)?;
        // An endless map's layer has no chunks if it is empty.
        if !cells.is_empty() && cells.len() as u64 != u64::from(part.width) * u64::from(part.height) {
            return Err(blame(format!("has {} cells, and should have {}x{}", cells.len(), part.width, part.height)));
        }
        *stored += cells.len();
        if *stored > MOST_STORED_CELLS {
            return Err(format!("its layers have over {MOST_CELLS} cells in all"));
        }
        let width = i64::from(part.width);
        let place = |at: i64| [i64::from(part.x) + at % width, i64::from(part.y) + at / width];
        filled.extend((0..).zip(cells).filter(|cell| cell.1 != 0).map(|(at, cell)| (place(at), cell)));
    }
    Ok(filled)
}

fn decode_cells(data: &Value, compression: &str) -> Result<Vec<u32>, String> {
    let damaged = |cause: &dyn std::fmt::Display| format!("is damaged: {cause}");
    let text = match data {
        Value::Null => return Ok(Vec::new()),
        Value::String(text) if text.is_empty() => return Ok(Vec::new()),
        Value::String(text) => text,
        numbers => return Vec::deserialize(numbers).map_err(|error| damaged(&error)),
    };
    let packed = base64::engine::general_purpose::STANDARD.decode(text).map_err(|error| damaged(&error))?;
    let reader: Box<dyn Read> = match compression {
        "" => Box::new(&packed[..]),
        "zlib" => Box::new(flate2::read::ZlibDecoder::new(&packed[..])),
        "gzip" => Box::new(flate2::read::GzDecoder::new(&packed[..])),
        other => return Err(format!("is packed with {other:?}; choose CSV, zlib or gzip in the map's properties")),
    };
    let mut bytes = Vec::new();
    reader.take(4 * MOST_CELLS as u64 + 4).read_to_end(&mut bytes).map_err(|error| damaged(&error))?;
    Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}
