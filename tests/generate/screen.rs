//! `gen screen` and `--screen`, with the simulated video hardware as the judge of what is shown.

use std::path::Path;

use takt80::format::{ImageOptions, read_image, write_image};
use takt80::picture::Rgb;
use takt80::picture::palette::{cpc, cpc_plus, next};
use takt80::sim::Machine;
use takt80::source::MemoryFiles;

use super::art::Art;
use super::rig::{Rig, screenshot, target};
use super::{assert_refused, generate, side_file};

fn cpc_colours(count: u8) -> Vec<Rgb> {
    (0..count).map(|number| cpc::rgb(cpc::levels((number * 7 + 3) % 27))).collect()
}

pub fn next_colours(count: u16) -> Vec<Rgb> {
    (0..count).map(|number| next::rgb(number * 37 % 448)).collect()
}

/// What a machine shows once `code` has run. The picture is the file `a`.
#[track_caller]
pub fn shown_by(spec: &str, code: &str, data: &str, art: &[u8]) -> Art {
    let library =
        [("next", "next"), ("cpc", "plus"), ("", "zx")].into_iter().find(|it| spec.starts_with(it.0)).unwrap().1;
    let source = format!(" include <takt80/{library}.asm>\nshow: {code}\n ret\n{data}");
    let mut rig = Rig::new(spec, &source, &MemoryFiles::default().with("a", art));
    rig.call("show", &[]);
    screenshot(&mut rig.machine)
}

#[test]
fn the_spectrum_and_the_ondra_show_the_picture_and_their_screenshots_convert_back() {
    for (spec, address, art) in [
        ("zx48", 0x4000, Art::spectrum(8, 0xD7)),
        ("ondra:lines=255", 0xD800, Art::noise(320, 255, &[[0; 3], [255; 3]])),
        ("ondra:lines=192", 0xD800, Art::noise(320, 192, &[[0; 3], [255; 3]])),
    ] {
        let command = format!("screen a --target {spec}");
        let bytes = generate(&command, &art.png()).data;
        let mut rig = Rig::new(spec, "", &MemoryFiles::default());
        rig.poke(address, &bytes);
        assert!(screenshot(&mut rig.machine).contains(&art), "{spec}");
        assert!(generate(&command, &rig.machine.picture().unwrap().to_png()).data == bytes, "{spec}");
    }
}

#[test]
fn multicolour_attributes_follow_the_bitmap_row_by_row() {
    for height in [1, 2, 4] {
        let art = Art::new(256, 192, |x, y| if (x / 8, y / height) == (3, 5) { [0, 0xD7, 0] } else { [0; 3] });
        let bytes = generate(&format!("screen a --cell 8x{height}"), &art.png()).data;
        assert_eq!(bytes.len(), 6144 + 32 * 192 / height);
        let mut wanted = vec![0; 6144];
        for y in 5 * height..6 * height {
            wanted[y % 8 * 256 + y / 8 * 32 + 3] = 0xFF;
        }
        assert!(bytes[..6144] == wanted && bytes[6144 + 5 * 32 + 3] == 4, "8x{height}");
    }
}

#[test]
fn the_cpc_shows_each_mode_and_overscan_with_the_tables_given() {
    const SET_UP: &str = "di : cpc_mode screen_mode
        ld hl,screen_crtc : dup 6 : ld b,$BC : ld c,(hl) : out (c),c : inc hl : inc b : ld c,(hl) : out (c),c : inc hl : edup
        ld hl,screen_inks : ld bc,$7F00 : dup screen_palette_count : out (c),c : ld a,(hl) : out (c),a : inc hl : inc c : edup";
    for (width, height, pens, wide, options) in [
        (160, 200, 16, 4, "--first-page 3 --origin $C000"),
        (320, 200, 4, 2, "--first-page 3 --origin $C000"),
        (640, 200, 2, 1, "--first-page 3 --origin $C000"),
        (128, 256, 16, 4, "--screen-size 64x256 --first-page 3 --origin $C000"),
        (184, 264, 16, 4, "--overscan --pages 2,3"),
    ] {
        let art = Art::noise(width, height, &cpc_colours(pens));
        let shown = shown_by("cpc6128", SET_UP, &format!(" generate screen a {options}"), &art.png());
        assert!(shown.contains(&art.enlarged(wide, 1)), "{width}x{height}");
    }
}

