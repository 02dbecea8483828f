//! `takt80 lsp`, spoken to as an editor does.

use std::collections::VecDeque;
use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request, Response, ResponseError};
use lsp_types::Url;
use serde_json::{Value, json};

use crate::project::Project;

const MAIN: &str = "        device zxspectrum48
        org $8000
        define LIVES 3
        macro twice routine
        call routine : call routine
        endm
start:  ld a,LIVES
        twice gfx.draw
        ret
        include \"parts/gfx.asm\"
        savebin \"game.bin\", start, 1
        shellexec \"echo 1 > made\"
";

const GFX: &str = "        module gfx
        struct foe
x       byte 0
        ends
; Draws a foe.
draw:   ld b,4
.row    djnz .row
        /* 🙂 */ ld a,(ix+foe.x)
        ret z
        ret
clear:  jr draw
.row    ret
        endmodule
";

/// A build with this lasts until Lua's time limit.
#[cfg(feature = "lua")]
const ENDLESS: &str = " lua\n while true do end\n endlua\n";

struct Editor {
    project: Project,
    server: Child,
    replies: BufReader<ChildStdout>,
    version: i32,
    /// The server's notifications and requests that have been read but not looked at.
    told: VecDeque<Value>,
}

impl Editor {
    /// With only the included file open, so that the server must find the main one.
    fn start() -> Self {
        Self::panicking_in("nothing")
    }

    fn panicking_in(task: &str) -> Self {
        Self::with(json!({ "workspace": { "inlayHint": { "refreshSupport": true } } }), task)
    }

    fn with(capabilities: Value, task: &str) -> Self {
        let project = Project::with(&[("src/main.asm", MAIN), ("src/parts/gfx.asm", GFX)]);
        let mut command = project.command("lsp");
        let mut server =
            command.env("TAKT80_PANIC_IN", task).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self { project, replies, server, version: 0, told: VecDeque::new() };
        editor.ask("initialize", json!({ "capabilities": capabilities, "rootUri": editor.uri("..") }));
        editor.tell("initialized", json!({}));
        editor.open("parts/gfx.asm", GFX);
        editor
    }

    fn uri(&self, name: &str) -> Url {
        Url::from_file_path(self.project.path("src").join(name)).unwrap()
    }

