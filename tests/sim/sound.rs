//! Expected pitches and levels follow from the chips' data sheets and the machines' clocks.

use std::process::Command;

use takt80::sim::{Limit, Machine};
use takt80::sound::{Chips, SAMPLE_RATE, Synthesizer};

use crate::folder::Folder;
use crate::rig::{program, target};

const RATE: f64 = SAMPLE_RATE as f64;

/// The left and the right side of a program's first second.
fn sound(spec: &str, body: &str) -> [Vec<f64>; 2] {
    let target = target(spec);
    let mut machine = Machine::new(&program(spec, &format!("{body}\n jr $")), &target, None).unwrap();
    let mut chips = Chips::new(&target);
    let mut synthesizer = Synthesizer::new(&chips);
    let mut samples = Vec::new();
    machine.record_sound();
    for frame in 1..=50 {
        machine.run(Limit::frame(frame), &mut ()).unwrap();
        synthesizer.render(&mut chips, &machine.take_sound(), &mut samples);
    }
    [0, 1].map(|side| samples.iter().skip(side).step_by(2).map(|&sample| sample.into()).collect())
}

/// The amplitude of one frequency.
fn strength(samples: &[f64], hz: f64) -> f64 {
    let turn = std::f64::consts::TAU * hz / RATE;
    let sum =
        |wave: fn(f64) -> f64| (0..).zip(samples).map(|(at, sample)| sample * wave(turn * at as f64)).sum::<f64>();
    2.0 * sum(f64::cos).hypot(sum(f64::sin)) / samples.len() as f64
}

fn loudness(samples: &[f64]) -> f64 {
    (samples.iter().map(|sample| sample * sample).sum::<f64>() / samples.len() as f64).sqrt()
}

/// A square wave has nine tenths of its RMS in its fundamental. In one second, a pitch that is 1 Hz off has none.
fn is_tone(samples: &[f64], hz: f64) -> bool {
    loudness(samples) > 500.0 && strength(samples, hz) / 2f64.sqrt() > 0.85 * loudness(samples)
}

fn zx_ay(writes: &[(u8, u8)]) -> String {
    let write = |(register, value): &(u8, u8)| {
        format!(" ld bc,$FFFD : ld a,{register} : out (c),a : ld b,$BF : ld a,{value} : out (c),a\n")
    };
    writes.iter().map(write).collect()
}

const TONE_ON_A: [(u8, u8); 3] = [(0, 200), (7, 0x3E), (8, 15)];

#[test]
fn an_ay_tone_follows_each_machines_clock() {
    for (spec, clock) in [("zx128", 1_773_450.0), ("pentagon", 1.75e6), ("next", 1.75e6), ("next:mhz=28", 1.75e6)] {
        assert!(is_tone(&sound(spec, &zx_ay(&TONE_ON_A))[0], clock / 16.0 / 200.0), "{spec}");
    }
}

#[test]
fn a_48k_has_no_ay() {
    assert_eq!(loudness(&sound("zx48", &zx_ay(&TONE_ON_A))[0]), 0.0);
}

#[test]
fn the_cpc_has_channel_a_on_the_left() {
    let write = |(register, value): &(u8, u8)| {
        let select = format!(" ld bc,$F400+{register} : out (c),c : ld bc,$F6C0 : out (c),c : ld c,0 : out (c),c\n");
        format!("{select} ld bc,$F400+{value} : out (c),c : ld bc,$F680 : out (c),c : ld c,0 : out (c),c\n")
    };
    let [left, right] = sound("cpc6128", &TONE_ON_A.iter().map(write).collect::<String>());
    assert!(is_tone(&left, 1e6 / 16.0 / 200.0));
    assert_eq!(loudness(&right), 0.0);
}

#[test]
fn a_sound_list_of_the_plus_is_heard() {
    let body = "ld hl,key : ld e,17 : ld b,$BC
.unlock: ld a,(hl) : out (c),a : inc hl : dec e : jr nz,.unlock
        ld bc,$7FB8 : out (c),c
        ld hl,list : ld ($6C00),hl : ld a,1 : ld ($6C0F),a : jr $
key:    db $FF,0,$FF,$77,$B3,$51,$A8,$D4,$62,$39,$9C,$46,$2B,$15,$8A,$CD,$EE
        align 2
list:   dw $0064,$073E,$080F,$4020";
    assert!(is_tone(&sound("cpcplus", body)[0], 1e6 / 16.0 / 100.0));
}

#[test]
fn the_nexts_ays_sound_together_each_on_its_own_side() {
    let on = |choice: u8, period| {
        format!(" ld bc,$FFFD : ld a,{choice} : out (c),a\n{}", zx_ay(&[(2, period), (7, 0x3D), (9, 15)]))
    };
    let [left, right] = sound("next", &(on(0xDE, 100) + &on(0xBD, 150)));
    assert!(is_tone(&left, 1.75e6 / 16.0 / 100.0));
    assert!(is_tone(&right, 1.75e6 / 16.0 / 150.0));
}

#[test]
fn a_change_of_the_nexts_speed_changes_no_pitch_and_no_length() {
    let switching = "again: xor 3 : nextreg 7,a : djnz $ : jr again";
    let [left, _] = sound("next", &(zx_ay(&TONE_ON_A) + " xor a\n" + switching));
    assert!(is_tone(&left, 1.75e6 / 16.0 / 200.0));
    assert!(left.len().abs_diff(sound("next", "")[0].len()) <= 1);
}

#[test]
fn the_beeper_and_a_dac_follow_the_programs_loop() {
    let hz = 3.5e6 / 2.0 / (13.0 * 100.0 + 30.0);
    assert!(is_tone(&sound("pentagon", "xor 16 : out ($FE),a : ld b,100 : djnz $ : jp start")[0], hz));
    assert!(is_tone(&sound("next:mhz=3.5", "xor $FF : out ($DF),a : ld b,100 : djnz $ : jp start")[1], hz));
}

