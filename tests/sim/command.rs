//! `takt80 run` and `takt80 targets`, as a user types them.

use serde_json::Value;

use crate::folder::Folder;

const GAME: &str = " device zxspectrum128
 org $8000
start: ld a,(lives)
 out ($FE),a
lap: inc hl
 jr lap
lives: db 2
font: ld a,($3D00)
 jr $
 slot 3 : page 4 : org $C000
far: ld a,(secret)
 jp lap
secret: db 44
 page 0
";

struct Project(Folder);

impl Project {
    fn new() -> Self {
        let mut folder = Folder::new().with("game.asm", GAME);
        folder.roms = folder.path().into();
        Self(folder)
    }

    fn takt80(&self, line: &str) -> (i32, String) {
        self.0.takt80(line)
    }

    fn json(&self, options: &str) -> Value {
        let (status, text) = self.takt80(&format!("run game.asm --json {options}"));
        assert_eq!(status, 0, "{text}");
        serde_json::from_str(&text).unwrap()
    }

    fn file(&self, name: &str) -> Vec<u8> {
        self.0.file(name)
    }
}

#[test]
fn a_run_reports_its_time_and_registers() {
    let report = Project::new().json("--until lap --set hl=lives+1 --set (lives)=5");
    assert_eq!(
        [&report["t"], &report["frames"], &report["registers"]["a"], &report["registers"]["hl"]],
        [24, 0, 5, 0x8009]
    );
}

#[test]
fn a_run_from_a_label_to_itself_makes_one_lap() {
    assert_eq!(Project::new().json("--from lap --until lap --at 70900")["t"], 18);
}

#[test]
fn a_label_in_another_page_is_paged_in() {
    let project = Project::new();
    assert_eq!(project.json("--from far --until lap")["registers"]["a"], 44);
    assert_eq!(project.json("--set secret=45 --from far --until lap")["registers"]["a"], 45);
}

#[test]
fn not_reaching_the_address_is_an_error_and_writes_nothing() {
    let project = Project::new();
    let (status, message) = project.takt80("run game.asm --until font --limit 1000 --dump ram.bin");
    assert_eq!(status, 1);
    assert!(message.contains("`font` was not reached in 1002 T"), "{message}");
    assert!(!project.0.path().join("ram.bin").exists());
}

#[test]
fn a_missing_rom_is_reported_with_its_line_and_found_in_the_folder() {
    let project = Project::new();
    let (status, message) = project.takt80("run game.asm --from font");
    assert!(status == 1 && message.contains("game.asm:8: ") && message.contains("--rom"), "{message}");
    for name in ["128-0.ROM", "128-1.rom"] {
        std::fs::write(project.0.path().join(name), [7; 0x4000]).unwrap();
    }
    assert_eq!(project.json("--from font --frames 1")["registers"]["a"], 7);
}

#[test]
fn wrong_options_end_with_status_2() {
    let project = Project::new();
    for options in ["--at 70908", "--set a=256", "--set nothing", "--frames 0", "--halt-phase 4"] {
        assert_eq!(project.takt80(&format!("run game.asm {options}")).0, 2, "{options}");
    }
}

#[test]
fn pictures_and_memory_are_saved() {
    let project = Project::new();
    project.json("--frames 3 --png last.png --apng all.png --dump ram.bin");
    project.json("--until lap --png still.png");
    assert_eq!((project.file("ram.bin").len(), project.file("ram.bin")[0x8008]), (0x10000, 2));
    for (name, frames) in [("last.png", None), ("still.png", None), ("all.png", Some(3))] {
        let mut png = png::Decoder::new(std::io::Cursor::new(project.file(name))).read_info().unwrap();
        assert_eq!(
            (png.info().size(), png.info().animation_control.map(|control| control.num_frames)),
            ((352, 288), frames)
        );
        let mut pixels = vec![0; 352 * 288 * 3];
        png.next_frame(&mut pixels).unwrap();
        assert_eq!(pixels[..3], [0xD7, 0, 0], "{name} has a red border");
    }
}

#[test]
fn the_trace_gives_time_beam_and_source() {
    let (_, trace) = Project::new().takt80("run game.asm --until lap --at 14362 --trace");
    let lines: Vec<_> =
        trace.lines().take(3).map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        lines[1..],
        ["0 0 14362 0 0 $8000 ld a,($8008) game.asm:3", "13 0 14375 0 13 $8003 out ($FE),a game.asm:4"]
    );
}

#[test]
fn targets_lists_a_users_own_file() {
    let project = Project::new();
    std::fs::write(project.0.path().join("tall.toml"), "version = 1\nname = 'tall'\nbase = 'zx48'\ntiming.lines = 320")
        .unwrap();
    let (_, listing) = project.takt80("targets tall.toml ondra:lines=192");
    let rows: Vec<Vec<_>> = listing.lines().skip(1).map(|line| line.split_whitespace().take(7).collect()).collect();
    assert_eq!(rows[0], ["tall", "3.5", "48.83", "224", "320", "71680", "71680"]);
    assert_eq!(rows[1], ["ondra:lines=192", "2", "50.08", "128", "312", "39936", "15232"]);
}
