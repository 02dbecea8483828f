//! Finds and reads the files that a source names.
//!
//! Invariant: a file is read and split once, however many passes and includes use it, unless the build changes it.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::interpreter::{Block, FrameKind, Instance};
use super::letter_case::Folders;
use crate::assemble::diagnostics::suggestions::nearest;
use crate::assemble::directives::arguments::FileName;
use crate::assemble::{Assembler, Outcome, Source, Stop, library, limits};
use crate::expand::Bindings;
use crate::source::{Diagnostic, DiagnosticId, FileId, Files, SourceFile, Span, WarningId};
use crate::syntax::{Dialect, split_as};

pub struct Inputs<'a> {
    files: &'a dyn Files,
    /// What each path held, or `None` if there was no such file. The keys are strings, which hash much faster.
    contents: HashMap<OsString, Option<&'a Arc<Vec<u8>>>>,
    folders: Folders,
    /// The last version that was read of each file which the build has saved, and the size of all versions.
    copies: HashMap<OsString, &'a [u8]>,
    copied_bytes: usize,
    /// For each source, the bytes that it was split from.
    blocks: HashMap<OsString, (&'a [u8], &'a Block<'a>)>,
    /// By the including file, the name as written, and whether that is in angle brackets.
    found: HashMap<(FileId, String, bool), PathBuf>,
    roots: HashMap<*const SourceFile, &'a Instance<'a>>,
    /// Where each file's `/*` without an end is.
    open_comments: HashMap<FileId, u32>,
}

impl<'a> Inputs<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self {
            files,
            contents: HashMap::default(),
            folders: Folders::default(),
            copies: HashMap::default(),
            copied_bytes: 0,
            blocks: HashMap::default(),
            found: HashMap::default(),
            roots: HashMap::default(),
            open_comments: HashMap::default(),
        }
    }

    /// Reads a file as it is outside the build. It does not become an input.
    pub fn read_unrecorded(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.files.read(path)
    }

    /// Forgets what the files held, because another program may have changed them.
    pub fn forget(&mut self) {
        self.contents.clear();
        self.folders = Folders::default();
        self.found.clear();
    }

    /// Every file that was read from outside the build, in order of name.
    pub fn paths(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> =
            self.contents.iter().filter(|entry| entry.1.is_some()).map(|entry| entry.0.clone()).collect();
        paths.sort_unstable();
        paths.into_iter().map(PathBuf::from).collect()
    }
}

impl<'a> Assembler<'a> {
    pub fn run_source(&mut self, source: &Source) -> Outcome {
        let instance = self.instance_of(source)?;
        self.enter_file(instance)?;
        self.run(0)
    }

    /// The first call for a source adds it to those that messages and side files can point into.
    pub fn instance_of(&mut self, source: &Source) -> Outcome<&'a Instance<'a>> {
        let file = source.text.as_ref().map_err(|cause| {
            self.fatal_error(Diagnostic::error(format!("cannot read {}: {cause}", source.path.display())))
        })?;
        Ok(match self.inputs.roots.get(&Arc::as_ptr(file)) {
            Some(instance) => instance,
            None => {
                let block = self.add_block(file.clone());
                let instance = self.new_instance(block, 0..block.statements.len(), None, None);
                *self.inputs.roots.entry(Arc::as_ptr(file)).or_insert(instance)
            }
        })
    }

    /// Assembles a file's statements in place of the running one, with these macro arguments visible.
    pub fn include_with(&mut self, block: &'a Block<'a>, bindings: Option<&'a Bindings<'a>>) -> Outcome {
        let bindings = bindings.filter(|_| block.is_guest == self.is_guest());
        let instance = self
            .parse_cache
            .known_child(self.pass.stack.current())
            .filter(|known| std::ptr::eq(known.block, block))
            .unwrap_or_else(|| {
                let instance = self.new_instance(block, 0..block.statements.len(), bindings, None);
                self.parse_cache.remember_child(self.pass.stack.current(), instance);
                instance
            });
        self.enter_file(instance)
    }

    fn enter_file(&mut self, instance: &'a Instance<'a>) -> Outcome {
        let file = instance.block.file;
        self.enter(instance, FrameKind::File)?;
        self.trace_file(file, true);
        if let Some(&start) = self.inputs.open_comments.get(&file) {
            let warning = Diagnostic::warning("this comment has no `*/`, so it hides the rest of the file");
            self.add_diagnostic(Diagnostic {
                id: Some(DiagnosticId::Warning(WarningId::Trap)),
                ..warning.at(Span { file, start, end: start + 2 })
            });
        }
        Ok(())
    }

