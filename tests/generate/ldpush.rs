//! `gen ldpush`, with the simulated video hardware as the judge of where each byte is shown.

use std::collections::BTreeMap;

use takt80::program::Address;
use takt80::sim::Register;
use takt80::source::MemoryFiles;

use super::rig::{Rig, png};
use super::{assert_refused, generate, random, survives_damage};

/// Runs and repeats, as in real pictures, so that every way of making a word is used.
pub fn dump(size: usize, next: &mut impl FnMut() -> u32) -> Vec<u8> {
    let mut bytes = vec![0u8; size];
    for at in 8..size {
        bytes[at] = match next() % 8 {
            0 => next() as u8,
            1 => bytes[at - 1].wrapping_add(1),
            2..5 => bytes[at - 1 - next() as usize % 8],
            _ => 0,
        };
    }
    bytes
}

/// A dump's bytes by where the machine shows them.
fn as_shown(spec: &str, base: u16, bytes: &[u8]) -> BTreeMap<(usize, usize, bool), u8> {
    let mut rig = Rig::new(spec, "", &MemoryFiles::default());
    rig.shown();
    let is_shown = |address| rig.machine.fetches(rig.machine.physical(Address(address))).is_some();
    let writes =
        bytes.iter().zip(base..=u16::MAX).filter(|it| is_shown(it.1)).map(|(&byte, address)| (address, byte)).collect();
    rig.writes = writes;
    rig.shown()
}

#[test]
fn any_rectangle_is_drawn_exactly_in_the_stated_time_with_the_kept_registers_kept() {
    use Register::*;
    let mut next = random(7);
    let machines = [
        ("zx48", 0x4000, 6912, 32, 8),
        ("zxplus3", 0x4000, 6912, 32, 8),
        ("pentagon", 0x4000, 6912, 32, 8),
        ("next", 0x4000, 6912, 32, 8),
        ("cpc464", 0xC000, 0x4000, 80, 4),
        ("ondra:lines=192", 0xD800, 0x2800, 40, 8),
    ];
    let keeps: [(_, &[_]); 6] = [
        ("none", &[]),
        ("af,ix,iy", &[Af, Ix, Iy]),
        ("bc,hl", &[Bc, Hl]),
        ("alternates,de", &[BcAlt, DeAlt, HlAlt, AfAlt, De]),
        ("bc,de,af,alternates,ix,iy", &[Bc, De, Af, BcAlt, DeAlt, HlAlt, Ix, Iy]),
        ("bc,de,hl", &[Bc, De, Hl]),
    ];
    for (spec, base, size, columns, per_byte) in machines.into_iter().cycle().take(72) {
        let (after, mut pick) = (dump(size, &mut next), |limit: usize| next() as usize % limit);
        let before: Vec<_> = after.iter().map(|&byte| if pick(3) == 0 { !byte } else { byte }).collect();
        let (width, height) = (1 + pick(columns).min(pick(columns)), 1 + pick(30));
        let (left, top, (keep, kept)) = (pick(columns - width + 1), pick(192 - height), keeps[pick(6)]);
        let (is_over, order) = (pick(2) == 0, if pick(3) == 0 && base != 0xD800 { "--top-down" } else { "" });
        let words = format!(
            " generate ldpush a --rect {},{top},{},{height} --keep {keep} --effort {} {order} {}",
            left * per_byte,
            width * per_byte,
            pick(4) / 3,
            if is_over { "--over b" } else { "" }
        );
        let mut rig = Rig::new(spec, &words, &MemoryFiles::default().with("a", &after[..]).with("b", &before[..]));
        rig.poke(base, &before);
        rig.machine.skip_to(pick(39_000) as u32);
        let time = rig.call("draw", &kept.iter().map(|&register| (register, 0x1234)).collect::<Vec<_>>());
        rig.assert_within_contract("draw", time);
        assert!(kept.iter().all(|&register| rig.machine.register(register) == 0x1234), "{spec}{words}");

        let (written, old) = (rig.shown(), as_shown(spec, base, &before));
        let mut wanted = as_shown(spec, base, &after);
        wanted.retain(|place @ &(line, column, is_attribute), value| {
            let lines = if is_attribute { top / 8 * 8 } else { top }..top + height;
            let is_due = !is_over || old[place] != *value || written.contains_key(place);
            lines.contains(&line) && (left..left + width).contains(&column) && is_due
        });
        assert_eq!(written, wanted, "{spec}{words}");
    }
}