    fn tell(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    /// Waits for the build, and gives the file's diagnostics.
    fn open(&mut self, name: &str, text: &str) -> Value {
        self.version += 1;
        let document = json!({ "uri": self.uri(name), "text": text, "version": self.version });
        self.tell("textDocument/didOpen", json!({ "textDocument": document }));
        self.next_diagnostics(name)
    }

    fn change(&mut self, name: &str, text: &str) -> Value {
        self.type_in(name, text);
        self.next_diagnostics(name)
    }

    /// Does not wait for the build.
    fn type_in(&mut self, name: &str, text: &str) {
        self.version += 1;
        let document = json!({ "uri": self.uri(name), "version": self.version });
        self.tell("textDocument/didChange", json!({ "textDocument": document, "contentChanges": [{ "text": text }] }));
    }

    fn send(&mut self, method: &str, params: Value) {
        Message::from(Request::new(1.into(), method.into(), params))
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
    }

    fn answer(&mut self) -> Result<Value, ResponseError> {
        loop {
            if let Some(response) = self.read() {
                return response.response_result;
            }
        }
    }

    fn read(&mut self) -> Option<Response> {
        match Message::read(&mut self.replies).unwrap().unwrap() {
            Message::Response(response) => return Some(response),
            told => self.told.push_back(json!(told)),
        }
        None
    }

    /// The parameters of the next such notification or request. Those before it are dropped.
    fn next(&mut self, method: &str) -> Value {
        loop {
            match self.told.pop_front() {
                Some(mut told) if told["method"] == method => return told["params"].take(),
                Some(_) => {}
                None => assert!(self.read().is_none(), "an answer was not expected"),
            }
        }
    }

    /// Asks again whenever the server says so, until the routines have been proved.
    fn hints(&mut self, name: &str) -> Vec<String> {
        loop {
            let hints = self.ask_at("inlayHint", name, (0, 0));
            let labels = column(&hints, "label");
            if labels.iter().any(|label| label.starts_with("routine")) {
                return labels.into_iter().map(String::from).collect();
            }
            self.next("workspace/inlayHint/refresh");
        }
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        self.answer().unwrap()
    }

    /// Lines and columns count from 0, as in the protocol.
    fn send_at(&mut self, what: &str, name: &str, (line, character): (u32, u32), new_name: &str) {
        let all = json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 99, "character": 0 } });
        let position = json!({ "line": line, "character": character });
        let params = json!({ "textDocument": { "uri": self.uri(name) }, "position": position, "range": all, "newName": new_name });
        self.send(&format!("textDocument/{what}"), params);
    }

    fn ask_at(&mut self, what: &str, name: &str, at: (u32, u32)) -> Value {
        self.send_at(what, name, at, "");
        self.answer().unwrap()
    }

    fn hover(&mut self, name: &str, at: (u32, u32)) -> String {
        self.ask_at("hover", name, at)["contents"]["value"].as_str().unwrap_or_default().into()
    }

    /// The text of a project of one ASCII file after a rename, or the refusal.
    fn renamed(&mut self, text: &str, at: (u32, u32), new_name: &str) -> Result<String, String> {
        assert_eq!(self.open("one.asm", text), json!([]));
        self.send_at("rename", "one.asm", at, new_name);
        let answer = self.answer().map_err(|error| error.message)?;
        let mut lines: Vec<_> = text.split_inclusive('\n').map(String::from).collect();
        for edit in answer["changes"][self.uri("one.asm").as_str()].as_array().unwrap().iter().rev() {
            let lsp_types::TextEdit { range, new_text } = serde_json::from_value(edit.clone()).unwrap();
            let columns = range.start.character as usize..range.end.character as usize;
            lines[range.start.line as usize].replace_range(columns, &new_text);
        }
        Ok(lines.concat())
    }

    /// As `file:line:column`.
    fn places(&mut self, what: &str, name: &str, at: (u32, u32)) -> Vec<String> {
        let place = |place: &Value| {
            let (file, start) = (place["uri"].as_str().unwrap().rsplit('/').next().unwrap(), &place["range"]["start"]);
            format!("{file}:{}:{}", start["line"], start["character"])
        };
        self.ask_at(what, name, at).as_array().unwrap().iter().map(place).collect()
    }

    /// The next that are sent for the file, which must be the one that was opened or changed last.
    fn next_diagnostics(&mut self, name: &str) -> Value {
        loop {
            let mut told = self.next("textDocument/publishDiagnostics");
            if told["uri"] == json!(self.uri(name)) && told["version"] == self.version {
                return told["diagnostics"].take();
            }
        }
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.ask("shutdown", Value::Null);
        self.tell("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
        assert_eq!(self.project.names(), ["src"], "the server wrote a file or started a program");
    }
}

fn column<'v>(rows: &'v Value, key: &str) -> Vec<&'v str> {
    rows.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap()).collect()
}

#[test]
fn errors_come_and_go_with_unsaved_text() {
    let mut editor = Editor::start();
    let shown = editor.change("parts/gfx.asm", &GFX.replace("foe.x", "foe.y"));
    assert_eq!(shown[0]["range"]["start"], json!({ "line": 7, "character": 26 }));
    assert!(column(&shown, "message")[0].starts_with("`foe.y` is not defined"));
    assert_eq!(editor.change("parts/gfx.asm", GFX), json!([]));
}

#[test]
fn a_broken_contract_is_a_diagnostic() {
    let mut editor = Editor::start();
    editor.change("parts/gfx.asm", &GFX.replace("; Draws a foe.", ";@ time <= 87"));
    let shown = editor.next_diagnostics("parts/gfx.asm");
    assert_eq!(shown[0]["range"]["start"]["line"], 4);
    assert!(column(&shown, "message")[0].contains("`time <= 87` failed"), "{shown}");
}

#[test]
fn padto_is_worked_out_as_in_a_build() {
    let mut editor = Editor::start();
    let shown = editor.open("pad.asm", " device zxspectrum48\n org $8000\nstart: di\n nop\n padto 3000\n nop\n jr $\n");
    assert_eq!(shown, json!([]));
    assert!(editor.ask_at("hover", "pad.asm", (4, 3))["contents"]["value"].as_str().unwrap().starts_with("$8002: "));
}

