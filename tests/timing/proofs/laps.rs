//! Proofs of `lap`, `every` and `spare`. The rare path of each game is one that its run never takes.

use crate::project::{PROLOGUE, Project, says, wait};

fn game(contract: &str, rare: &str) -> Project {
    let main = format!("main: ei\n halt ;@ {contract}\n ld a,($A000) : or a : jr z,main\nrare:\n{rare}\n jr main");
    Project::game("zx48", &main)
}

#[test]
fn a_lap_is_proved_only_if_its_rare_path_fits() {
    for contract in ["every 1 frame", "lap <= 1 frame", "spare >= 0"] {
        game(contract, &wait(2600)).expect(contract, "proved");
        let long = game(contract, &wait(2700)).expect(contract, "measured");
        assert!(
            says(&long, "a path that may be impossible")
                && says(&long, "most in rare")
                && long["bound"].as_i64() > Some(2700 * 26),
            "{long:#}"
        );
        game(&format!("{contract} proved"), &wait(2700)).expect(contract, "failed");
        game(&format!("{contract} unless rare"), &wait(2700)).expect(contract, "proved");
    }
}

#[test]
fn a_free_lap_has_the_time_of_its_longest_path() {
    let project = |limit| {
        let main = format!("main: ld hl,$A000 ;@ lap <= {limit}\n rlc (hl) : jr z,main\n{}\n jp main", wait(100));
        Project::game("z80", &main)
    };
    let longest = 10 + 15 + 7 + 26 * 100 + 5 + 10;
    assert_eq!(project(longest).expect("lap", "proved")["bound"], longest);
    project(longest - 1).expect("lap", "measured");
}

#[test]
fn the_handlers_rare_path_counts() {
    let project = |rounds| {
        let main = format!(
            "main: ei\n halt ;@ every 1 frame\n{}\n jr main\nisr: ld a,($A000) : or a : ret z\n{}\n ret",
            wait(2000),
            wait(rounds)
        );
        Project::new(&format!(";@ target zx48\n{}\n{main}", PROLOGUE.replace("ret", "jp isr")))
    };
    assert!(says(&project(600).expect("every", "proved"), "interrupts come at T 0"));
    project(700).expect("every", "measured");
}

#[test]
fn a_handler_that_enables_interrupts_at_once_may_be_entered_twice() {
    // The 128K asks for 36 T. This handler has enabled interrupts after 19 + 4 + 4 T.
    let project = |target: &str, first: &str| {
        let handler = format!("{first} : nop : ld a,($A000) : or a : ret z\n{}\n ret", wait(1000));
        let main = format!("main: ei\n halt ;@ every 1 frame\n{}\n jr main", wait(1000));
        Project::new(&format!(";@ target {target}\n{}\n{main}", PROLOGUE.replace("ret", &handler)))
    };
    project("zx128", "nop").expect("every", "proved");
    project("zx128", "ei").expect("every", "measured");
}

#[test]
fn a_jump_that_the_program_builds_leads_to_each_handler_that_it_may_be_given() {
    let project = |rounds| {
        Project::new(&format!(
            ";@ target zx48\n include <takt80/im2.asm>\n org $8000\nstart: ld sp,$BD00\n im2_setup $FE00, $FDFD, quick
main: ei\n halt ;@ every 1 frame\n ld a,($A000) : or a : jr z,main\n ld hl,slow : ld ($FDFE),hl : jr main
slow:\n{}\nquick: ret",
            wait(rounds)
        ))
    };
    project(2600).expect("every", "proved");
    project(2700).expect("every", "measured");
}

#[test]
fn a_path_that_waits_once_more_or_not_at_all_has_no_proof_of_every() {
    game("every 1 frame", " ei : halt").expect("every", "measured");
    game("lap <= 2 frames", " ei : halt").expect("lap", "proved");
    let skips = "main: ld a,($A000) ;@ every 1 frame\n or a : jr nz,main : ei : halt : jr main";
    assert!(says(&Project::game("zx48", skips).expect("every", "measured"), "some do not"));
    let deaf = "main: halt ;@ every 1 frame\n ei : ld a,($A000) : or a : jr z,main : di : jr main";
    let project = Project::game("zx48", &format!(" ei\n{deaf}"));
    assert!(says(&project.expect("every", "measured"), "interrupts may be disabled"));
}

#[test]
fn contention_counts_where_the_path_meets_it() {
    // Uncontended, this copy takes 63,000 T. In the screen it waits for some 9,000 T more.
    let copy = |to| format!(" ld hl,$9000 : ld de,{to} : ld bc,3000 : ldir");
    game("every 1 frame", &copy("$C000")).expect("every", "proved");
    game("every 1 frame", &copy("$4000")).expect("every", "measured");
}

#[test]
fn an_obstacle_in_the_lap_is_named_and_a_budget_can_stand_in_for_its_routine() {
    let project = |contract: &str| {
        let main = format!(
            " ld hl,done : ld ($A000),hl\nmain: ei\n halt ;@ every 1 frame\n call work : jr main
{contract}\nwork: ld hl,($A000) : jp (hl)\ndone: ret"
        );
        Project::game("zx48", &main)
    };
    assert!(says(&project("").expect("every", "measured"), "computed jump"));
    assert!(says(&project(";@ time <= 100").expect("every", "proved"), "`time <= 100`"));
}
