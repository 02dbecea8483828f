//! What a contract belongs to, and what is refused.

use crate::project::{Project, says};

#[test]
fn what_would_be_ignored_is_refused() {
    let cases = [
        (" halt ;@ evry 1 frame", "did you mean `every`"),
        (" halt ;@ every 1", "`every 1 frame`"),
        (" halt ;@ every 1 frame ; the main loop", "is not a contract"),
        (" halt ; @ every 1 frame", "looks like a contract"),
        (";;@ every 1 frame\n halt", "looks like a contract"),
        (" halt ;@ every 1 frame on zx84", "zx84"),
        (" halt ;@ every 1 frame unless nowhere", "`nowhere` is not defined"),
        (" nop ;@ range 0..3", "goes on a variable"),
        (" db 0 ;@ range 0..300", "is a byte"),
        (" db 0 ;@ rnage 0..3", "did you mean `range`"),
        ("work: ld a,1 ;@ time <= 9", "a routine's label or a call"),
        (" call start ;@ expect a == 1", "a routine's label"),
        (" jr z,$+4 ;@ loop 3", "a backward branch"),
        (" djnz $ ;@ loop 9..3", "is empty"),
        (" db 1 ;@ by 100", "which is data"),
        ("size equ 3 ;@ by 100\n nop", "gives no instruction"),
        (";@ time <= 9\nwork equ $9000\nother: ret", "gives no instruction"),
        (";@ time <= 9\n if 0\nwork: ret\n endif\nother: ret", "is not assembled"),
        (" dup 2 : nop : edup ;@ by 100", "the end of a block"),
        (" macro two : call 1 : call 2 : endm\n two ;@ time <= 9", "more than one instruction"),
        (" struct foe\nx byte ;@ assert a\n ends", "gives no instruction"),
        (" nop\n;@ time <= 9", "nothing follows"),
        (" nop ;@ target zx128", "a line of its own"),
        (";@ frames 13", "already says"),
        (";@ given a = 0..256\nwork: ret", "can be from -128 to 255"),
        (";@ given start = 1\nwork: ret", "is not an input"),
    ];
    for (source, message) in cases {
        let project = Project::game("zx48", source);
        let outcome = project.takt80("check main.asm");
        assert!(outcome.status == 1 && outcome.stderr.contains(message), "{source}\n{}", outcome.stderr);
        assert!(outcome.stderr.contains("main.asm:"), "{source}\n{}", outcome.stderr);
    }
}

#[test]
fn a_font_may_name_its_at_sign() {
    let source = " jr $ ;@ assert 1\n db 60 ;@\n db 60 ;@ 64\n db 60 ;@ symbol\n;@ $40\n db 60 ;@ at sign";
    assert_eq!(Project::game("z80", source).takt80("check main.asm").status, 0);
}

#[test]
fn a_variable_is_held_to_its_range() {
    let project = |code| {
        let data = "level: db 1 ;@ range 1..3\nscore: ;@ range -1..300\n dw 0\nrows: ld b,2 ;@ range 2..4";
        Project::game("z80", &format!("{code}\n jr $\n{data}\n;@ range ($9000) = 0..7"))
    };
    let cases = [
        (" ld a,3 : ld (level),a", " ld hl,level : dec (hl)", "range 1..3"),
        (" ld hl,-1 : ld (score),hl", " ld hl,$0201 : ld (score),hl", "range -1..300"),
        (" ld a,4 : ld (rows+1),a", " ld a,5 : ld (rows+1),a", "range 2..4"),
        (" ld a,7 : ld ($9000),a", " ld a,8 : ld ($9000),a", "range ($9000)"),
    ];
    for (inside, outside, contract) in cases {
        project(inside).expect(contract, "measured");
        project(outside).expect(contract, "failed");
    }
}

#[test]
fn proved_is_not_met_by_a_measurement() {
    let project = |body| {
        Project::game(
            "z80",
            &format!(" ld hl,back : ld ($A000),hl : call work : jr $\n;@ time <= 99 proved\nwork: {body}\nback: ret"),
        )
    };
    project("nop").expect("time", "proved");
    assert!(says(&project("ld hl,($A000) : jp (hl)").expect("time", "failed"), "not proved"));
}

#[test]
fn a_contract_that_no_target_takes_fails_unless_one_was_chosen() {
    let project = Project::game("zx48, zx128", " jr $ ;@ assert 1; assert 2 on zxplus3");
    project.expect("assert 2", "unknown");
    let chosen = project.takt80("check main.asm --target zx48");
    assert!(
        chosen.status == 0 && chosen.stdout.contains("left out, for other targets: 1 contract"),
        "{}",
        chosen.stdout
    );
}

#[test]
fn a_key_script_is_played_to_its_end_unless_frames_cuts_it() {
    let main = "main: ld a,$7F : in a,(254) : rra : jr c,main\n jr main ;@ assert 0";
    let project = Project::new(&format!(";@ target zx48\n;@ keys \"keys.txt\"\n org $8000\nstart:\n{main}"));
    project.write("keys.txt", "150 space\n");
    project.expect("assert", "failed");
    let cut = project.takt80("check main.asm --explore off --frames 100");
    assert!(cut.status == 0 && cut.stdout.contains("the key script goes on"), "{}", cut.stdout);
}

