//! Finds files whose names a source writes in another letter case, as sources from Windows do.
//!
//! Invariant: a folder is listed once, however many names are looked for in it.

use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;

use crate::source::Files;

/// For each folder, its names in small letters and as they are, in order.
#[derive(Default)]
pub struct Folders(HashMap<OsString, Vec<(String, OsString)>>);

impl Folders {
    /// The existing paths that differ from `name` in `folder` by letter case alone.
    pub fn matches(&mut self, files: &dyn Files, folder: &Path, name: &Path) -> Vec<PathBuf> {
        let mut paths = vec![folder.to_owned()];
        for component in name.components() {
            for folder in std::mem::take(&mut paths) {
                match component {
                    Component::Normal(wanted) => {
                        paths.extend(self.spellings(files, &folder, wanted).map(|name| folder.join(name)));
                    }
                    _ => paths.push(folder.join(component)),
                }
            }
        }
        paths
    }

    fn spellings(&mut self, files: &dyn Files, folder: &Path, wanted: &OsStr) -> impl Iterator<Item = &OsString> {
        let names = self.0.entry(folder.into()).or_insert_with(|| {
            let mut names: Vec<_> = files.list(folder).into_iter().map(|name| (lowercase(&name), name)).collect();
            names.sort_unstable();
            names
        });
        let wanted = lowercase(wanted);
        let first = names.partition_point(|name| name.0 < wanted);
        names[first..].iter().take_while(move |name| name.0 == wanted).map(|name| &name.1)
    }
}

fn lowercase(name: &OsStr) -> String {
    name.to_string_lossy().to_lowercase()
}
