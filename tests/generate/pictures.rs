//! What every generator does with a picture: the kinds of file, their sizes, and matching colours without loss.

use takt80::picture::Rgb;
use takt80::picture::palette::cpc;
use takt80::source::MemoryFiles;

use super::art::{Art, gif};
use super::aseprite::{self, Layer};
use super::{assert_refused, attempt_with, generate, side_file, survives_damage};

const BLACK: Rgb = [0; 3];
const WHITE: Rgb = [255; 3];
const RED: Rgb = [255, 0, 0];
const BLUE: Rgb = [0, 0, 255];

/// The preview, which is drawn from the bytes.
#[track_caller]
fn shown(options: &str, file: &[u8]) -> Art {
    Art::from_file(side_file(&generate(&format!("screen a --preview p{options}"), file), "p"))
}

#[test]
fn any_programs_levels_for_normal_and_bright_give_the_same_screen() {
    let wanted = generate("screen a", &Art::spectrum(8, 0xD7).png()).data;
    for normal in [0xA0, 0xC0, 0xCD, 0xEE, 0xF4] {
        assert!(generate("screen a", &Art::spectrum(8, normal).png()).data == wanted, "{normal}");
    }
}

#[test]
fn an_enlarged_picture_and_a_border_are_taken_off() {
    let art = Art::spectrum(8, 0xD7);
    let bordered = art.bordered([32, 24, 32, 24], BLUE);
    for saved in [art.enlarged(3, 3), art.bordered([48, 48, 48, 56], BLACK), bordered.enlarged(2, 2), bordered] {
        assert!(shown("", &saved.png()) == art, "{}x{}", saved.width, saved.height);
    }
}

#[test]
fn nothing_that_was_drawn_is_taken_off() {
    let art = Art::spectrum(8, 0xD7);
    let mut striped = art.bordered([32, 24, 32, 24], BLUE);
    striped.pixels[5] = RED;
    assert_refused("screen a", &striped.png(), "not a plain border, as at x=5, y=0");
    let mut smoothed = art.enlarged(2, 2);
    smoothed.pixels[7 * 512 + 21] = [1, 2, 3];
    assert_refused("screen a", &smoothed.png(), "the block of 2x2 at x=20, y=6");
}

#[test]
fn a_mode_0_picture_may_be_drawn_with_wide_pixels() {
    let art = Art::noise(160, 200, &Vec::from_iter((0..16).map(|number| cpc::rgb(cpc::levels(number)))));
    let wanted = generate("screen a --target cpc464 --mode 0", &art.png()).data;
    for saved in [art.enlarged(2, 1), art.enlarged(4, 2)] {
        assert!(generate("screen a --target cpc464", &saved.png()).data == wanted);
    }
}

#[test]
fn a_drawing_on_a_transparent_layer_stands_out_in_any_colour() {
    const CLEAR: Rgb = [1, 2, 3];
    for (ink, backdrop) in [(WHITE, BLACK), (BLACK, WHITE), (RED, BLACK)] {
        let art = Art::noise(256, 192, &[CLEAR, ink]);
        assert!(shown("", &art.layer(CLEAR)) == Art::noise(256, 192, &[backdrop, ink]), "{ink:?}");
    }
    let both = Art::noise(320, 200, &[CLEAR, BLACK, WHITE]).layer(CLEAR);
    assert_refused("screen a --target cpc464", &both, "--backdrop");
    assert!(shown(" --target cpc464 --backdrop #0000FF", &both) == Art::noise(320, 200, &[BLUE, BLACK, WHITE]));
}

#[test]
fn colours_that_would_become_one_are_refused_with_their_places() {
    for (options, width, height, one, other) in [
        ("", 256, 192, [0x20; 3], [0x40; 3]),
        (" --target cpc464", 320, 200, [0x70; 3], [0x90; 3]),
        (" --target cpcplus", 320, 200, [0x74; 3], [0x7A; 3]),
        (" --target next --layer2", 256, 192, [0x88; 3], [0x98; 3]),
    ] {
        let art = Art::new(width, height, |x, y| if (x, y) == (9, 3) { other } else { one });
        for file in [art.png(), gif(&[&art], &[one, other])] {
            assert_refused(&format!("screen a{options}"), &file, "at x=9, y=3 would both be shown as");
            assert!(shown(&format!("{options} --lossy"), &file).pixels.windows(2).all(|pair| pair[0] == pair[1]));
        }
    }
}

#[test]
fn colours_that_differ_only_by_rounding_are_one() {
    let file = Art::noise(320, 200, &[[0x7F; 3], [0x80; 3], RED]).png();
    assert!(shown(" --target cpc464", &file) == Art::noise(320, 200, &[[0x80; 3], [0x80; 3], RED]));
}

