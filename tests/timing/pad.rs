//! PADTO, judged by `at` and `assert`.

use crate::project::{PROLOGUE, Project, range, wait};

#[test]
fn a_delay_ends_on_the_t_state_and_keeps_the_registers() {
    let cases = [
        ("zx48", 200, 3),
        ("zx48", 3001, 3),
        ("zx128", 60_003, 3),
        ("next", 500_001, 4),
        ("cpc6128", 13_000, 0),
        ("ondra:lines=192", 38_000, 3),
    ];
    for (target, goal, jitter) in cases {
        // A CPC has six interrupts in a frame, of which this takes the first.
        let wake = if target == "cpc6128" { "ei : halt : ld b,$F5 : in a,(c) : rra : jr nc,main" } else { "ei : halt" };
        let main = format!(
            " ld b,20 : djnz $\nmain: {wake} : ld bc,$1234 : push bc : pop af\n padto {goal}\n jr main ;@ by 999999; assert af == $1234 && bc == af"
        );
        let project = Project::game(target, &main);
        assert_eq!(range(&project.expect("by", "measured")), (goal, goal + jitter), "{target}");
        project.expect("assert", "measured");
    }
}

#[test]
fn contended_code_and_many_delays_settle() {
    let main = " jp main\n org $6000\nmain: ei : halt\n dup 20,n\n padto 14500 + 224 * n\n nop ;@ at 14500 + 224 * n\n edup\n jp main";
    assert_eq!(Project::game("zx48", main).json("check main.asm --explore off --halt-phase 0")["passed"], true);
}

#[test]
fn a_loop_may_begin_straight_after_a_delay() {
    let main = "main: ei : halt : ld b,9\n padto 9000\nbar: nop ;@ at 9000..9139\n djnz bar\n jr main";
    // Eight more rounds of 17 T, and three HALT phases more.
    assert_eq!(range(&Project::game("zx48", main).expect("at", "measured")), (9000, 9000 + 8 * 17 + 3));
}

#[test]
fn the_delay_is_the_shortest() {
    // From T 29, `ld b,100 : djnz $` takes 1302 T.
    let project = Project::new(&format!(";@ target zx48\n{PROLOGUE}\nmain: ei : halt\n padto 1331 using bc\n jr main"));
    assert_eq!(project.takt80("build main.asm --raw=out.bin --pads pads.inc").status, 0);
    assert!(String::from_utf8(project.read("pads.inc")).unwrap().contains("DB $06,$64,$10,$FE\n"));
}

#[test]
fn the_stack_is_spared_while_it_points_at_data() {
    let main = "main: ei : halt : ld sp,data\n padto 400\n ld sp,$BD00 : jr main\n ds 4 ; WPMEM, 4\ndata:";
    Project::game("zx48", main).expect("WPMEM", "measured");
}

#[test]
fn a_long_delay_with_no_stack_is_short_and_keeps_the_registers() {
    for goal in [3000, 14_000, 60_000] {
        let main = format!(
            "main: ei : halt : ld sp,data : ld bc,$1234 : scf\n padto {goal}
 nop ;@ at {goal}..{goal}+3; assert bc == $1234 && cf\n ld sp,$BD00 : jr main\n ds 4 ; WPMEM, 4\ndata:"
        );
        assert_eq!(Project::game("zx48", &main).json("check main.asm --explore off")["passed"], true, "{goal}");
    }
}

#[test]
fn what_cannot_be_done_is_explained() {
    let cases = [
        (format!("{}\n padto 100", wait(10)), "194 T too late"),
        (" inc e : bit 0,e : jr z,$+3 : nop\n padto 900".into(), "not come here at a constant time"),
        (" padto 31".into(), "T 33 can be reached"),
        (" padto 70000".into(), "ends at T 69887"),
        (" im 1 : ei : halt\n padto 9000".into(), ";@ rom"),
        (" call $0DAF\n padto 9000".into(), ";@ rom"),
        (" padto 900..901".into(), "the narrowest window that can be met is 900..903"),
        (" padto 900..899".into(), "the end of the window"),
        (" jr main\n padto 900".into(), "does not come here in 12 frames"),
    ];
    for (code, message) in cases {
        let outcome =
            Project::game("zx48", &format!("main: ei : halt\n{code}\n jr main")).takt80("build main.asm --raw=out.bin");
        assert!(outcome.status == 1 && outcome.stderr.contains(message), "{code}\n{}", outcome.stderr);
    }
}

