//! Assembles a project from the editor's text.

use std::path::Path;
use std::sync::Arc;

use crate::assemble::{self, Record, Source};
use crate::cache::MemoryCache;
use crate::editor::{Analysis, Workspace};
use crate::project::{self, BuiltInHost, Cancel, Project};
use crate::source::{Diagnostic, Files, Span};
use crate::target::Target;

pub struct Builder {
    options: project::Options,
    cache: Arc<MemoryCache>,
}

impl Builder {
    pub fn new(options: project::Options) -> Self {
        Self { options, cache: Arc::default() }
    }

    /// For one of the targets that the main source names, by its index.
    pub fn analyse(&self, main: &Path, workspace: &Workspace, target: usize, cancel: &Cancel) -> Analysis {
        let source = source(main, workspace);
        let files = Arc::new(workspace.clone());
        let project = Project::of_source(source.clone(), &self.options, files.clone());
        // A mistake in the header must not take away the names and completions.
        let (mut options, mistake) = match project.and_then(|project| project.assembler_options(target)) {
            Ok(options) => (options, None),
            Err(error) => (assemble::Options::default(), Some(error)),
        };
        options.record = Record::for_editor();
        // The editor does not say where builds are started: at the root or beside the main source.
        let folders = [&*workspace.root, main.parent().unwrap_or(&workspace.root)];
        options.include_paths =
            options.include_paths.iter().flat_map(|path| folders.map(|folder| folder.join(path))).collect();

        let mut host = BuiltInHost { files, cache: self.cache.clone(), cancel: cancel.clone() };
        let mut assembly = assemble::assemble(&[source], &options, workspace, &mut host);
        assembly.diagnostics.extend(mistake.map(|error| Diagnostic::error(error.to_string()).at(Span::default())));
        let target = options.target.or_else(|| Target::for_device(assembly.program.memory.device()));
        Analysis { target: target.unwrap_or_else(Target::bare), assembly }
    }

    pub fn target_count(&self, main: &Path, workspace: &Workspace) -> usize {
        let project = Project::of_source(source(main, workspace), &self.options, Arc::new(workspace.clone()));
        project.map_or(1, |project| project.target_count())
    }
}

fn source(main: &Path, workspace: &Workspace) -> Source {
    Source::new(main, workspace.read(main).unwrap_or_default())
}
