//! The message loop's state: the text, the last analysis, and the requests that wait.
//!
//! Invariant: each request is answered once, and diagnostics are sent only for the text that the editor has now.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use lsp_types::notification::{self, Notification as _};
use lsp_types::request::{InlayHintRefreshRequest, Request as _};
use lsp_types::{PublishDiagnosticsParams, Url};
use serde_json::Value;

use super::builder::{Builder, Mains, Snapshot};
use super::diagnostics::{self, Marks};
use super::requests::{self, Handler, Question, Urgency};
use super::worker::{Worker, guarded};
use super::{Event, positions};
use crate::editor::Workspace;
use crate::project::Cancel;

/// How long an urgent request waits for the newest text to be built, in a project that builds that quickly.
const WAIT_FOR_BUILD: Duration = Duration::from_millis(20);
/// Contracts are checked when typing has paused for this long.
const PAUSE: Duration = Duration::from_millis(250);

pub struct Server {
    send: Box<dyn Fn(Message)>,
    events: mpsc::Sender<Event>,
    client_refreshes_hints: bool,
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
    /// The requests that workers have.
    running: BTreeMap<RequestId, Cancel>,
    builds: Worker,
    checks: Worker,
    proofs: Worker,
    renames: Worker,
}

struct Waiting {
    request: Request,
    document: Option<PathBuf>,
    handler: Handler,
    urgency: Urgency,
    deadline: Instant,
}

impl Server {
    pub fn new(
        root: PathBuf,
        builder: Builder,
        client: &Value,
        send: Box<dyn Fn(Message)>,
        events: mpsc::Sender<Event>,
    ) -> Self {
        Self {
            send,
            events,
            client_refreshes_hints: client["capabilities"]["workspace"]["inlayHint"]["refreshSupport"] == true,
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
            running: BTreeMap::new(),
            builds: Worker::start("builds"),
            checks: Worker::start("checks"),
            proofs: Worker::start("proofs"),
            renames: Worker::start("renames"),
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
                self.give_up(ErrorCode::RequestCanceled, |waiting| waiting.request.id == id, |running| *running == id);
                return None;
            }
            (notification::DidOpenTextDocument::METHOD, Some(path)) => {
                self.set_text(path, document["text"].as_str()?, &document["version"]);
            }
            (notification::DidChangeTextDocument::METHOD, Some(path)) => {
                let text = params["contentChanges"].as_array()?.last()?["text"].as_str()?;
                self.settle_before_edit(&path);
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

    /// A position means nothing after an edit, so the requests that have one are answered or refused now.
    fn settle_before_edit(&mut self, path: &Path) {
        self.answer_due_by(Instant::now() + WAIT_FOR_BUILD);
        let points_into_it = |waiting: &Waiting| {
            waiting.document.as_deref() == Some(path) && waiting.request.params.get("position").is_some()
        };
        self.give_up(ErrorCode::ContentModified, points_into_it, |_| true);
    }

    fn give_up(&mut self, code: ErrorCode, waits: impl Fn(&Waiting) -> bool, runs: impl Fn(&RequestId) -> bool) {
        let mut ids: Vec<_> = self.waiting.extract_if(.., |one| waits(one)).map(|one| one.request.id).collect();
        for (id, cancel) in self.running.extract_if(.., |id, _| runs(id)) {
            cancel.cancel();
            ids.push(id);
        }
        for id in ids {
            (self.send)(Response::new_err(id, code as i32, "the request is out of date".into()).into());
        }
    }

    fn build(&mut self) {
        std::mem::take(&mut self.cancel).cancel();
        self.revision += 1;
        self.check_at = None;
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
        if self.client_refreshes_hints {
            let id = format!("hints {}", self.revision);
            (self.send)(Request::new(id.into(), InlayHintRefreshRequest::METHOD.into(), ()).into());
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
            let version = uri.to_file_path().ok().and_then(|path| self.versions.get(&path).copied());
            let params = PublishDiagnosticsParams { diagnostics: self.shown.of(&uri), uri, version };
            (self.send)(Notification::new(notification::PublishDiagnostics::METHOD.into(), params).into());
        }
    }

    pub fn accept(&mut self, request: Request) {
        let Some((handler, urgency)) = requests::handler(&request.method) else {
            let message = format!("no method `{}`", request.method);
            return (self.send)(Response::new_err(request.id, ErrorCode::MethodNotFound as i32, message).into());
        };
        let document = positions::path_of(&request.params["textDocument"]["uri"]);
        let wait = if self.snapshot.build_time < WAIT_FOR_BUILD { WAIT_FOR_BUILD } else { Duration::ZERO };
        self.waiting.push(Waiting { request, document, handler, urgency, deadline: Instant::now() + wait });
    }

    /// When the loop must wake, even if nothing happens.
    pub fn next_deadline(&self) -> Option<Instant> {
        self.waiting.iter().filter_map(|waiting| self.deadline_of(waiting)).chain(self.check_at).min()
    }

    /// `None` for a request that only a new build can answer.
    fn deadline_of(&self, waiting: &Waiting) -> Option<Instant> {
        let is_known = match &waiting.document {
            Some(document) => self.snapshot.knows(document),
            None => !self.snapshot.analyses.is_empty(),
        };
        (waiting.urgency == Urgency::AtOnce && is_known).then_some(waiting.deadline)
    }

    pub fn answer_what_is_due(&mut self) {
        let now = Instant::now();
        self.answer_due_by(now);
        if self.check_at.take_if(|time| *time <= now).is_some() {
            self.check();
        }
    }

    fn answer_due_by(&mut self, time: Instant) {
        for waiting in std::mem::take(&mut self.waiting) {
            if self.is_built() || self.deadline_of(&waiting).is_some_and(|deadline| deadline <= time) {
                self.answer(waiting);
            } else {
                self.waiting.push(waiting);
            }
        }
    }

    fn answer(&mut self, Waiting { request, document, handler, urgency, .. }: Waiting) {
        let Request { id, method, params } = request;
        let question = Question {
            params,
            document,
            snapshot: self.snapshot.clone(),
            workspace: self.workspace.clone(),
            builder: self.builder.clone(),
            cancel: Cancel::default(),
        };
        let worker = match urgency {
            Urgency::AtOnce | Urgency::AfterBuild => return (self.send)(question.answer(id, &method, handler).into()),
            Urgency::Proof => &self.proofs,
            Urgency::Rebuild => &self.renames,
        };
        let cancel = question.cancel.clone();
        let events = self.events.clone();
        self.running.insert(id.clone(), cancel.clone());
        worker.run(&cancel, move |_| drop(events.send(Event::Answered(question.answer(id, &method, handler)))));
    }

    pub fn answered(&mut self, response: Response) {
        if self.running.remove(&response.id).is_some() {
            (self.send)(response.into());
        }
    }

    pub fn shut_down(&mut self, id: RequestId) {
        self.cancel.cancel();
        self.give_up(ErrorCode::RequestCanceled, |_| true, |_| true);
        (self.send)(Response::new_ok(id, ()).into());
    }
}
