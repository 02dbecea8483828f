//! `time` for a whole program: its list, and the obstacles with their annotations.

use crate::project::Project;

/// Two routines that search memory of which nothing is known. `hot` is called twice as often, and has two such loops.
const GAME: &str = " ld hl,$0101 : ld ($A000),hl : ld ($A010),hl : ld ($A012),hl
main: call cold : call hot : call hot : jr main
cold: ld hl,$A000\n.next: ld a,(hl) : inc hl : or a\n jr nz,.next\n ret
hot: ld hl,$A010\n.next: ld a,(hl) : inc hl : or a\n jr nz,.next\n call .local
.more: ld a,(hl) : inc hl : or a\n jr nz,.more\n ret\n.local: ret\nunused: ret";

#[test]
fn the_list_is_of_the_routines_that_are_called() {
    let report = Project::game("z80", GAME).json("time main.asm");
    let names: Vec<_> = report.as_array().unwrap().iter().map(|row| row["routine"].as_str().unwrap()).collect();
    assert_eq!(names, ["cold", "hot", "hot.local"]);
}

#[test]
fn all_obstacles_are_shown_the_hottest_first_each_with_its_annotation() {
    let text = Project::game("z80", GAME).takt80("time main.asm").stdout;
    let place = |bound: &str| text.find(&format!("the runs suggest `;@ loop {bound}`")).expect(&text);
    assert!(place("1..5") < place("1..3") && place("1") < place("1..3"), "{text}");
}

#[test]
fn the_suggested_annotations_give_a_proof() {
    let project = Project::game("z80", GAME);
    let mut lines: Vec<_> = String::from_utf8(project.read("main.asm")).unwrap().lines().map(str::to_owned).collect();
    for obstacle in project.json("time main.asm hot")["obstacles"].as_array().unwrap() {
        let [source, text] = ["source", "text"].map(|key| obstacle["annotation"][key].as_str().unwrap());
        lines[source["main.asm:".len()..].parse::<usize>().unwrap() - 1] += &format!(" ;@ {text}");
    }
    project.write("main.asm", &lines.join("\n"));
    assert_eq!(project.json("time main.asm hot")["verdict"], "proved");
}
