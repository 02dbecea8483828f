//! Assembles the projects that the open files belong to, from the editor's text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::diagnostics::Marks;
use super::worker::guarded;
use crate::assemble::{self, Record, Source};
use crate::cache::MemoryCache;
use crate::editor::{Analysis, Workspace};
use crate::project::{self, BuiltInHost, Cancel, Project};
use crate::source::{Diagnostic, Files, Span, normalised};
use crate::target::Target;

/// How many likely main sources are assembled to find the one that includes a file.
const MAINS_TRIED: usize = 8;

/// The main source of each open document.
pub type Mains = BTreeMap<PathBuf, PathBuf>;

/// The hint for each line that has a routine's label.
pub type RoutineCosts = BTreeMap<u32, String>;

/// All that is known about one revision of the text.
#[derive(Default)]
pub struct Snapshot {
    pub revision: u64,
    pub workspace: Workspace,
    pub mains: Mains,
    /// By main source. An error is the message of a panic.
    pub analyses: BTreeMap<PathBuf, Result<Analysis, String>>,
    pub marks: Marks,
    pub build_time: Duration,
}

impl Snapshot {
    /// With its main source. A file that has just been opened may be part of a project that is built already.
    pub fn analysis_of(&self, document: &Path) -> Option<(&PathBuf, &Result<Analysis, String>)> {
        let own = self.mains.get(document).and_then(|main| self.analyses.get_key_value(main));
        own.or_else(|| self.analyses.iter().find(|(_, analysis)| holds(analysis, document)))
    }

    /// Whether it can answer a question about a document, or about none in particular.
    pub fn knows(&self, document: Option<&Path>) -> bool {
        document.map_or(!self.analyses.is_empty(), |document| self.analysis_of(document).is_some())
    }

    /// This proves each routine, so it is slow.
    pub fn routine_costs(&self, document: &Path) -> RoutineCosts {
        let analysis = self.analysis_of(document).and_then(|(_, analysis)| analysis.as_ref().ok());
        analysis.and_then(|analysis| Some(analysis.routine_costs(analysis.file(document)?))).unwrap_or_default()
    }
}

fn holds(analysis: &Result<Analysis, String>, document: &Path) -> bool {
    analysis.as_ref().is_ok_and(|analysis| analysis.file(document).is_some())
}

pub struct Builder {
    given_mains: Vec<PathBuf>,
    options: project::Options,
    cache: Arc<MemoryCache>,
}

impl Builder {
    pub fn new(mains: impl Iterator<Item = PathBuf>, options: project::Options) -> Self {
        Self { given_mains: mains.map(|main| normalised(&main)).collect(), options, cache: Arc::default() }
    }

    /// `mains` are those found so far. After a cancel, the result is not whole.
    pub fn snapshot(&self, revision: u64, workspace: Workspace, mut mains: Mains, cancel: &Cancel) -> Snapshot {
        let began = Instant::now();
        let mut analyses = BTreeMap::new();
        for document in workspace.open_paths().take_while(|_| !cancel.is_cancelled()) {
            let mut holds_it = |main: &PathBuf| {
                let build = || guarded(&main.to_string_lossy(), || self.analyse(main, &workspace, cancel));
                cancel.is_cancelled() || holds(analyses.entry(main.clone()).or_insert_with(build), document)
            };
            // An edit that breaks the way to a file does not move it to another project.
            let main = mains.get(document).cloned().or_else(|| {
                let known = self.given_mains.iter().chain(mains.values()).cloned();
                let search = || guarded("the search for a main source", || workspace.main_sources_of(document));
                let found = std::iter::once_with(|| search().unwrap_or_default()).flatten();
                known.chain(found.take(MAINS_TRIED)).find(&mut holds_it)
            });
            let main = main.unwrap_or_else(|| document.to_owned());
            holds_it(&main);
            mains.insert(document.to_owned(), main);
        }
        analyses.retain(|main, _| mains.values().any(|used| used == main));
        let mut marks = Marks::default();
        for (main, analysis) in &analyses {
            marks.merge(&Marks::guarded(main, || {
                let assembly = &analysis.as_ref().map_err(String::clone)?.assembly;
                Ok(Marks::new(&assembly.diagnostics, &assembly.program.sources, main))
            }));
        }
        Snapshot { revision, workspace, mains, analyses, marks, build_time: began.elapsed() }
    }

    /// For the first of the targets that the main source names, as `build` does.
    pub fn analyse(&self, main: &Path, workspace: &Workspace, cancel: &Cancel) -> Analysis {
        let source = source(main, workspace);
        let files = Arc::new(workspace.clone());
        let project = Project::of_source(source.clone(), &self.options, files.clone());
        // A mistake in the header must not take away the names and completions.
        let (mut options, mistake) = match project.and_then(|project| project.assembler_options(0)) {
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
        Analysis { target: target.unwrap_or_else(Target::bare), assembly, code_page: workspace.code_page() }
    }

    pub fn other_targets(&self, main: &Path, workspace: &Workspace) -> Vec<Target> {
        let project = Project::of_source(source(main, workspace), &self.options, Arc::new(workspace.clone()));
        project.map_or(Vec::new(), |project| (1..).map_while(|index| project.target(index).cloned()).collect())
    }
}

fn source(main: &Path, workspace: &Workspace) -> Source {
    Source::new(main, workspace.read(main).unwrap_or_default())
}
