//! Shows errors at once, and broken contracts when typing has paused and a check has run.
//!
//! Invariant: the result of a check is shown only while the text that it judged is still the editor's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use lsp_server::{Connection, Notification};
use lsp_types::notification::{Notification as _, PublishDiagnostics};
use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString, PublishDiagnosticsParams, Url};

use super::builder::Builder;
use super::positions;
use crate::assemble::NEEDS_SHELL;
use crate::editor::{Analysis, Workspace};
use crate::project::{Cancel, Loaded, Setup};
use crate::source::{Diagnostic, Note, Severity, Sources, Span};
use crate::timing;

const PAUSE: Duration = Duration::from_millis(250);

pub struct Publisher {
    published: Arc<Mutex<Published>>,
    jobs: mpsc::Sender<Job>,
}

type Analyses = BTreeMap<PathBuf, Arc<Analysis>>;

/// A check of the contracts, for one state of the text.
struct Job {
    cancel: Cancel,
    analyses: Analyses,
    workspace: Workspace,
}

/// The diagnostics that the editor has been sent.
struct Published {
    /// `None` once the server has stopped.
    send: Option<Box<dyn Fn(Notification) + Send>>,
    /// That of the latest job. It is set under the same lock as the job reads it before publishing.
    cancel: Cancel,
    shown: BTreeMap<Url, Vec<lsp_types::Diagnostic>>,
}

impl Publisher {
    pub fn start(connection: &Connection, builder: Arc<Builder>) -> Self {
        let sender = connection.sender.clone();
        let send = Box::new(move |notification: Notification| drop(sender.send(notification.into())));
        let published =
            Arc::new(Mutex::new(Published { send: Some(send), cancel: Cancel::default(), shown: BTreeMap::new() }));
        let (jobs, waiting) = mpsc::channel::<Job>();
        let shared = published.clone();
        std::thread::spawn(move || {
            while let Ok(first) = waiting.recv() {
                let job = std::iter::from_fn(|| waiting.recv_timeout(PAUSE).ok()).last().unwrap_or(first);
                job.check(&builder, &shared);
            }
        });
        Self { published, jobs }
    }

    pub fn publish(&self, analyses: &Analyses, workspace: &Workspace) {
        let mut published = self.published.lock().expect("no holder panics");
        std::mem::take(&mut published.cancel).cancel();
        let mut files: BTreeSet<_> = std::mem::take(&mut published.shown).into_keys().collect();
        files.extend(workspace.documents.keys().filter_map(|path| positions::uri_of(path)));
        for analysis in analyses.values() {
            files.extend(published.add(&analysis.assembly.diagnostics, &analysis.assembly.program.sources));
        }
        published.show(files);
        drop(self.jobs.send(Job {
            cancel: published.cancel.clone(),
            analyses: analyses.clone(),
            workspace: workspace.clone(),
        }));
    }

    /// Lets go of the connection, which a check that is still running would keep open.
    pub fn stop(self) {
        self.published.lock().expect("no holder panics").send = None;
    }
}

impl Job {
    fn check(&self, builder: &Builder, published: &Mutex<Published>) {
        for (main, first) in self.analyses.iter().filter(|(_, first)| !first.assembly.program.contracts.is_empty()) {
            let others = (1..builder.target_count(main, &self.workspace))
                .map(|target| builder.analyse(main, &self.workspace, target, &self.cancel));
            for analysis in std::iter::once(first.clone()).chain(others.map(Arc::new)) {
                if self.cancel.is_cancelled() {
                    return;
                }
                let faults = broken_contracts(&analysis, &self.workspace);
                let mut published = published.lock().expect("no holder panics");
                if self.cancel.is_cancelled() {
                    return;
                }
                let files = published.add(&faults, &analysis.assembly.program.sources);
                published.show(files);
            }
        }
    }
}

fn broken_contracts(analysis: &Analysis, files: &Workspace) -> Vec<Diagnostic> {
    let program = &analysis.assembly.program;
    let target = &analysis.target;
    if !analysis.is_whole() {
        return Vec::new();
    }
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

impl Published {
    /// Returns the files that the diagnostics are in.
    fn add(&mut self, diagnostics: &[Diagnostic], sources: &Sources) -> BTreeSet<Url> {
        let mut files = BTreeSet::new();
        for diagnostic in diagnostics {
            // A fault inside a macro is also marked at the call, which is usually what the user is editing.
            let places = [Some(diagnostic.span.unwrap_or_default()), diagnostic.expansion.last().map(|call| call.span)];
            for place in places.into_iter().flatten().filter_map(|span| positions::location(span, sources)) {
                let shown = self.shown.entry(place.uri.clone()).or_default();
                let new = converted(diagnostic, place.range, sources);
                if !shown.contains(&new) {
                    shown.push(new);
                }
                files.insert(place.uri);
            }
        }
        files
    }

    fn show(&self, files: BTreeSet<Url>) {
        let Some(send) = &self.send else { return };
        for uri in files {
            let diagnostics = self.shown.get(&uri).cloned().unwrap_or_default();
            send(Notification::new(
                PublishDiagnostics::METHOD.into(),
                PublishDiagnosticsParams { uri, diagnostics, version: None },
            ));
        }
    }
}

fn converted(diagnostic: &Diagnostic, range: lsp_types::Range, sources: &Sources) -> lsp_types::Diagnostic {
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
