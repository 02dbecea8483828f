use crate::rig::Example;

fn tower() -> Example {
    Example::named("tower")
}

#[test]
fn builds_and_keeps_its_contracts() {
    let example = tower();
    example.builds("tower.tap", "--target zx48");
    example.holds("");
    example.shows_its_picture(260);
}

#[test]
fn slower_bats_drop_a_frame() {
    tower().edit("game.asm", "move_bat:", "move_bat: ds 400,0").breaks("every 2 frames", "--frames 40");
}

#[test]
fn keys_dash() {
    let example = tower();
    assert!(example.picture(60, "0.. q") != example.picture(60, "0.. p"));
}

#[test]
fn the_demo_escapes_unbitten() {
    let example = tower();
    assert!(example.frame_of("escape", 800, "").is_some());
    assert_eq!(example.frame_of("bitten", 800, ""), None);
}