#[test]
fn definitions_and_references_go_through_includes_modules_and_macros() {
    let mut editor = Editor::start();
    editor.open("main.asm", MAIN);
    assert_eq!(editor.places("definition", "main.asm", (7, 19)), ["gfx.asm:5:0"]);
    assert_eq!(editor.places("definition", "main.asm", (7, 9)), ["main.asm:3:14"]);
    assert_eq!(editor.places("definition", "main.asm", (6, 14)), ["main.asm:2:15"]);
    assert_eq!(editor.places("definition", "main.asm", (9, 20)), ["gfx.asm:0:0"]);
    assert_eq!(editor.places("definition", "parts/gfx.asm", (7, 30)), ["gfx.asm:2:0"]);
    assert_eq!(editor.places("references", "parts/gfx.asm", (5, 1)), ["main.asm:7:14", "gfx.asm:10:11"]);
    assert_eq!(editor.places("references", "parts/gfx.asm", (6, 1)), ["gfx.asm:6:13"]);
    assert_eq!(editor.places("references", "main.asm", (3, 15)), ["main.asm:7:8"]);
}

#[test]
fn hover_gives_values_bytes_and_costs() {
    let mut editor = Editor::start();
    let mut hover = |at| editor.ask_at("hover", "parts/gfx.asm", at)["contents"]["value"].take();
    assert_eq!(hover((10, 12)), "; Draws a foe.\ngfx.draw = $8009 (32777)");
    assert_eq!(hover((6, 9)), "$800B: 10 FE\n13/8 T on zx48, without contention");
}

#[test]
fn hints_give_the_cost_of_lines_and_routines() {
    let mut editor = Editor::start();
    editor.open("main.asm", MAIN);
    let hints = editor.hints("parts/gfx.asm");
    assert_eq!(hints[..7], ["7 T", "13/8 T", "19 T", "11/5 T", "10 T", "12 T", "10 T"]);
    // 7 + 3*13 + 8 + 19, and then 11 or 5 + 10. IX may point into contended memory.
    assert!(hints[7].starts_with("routine: 84.."), "{hints:?}");
    let hints = editor.ask_at("inlayHint", "main.asm", (0, 0));
    assert_eq!(column(&hints, "label")[..4], ["34 T", "7 T", "34 T", "10 T"]);
}

#[test]
fn the_cpcs_hints_are_in_nops() {
    let mut editor = Editor::start();
    editor
        .open("cpc.asm", ";@ target cpc464\n org $4000\nstart: call wait\n jr $\nwait: ld b,2\n djnz $\n nop\n ret\n");
    let hints = editor.hints("cpc.asm");
    assert_eq!(hints[..6], ["5 NOPs", "3 NOPs", "2 NOPs", "4/3 NOPs", "1 NOP", "3 NOPs"]);
    assert_eq!(hints.last().unwrap(), "routine: 13 NOPs");
}

#[test]
fn completion_offers_what_may_stand_there() {
    let mut editor = Editor::start();
    for (typed, first) in [
        (" djn", "djnz"),
        (" twi", "twice"),
        (" jp dr", "draw"),
        (" jr .r", ".row"),
        (" ld a,liv", "LIVES"),
        (" ;@ ev", "every"),
        (" ;@dep", "depth"),
        (" ret ; out ;@ sync; lea", "leaves"),
        (" ;@ goes t", "to"),
        (" ;@ goes to cle", "clear"),
        (" ;@ beam ah", "ahead"),
        (" ;@ time <= 9 pro", "proved"),
        (" ;@ time <= 9 on zx4", "zx48"),
    ] {
        editor.change("parts/gfx.asm", &GFX.replace("        ret z", typed));
        let offers = editor.ask_at("completion", "parts/gfx.asm", (8, typed.len() as u32));
        assert_eq!(offers["items"][0]["label"], first, "{typed}");
    }
}

#[test]
fn a_rasm_source_has_its_own_words_and_its_names_in_any_case() {
    let mut editor = Editor::start();
    let source = ";@ dialect rasm\nDraw ret\ncall DRAW\n";
    editor.open("main.asm", source);
    assert_eq!(editor.places("definition", "main.asm", (2, 6)), ["main.asm:1:0"]);
    for (typed, first) in [("buildsn", "buildsna"), ("call dr", "Draw")] {
        editor.change("main.asm", &format!("{source}{typed}"));
        assert_eq!(editor.ask_at("completion", "main.asm", (3, typed.len() as u32))["items"][0]["label"], first);
    }
}

