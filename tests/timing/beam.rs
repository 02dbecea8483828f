//! On a 48K the first pixel byte is read at T 14338, and its attribute one later and again every 224 T.

use crate::project::{Project, says};

/// Calls `body` so that it starts at `t` in the first HALT phase, and up to 3 T later in the others.
fn racing(target: &str, contract: &str, t: u32, body: &str) -> Project {
    Project::game(
        target,
        &format!("main: ei : halt\n padto {t} - 17\n call draw ;@ beam {contract}\n jr main\ndraw: {body}\n ret"),
    )
}

#[test]
fn ahead_ends_with_the_fetch() {
    // The write is due at T 14334 at the latest, just before contention begins; one T later it waits until 14344.
    racing("zx48", "ahead", 14_321, "ld ($4000),a").expect("beam", "measured");
    let late = racing("zx48", "ahead", 14_322, "ld ($4000),a").expect("beam", "failed");
    assert!(
        says(&late, "line 0, column 0 at T 14344, 6 T late; T 0..14338 would be safe") && late["halt_phase"] == 3,
        "{late:#}"
    );
}

#[test]
fn behind_needs_an_attributes_last_fetch_and_this_frame() {
    racing("zx48", "behind", 15_000, "ld ($4000),a").expect("beam", "measured");
    racing("zx48", "behind", 15_000, "ld ($5800),a").expect("beam", "failed");
    let overrun = "ld bc,1000 : dec bc : ld a,b : or c : jr nz,$-3 : ld ($4000),a";
    assert!(says(&racing("zx48", "behind", 60_000, overrun).expect("beam", "failed"), "late"));
}

#[test]
fn multicolour_wants_one_write_for_each_band() {
    let twice = |gap| format!("ld ($5800),a : ld b,{gap} : djnz $ : ld ($5800),a");
    racing("zx48", "multicolour 8x2", 14_200, &twice(35)).expect("beam", "measured");
    racing("zx48", "multicolour 8x2", 14_200, &twice(15)).expect("beam", "failed");
    racing("zx48", "multicolour 8x1", 14_200, &twice(15)).expect("beam", "measured");
    racing("zx48", "multicolour 8x1", 14_000, &twice(5)).expect("beam", "failed");
    racing("zx48", "multicolour 8x1", 16_000, "ld ($5800),a").expect("beam", "failed");
}

#[test]
fn a_routine_that_displays_nothing_is_unknown() {
    racing("zx48", "ahead", 100, "ld ($9000),a").expect("beam", "unknown");
}

#[test]
fn sprites_and_other_screens_are_judged() {
    racing("next", "ahead", 1000, "out ($57),a").expect("beam", "measured");
    racing("next", "ahead", 200_000, "out ($57),a").expect("beam", "failed");
    racing("next", "behind", 200_000, "nextreg $35,a").expect("beam", "failed");
    let cpc = |contract| {
        let main = format!(
            "main: ld b,$F5 : in a,(c) : rra\n jr nc,$-3 ;@ sync\n call draw ;@ beam {contract}\n ld b,0 : djnz $ : djnz $ : jr main\ndraw: ld ($C000),a : ret"
        );
        Project::game("cpc6128", &main)
    };
    cpc("ahead").expect("beam", "measured");
    cpc("behind").expect("beam", "failed");
}

#[test]
fn multicolour_by_screen_flips_must_flip_between_bands() {
    // On a 128K, line 8 is first read at about T 16188, and the 100 T before that are border.
    let flip = "ld bc,$7FFD : ld a,e : xor 8 : ld e,a : and 8 : or $10 : out (c),a";
    racing("zx128", "multicolour 8x4", 16_090, flip).expect("beam", "measured");
    racing("zx128", "multicolour 8x4", 16_090 - 2 * 228, flip).expect("beam", "failed");
    racing("zx128", "multicolour 8x4", 16_090 + 110, flip).expect("beam", "failed");
}
