//! The message loop's state: the text, the last analysis, and the requests that wait.
//!
//! Invariant: each request is answered once, by its deadline. What is ready only later, the editor is sent or told to ask
//! for again. Diagnostics are sent only for the text that the editor has now.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use lsp_server::{ErrorCode, Notification, Request, RequestId, Response};
use lsp_types::notification::{self, Notification as _};
use lsp_types::{PublishDiagnosticsParams, Url};
use serde_json::{Value, json};

use super::builder::{Builder, Mains, RoutineCosts, Snapshot};
use super::client::Client;
use super::diagnostics::{self, Marks};
use super::requests::{self, Handler, Needs, Outcome, Question};
use super::worker::{Worker, guarded};
use super::{Event, positions};
use crate::editor::Workspace;
use crate::project::Cancel;

/// How long a request waits for the newest text to be built, and for its own slow work.
const LONGEST_WAIT: Duration = Duration::from_millis(20);
/// Contracts are checked when typing has paused for this long.
const PAUSE: Duration = Duration::from_millis(250);

pub struct Server {
    client: Client,
    events: mpsc::Sender<Event>,
    builder: Arc<Builder>,
    workspace: Workspace,
    /// The editor's own number for each document's text.
    versions: BTreeMap<PathBuf, i32>,
    /// Counts the changes to the workspace.
    revision: u64,
    /// Ends the build and the check of this revision.
    cancel: Cancel,
    mains: Mains,
    snapshot: Arc<Snapshot>,
    shown: Marks,
    check_at: Option<Instant>,
    waiting: Vec<Waiting>,
    /// Of this revision, by document. `None` while they are being proved.
    routine_costs: BTreeMap<PathBuf, Option<RoutineCosts>>,
    /// The editor has been given an outline that is not of its newest text.
    has_old_outline: bool,
    trials_begun: u64,
    builds: Worker,
    checks: Worker,
    proofs: Worker,
    trials: Worker,
}

struct Waiting {
    /// `None` for a rename that has been answered with no edits. The editor is sent them when the trial has ended.
    id: Option<RequestId>,
    method: String,
    params: Value,
    document: Option<PathBuf>,
    handler: Handler,
    needs: Needs,
    deadline: Option<Instant>,
    trial: Option<Trial>,
}

/// A build with a new name in it.
struct Trial {
    number: u64,
    cancel: Cancel,
}

impl Server {
    pub fn new(root: PathBuf, builder: Builder, client: Client, events: mpsc::Sender<Event>) -> Self {
        Self {
            client,
            events,
            builder: Arc::new(builder),
            workspace: Workspace::new(root),
            versions: BTreeMap::new(),
            revision: 0,
            cancel: Cancel::default(),
            mains: Mains::new(),
            snapshot: Arc::default(),
            shown: Marks::default(),
            check_at: None,
            waiting: Vec::new(),
            routine_costs: BTreeMap::new(),
            has_old_outline: false,
            trials_begun: 0,
            builds: Worker::start("builds"),
            checks: Worker::start("checks"),
            proofs: Worker::start("proofs"),
            trials: Worker::start("trials"),
        }
    }

    /// A notification has no answer, so one that cannot be read is dropped.
    pub fn notice(&mut self, Notification { method, params }: &Notification) {
        if guarded(method, || self.apply(method, params)) == Ok(Some(())) {
            self.build();
        }
    }

    /// `Some` if the workspace has changed.
    fn apply(&mut self, method: &str, params: &Value) -> Option<()> {
        let document = &params["textDocument"];
        let path = positions::path_of(&document["uri"]);
        match (method, path) {
            (notification::Cancel::METHOD, _) => {
                let id: RequestId = serde_json::from_value(params["id"].clone()).ok()?;
                self.give_up(ErrorCode::RequestCanceled, |waiting| waiting.id.as_ref() == Some(&id));
                return None;
            }
            (notification::DidOpenTextDocument::METHOD, Some(path)) => {
                self.set_text(path, document["text"].as_str()?, &document["version"]);
            }
            (notification::DidChangeTextDocument::METHOD, Some(path)) => {
                let text = params["contentChanges"].as_array()?.last()?["text"].as_str()?;
                self.settle_before_edit();
                self.set_text(path, text, &document["version"]);
            }
            (notification::DidCloseTextDocument::METHOD, Some(path)) => {
                self.workspace.close(&path);
                self.versions.remove(&path);
                self.mains.remove(&path);
            }
            // An INCLUDE line may have come or gone, and a file may have a new encoding.
            (notification::DidSaveTextDocument::METHOD | notification::DidChangeWatchedFiles::METHOD, _) => {
                self.workspace.reread_encodings();
                self.mains.clear();
            }
            _ => return None,
        }
        Some(())
    }

