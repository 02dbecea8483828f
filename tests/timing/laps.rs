//! Laps, for each way in which a game is paced. A margin is tested by adding that much work, and then a little more.

use crate::project::{PROLOGUE, Project, range, says, wait};

/// A 48K whose handler counts frames in `ticks` and then runs `handler`.
fn counting(handler: &str, main: &str) -> String {
    let prologue = PROLOGUE.replace("ret", "jp isr");
    format!(
        ";@ target zx48\n;@ frames 40\n include <takt80/delay.asm>\n{prologue} : ei\n{main}
isr: push af : push bc : push hl : ld hl,ticks : inc (hl)\n{handler}\n pop hl : pop bc : pop af : ei : ret\nticks: db 0\n"
    )
}

fn on(target: &str, main: &str) -> String {
    format!(";@ target {target}\n;@ frames 20\n include <takt80/delay.asm>\n{PROLOGUE}\n{main}\n")
}

/// `source` has `WORK` where the work goes.
#[track_caller]
fn assert_margin_is_a_promise(source: &str, word: &str, work: i64) {
    let delay =
        |work: i64| if source.contains("cpc") { format!(" delay_nops {}", work / 4) } else { format!(" delay {work}") };
    let project = |work: i64| Project::new(&source.replace("WORK", &delay(work)));
    let margin = project(work).expect(word, "held")["margin"].as_i64().unwrap();
    project(work + margin).expect(word, "held");
    project(work + margin + 200).expect(word, "failed");
}

const RASTER: &str = " ld bc,$243B : ld a,$1F : out (c),a : inc b\n.poll: in a,(c) : cp 192 : jr nz,.poll";
const VSYNC: &str = " ld b,$F5\n.on: in a,(c) : rra : jr c,.on\n.off: in a,(c) : rra : jr nc,.off";

#[test]
fn a_margin_is_a_promise_however_the_game_waits() {
    let by_count = ".wait: ld a,(ticks) : cp 2 : jr c,.wait";
    let cases = [
        (counting("", "main: halt ;@ every 1 frame\nWORK\n jp main"), "every"),
        (on("zx48", "main: ei : halt\n nop ;@ every 1 frame\nWORK\n jp main"), "every"),
        (on("zx48", "main: nop ;@ every 1 frame\nWORK\n call frame : jp main\nframe: ei : halt : ret"), "every"),
        (on("zx48", "main: ei\n halt ;@ every 2 frames\n ei : halt\nWORK\n jp main"), "every"),
        (on("zx48", "main: ei\n halt ;@ lap <= 2 frames\nWORK\n jp main"), "lap"),
        (on("zx48", "main: nop ;@ lap <= 200000\nWORK\n jp main"), "lap"),
        (
            on("next:mhz=3.5", &format!("main: nop ;@ every 1 frame\nWORK\n call line : jp main\nline:{RASTER}\n ret")),
            "every",
        ),
        (
            on(
                "next:mhz=3.5",
                &format!("main: call line ;@ spare >= 500\nWORK\n jp main\nline: ld ($9000),a\n{RASTER}\n ret"),
            ),
            "spare",
        ),
        (on("cpc6128", &format!("main:{VSYNC} ;@ every 1 frame\nWORK\n jp main")), "every"),
        (on("ondra:lines=100", "main: ei\n halt ;@ every 1 frame\nWORK\n jp main"), "every"),
        (
            counting(
                &wait(300),
                &format!("main:\nWORK\n{by_count} ;@ every 2 frames\n xor a : ld (ticks),a : jp main"),
            ),
            "every",
        ),
        (
            counting(&wait(300), &format!("main:\nWORK\n{by_count} ;@ spare >= 100\n xor a : ld (ticks),a : jp main")),
            "spare",
        ),
        (
            counting(
                "",
                "main:\nWORK\n.wait: halt : ld a,(ticks) : cp 3 : jr c,.wait\n xor a ;@ every 3 frames\n ld (ticks),a : jp main",
            ),
            "every",
        ),
        (counting(" nop ;@ every 1 frame\nWORK", "main: jr main"), "every"),
    ];
    for (source, word) in cases {
        println!("{source}");
        assert_margin_is_a_promise(&source, word, 10_000);
    }
}

