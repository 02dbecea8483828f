use std::process::Command;

use crate::rig::{Example, pixels};

fn plus_sprites() -> Example {
    Example::named("plus-sprites")
}

#[test]
fn builds_and_keeps_its_contracts() {
    let example = plus_sprites();
    example.builds("sprites.dsk", "--target cpcplus");
    example.takt80("build main.asm -o sprites.cpr");
    example.holds("");
    example.shows_its_picture(30);
}

#[test]
fn one_more_nop_in_each_line_of_the_wave_fails_the_check() {
    plus_sprites().edit("sprites.asm", "delay_nops 13", "delay_nops 14").breaks("[call wave_logo]", "--frames 20");
}

#[test]
fn a_slower_row_fails_the_check() {
    plus_sprites().edit("sprites.asm", "show_row:\n", "show_row: delay_nops 600\n").breaks("by line", "--frames 20");
}

#[test]
fn keys_turn_the_ship() {
    let example = plus_sprites();
    let [left, right, joystick] = ["left", "right", "joy-right"].map(|key| example.picture(30, &format!("0.. {key}")));
    assert!(left != right && right == joystick);
}

#[test]
fn the_autopilot_gathers_crystals() {
    let example = plus_sprites().edit("game.asm", "ld (best),a\n", "ld (best),a : cp 5 : ret c\n@has_five:\n");
    assert!(example.frame_of("has_five", 1000, "").is_some());
}

#[test]
fn six_sprites_show_in_three_rows() {
    let example = plus_sprites();
    let pictures = [12, 60, 100].map(|frames| pixels(&example.picture(frames, ""))).concat();
    for dark_ink in [[0x00, 0x55, 0x88], [0x00, 0x66, 0x22], [0xAA, 0x00, 0x66]] {
        let runs = |row: &[[u8; 3]]| row.chunk_by(|left, right| left == right).filter(|run| run[0] == dark_ink).count();
        // One of a row's six can be off the screen, or behind a rock.
        assert!(pictures.chunks(768).map(runs).max() >= Some(5), "{dark_ink:?}");
    }
}

#[test]
#[ignore = "needs MAME"]
fn mame_shows_the_same_picture() {
    // The two start at different times, so nothing may move.
    let example =
        plus_sprites().edit("main.asm", "call play\n", "\n").edit("game.asm", "move_across:", "move_across: ret\n");
    example.takt80("build main.asm -o still.cpr");
    // MAME 0.251 crashes while it shuts down after a script, so the script ends the process.
    example.write("snap.lua", "manager.machine.video:snapshot() os.exit(0)");
    let options = "gx4000 -noreadconfig -cart still.cpr -video none -sound none -nothrottle -skip_gameinfo \
                   -seconds_to_run 5 -autoboot_delay 2 -autoboot_script snap.lua -snapshot_directory .";
    // Debian keeps MAME in a folder that is not on every PATH.
    let start = |mame| Command::new(mame).args(options.split(' ')).current_dir(example.path("")).output();
    start("mame").or_else(|_| start("/usr/games/mame")).unwrap();
    let (ours, theirs) = (pixels(&example.picture(10, "")), pixels(&example.read("gx4000/0000.png")));
    // Our lines are doubled, and MAME's picture starts one line earlier.
    assert!(ours.chunks(768).step_by(2).take(271).eq(theirs.chunks(768).skip(1)));
}
