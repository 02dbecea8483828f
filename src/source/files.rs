//! The one way in which the library reads files, so that tests and editors can supply their own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

pub trait Files {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// The names in a folder; none if there is no such folder.
    fn list(&self, folder: &Path) -> Vec<OsString>;
}

const SIZE_LIMIT: u64 = 256 << 20;

/// The real file system.
pub struct Disk;

impl Disk {
    /// Reads to the end, unless there is more than any input may have.
    pub(crate) fn read_stream(stream: impl Read, likely_size: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(likely_size.min(SIZE_LIMIT) as usize + 1);
        if stream.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)? as u64 > SIZE_LIMIT {
            return Err(io::Error::other(format!("it is over the limit of {} MiB", SIZE_LIMIT >> 20)));
        }
        Ok(bytes)
    }
}

impl Files for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = std::fs::File::open(path)?;
        Self::read_stream(&file, file.metadata()?.len())
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
    }
}

/// Files held in memory.
#[derive(Clone, Debug, Default)]
pub struct MemoryFiles {
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl MemoryFiles {
    pub fn with(mut self, path: impl AsRef<Path>, contents: impl Into<Vec<u8>>) -> Self {
        self.files.insert(normalised(path.as_ref()), contents.into());
        self
    }
}

impl Files for MemoryFiles {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.files.get(&normalised(path)).cloned().ok_or_else(|| io::ErrorKind::NotFound.into())
    }

    fn list(&self, folder: &Path) -> Vec<OsString> {
        let folder = normalised(folder);
        let inside = self.files.keys().filter_map(|path| path.strip_prefix(&folder).ok()?.iter().next());
        let mut names: Vec<_> = inside.map(OsString::from).collect();
        names.dedup();
        names
    }
}

/// How side files and `__FILE__` name a file. The folder is the current one.
#[derive(Clone, Debug, Default)]
pub enum PathStyle {
    #[default]
    AsGiven,
    NameOnly,
    /// Relative for a file inside the folder, and else absolute.
    Inside(PathBuf),
    Absolute(PathBuf),
}

impl PathStyle {
    /// With forward slashes, which every system's tools take.
    pub fn show(&self, path: &Path) -> String {
        let path = match self {
            Self::AsGiven => normalised(path),
            Self::NameOnly => path.file_name().unwrap_or_default().into(),
            Self::Inside(folder) => {
                let absolute = normalised(&folder.join(path));
                absolute.strip_prefix(folder).map(Path::to_owned).unwrap_or(absolute)
            }
            Self::Absolute(folder) => normalised(&folder.join(path)),
        };
        path.to_string_lossy().replace('\\', "/")
    }
}

/// Removes `.` and `dir/..` without asking the file system, so that one file has one name.
pub fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => drop(result.pop()),
            other => result.push(other),
        }
    }
    result
}
