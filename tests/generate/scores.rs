//! `gen beatmap` on scores, lists and tempos. The expected frames follow from each format's rules.

use super::tunes::{NOTE, arkos_songs, midi, module, pt3, xm};
use super::{assert_refused, frames, generate, lap};

#[test]
fn pt3_follows_speed_changes_and_a_loop_on_the_last_position() {
    let file = pt3(6, 1, &[&[0xD2, NOTE, 0xD3, 9, NOTE, 4], &[0xF0, 4, 1, 9, NOTE, 3, 1, 2, 3, 0xD0]]);
    let generated = generate("beatmap a.pt3 --instrument 2", &file);
    assert_eq!((frames(&generated), lap(&generated)), (vec![0, 10], 10..16));
    assert!(generated.source.contains("dw 0\nbeatmap_loop:\n        dw 10\n"));
}

#[test]
fn a_speed_that_carries_over_the_loop_makes_the_first_lap_an_introduction() {
    let generated = generate("beatmap a.pt3 --instrument 1", &pt3(6, 0, &[&[NOTE, 9, NOTE, 3]]));
    assert_eq!((frames(&generated), lap(&generated)), (vec![0, 6, 9, 12], 9..15));
}

#[test]
fn turbo_sound_merges_both_chips() {
    let (first, second) = (pt3(5, 0, &[&[NOTE, 0xD0]]), pt3(5, 0, &[&[0xD0, NOTE]]));
    let size = (first.len() as u16).to_le_bytes();
    let file = [&first[..], &second, b"PT3!", &size, b"PT3!", &size, b"02TS"].concat();
    assert_eq!(frames(&generate("beatmap a.pt3 --instrument 1", &file)), [0, 5]);
}

#[test]
fn mod_follows_every_effect_that_moves_time() {
    let file = module(&[
        (0, 0, 2, 0xF04),
        (1, 0, 2, 0xED3),
        (2, 0, 2, 0x310),
        (2, 1, 0, 0xEE1),
        (3, 0, 2, 0xE60),
        (4, 0, 0, 0xE62),
        (5, 0, 2, 0xC00),
        (5, 1, 0, 0xD10),
        (64 + 10, 0, 2, 0xFFA),
        (64 + 11, 0, 2, 0xB01),
        (64 + 11, 1, 0, 0xD10),
    ]);
    let generated = generate("beatmap a.mod --instrument 2", &file);
    assert_eq!((frames(&generated), lap(&generated)), (vec![0, 7, 16, 24, 32, 44, 46], 44..48));
}

#[test]
fn without_an_instrument_they_are_listed_with_a_guess() {
    let file = module(&[(0, 0, 1, 0), (1, 0, 1, 0), (2, 0, 2, 0), (3, 0, 1, 0xB00)]);
    let generated = generate("beatmap a.mod", &file);
    assert_eq!(frames(&generated), [12]);
    assert!(generated.report.contains("best guess for the kick is instrument 2"));
    assert!(generated.source.contains(";          1      3   0:00.00  a  ret ; @ b\n"), "{}", generated.source);
    assert_eq!(frames(&generate("beatmap a.mod --like 0.13", &file)), [0, 6, 18]);
    assert_refused("beatmap a.mod --instrument 2,7", &file, "instrument 7 never plays");
    assert_refused("beatmap a.mod", &module(&[]), "silent");
}

#[test]
fn xm_keeps_the_instrument_and_ignores_key_off() {
    let file = xm();
    let generated = generate("beatmap a.xm --instrument 3 --rate 60", &file);
    assert_eq!((frames(&generated), lap(&generated)), (vec![0, 6, 15, 21], 15..30));
}

#[test]
fn midi_follows_tempo_changes_in_another_track() {
    let file = midi();
    let generated = generate("beatmap a.mid", &file);
    assert_eq!((frames(&generated), lap(&generated)), (vec![0, 25, 50], 0..75));
    assert_eq!(frames(&generate("beatmap a.mid --instrument 38 --rate 100", &file)), [25]);
    assert_refused("beatmap a.mid", &file[..file.len() - 9], "track 2 is cut short");
}

#[test]
fn both_versions_of_arkos_tracker_give_the_same_frames() {
    for song in arkos_songs() {
        let generated = generate("beatmap a.aks", song.as_bytes());
        assert_eq!((frames(&generated), lap(&generated)), (vec![0, 10, 14, 22], 14..26));
        assert_refused("beatmap a.aks --subsong 1", song.as_bytes(), "the file has 1");
    }
}

#[test]
fn lists_are_read_as_people_save_them() {
    for list in [
        "0.5\n1\n62.5",
        "\u{FEFF}0.500000\t0.500000\tkick\r\n\\\t40.0\t90.0\r\n1.000000\t1.2\t\r\n62.5\t62.5\tx\r\n\r\n",
        "0,5\t0,5\r1,0\t1,0\r62,5\t62,5",
        "time,label\n1:02.5,end\n# sorted and merged\n 1.0,2 \n0.5\n0.504\n,\n",
    ] {
        assert_eq!(frames(&generate("beatmap a.txt", list.as_bytes())), [25, 50, 3125], "{list:?}");
    }
    assert_refused("beatmap a.txt", b"1\n2,5\n", "line 2: the comma");
    assert_refused("beatmap a.txt", b"1\n-2\n", "line 2: `-2` is not a time");
    assert_eq!(frames(&generate("beatmap a.txt", b"00:01:12")), [72 * 50]);
    assert_refused("beatmap a.txt", b"00:00:01:12", "ends in frames");
    assert!(generate("beatmap a.txt", b"time\nn/a\n2").report.contains("headings: `time`, `n/a`"));
    assert_refused("beatmap a.txt", b"1:75", "is not a time");
    assert_refused("beatmap a.txt", b"1.5:00", "is not a time");
}

#[test]
fn a_song_of_arkos_tracker_1_is_told_to_be_converted() {
    assert_refused("beatmap a.aks", b"<Song><Name>old</Name></Song>", "open a song of version 1 in a later one");
}

#[test]
fn frame_numbers_stop_short_of_the_terminator() {
    assert_eq!(frames(&generate("beatmap a.txt", b"1310.68")), [65534]);
    assert_refused("beatmap a.txt", b"1310.70", "65535 frames at 50 Hz end at 21:50.70");
}

#[test]
fn a_tempo_repeats_until_it_ends_on_a_whole_frame() {
    let generated = generate("beatmap --bpm 120 --pattern x..x --steps-per-beat 4 --pulse 8,$6,-1", b"");
    assert_eq!((frames(&generated), lap(&generated)), (vec![0, 19], 0..25));
    assert!(generated.source.ends_with("beatmap_pulse:\n        db 8,6,-1\n"));
    assert_eq!(lap(&generate("beatmap --bpm 140", b"")), 0..600);
}
