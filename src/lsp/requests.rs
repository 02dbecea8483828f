//! Answers the editor's questions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_server::ErrorCode;
use lsp_types::request::{self, Request as _};
use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionTextEdit, DocumentSymbol, Documentation, InlayHint,
    Location, MarkupContent, MarkupKind, Position, Range, SymbolKind, TextEdit,
};
use serde_json::{Value, json};

use super::builder::{Builder, RoutineCosts, Snapshot};
use super::client::Client;
use super::positions;
use super::view::View;
use super::worker::guarded;
use crate::assemble::ItemKind;
use crate::editor::{Cursor, Workspace, contract_help};
use crate::project::Cancel;
use crate::source::{FileId, Span};

/// The most completions or symbols in one answer.
const ITEMS_SENT: usize = 200;

pub fn capabilities(client: &Client) -> Value {
    json!({
        "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::FULL, "save": true },
        "definitionProvider": true,
        "referencesProvider": true,
        "hoverProvider": true,
        "completionProvider": { "triggerCharacters": ["."] },
        "documentSymbolProvider": !client.registers_outlines(),
        "workspaceSymbolProvider": true,
        "renameProvider": { "prepareProvider": true },
        "inlayHintProvider": true,
    })
}

/// An error is a message for the user.
type Answer = Result<Value, String>;
/// The same, with the protocol's code for the error.
pub type Outcome = Result<Value, (i32, String)>;

#[derive(Clone, Copy)]
pub enum Handler {
    Document(fn(&Subject) -> Answer),
    Workspace(fn(&Question) -> Answer),
}

/// What a full answer is made from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    AnyBuild,
    /// The editor keeps the answer. So after one from an older build, it is made to ask again.
    NewestBuild,
    /// The same, and the proofs of the document's routines.
    Proofs,
    /// The newest build, and a second with the edits. No less will do.
    Trial,
}

pub fn handler(method: &str) -> Option<(Handler, Needs)> {
    Some(match method {
        request::GotoDefinition::METHOD => (Handler::Document(definition), Needs::AnyBuild),
        request::References::METHOD => (Handler::Document(references), Needs::AnyBuild),
        request::HoverRequest::METHOD => (Handler::Document(hover), Needs::AnyBuild),
        request::Completion::METHOD => (Handler::Document(completion), Needs::AnyBuild),
        request::WorkspaceSymbolRequest::METHOD => (Handler::Workspace(symbols), Needs::AnyBuild),
        request::PrepareRenameRequest::METHOD => (Handler::Document(prepare_rename), Needs::AnyBuild),
        request::DocumentSymbolRequest::METHOD => (Handler::Document(outline), Needs::NewestBuild),
        request::InlayHintRequest::METHOD => (Handler::Document(hints), Needs::Proofs),
        request::Rename::METHOD => (Handler::Document(rename), Needs::Trial),
        _ => return None,
    })
}

/// A request, with all that is needed to answer it on any thread.
pub struct Question {
    pub method: String,
    pub params: Value,
    pub document: Option<PathBuf>,
    pub snapshot: Arc<Snapshot>,
    /// Empty until the newest text has been built and proved.
    pub routine_costs: RoutineCosts,
    /// It may be newer than the snapshot.
    pub workspace: Workspace,
    pub builder: Arc<Builder>,
    pub cancel: Cancel,
}

/// A question about one file of a project.
pub struct Subject<'q> {
    question: &'q Question,
    main: &'q Path,
    view: View<'q>,
    file: FileId,
    /// The start of the file, for a request that has none.
    position: Position,
}

impl Question {
    pub fn answer(&self, handler: Handler) -> Outcome {
        let outcome = guarded(&self.method, || match handler {
            Handler::Workspace(handler) => Ok(handler(self)),
            Handler::Document(handler) => self.subject().map(|found| found.as_ref().map_or(Ok(Value::Null), handler)),
        });
        let answer = outcome.flatten().map_err(|panic| (ErrorCode::InternalError as i32, panic))?;
        answer.map_err(|refusal| (lsp_types::error_codes::REQUEST_FAILED as i32, refusal))
    }