#[test]
fn a_clash_is_refused_unless_the_cell_may_lose_its_rarest_colours() {
    let cell = |third| Art::new(8, 8, |x, y| if (x, y) == (1, 1) { third } else { [BLUE, WHITE][x % 2] });
    let file = cell([255, 255, 0]).png();
    assert_refused("screen a --order rows", &file, "has bright blue, bright white, bright yellow");
    assert!(shown(" --order rows --lossy", &file) == cell(WHITE));
}

#[test]
fn the_shades_of_an_indexed_picture_keep_their_indices() {
    let greys: Vec<_> = (0..=255).map(|level| [level; 3]).collect();
    let made = generate("screen a --target next --layer2", &gif(&[&Art::new(256, 192, |x, _| greys[x])], &greys));
    assert!(made.data[..256].iter().copied().eq(0..=255));
    assert!(made.report.contains("256 shades keep their indices, and are shown as 8 colours"), "{}", made.report);
}

#[test]
fn a_gif_gives_a_chosen_frame_or_a_flashing_screen() {
    let still = Art::noise(256, 192, &[BLUE, RED]);
    let swapped = |colour| if colour == RED { BLUE } else { RED };
    let flashed = Art::new(256, 192, |x, y| if x < 8 && y < 8 { swapped(still.at(x, y)) } else { still.at(x, y) });
    let file = gif(&[&still, &flashed], &[BLUE, RED]);
    assert!(shown(" --frame 2", &file) == flashed);
    let attributes = generate("screen a", &file).data.split_off(6144);
    assert!(attributes[0] >= 0x80 && attributes[1..].iter().all(|&it| it < 0x80));
    assert_refused("screen a", &gif(&[&still, &flashed, &still], &[BLUE, RED]), "choose it with --frame");
}

#[test]
fn an_aseprite_file_shows_its_visible_layers() {
    let ground = Art::new(16, 8, |_, _| BLUE);
    let dots = Art::new(4, 4, |x, _| if x % 2 == 0 { RED } else { BLACK });
    fn layer(art: &Art, corner: [i16; 2], is_visible: bool, opacity: u8) -> Layer<'_> {
        Layer { width: art.width, pixels: &art.pixels, corner, is_visible, opacity }
    }
    let layers = |opacity| {
        aseprite::file(&[
            layer(&ground, [0, 0], true, 255),
            layer(&dots, [-1, 6], true, opacity),
            layer(&dots, [8, 0], false, 255),
        ])
    };
    let wanted = Art::new(16, 8, |x, y| if x == 1 && y >= 6 { RED } else { BLUE });
    assert!(shown(" --order rows", &layers(255)) == wanted);
    assert_refused("screen a --order rows", &layers(100), "the layer \"L\" is blended");
    survives_damage("screen a --order rows", &layers(255));
    survives_damage("screen a --order rows", &gif(&[&wanted], &[BLUE, RED]));
}

#[test]
fn a_dump_loses_its_header() {
    let screen = super::ldpush::dump(6912, &mut super::random(4));
    let mut file = [&b"PLUS3DOS\x1A\x01\x00"[..], &7040u32.to_le_bytes()].concat();
    file.resize(128, 0);
    assert!(generate("screen a", &[file, screen.clone()].concat()).data == screen);
}

#[test]
fn a_given_palette_numbers_every_picture_alike() {
    let palettes: [&[u8]; 5] = [
        b"GIMP Palette\r\nName: Game\r\n#\r\n255 255 255\tWhite\r\n  0   0 255 Blue\r\n0 0 0\r\n255 0 0\r\n",
        b"JASC-PAL\n0100\n4\n255 255 255\n0 0 255\n0 0 0\n255 0 0\n",
        b"\xEF\xBB\xBFffffff\n0000FF\n000000\n#ff0000",
        &[26, 2, 0, 6],
        &[0x4B, 0x55, 0x54, 0x4C],
    ];
    let run = |palette: &[u8], colours: [Rgb; 4]| {
        let files = MemoryFiles::default().with("p", palette).with("a", Art::new(4, 1, |x, _| colours[x]).png());
        attempt_with("screen a --target cpc464 --order rows --use-palette p --save-palette s", &files)
    };
    for palette in palettes {
        // In mode 1, the high nibble has bit 0 of each pen.
        assert_eq!(run(palette, [RED, BLUE, BLUE, BLUE]).unwrap().data, [0b1111_1000]);
        let made = run(palette, [WHITE, BLACK, WHITE, RED]).unwrap();
        assert_eq!(made.data, [0b0001_0101]);
        assert_eq!(side_file(&made, "s"), [0x4B, 0x55, 0x54, 0x4C]);
    }
    let refusal = run(palettes[0], [RED, RED, [0, 255, 0], RED]).unwrap_err();
    assert!(refusal.contains("#00FF00 at x=2, y=0 is not among"), "{refusal}");
}
