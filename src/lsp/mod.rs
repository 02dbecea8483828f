//! The editor server, which speaks the Language Server Protocol.
//!
//! Invariant: the message loop never assembles, runs or proves. Workers do, and the loop answers from the last
//! analysis that they finished. The server writes no file and starts no program.

mod builder;
mod client;
mod diagnostics;
mod positions;
mod requests;
mod server;
mod view;
mod worker;

use std::error::Error;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use lsp_server::{Connection, Message};
use lsp_types::notification::{Exit, Notification as _};
use lsp_types::request::{Request as _, Shutdown};

use crate::project;
use builder::{Builder, RoutineCosts, Snapshot};
use client::Client;
use diagnostics::Marks;
use requests::Outcome;
use server::Server;

/// Serves on the standard input and output. With no `mains`, each open file's main source is searched for.
pub fn run(mains: &[PathBuf], options: project::Options) -> Result<(), Box<dyn Error>> {
    let (connection, threads) = Connection::stdio();
    serve(connection, mains, options)?;
    Ok(threads.join()?)
}

/// What wakes the message loop. Workers never hold the connection, so none of them delays the exit.
enum Event {
    Message(Message),
    Disconnected,
    Built(Snapshot),
    /// The broken contracts in one revision of the text.
    Checked(u64, Marks),
    /// The same for the routines of one document.
    Proved(u64, PathBuf, RoutineCosts),
    /// The trial of a rename, by its number.
    Tried(u64, Outcome),
}

fn serve(connection: Connection, mains: &[PathBuf], options: project::Options) -> Result<(), Box<dyn Error>> {
    let (id, mut params) = connection.initialize_start()?;
    let sender = connection.sender.clone();
    let client = Client::new(params["capabilities"].take(), Box::new(move |message| drop(sender.send(message))));
    connection.initialize_finish(id, serde_json::json!({ "capabilities": requests::capabilities(&client) }))?;
    client.register_outlines();
    let root = [&params["workspaceFolders"][0]["uri"], &params["rootUri"]].into_iter().find_map(positions::path_of);
    let root = root.map_or_else(std::env::current_dir, Ok)?;
    let builder = Builder::new(mains.iter().map(|main| root.join(main)), options);

    let (events, inbox) = mpsc::channel();
    let receiver = connection.receiver;
    let forward = events.clone();
    std::thread::spawn(move || {
        receiver.into_iter().map(Event::Message).chain([Event::Disconnected]).all(|event| forward.send(event).is_ok())
    });
    let mut server = Server::new(root, builder, client, events);
    loop {
        let event = match server.next_deadline() {
            Some(deadline) => inbox.recv_timeout(deadline.saturating_duration_since(Instant::now())),
            None => inbox.recv().map_err(RecvTimeoutError::from),
        };
        match event {
            Ok(Event::Message(Message::Request(request))) if request.method == Shutdown::METHOD => {
                server.shut_down(request.id);
            }
            Ok(Event::Message(Message::Request(request))) => server.accept(request),
            Ok(Event::Message(Message::Notification(told))) if told.method == Exit::METHOD => return Ok(()),
            Ok(Event::Message(Message::Notification(told))) => server.notice(&told),
            Ok(Event::Built(snapshot)) => server.built(snapshot),
            Ok(Event::Checked(revision, marks)) => server.checked(revision, marks),
            Ok(Event::Proved(revision, document, costs)) => server.proved(revision, document, costs),
            Ok(Event::Tried(number, outcome)) => server.tried(number, outcome),
            Ok(Event::Message(Message::Response(_))) | Err(RecvTimeoutError::Timeout) => {}
            Ok(Event::Disconnected) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        server.answer_what_is_due();
    }
}
