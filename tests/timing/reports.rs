//! The formats of `check`, its baseline, and the example.

use crate::project::Project;

fn timed(nops: u32) -> String {
    format!(
        ";@ target z80\n;@ time <= 50 ; expect (a & 1) < '%'\n;@ given a = 0..3\nwork: dup {nops} : nop : edup\n ret\n"
    )
}

#[test]
fn the_text_gives_figures_margins_and_a_replay() {
    insta::assert_snapshot!(Project::new(&timed(11)).takt80("check main.asm --verbose").stdout, @r"
    z80: not run, as the file has no entry
      failed    main.asm:2  time <= 50 [work]
                54 T, 4 T too slow
                calling work with a = 0
                54 T: a = 0..3
                assumes `given a = 0..3` (main.asm:3); no stray pointer patches it; SP = $FFFE, I = $00, paging and speed as at the start
                replay: takt80 run main.asm --target z80 --from work --set a=0 --at 0 --limit 54 --trace
      measured  main.asm:2  expect (a & 1) < '%' [work]
                true 4 times
      measured  main.asm:3  given a = 0..3 [work]
                4 combinations, and 0 real calls within them

    FAILED on 1 target: 2 measured, 1 failed
    ");
}

#[test]
fn what_holds_takes_one_line_or_is_only_counted() {
    // Ten NOPs and a RET take 50 T.
    insta::assert_snapshot!(Project::new(&timed(10)).takt80("check main.asm").stdout, @r"
    z80: not run, as the file has no entry
      proved    main.asm:2  time <= 50: 50 T, margin 0 T
      measured  expect (1), given (1)

    passed on 1 target: 1 proved, 2 measured (--verbose gives the details, and what each proof assumes)
    ");
    let failed = Project::new(&timed(11)).takt80("check main.asm").stdout;
    assert!(failed.contains("replay: takt80 run"), "a failure keeps its details: {failed}");
}

#[test]
fn junit_is_well_formed() {
    let xml = Project::new(&timed(11)).takt80("check main.asm --format junit").stdout;
    let document = roxmltree::Document::parse(&xml).unwrap();
    let named = |tag| document.descendants().filter(move |node| node.has_tag_name(tag));
    assert_eq!(named("failure").count(), 1);
    assert_eq!(named("testcase").nth(1).unwrap().attribute("name"), Some("main.asm:2 expect (a & 1) < '%' [work]"));
}

#[test]
fn github_gets_one_annotation_for_each_failure() {
    let outcome = Project::new(&timed(11)).takt80("check main.asm --format github");
    let annotations: Vec<_> = outcome.stdout.lines().filter(|line| line.contains("::")).collect();
    assert!(
        matches!(annotations[..], [only] if only.starts_with("::error file=main.asm,line=2,title=time <= 50 [work] on z80::failed: 54 T"))
    );
    assert_eq!(outcome.status, 1);
}

#[test]
fn a_baseline_shows_regressions_and_can_fail_on_them() {
    let project = Project::new(&timed(5));
    assert_eq!(project.takt80("check main.asm --baseline old.json --fail-on-regression").status, 1);
    assert_eq!(project.takt80("check main.asm --baseline old.json").status, 0);
    project.write("main.asm", &format!("\n\n{}", timed(7)));
    let shown = project.takt80("check main.asm --baseline old.json");
    assert!(shown.status == 0 && shown.stdout.contains("8 T worse than the baseline"), "{}", shown.stdout);
    let status = |options| project.takt80(&format!("check main.asm --baseline old.json {options}")).status;
    assert_eq!(
        ["--fail-on-regression=7", "--fail-on-regression=8", "--update-baseline", "--fail-on-regression"].map(status),
        [1, 0, 0, 0]
    );
}

#[test]
fn a_figure_that_has_gone_from_a_baseline_is_not_dropped_in_silence() {
    let project = Project::new(&timed(5));
    project.takt80("check main.asm --baseline old.json");
    project.write("main.asm", &timed(5).replace("work", "draw"));
    let shown = project.takt80("check main.asm --baseline old.json");
    assert!(shown.status == 0 && shown.stdout.contains("time [work]`, which has gone"), "{}", shown.stdout);
    let status = |options| project.takt80(&format!("check main.asm --baseline old.json {options}")).status;
    assert_eq!(["--fail-on-regression", "--update-baseline", "--fail-on-regression"].map(status), [1, 0, 0]);
}

#[test]
fn a_baseline_that_has_lost_a_number_is_said_to_lack_it() {
    let project = Project::new(&timed(5));
    let figure = r#""z80 main.asm time [work]": {"verdict": "proved", "min": 34, "max": null, "margin": 16}"#;
    project.write("old.json", &format!(r#"{{"version": 1, "figures": {{{figure}}}}}"#));
    assert!(project.takt80("check main.asm --baseline old.json").stdout.contains("which lacks 1 figure"));
}

#[test]
fn a_source_that_does_not_assemble_is_reported_in_each_format() {
    let project = Project::new(" nop\n ld a,nothing\n");
    let report = |format| project.takt80(&format!("check main.asm --format {format}")).stdout;
    assert!(report("github").starts_with("::error file=main.asm,line=2,"), "{}", report("github"));
    assert!(roxmltree::Document::parse(&report("junit")).unwrap().descendants().any(|node| node.has_tag_name("error")));
    assert_eq!(project.json("check main.asm")["passed"], false);
}

#[test]
fn other_json_is_not_taken_for_a_baseline() {
    let project = Project::new(&timed(5));
    project.write("other.json", r#"{"version": 1, "name": "game"}"#);
    assert_eq!(project.takt80("check main.asm --baseline other.json --update-baseline").status, 1);
    assert_eq!(project.read("other.json"), br#"{"version": 1, "name": "game"}"#);
}

#[test]
fn each_call_of_a_macro_has_its_own_name_in_junit() {
    let project = Project::game(
        "z80",
        " macro small n\n ld a,n\n nop ;@ assert a < 9\n endm\n small 1 : small 50 : small 2\n jr $",
    );
    let xml = project.takt80("check main.asm --format junit").stdout;
    let document = roxmltree::Document::parse(&xml).unwrap();
    let names: std::collections::HashSet<_> = document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"))
        .map(|case| case.attribute("name"))
        .collect();
    assert_eq!(names.len(), 3);
}

#[test]
fn a_baseline_of_version_1_stays_readable() {
    let project = Project::new(&timed(5));
    let figure = r#""z80 main.asm time [work]": {"verdict": "proved", "min": 34, "max": 34, "margin": 16, "later": 1}"#;
    project.write("old.json", &format!("\u{FEFF}{{\"version\": 1, \"figures\": {{{figure}}}}}\r\n"));
    assert!(project.takt80("check main.asm --baseline old.json").stdout.contains("4 T better"));
    project.write("old.json", r#"{"version": 2}"#);
    assert!(project.takt80("check main.asm --baseline old.json --update-baseline").stderr.contains("version 2"));
}

#[test]
fn a_proved_lap_shows_the_margin_of_its_longest_path() {
    // No run takes the long way, as the byte outside the image is 0.
    let project = Project::game(
        "zx48",
        "main: ei : halt ;@ every 1 frame\n ld a,($C000) : or a : jr z,main : ld b,0 : djnz $ : jr main",
    );
    let verdict = project.expect("every", "proved");
    let (_, proof) = verdict["summary"].as_str().unwrap().split_once("; ").unwrap();
    assert!(proof.starts_with("on any path") && project.takt80("check main.asm --explore off").stdout.contains(proof));
}

#[test]
fn laps_are_not_judged_on_a_machine_that_nobody_chose() {
    // It takes 1314 T with no contention, and more on a Spectrum.
    let project = Project::new(" org $4000\nstart: ld b,100 : djnz $\n jr start ;@ lap <= 1400\n");
    let unnamed = project.takt80("check main.asm");
    assert!(unnamed.status == 1 && unnamed.stderr.contains("names no machine"), "{}", unnamed.stderr);
    assert_eq!(
        ["z80", "zx48"].map(|target| project.takt80(&format!("check main.asm --target {target}")).status),
        [0, 1]
    );
}

#[test]
fn a_tape_that_pages_late_does_not_pass_on_a_48k_by_default() {
    let project = Project::new(
        " device zxspectrum48 : org $8000\nstart: ld sp,$BF00 : ei : ld b,200\n.wait: halt : djnz .wait\n ld bc,$7FFD : ld a,17 : out (c),a\nmain: halt : jr main\n",
    );
    project.write("budgets.con", "from main\nmain: every 1 frame\n");
    assert_eq!(project.takt80("build main.asm -o game.tap --sym=game.sym").status, 0);
    let check =
        |target: &str| project.takt80(&format!("check game.tap --sym game.sym --contracts budgets.con{target}"));
    assert!(check("").status == 1 && check("").stdout.contains("--target zx128"), "{}", check("").stderr);
    assert_eq!([" --target zx128", " --target zx48"].map(|target| check(target).status), [0, 0]);
}