    /// An error if the project's build panicked.
    fn subject(&self) -> Result<Option<Subject<'_>>, String> {
        let Some(path) = &self.document else { return Ok(None) };
        let Some((main, analysis)) = self.snapshot.analysis_of(path) else { return Ok(None) };
        let analysis = analysis.as_ref().map_err(String::clone)?;
        let position = serde_json::from_value(self.params["position"].clone()).unwrap_or_default();
        let view = View::new(analysis, &self.workspace);
        Ok(analysis.file(path).map(|file| Subject { question: self, main, view, file, position }))
    }
}

impl Subject<'_> {
    fn cursor(&self) -> Option<Cursor> {
        self.view.cursor(self.file, self.position)
    }

    fn locations(&self, spans: Vec<Span>) -> Value {
        spans.into_iter().filter_map(|span| self.view.location(span)).map(|location| json!(location)).collect()
    }
}

fn definition(subject: &Subject) -> Answer {
    let analysis = subject.view.analysis;
    let Some(cursor) = subject.cursor() else { return Ok(Value::Null) };
    Ok(match analysis.file_named_at(cursor) {
        Some(path) => json!(positions::uri_of(path).map(|uri| [Location { uri, range: Range::default() }])),
        None => subject.locations(analysis.definitions(cursor)),
    })
}

fn references(subject: &Subject) -> Answer {
    let analysis = subject.view.analysis;
    let Some(cursor) = subject.cursor() else { return Ok(Value::Null) };
    let wants_definitions = subject.question.params["context"]["includeDeclaration"] == true;
    let definitions = if wants_definitions { analysis.definitions(cursor) } else { Vec::new() };
    Ok(subject.locations([definitions, analysis.references(cursor)].concat()))
}

fn hover(subject: &Subject) -> Answer {
    let analysis = subject.view.analysis;
    let cursor = subject.cursor();
    let source = subject.view.source(subject.file);
    let column = positions::line_before(source, subject.position).len();
    let text = cursor
        .and_then(|cursor| analysis.describe_name(cursor))
        .or_else(|| contract_help(source.line(subject.position.line.saturating_add(1)), column))
        .or_else(|| analysis.describe_statement(cursor?));
    // As plain text, so that a comment in the source cannot become a link or a picture.
    let contents = text.map(|value| MarkupContent { kind: MarkupKind::PlainText, value });
    Ok(contents.map_or(Value::Null, |contents| json!({ "contents": contents })))
}

fn completion(&Subject { ref view, file, position, .. }: &Subject) -> Answer {
    let source = view.source(file);
    let completion =
        view.analysis.completion(view.cursor_near(file, position), positions::line_before(source, position));
    let end = positions::offset(source, position);
    let range =
        Range::new(positions::position(source, end - completion.typed as u32), positions::position(source, end));
    let is_incomplete = completion.offers.len() > ITEMS_SENT;
    let items = completion.offers.into_iter().take(ITEMS_SENT).map(|offer| CompletionItem {
        kind: Some(offer.kind.map_or(CompletionItemKind::KEYWORD, |kind| kinds(kind).1)),
        detail: offer.detail,
        documentation: offer.help.map(|help| Documentation::String(help.into())),
        text_edit: Some(CompletionTextEdit::Edit(TextEdit { range, new_text: offer.word.clone() })),
        label: offer.word,
        ..CompletionItem::default()
    });
    Ok(json!(CompletionList { is_incomplete, items: items.collect() }))
}

fn symbols(question: &Question) -> Answer {
    let query = question.params["query"].as_str().unwrap_or_default();
    let mut symbols = Vec::new();
    for analysis in question.snapshot.analyses.values().flatten() {
        let view = View::new(analysis, &question.workspace);
        let found = analysis.search(query).into_iter().filter_map(|item| {
            Some(json!({ "name": item.name, "kind": kinds(item.kind).0, "location": view.location(item.definition)? }))
        });
        let new: Vec<_> = found.take(ITEMS_SENT).filter(|symbol| !symbols.contains(symbol)).collect();
        symbols.extend(new);
    }
    Ok(Value::Array(symbols))
}

