//! `gen sprite`.

use std::collections::BTreeSet;

use takt80::sim::Register::{A, Bc, D, Hl};
use takt80::source::MemoryFiles;

use super::rig::{Rig, png};
use super::rotate::{SHIP, indexed};
use super::{assert_refused, generate, random};

#[test]
fn any_sprite_is_drawn_through_its_mask_and_erased_in_constant_time() {
    let mut next = random(11);
    // The machine, its screen, the pixels across it and in a byte, and the byte of pen 1.
    for (spec, base, size, across, per_byte, lit) in [
        ("pentagon", 0x4000, 6144, 256, 8, 0xFF),
        ("cpc464", 0xC000, 0x4000, 320, 4, 0xF0),
        ("ondra:lines=192", 0xD800, 0x2800, 320, 8, 0xFF),
    ] {
        let (width, height) = (3 + next() as usize % 18, 1 + next() as usize % 12);
        let pens: Vec<_> = (0..2 * width * height).map(|_| next() as usize % 3).collect();
        let sheet = png(width, &pens.iter().map(|&pen| [[0, 0, 0, 255], [255; 4], [0; 4]][pen]).collect::<Vec<_>>());
        let words = format!(" generate sprite a --cell {width}x{height} --erase --fill $55 --constant");
        let mut rig = Rig::new(spec, &words, &MemoryFiles::default().with("a", sheet));
        let mut times = BTreeSet::new();
        for round in 0..24 {
            let (frame, background) = (round % 2, round / 2 % 2);
            let (x, y) = (
                if round == 0 { across - width } else { next() as usize % (across - width) },
                next() as usize % (193 - height),
            );
            rig.poke(base, &vec![lit * background as u8; size]);
            let (inputs, waited) = ([(Hl, y as u16), (Bc, x as u16), (A, frame as u16)], rig.machine.waited().0);
            let time = rig.call("sprite", &inputs);
            rig.assert_within_contract("sprite", time);
            times.insert(time - (rig.machine.waited().0 - waited));

            let mut wanted = std::collections::BTreeMap::new();
            for (at, &pen) in pens[frame * width * height..][..width * height].iter().enumerate().filter(|it| *it.1 < 2)
            {
                let (x, y) = (x + at % width, y + at / width);
                let byte = wanted.entry((y, x / per_byte, false)).or_insert(lit * background as u8);
                *byte = *byte & !(0x80 >> (x % per_byte)) | ((0x80 >> (x % per_byte)) * pen as u8);
            }
            assert_eq!(rig.shown(), wanted, "{spec}");
            rig.call("sprite_erase", &inputs);
            assert_eq!(rig.shown(), wanted.into_keys().map(|place| (place, 0x55)).collect(), "{spec}");
        }
        assert_eq!(times.len(), 1, "{spec}");
    }
}

#[test]
fn uploads_put_each_rotation_into_the_asic() {
    const UNLOCK: [u8; 17] =
        [0xFF, 0x00, 0xFF, 0x77, 0xB3, 0x51, 0xA8, 0xD4, 0x62, 0x39, 0x9C, 0x46, 0x2B, 0x15, 0x8A, 0xCD, 0xEE];
    const REGISTERS_IN: u8 = 0xB8;
    let turned = generate("rotate a --format cpcplus --steps 12", &indexed(SHIP)).data;
    let files = MemoryFiles::default().with("a", &turned[..]);
    let mut rig = Rig::new("cpcplus", " generate sprite a --effort 1 --uploads whole,forward,backward", &files);
    UNLOCK.into_iter().for_each(|byte| rig.machine.write_port(0xBC00, byte));
    rig.machine.write_port(0x7F00, REGISTERS_IN);
    let mut upload = |routine, frame: usize, sprite: usize| {
        let time = rig.call(routine, &[(A, frame as u16), (D, 0x40 + sprite as u16)]);
        assert!(rig.writes.keys().all(|address| usize::from(address >> 8) == 0x40 + sprite));
        assert_eq!(rig.machine.view()[0x4000 + 256 * sprite..][..256], turned[256 * frame..][..256]);
        time / 4
    };
    for frame in 0..12 {
        // hspcompiler takes 773 NOPs.
        assert!(upload("sprite", frame, 15 - frame) < 610);
        upload("sprite_forward", (frame + 1) % 12, 15 - frame);
        upload("sprite_backward", frame, 15 - frame);
    }
}

#[test]
fn a_sheet_that_cannot_be_shown_is_refused() {
    assert_refused("sprite a", &indexed(SHIP), "it has 3 colours");
    assert_refused("sprite a --target cpc464 --mode 2", &indexed(SHIP), "needs 3 pens, and there are 2");
    assert_refused("sprite a --target cpcplus --erase", &indexed(SHIP), "no use for --erase");
    assert_refused("sprite a --target cpcplus", &[0; 300], "300 bytes are not patterns of 256");
}

/// The routine turns the x in BC into a column. With one frame and one shift its only trial has x = 0, which stays 0.
#[test]
fn the_header_names_a_register_that_kept_its_value_only_by_chance() {
    let source = generate("sprite a --shifts 1 --transparent none", &png(8, &[[255; 4]; 8])).source;
    assert!(source.contains("; Changes AF, BC, DE, HL."), "{source}");
}

#[test]
fn a_file_is_not_taken_for_patterns_by_its_size_alone() {
    assert_refused("sprite a --cell 8x8", &[b'A'; 16], "a transparent pixel is set");
    assert_refused("sprite a --target cpcplus", &[b'A'; 256], "the last pen is 15");
    let patterns = generate("rotate a --format zx --steps 1 --transparent none", &png(5, &[[255; 4]; 10])).data;
    assert!(generate("sprite a --cell 5x2", &patterns).report.starts_with("1 frame of 5x2"));
}

#[test]
fn a_huge_sheet_is_refused_before_it_is_compiled() {
    let solid = [0, 0xFF].repeat(12 * 96 * 32);
    assert_refused("sprite a --cell 96x96", &solid, "the code would take over");
    assert_refused("sprite a --cell 1x1", &solid, "it has 36864 frames");
}
