//! The command that `check` gives with a failure.

use crate::project::Project;

const SOURCE: &str = " org $8000\nstart: ei\n halt ;@ every 1 frame; spare >= LIMIT\n jr start\n";

#[test]
fn it_keeps_the_options_of_the_program_and_machine_and_drops_those_of_the_report() {
    let project = Project::with(&[("main.asm", SOURCE), ("play.keys", "0.. space")]);
    let options = "--keys=play.keys --json -DLIMIT=69000 --frames=3 --set a=-1 --target zx48 -Ilib --syntax=ab";
    let output = project.command(&format!("check main.asm {options}")).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    let replay = report.split('"').find_map(|text| text.strip_prefix("takt80 run ")).expect("there is a replay");
    let kept = "main.asm -D LIMIT=69000 -I lib --syntax ab --keys play.keys --target zx48 --set a=-1 --halt-phase ";
    assert!(replay.starts_with(kept), "{replay}");
    assert!(String::from_utf8(project.succeeds(&format!("run {replay}"))).unwrap().contains("halt"));
}