#[test]
fn a_lap_with_no_wait_is_exact_and_includes_interrupts() {
    // The loop takes 26 * 500 + 5 + 10.
    let project = |limit| Project::game("zx48", &format!("main: ;@ lap <= {limit}\n{}\n jp main", wait(500)));
    assert_eq!(range(&project(13_015).expect("lap", "proved")), (13_015, 13_015));
    assert_eq!(project(13_014).expect("lap", "failed")["margin"], -1);
    let interrupted = counting(&wait(100), &format!("main: ;@ lap <= 15000\n{}\n jp main", wait(500)));
    Project::new(&interrupted).expect("lap", "failed");
}

#[test]
fn a_long_handler_before_the_loop_takes_nothing_from_its_margin() {
    let handler = format!(" ld a,(ticks) : cp 3 : jr nc,.quick\n{}\n.quick:", wait(2000));
    let main = format!(" halt : halt : halt : halt : halt\nmain: ;@ lap <= 200000\n{}\n jp main", wait(500));
    let margin = Project::new(&counting(&handler, &main)).expect("lap", "held")["margin"].as_i64().unwrap();
    assert!((185_000..187_000).contains(&margin), "{margin}");
}

#[test]
fn every_needs_the_work_to_fit_even_where_nothing_waits() {
    Project::game("zx48", &format!("main: nop ;@ every 1 frame\n{}\n jr main", wait(2700))).expect("every", "failed");
    let at_or_after = RASTER.replace("jr nz", "jr c");
    Project::game("next:mhz=3.5", &format!("main:{at_or_after} ;@ every 1 frame\n{}\n jr main", wait(2760)))
        .expect("every", "failed");
}

#[test]
fn the_stand_in_may_take_no_time_before_a_poll_of_its_counter_ends() {
    let poll = " ld hl,23672 : ld a,(hl)\n.wait: cp (hl) : jr z,.wait";
    let main = format!(" im 1 : ld iy,23610 : ei\nmain:{poll}\n nop ;@ at 1500..2500\n jr main");
    Project::game("zx48", &main).expect("at", "failed");
    Project::game("zx48", &main.replace("1500..", "0..")).expect("at", "measured");
}

#[test]
fn a_loop_that_only_looks_at_keys_is_no_wait() {
    let main = "main: ld a,$7F ;@ lap <= 34\n in a,(254) : rra : jr c,main\n jr $";
    assert_eq!(range(&Project::game("z80", main).expect("lap", "measured")), (34, 34));
}

#[test]
fn a_poll_for_a_change_has_a_chance_at_each_interrupt() {
    let waits = [
        " ld hl,ticks : ld a,(hl)\n.wait: cp (hl) : jr z,.wait",
        " xor a : ld (ticks),a\n.wait: ld a,(ticks) : or a : jr z,.wait",
    ];
    for poll in waits {
        let project =
            |rounds| Project::new(&counting("", &format!("main:\n{}\n{poll} ;@ spare >= 0\n jr main", wait(rounds))));
        project(2000).expect("spare", "proved");
        project(3000).expect("spare", "failed");
    }
}

#[test]
fn a_counter_that_is_read_after_a_halt_can_be_missed() {
    for (frames, contract, fitting, late) in
        [(1, "spare >= 0", 2000, 3000), (3, "spare >= 0", 7500, 8500), (3, "every 3 frames", 2000, 8500)]
    {
        let word = contract.split(' ').next().unwrap();
        let poll =
            format!(".wait: halt : ld a,(ticks) : cp {frames} : jr c,.wait ;@ {contract}\n xor a : ld (ticks),a");
        let project = |rounds| Project::new(&counting("", &format!("main:\n{poll}\n{}\n jr main", wait(rounds))));
        project(fitting).expect(word, "held");
        project(late).expect(word, "failed");
    }
}

#[test]
fn a_counter_that_an_excused_lap_has_missed_still_gives_the_next_lap_all_its_frames() {
    let main = format!(
        "main: halt : ld a,(ticks) : cp 3 : jr c,main ;@ spare >= 0 unless load
        xor a : ld (ticks),a\n{}\n inc e : bit 1,e : jr z,main\nload:\n{}\n jr main",
        wait(6000),
        wait(6000)
    );
    Project::new(&counting("", &format!(" ld e,$FF\n{main}"))).expect("spare", "held");
}