#[test]
fn a_path_that_the_run_never_took_draws_a_warning() {
    let main = "main: ei : halt : in a,(254) : rra : jr c,$+4 : nop : nop\n padto 900\n jr main";
    let outcome = Project::game("zx48", main).takt80("build main.asm --raw=out.bin");
    assert!(outcome.status == 0 && outcome.stderr.contains("they part at main.asm:5"), "{}", outcome.stderr);
}

#[test]
fn a_table_just_under_the_stack_is_no_stack() {
    let main = "main: ei : halt : ld sp,$BCF0 : pop hl\n padto 3000\n ld sp,$BD00 : jp main ;@ assert {$BCF0} == 0";
    Project::game("zx48", &format!(" ld bc,$1234 : ld a,b\n{main}")).expect("assert", "measured");
}

#[test]
fn sp_is_a_stack_again_once_it_is_back() {
    // With no stack, a delay this long takes more than 50 bytes.
    let main = "main: ei : halt : ld ($9000),sp : ld sp,$A000 : ld sp,($9000)\nfirst: padto 60000\n assert $-first < 40\n jr main ;@ at 60000..60003";
    Project::game("zx48", main).expect("at", "measured");
}

#[test]
fn a_window_pulls_the_phases_together() {
    for (org, goal) in [(0x8100, 20_000), (0x8100, 65_000), (0x6000, 30_000)] {
        // The reads find some phases before a contended clock and some after it.
        let main = format!(
            " jp main\n org {org}\ngoal equ {goal}\nmain: ei : halt\n padto 14324\n ld a,($4000) : ld a,($4000)\n padto goal..goal+2\n jr main ;@ at goal..goal+2"
        );
        Project::game("zx48", &main).expect("at", "measured");
    }
}

#[test]
fn a_handler_meets_its_goal_at_latency_0() {
    let prologue = PROLOGUE.replace("ret", "jp isr");
    let project = |main| {
        let handler = "isr:\n padto 1000\n ei ;@ by 1022\n ret";
        Project::new(&format!(";@ target zx48\n;@ frames 12\n{prologue} : ei\n{main}\n{handler}"))
    };
    let delay = |main| {
        let project = project(main);
        project.expect("by", "measured");
        project.takt80("build main.asm --raw=out.bin --pads pads.inc");
        let text = String::from_utf8(project.read("pads.inc")).unwrap();
        text.lines().find(|line| line.contains("DB")).unwrap().to_owned()
    };
    // Both loops take three bytes, so the handler does not move.
    assert_eq!(delay("main: inc hl : jr main"), delay("main: halt : jr main"));
}

#[test]
fn a_polls_jitter_is_like_a_halt_phase() {
    let poll = "main: ld bc,$243B : ld a,$1F : out (c),a : inc b\n.poll: in a,(c) : cp 20 : jr nz,.poll";
    let main = format!("{poll}\n padto 30000..30040\n jr main ;@ at 30000..30040");
    Project::game("next:mhz=3.5", &main).expect("at", "measured");
}

#[test]
fn a_build_from_the_cache_is_that_without_it() {
    // A key makes the lap longer, but only from the script's frame on.
    let main = format!(
        ";@ target zx48\n;@ keys \"play.keys\"\n{PROLOGUE}\nmain: ei : halt\n incbin \"work.bin\"\n xor a : in a,(254) : rra : rra : jr c,idle : nop : nop\nidle: padto 3000\n jr main"
    );
    let project = Project::new(&main);
    let builds_alike = |status| {
        let built = |cache: &str| {
            let outcome = project.with_cache(cache, "build main.asm --raw=out.bin");
            (outcome.status, outcome.stderr, project.read("out.bin"))
        };
        let fresh = built("");
        assert_eq!(fresh.0, status, "{}", fresh.1);
        assert_eq!([built("cache"), built("cache")], [fresh.clone(), fresh.clone()]);
        fresh
    };
    project.write("play.keys", "");
    project.write("work.bin", "\0");
    let first = builds_alike(0);
    assert!(first.1.contains("they part at"), "the warning is kept too");
    project.write("work.bin", "\x23");
    assert_ne!(builds_alike(0).2[1..], first.2[1..]);
    project.write("play.keys", "50..60 z");
    builds_alike(1);
}
