//! Each reader of users' files as a function of bytes, with good files to start from.
//!
//! Invariant: a reader sees only files in memory, and neither writes a file nor starts a program.

#[path = "../../generate/aseprite.rs"]
mod aseprite;
mod assets;
mod images;
#[allow(dead_code, reason = "shared with the simulator's tests")]
#[path = "../../sim/media.rs"]
pub mod media;
mod settings;
mod sources;
#[allow(dead_code, reason = "shared with the generators' tests")]
#[path = "../../generate/tunes.rs"]
pub mod tunes;

use std::path::Path;
use std::sync::LazyLock;

use takt80::source::MemoryFiles;
use takt80::syntax::Dialect;
use takt80::target::Target;

/// Files, each with its kind. That is its name, unless the reader says otherwise.
pub type Seeds = Vec<(&'static str, Vec<u8>)>;
pub type Outcome = Result<(), String>;

pub struct Reader {
    pub name: &'static str,
    pub read: fn(&str, &[u8]) -> Outcome,
    pub seeds: fn() -> Seeds,
}

pub const READERS: &[Reader] = &[
    reader("takt80", |kind, file| sources::read(Dialect::Takt80, kind, file), sources::own),
    reader("sjasmplus", |kind, file| sources::read(Dialect::Sjasmplus, kind, file), sources::own),
    reader("rasm", |kind, file| sources::read(Dialect::Rasm, kind, file), sources::rasm),
    reader("pasmo", |kind, file| sources::read(Dialect::Pasmo, kind, file), sources::pasmo),
    reader("contracts", sources::read_contracts, sources::contracts),
    reader("checks", sources::read_and_check, sources::games),
    reader("included", sources::read_included, sources::included),
    reader("built", sources::read_with_host, sources::built),
    reader("tapes", images::read_tape, images::tapes),
    reader("snapshots", images::read, images::snapshots),
    reader("discs", images::read_disc, images::discs),
    reader("executables", images::read, images::executables),
    reader("recordings", images::read, images::recordings),
    reader("code", images::read_code, images::code),
    reader("zx0", images::read_zx0, images::zx0),
    reader("pictures", assets::read_picture, assets::pictures),
    reader("maps", assets::read_map, assets::maps),
    reader("music", assets::read_music, assets::music),
    reader("palettes", assets::read_palette, assets::palettes),
    reader("keys", settings::read_keys, settings::keys),
    reader("symbols", settings::read_symbols, settings::symbols),
    reader("targets", settings::read_target, settings::targets),
    reader("baselines", settings::read_baseline, settings::baselines),
    reader("player", settings::read_request, settings::requests),
];

const fn reader(name: &'static str, read: fn(&str, &[u8]) -> Outcome, seeds: fn() -> Seeds) -> Reader {
    Reader { name, read, seeds }
}

impl Reader {
    /// Panics unless the file is read, or is refused in words.
    pub fn check(&self, kind: &str, file: &[u8]) {
        if let Err(message) = (self.read)(kind, file) {
            assert!(message.contains(char::is_alphabetic), "the refusal `{message}` has no cause");
        }
    }
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

/// Parsing a target would take longer than most readers do.
fn target(name: &str) -> &'static Target {
    static ALL: LazyLock<Vec<Target>> = LazyLock::new(|| {
        Target::built_in_names().map(|name| Target::load(name, &MemoryFiles::default()).unwrap()).collect()
    });
    ALL.iter().find(|target| target.name() == name).unwrap()
}

/// The names and contents of the files in one of the repository's folders, in a fixed order.
fn files_in(folder: &str) -> Vec<(String, Vec<u8>)> {
    let entries = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap().flatten();
    let mut files: Vec<_> = entries
        .filter_map(|entry| Some((entry.file_name().into_string().ok()?, std::fs::read(entry.path()).ok()?)))
        .collect();
    files.sort();
    files
}