    /// The statements of a source file with these bytes.
    pub fn block_of(&mut self, path: PathBuf, bytes: &'a [u8]) -> Result<&'a Block<'a>, &'static str> {
        if let Some(&(_, block)) =
            self.inputs.blocks.get(path.as_os_str()).filter(|known| std::ptr::eq(known.0, bytes) || known.0 == bytes)
        {
            return Ok(block);
        }
        let text = match self.inputs.contents.get(path.as_os_str()) {
            Some(&Some(read)) if std::ptr::eq(&read[..], bytes) => read.clone(),
            _ => bytes.to_vec().into(),
        };
        let block = self.add_block(Arc::new(SourceFile::decode(path.clone(), text)?));
        self.inputs.blocks.insert(path.into(), (bytes, block));
        Ok(block)
    }

    fn add_block(&mut self, file: Arc<SourceFile>) -> &'a Block<'a> {
        let text = self.arenas.sources.alloc(file.clone()).text();
        let file = self.sources.add_shared(file);
        self.split_block(file, text, None)
    }

    pub fn split_block(&mut self, file: FileId, text: &'a [u8], origin: Option<Span>) -> &'a Block<'a> {
        let record = self.options.record;
        let is_guest =
            self.is_free_form() && (is_own_file(self.sources.file(file).path()) || self.host.is_generated(text));
        let dialect = if is_guest { Dialect::Takt80 } else { self.options.syntax.dialect };
        let split = split_as(text, record.listing || record.sld || record.contracts, dialect.rules());
        self.inputs.open_comments.extend(split.open_comment.filter(|_| origin.is_none()).map(|start| (file, start)));
        let text = match split.text {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => self.arenas.bytes.alloc(text),
        };
        let labels = split.statements.iter().filter(|statement| statement.in_column_0).count();
        // In free-form lines any statement may have a label, but few do.
        let labels = if self.is_free_form() { labels / 4 } else { labels };
        self.symbols.reserve(self.parser.names.reserve(labels + labels / 8));
        let statements = self.arenas.statements.alloc(split.statements);
        let has_leading_underscore = crate::expand::has_leading_underscore(text);
        self.arenas.nodes.alloc(Block { file, text, statements, origin, has_leading_underscore, is_guest })
    }

    /// Searches as INCLUDE does, and returns the path and the bytes.
    pub fn read_input(&mut self, name: &FileName) -> Outcome<(PathBuf, &'a [u8])> {
        self.search(name).inspect(|(path, _)| self.index_file(self.span_of(name.extent), path))
    }

    fn search(&mut self, name: &FileName) -> Outcome<(PathBuf, &'a [u8])> {
        let from = self.file_being_read();
        let key = (from, name.text.clone(), name.is_angled);
        if let Some(path) = self.inputs.found.get(&key).cloned()
            && let Ok(Some(bytes)) = self.read_path(&path)
        {
            return Ok((path, bytes));
        }
        let beside = self.sources.file(from).path().parent().unwrap_or(Path::new("")).to_owned();
        let embedded = library::find(&beside, &name.text);
        // The library's files belong together, whatever files of the same names the user has.
        let mut folders = Vec::new();
        if !library::is_inside(&beside) {
            folders.clone_from(&self.options.include_paths);
            folders.insert(if name.is_angled { folders.len() } else { 0 }, beside);
        }
        let mut failure = None;
        // Only when no folder has the name as it is written may its letter case differ.
        for (ignores_case, folder) in
            [false, true].into_iter().flat_map(|ignores_case| folders.iter().map(move |folder| (ignores_case, folder)))
        {
            let paths = if ignores_case {
                self.in_any_case(folder, Path::new(&name.text))
            } else {
                vec![folder.join(&name.text)]
            };
            if let [first, second, ..] = &paths[..] {
                let message = format!("`{}` could be `{}` or `{}`", name.text, first.display(), second.display());
                return Err(self.report_at(
                    name.extent,
                    Diagnostic::error(message).with_help("write it in the letter case of the one that is meant"),
                ));
            }
            let Some(path) = paths.first().map(|path| without_dots(path)) else { continue };
            match self.read_path(&path) {
                Ok(Some(bytes)) => return Ok((self.inputs.found.entry(key).insert_entry(path).get().clone(), bytes)),
                Ok(None) => {}
                Err(error) => drop(failure.get_or_insert(error)),
            }
        }
        let error = match failure {
            None if let Some(file) = embedded => return Ok(file),
            Some(error) => Diagnostic::error(format!("cannot read `{}`: {error}", name.text)),
            None if self.is_reporting() => self.not_found(name, &folders),
            None => return Err(Stop::Statement),
        };
        Err(self.report_root_cause(name.extent, error))
    }

    /// Inside a macro, this is the file of the call and not of the definition.
    fn file_being_read(&self) -> FileId {
        let file = self.pass.stack.frames().find(|frame| matches!(frame.kind, FrameKind::File));
        file.map_or(self.pass.stack.current().block, |frame| frame.instance.block).file
    }

    /// A file as the build has left it so far; `None` if there is none.
    pub fn read_path(&mut self, path: &Path) -> io::Result<Option<&'a [u8]>> {
        if let Some(staged) = self.read_staged(path) {
            return staged.map(|bytes| self.keep_copy(path, bytes)).transpose();
        }
        if let Some(&known) = self.inputs.contents.get(path.as_os_str()) {
            return Ok(known.map(|bytes| &bytes[..]));
        }
        let bytes = match self.inputs.files.read(path) {
            Ok(bytes) => Some(&*self.arenas.files.alloc(bytes.into())),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => None,
            Err(error) => return Err(error),
        };
        self.inputs.contents.insert(path.into(), bytes);
        Ok(bytes.map(|bytes| &bytes[..]))
    }

