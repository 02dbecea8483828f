//! `takt80 lsp`, spoken to as an editor does.

use std::io::BufReader;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request};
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

struct Editor {
    project: Project,
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Editor {
    /// With only the included file open, so that the server must find the main one.
    fn start() -> Self {
        let project = Project::with(&[("src/main.asm", MAIN), ("src/parts/gfx.asm", GFX)]);
        let mut server = project.command("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut editor = Self { project, replies: BufReader::new(server.stdout.take().unwrap()), server };
        editor.ask("initialize", json!({ "capabilities": {}, "rootUri": editor.uri("..") }));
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

    fn open(&mut self, name: &str, text: &str) {
        self.tell("textDocument/didOpen", json!({ "textDocument": { "uri": self.uri(name), "text": text } }));
    }

    fn change(&mut self, name: &str, text: &str) {
        self.tell(
            "textDocument/didChange",
            json!({ "textDocument": { "uri": self.uri(name) }, "contentChanges": [{ "text": text }] }),
        );
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        Message::from(Request::new(1.into(), method.into(), params))
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
        loop {
            if let Message::Response(response) = Message::read(&mut self.replies).unwrap().unwrap() {
                return response.response_result.unwrap();
            }
        }
    }

    /// Lines and columns count from 0, as in the protocol.
    fn ask_at(&mut self, what: &str, name: &str, (line, character): (u32, u32)) -> Value {
        let all = json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 99, "character": 0 } });
        let params = json!({ "textDocument": { "uri": self.uri(name) }, "position": { "line": line, "character": character }, "range": all });
        self.ask(&format!("textDocument/{what}"), params)
    }

    /// As `file:line:column`.
    fn places(&mut self, what: &str, name: &str, at: (u32, u32)) -> Vec<String> {
        let place = |place: &Value| {
            let (file, start) = (place["uri"].as_str().unwrap().rsplit('/').next().unwrap(), &place["range"]["start"]);
            format!("{file}:{}:{}", start["line"], start["character"])
        };
        self.ask_at(what, name, at).as_array().unwrap().iter().map(place).collect()
    }

    /// Waits until a file's diagnostics are empty, or until they are not.
    fn diagnostics(&mut self, name: &str, are_empty: bool) -> Value {
        loop {
            if let Message::Notification(mut told) = Message::read(&mut self.replies).unwrap().unwrap()
                && told.params["uri"] == json!(self.uri(name))
                && (told.params["diagnostics"] == json!([])) == are_empty
            {
                return told.params["diagnostics"].take();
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
    editor.change("parts/gfx.asm", &GFX.replace("foe.x", "foe.y"));
    let shown = editor.diagnostics("parts/gfx.asm", false);
    assert_eq!(shown[0]["range"]["start"], json!({ "line": 7, "character": 26 }));
    assert!(column(&shown, "message")[0].starts_with("`foe.y` is not defined"));
    editor.change("parts/gfx.asm", GFX);
    editor.diagnostics("parts/gfx.asm", true);
}

#[test]
fn a_broken_contract_is_a_diagnostic() {
    let mut editor = Editor::start();
    editor.change("parts/gfx.asm", &GFX.replace("; Draws a foe.", ";@ time <= 87"));
    let shown = editor.diagnostics("parts/gfx.asm", false);
    assert_eq!(shown[0]["range"]["start"]["line"], 4);
    assert!(column(&shown, "message")[0].contains("`time <= 87` failed"), "{shown}");
}

#[test]
fn padto_is_worked_out_as_in_a_build() {
    let mut editor = Editor::start();
    editor.open("pad.asm", " device zxspectrum48\n org $8000\nstart: di\n nop\n padto 3000\n nop\n jr $\n");
    editor.diagnostics("pad.asm", true);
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
    let hints = editor.ask_at("inlayHint", "parts/gfx.asm", (0, 0));
    assert_eq!(column(&hints, "label")[..7], ["7 T", "13/8 T", "19 T", "11/5 T", "10 T", "12 T", "10 T"]);
    // 7 + 3*13 + 8 + 19, and then 11 or 5 + 10. IX may point into contended memory.
    assert!(column(&hints, "label")[7].starts_with("routine: 84.."), "{hints}");
    let hints = editor.ask_at("inlayHint", "main.asm", (0, 0));
    assert_eq!(column(&hints, "label")[..4], ["34 T", "7 T", "34 T", "10 T"]);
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