#[test]
fn a_blank_screen_costs_only_its_pushes() {
    let mut rig = Rig::new("pentagon", " generate ldpush a --effort 0", &MemoryFiles::default().with("a", [0; 6912]));
    // Saving and restoring SP, aiming it, one load and the return.
    assert!(rig.call("draw", &[]) <= 3456 * 11 + 20 + 20 + 10 + 10 + 7 + 10);
}

#[test]
fn pieces_keep_to_their_limits_and_an_animation_loops() {
    let mut next = random(3);
    let frames = [dump(6912, &mut next), dump(6912, &mut next)];
    let files = MemoryFiles::default().with("a", &frames[0][..]).with("b", &frames[1][..]);
    let words = " generate ldpush a b --loop --rect 0,0,256,64 --effort 0 --max-time 5000 --max-bytes 900";
    let mut rig = Rig::new("zx48", words, &files);
    let mut pieces = 0..;
    for frame in 0..3 {
        for piece in pieces.by_ref().take(rig.machine.peek(Address(rig.value("draw_pieces") + frame)).into()) {
            rig.machine.skip_to(15_000);
            assert!(rig.call(&format!("draw_{piece}"), &[]) <= 5000);
            assert!(
                piece == 0 || rig.value(&format!("draw_{piece}")) - rig.value(&format!("draw_{}", piece - 1)) <= 900
            );
        }
        assert_eq!(rig.machine.view()[0x4000..0x4800], frames[usize::from(frame) % 2][..0x800]);
    }
    assert_eq!(pieces.next(), Some(rig.value("draw_count")));
}

#[test]
fn layer_2_is_drawn_from_pieces_in_pages() {
    let picture = dump(49152, &mut random(5));
    let words = " generate ldpush a --layer2 --rect 0,40,256,100 --effort 0 --pages 40,41,42,43,44,45,46";
    let mut rig = Rig::new("next", words, &MemoryFiles::default().with("a", &picture[..]));
    for piece in 0..rig.value("draw_count") {
        rig.machine.write_next_register(0x56, rig.machine.peek(Address(rig.value("draw_pages") + piece)));
        rig.call(&format!("draw_{piece}"), &[]);
    }
    let mut shown = vec![0; 49152];
    for (index, &byte) in rig.machine.memory().iter().enumerate().filter(|it| *it.1 != 0) {
        if let Some(at) =
            rig.machine.fetches(takt80::sim::Physical(index as u32)).filter(|at| at.layer == takt80::sim::Layer::Layer2)
        {
            shown[at.line as usize * 256 + at.column as usize] = byte;
        }
    }
    assert!(shown == [&[0; 40 * 256], &picture[40 * 256..140 * 256], &[0; 52 * 256]].concat());
}

#[test]
fn pictures_become_each_machines_bytes() {
    const GREYS: [[u8; 4]; 3] = [[0, 0, 0, 255], [128, 128, 128, 255], [255, 255, 255, 255]];
    let bytes = |spec, options: &str, pens: [usize; 8]| {
        let files = MemoryFiles::default().with("a", png(8, &pens.map(|pen| GREYS[pen])));
        let mut rig = Rig::new(spec, &format!(" generate ldpush a --at 0,0 {options}"), &files);
        rig.call("draw", &[]);
        rig.shown().into_values().collect::<Vec<_>>()
    };
    assert_eq!(bytes("zx48", "", [2, 0, 0, 0, 0, 0, 2, 2]), [0x83, 0x47]);
    assert_eq!(bytes("ondra:lines=192", "", [2, 0, 0, 0, 0, 0, 2, 2]), [0x83]);
    assert_eq!(bytes("cpc464", "", [1, 0, 2, 0, 0, 0, 0, 1]), [0x82, 0x10]);
    assert_eq!(bytes("cpc464", "--mode 0", [1, 0, 2, 0, 0, 2, 0, 1]), [0x80, 0x08, 0x04, 0x40]);
}