    fn set_text(&mut self, path: PathBuf, text: &str, version: &Value) {
        self.versions.extend(version.as_i64().map(|version| (path.clone(), version as i32)));
        self.workspace.set_text(path, text.into());
    }

    /// A position means nothing after an edit, so the requests that wait are answered now. A rename is given up.
    fn settle_before_edit(&mut self) {
        self.give_up(ErrorCode::ContentModified, |waiting| waiting.needs == Needs::Trial);
        self.answer_due_by(Instant::now() + LONGEST_WAIT);
    }

    fn give_up(&mut self, code: ErrorCode, is_meant: impl Fn(&Waiting) -> bool) {
        let reason =
            if matches!(code, ErrorCode::ContentModified) { "the text has changed" } else { "it was cancelled" };
        for waiting in self.waiting.extract_if(.., |waiting| is_meant(waiting)).collect::<Vec<_>>() {
            if let Some(trial) = &waiting.trial {
                trial.cancel.cancel();
            }
            self.conclude(&waiting, Err((code as i32, reason.into())));
        }
    }

    fn build(&mut self) {
        std::mem::take(&mut self.cancel).cancel();
        self.revision += 1;
        self.check_at = None;
        self.routine_costs.clear();
        let builder = self.builder.clone();
        let workspace = self.workspace.clone();
        let mains = self.mains.clone();
        let revision = self.revision;
        let events = self.events.clone();
        self.builds.run(&self.cancel, move |cancel| {
            let snapshot = builder.snapshot(revision, workspace, mains, cancel);
            // A build that was cut short has errors that the source does not have.
            if !cancel.is_cancelled() {
                drop(events.send(Event::Built(snapshot)));
            }
        });
    }

    pub fn built(&mut self, snapshot: Snapshot) {
        let old = std::mem::replace(&mut self.snapshot, Arc::new(snapshot));
        // Freeing a large analysis takes time too.
        self.builds.run(&Cancel::default(), move |_| drop(old));
        if !self.is_built() {
            return;
        }
        self.mains = self.snapshot.mains.clone();
        let before = std::mem::replace(&mut self.shown, self.snapshot.marks.clone());
        let open = self.workspace.open_paths().filter_map(positions::uri_of);
        self.publish(before.files().chain(self.shown.files()).chain(open));
        self.check_at = Some(Instant::now() + PAUSE);
        self.client.refresh_hints();
        if std::mem::take(&mut self.has_old_outline) {
            self.client.refresh_outlines();
        }
    }

    fn is_built(&self) -> bool {
        self.snapshot.revision == self.revision
    }

    fn check(&self) {
        let builder = self.builder.clone();
        let snapshot = self.snapshot.clone();
        let events = self.events.clone();
        self.checks.run(&self.cancel, move |cancel| {
            diagnostics::check(&snapshot, &builder, cancel, |marks| {
                drop(events.send(Event::Checked(snapshot.revision, marks)));
            });
        });
    }

    pub fn checked(&mut self, revision: u64, marks: Marks) {
        if revision == self.revision {
            self.shown.merge(&marks);
            self.publish(marks.files());
        }
    }

    fn publish(&self, files: impl Iterator<Item = Url>) {
        for uri in files.collect::<std::collections::BTreeSet<_>>() {
            let version = self.version(&uri);
            let params = PublishDiagnosticsParams { diagnostics: self.shown.of(&uri), uri, version };
            self.client.tell(notification::PublishDiagnostics::METHOD, params);
        }
    }

    fn version(&self, uri: &Url) -> Option<i32> {
        self.versions.get(&uri.to_file_path().ok()?).copied()
    }

    pub fn accept(&mut self, Request { id, method, params }: Request) {
        let Some((handler, needs)) = requests::handler(&method) else {
            return self.client.refuse(id, ErrorCode::MethodNotFound as i32, format!("no method `{method}`"));
        };
        if needs == Needs::Trial {
            self.give_up(ErrorCode::RequestCanceled, |waiting| waiting.needs == Needs::Trial);
        }
        let document = positions::path_of(&params["textDocument"]["uri"]);
        let is_slow = self.snapshot.build_time >= LONGEST_WAIT && self.snapshot.knows(document.as_deref());
        let deadline = match needs {
            // Such an editor can get a rename only as the answer.
            Needs::Trial if !self.client.applies_edits() => None,
            Needs::AnyBuild if is_slow => Some(Instant::now()),
            _ => Some(Instant::now() + LONGEST_WAIT),
        };
        self.waiting.push(Waiting { id: Some(id), method, params, document, handler, needs, deadline, trial: None });
    }