    /// What is read stays until the build ends, so a saved file is copied again only if it has changed.
    fn keep_copy(&mut self, path: &Path, bytes: Vec<u8>) -> io::Result<&'a [u8]> {
        if let Some(&copy) = self.inputs.copies.get(path.as_os_str()).filter(|&&copy| *copy == bytes) {
            return Ok(copy);
        }
        self.inputs.copied_bytes += bytes.len();
        if self.inputs.copied_bytes > limits::TOTAL_SIZE {
            let most = limits::TOTAL_SIZE >> 20;
            return Err(io::Error::other(format!("the build has read back more than {most} MiB of its own files")));
        }
        let copy = &self.arenas.bytes.alloc(bytes)[..];
        self.inputs.copies.insert(path.into(), copy);
        Ok(copy)
    }

    /// As [`read_path`](Self::read_path), but a wrong letter case is forgiven if one file alone matches.
    #[cfg(feature = "lua")]
    pub fn read_path_in_any_case(&mut self, path: &Path) -> io::Result<Option<&'a [u8]>> {
        match self.read_path(path)? {
            None if let [only] = &self.in_any_case(Path::new(""), path)[..] => self.read_path(only),
            bytes => Ok(bytes),
        }
    }

    /// The existing paths that differ from `name` in `folder` by letter case alone.
    pub fn in_any_case(&mut self, folder: &Path, name: &Path) -> Vec<PathBuf> {
        self.inputs.folders.matches(self.inputs.files, folder, name)
    }

    fn not_found(&self, name: &FileName, folders: &[PathBuf]) -> Diagnostic {
        let (parent, file) = name
            .text
            .rsplit_once('/')
            .map_or(("", &*name.text), |(_, file)| name.text.split_at(name.text.len() - file.len()));
        let siblings = folders.iter().flat_map(|folder| self.inputs.files.list(&folder.join(parent)));
        let siblings: Vec<_> = siblings.map(|name| name.to_string_lossy().into_owned()).collect();
        let help = match nearest(file, siblings.iter().map(|name| &**name)) {
            _ if let Some(help) = library::suggestion(&name.text) => help,
            Some(near) => format!("did you mean `{parent}{near}`?"),
            None if name.text.contains(',') => "a file name without quotes needs a blank before the comma".into(),
            None => {
                let mut shown: Vec<_> =
                    folders.iter().map(|folder| format!("`{}`", Path::new(".").join(folder).display())).collect();
                shown.dedup();
                format!("it was looked for in {}; `-I FOLDER` adds a place", shown.join(", "))
            }
        };
        Diagnostic::error(format!("cannot find `{}`", name.text)).with_help(help)
    }
}

/// Whether a file is the library's or a generator's, and so in takt80's own dialect.
fn is_own_file(path: &Path) -> bool {
    path.parent().is_some_and(library::is_inside) || path.as_os_str().as_encoded_bytes().starts_with(b"<GENERATE ")
}

/// Keeps `..`, which after a link to a folder does not simply undo it.
fn without_dots(path: &Path) -> PathBuf {
    let mut result = PathBuf::with_capacity(path.as_os_str().len());
    result.extend(path.components().filter(|component| *component != Component::CurDir));
    result
}
