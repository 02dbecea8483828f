//! Errors, warnings and broken contracts, as the editor marks them.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString, Range, Url};

use super::builder::{Builder, Snapshot};
use super::{positions, worker};
use crate::assemble::NEEDS_SHELL;
use crate::editor::{Analysis, Workspace};
use crate::project::{Cancel, Loaded, Setup};
use crate::source::{Diagnostic, Note, Severity, Sources, Span};
use crate::target::Target;
use crate::timing;

/// Diagnostics by file.
#[derive(Clone, Default)]
pub struct Marks(BTreeMap<Url, Vec<lsp_types::Diagnostic>>);

impl Marks {
    pub fn new(diagnostics: &[Diagnostic], sources: &Sources, main: &Path) -> Self {
        let mut marks = Self::default();
        for diagnostic in diagnostics {
            // A main source that is no text is not among the sources.
            if sources.iter().next().is_none() {
                if let Some(uri) = positions::uri_of(main) {
                    marks.add(uri, converted(diagnostic, Range::default(), sources));
                }
                continue;
            }
            // A fault inside a macro is also marked at the call, which is usually what the user is editing.
            let places = [Some(diagnostic.span.unwrap_or_default()), diagnostic.expansion.last().map(|call| call.span)];
            for place in places.into_iter().flatten().filter_map(|span| positions::location(span, sources)) {
                marks.add(place.uri, converted(diagnostic, place.range, sources));
            }
        }
        marks
    }

    /// A failure or a panic is marked at the start of the main source.
    pub fn guarded(main: &Path, work: impl FnOnce() -> Result<Self, String>) -> Self {
        let marks = worker::guarded(&main.to_string_lossy(), work).flatten();
        marks.unwrap_or_else(|message| Self::new(&[Diagnostic::error(message)], &Sources::default(), main))
    }

    fn add(&mut self, uri: Url, mark: lsp_types::Diagnostic) {
        let marks = self.0.entry(uri).or_default();
        if !marks.contains(&mark) {
            marks.push(mark);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (uri, marks) in &other.0 {
            for mark in marks {
                self.add(uri.clone(), mark.clone());
            }
        }
    }

    pub fn files(&self) -> impl Iterator<Item = Url> {
        self.0.keys().cloned()
    }

    pub fn of(&self, uri: &Url) -> Vec<lsp_types::Diagnostic> {
        self.0.get(uri).cloned().unwrap_or_default()
    }
}

/// Checks the contracts of each project, and reports after each target. As in `check`, all targets run the same bytes.
pub fn check(snapshot: &Snapshot, builder: &Builder, cancel: &Cancel, report: impl Fn(Marks)) {
    for (main, analysis) in &snapshot.analyses {
        let Ok(analysis) = analysis else { continue };
        let program = &analysis.assembly.program;
        if program.contracts.is_empty() || !analysis.is_whole() {
            continue;
        }
        let others = builder.other_targets(main, &snapshot.workspace);
        for target in std::iter::once(&analysis.target).chain(&others).take_while(|_| !cancel.is_cancelled()) {
            report(Marks::guarded(main, || {
                Ok(Marks::new(&broken_contracts(analysis, target, &snapshot.workspace), &program.sources, main))
            }));
        }
    }
}

fn broken_contracts(analysis: &Analysis, target: &Target, files: &Workspace) -> Vec<Diagnostic> {
    let program = &analysis.assembly.program;
    let whole_line = |origin: crate::source::Origin| {
        let file = program.sources.file(origin.file);
        let start = file.line_start(origin.line).unwrap_or(0);
        Span { file: origin.file, start, end: start + file.line(origin.line).len() as u32 }
    };
    let on_target = |message: &str| Diagnostic::error(format!("on {}: {message}", target.name()));
    let loaded = Loaded::new(program.clone(), target.clone(), Arc::new(files.clone()));
    let start = match Setup::default().machine_to_check(&loaded) {
        Ok(start) => start,
        Err(failure) => return vec![on_target(&failure.to_string())],
    };
    let report =
        timing::check(program, target, &start, &timing::Options { explore: Some(0), ..timing::Options::new(files) });
    let broken = report.verdicts.iter().filter(|verdict| !verdict.status.passes()).map(|verdict| {
        let error = on_target(&format!("`{}` {}: {}", verdict.contract.text, verdict.status, verdict.summary));
        Diagnostic {
            id: Some(crate::assemble::CONTRACT),
            help: (!verdict.notes.is_empty()).then(|| verdict.notes.join("\n")),
            ..error.at(verdict.contract.span)
        }
    });
    let stop = report
        .breakdown
        .iter()
        .map(|stop| Diagnostic { span: stop.origin.map(whole_line), ..on_target(&stop.message) });
    broken.chain(stop).collect()
}

fn converted(diagnostic: &Diagnostic, range: Range, sources: &Sources) -> lsp_types::Diagnostic {
    let related = |note: &Note| {
        Some(DiagnosticRelatedInformation {
            location: positions::location(note.span, sources)?,
            message: note.text.clone(),
        })
    };
    let (severity, help) = match diagnostic.severity {
        _ if diagnostic.id == Some(NEEDS_SHELL) => {
            (DiagnosticSeverity::INFORMATION, Some("the editor starts no programs"))
        }
        Severity::Error => (DiagnosticSeverity::ERROR, diagnostic.help.as_deref()),
        Severity::Warning => (DiagnosticSeverity::WARNING, diagnostic.help.as_deref()),
    };
    lsp_types::Diagnostic {
        range,
        severity: Some(severity),
        code: diagnostic.id.map(|id| NumberOrString::String(id.into())),
        source: Some("takt80".into()),
        message: [Some(&*diagnostic.message), help].into_iter().flatten().collect::<Vec<_>>().join("\n"),
        related_information: Some(diagnostic.related.iter().chain(&diagnostic.expansion).filter_map(related).collect()),
        ..Default::default()
    }
}
