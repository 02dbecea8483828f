//! The files that the manual's commands name.

use std::path::Path;

use super::ROOT;
use super::page::{Page, Step};
use crate::project::Project;

#[allow(dead_code, reason = "the generators' tests use the other tunes")]
#[path = "../../generate/tunes.rs"]
mod tunes;

const FILES: &str = "tests/tools/manual/files";

pub fn fill(project: &Project, page: &Page) {
    if page.is_example() {
        return copy(page.path.parent().unwrap(), project);
    }
    copy(&Path::new(ROOT).join(FILES), project);
    let write = |name: &str, bytes: &[u8]| std::fs::write(project.path(name), bytes).unwrap();
    for folder in ["assets", "obj", "Downloads"] {
        std::fs::create_dir(project.path(folder)).unwrap();
    }
    for name in ["title.png", "level.png", "level1.png", "level2.png", "walk1.png", "walk2.png"] {
        write(name, &picture(name, page));
    }
    write("hero.png", &png(32, 16, |x, y| (4..12).contains(&(x % 16)) && (2..14).contains(&y)));
    write("ship.png", &png(16, 16, |x, y| (6..10).contains(&x) && (4..12).contains(&y)));
    write("title.scr", &[[0x55; 6144].as_slice(), &[0x38; 768]].concat());
    write("tune.pt3", &tunes::pt3(6, 0, &[&[0xB1, 4, 0xD4, tunes::NOTE, tunes::NOTE]]));
    write("tune.mod", &tunes::module(&[(0, 0, 2, 0), (4, 0, 1, 0), (8, 0, 2, 0), (16, 0, 2, 0)]));
    write("tune.wav", &tunes::wav(11_025, 1, 4.0, |time| tunes::kick(time % 0.48)));

    let words = page.steps.iter().flat_map(|step| if let Step::Run { words, .. } = step { &words[..] } else { &[] });
    let names = |wanted: &[&str]| words.clone().any(|word| wanted.contains(&&**word));
    if names(&["game.sna", "game.tzx", "game.tap", "code.bin"]) {
        project.succeeds(
            "build game.asm -o game.sna -o game.tzx -o game.tap --raw=code.bin --sld=game.sld --sym=game.sym",
        );
    }
    if names(&["game.dsk", "games.dsk"]) {
        project.succeeds("build cpc.asm -o game.dsk -o games.dsk --name pocky --sym=obj/game.noi");
    }
    if names(&["suggest"]) {
        write("game.asm", project.text("game.asm").replace(";@", ";").as_bytes());
    } else if names(&["rasm", "pasmo"]) {
        write("game.asm", project.text("portable.asm").as_bytes());
    } else if names(&["--failure"]) {
        write("game.asm", project.text("game.asm").replace("ld bc,8", "ld bc,4000").as_bytes());
    }
}

fn copy(folder: &Path, project: &Project) {
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
        std::fs::copy(entry.path(), project.path("").join(entry.file_name())).unwrap();
    }
}

/// A screen with a few squares, whose place depends on the name.
fn picture(name: &str, page: &Page) -> Vec<u8> {
    let is_for_cpc = name == "title.png" && page.path.ends_with("artwork.md");
    let (width, height) = if is_for_cpc { (320, 200) } else { (256, 192) };
    let column = name.bytes().map(u32::from).sum::<u32>() % 8 + 2;
    png(width, height, |x, y| x / 16 == column && y / 16 % 4 == 1)
}

fn png(width: u32, height: u32, is_white: impl Fn(u32, u32) -> bool) -> Vec<u8> {
    let pixels: Vec<_> = (0..width * height).map(|at| 255 * u8::from(is_white(at % width, at / width))).collect();
    let mut file = Vec::new();
    png::Encoder::new(&mut file, width, height).write_header().unwrap().write_image_data(&pixels).unwrap();
    file
}