#[test]
fn the_outline_nests_local_labels_and_fields() {
    let outline = Editor::start().ask_at("documentSymbol", "parts/gfx.asm", (0, 0));
    assert_eq!(column(&outline, "name"), ["gfx.foe", "gfx.draw", "gfx.clear"]);
    assert_eq!([&outline[0], &outline[1]].map(|symbol| column(&symbol["children"], "name")), [["x"], [".row"]]);
}

#[test]
fn each_contract_has_help() {
    let mut editor = Editor::start();
    for (word, forms, meaning) in takt80::syntax::contract::FORMS {
        editor.type_in("parts/gfx.asm", &format!(" nop ;@ sync; {word}\n{GFX}"));
        assert_eq!(editor.hover("parts/gfx.asm", (0, 15)), format!("{meaning}\nWrite {forms}."));
    }
}

#[test]
fn symbols_are_found_in_files_that_are_not_open() {
    let mut editor = Editor::start();
    assert_eq!(
        column(&editor.ask("workspace/symbol", json!({ "query": "gdrw" })), "name"),
        ["gfx.draw", "gfx.draw.row"]
    );
    let found = editor.ask("workspace/symbol", json!({ "query": "lives" }));
    assert_eq!(found[0]["location"]["uri"], json!(editor.uri("main.asm")));
}

#[test]
#[cfg(feature = "lua")]
fn a_slow_build_delays_no_answer_and_answers_follow_the_moved_lines() {
    let mut editor = Editor::start();
    editor.open("main.asm", MAIN);
    editor.type_in("main.asm", &format!("{MAIN}{ENDLESS}"));
    editor.type_in("parts/gfx.asm", &format!(" jp cle\n\n{GFX}"));
    assert_eq!(editor.hover("parts/gfx.asm", (12, 12)), "; Draws a foe.\ngfx.draw = $8009 (32777)");
    assert_eq!(editor.places("definition", "main.asm", (7, 19)), ["gfx.asm:7:0"]);
    assert_eq!(editor.hover("parts/gfx.asm", (0, 2)), "");
    assert_eq!(editor.ask_at("completion", "parts/gfx.asm", (0, 7))["items"][0]["label"], "gfx.clear");
    assert_eq!(editor.ask_at("documentSymbol", "parts/gfx.asm", (0, 0))[1]["range"]["start"]["line"], 7);
    assert_eq!(editor.ask_at("prepareRename", "parts/gfx.asm", (7, 1))["start"]["line"], 7);
    let hint = editor.ask_at("inlayHint", "parts/gfx.asm", (0, 0))[0].take();
    assert_eq!((&hint["label"], &hint["position"]["line"]), (&json!("7 T"), &json!(7)));
    assert!(editor.told.iter().all(|told| told["params"]["version"] != editor.version), "the build had ended");

    editor.send_at("rename", "main.asm", (7, 19), "paint");
    editor.tell("$/cancelRequest", json!({ "id": 1 }));
    assert_eq!(editor.answer().unwrap_err().code, -32800);
    editor.send_at("rename", "main.asm", (7, 19), "paint");
    editor.type_in("main.asm", MAIN);
    assert_eq!(editor.answer().unwrap_err().code, -32801);
}

#[test]
#[cfg(feature = "lua")]
fn no_request_waits_for_a_first_build_and_the_outline_is_asked_for_again() {
    let capabilities = json!({ "textDocument": { "documentSymbol": { "dynamicRegistration": true } } });
    let mut editor = Editor::with(capabilities, "nothing");
    editor.type_in("slow.asm", ENDLESS);
    for what in ["hover", "completion", "definition", "prepareRename", "inlayHint", "documentSymbol"] {
        editor.send_at(what, "slow.asm", (0, 0), "");
        assert_eq!(editor.answer().unwrap_err().code, -32801, "{what}");
    }
    editor.type_in("slow.asm", "quick: nop\n");
    editor.next("client/unregisterCapability");
    assert_eq!(editor.next("client/registerCapability")["registrations"][0]["method"], "textDocument/documentSymbol");
    assert_eq!(column(&editor.ask_at("documentSymbol", "slow.asm", (0, 0)), "name"), ["quick"]);
}

