//! The cache that outlives a build: a file for each result, in the user's cache folder.
//!
//! Invariant: a missing, unwritable or damaged cache costs time and nothing else, so its faults are not reported.

use std::env;
use std::path::PathBuf;

use super::output;
use crate::cache::{Cache, Key, MemoryCache};

/// Names another folder; if it is empty, nothing is kept on disk.
const FOLDER_VARIABLE: &str = "TAKT80_CACHE";

pub struct DiskCache {
    folder: Option<PathBuf>,
    recent: MemoryCache,
}

impl DiskCache {
    pub fn from_environment() -> Self {
        let folder =
            env::var_os(FOLDER_VARIABLE).map(PathBuf::from).or_else(|| Some(user_cache_folder()?.join("takt80")));
        Self { folder: folder.filter(|folder| !folder.as_os_str().is_empty()), recent: MemoryCache::default() }
    }

    fn path(&self, key: &Key) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(key.to_string()))
    }
}

/// A file opens with a digest of its key and value, by which damage shows.
impl Cache for DiskCache {
    fn get(&self, key: &Key) -> Option<Vec<u8>> {
        self.recent.get(key).or_else(|| {
            let file = output::disk::old_contents(&self.path(key)?).ok()??;
            let (digest, value) = file.split_first_chunk()?;
            (Key(*digest) == Key::of(&[&key.0, value])).then(|| value.to_vec())
        })
    }

    fn put(&self, key: &Key, value: &[u8]) {
        self.recent.put(key, value);
        if let Some(path) = self.path(key)
            && self.folder.iter().all(|folder| std::fs::create_dir_all(folder).is_ok())
        {
            let file = [&Key::of(&[&key.0, value]).0, value].concat();
            output::rewrite(&path, &file).ok();
        }
    }
}

fn user_cache_folder() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    match env::consts::OS {
        "windows" => variable("LOCALAPPDATA"),
        "macos" => Some(env::home_dir()?.join("Library/Caches")),
        _ => variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache"))),
    }
}
