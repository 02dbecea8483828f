//! Where a path leads, and how bytes get there.
//!
//! Invariant: a file is replaced whole and keeps its permissions and the links to it. A stream is only added to.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Linux's limit.
const MOST_LINKS: usize = 40;

pub enum Destination {
    /// A plain file, which need not exist yet. The path is not a link.
    File(PathBuf),
    StandardOutput,
    StandardError,
    /// A pipe, a device, or another open descriptor.
    Stream(PathBuf),
}

impl Destination {
    pub fn of(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::StandardOutput);
        }
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            // `/dev/stdout` may lead to a plain file, such as a log, which is still not ours to replace.
            if is_descriptor(&path) {
                return Ok(match path.file_name().and_then(|name| name.to_str()) {
                    Some("1") => Self::StandardOutput,
                    Some("2") => Self::StandardError,
                    _ => Self::Stream(path),
                });
            }
            match path.symlink_metadata() {
                Ok(metadata) if metadata.is_symlink() => path = folder_of(&path).join(path.read_link()?),
                Ok(metadata) if !metadata.is_file() => return Ok(Self::Stream(path)),
                _ => return Ok(Self::File(path)),
            }
        }
        Err(io::Error::other("its links form a loop"))
    }

    /// Does all that can be done without changing the destination.
    pub fn stage(self, bytes: &[u8]) -> io::Result<Staged<'_>> {
        let stream: Box<dyn Write> = match self {
            Self::StandardOutput => Box::new(io::stdout()),
            Self::StandardError => Box::new(io::stderr()),
            Self::Stream(path) => Box::new(File::options().append(true).open(path)?),
            Self::File(path) => {
                let mut file = tempfile::Builder::new()
                    .prefix(".takt80")
                    .make_in(folder_of(&path), |name| File::create_new(name))?;
                if let Ok(old) = path.metadata() {
                    file.as_file().set_permissions(old.permissions())?;
                }
                file.write_all(bytes)?;
                return Ok(Staged::File(file, path));
            }
        };
        Ok(Staged::Stream(stream, bytes))
    }
}

pub enum Staged<'a> {
    File(NamedTempFile, PathBuf),
    Stream(Box<dyn Write>, &'a [u8]),
}

impl Staged<'_> {
    pub fn is_stream(&self) -> bool {
        matches!(self, Self::Stream(..))
    }

    pub fn commit(self) -> io::Result<()> {
        match self {
            Self::File(file, destination) => file.persist(destination).map(drop).map_err(|failed| failed.error),
            // A reader that has gone away, as `head` does, is no fault.
            Self::Stream(mut stream, bytes) => match stream.write_all(bytes).and_then(|()| stream.flush()) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
                outcome => outcome,
            },
        }
    }
}

/// Is equal for all the names of one file.
#[derive(PartialEq, Eq, Hash)]
pub enum Identity {
    #[cfg(unix)]
    Inode { device: u64, inode: u64 },
    /// For a file that does not exist yet, and on systems that show no inodes.
    FullPath(PathBuf),
}

impl Identity {
    pub fn of(path: &Path) -> Self {
        #[cfg(unix)]
        if let Ok(metadata) = path.metadata() {
            use std::os::unix::fs::MetadataExt;
            return Self::Inode { device: metadata.dev(), inode: metadata.ino() };
        }
        let in_folder = |_| folder_of(path).canonicalize().map(|it| it.join(path.file_name().unwrap_or_default()));
        Self::FullPath(path.canonicalize().or_else(in_folder).unwrap_or_else(|_| path.into()))
    }
}

/// Whether the path is such as `/dev/fd/3` or `/proc/self/fd/1`.
fn is_descriptor(path: &Path) -> bool {
    let is_number = path.file_name().is_some_and(|name| name.as_encoded_bytes().iter().all(u8::is_ascii_digit));
    is_number && Identity::of(folder_of(path)) == Identity::of(Path::new("/dev/fd"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
