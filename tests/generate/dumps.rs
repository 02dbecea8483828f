//! `gen beatmap` on AY register dumps.

use super::{assert_refused, frames, generate, lap, survives_damage};

const KICKS: [u16; 5] = [0, 24, 36, 48, 72];

/// Kicks on changing channels, snares on A, and a bass line on B that some kicks interrupt.
fn registers() -> Vec<[u8; 16]> {
    let mut frames = vec![[0, 0, 0, 0, 0, 0, 0, 0x38, 0, 0, 0, 0, 0, 0, 0, 0]; 96];
    let mut play = |start: usize, channel: usize, periods: &[u16], noisy: usize| {
        for (age, (frame, period)) in frames[start..].iter_mut().zip(periods).enumerate() {
            frame[2 * channel..][..2].copy_from_slice(&period.to_le_bytes());
            frame[7] &= !(u8::from(age < noisy) << (3 + channel));
            frame[8 + channel] = 15 - age as u8;
        }
    };
    (0..96).step_by(6).for_each(|start| play(start, 1, &[1700; 5], 0));
    [12, 60, 84].into_iter().for_each(|start| play(start, 0, &[400, 480, 560, 640], 4));
    KICKS.iter().zip(0..).for_each(|(&start, turn)| play(start.into(), turn % 3, &[700, 1100, 1600, 2200], 1));
    frames
}

#[test]
fn psg_kicks_are_told_from_snares_and_bass() {
    let mut file = b"PSG\x1A\0\0\0\0\0\0\0\0\0\0\0\0".to_vec();
    for frame in registers() {
        file.push(0xFF);
        file.extend((0..13).flat_map(|register| [register, frame[usize::from(register)]]));
    }
    file.extend([0xFE, 2, 0xFD]);
    let generated = generate("beatmap a.psg", &file);
    assert_eq!((frames(&generated), lap(&generated)), (KICKS.to_vec(), 0..104));
    assert_eq!(frames(&generate("beatmap a.psg --like 0.5", &file)), KICKS);
    assert_refused("beatmap a.psg", &file[..16], "silent");
    survives_damage("beatmap a.psg", &file);
}

#[test]
fn ym_gives_its_own_rate_and_loop() {
    let mut file = b"YM5!LeOnArD!\0\0\0\x60\0\0\0\x01\0\0\0\x1E\x84\x80\0\x19\0\0\0\x18\0\0a\0b\0c\0".to_vec();
    file.extend((0..16).flat_map(|register| registers().into_iter().map(move |frame| frame[register])));
    let generated = generate("beatmap a.ym", &file);
    assert_eq!((frames(&generated), lap(&generated)), (KICKS.map(|frame| 2 * frame).to_vec(), 48..192));
    survives_damage("beatmap a.ym", &file);
}