    /// When the loop must wake, even if nothing happens.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.waiting.iter().filter_map(|waiting| waiting.deadline).chain(self.check_at).min()
    }

    pub fn answer_what_is_due(&mut self) {
        let now = Instant::now();
        self.answer_due_by(now);
        if self.check_at.take_if(|time| *time <= now).is_some() {
            self.check();
        }
    }

    fn answer_due_by(&mut self, time: Instant) {
        for mut waiting in std::mem::take(&mut self.waiting) {
            let is_ready = self.is_built() && self.prepare(&mut waiting);
            let is_due = waiting.deadline.take_if(|deadline| *deadline <= time).is_some();
            if waiting.needs != Needs::Trial && (is_ready || is_due) {
                self.answer(&waiting);
                continue;
            }
            if let Some(id) = waiting.id.take_if(|_| is_due) {
                self.client.reply(Response::new_ok(id, json!({ "changes": {} })));
            }
            self.waiting.push(waiting);
        }
    }

    /// Starts the slow work that a request needs of the newest build. Gives whether none is left.
    fn prepare(&mut self, waiting: &mut Waiting) -> bool {
        let events = self.events.clone();
        match (waiting.needs, &waiting.document) {
            (Needs::Proofs, Some(document)) => {
                let start = || {
                    let snapshot = self.snapshot.clone();
                    let document = document.clone();
                    self.proofs.run(&self.cancel, move |_| {
                        let costs = snapshot.routine_costs(&document);
                        drop(events.send(Event::Proved(snapshot.revision, document, costs)));
                    });
                    None
                };
                self.routine_costs.entry(document.clone()).or_insert_with(start).is_some()
            }
            (Needs::Trial, _) if waiting.trial.is_none() => {
                let question = self.question(waiting);
                let handler = waiting.handler;
                self.trials_begun += 1;
                let number = self.trials_begun;
                let trial = waiting.trial.insert(Trial { number, cancel: question.cancel.clone() });
                self.trials
                    .run(&trial.cancel, move |_| drop(events.send(Event::Tried(number, question.answer(handler)))));
                false
            }
            (needs, _) => needs != Needs::Trial,
        }
    }

    fn question(&self, waiting: &Waiting) -> Question {
        let routine_costs = waiting.document.as_ref().and_then(|document| self.routine_costs.get(document)?.clone());
        Question {
            method: waiting.method.clone(),
            params: waiting.params.clone(),
            document: waiting.document.clone(),
            snapshot: self.snapshot.clone(),
            routine_costs: routine_costs.unwrap_or_default(),
            workspace: self.workspace.clone(),
            builder: self.builder.clone(),
            cancel: Cancel::default(),
        }
    }

    fn answer(&mut self, waiting: &Waiting) {
        self.has_old_outline |= waiting.needs == Needs::NewestBuild && !self.is_built();
        let outcome = if self.is_built() || self.snapshot.knows(waiting.document.as_deref()) {
            self.question(waiting).answer(waiting.handler)
        } else {
            Err((ErrorCode::ContentModified as i32, "the first build of this project has not ended".into()))
        };
        self.conclude(waiting, outcome);
    }

    fn conclude(&self, waiting: &Waiting, outcome: Outcome) {
        match (waiting.id.clone(), outcome) {
            (Some(id), Ok(result)) => self.client.reply(Response::new_ok(id, result)),
            (Some(id), Err((code, reason))) => self.client.refuse(id, code, reason),
            (None, Ok(edit)) => self.client.apply("Rename", &edit["changes"], |uri| self.version(uri)),
            (None, Err((_, reason))) => self.client.warn(&format!("Nothing was renamed: {reason}")),
        }
    }

    pub fn proved(&mut self, revision: u64, document: PathBuf, costs: RoutineCosts) {
        if revision != self.revision {
            return;
        }
        if !costs.is_empty() {
            self.client.refresh_hints();
        }
        self.routine_costs.insert(document, Some(costs));
    }

    pub fn tried(&mut self, number: u64, outcome: Outcome) {
        let is_own = |waiting: &Waiting| waiting.trial.as_ref().is_some_and(|trial| trial.number == number);
        if let Some(index) = self.waiting.iter().position(is_own) {
            let waiting = self.waiting.remove(index);
            self.conclude(&waiting, outcome);
        }
    }

    pub fn shut_down(&mut self, id: RequestId) {
        self.cancel.cancel();
        self.give_up(ErrorCode::RequestCanceled, |_| true);
        self.client.reply(Response::new_ok(id, ()));
    }
}