#[test]
#[cfg(feature = "lua")]
fn a_slow_rename_is_answered_first_and_applied_only_after_its_trial() {
    let capabilities = json!({ "workspace": { "applyEdit": true, "workspaceEdit": { "documentChanges": true } } });
    let mut editor = Editor::with(capabilities, "nothing");
    let text = "old: jp old\ntaken: nop\n lua\n for round = 1, 3e7 do end\n endlua\n";
    let rename = |editor: &mut Editor, name: &str| {
        editor.send_at("rename", "one.asm", (0, 0), name);
        assert_eq!(editor.answer().unwrap(), json!({ "changes": {} }));
    };
    editor.type_in("one.asm", text);
    rename(&mut editor, "fresh");
    let applied = editor.next("workspace/applyEdit")["edit"]["documentChanges"][0].take();
    assert_eq!(applied["textDocument"], json!({ "uri": editor.uri("one.asm"), "version": editor.version }));
    assert_eq!(column(&applied["edits"], "newText"), ["fresh", "fresh"]);

    rename(&mut editor, "taken");
    assert!(editor.next("window/showMessage")["message"].as_str().unwrap().contains("would cause an error"));
    editor.type_in("one.asm", &format!("{text}{ENDLESS}"));
    rename(&mut editor, "fresh");
    editor.type_in("one.asm", "\n");
    assert_eq!(editor.next("window/showMessage")["message"], "Nothing was renamed: the text has changed");
}

#[test]
fn a_binary_file_gets_one_error() {
    let mut editor = Editor::start();
    let shown = editor.open("game.z80", &"\0\u{1}\u{FFFD}".repeat(50));
    assert!(matches!(column(&shown, "message")[..], [message] if message.contains("it is binary")), "{shown}");
    assert_eq!(editor.hover("game.z80", (0, 1)), "");
}

#[test]
#[cfg(debug_assertions)]
fn a_panic_in_a_request_or_a_build_is_an_error_and_the_server_goes_on() {
    for (task, what, name) in
        [("/hover", "hover", "bad.asm"), ("/inlayHint", "inlayHint", "bad.asm"), ("bad.asm", "hover", "bad.asm")]
    {
        let mut editor = Editor::panicking_in(task);
        let shown = editor.open(name, " nop\n");
        assert_eq!(shown.to_string().contains("a bug in takt80"), task == name);
        editor.send_at(what, name, (0, 1), "");
        assert_eq!(editor.answer().unwrap_err().code, -32603);
        assert_eq!(editor.places("definition", "parts/gfx.asm", (7, 30)), ["gfx.asm:2:0"]);
    }
}

#[test]
fn a_file_in_a_code_page_is_built_as_it_is_saved() {
    let text = "; Буква\r\nletter: ld a,'Я'\r\n db \"Привет\" : jp letter\r\n assert $ == 11\r\n";
    for (encoding, letter) in [(encoding_rs::WINDOWS_1251, "3E DE"), (encoding_rs::IBM866, "3E 9E")] {
        let mut editor = Editor::start();
        let saved = encoding.encode(text).0;
        std::fs::write(editor.project.path("src/old.asm"), &saved).unwrap();
        assert_eq!(editor.open("old.asm", text), json!([]));
        assert!(editor.hover("old.asm", (2, 18)).starts_with("; Буква\nletter"));
        assert_eq!(editor.places("references", "old.asm", (1, 0)), ["old.asm:2:18"]);
        assert_eq!(editor.change("old.asm", &text.replace('Я', "Ю")), json!([]));
        assert!(editor.hover("old.asm", (1, 9)).contains(letter));
        // As an editor shows it that takes it for UTF-8.
        assert_eq!(editor.change("old.asm", &String::from_utf8_lossy(&saved)), json!([]));
    }
}

