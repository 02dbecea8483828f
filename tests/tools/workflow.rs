use crate::project::Project;

const WORKFLOW: &str = ".github/workflows/takt80.yml";
const GAME: &str = " org $8000\nstart: ei\n halt ;@ every 1 frame\n ld bc,ROUNDS\n.next: dec bc : ld a,b : or c : jr nz,.next\n jr start";

#[test]
fn its_check_has_the_flags_and_fails_on_a_dropped_frame() {
    for (rounds, passes) in [(100, true), (4000, false)] {
        let project = Project::with(&[("it's #1/game.asm", GAME)]);
        let mut command = project.command(&format!("workflow --target zx48 -D ROUNDS={rounds}"));
        assert!(command.arg("it's #1/game.asm").output().unwrap().status.success());
        let text = project.text(WORKFLOW);
        assert!(text.contains("skoolkit"), "{text}");
        let words = shlex::split(text.lines().last().unwrap()).unwrap();
        let check = project.command("").args(&words[1..]).output().unwrap();
        assert_eq!(check.status.success(), passes);
        assert_eq!(String::from_utf8(check.stdout).unwrap().contains("::error"), !passes);
    }
}

#[test]
fn what_cannot_work_in_ci_is_refused() {
    let project = Project::with(&[("game.asm", GAME)]);
    assert!(project.fails(1, "workflow game.asm -D ROUNDS=1").contains("names no machine"));
    assert!(project.fails(2, "workflow ../game.asm").contains("top folder"));
    assert!(project.fails(2, "workflow game.asm --target zx48 -D ROUNDS=1 -D X=${{x}}").contains("cannot hold"));
    assert_eq!(project.names(), ["game.asm"]);
}

#[test]
fn a_workflow_that_is_there_is_kept() {
    let project = Project::with(&[("game.asm", GAME), (WORKFLOW, "mine")]);
    assert!(project.fails(1, "workflow game.asm --target zx48 -D ROUNDS=1").contains("already exists"));
    assert_eq!(project.text(WORKFLOW), "mine");
}
