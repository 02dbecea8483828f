//! Answers the editor's questions.

use std::sync::Arc;

use lsp_server::{Connection, ErrorCode, Request, Response};
use lsp_types::request::{self, Request as _};
use lsp_types::{
    CompletionItem, CompletionItemKind, CompletionList, CompletionTextEdit, DocumentSymbol, InlayHint, Location,
    MarkupContent, MarkupKind, Position, Range, SymbolKind, TextEdit,
};
use serde_json::{Value, json};

use super::{Server, positions};
use crate::assemble::ItemKind;
use crate::editor::{Analysis, Cursor};
use crate::source::Span;

const COMPLETIONS_SENT: usize = 200;

pub fn capabilities() -> Value {
    json!({
        "textDocumentSync": { "openClose": true, "change": lsp_types::TextDocumentSyncKind::FULL, "save": true },
        "definitionProvider": true,
        "referencesProvider": true,
        "hoverProvider": true,
        "completionProvider": { "triggerCharacters": ["."] },
        "documentSymbolProvider": true,
        "inlayHintProvider": true,
    })
}

pub fn answer(Request { id, method, params }: Request, server: &Server, connection: &Connection) {
    let handler: fn(&Analysis, Cursor, &Value) -> Value = match &*method {
        request::GotoDefinition::METHOD => definition,
        request::References::METHOD => references,
        request::HoverRequest::METHOD => hover,
        request::Completion::METHOD => completion,
        request::DocumentSymbolRequest::METHOD => outline,
        request::InlayHintRequest::METHOD => hints,
        _ => {
            let refusal = Response::new_err(id, ErrorCode::MethodNotFound as i32, format!("no method `{method}`"));
            return drop(connection.sender.send(refusal.into()));
        }
    };
    let subject = subject(&params, server);
    let sender = connection.sender.clone();
    let respond = move || {
        let result = subject.map(|(analysis, cursor)| handler(&analysis, cursor, &params));
        drop(sender.send(Response::new_ok(id, result).into()));
    };
    // Hints need proofs, which the next edit must not wait for.
    if method == request::InlayHintRequest::METHOD { drop(std::thread::spawn(respond)) } else { respond() }
}

/// For a request with no position, the cursor is at the start of the file.
fn subject(params: &Value, server: &Server) -> Option<(Arc<Analysis>, Cursor)> {
    let path = positions::path_of(&params["textDocument"]["uri"].as_str()?.parse().ok()?)?;
    let analysis = server.analysis_of(&path)?;
    let file = analysis.file(&path)?;
    let position = serde_json::from_value(params["position"].clone()).unwrap_or_default();
    Some((
        analysis.clone(),
        Cursor { file, offset: positions::offset(analysis.assembly.program.sources.file(file), position) },
    ))
}

fn definition(analysis: &Analysis, cursor: Cursor, _: &Value) -> Value {
    match analysis.file_named_at(cursor) {
        Some(path) => json!(positions::uri_of(path).map(|uri| [Location { uri, range: Range::default() }])),
        None => locations(analysis.definitions(cursor), analysis),
    }
}

fn references(analysis: &Analysis, cursor: Cursor, params: &Value) -> Value {
    let definitions =
        if params["context"]["includeDeclaration"] == true { analysis.definitions(cursor) } else { Vec::new() };
    locations([definitions, analysis.references(cursor)].concat(), analysis)
}

fn locations(spans: Vec<Span>, analysis: &Analysis) -> Value {
    json!(
        spans
            .into_iter()
            .filter_map(|span| positions::location(span, &analysis.assembly.program.sources))
            .collect::<Vec<_>>()
    )
}

fn hover(analysis: &Analysis, cursor: Cursor, _: &Value) -> Value {
    // As plain text, so that a comment in the source cannot become a link or a picture.
    let contents = analysis.describe(cursor).map(|value| MarkupContent { kind: MarkupKind::PlainText, value });
    contents.map_or(Value::Null, |contents| json!({ "contents": contents }))
}

fn completion(analysis: &Analysis, cursor: Cursor, _: &Value) -> Value {
    let completion = analysis.completion(cursor);
    let range = positions::range(completion.replaces, &analysis.assembly.program.sources);
    let is_incomplete = completion.offers.len() > COMPLETIONS_SENT;
    let items = completion.offers.into_iter().take(COMPLETIONS_SENT).map(|offer| CompletionItem {
        kind: Some(offer.kind.map_or(CompletionItemKind::KEYWORD, |kind| kinds(kind).1)),
        detail: offer.detail,
        text_edit: Some(CompletionTextEdit::Edit(TextEdit { range, new_text: offer.word.clone() })),
        label: offer.word,
        ..CompletionItem::default()
    });
    json!(CompletionList { is_incomplete, items: items.collect() })
}

/// Local labels and fields lie inside what comes before them.
fn outline(analysis: &Analysis, cursor: Cursor, _: &Value) -> Value {
    let mut symbols = Vec::<DocumentSymbol>::new();
    for item in analysis.outline(cursor.file) {
        let range = positions::range(item.definition, &analysis.assembly.program.sources);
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
    json!(symbols)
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

fn hints(analysis: &Analysis, Cursor { file, .. }: Cursor, params: &Value) -> Value {
    let shown: Range = serde_json::from_value(params["range"].clone()).unwrap_or_default();
    let lines = shown.start.line.saturating_add(1)..=shown.end.line.saturating_add(1);
    let source = analysis.assembly.program.sources.file(file);
    let costs = analysis.line_costs(file, &lines).into_iter().chain(analysis.routine_costs(file, &lines));
    let hints = costs.map(|(line, text)| InlayHint {
        position: positions::position(source, positions::offset(source, Position::new(line - 1, u32::MAX))),
        label: text.into(),
        padding_left: Some(true),
        padding_right: None,
        kind: None,
        text_edits: None,
        tooltip: None,
        data: None,
    });
    json!(hints.collect::<Vec<_>>())
}
