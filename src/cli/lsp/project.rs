//! Assembles a project from the editor's text.

use std::path::Path;
use std::sync::Arc;

use crate::assemble::{self, Assembly, Generator, Host, Options, Record, Source};
use crate::cache::{Cache, MemoryCache};
use crate::cli::Failure;
use crate::cli::input::Loaded;
use crate::cli::source::SourceArgs;
use crate::editor::{Analysis, Workspace};
use crate::program::Program;
use crate::program::contract::{Pad, PadAdvice};
use crate::source::{Diagnostic, Files, Span};
use crate::target::Target;

pub struct Builder {
    flags: SourceArgs,
    cache: MemoryCache,
}

impl Builder {
    pub fn new(flags: SourceArgs) -> Self {
        Self { flags, cache: MemoryCache::default() }
    }

    /// For one of the targets that the main source names, by its position.
    pub fn analyse(&self, main: &Path, workspace: &Workspace, target: usize) -> Analysis {
        let source = source(main, workspace);
        let settings = self.settings(&source, workspace, target);
        let options = settings.as_ref().map_or_else(|_| Options::default(), Options::clone);
        let options = Options { record: Record::for_editor(), ..options };
        let mut assembly =
            assemble::assemble(&[source], &options, workspace, &mut Editor { cache: &self.cache, workspace });
        assembly
            .diagnostics
            .extend(settings.err().map(|failure| Diagnostic::error(failure.to_string()).at(Span::default())));
        Analysis { target: options.target.unwrap_or_else(|| target_by_device(&assembly)), assembly }
    }

    pub fn target_count(&self, main: &Path, workspace: &Workspace) -> usize {
        self.flags.targets(&assemble::header(&source(main, workspace)), main).map_or(0, |targets| targets.len())
    }

    fn settings(&self, source: &Source, workspace: &Workspace, target: usize) -> Result<Options, Failure> {
        let header = assemble::header(source);
        let mut options = self.flags.options(&header, self.flags.targets(&header, source.path())?.get(target))?;
        // The editor does not say where builds are started: at the root or beside the main source.
        let folders = [&*workspace.root, source.path().parent().unwrap_or(&workspace.root)];
        options.include_paths =
            options.include_paths.iter().flat_map(|path| folders.map(|folder| folder.join(path))).collect();
        Ok(options)
    }
}

fn source(main: &Path, workspace: &Workspace) -> Source {
    Source::new(main, workspace.read(main).unwrap_or_default())
}

fn target_by_device(assembly: &Assembly) -> Target {
    let device = assembly.program.memory.device();
    Target::for_device(device).unwrap_or_else(Target::bare)
}

struct Editor<'a> {
    cache: &'a MemoryCache,
    workspace: &'a Workspace,
}

impl Host for Editor<'_> {
    fn cache(&self) -> Option<&dyn Cache> {
        Some(self.cache)
    }

    fn generator(&self) -> Option<Generator> {
        Some(crate::cli::generate::directive)
    }

    fn advise_on_pads(&self, program: &Program, target: &Target, pads: &[Pad]) -> Result<Vec<PadAdvice>, String> {
        let files = Arc::new(self.workspace.clone());
        crate::cli::host::advise_on_pads(Loaded { program: program.clone(), target: target.clone(), files }, pads)
    }
}
