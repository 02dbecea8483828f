//! Exploring: slow paths that no script reaches are found, and paths that cannot happen are not.

use serde_json::Value;

use crate::project::{PROLOGUE, Project, says, wait};

const CHECK: &str = "check main.asm --explore 6000";
/// Sets Z if Q, P or O is down.
const Q: &str = " ld a,$FB : in a,(254) : and 1";
const P: &str = " ld a,$DF : in a,(254) : and 1";
const O: &str = " ld a,$DF : in a,(254) : and 2";
/// Goes on only once in 65,536 laps.
const RARELY: &str = " ld hl,(clock) : inc hl : ld (clock),hl : ld a,h : or l : jr nz,main";

/// A game whose routine `slow` takes more than a frame.
fn game(menu: &str, contract: &str, body: &str, data: &str) -> Project {
    let slow = wait(3000);
    let main =
        format!("{menu}\nmain: ei\n halt ;@ {contract}\n{body}\n jp main\nslow:\n{slow}\n ret\nclock: dw 0\n{data}");
    Project::game("zx48", &main)
}

fn every(project: &Project) -> Value {
    let report = project.json(CHECK);
    let mut contracts = report["contracts"].as_array().unwrap().iter();
    contracts.find(|contract| contract["text"].as_str().unwrap().starts_with("every")).unwrap().clone()
}

