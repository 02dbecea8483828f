use takt80::assemble::library;
use takt80::target::Target;

use crate::rig::Example;

const WITH_SETTINGS: [&str; 9] = [
    "zx48:late",
    "zx128:late",
    "next:mhz=3.5:timing=48k:contention",
    "next:mhz=7:timing=pentagon",
    "next:mhz=14,hz=60",
    "ondra:lines=255",
    "ondra:lines=192",
    "ondra:lines=16",
    "ondra:rom=tesla",
];

fn project(target: &str) -> Example {
    let project = Example::empty();
    project.takt80(&format!("new . --target {target}"));
    project
}

/// Runs the commands of the project's own workflow and editor tasks.
fn works(project: &Example) {
    let workflow = project.text(".github/workflows/takt80.yml");
    let steps: Vec<_> = workflow.lines().filter_map(|line| line.split_once("run: takt80 ")).collect();
    assert_eq!(steps.len(), 2);
    steps.iter().for_each(|step| assert!(!project.takt80(step.1).contains("warning")));
    let tasks: serde_json::Value = serde_json::from_str(&project.text(".vscode/tasks.json")).unwrap();
    let words: Vec<_> = tasks["tasks"][0]["args"].as_array().unwrap().iter().flat_map(|word| word.as_str()).collect();
    project.takt80(&words.join(" "));
    assert!(project.text(".gitignore").lines().all(|ignored| project.path(&ignored[1..]).exists()));
}

#[test]
fn every_target_builds_and_keeps_its_contracts() {
    Target::built_in_names().chain(WITH_SETTINGS).for_each(|target| works(&project(target)));
}

#[test]
fn dezog_is_given_what_the_build_task_writes() {
    for (target, memory) in [("zx48", "ZX48K"), ("zx128", "ZX128K"), ("next", "ZXNEXT")] {
        let project = project(target);
        works(&project);
        let launch: serde_json::Value = serde_json::from_str(&project.text(".vscode/launch.json")).unwrap();
        let launch = &launch["configurations"][0];
        assert_eq!(launch["zsim"]["memoryModel"], memory);
        assert_eq!(launch["zsim"]["Z80N"], target == "next");
        for file in [&launch["load"], &launch["sjasmplus"][0]["path"]] {
            assert!(project.path(file.as_str().unwrap()).exists(), "{file}");
        }
    }
    assert!(!project("cpc464").path(".vscode/launch.json").exists());
}

#[test]
fn every_contract_notices_a_dropped_frame() {
    for target in Target::built_in_names() {
        let slow = "\nupdate: ld bc,30000\n.wait: dec bc : ld a,b : or c : jr nz,.wait\n";
        project(target).edit("main.asm", "\nupdate:", slow).breaks("1 frame", "");
    }
}

#[test]
fn something_moves_until_space_is_held() {
    for target in ["zx48", "next", "cpc464", "cpcplus", "ondra"] {
        let project = project(target);
        assert!(project.picture(20, "") != project.picture(30, ""), "{target}");
        assert!(project.picture(20, "0.. space") == project.picture(30, "0.. space"), "{target}");
    }
}

#[test]
fn a_target_file_is_copied_into_the_project() {
    let project = Example::empty();
    project.write("mine.toml", "version = 1\nname = \"mine\"\nbase = \"zx48\"\n");
    project.takt80("new . --target mine.toml:late");
    std::fs::remove_file(project.path("mine.toml")).unwrap();
    assert!(project.takt80("check main.asm").contains("mine:late"));
}

#[test]
fn nothing_is_overwritten() {
    let project = Example::empty();
    project.write(".gitignore", "mine");
    assert!(project.takt80("new .").contains("kept"));
    project.write("main.asm", "mine");
    assert!(project.attempt("new . --target next --macros").unwrap_err().contains("main.asm already exists"));
    assert_eq!([project.text(".gitignore"), project.text("main.asm")], ["mine"; 2]);
    assert!(!project.path("takt80").exists());
}

#[test]
fn a_wrong_target_makes_no_folder() {
    let project = Example::empty();
    assert!(project.attempt("new game --target zx49").unwrap_err().contains("zx48"));
    assert!(!project.path("game").exists());
}

#[test]
fn the_macros_alone_can_be_written_out() {
    let project = Example::empty();
    project.takt80("new lib --macros");
    assert!(library::FILES.iter().all(|(name, text)| project.text(&format!("lib/takt80/{name}")) == *text));
    assert!(!project.path("lib/main.asm").exists());
}