#[test]
fn the_next_shows_each_of_its_screens_with_the_palette_given() {
    const LAYER_2: &str =
        "nextreg $12,9 : nextreg $69,$80 : nextreg $18,0 : nextreg $18,255 : nextreg $18,0 : nextreg $18,255
        ld hl,screen_palette : next_palette_upload $10, 0, screen_palette_count";
    const ULA_PALETTE: &str = "ld hl,screen_palette : next_palette_upload 0, 0, screen_palette_count";
    let halves = "--split 6144 --pages 10,11";
    let banks = "--first-page 18";
    for (art, shape, code, options) in [
        (Art::noise(256, 192, &next_colours(200)), (2, 1), LAYER_2.into(), format!("--layer2 {banks}")),
        (
            Art::noise(320, 256, &next_colours(200)),
            (2, 1),
            format!("nextreg $70,$10 : {LAYER_2}"),
            format!("--layer2 {banks}"),
        ),
        (
            Art::noise(640, 256, &next_colours(16)),
            (1, 1),
            format!("nextreg $70,$20 : {LAYER_2}"),
            format!("--layer2 {banks}"),
        ),
        (
            Art::noise(128, 96, &next_colours(99)),
            (4, 2),
            format!("nextreg $15,$80 : {ULA_PALETTE}"),
            format!("--kind lores {halves}"),
        ),
        (
            Art::noise(128, 96, &next_colours(16)),
            (4, 2),
            format!("nextreg $15,$80 : nextreg $6A,$20 : {ULA_PALETTE}"),
            "--kind radastan --pages 10".into(),
        ),
        (Art::spectrum(1, 0xB6), (2, 1), "ld a,2 : out ($FF),a".into(), format!("--kind hicolour {halves}")),
        (
            Art::noise(512, 192, &[[0, 0, 255], [255, 255, 0]]),
            (1, 1),
            "ld a,screen_timex_mode : out ($FF),a".into(),
            format!("--kind hires {halves}"),
        ),
    ] {
        let mut shown = shown_by("next", &code, &format!(" generate screen a {options}"), &art.png());
        // The ULA's bright magenta has a trace of green, so that it is not transparent.
        for pixel in shown.pixels.iter_mut().filter(|pixel| **pixel == [255, 36, 255]) {
            pixel[1] = 0;
        }
        assert!(shown.contains(&art.enlarged(shape.0, shape.1)), "{}x{} {options}", art.width, art.height);
    }
}

#[test]
fn any_picture_can_be_written_by_rows_or_columns_and_cut_into_pieces() {
    let greys = [0, 73, 146, 219].map(|level| [level; 3]);
    let file = Art::new(3, 2, |x, y| greys[x + y]).png();
    let made = |options| generate(&format!("screen a --target next --layer2 {options}"), &file);
    assert_eq!(made("--order rows").data, [0, 1, 2, 1, 2, 3]);
    assert_eq!(made("--order columns").data, [0, 1, 1, 2, 2, 3]);
    assert_eq!(made("--at 0,0 --split 20K").pieces, [0x5000, 0x5000, 0x2000]);
    assert_eq!(side_file(&made("--order rows --save-palette p"), "p"), [0, 0, 0x49, 0, 0x92, 0, 0xDB, 0]);
    assert_eq!(made("--at 4,1").data[2 * 256 + 3..][..5], [0, 1, 2, 3, 0]);
    assert_refused("screen a --target next --layer2", &file, "place it with --at");
}

#[test]
fn a_cpc_image_shows_its_loading_screen() {
    let plus_colours: Vec<_> = (0..16).map(|number| cpc_plus::rgb([number * 0x11, 15 - number])).collect();
    for (spec, name, art, wide) in [
        ("cpc6128", "a.dsk", Art::noise(160, 200, &cpc_colours(16)), 4),
        ("cpc464", "a.sna", Art::noise(640, 200, &cpc_colours(2)), 1),
        ("cpcplus", "a.cpr", Art::noise(160, 200, &plus_colours), 4),
    ] {
        let program = Rig::new(spec, "", &MemoryFiles::default()).assembly.program;
        let options = ImageOptions { screen: Some(art.png()), ..ImageOptions::default() };
        let image = write_image(&program, Path::new(name), &options).unwrap();
        let mut machine =
            Machine::new(&read_image(&image, Path::new(name), None).unwrap(), &target(spec), None).unwrap();
        // A cartridge takes some frames to copy itself.
        machine.run(takt80::sim::Limit::frame(20), &mut ()).unwrap();
        assert!(screenshot(&mut machine).contains(&art.enlarged(wide, 1)), "{name}");
        assert_eq!(machine.pc(), program.start.entry, "{name}");
    }
}