#[test]
fn what_cannot_be_drawn_is_refused_with_the_cause() {
    let mut pixels = vec![[0, 0, 0, 255]; 256 * 192];
    pixels[9 * 256 + 17..][..2].copy_from_slice(&[[255, 0, 0, 255], [0, 0, 205, 255]]);
    let clash = png(256, &pixels);
    assert_refused("ldpush a", &clash, "cell at x=16, y=8 has black, blue, bright red");
    assert_refused("ldpush a --target cpc464 --mode 2", &clash, "#FF0000, at x=17, y=9");
    assert_refused("ldpush a", &[0; 7000], "6912 bytes is needed for zx48, but this has 7000");
    assert_refused("ldpush a --rect 4,0,8,8", &[0; 6912], "4 is not a multiple");
    assert_refused("ldpush a --rect 0,190,8,8", &[0; 6912], "not a part of the 256x192 screen");
    assert_refused("ldpush a --effort 0 --max-time 60", &[0; 6912], "leaves no room");
    assert_refused("ldpush a --rect 0,0,8,8 --keep af,hl,alternates", &[0; 6912], "too few registers");
    assert_refused("ldpush a --lines 8", &[0; 6912], "--buffer");
    survives_damage("ldpush a --effort 0 --relocatable", &png(8, &[[0, 0, 0, 255]; 64]));
}

#[test]
fn the_buffer_has_the_articles_stride_and_time() {
    let report = generate("ldpush --buffer --lines 320 --show 128 --width 24", &[]).report;
    assert!(report.contains("51 bytes and 262 T a line"), "{report}");
}

#[test]
fn a_buffer_shows_what_was_put_at_its_addresses_from_any_line_in_one_time() {
    for (spec, width, lines, shown) in [
        ("pentagon", 5, 23, 9),
        ("pentagon", 32, 12, 12),
        ("cpc6128", 10, 30, 17),
        ("next", 2, 9, 4),
        ("ondra:lines=192", 7, 12, 6),
    ] {
        let words =
            format!(" generate ldpush --buffer --width {width} --lines {lines} --show {shown} --split 3 --at 0,5");
        let mut rig = Rig::new(spec, &words, &MemoryFiles::default());
        let value = |line: u16, column: u16| (line % lines * 11 + column) as u8;
        for (line, column) in (0..lines).flat_map(|line| (0..width).map(move |column| (line, column))) {
            rig.call("buffer_address", &[(Register::Hl, line), (Register::C, column)]);
            rig.poke(rig.machine.register(Register::Hl), &[value(line, column)]);
        }
        for top in 0..lines {
            for (routine, part) in [("buffer", 0..shown), ("buffer_show_top", 0..3), ("buffer_show_bottom", 3..shown)] {
                let time = rig.call(routine, &[(Register::Hl, top)]);
                rig.assert_within_contract(routine, time);
                let byte =
                    |line, column| ((usize::from(5 + line), usize::from(column), false), value(top + line, column));
                assert_eq!(
                    rig.shown(),
                    part.flat_map(|line| (0..width).map(move |column| byte(line, column))).collect()
                );
            }
        }
    }
}

#[test]
fn a_sprite_goes_into_the_buffer_and_out_again_in_one_time_even_across_the_seam() {
    use Register::*;
    let (ink, paper, clear) = ([255; 4], [0, 0, 0, 255], [0; 4]);
    let files = MemoryFiles::default().with("s", png(3, &[ink, paper, clear, clear, ink, ink, paper, paper, ink]));
    for (ring, lines) in [("", 8), ("--ring", 10)] {
        let words = format!(" generate ldpush --buffer --width 3 --lines 10 --at 0,0 --sprites s {ring}");
        let (mut rig, mut times) = (Rig::new("pentagon", &words, &files), std::collections::BTreeSet::new());
        let slot = (Ix, rig.value("buffer_slots") + 4 * rig.value("buffer_slot_size"));
        let rows = |rig: &mut Rig| {
            rig.call("buffer", &[(Hl, 0)]);
            let bytes: Vec<_> = rig.shown().into_values().collect();
            bytes.chunks(3).map(|row| u32::from_be_bytes([0, row[0], row[1], row[2]])).collect::<Vec<_>>()
        };
        for (x, line) in (0..22).map(|x| (x, x % lines)) {
            let drawing = rig.call("buffer_draw", &[(Hl, line), (Bc, x), (De, rig.value("buffer_frames")), slot]);
            let mut wanted = vec![0; 10];
            (line..)
                .zip([0b100, 0b011, 0b001])
                .for_each(|(line, bits)| wanted[usize::from(line % 10)] = bits << (21 - x));
            assert_eq!(rows(&mut rig), wanted);
            times.insert((drawing, rig.call("buffer_restore", &[slot])));
            assert_eq!(rows(&mut rig), [0; 10]);
        }
        assert_eq!(times.len(), 1);
    }
}