#[test]
fn the_ondra_has_its_beeper_and_its_melodik() {
    assert!(is_tone(&sound("ondra", "ld a,$6F : out ($FE),a")[0], 827.0));
    let write = |byte: u8| format!(" ld a,{byte} : out ($FD),a : ld a,7 : out ($FE),a : ld a,15 : out ($FE),a\n");
    assert!(is_tone(&sound("ondra", &[0x8A, 0x0F, 0x90].map(write).concat())[0], 4e6 / 32.0 / 250.0));
}

/// The SG-1000 has a Z80 and this chip, and needs no ROM. Its crystal is slower than the Melodik's.
#[test]
#[ignore = "needs MAME"]
fn the_melodik_sounds_like_mames_sn76489() {
    const SLOWER: f64 = 3_579_545.0 / 4e6;
    let mame = |bytes: &[u8]| -> Vec<f64> {
        let writes = [0x9F, 0xBF, 0xDF, 0xFF].iter().chain(bytes).map(|byte| format!(" ld a,{byte} : out ($7F),a\n"));
        let folder = Folder::new().with("test.asm", writes.collect::<String>() + " jr $\n ds $8000-$\n");
        folder.succeeds("build test.asm --raw=test.bin");
        let options = "sg1000 -noreadconfig -cart test.bin -video none -sound none -nothrottle -skip_gameinfo \
                       -seconds_to_run 2 -samplerate 44100 -wavwrite test.wav";
        // Debian keeps MAME in a folder that is not on every PATH.
        let start = |mame| Command::new(mame).args(options.split_whitespace()).current_dir(folder.path()).output();
        start("mame").or_else(|_| start("/usr/games/mame")).unwrap();
        let wav = hound::WavReader::open(folder.path().join("test.wav")).unwrap();
        let channels = wav.spec().channels.into();
        wav.into_samples::<i16>().step_by(channels).map(|sample| sample.unwrap().into()).collect()
    };
    let ours = |bytes: &[u8]| {
        let write = |byte| format!(" ld a,{byte} : out ($FD),a : ld a,7 : out ($FE),a : ld a,15 : out ($FE),a\n");
        sound("ondra", &bytes.iter().map(write).collect::<String>())[0].clone()
    };
    let levels = |bytes: &[u8], hz: f64| {
        [strength(&ours(bytes)[4410..], hz), strength(&mame(bytes)[4410..][..39690], hz * SLOWER)]
    };
    let full = levels(&[0x8A, 0x0F, 0x90], 500.0);
    for (bytes, hz) in [
        // Each tone, at three volumes; and a period of 0, which is 1024.
        (&[0x8A, 0x0F, 0x91][..], 500.0),
        (&[0xA4, 0x06, 0xB5], 1250.0),
        (&[0xC8, 0x3E, 0xDA], 125.0),
        (&[0x80, 0x00, 0x90], 125_000.0 / 1024.0),
        // Periodic noise is one pulse in 15 steps, at its own rates and at that of the third tone.
        (&[0xE0, 0xF0], 4e6 / 512.0 / 15.0),
        (&[0xE2, 0xF0], 4e6 / 2048.0 / 15.0),
        (&[0xC9, 0x01, 0xE3, 0xF0], 5000.0 / 15.0),
    ] {
        let [own, theirs] = levels(bytes, hz);
        assert!(
            theirs > full[1] / 20.0 && (own / full[0] / (theirs / full[1]) - 1.0).abs() < 0.05,
            "{bytes:02X?}: {own} {theirs} {full:?}"
        );
    }
}

#[test]
fn each_envelope_has_the_shape_of_the_data_sheet() {
    // Falling, rising, low and high, for the first three ramps.
    let shapes = ["\\__", "\\__", "\\__", "\\__", "/__", "/__", "/__", "/__"];
    let more = ["\\\\\\", "\\__", "\\/\\", "\\--", "///", "/--", "/\\/", "/__"];
    let ramp = (256.0 * 2048.0 / 1_773_450.0 * RATE) as usize;
    for (shape, expected) in (0..).zip(shapes.into_iter().chain(more)) {
        let [samples, _] = sound("zx128", &zx_ay(&[(0, 50), (7, 0x3E), (8, 16), (12, 8), (13, shape)]));
        let is_loud = |start: usize| loudness(&samples[start..][..ramp / 16]) > 1000.0;
        let seen =
            (0..3).map(|round| match (is_loud(round * ramp + ramp / 8), is_loud(round * ramp + 13 * ramp / 16)) {
                (true, false) => '\\',
                (false, true) => '/',
                (true, true) => '-',
                (false, false) => '_',
            });
        assert_eq!(seen.collect::<String>(), expected, "shape {shape}");
    }
}

#[test]
fn a_tone_above_hearing_does_not_fold_down() {
    // 36.9 kHz would come back as 7.2 kHz from plain sampling, at full strength.
    let [samples, _] = sound("zx128", &zx_ay(&[(0, 3), (7, 0x3E), (8, 15)]));
    let full = loudness(&sound("zx128", &zx_ay(&TONE_ON_A))[0]);
    assert!(loudness(&samples[10_000..]) < full / 100.0);
}

#[test]
fn the_log_is_off_until_it_is_asked_for() {
    let mut machine = Machine::new(&program("zx128", &(zx_ay(&TONE_ON_A) + " jr $")), &target("zx128"), None).unwrap();
    machine.run(Limit::frame(1), &mut ()).unwrap();
    assert_eq!(machine.take_sound(), Default::default());
}
