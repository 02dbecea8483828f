//! `gen tiles`. The Next's simulated tilemap judges its bits; other expected bytes are worked out from the drawings.

use base64::Engine;
use takt80::picture::Rgb;
use takt80::source::MemoryFiles;

use super::art::Art;
use super::screen::{next_colours, shown_by};
use super::{assert_refused, attempt_with, generate, random, side_file};

/// Tiles of 8x8 in white on black, each with the given byte on all its lines.
fn stripes(rows: &[&[u8]]) -> Art {
    Art::new(8 * rows[0].len(), 8 * rows.len(), |x, y| [255 * (rows[y / 8][x / 8] << (x % 8) >> 7); 3])
}

fn first_lines(tiles: &[u8]) -> Vec<u8> {
    tiles.iter().step_by(8).copied().collect()
}

#[test]
fn repeats_are_removed_in_order_of_first_use() {
    let file = stripes(&[&[0x81, 0, 0x81], &[0x3C, 0, 0x81]]).png();
    let made = generate("tiles a --map m", &file);
    assert_eq!(made.data, [[0x81; 8], [0; 8], [0x3C; 8]].as_flattened());
    assert_eq!(side_file(&made, "m"), [0, 1, 0, 2, 1, 0]);
    let made = generate("tiles a --map m --map-order columns --first-tile 255 --words", &file);
    assert_eq!(side_file(&made, "m"), [255, 0, 1, 1, 0, 1, 0, 1, 255, 0, 255, 0]);
    assert_refused("tiles a --first-tile 255", &file, "give --words");
    assert_eq!(first_lines(&generate("tiles a --keep-repeats", &file).data), [0x81, 0, 0x81, 0x3C, 0, 0x81]);
}

#[test]
fn metatiles_are_blocks_of_tiles() {
    let file = stripes(&[&[1, 2, 2, 1, 1, 2], &[2, 2, 3, 3, 2, 2]]).png();
    let made = generate("tiles a --metatile 16x16 --metatiles t --map m", &file);
    assert_eq!(first_lines(&made.data), [1, 2, 3]);
    assert_eq!(side_file(&made, "t"), [0, 1, 1, 1, 1, 0, 2, 2]);
    assert_eq!(side_file(&made, "m"), [0, 1, 0]);
}

#[test]
fn the_spectrums_tiles_keep_their_colours_as_attributes() {
    let inks: [Rgb; 2] = [[255, 0, 0], [0, 0xD7, 0]];
    let file = Art::new(16, 8, |x, _| if x % 8 < 2 { inks[x / 8] } else { [0; 3] }).png();
    let made = generate("tiles a --attributes c", &file);
    assert_eq!((&made.data[..], side_file(&made, "c")), (&[0xC0; 16][..], &[0x42, 0x04][..]));
    assert_eq!(generate("tiles a --no-attributes", &file).data, [0xC0; 8]);
    assert_eq!(generate("tiles a --inline-attributes", &file).data[7..10], [0xC0, 0x42, 0xC0]);
}

#[test]
fn a_font_is_put_in_the_order_of_its_codes_with_dark_letters_as_ink() {
    let made = generate("tiles a --font --chars DA --widths w", &stripes(&[&[!0xE0, !0x48]]).png());
    assert_eq!(first_lines(&made.data), [0x48, 0, 0, 0xE0]);
    assert_eq!(side_file(&made, "w"), [5, 0, 0, 3]);
    assert!(made.source.contains("tiles_first_char equ 65"), "{}", made.source);
}

const SHOW_TILEMAP: &str = "ld hl,tiles : ld de,$6000 : ld bc,tiles_size : ldir
    ld hl,tiles_map : ld de,$4000 : ld bc,tiles_map_size : ldir
    nextreg $6E,0 : nextreg $6F,$20 : nextreg $4C,tiles_transparent : nextreg $68,$80 : nextreg $6B,$80
    ld hl,tiles_palette : next_palette_upload $30, 0, tiles_palette_count";

/// Tiled flips about the diagonal first, and then x and y.
fn flipped(shape: &Art, flips: u32, x: usize, y: usize) -> Rgb {
    let x = if flips & 4 == 0 { x } else { 7 - x };
    let y = if flips & 2 == 0 { y } else { 7 - y };
    if flips & 1 == 0 { shape.at(x, y) } else { shape.at(y, x) }
}

