//! The macro library, which sources include as `<takt80/NAME.asm>`.
//!
//! Invariant: it is the last place searched, so a user's own copy wins, and it is never a dependency of a build.

use std::path::{Path, PathBuf};

use super::diagnostics::suggestions::nearest;

/// The folder that sources name the library by.
pub const FOLDER: &str = "takt80";

macro_rules! embed {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../macros/", $name)))),*]
    };
}

/// Each file's name and text.
pub const FILES: &[(&str, &str)] = embed!("ay.asm" "beatmap.asm" "cpc.asm" "delay.asm" "im2.asm" "next.asm" "ondra.asm" "plus.asm" "stack.asm" "zx.asm" "zx0.asm");

/// The file that `name` means in a source that lies in the folder `beside`. The library's own files name each other
/// without the folder.
pub(super) fn find(beside: &Path, name: &str) -> Option<(PathBuf, &'static [u8])> {
    let wanted = match name.split_once('/') {
        Some((folder, file)) if folder.eq_ignore_ascii_case(FOLDER) => file,
        None if is_inside(beside) => name,
        _ => return None,
    };
    let (name, text) = FILES.iter().find(|file| file.0.eq_ignore_ascii_case(wanted))?;
    Some((Path::new(SHOWN_FOLDER).join(name), text.as_bytes()))
}

/// How messages and listings name the folder. The brackets tell it from one on a disk.
const SHOWN_FOLDER: &str = "<takt80>";

pub(super) fn is_inside(folder: &Path) -> bool {
    folder == Path::new(SHOWN_FOLDER)
}

/// Help for a name that was found nowhere, if it seems meant for the library.
pub(super) fn suggestion(name: &str) -> Option<String> {
    let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
    let names = || FILES.iter().map(|file| file.0);
    let exact = names().find(|&name| name == file);
    if exact.is_none() && !folder.eq_ignore_ascii_case(FOLDER) {
        return None;
    }
    let near = nearest(stem(file), names().map(stem)).unwrap_or(stem(file));
    Some(match exact.or_else(|| names().find(|&name| stem(name) == near)) {
        Some(name) => format!("did you mean `<{FOLDER}/{name}>`?"),
        None => format!("the library has {}", names().collect::<Vec<_>>().join(", ")),
    })
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |parts| parts.0)
}
