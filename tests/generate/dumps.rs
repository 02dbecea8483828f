//! `gen beatmap` on AY register dumps.

use super::tunes::{KICKS, psg, ym};
use super::{assert_refused, frames, generate, lap};

#[test]
fn psg_kicks_are_told_from_snares_and_bass() {
    let file = psg();
    let generated = generate("beatmap a.psg", &file);
    assert_eq!((frames(&generated), lap(&generated)), (KICKS.to_vec(), 0..104));
    assert_eq!(frames(&generate("beatmap a.psg --like 0.5", &file)), KICKS);
    assert_refused("beatmap a.psg", &file[..16], "silent");
}

#[test]
fn ym_gives_its_own_rate_and_loop() {
    let file = ym();
    let generated = generate("beatmap a.ym", &file);
    assert_eq!((frames(&generated), lap(&generated)), (KICKS.map(|frame| 2 * frame).to_vec(), 48..192));
}
