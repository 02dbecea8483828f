//! `takt80 roms`: which ROMs runs have, which lie elsewhere on this computer, and where to get the rest.
//!
//! Invariant: it downloads nothing, and replaces no file.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Failure, output};
use crate::project::roms::{self, Collection, KNOWN, Known};

#[derive(clap::Args)]
pub struct Arguments {
    /// More folders or files to search, beside those of Fuse, SkoolKit, ZEsarUX, MAME and Caprice32
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Copy what is found into the folder that runs use: the one that TAKT80_ROMS names, or else takt80's own
    #[arg(long)]
    install: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

enum State {
    InUse(PathBuf),
    Found(PathBuf),
    Missing,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    if let Some(absent) = arguments.folders.iter().find(|folder| !folder.exists()) {
        return Err(Failure::input(format!("cannot search {}: it does not exist", absent.display())));
    }
    let folder =
        roms::own_folder().ok_or_else(|| Failure::input("runs have no folder for ROMs; let TAKT80_ROMS name one"))?;
    let mut own = Collection::default();
    own.search(&folder);
    let mut others = Collection::default();
    super::progress::show("searching", |_| {
        for other in arguments.folders.iter().chain(&roms::other_folders()) {
            others.search(other);
        }
    });
    let mut states = Vec::new();
    for known in KNOWN {
        let named = roms::named_in(&folder, known.files).map(|paths| paths[0].clone());
        let in_use = named.or_else(|| own.files(known).map(|files| files[0].path.into()));
        states.push(match (in_use, others.files(known)) {
            (Some(path), _) => State::InUse(path),
            (None, Some(files)) if arguments.install => State::InUse(install(&folder, &files)?),
            (None, Some(files)) => State::Found(files[0].path.into()),
            (None, None) => State::Missing,
        });
    }
    let rows = KNOWN.iter().zip(&states);
    if arguments.json {
        let roms: Vec<_> = rows.map(|(known, state)| json_entry(known, state)).collect();
        return output::print(format!("{}\n", json!({ "folder": folder.to_string_lossy(), "roms": roms })));
    }
    let mut text = format!("Runs take their ROMs from {}\n\n", folder.display());
    for (known, state) in rows {
        let (word, detail) = state.describe();
        text += &format!("{word:<8} {} ({})\n", known.title, known.files.join(", "));
        text += &format!("{:<8} {}\n", "", detail.map_or(known.source.into(), |path| path.display().to_string()));
    }
    if states.iter().any(|state| matches!(state, State::Found(_))) {
        text += "\nRuns do not use those that are only found. To copy them, give the same command with --install.\n";
    }
    output::print(text)
}

/// Gives the path of the first.
fn install(folder: &Path, files: &[roms::Found]) -> Result<PathBuf, Failure> {
    std::fs::create_dir_all(folder)
        .map_err(|error| Failure::input(format!("cannot make {}: {error}", folder.display())))?;
    let paths: Vec<_> = files.iter().map(|file| folder.join(file.name)).collect();
    let new = paths.iter().zip(files).filter(|(path, _)| path.symlink_metadata().is_err());
    output::write_all(new.map(|(path, file)| (path.as_path(), &file.bytes[..])))?;
    Ok(paths[0].clone())
}

fn json_entry(known: &Known, state: &State) -> serde_json::Value {
    let (word, path) = state.describe();
    let path = path.map(Path::to_string_lossy);
    json!({ "title": known.title, "files": known.files, "state": word, "path": path, "source": known.source })
}

impl State {
    fn describe(&self) -> (&'static str, Option<&Path>) {
        match self {
            Self::InUse(path) => ("in use", Some(path)),
            Self::Found(path) => ("found", Some(path)),
            Self::Missing => ("missing", None),
        }
    }
}
