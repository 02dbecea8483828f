use crate::rig::Example;

fn gluf() -> Example {
    Example::named("gluf")
}

#[test]
fn builds_and_keeps_its_contracts() {
    let example = gluf();
    example.builds("gluf.tap", "--target zx128");
    example.holds("--frames 300");
    example.shows_its_picture(420);
}

#[test]
fn slower_ghosts_drop_a_frame() {
    gluf().edit("game.asm", "move_ghost:", "move_ghost: ds 250,0").breaks("every 2 frames", "--frames 40");
}

#[test]
fn keys_walk() {
    let example = gluf();
    assert!(example.picture(100, "30.. o") != example.picture(100, "30.. p"));
}

#[test]
fn the_demo_lights_every_lamp_uncaught() {
    let example = gluf();
    assert!(example.frame_of("next_round", 1300, "").is_some());
    assert_eq!(example.frame_of("stun", 1300, ""), None);
}
