//! The files that a build has written so far, all in memory, and OUTPUT, which sends the stream to one.
//!
//! Invariant: nothing reaches the disc from here. What reads a file later in the build sees the staged one.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::arguments::Arguments;
use super::emitter::Emitter;
use super::{Assembler, Outcome, limits};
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
    open: Option<Output>,
    /// SIZE
    size: Option<usize>,
}

struct Staged {
    /// `None` once Lua has removed it.
    contents: Option<Contents>,
    /// Lua may write in one pass and read in the next; a directive writes again in each.
    outlives_pass: bool,
}

struct Output {
    contents: Contents,
    position: usize,
    /// How much of the stream it has been given, and where it began.
    taken: usize,
    first: usize,
}

impl Outputs {
    pub fn begin_pass(&mut self) {
        self.files.retain(|_, file| file.outlives_pass);
        self.size = None;
    }

    pub fn has_open_bytes(&self, emitter: &Emitter) -> bool {
        self.open.as_ref().is_some_and(|output| output.first < emitter.stream.bytes.len())
    }

    /// In order of name. `None` stands for a file to remove.
    pub fn all(&self) -> Vec<(PathBuf, Option<Vec<u8>>)> {
        let copy = |file: &Staged| file.contents.as_ref().map(|contents| contents.borrow().clone());
        let mut files: Vec<_> = self.files.iter().map(|(path, file)| (path.clone(), copy(file))).collect();
        files.sort_by(|left, right| left.0.cmp(&right.0));
        files
    }

    /// Forgets the files, which from now on are read from the disc.
    pub fn hand_over(&mut self) {
        let open = self.open.as_ref().map(|output| &output.contents);
        let is_open =
            |contents: &Contents| open.is_some_and(|open| Rc::ptr_eq(open, contents)) || Rc::strong_count(contents) > 1;
        self.files.retain(|_, file| file.contents.as_ref().is_some_and(is_open));
    }

    pub fn set_by_lua(&mut self, path: &Path, contents: Option<Contents>) {
        let path = normalised(path);
        let outlives_pass = !self.named.contains(&path);
        self.files.insert(path, Staged { contents, outlives_pass });
    }
}

impl<'a> Assembler<'a> {
    /// The next argument as the path of a file to write.
    pub(super) fn output_path(&mut self, arguments: &mut Arguments<'a>) -> Outcome<PathBuf> {
        let name = self.file_name(arguments)?;
        Ok(self.path_to_write(&name.text))
    }

    pub(super) fn path_to_write(&mut self, name: &str) -> PathBuf {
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

    /// Whether saving is worth its time in this pass. A directive must read its arguments either way.
    pub(super) fn is_saving(&self) -> bool {
        !self.pass.is_tentative || self.outputs.are_read
    }

    pub(super) fn stage(&mut self, path: PathBuf, bytes: Vec<u8>) -> Contents {
        let contents = Rc::new(RefCell::new(bytes));
        self.outputs.files.insert(path, Staged { contents: Some(contents.clone()), outlives_pass: false });
        contents
    }

    /// A file to add to: as this pass has left it, else as it is on the disc, else empty.
    pub(super) fn reopen(&mut self, path: PathBuf) -> Outcome<Contents> {
        if let Some(Staged { contents: Some(contents), .. }) = self.outputs.files.get(&path) {
            return Ok(contents.clone());
        }
        let bytes = match self.inputs.files.read(&path) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                return Err(self.error(format!("cannot read `{}` to add to it: {error}", path.display())));
            }
            bytes => bytes.ok().filter(|_| !self.outputs.files.contains_key(&path)).unwrap_or_default(),
        };
        Ok(self.stage(path, bytes))
    }

    /// `None` if the build has not touched the file; `Some(None)` if it has removed it.
    pub(super) fn read_staged(&mut self, path: &Path) -> Option<Option<Vec<u8>>> {
        if self.outputs.named.contains(path) {
            self.outputs.are_read = true;
            self.update_output();
        }
        Some(self.outputs.files.get(path)?.contents.as_ref().map(|contents| contents.borrow().clone()))
    }

    pub(super) fn output(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.close_output();
        let path = match arguments.peek() {
            None => self.path_to_write(&self.first_source().with_extension("out").to_string_lossy()),
            Some(_) => self.output_path(arguments)?,
        };
        let mode =
            if arguments.comma() { arguments.choice(&[("t", b't'), ("r", b'r'), ("a", b'a')]) } else { Some(b't') };
        let mode = mode.ok_or_else(|| self.expected(arguments, "`t` to truncate, `r` to rewind or `a` to append"))?;
        let contents = if mode == b't' { self.stage(path, Vec::new()) } else { self.reopen(path)? };
        let (position, first) = (if mode == b'a' { contents.borrow().len() } else { 0 }, self.emitter.begin_capture());
        self.outputs.open = Some(Output { contents, position, taken: first, first });
        Ok(())
    }

    fn first_source(&self) -> PathBuf {
        self.sources.iter().next().map(|(_, file)| file.path().to_owned()).unwrap_or_default()
    }

    pub(super) fn update_output(&mut self) {
        let Some(output) = &mut self.outputs.open else { return };
        let (bytes, mut contents) = (&self.emitter.undiverted()[output.taken..], output.contents.borrow_mut());
        let end = output.position + bytes.len();
        if !bytes.is_empty() {
            let length = contents.len().max(end);
            contents.resize(length, 0);
            contents[output.position..end].copy_from_slice(bytes);
        }
        (output.position, output.taken) = (end, output.taken + bytes.len());
    }

    pub(super) fn close_output(&mut self) {
        self.update_output();
        let Some(output) = self.outputs.open.take() else { return };
        self.emitter.end_capture();
        let (Some(size), written) = (self.outputs.size.take(), output.taken - output.first) else { return };
        if written > size {
            self.report(Diagnostic::error(format!(
                "the output has {written} bytes, {} more than its SIZE",
                written - size
            )));
        }
        let length = output.contents.borrow().len().max(output.position + size.saturating_sub(written));
        output.contents.borrow_mut().resize(length, 0);
    }

    pub(super) fn file_position(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let is_relative = matches!(arguments.peek(), Some(b'+' | b'-'));
        let value = self.value(arguments)?;
        self.update_output();
        let Some(position) = self.outputs.open.as_ref().map(|output| output.position as i32) else { return Ok(()) };
        let position = if is_relative { position.saturating_add(value) } else { value };
        let position = self.check_range(position, 0..=limits::OUTPUT as i32, "the position", arguments.last())?;
        self.outputs.open.as_mut().expect("it is open").position = position as usize;
        Ok(())
    }

    pub(super) fn file_size(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let size = usize::try_from(self.value_in(arguments, -1..=limits::OUTPUT as i32, "the size")?).ok();
        match std::mem::replace(&mut self.outputs.size, size) {
            Some(other) if Some(other) != size => Err(self.error(format!("this output already has a SIZE of {other}"))),
            _ => Ok(()),
        }
    }
}