#[test]
fn the_nexts_tilemap_shows_a_picture_from_turned_tiles_in_several_rows_of_the_palette() {
    let shapes: Vec<_> = next_colours(36).chunks(12).map(|colours| Art::noise(8, 8, colours)).collect();
    let mut next = random(9);
    let cells: Vec<_> = (0..40 * 32).map(|_| next()).collect();
    let art = Art::new(320, 256, |x, y| {
        let cell = cells[y / 8 * 40 + x / 8];
        flipped(&shapes[cell as usize / 8 % 3], cell % 8, x % 8, y % 8)
    });
    assert!(shown_by("next", SHOW_TILEMAP, " generate tiles a", &art.png()).contains(&art.enlarged(2, 1)));
    assert!(generate("tiles a --target next", &art.png()).data.len() <= 3 * 32);
    assert_refused("tiles a --target next --no-attributes", &art.png(), "several rows of the palette");
    assert_refused("tiles a --target next", &Art::noise(8, 8, &next_colours(40)).png(), "the tile at x=0, y=0");
}

const SET: &str =
    r#"<tileset firstgid="1" name="set" tilewidth="8" tileheight="8"><image source="set.png"/></tileset>"#;

fn tmx(set: &str, width: usize, height: usize, data: &str) -> String {
    let size = format!(r#"width="{width}" height="{height}""#);
    format!(r#"<map {size} tilewidth="8" tileheight="8">{set}<layer name="ground" {size}>{data}</layer></map>"#)
}

#[test]
fn a_tiled_map_in_any_of_its_encodings_keeps_the_order_of_its_set() {
    let cells: Vec<_> = [3u32, 1, 0, 2].into_iter().flat_map(u32::to_le_bytes).collect();
    let mut packer = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, &cells).unwrap();
    let [plain, packed] =
        [cells, packer.finish().unwrap()].map(|it| base64::engine::general_purpose::STANDARD.encode(it));
    let for_objects = r#"<tileset firstgid="5" tilewidth="16" tileheight="16"><image source="set.png"/></tileset>"#;
    let outside = r#"<tileset firstgid="1" source="../art/set.tsx"/>"#;
    let json = r#"{"width":2,"height":2,"tilewidth":8,"tileheight":8,"tilesets":[{"firstgid":1,"source":"../art/set.tsx"}],
        "layers":[{"type":"tilelayer","width":2,"height":2,"data":[3,1,0,2]},{"type":"objectgroup","name":"coins"}]}"#;
    for (name, map) in [
        ("art/a.tmx", tmx(SET, 2, 2, "<data encoding=\"csv\">\r\n3,1,\r\n0,2\r\n</data>")),
        ("art/a.tmx", tmx(SET, 2, 2, r#"<data><tile gid="3"/><tile gid="1"/><tile/><tile gid="2"/></data>"#)),
        ("maps/a.tmx", tmx(outside, 2, 2, &format!("<data encoding=\"base64\">\n {plain}\n</data>"))),
        ("art/a.tmx", tmx(SET, 2, 2, &format!(r#"<data encoding="base64" compression="zlib">{packed}</data>"#))),
        ("maps/a.tmj", json.into()),
        ("art/a.tmx", tmx(&[SET, for_objects].concat(), 2, 2, "<data encoding=\"csv\">3,1,0,2</data>")),
    ] {
        let files = MemoryFiles::default().with(name, &*map).with("art/set.tsx", SET);
        let files = files.with("art/set.png", stripes(&[&[7, 9], &[7, 5]]).png());
        let made = attempt_with(&format!("tiles {name} --map m"), &files).unwrap();
        assert_eq!(first_lines(&made.data), [7, 9, 7, 5, 0], "{map}");
        assert_eq!(side_file(&made, "m"), [2, 0, 4, 1], "{map}");
    }
}

#[test]
fn tileds_flips_become_the_nexts_bits_or_else_new_tiles() {
    let shape = Art::noise(8, 8, &next_colours(2));
    let cells: Vec<_> = (0..8u32).map(|flips| (flips << 29 | 1).to_string()).collect();
    let map = tmx(SET, 8, 1, &format!("<data encoding=\"csv\">{}</data>", cells.join(",")));
    let files = MemoryFiles::default().with("a.tmx", &*map).with("set.png", shape.png());
    let wanted = Art::new(64, 8, |x, y| flipped(&shape, x as u32 / 8, x % 8, y));
    for (options, size) in [("", 32), (" --no-mirror", 8 * 32), (" --layer2", 8 * 64)] {
        let made = attempt_with(&format!("tiles a.tmx --target next --preview p --map m{options}"), &files).unwrap();
        assert!(Art::from_file(side_file(&made, "p")) == wanted && made.data.len() == size, "{options}");
    }
    let missing = files.with("a.tmx", &*map.replace(">1,", ">2,"));
    assert!(attempt_with("tiles a.tmx", &missing).unwrap_err().contains("cell 0,0 of the layer \"ground\""));
}
