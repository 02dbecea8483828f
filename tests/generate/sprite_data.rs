//! `gen sprite --data`. The expected bytes are worked out from the drawings.

use takt80::picture::Rgb;

use super::art::Art;
use super::screen::next_colours;
use super::{generate, side_file};

const CLEAR: Rgb = [1, 2, 3];

/// `#` is white, `o` is black and `.` is transparent.
fn drawn(rows: &[&str]) -> Vec<u8> {
    let colour = |x: usize, y: usize| match rows[y].as_bytes()[x] {
        b'#' => [255; 3],
        b'o' => [0; 3],
        _ => CLEAR,
    };
    Art::new(rows[0].len(), rows.len(), colour).layer(CLEAR)
}

#[test]
fn masks_and_bytes_come_in_each_usual_order() {
    let file = drawn(&["#o..............", "........o......#"]);
    for (options, wanted) in [
        ("", &[0x3F, 0x80, 0xFF, 0, 0xFF, 0, 0x7E, 1][..]),
        (" --mask swapped", &[0x80, 0x3F, 0, 0xFF, 0, 0xFF, 1, 0x7E]),
        (" --mask before --invert-mask", &[0xC0, 0, 0, 0x81, 0x80, 0, 0, 1]),
        (" --mask after --order zigzag", &[0x80, 0, 1, 0, 0x3F, 0xFF, 0x7E, 0xFF]),
        (" --mask none --order upwards", &[0, 1, 0x80, 0]),
    ] {
        assert_eq!(generate(&format!("sprite a --data --shifts 1{options}"), &file).data, wanted, "{options}");
    }
    let square = drawn(&["#.......##......", "###.....####...o"]);
    assert_eq!(
        generate("sprite a --data --shifts 1 --mask none --order columns", &square).data,
        [0x80, 0xE0, 0xC0, 0xF0]
    );
}

#[test]
fn each_frame_is_shifted_to_each_pixel_of_a_byte() {
    let bytes = generate("sprite a --data --cell 8x1", &drawn(&["#o....##", "o#......"])).data;
    let mut wanted = Vec::new();
    for (covered, pixels) in [(0xC300u16, 0x8300u16), (0xC000, 0x4000)] {
        for shift in 0..8 {
            let [mask, pixels] = [!(covered >> shift), pixels >> shift].map(u16::to_be_bytes);
            wanted.extend([mask[0], pixels[0], mask[1], pixels[1]]);
        }
    }
    assert_eq!(bytes, wanted);
}

#[test]
fn the_cpcs_masks_cover_all_the_bits_of_a_pixel() {
    // In mode 0 the left pixel has the bits $AA, and pen 1 is $80 there.
    let bytes = generate("sprite a --data --target cpc464 --mode 0", &drawn(&["#.", ".o"])).data;
    assert_eq!(
        bytes,
        [[0x55, 0x80, 0xFF, 0], [0xAA, 0, 0xFF, 0], [0xAA, 0x40, 0xFF, 0], [0xFF, 0, 0x55, 0]].as_flattened()
    );
}

#[test]
fn a_next_sheet_may_be_larger_than_the_pattern_memory() {
    let colours = [next_colours(15), vec![CLEAR]].concat();
    let art = Art::noise(160, 128, &colours);
    for (bits, transparent) in [(8, 0xE3), (4, 3)] {
        let made =
            generate(&format!("sprite a --data --target next --bits {bits} --save-palette p"), &art.layer(CLEAR));
        let pens = made.data.iter().flat_map(|&byte| if bits == 8 { vec![byte] } else { vec![byte >> 4, byte & 15] });
        let colour = |pen: u8| match side_file(&made, "p").get(2 * usize::from(pen)..) {
            Some(&[high, low, ..]) if pen != transparent => {
                takt80::picture::palette::next::rgb(u16::from(high) << 1 | u16::from(low))
            }
            _ => CLEAR,
        };
        let wanted = (0..80 * 256).map(|at| art.at(at / 256 % 10 * 16 + at % 16, at / 2560 * 16 + at / 16 % 16));
        assert!(pens.map(colour).eq(wanted), "{bits} bits");
    }
}