/// Runs a failure's replay command, whose words are quoted as a shell would take them.
fn replay(project: &Project, failure: &Value) -> String {
    let command = failure["replay"].as_str().unwrap().strip_prefix("takt80 ").unwrap();
    let parts = command.split('\'').enumerate();
    let words =
        parts.flat_map(|(index, part)| if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
    project.with_words(words).stdout
}

#[test]
fn play_finds_the_keys_and_its_replay_shows_the_path() {
    let project = game("", "every 1 frame", &format!("{Q} : jr nz,main\n{P} : call z,slow"), "");
    project.expect("every", "measured");
    let failure = every(&project);
    assert!(failure["found_by"] == "play" && says(&failure, "unless slow"), "{failure:#}");
    project.takt80(&format!("{CHECK} --save-keys found.keys"));
    assert!(replay(&project, &failure).contains("ld bc,$0BB8"), "{failure:#}");
    assert_eq!(project.takt80("check main.asm --explore off --keys found.keys --frames 3000").status, 1);
}

#[test]
fn a_key_that_hangs_the_game_is_listed() {
    let project = game("", "every 1 frame", &format!("{Q} : call z,stuck"), "stuck: jr stuck");
    let report = project.takt80(CHECK).stdout;
    assert!(report.contains("leaves the loop: stuck"), "{report}");
}

#[test]
fn play_gets_through_menus_to_from() {
    let menu = format!(";@ from main\nfirst:{Q} : jr nz,first\nsecond:{O} : jr nz,second");
    let project = game(&menu, "every 1 frame", "", "");
    project.expect("the run", "failed");
    assert_eq!(project.json(CHECK)["passed"], true);
}

#[test]
fn play_types_a_command_that_is_in_the_programs_text() {
    // LAST_K is set by the stand-in for the ROM's handler. A wrong letter starts the word again.
    let source = format!(
        ";@ target zx48\n org $8000\nstart: ei\nagain: ld de,word\nnext: ld hl,$5C08 : ld (hl),0\nkey: halt : ld a,(hl) : or a : jr z,key
 ex de,hl : cp (hl) : inc hl : ex de,hl : jr nz,again : ld a,(de) : or a : jr nz,next\nmain: halt ;@ every 1 frame\n{}\n jr main\nword: db \"launch\",0",
        wait(10)
    );
    assert_eq!(every(&Project::new(&source))["verdict"], "proved");
}

#[test]
fn a_branch_is_forced_by_the_value_that_decides_it() {
    let level_up = " ld hl,clock : inc (hl) : ld a,($A000) : or a : jr z,same\n ld hl,level : inc (hl)\nsame:";
    let project =
        game("", "every 1 frame", &format!("{level_up} ld a,(level) : add a,a : cp 12 : call z,slow"), "level: db 0");
    let failure = every(&project);
    assert!(failure["found_by"] == "forced" && says(&failure, "with (level) = 6"), "{failure:#}");
    assert!(replay(&project, &failure).contains("ld bc,$0BB8"), "{failure:#}");
}

#[test]
fn a_branch_is_tried_again_at_other_moments() {
    // Early on, no value of (level) takes the call. Later, no value of (clock) alone does.
    let body = " ld hl,clock : ld a,(hl) : cp 99 : adc a,0 : ld (hl),a : cp 99 : sbc a,a : cpl : ld b,a
 ld a,(level) : and b : cp 7 : call z,slow";
    let failure = every(&game("", "every 1 frame", body, "level: db 0\nnever: ld (level),a : ret"));
    assert!(says(&failure, "with (level) = 7"), "{failure:#}");
}

#[test]
fn a_loop_bound_that_only_a_forced_path_meets_does_not_fail() {
    let body = format!("{RARELY}\n ld hl,($A000) : ld a,h : or a : jr z,.known : jp (hl)\n.known: call rest");
    let data = "rest: ld b,1\n djnz $ ;@ loop 1..4\n ret";
    let outcome = game("", "every 1 frame", &body, data).takt80(CHECK);
    assert!(outcome.status == 0 && outcome.stdout.contains("only forced paths meet it"), "{}", outcome.stdout);
}

#[test]
fn a_game_whose_handler_ends_its_idle_loop_gets_a_budget_with_a_margin() {
    let source = format!(
        ";@ target zx48\n org $BE00 : ds 257,$BF : org $BFBF : ld sp,(saved) : ret : org $8000
start: ld sp,$BD00 : ld a,$BE : ld i,a : im 2\nmain: call draw : call idle : jp main\ndraw:\n{}\n ret
idle: ld (saved),sp : ld sp,$A000 : ei : jr $\nsaved: dw 0",
        wait(4000)
    );
    let project = Project::new(&source);
    project.takt80("suggest main.asm --write --explore 4000");
    // Each lap ends with the second interrupt after it began, and the budget has a tenth to spare.
    let lap = project.expect("lap <= 160000", "held");
    assert!(lap["subject"] == "main" || says(&lap, "call draw"), "{lap:#}");
    assert!(lap["margin"].as_i64() > Some(10_000), "{lap:#}");
}

#[test]
fn the_game_is_preferred_to_an_intro_that_runs_a_little_more_code() {
    let source = format!(
        ";@ target zx48\n{PROLOGUE}\n ld de,200\nintro: ei : halt\n{} dec de : ld a,d : or e : jp nz,intro
main: ei : halt\n{} jp main\n",
        " inc l\n".repeat(40),
        " inc c\n".repeat(30)
    );
    let diff = Project::new(&source).takt80("suggest main.asm --explore 4000").stdout;
    assert!(diff.contains("+;@ from main"), "{diff}");
}

#[test]
fn the_report_tells_how_much_ran_in_judged_laps() {
    let project = game("", "every 1 frame unless slow", &format!("{Q} : call z,slow"), "");
    let coverage = &project.json(CHECK)["coverage"][0];
    // The four instructions of the prologue and the six of `slow` run outside any lap that is judged.
    let count = coverage["instructions"].as_u64().unwrap();
    assert_eq!(coverage["percent"], 100);
    assert!(
        coverage["percent_judged"].as_u64().is_some_and(|judged| (1..=100 * (count - 10) / count).contains(&judged))
    );
}

#[test]
fn each_entry_of_a_jump_table_is_forced() {
    let dispatch =
        "dispatch: ld a,(state) : ld e,a : ld d,0 : ld hl,table : add hl,de : ld a,(hl) : inc hl : ld h,(hl) : ld l,a";
    for jump in ["jp (hl)", "push hl : ret"] {
        let data = format!(
            "{dispatch} : {jump}\ncalm: ret\ntable: dw calm,calm,calm,slow\nstate: db 0\nnever: ld a,r : ld (state),a : ret"
        );
        assert!(says(&every(&game("", "every 1 frame", " call dispatch", &data)), "with (state) = 6"), "{jump}");
    }
}

#[test]
fn forcing_keeps_to_states_that_the_game_can_have() {
    let cases = [
        (" ld a,(debug) : or a : call nz,slow", "debug: db 0"),
        (" ld a,(mode) : cp 2 : call z,slow", "mode: db 0\nnever: ld a,1 : ld (mode),a : ret"),
        (" ld a,(level) : cp 8 : call nc,slow", "level: db 0 ;@ range 0..7\nnever: ld hl,level : inc (hl) : ret"),
        (" xor a : call nz,slow", ""),
        (&format!("{RARELY}\n call never"), "never: jp slow ;@ assert 0"),
    ];
    for (body, data) in cases {
        let report = game("", "every 1 frame", body, data).json(CHECK);
        assert_eq!(report["passed"], true, "{body}\n{report:#}");
    }
    assert_eq!(every(&game("", "every 1 frame", &format!("{RARELY}\n call slow"), ""))["found_by"], "forced");
}

#[test]
fn each_value_of_a_range_is_tried() {
    let body = " ld a,(count) : ld b,a : ld c,0\n.next: dec bc : ld a,b : or c : jr nz,.next";
    assert_eq!(every(&game("", "every 1 frame", body, "count: db 1 ;@ range 1..10"))["verdict"], "proved");
    assert!(says(&every(&game("", "every 1 frame", body, "count: db 1 ;@ range 1..11")), "with (count) = 11"));
}

#[test]
fn a_pause_and_a_game_over_are_listed_and_do_not_fail() {
    let body = format!("{P} : call z,pause\n{RARELY}\nover: ei : halt : jr over");
    let project = game("", "every 1 frame", &body, &format!("pause: ei : halt\n{O} : jr nz,pause\n ret"));
    let outcome = project.takt80(CHECK);
    let listed: Vec<_> = outcome.stdout.lines().filter(|line| line.contains("not judged")).collect();
    assert!(
        outcome.status == 0 && ["pause", "over"].iter().all(|name| listed.concat().contains(name)),
        "{}",
        outcome.stdout
    );
}

#[test]
fn a_slow_lap_is_no_pause_because_other_keys_would_end_the_game() {
    let read = format!("read:\n{Q}\n ret");
    for over in ["jr over", "ei : halt : call read : jr over", "ei : halt\n ld a,$7F : in a,(254) : rra : jr c,over"] {
        let body = format!(" call read : jr nz,main\n call slow\n call read : jr z,main\nover: {over}");
        assert_eq!(every(&game("", "every 1 frame", &body, &read))["found_by"], "play", "{over}");
    }
}

#[test]
fn a_pause_does_not_excuse_the_lap_after_it() {
    // Only lap 110 waits, for longer than the next one is late.
    let body = " ld hl,(clock) : inc hl : ld (clock),hl : ld de,-110 : add hl,de : ld a,h : or a : jr nz,main
        or l : call z,pause
        ld a,l : cp 1 : call z,slow";
    let pause =
        "pause: ld b,3\n.show: ei : halt : djnz .show\n.key: xor a : in a,(254) : cpl : and 31 : jr z,.key\n ret";
    let failure = every(&game("", "every 1 frame", body, pause));
    assert!(failure["found_by"] == "play" && says(&failure, "a lap took 2 frames"), "{failure:#}");
}

#[test]
fn a_pause_does_not_excuse_a_late_write_some_laps_before_it() {
    // Lap 105 draws too late, and lap 110 waits.
    let body = " ld hl,(clock) : inc hl : ld (clock),hl : ld a,h : or a : jr nz,main
        ld a,l : cp 110 : call z,pause
        ld a,l : cp 105 : ld bc,1000 : call z,slow+3
        call draw ;@ beam ahead";
    let data = "draw: ld ($4000),a : ret
pause: ld b,3\n.show: ei : halt : djnz .show\n.key: xor a : in a,(254) : cpl : and 31 : jr z,.key\n ret";
    let report = game("", "every 1 frame", body, data).json(CHECK);
    let finders = Vec::from_iter(report["contracts"].as_array().unwrap().iter().map(|own| own["found_by"].as_str()));
    assert_eq!(finders, [None, Some("play")], "{report:#}");
}

#[test]
fn a_pause_excuses_the_beam_in_its_lap_wherever_a_leg_ends() {
    for on_the_wait in [true, false] {
        let (first, last) = if on_the_wait { ("every 1 frame", "assert 1") } else { ("assert 1", "every 1 frame") };
        let body = format!(
            " ld a,(clock) : inc a : ld (clock),a : and 3 : jr nz,.go\n.still:{P} : jr z,.still\n.go: call draw ;@ beam ahead\n nop ;@ {last}"
        );
        let outcome = game(";@ explore keys p", first, &body, "draw: ld ($4000),a : ret").takt80(CHECK);
        assert!(outcome.status == 0 && outcome.stdout.contains("as it waits for a key"), "{}", outcome.stdout);
    }
}

#[test]
fn a_late_instruction_is_no_pause_because_other_keys_would_pass_it_by() {
    let body =
        format!(" ld a,(clock) : inc a : ld (clock),a : and 15 : call z,slow\n{Q} : jr nz,main\n nop ;@ by 5000");
    assert_eq!(game(";@ explore keys q", "assert 1", &body, "").json(CHECK)["passed"], false);
    let body = format!(".still:{P} : jr z,.still\n nop ;@ by 5000");
    assert_eq!(game("", "assert 1", &body, "").json(CHECK)["passed"], true);
}

#[test]
fn a_loop_that_serves_several_states_tells_its_pause_from_its_game_over() {
    let states = |other: &str, work: &str| {
        let body = format!(
            " ld a,(state) : or a : jr nz,other\n nop ;@ every 1 frame\n{Q} : jr nz,main\n{work}\n jr main\nother:\n{other}"
        );
        every(&game("", "assert 1", &body, "state: db 0"))["verdict"].clone()
    };
    assert_eq!(states("", &format!(" call slow\n{Q} : ld (state),a")), "failed");
    assert_eq!(states(&format!("{P} : ld (state),a"), " inc a : ld (state),a"), "measured");
}

#[test]
fn a_lap_that_is_late_at_its_excuse_fails_if_it_comes_back_by_itself() {
    let verdict = |then: &str| {
        let body = format!("{Q} : jr nz,main\n call slow\nnext_level: ld b,100\n.show: ei : halt : {then} .show");
        every(&game("", "every 1 frame unless next_level", &body, ""))["verdict"].clone()
    };
    assert_eq!([verdict("djnz"), verdict("jr")], ["failed", "measured"]);
}

#[test]
fn a_pause_may_lose_its_spare_time_before_its_loop_or_in_it() {
    for (before, inside) in [("call slow", "nop"), ("nop", "call slow")] {
        let pause = format!("pause: {before}\n.wait: ei : halt : {inside}\n{P} : jr z,.wait\n ret");
        let outcome = game(";@ explore keys p", "spare >= 100", &format!("{P} : call z,pause"), &pause).takt80(CHECK);
        assert!(outcome.status == 0 && outcome.stdout.contains("as it waits for a key"), "{}", outcome.stdout);
    }
}

#[test]
fn a_pause_may_look_at_the_keys_seldom() {
    let pause = format!("pause: call slow\n{P} : ret z\n ld b,60\n.blink: ei : halt : djnz .blink\n jr pause");
    let project = game("", "every 1 frame", &format!("{P} : call z,pause"), &pause);
    assert_eq!(every(&project)["verdict"], "measured");
}

#[test]
fn a_pause_may_be_in_the_interrupt_handler() {
    let install = " di : ld a,high vectors : ld i,a : im 2";
    let handler =
        format!(" align 256\nvectors: ds 257,$A1\n org $A1A1\n push af\npause:\n{P} : jr z,pause\n pop af : ei : ret");
    let outcome = game(install, "every 1 frame", "", &handler).takt80(CHECK);
    assert!(outcome.status == 0 && outcome.stdout.contains("as it waits for a key"), "{}", outcome.stdout);
}

#[test]
fn a_path_that_only_the_proof_finds_too_long_shows_in_the_short_report() {
    let body = " ld hl,(clock) : inc hl : ld (clock),hl : ld b,h : ld c,1 : srl b : srl b : srl b
        ld hl,$C000 : ld de,$C000 : ldir";
    let outcome = game("", "every 1 frame", body, "").takt80(CHECK);
    assert!(outcome.status == 0 && outcome.stdout.contains(" too long"), "{}", outcome.stdout);
}

#[test]
fn a_lap_that_opens_a_file_in_play_fails_with_no_margin() {
    let open = format!("{Q} : jr nz,main\n ld a,'*' : ld hl,name : push hl : pop ix : ld b,1 : rst 8 : db $9A");
    let main = format!(";@ files \".\"\nmain: ei : halt ;@ every 1 frame\n{open}\n jr main\nname: db \"none\",0");
    let failure = every(&Project::game("next", &main));
    assert!(says(&failure, "no known time") && failure["margin"].is_null(), "{failure:#}");
}

#[test]
fn a_crash_in_play_fails() {
    let report = game("", "every 1 frame", &format!("{Q} : jp z,$F000"), "").json(CHECK);
    assert!(says(&report["contracts"][0], "crashes") && report["passed"] == false, "{report:#}");
}

#[test]
fn play_holds_calls_and_assertions_too() {
    let body = format!("{Q} : call work\n nop ;@ assert b == 0");
    let data =
        ";@ time <= 100\nwork: ld b,0 : ld hl,(way) : jp (hl)\nway: dw rest\nrest: ret nz : djnz $ : inc b : ret";
    let report = game("", "every 1 frame", &body, data).json(CHECK);
    let finders: Vec<_> =
        report["contracts"].as_array().unwrap().iter().map(|contract| contract["found_by"].as_str()).collect();
    assert_eq!(finders, [None, Some("play"), Some("proof")], "{report:#}");
}

#[test]
fn coverage_sets_apart_what_nothing_refers_to() {
    let body = format!("{Q} : call z,played\n{RARELY}\n call forced");
    let data = "played: inc b : ret\nforced: inc c : ret\ndead:\n dup 30\n inc d\n edup\n ret\n;@ coverage >= 100";
    let project = game("", "every 1 frame", &body, data);
    let report = project.json(&format!("{CHECK} --lcov lines.info"));
    let coverage = &report["coverage"][0];
    // The call, the routine and the jump after it are forced. `slow` has six instructions, and `dead` 31.
    assert_eq!([&coverage["forced"], &coverage["unreferenced"], &coverage["percent"]], [4, 37, 100], "{report:#}");
    assert_eq!(String::from_utf8(project.read("lines.info")).unwrap().matches(",0\n").count(), 4);
    project.expect("coverage", "failed");
}

#[test]
fn the_result_is_the_same_on_any_number_of_cores() {
    let project = game("", "every 1 frame", &format!("{Q} : jr nz,main\n{RARELY}\n call slow"), "");
    let reports = ["1", "3"].map(|threads| project.with_threads(threads, CHECK).stdout);
    assert!(reports[0].contains("FAILED") && reports[0] == reports[1], "{reports:#?}");
}

#[test]
fn a_scenario_sets_its_values_and_times_its_keys_by_laps() {
    // Only in level 3, and only in the tenth lap, does Q lead to the slow path.
    let body = format!(
        " ld hl,clock : inc (hl) : ld a,(level) : add a,(hl) : cp 13 : jr nz,main\n ld a,(hl) : cp 10 : jr nz,main\n{Q} : call z,slow"
    );
    let project = |levels| {
        let project = game(
            &format!(";@ scenario at begin set (level) = {levels} keys \"laps.keys\"\nbegin:"),
            "every 1 frame",
            &body,
            "level: db 0",
        );
        project.write("laps.keys", "9..10 q\n");
        project
    };
    assert!(says(&project("0..2").expect("scenario", "measured"), "3 runs"));
    project("0..2").expect("every", "measured");
    assert!(says(&project("0..3").expect("every", "failed"), "with (level) = 3"));
}

#[test]
fn suggest_takes_the_outer_loop_when_a_slow_one_is_inside_it() {
    // Laps of 8 to 13 frames, so that the run cuts them at different places.
    for rounds in [5500, 6500, 7500, 8500] {
        let digit = wait(rounds);
        let source =
            format!("{PROLOGUE}\nmain: call show\n jr main\nshow: ld e,4\ndigit:{digit}\n dec e : jr nz,digit\n ret");
        let diff = Project::new(&source).takt80("suggest main.asm --target zx48 --explore 1000");
        assert!(diff.stdout.contains("+;@ from main\n"), "{rounds}: {}{}", diff.stdout, diff.stderr);
    }
}

#[test]
fn suggest_takes_no_loop_of_a_routine_that_also_runs_before_the_game() {
    // `digit` is reached twice in each lap. Its usual round is the long one, which is nearly a lap.
    let (digit, rest) = (wait(100), wait(8000));
    let source = format!(
        "{PROLOGUE}\n call show\nmain: call show\n{rest}\n jr main\nshow: ld e,2\ndigit:{digit}\n dec e : jr nz,digit\n ret"
    );
    let diff = Project::new(&source).takt80("suggest main.asm --target zx48 --explore 1000");
    assert!(diff.stdout.contains("+;@ from main\n"), "{}{}", diff.stdout, diff.stderr);
}

#[test]
fn suggest_says_when_a_game_expects_interrupts_to_be_on() {
    let project = Project::new(" org $8000\nmain: halt\n jr main");
    let line = "suggest main.asm --target zx48 --explore 1000";
    assert!(project.takt80(line).stderr.contains("add an EI, or give `--set iff=1`"));
    assert!(project.takt80(&format!("{line} --set iff=1")).stdout.contains("+;@ every 1 frame"));
}

#[test]
fn suggest_writes_nothing_without_a_machine_or_for_a_start_that_stops() {
    let source = format!("{PROLOGUE}\n ld e,20\nclear:{}\n dec e : jr nz,clear\n jp $0DAF", wait(500));
    let project = Project::new(&source);
    for (flags, cause) in [("", "names no machine"), (" --target zx48", "takt80 roms --install")] {
        let outcome = project.takt80(&format!("suggest main.asm --explore 1000 --write{flags}"));
        assert!(outcome.status == 1 && outcome.stderr.contains(cause), "{}", outcome.stderr);
        assert_eq!(project.read("main.asm"), source.as_bytes());
    }
}

#[test]
fn suggest_writes_a_budget_that_holds_and_catches_a_slowdown() {
    for (pace, budget) in [(" ei : halt".into(), "every 1 frame unless boss"), (wait(4000), "lap <= ")] {
        let source = |rounds| {
            let main = format!(
                "menu:{Q} : jr nz,menu\r\nmain:{pace}\r\n call move\r\n{P} : call z,boss\r\n jr main\r\nboss:{}\r\n ret\r\nmove:{O} : ret nz\r\n{}\r\n ret",
                wait(20_000),
                wait(rounds)
            );
            format!("{}\r\n{main}\r\n", crate::project::PROLOGUE.replace('\n', "\r\n"))
        };
        let project = Project::new(&source(10));
        let diff = project.takt80("suggest main.asm --target zx48 --explore 4000 --write");
        assert!(diff.status == 0 && diff.stdout.contains(&format!("+;@ {budget}")), "{}{}", diff.stdout, diff.stderr);
        let written = String::from_utf8(project.read("main.asm")).unwrap();
        let without: String = written.split_inclusive("\r\n").filter(|line| !line.starts_with(";@")).collect();
        assert_eq!(without, source(10));
        assert_eq!(project.takt80(CHECK).status, 0);
        project.write("main.asm", &written.replace("ld bc,10 ", "ld bc,5000 "));
        assert_eq!(project.takt80(CHECK).status, 1);
    }
}
