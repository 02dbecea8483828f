//! `every`, `spare`, `sync`, `at` and `by`.

use crate::project::{Project, range, says, wait};

/// A main loop that waits `rare` rounds more in its sixth pass.
fn game(target: &str, contracts: &str, usual: u32, rare: u32) -> Project {
    let (usual, rare) = (wait(usual), wait(rare));
    Project::game(
        target,
        &format!(" ld e,6\nmain: ei\n halt ;@ {contracts}\n{usual}\n dec e : jr nz,main\nload:\n{rare}\n jr main"),
    )
}

#[test]
fn one_long_frame_is_dropped_unless_it_is_excused() {
    game("zx48", "every 1 frame", 1000, 1000).expect("every", "proved");
    assert!(says(&game("zx48", "every 1 frame", 1000, 2000).expect("every", "failed"), "a lap took 2 frames"));
    assert!(says(&game("zx48", "every 1 frame unless load", 1000, 6000).expect("every", "proved"), "excused 3 frames"));
}

#[test]
fn a_longer_period_is_held_to_both_ways() {
    game("zx48", "every 2 frames", 3000, 1).expect("every", "proved");
    game("zx48", "every 2 frames", 1000, 1).expect("every", "failed");
    // The arrivals are early in their periods, so the late one would still fall inside its own.
    let main = format!(
        " ld e,3\nmain: ei : halt\n nop ;@ every 2 frames\n ei : halt : dec e : jr nz,main\n{}\n jr main",
        wait(3000)
    );
    Project::game("zx48", &main).expect("every", "failed");
}

#[test]
fn a_halt_inside_the_first_interrupt_is_not_a_second_arrival() {
    let source = format!(";@ target zx48\n org $8000\nstart: ei\n halt ;@ every 1 frame\n{}\n jr start", wait(9));
    Project::new(&source).expect("every", "proved");
}

#[test]
fn spare_spans_the_halt_phases() {
    // 19 T to enter IM 2, 10 to return, 265 to wait, and 20 to come round; the worst frame waits 31 + 7 more.
    let contract = game("zx48", "spare >= 69533", 10, 1).expect("spare", "measured");
    assert_eq!(range(&contract), (69_888 - 314 - 38 - 3, 69_888 - 314));
    assert_eq!(game("zx48", "spare >= 69534", 10, 1).expect("spare", "failed")["halt_phase"], 3);
}

#[test]
fn an_overrun_is_negative_and_of_moves_the_deadline() {
    assert!(range(&game("zx48", "spare >= 0", 3000, 1).expect("spare", "failed")).1 < 0);
    game("zx48", "spare >= 60000 of 2 frames", 3000, 1).expect("spare", "proved");
}

#[test]
fn the_cpcs_deadline_is_its_next_interrupt() {
    let (least, most) = range(&game("cpc6128", "spare >= 0", 10, 1).expect("spare", "proved"));
    assert!(least > 52 * 256 - 500 && most < 52 * 256, "{least}..{most}");
    game("cpc6128", "spare >= 0", 500, 1).expect("spare", "failed");
}

#[test]
fn the_ondras_picture_is_not_spare() {
    let (_, most) = range(&game("ondra:lines=192", "spare >= 0", 10, 1).expect("spare", "proved"));
    assert!((119 * 128 - 400..119 * 128).contains(&most), "{most}");
}

#[test]
fn a_program_that_stops_keeping_time_fails() {
    for contract in ["spare >= 100", "by 60000", "every 1 frame"] {
        let project =
            Project::game("zx48", &format!(" ld e,6\nmain: ei\n halt ;@ {contract}\n dec e : jr nz,main\n jr $"));
        assert!(says(&project.expect("the run", "failed"), "hangs"), "{contract}");
    }
}

#[test]
fn a_poll_that_stops_succeeding_is_a_hang() {
    let main = " ld e,5\nmain: dec e\npoll: ld a,(ready) : and e : and 7\n jr z,poll ;@ sync; spare >= 0\n jr main\nready: db 7";
    assert!(says(&Project::game("zx48", main).expect("the run", "failed"), "still waits"));
}

#[test]
fn a_poll_for_the_beam_is_spare_wherever_its_sync_stands() {
    let forms = [
        "poll: in a,(c) ;@ CONTRACTS\n rra : jr nc,poll",
        "poll: in a,(c) : rra\n jr nc,poll ;@ CONTRACTS",
        "poll: in a,(c) : rra : jr nc,poll\n nop ;@ CONTRACTS",
        " call vsync ;@ CONTRACTS",
        " macro flyback\n ld b,$F5\n.on: in a,(c) : rra : jr c,.on\n.off: in a,(c) : rra : jr nc,.off\n endm\n flyback ;@ CONTRACTS",
    ];
    for form in forms {
        let project = |rounds| {
            let poll = form.replace("CONTRACTS", "sync; every 1 frame; spare >= 20000");
            Project::game(
                "cpc6128",
                &format!(
                    "main: ld b,$F5\n{poll}\n{}\n jr main\nvsync: in a,(c) : rra : jr nc,vsync : ret",
                    wait(rounds)
                ),
            )
        };
        assert_eq!(project(2000).json("check main.asm")["passed"], true, "{form}");
        project(2200).expect("spare", "failed");
        project(3200).expect("every", "failed");
    }
}

#[test]
fn windows_take_lines_and_never_wrap() {
    let project =
        |contract, rounds| Project::game("zx48", &format!("main: ei : halt\n{}\n jr main ;@ {contract}", wait(rounds)));
    // 29 + 26 * 550 + 5 is 14334, two before the first pixel.
    assert_eq!(range(&project("at 14334..14337", 550).expect("at", "measured")), (14_334, 14_337));
    assert_eq!(project("by line 0", 550).expect("by", "failed")["margin"], -1);
    project("at line 0..1", 551).expect("at", "measured");
    project("at 14000..15000", 550 + 2688).expect("at", "failed");
}