#[test]
fn only_check_minds_a_bad_contract() {
    let project = Project::game("zx48", " jr $ ;@param speed");
    assert_eq!(project.takt80("build main.asm --raw=out.bin --msg=war").stderr, "");
    let run = project.takt80("run main.asm --frames 1");
    assert!(run.status == 0 && run.stderr.starts_with("warning"), "{}", run.stderr);
}

#[test]
fn a_misspelt_dialect_stops_a_build() {
    assert_eq!(Project::new(";@ dialect sjasm\n nop").takt80("build main.asm --raw=out.bin").status, 1);
}

#[test]
fn a_contract_after_another_comment_counts() {
    Project::game("zx48", " xor a ; it's zero ;@ assert a == 77\r\n jr $").expect("assert", "failed");
}

#[test]
fn arguments_and_counters_are_substituted() {
    let source = " macro is time\n nop ;@ assert a == time + n\n endm\n ld a,5\n dup 3,n\n is 5\n inc a\n edup\n jr $";
    let report = Project::game("z80", source).json("check main.asm");
    assert_eq!((&report["passed"], report["contracts"].as_array().unwrap().len()), (&true.into(), 3));
}

#[test]
fn a_contract_does_not_make_a_label_used() {
    let project = Project::game("z80", " nop ;@ assert extra != 1\n jr $\nextra:\n ifused extra\n assert 0\n endif");
    project.expect("assert", "measured");
}

#[test]
fn on_chooses_targets_by_what_their_settings_come_to() {
    let project =
        Project::game("zx48, next", " nop ;@ assert 1; assert 0 on next:mhz=28; assert 2 == 3 on next:mhz=7\n jr $");
    let report = project.json("check main.asm");
    let rows =
        report["contracts"].as_array().unwrap().iter().map(|row| format!("{} {}", row["target"], row["verdict"]));
    assert_eq!(
        rows.collect::<Vec<_>>(),
        [r#""zx48" "measured""#, r#""next" "measured""#, r#""next" "failed""#, r#""zx48" "unknown""#]
    );
}

#[test]
fn conditions_read_flags_alternate_registers_and_memory() {
    let source = " ld bc,$1234 : exx : ld hl,word : xor a
 jr $ ;@ assert bc' == $1234 && zf && !cf && {hl} == $5678 && {b hl+1} == $56
word: dw $5678";
    Project::game("z80", source).expect("assert", "measured");
}

#[test]
fn dezogs_comments_are_contracts() {
    let project = |code| {
        Project::game("z80", &format!("{code}\n jr $ ; ASSERTION b@(guard+2) == 7\nguard: dw 0 ; WPMEM, 2, w\n db 7"))
    };
    project(" ld a,(guard)").expect("WPMEM", "measured");
    project(" ld a,(guard)").expect("ASSERTION", "measured");
    project(" ld (guard+1),a").expect("WPMEM", "failed");
    project(" ld (guard+2),a").expect("ASSERTION", "failed");
}

#[test]
fn a_sweep_finds_the_one_input_that_breaks_an_expectation() {
    let source = " jr $\n;@ given b = 0..255, (cell) = -2..2\n;@ expect a == b\nwork: ld a,(cell) : add a,b : cp 254 : ld a,b : ret nz
 inc b : ret nz : ld b,a : ret\ncell: db 0";
    let project = Project::game("z80", source);
    let failure = project.expect("expect", "failed");
    assert!(says(&failure, "b = 0, (cell) = -2"), "{failure}");
    let replay = project.takt80(&failure["replay"].as_str().unwrap()["takt80 ".len()..].replace('\'', ""));
    assert!(replay.status == 0 && replay.stdout.contains("inc b"), "{}", replay.stderr);
}

#[test]
fn an_input_that_hangs_fails_the_sweep() {
    let source = " jr $\n;@ given a = 0..3\nwork: cp 2 : jr z,work : ret";
    assert!(says(&Project::game("z80", source).expect("given", "failed"), "a = 2"));
}

#[test]
fn a_run_that_breaks_down_fails_the_check() {
    for (ending, message) in
        [(" call $0D6B", "--rom"), (" halt", "interrupts off"), (" jr $\n;@ from late\nlate: nop", "was not reached")]
    {
        let project = Project::game("zx48", &format!(" nop ;@ assert 1\n{ending}"));
        assert!(says(&project.expect("the run", "failed"), message));
        project.expect("assert", "unknown");
    }
}

#[test]
fn keys_lead_past_a_menu() {
    let main = ";@ keys \"keys.txt\"\n;@ from main\nmenu: ld a,$7F : in a,(254) : rra : jr c,menu\nmain: ei\n halt ;@ every 1 frame\n jr main";
    let project = Project::game("zx48", main);
    project.write("keys.txt", "150 space\n");
    project.expect("every", "proved");
}

#[test]
fn a_picture_must_match_in_every_pixel() {
    let source = |colour| {
        format!(
            ";@ target zx48\n;@ picture \"shot.png\" after 3 frames\n org $8000\nstart: ld a,{colour} : ld ($5800),a : jr $"
        )
    };
    let project = Project::new(&source(8));
    project.expect("picture", "unknown");
    project.takt80("run main.asm --frames 3 --png shot.png");
    project.expect("picture", "measured");
    project.write("main.asm", &source(16));
    assert!(says(&project.expect("picture", "failed"), "64 pixels"));
}