#[test]
fn rename_reaches_other_files() {
    let mut editor = Editor::start();
    assert_eq!(
        editor.ask_at("prepareRename", "parts/gfx.asm", (7, 30))["start"],
        json!({ "line": 7, "character": 30 })
    );
    editor.send_at("rename", "parts/gfx.asm", (5, 1), "paint");
    let changes = editor.answer().unwrap()["changes"].take();
    assert_eq!(changes[editor.uri("main.asm").as_str()][0]["range"]["start"], json!({ "line": 7, "character": 18 }));
    assert_eq!(column(&changes[editor.uri("parts/gfx.asm").as_str()], "newText"), ["paint", "paint"]);

    std::fs::write(editor.project.path("src/main.asm"), format!("\n{MAIN}")).unwrap();
    editor.send_at("rename", "parts/gfx.asm", (5, 1), "paint");
    assert!(editor.answer().unwrap_err().message.contains("main.asm has changed on the disc"));
}

#[test]
fn rename_changes_the_marked_words_and_no_others() {
    let mut editor = Editor::start();
    for (marked, at) in [
        ("%: nop\n.x: jp %.x ; old\n db \"old\"\n if 0\n call %\n endif\n halt ;@ every 1 frame unless %\n", (0, 0)),
        ("one: nop\n.%: jr .%\ntwo: nop\n.old: jr .old\n jp one.%\n", (1, 1)),
        (" module m\n%: jr %\n endmodule\nold: jp m.%\n jp old\n", (1, 0)),
        (" struct foe\n% byte 0\n ends\nboss foe\n ld a,(boss.%)\n ld a,(ix+foe.%)\n", (1, 0)),
        (" struct %\nx byte 0\n ends\nboss %\n ld a,(ix+%.x)\n ld bc,%\n", (0, 8)),
        (" macro %\n nop\n endm\n %\n", (3, 1)),
        (" define % 9\n nop ;@ assert % == 9\n db %\n", (0, 8)),
    ] {
        assert_eq!(editor.renamed(&marked.replace('%', "old"), at, "fresh"), Ok(marked.replace('%', "fresh")));
    }
}

#[test]
fn a_rename_that_would_change_the_program_is_refused() {
    let mut editor = Editor::start();
    for (text, at, name, reason) in [
        ("old: nop\ntaken: jp old\n", (0, 0), "taken", "would cause an error"),
        ("old: nop\n ld a,old\n", (0, 0), "b", "the new name would"),
        ("old: nop\n module m\ninner: jp old\n endmodule\n", (0, 0), "inner", "change the program's bytes"),
        (
            "old: nop\n module m\nold: nop\n if 0\n jp old\n endif\n endmodule\n",
            (0, 0),
            "x",
            "one.asm:5 is not assembled",
        ),
        (" device zxspectrum48\n org $8000\n nop\nstart: ret\n", (3, 0), "x", "starts at this label"),
        ("old: nop\n", (0, 0), "2 words", "is no name"),
        ("old: nop\n", (0, 6), "x", "there is no label"),
    ] {
        let refusal = editor.renamed(text, at, name).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[test]
#[ignore = "needs Neovim"]
fn neovim_shows_an_error_and_finds_a_definition() {
    let script = "let g:client = luaeval('vim.lsp.start_client{cmd = {vim.env.SERVER, \"lsp\"}, root_dir = vim.fn.getcwd()}')
        lua vim.lsp.buf_attach_client(0, vim.g.client); vim.wait(20000, function() return #vim.diagnostic.get(0) > 0 end)
        call setline(9, ' jp stat')
        lua vim.wait(20000, function() return #vim.diagnostic.get(0, {lnum = 8}) > 0 end)
        lua io.write(vim.diagnostic.get(0, {lnum = 8})[1].message, '\\n')
        call cursor(8, 20)
        lua vim.lsp.buf.definition(); vim.wait(20000, function() return vim.fn.expand('%:t') == 'gfx.asm' end)
        lua io.write(vim.fn.expand('%:t'), ':', vim.fn.line('.'))
        qall!";
    let project = Project::with(&[("main.asm", MAIN), ("parts/gfx.asm", GFX), ("test.vim", script)]);
    let mut neovim = Command::new("nvim");
    neovim
        .args("--clean --headless -n main.asm -S test.vim".split(' '))
        .current_dir(project.path(""))
        .env("SERVER", env!("CARGO_BIN_EXE_takt80"));
    let printed = String::from_utf8(neovim.stdin(Stdio::null()).output().unwrap().stdout).unwrap();
    assert_eq!(printed, "`stat` is not defined\ndid you mean `start`?\ngfx.asm:6");
}
