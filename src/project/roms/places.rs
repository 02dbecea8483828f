//! Where takt80 keeps ROMs, and where other programs install theirs.

use std::path::{Path, PathBuf};

/// Under each of the folders in which systems keep programs' data.
const UNDER_SHARE: &[&str] =
    &["fuse", "spectrum-roms", "zesarux", "caprice32", "games/caprice32", "mame/roms", "games/mame/roms"];
const SHARES: &[&str] = &["/usr/share", "/usr/local/share", "/opt/homebrew/share", "/opt/local/share"];

const UNDER_HOME: &[&str] = &[
    ".fuse",
    ".config/fuse-emulator",
    ".zesarux",
    "zesarux",
    ".cap32",
    "caprice32/rom",
    ".mame/roms",
    "mame/roms",
    "Library/Application Support/mame/roms",
    "Library/Python/*/lib/python/site-packages/skoolkit/resources",
    ".local/share/pipx/venvs/skoolkit/lib/*/site-packages/skoolkit/resources",
    ".local/pipx/venvs/skoolkit/lib/*/site-packages/skoolkit/resources",
    ".local/share/uv/tools/skoolkit/lib/*/site-packages/skoolkit/resources",
];

const APPLICATIONS: &[&str] = &[
    "/Applications/Fuse.app/Contents/Resources",
    "/Applications/ZEsarUX.app/Contents/Resources",
    "/snap/caprice32/current/usr/local/share/caprice32",
    "/var/lib/flatpak/app/net.sf.fuse_emulator/current/active/files/share/fuse",
];

/// Under a Python's own prefix.
const UNDER_PYTHON: &[&str] = &[
    "lib/*/site-packages/skoolkit/resources",
    "lib/*/dist-packages/skoolkit/resources",
    "Lib/site-packages/skoolkit/resources",
];

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The folder that the user has named.
pub fn named_folder() -> Option<PathBuf> {
    variable("TAKT80_ROMS")
}

/// The one folder from which runs take their ROMs. `None` if TAKT80_ROMS is set to nothing, which asks for no ROMs.
pub fn own_folder() -> Option<PathBuf> {
    if std::env::var_os("TAKT80_ROMS").is_some() {
        return named_folder();
    }
    let data = || {
        variable("XDG_DATA_HOME")
            .or_else(|| variable("APPDATA"))
            .or_else(|| Some(std::env::home_dir()?.join(".local/share")))
    };
    Some(data()?.join("takt80").join("roms"))
}

/// Those that exist, of the folders of Fuse, SkoolKit, ZEsarUX, MAME and Caprice32.
pub fn other_folders() -> Vec<PathBuf> {
    let home = std::env::home_dir();
    let shares = SHARES.iter().map(PathBuf::from).chain(home.iter().map(|home| home.join(".local/share")));
    // A Python's prefix is the folder above its programs.
    let programs: Vec<_> = std::env::var_os("PATH").iter().flat_map(std::env::split_paths).collect();
    let prefixes = programs.iter().filter_map(|folder| folder.parent()).map(PathBuf::from);
    let prefixes = prefixes.chain(home.iter().map(|home| home.join(".local"))).chain(variable("VIRTUAL_ENV"));
    let windows = ["ProgramFiles", "ProgramFiles(x86)"].into_iter().filter_map(variable);

    let mut folders: Vec<_> = APPLICATIONS.iter().map(PathBuf::from).collect();
    folders.extend(shares.flat_map(|share| under(&share, UNDER_SHARE)));
    folders.extend(home.iter().flat_map(|home| under(home, UNDER_HOME)));
    folders.extend(prefixes.flat_map(|prefix| under(&prefix, UNDER_PYTHON)));
    folders.extend(windows.flat_map(|programs| under(&programs, &["Fuse/roms", "ZEsarUX", "Caprice32/rom"])));
    folders.retain(|folder| folder.is_dir());
    folders
}

/// A `*` stands for any one name.
fn under(base: &Path, patterns: &[&str]) -> Vec<PathBuf> {
    let expand = |pattern: &&str| match pattern.split_once("/*/") {
        None => vec![base.join(pattern)],
        Some((before, after)) => super::entries(&base.join(before)).iter().map(|entry| entry.join(after)).collect(),
    };
    patterns.iter().flat_map(expand).collect()
}
