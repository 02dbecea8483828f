//! The files that a build has written so far, all in memory.
//!
//! Invariant: nothing reaches the disc from here. What reads a file later in the build sees the staged one.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::{Assembler, Outcome, limits};
use crate::source::{Diagnostic, normalised};

/// Lua's open files share these.
pub type Contents = Rc<RefCell<Vec<u8>>>;

#[derive(Default)]
pub struct Outputs {
    files: HashMap<PathBuf, Staged>,
    /// Every path that a directive has named, in any pass.
    named: HashSet<PathBuf>,
    /// The build reads a file that it saves, so no pass may leave saving out.
    are_read: bool,
    /// The names that `os.tmpname` has given. A guard removes what a program has left under one.
    temporaries: HashMap<PathBuf, Option<tempfile::TempPath>>,
}

struct Staged {
    /// `None` once Lua has removed it.
    contents: Option<Contents>,
    /// Lua may write in one pass and read in the next; a directive writes again in each.
    outlives_pass: bool,
}

impl Outputs {
    pub fn drop_files_of_last_pass(&mut self) {
        self.files.retain(|_, file| file.outlives_pass);
    }

    /// In order of name. `None` stands for a file to remove.
    pub fn all(&self) -> Vec<(PathBuf, Option<Vec<u8>>)> {
        let copy = |file: &Staged| file.contents.as_ref().map(|contents| contents.borrow().clone());
        let mut files: Vec<_> = self.files.iter().map(|(path, file)| (path.clone(), copy(file))).collect();
        files.sort_by(|left, right| left.0.cmp(&right.0));
        files
    }

    /// What the build leaves behind: [`all`](Self::all) but the temporary files.
    pub fn lasting(&self) -> Vec<(PathBuf, Option<Vec<u8>>)> {
        let mut files = self.all();
        files.retain(|(path, _)| !self.temporaries.contains_key(path));
        files
    }

    /// The name needs to be reserved on the disc only if other programs may use it.
    #[cfg(feature = "lua")]
    pub fn new_temporary(&mut self, is_on_disc: bool) -> std::io::Result<PathBuf> {
        let guard = is_on_disc.then(tempfile::NamedTempFile::new).transpose()?.map(|file| file.into_temp_path());
        let unreserved = || std::env::temp_dir().join(format!("takt80-lua-{}", self.temporaries.len()));
        let path = normalised(&guard.as_ref().map_or_else(unreserved, |guard| guard.to_path_buf()));
        self.temporaries.insert(path.clone(), guard);
        Ok(path)
    }

    /// Forgets the files that are not open, which from now on are read from the disc.
    pub fn hand_over(&mut self) {
        let is_open = |contents: &Contents| Rc::strong_count(contents) > 1;
        self.files.retain(|_, file| file.contents.as_ref().is_some_and(is_open));
    }

    #[cfg(feature = "lua")]
    pub fn set_by_lua(&mut self, path: &Path, contents: Option<Contents>) {
        let path = normalised(path);
        let outlives_pass = !self.named.contains(&path);
        self.files.insert(path, Staged { contents, outlives_pass });
    }
}

impl<'a> Assembler<'a> {
    /// The next argument as the path of a file to write.
    pub fn output_path(&mut self, arguments: &mut Arguments<'a>) -> Outcome<PathBuf> {
        let name = self.file_name(arguments)?;
        Ok(self.path_to_write(&name.text))
    }

    pub fn path_to_write(&mut self, name: &str) -> PathBuf {
        let mut path = normalised(Path::new(&format!("{}{name}", self.options.output_prefix)));
        // A source from Windows may misspell the letter case of a folder, or have a drive that is not here.
        if let Some((folder, file)) =
            path.parent().zip(path.file_name()).filter(|(folder, _)| !folder.as_os_str().is_empty())
            && !self.outputs.named.contains(&path)
            && let [only] = &self.in_any_case(Path::new(""), folder)[..]
        {
            path = only.join(file);
        }
        self.outputs.named.insert(path.clone());
        path
    }

    /// Ends the build if a repeat has saved file after file.
    pub fn check_saved_size(&mut self) -> Outcome {
        /// So that there cannot be millions of small ones.
        const LEAST_SIZE: usize = 16 << 10;
        let files = self.outputs.files.values().filter_map(|file| file.contents.as_ref());
        if files.map(|file| file.borrow().len().max(LEAST_SIZE)).sum::<usize>() <= limits::TOTAL_SIZE {
            return Ok(());
        }
        let message = format!("the saved files need more than {} MiB", limits::TOTAL_SIZE >> 20);
        Err(self.fatal_error(Diagnostic::error(message)))
    }

    /// Whether saving is worth its time in this pass. A directive must read its arguments either way.
    pub fn is_saving(&self) -> bool {
        !self.pass.is_tentative() || self.outputs.are_read
    }

    pub fn stage(&mut self, path: PathBuf, bytes: Vec<u8>) -> Contents {
        let contents = Rc::new(RefCell::new(bytes));
        self.outputs.files.insert(path, Staged { contents: Some(contents.clone()), outlives_pass: false });
        contents
    }

    /// A file to add to: as this pass has left it, else as it is on the disc, else empty.
    pub fn reopen(&mut self, path: PathBuf) -> Outcome<Contents> {
        if let Some(Staged { contents: Some(contents), .. }) = self.outputs.files.get(&path) {
            return Ok(contents.clone());
        }
        let bytes = match self.inputs.read_unrecorded(&path) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                return Err(self.error(format!("cannot read `{}` to add to it: {error}", path.display())));
            }
            bytes => bytes.ok().filter(|_| !self.outputs.files.contains_key(&path)).unwrap_or_default(),
        };
        Ok(self.stage(path, bytes))
    }

    /// `None` if the build has not touched the file; `Some(None)` if it has removed it.
    pub fn read_staged(&mut self, path: &Path) -> Option<Option<Vec<u8>>> {
        if self.outputs.named.is_empty() && self.outputs.files.is_empty() {
            return None;
        }
        let path = &normalised(path);
        if self.outputs.named.contains(path) {
            self.outputs.are_read = true;
            self.update_output();
        }
        Some(self.outputs.files.get(path)?.contents.as_ref().map(|contents| contents.borrow().clone()))
    }
}
