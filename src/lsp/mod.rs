//! The editor server, which speaks the Language Server Protocol.
//!
//! Invariant: the server writes no file and starts no program, and nothing slower than assembling delays an edit.

mod builder;
mod diagnostics;
mod positions;
mod requests;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_server::{Connection, Message, Notification};
use lsp_types::notification::{self, Notification as _};

use crate::editor::{Analysis, Workspace};
use crate::project::{self, Cancel};
use crate::source::normalised;
use builder::Builder;
use diagnostics::Publisher;

/// How many likely main sources are assembled to find the one that includes a file.
const MAINS_TRIED: usize = 8;

/// Serves on the standard input and output. With no `mains`, each open file's main source is searched for.
pub fn run(mains: &[PathBuf], options: project::Options) -> Result<(), Box<dyn Error>> {
    let (connection, threads) = Connection::stdio();
    serve(connection, mains, options)?;
    Ok(threads.join()?)
}

fn serve(connection: Connection, mains: &[PathBuf], options: project::Options) -> Result<(), Box<dyn Error>> {
    let client = connection.initialize(requests::capabilities())?;
    let root = [&client["workspaceFolders"][0]["uri"], &client["rootUri"]].into_iter();
    let root = root.filter_map(|uri| positions::path_of(&uri.as_str()?.parse().ok()?)).next();
    let root = root.map_or_else(std::env::current_dir, Ok)?;
    let builder = Arc::new(Builder::new(options));
    let mut server = Server {
        given_mains: mains.iter().map(|main| normalised(&root.join(main))).collect(),
        workspace: Workspace { root, documents: BTreeMap::new() },
        mains: BTreeMap::new(),
        analyses: BTreeMap::new(),
        is_stale: false,
        publisher: Publisher::start(&connection, builder.clone()),
        builder,
    };
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => break,
            Message::Request(request) => {
                server.refresh();
                requests::answer(request, &server, &connection);
            }
            Message::Notification(notification) if notification.method == notification::Exit::METHOD => break,
            Message::Notification(notification) => drop(server.handle(notification)),
            Message::Response(_) => {}
        }
        // Of a burst of edits only the last is worth assembling.
        if connection.receiver.is_empty() {
            server.refresh();
        }
    }
    server.publisher.stop();
    Ok(())
}

struct Server {
    builder: Arc<Builder>,
    workspace: Workspace,
    given_mains: Vec<PathBuf>,
    /// The main source of each open document.
    mains: BTreeMap<PathBuf, PathBuf>,
    /// By main source.
    analyses: BTreeMap<PathBuf, Arc<Analysis>>,
    is_stale: bool,
    publisher: Publisher,
}

impl Server {
    /// A notification has no answer, so one that cannot be read is dropped.
    fn handle(&mut self, Notification { method, mut params }: Notification) -> Option<()> {
        let path = || positions::path_of(&params["textDocument"]["uri"].as_str()?.parse().ok()?);
        match (&*method, path()) {
            (notification::DidOpenTextDocument::METHOD, Some(path)) => {
                self.workspace.documents.insert(path, params["textDocument"]["text"].as_str()?.into());
            }
            (notification::DidChangeTextDocument::METHOD, Some(path)) => {
                let change = params["contentChanges"].as_array_mut()?.pop()?;
                self.workspace.documents.insert(path, change["text"].as_str()?.into());
            }
            (notification::DidCloseTextDocument::METHOD, Some(path)) => {
                self.workspace.documents.remove(&path);
                self.mains.remove(&path);
            }
            // An INCLUDE line may have come or gone.
            (notification::DidSaveTextDocument::METHOD | notification::DidChangeWatchedFiles::METHOD, _) => {
                self.mains.clear()
            }
            _ => return None,
        }
        self.is_stale = true;
        Some(())
    }

    fn refresh(&mut self) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        let mut built = BTreeMap::new();
        for document in self.workspace.documents.keys() {
            let mut holds_it = |main: &PathBuf| {
                let analysis = built
                    .entry(main.clone())
                    .or_insert_with(|| self.builder.analyse(main, &self.workspace, 0, &Cancel::default()));
                analysis.file(document).is_some()
            };
            // An edit that breaks the way to a file does not move it to another project.
            let main = self.mains.get(document).cloned().or_else(|| {
                let known = self.given_mains.iter().chain(self.mains.values()).cloned();
                let found = std::iter::once_with(|| self.workspace.main_sources_of(document)).flatten();
                known.chain(found.take(MAINS_TRIED)).find(&mut holds_it)
            });
            let main = main.unwrap_or_else(|| document.clone());
            holds_it(&main);
            self.mains.insert(document.clone(), main);
        }
        built.retain(|main, _| self.mains.values().any(|used| used == main));
        self.analyses = built.into_iter().map(|(main, analysis)| (main, Arc::new(analysis))).collect();
        self.publisher.publish(&self.analyses, &self.workspace);
    }

    fn analysis_of(&self, document: &Path) -> Option<&Arc<Analysis>> {
        self.mains.get(document).and_then(|main| self.analyses.get(main))
    }
}