#[test]
fn a_handler_counts_from_its_own_interrupt() {
    let main = format!("main: halt\n{}\n jr main", wait(4000));
    Project::new(&counting(" nop ;@ by 200", &main)).expect("by", "measured");
    Project::new(&counting(" nop ;@ by 60", &main)).expect("by", "failed");
    // With interrupts off for more than a frame, the handler misses one.
    let deaf = format!("main: halt : halt : di\n{}\n ei : jr main", wait(3000));
    Project::new(&counting(" nop ;@ every 1 frame", &deaf)).expect("every", "failed");
}

#[test]
fn a_handler_that_is_entered_again_has_not_fitted() {
    // The length of the long run decides which instruction the next interrupt meets.
    for (nops, rounds) in (0..6).flat_map(|nops| [(nops, 2000), (nops, 3000)]) {
        let handler = format!(
            " ds 9 : ei\n nop ;@ every 1 frame\n ld a,(hl) : cp 9 : jr nz,.end\n ds {nops}\n{}\n.end:",
            wait(rounds)
        );
        Project::new(&counting(&handler, "main: jr main"))
            .expect("every", if rounds < 2600 { "held" } else { "failed" });
    }
}

#[test]
fn the_cpcs_halts_must_add_up_to_a_frame() {
    let project = |rounds| {
        Project::game(
            "cpc6128",
            &format!(
                "main: ei\n halt ;@ every 1 frame\n ld e,5\n.next: ei : halt : dec e : jr nz,.next\n ei\n{}\n jr main",
                wait(rounds)
            ),
        )
    };
    project(400).expect("every", "proved");
    project(900).expect("every", "failed");
}

#[test]
fn spare_sees_a_chance_that_is_lost_before_another_wait_or_an_excuse() {
    let project = |contract, rare: &str| {
        Project::game("zx48", &format!(" ld e,5\nmain: ei\n halt ;@ {contract}\n dec e : jr nz,main\n{rare}\n jr main"))
    };
    let long = wait(3000);
    project("spare >= 0", &format!("{long}\n ei : halt")).expect("spare", "failed");
    project("spare >= 0", " ei : halt").expect("spare", "proved");
    project("spare >= 0 unless load", &format!("{long}\nload:")).expect("spare", "failed");
    project("spare >= 0 unless load", &format!("load:\n{long}")).expect("spare", "proved");
    project("every 1 frame unless load", &format!("{long}\nload:")).expect("every", "failed");
}

/// Bits of a plan's byte, which say what its lap does.
const SLOW: u8 = 1;
const IDLES: u8 = 2;
const EXCUSED: u8 = 4;

/// The contract stands before the wait, on it or after it. The plan begins with the fifth lap.
fn planned(contract: &str, position: usize, own_wait: &str, plan: [u8; 3]) -> Project {
    let [before, on, after] =
        [0, 1, 2].map(|own| if own == position { format!(";@ {contract} unless over") } else { String::new() });
    let main = format!(
        " ld hl,plan-1\nmain: inc hl {before}\n {own_wait} {on}\n nop {after}
        bit 0,(hl) : call nz,slow
        bit 1,(hl) : jr z,.next : halt
.next:  bit 2,(hl) : jr z,main
over:   halt : halt : jr main
poll:   xor a : ld (ticks),a
.wait:  ld a,(ticks) : or a : jr z,.wait
        ret
slow:\n{}\n ret\nplan: db 0,0,0,0,{},{},{} : ds 99",
        wait(2800),
        plan[0],
        plan[1],
        plan[2]
    );
    Project::new(&counting("", &main))
}

#[test]
fn the_laps_beside_an_excuse_are_judged_in_full() {
    for (position, own_wait) in (0..3).flat_map(|position| [(position, "halt"), (position, "call poll")]) {
        for contract in ["every 1 frame", "lap <= 1 frame"] {
            let word = contract.split(' ').next().unwrap();
            planned(contract, position, own_wait, [EXCUSED, EXCUSED, 0]).expect(word, "held");
            for fault in [SLOW, IDLES, SLOW | EXCUSED, IDLES | EXCUSED] {
                planned(contract, position, own_wait, [EXCUSED, fault, 0]).expect(word, "failed");
            }
        }
    }
    planned("spare >= 0", 1, "call poll", [0, EXCUSED, 0]).expect("spare", "held");
    planned("spare >= 0", 1, "call poll", [0, SLOW | EXCUSED, 0]).expect("spare", "failed");
}

