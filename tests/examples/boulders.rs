use crate::rig::Example;

fn boulders() -> Example {
    Example::named("boulders")
}

#[test]
fn builds_and_keeps_its_contracts() {
    let example = boulders();
    example.builds("boulders.tap", "--target ondra");
    example.holds("");
    example.shows_its_picture(420);
}

#[test]
fn slower_physics_fails_the_check() {
    boulders().edit("rules.asm", ".drop: ", ".drop: ds 20,0 :").breaks("spare", "--frames 300");
}

#[test]
fn each_choice_is_needed_to_keep_the_pace() {
    for undone in ["LINES=255", "REDRAW_ALL", "SCAN_FOR_GHOSTS"] {
        boulders().breaks("every 5 frames", &format!("--frames 300 -D {undone}"));
    }
}

#[test]
fn keys_dig() {
    let example = boulders();
    let [down, right, joystick] = ["down", "right", "joy-right"].map(|key| example.picture(90, &format!("30.. {key}")));
    assert!(down != right && right == joystick);
}

#[test]
fn the_demo_finishes_every_cave_alive() {
    let example = boulders().edit("player.asm", "jr c,load_cave\n", "jr c,load_cave\n@all_done:\n");
    assert!(example.frame_of("all_done", 3000, "").is_some());
    assert_eq!(example.frame_of("kill_player", 3000, ""), None);
}

#[test]
fn a_rock_that_is_dug_from_under_falls_on_the_player() {
    let rock_above =
        "call list_ghosts : ld a,ROCK : ld (field+WIDTH+2),a : ld (field+WIDTH+1),a : ld (field+WIDTH+3),a";
    let example = boulders().edit("player.asm", "call list_ghosts", rock_above);
    let example = example.edit("player.asm", "start_demo:\n        ld a,1", "start_demo:\n        ld a,0");
    assert_eq!(example.frame_of("kill_player", 200, ""), None, "a rock at rest is harmless");
    assert!(example.frame_of("kill_player", 200, "50..52 down").is_some());
}

#[test]
fn the_readme_has_the_measured_gains() {
    for undone in ["", "LINES=255", "REDRAW_ALL", "SCAN_FOR_GHOSTS"] {
        let define = if undone.is_empty() { String::new() } else { format!(" define {}\n", undone.replace('=', " ")) };
        let example = boulders().edit("main.asm", "        device ondra\n", &format!(" device ondra\n{define}"));
        let frames = example.frame_of("move_player.leave", 5000, "").unwrap();
        let cell = if undone.is_empty() { "|".into() } else { format!("| `{undone}`") };
        assert!(example.text("README.md").contains(&format!("{cell} | {frames} |")), "{undone}: {frames}");
    }
}
