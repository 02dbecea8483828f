//! The editor's end of the connection, and what it can be asked to do.

use std::cell::Cell;

use lsp_server::{Message, Notification, Request, RequestId, Response};
use lsp_types::notification::{self, Notification as _};
use lsp_types::request::{self, Request as _};
use lsp_types::{MessageType, Url};
use serde::Serialize;
use serde_json::{Value, json};

const OUTLINE: &str = request::DocumentSymbolRequest::METHOD;

pub struct Client {
    send: Box<dyn Fn(Message)>,
    capabilities: Value,
    /// Numbers the requests that it is sent.
    asked: Cell<i32>,
}

impl Client {
    pub fn new(capabilities: Value, send: Box<dyn Fn(Message)>) -> Self {
        Self { send, capabilities, asked: Cell::new(0) }
    }

    pub fn reply(&self, response: Response) {
        (self.send)(response.into());
    }

    pub fn refuse(&self, id: RequestId, code: i32, reason: impl Into<String>) {
        self.reply(Response::new_err(id, code, reason.into()));
    }

    pub fn tell(&self, method: &str, params: impl Serialize) {
        (self.send)(Notification::new(method.into(), params).into());
    }

    pub fn warn(&self, message: &str) {
        self.tell(notification::ShowMessage::METHOD, json!({ "type": MessageType::WARNING, "message": message }));
    }

    pub fn refresh_hints(&self) {
        if self.capabilities["workspace"]["inlayHint"]["refreshSupport"] == true {
            self.ask(request::InlayHintRefreshRequest::METHOD, ());
        }
    }

    /// Whether outlines are offered by a registration, and not among the server's capabilities.
    pub fn registers_outlines(&self) -> bool {
        self.capabilities["textDocument"]["documentSymbol"]["dynamicRegistration"] == true
    }

    pub fn register_outlines(&self) {
        if self.registers_outlines() {
            let own = json!({ "id": OUTLINE, "method": OUTLINE, "registerOptions": { "documentSelector": null } });
            self.ask(request::RegisterCapability::METHOD, json!({ "registrations": [own] }));
        }
    }

    /// The protocol has no request for this, but an editor asks again after a new registration.
    pub fn refresh_outlines(&self) {
        if self.registers_outlines() {
            // The misspelling is the protocol's.
            let params = json!({ "unregisterations": [{ "id": OUTLINE, "method": OUTLINE }] });
            self.ask(request::UnregisterCapability::METHOD, params);
            self.register_outlines();
        }
    }

    /// Whether it can be sent edits that name the version of each text.
    pub fn applies_edits(&self) -> bool {
        let workspace = &self.capabilities["workspace"];
        let edits = &workspace["workspaceEdit"];
        workspace["applyEdit"] == true && (edits["documentChanges"] == true || edits["resourceOperations"].is_array())
    }

    /// `changes` are text edits by URI. The editor refuses them if a text is no longer at its `version`.
    pub fn apply(&self, label: &str, changes: &Value, version: impl Fn(&Url) -> Option<i32>) {
        let documents = changes.as_object().into_iter().flatten().map(|(uri, edits)| {
            let version = uri.parse().ok().and_then(|uri| version(&uri));
            json!({ "textDocument": { "uri": uri, "version": version }, "edits": edits })
        });
        let edit = json!({ "documentChanges": documents.collect::<Vec<_>>() });
        self.ask(request::ApplyWorkspaceEdit::METHOD, json!({ "label": label, "edit": edit }));
    }

    fn ask(&self, method: &str, params: impl Serialize) {
        self.asked.set(self.asked.get() + 1);
        (self.send)(Request::new(self.asked.get().into(), method.into(), params).into());
    }
}