#[test]
fn a_clipped_sprite_is_cut_at_every_edge() {
    use Register::*;
    let files = MemoryFiles::default().with("s", png(3, &[[255; 4]; 9]));
    for spec in ["pentagon", "ondra:lines=192"] {
        let words = " generate ldpush --buffer --width 3 --lines 10 --at 0,0 --sprites s --clip";
        let mut rig = Rig::new(spec, words, &files);
        let slot = (Ix, rig.value("buffer_slots"));
        let rows = |rig: &mut Rig| {
            rig.call("buffer", &[(Hl, 0)]);
            let bytes: Vec<_> = rig.shown().into_values().collect();
            bytes.chunks(3).map(|row| u32::from_be_bytes([0, row[0], row[1], row[2]])).collect::<Vec<_>>()
        };
        let across = [-32768, -256, -17, -3, -2, 9, 22, 23, 24, 264];
        for (x, line) in across.into_iter().flat_map(|x| [-256, -3, -2, 4, 8, 10, 260].map(|line| (x, line))) {
            rig.call("buffer_draw", &[(Hl, line as u16), (Bc, x as u16), (De, rig.value("buffer_frames")), slot]);
            let bits: u32 = (x..x + 3).filter(|x| (0..24).contains(x)).map(|x| 1 << (23 - x)).sum();
            let wanted: Vec<_> = (0..10).map(|row| if (line..line + 3).contains(&row) { bits } else { 0 }).collect();
            assert_eq!(rows(&mut rig), wanted, "{spec} at {x},{line}");
            rig.call("buffer_restore", &[slot]);
        }
        assert_eq!(rows(&mut rig), [0; 10]);
    }
}

#[test]
fn by_default_no_routine_changes_what_the_machines_interrupt_handler_needs() {
    use Register::*;
    let colours = [[0; 3], [255; 3]];
    let files = MemoryFiles::default().with("a", super::art::Art::noise(48, 16, &colours).png());
    let buffer = "ldpush a --buffer --sprites a --cell 8x8 --ring";
    for (spec, needed) in [("cpc6128", &[BcAlt, AfAlt][..]), ("zx48", &[Iy])] {
        for (words, routines) in [
            ("ldpush a --effort 1", &["it"][..]),
            (buffer, &["it", "it_point", "it_show", "it_draw", "it_restore"]),
            ("sprite a --cell 8x8 --erase", &["it", "it_erase"]),
        ] {
            let mut rig = Rig::new(spec, &format!(" generate {words} --name it"), &files);
            let label = |name| rig.assembly.program.symbol(name).map_or(0, |symbol| symbol.value as u16);
            let mut inputs = vec![(Af, 0), (Bc, 3), (Hl, 2), (De, label("it_frames")), (Ix, label("it_slots"))];
            inputs.extend(needed.iter().map(|&register| (register, 0x7F8C)));
            for routine in routines {
                rig.call(routine, &inputs);
                assert!(needed.iter().all(|&it| rig.machine.register(it) == 0x7F8C), "{spec} {words}: {routine}");
            }
        }
    }
    let mut rig = Rig::new("zx48", &format!(" generate {buffer} --keep de,alternates"), &files);
    rig.call("buffer", &[(Hl, 0), (De, 0x1234), (HlAlt, 0x1234)]);
    assert_eq!([De, HlAlt].map(|it| rig.machine.register(it)), [0x1234; 2]);
}

#[test]
#[ignore = "needs the screens in TAKT80_TEST_DATA"]
fn real_screens_cost_less_than_with_the_best_public_tool() {
    let folder = std::path::Path::new(&std::env::var_os("TAKT80_TEST_DATA").unwrap()).join("screens");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let time = |path| {
        let files = MemoryFiles::default().with("a", std::fs::read(path).unwrap());
        Rig::new("pentagon", " generate ldpush a", &files).call("draw", &[])
    };
    let times: Vec<_> = paths.filter(|path| path.extension().is_some_and(|it| it == "scr")).map(time).collect();
    // zx_scroll takes 774,438 T.
    assert!(times.len() == 16 && times.iter().sum::<u64>() < 738_000, "{times:?}");
}
