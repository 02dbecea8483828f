use crate::rig::Example;

/// One tap ends the demo, and the player then stands still.
const IDLE_PLAYER: &str = "5 p";

fn hexagon() -> Example {
    Example::named("hexagon")
}

#[test]
fn builds_and_keeps_its_contracts() {
    let example = hexagon();
    example.builds("hexagon.nex", "");
    example.holds("");
    example.shows_its_picture(420);
}

#[test]
fn a_slower_renderer_fails_the_check() {
    hexagon().edit("renderer.asm", "add_block:\n", "add_block: ds 30,0\n").breaks("[call render]", "--frames 520");
}

#[test]
fn sprites_sent_after_the_rules_have_run_are_behind_the_beam() {
    let late = "call play\n next_page WINDOW, RENDERER_BANK : call render\n call send_sprites ;@ beam ahead\n";
    hexagon().edit("main.asm", "call play\n", late).breaks("beam ahead", "--frames 200");
}

#[test]
fn keys_steer() {
    let example = hexagon();
    let [left, right, joystick] = ["o", "p", "joy-right"].map(|key| example.picture(20, &format!("5.. {key}")));
    assert!(left != right && right == joystick);
}

#[test]
fn the_autopilot_survives_at_top_speed() {
    assert_eq!(hexagon().frame_of("crash", 3000, ""), None);
}

#[test]
fn the_pulse_changes_the_picture_and_no_collision() {
    let (pulsing, still) = (hexagon(), hexagon().edit("music.asm", "--pulse 5,4,3,2,1,0", "--pulse 0"));
    assert!(pulsing.picture(27, "") != still.picture(27, ""));
    for keys in [IDLE_PLAYER, "5..24 o", "5.. p"] {
        let crash = pulsing.frame_of("crash", 1000, keys);
        assert!(crash.is_some() && crash == still.frame_of("crash", 1000, keys), "{keys}");
    }
}

#[test]
fn stale_sprites_would_show_if_they_were_not_hidden() {
    assert!(hexagon().picture(420, "") != hexagon().edit("renderer.asm", "next_sprites_hide", "").picture(420, ""));
}

#[test]
fn the_contracts_hold_through_crashes_and_restarts() {
    let example = hexagon();
    let taps = (0..60).map(|tap| format!("{} {}\n", tap * 23, ["o", "p", "p"][tap % 3]));
    example.write("taps.keys", &taps.collect::<String>());
    example.holds("--keys taps.keys");
}