fn prepare_rename(subject: &Subject) -> Answer {
    let cursor = subject.cursor().ok_or("this line is being built; try again in a moment")?;
    Ok(json!(subject.view.range(subject.view.analysis.renamed_part(cursor)?)))
}

fn rename(subject: &Subject) -> Answer {
    let Question { params, workspace, builder, cancel, .. } = subject.question;
    let Some(cursor) = subject.cursor() else { return Ok(Value::Null) };
    // The dot of a local label stays where it is.
    let name = params["newName"].as_str().unwrap_or_default().trim_start_matches('.');
    let build = |renamed: &Workspace| builder.analyse(subject.main, renamed, cancel);
    let mut changes = BTreeMap::<String, Vec<TextEdit>>::new();
    for span in subject.view.analysis.rename(cursor, name, workspace, build)? {
        let Location { uri, range } = subject.view.location(span).ok_or("the text has changed")?;
        let edits = changes.entry(uri.into()).or_default();
        // A file that is included twice may be among the sources twice.
        if edits.iter().all(|edit| edit.range != range) {
            edits.push(TextEdit { range, new_text: name.into() });
        }
    }
    Ok(json!({ "changes": changes }))
}

/// Local labels and fields lie inside what comes before them.
fn outline(subject: &Subject) -> Answer {
    let analysis = subject.view.analysis;
    let mut symbols = Vec::<DocumentSymbol>::new();
    for item in analysis.outline(subject.file) {
        let Some(range) = subject.view.range(item.definition) else { continue };
        let parent = symbols.last_mut().filter(|_| matches!(item.kind, ItemKind::LocalLabel | ItemKind::Field));
        #[expect(deprecated, reason = "the field has no default")]
        let symbol = DocumentSymbol {
            name: if parent.is_some() { analysis.text(item.definition).into() } else { item.name.clone() },
            detail: item.value.map(|value| format!("${value:X}")),
            kind: kinds(item.kind).0,
            range,
            selection_range: range,
            children: None,
            tags: None,
            deprecated: None,
        };
        match parent {
            Some(parent) => {
                parent.range.end = range.end;
                parent.children.get_or_insert_default().push(symbol);
            }
            None => symbols.push(symbol),
        }
    }
    Ok(json!(symbols))
}

fn kinds(kind: ItemKind) -> (SymbolKind, CompletionItemKind) {
    match kind {
        ItemKind::Label | ItemKind::LocalLabel => (SymbolKind::FUNCTION, CompletionItemKind::FUNCTION),
        ItemKind::Constant | ItemKind::Define => (SymbolKind::CONSTANT, CompletionItemKind::CONSTANT),
        ItemKind::Variable => (SymbolKind::VARIABLE, CompletionItemKind::VARIABLE),
        ItemKind::Structure => (SymbolKind::STRUCT, CompletionItemKind::STRUCT),
        ItemKind::Field => (SymbolKind::FIELD, CompletionItemKind::FIELD),
        ItemKind::Macro => (SymbolKind::METHOD, CompletionItemKind::METHOD),
    }
}

fn hints(&Subject { question, ref view, file, .. }: &Subject) -> Answer {
    let analysis = view.analysis;
    let shown: Range = serde_json::from_value(question.params["range"].clone()).unwrap_or_default();
    let lines = shown.start.line.saturating_add(1)..=shown.end.line.saturating_add(1);
    let source = view.source(file);
    let shown = |line| view.line(file, line).filter(|moved| lines.contains(moved));
    let costs =
        analysis.line_costs(file, |line| shown(line).is_some()).into_iter().chain(question.routine_costs.clone());
    let hints = costs.filter_map(|(line, text)| Some((shown(line)?, text))).map(|(line, text)| InlayHint {
        position: positions::position(source, positions::offset(source, Position::new(line - 1, u32::MAX))),
        label: text.into(),
        padding_left: Some(true),
        padding_right: None,
        kind: None,
        text_edits: None,
        tooltip: None,
        data: None,
    });
    Ok(json!(hints.collect::<Vec<_>>()))
}
