//! Reading PNG and BMP files, and the colours of each machine.

use takt80::picture::Picture;
use takt80::picture::palette::{cpc, cpc_plus, next, spectrum};

use crate::sample::bmp;

fn png(width: u32, colour_type: png::ColorType, depth: png::BitDepth, samples: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, 1);
    encoder.set_color(colour_type);
    encoder.set_depth(depth);
    if colour_type == png::ColorType::Indexed {
        encoder.set_palette(&[9, 9, 9, 0, 0, 0, 255, 255, 255][..]);
    }
    encoder.write_header().unwrap().write_image_data(samples).unwrap();
    file
}

#[test]
fn every_kind_of_png_gives_the_same_colours() {
    use png::{BitDepth::*, ColorType::*};
    for (colour_type, depth, samples) in [
        (Grayscale, One, &[0b0100_0000][..]),
        (Grayscale, Sixteen, &[0, 0, 255, 255]),
        (GrayscaleAlpha, Eight, &[0, 255, 255, 0]),
        (Indexed, Two, &[0b0110_0000]),
        (Rgb, Eight, &[0, 0, 0, 255, 255, 255]),
        (Rgba, Eight, &[0, 0, 0, 128, 255, 255, 255, 127]),
    ] {
        let picture = Picture::from_file(&png(2, colour_type, depth, samples)).unwrap();
        assert_eq!(Vec::from_iter(picture.rgb_pixels()), [[0; 3], [255; 3]], "{colour_type:?} {depth:?}");
        let is_opaque = [0, 1].map(|x| picture.colours[picture.index_at(x, 0)].is_opaque);
        assert_eq!(is_opaque, [true, !matches!(colour_type, GrayscaleAlpha | Rgba)], "{colour_type:?}");
    }
}

#[test]
fn an_index_without_a_colour_is_refused() {
    let error = Picture::from_file(&png(1, png::ColorType::Indexed, png::BitDepth::Eight, &[3])).err().unwrap();
    assert_eq!(error.to_string(), "a pixel has index 3, but the palette has 3 entries");
}

#[test]
fn a_bmp_keeps_its_indices_with_the_top_row_first() {
    let picture = Picture::from_file(&bmp(4, 2, |x, y| (10 * y + x) as u8)).unwrap();
    assert_eq!(picture.pixels, [0, 1, 2, 3, 10, 11, 12, 13]);
    assert_eq!(picture.colour_at(3, 1), [13, 0, 255]);
}

#[test]
fn a_colour_that_a_machine_shows_is_nearest_to_itself() {
    for colour in 0..512 {
        assert_eq!([next::nearest(next::rgb(colour)), next::truncated(next::rgb(colour))], [colour; 2]);
    }
    for colour in (0..0x1000).map(u16::to_le_bytes) {
        assert_eq!(cpc_plus::nearest(cpc_plus::rgb(colour)), colour);
    }
    for colour in 0..27 {
        assert_eq!(cpc::nearest(cpc::rgb([colour / 3 % 3, colour / 9, colour % 3])), colour);
    }
    for colour in 1..8 {
        assert_eq!([false, true].map(|is_bright| spectrum::hue(spectrum::rgb(colour, is_bright))), [colour; 2]);
    }
}

#[test]
fn no_level_of_the_next_is_nearer_than_the_one_chosen() {
    for red in 0..=255 {
        let error = |colour| next::rgb(colour)[0].abs_diff(red);
        assert_eq!(Some(error(next::nearest([red, 0, 0]))), (0..512).map(error).min(), "{red}");
    }
}

/// A BMP of 4x2 pixels. `tables` are its masks or its palette.
fn bmp_of(depth: u32, compression: u32, tables: &[u32], data: &[u8]) -> Picture {
    let header = [0, 0, 54 + 4 * tables.len() as u32, 40, 4, 2, depth << 16 | 1, compression, 0, 0, 0, 3, 0];
    let fields: Vec<_> = header.iter().chain(tables).flat_map(|field| field.to_le_bytes()).collect();
    let file = [b"BM", &fields[..], data].concat();
    assert!(Picture::is_picture(&file));
    Picture::from_file(&file).unwrap()
}

#[test]
fn runs_in_a_bmp_are_expanded() {
    let rle8 = bmp_of(8, 1, &[0; 3], &[0, 3, 1, 2, 1, 0, 1, 2, 0, 0, 0, 2, 1, 0, 3, 2, 0, 1]);
    let rle4 = bmp_of(4, 2, &[0; 3], &[4, 0x12, 0, 0, 0, 4, 0x02, 0x22, 0, 1]);
    assert_eq!([rle8.pixels, rle4.pixels], [[0, 2, 2, 2, 1, 2, 1, 2]; 2]);
}

#[test]
fn masks_in_a_bmp_choose_the_channels() {
    let deep = bmp_of(32, 3, &[0xFF00_0000, 0xFF_0000, 0xFF00], &[9, 1, 2, 3].repeat(8));
    let shallow = bmp_of(16, 3, &[0xF800, 0x07E0, 0x001F], &[0xE0, 0xFF].repeat(8));
    assert_eq!([deep.colour_at(3, 1), shallow.colour_at(3, 1)], [[3, 2, 1], [255, 255, 0]]);
}

#[test]
fn a_screen_saved_by_a_plus_3_loses_its_header() {
    let mut file = [&b"PLUS3DOS\x1A\x01\x00"[..], &7040u32.to_le_bytes()].concat();
    file.resize(128, 0);
    file.resize(7040, 7);
    file.resize(7168, 0xE5);
    assert_eq!(takt80::format::spectrum::screen::from_file(&file, false).unwrap(), [7; 6912]);
}