#[test]
fn an_excuse_covers_each_wait_of_its_lap_but_not_another_loop() {
    let two_waits = format!(
        " ld e,3\nmain: ei\n halt ;@ every 2 frames unless load\n ei\n halt ;@ spare >= 0\n dec e : jr nz,main\nload:\n{}\n jr main",
        wait(6000)
    );
    Project::game("zx48", &two_waits).expect("spare", "proved");
    let two_loops = format!(
        " ld e,3\ntitle: ei\n halt ;@ every 1 frame unless game\n dec e : jr nz,title\ngame:\n{}\n ei\n halt ;@ spare >= 0\n jr game",
        wait(3000)
    );
    assert!(says(&Project::game("zx48", &two_loops).expect("every", "measured"), "not reached again"));
    Project::game("zx48", &two_loops).expect("spare", "failed");
}

#[test]
fn set_up_code_before_the_first_arrival_is_no_lap() {
    let main = format!(
        " call frame\n{}\nmain: nop ;@ every 1 frame\n call frame : jr main\nframe: ei : halt : ret",
        wait(9000)
    );
    Project::game("zx48", &main).expect("every", "proved");
}

#[test]
fn until_ends_the_judging() {
    let project = |setting| {
        Project::game(
            "zx48",
            &format!("{setting}\n ld e,5\nmain: ei\n halt ;@ every 1 frame\n dec e : jr nz,main\nover: jr $"),
        )
    };
    project("").expect("every", "failed");
    project(";@ until over").expect("every", "proved");
}

#[test]
fn spare_may_follow_its_halt_but_needs_one() {
    Project::game("zx48", "main: ei : halt : jr main ;@ spare >= 69000").expect("spare", "proved");
    assert!(says(
        &Project::game("zx48", "main: inc (hl) : jr main ;@ spare >= 0").expect("spare", "unknown"),
        "no wait"
    ));
}

#[test]
fn a_change_of_speed_keeps_the_place_in_the_frame() {
    let main = format!(
        "main: nextreg 7,0 : ei\n halt ;@ every 1 frame; spare >= 40000\n nextreg 7,3\n{}\n jr main",
        wait(4000)
    );
    let project = Project::game("next", &main);
    project.expect("every", "measured");
    // At 28 MHz a round takes 31 T, so the work is 15,500 T at 3.5 MHz.
    assert!((55_000..55_500).contains(&range(&project.expect("spare", "measured")).0));
}

#[test]
fn with_no_rom_the_handler_may_take_no_time() {
    let source = |contract| format!(";@ target zx48\n org $8000\nstart: ei : halt\n jr start ;@ {contract}");
    Project::new(&source("at 0..3000")).expect("at", "measured");
    assert!(says(&Project::new(&source("at 500..3000")).expect("at", "failed"), ";@ rom"));
}

#[test]
fn a_failure_names_its_culprit_and_its_replay_starts_at_the_lap() {
    let main = format!(
        " ld e,5\nmain: ei\n halt ;@ every 1 frame\n call usual : dec e : call z,boss : jr main\nusual:\n{}\n ret\nboss: call explode : ret\nexplode:\n{}\n ret",
        wait(1000),
        wait(2000)
    );
    let project = Project::game("zx48", &main);
    let failure = project.expect("every", "failed");
    assert!(says(&failure, "main > boss > explode took 52015 T, and usually does not run"), "{failure:#}");
    assert!(!says(&failure, "usual took"));
    let trace = project.takt80(&failure["replay"].as_str().unwrap()["takt80 ".len()..]).stdout;
    assert!((12_000..12_100).contains(&trace.lines().count()), "{}", trace.lines().count());
    assert!(project.takt80("check main.asm --explore off").stderr.contains("explode:"));
}

#[test]
fn figures_come_in_the_contracts_unit() {
    let summary = |target, contract| {
        let main = format!("main: ;@ {contract}\n{}\n jp main", wait(100));
        Project::game(target, &main).expect("lap", "proved")["summary"].as_str().unwrap().to_owned()
    };
    // On the CPC a round takes 7 NOPs, the last one 6, and the load and the jump 3 each.
    assert!(summary("cpc6128", "lap <= 1000 nops").starts_with("705 NOPs (11.0 lines), margin 295 NOPs"));
    assert!(summary("zx48", "lap <= 20 lines").starts_with("11.7 lines (2615 T)"));
}
