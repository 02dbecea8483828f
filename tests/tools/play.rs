//! `takt80 play`, driven through its socket as its page drives it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::project::Project;

/// The border shows how many frames Q has been down for. W makes a lap late.
const GAME: &str = include_str!("play/game.asm");

struct Server {
    process: Child,
    address: String,
}

struct Page {
    socket: WebSocket<TcpStream>,
    samples: Vec<u8>,
    pixels: Vec<u8>,
}

impl Server {
    fn start(project: &Project, flags: &str) -> Self {
        Self::of(project.command(&format!("play game.asm --no-open {flags}")))
    }

    fn of(mut command: Command) -> Self {
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        Self { process, address: line.split_once("http://").expect("it prints its address").1.trim().into() }
    }

    fn host(&self) -> &str {
        self.address.split('/').next().unwrap()
    }

    fn page(&self) -> Page {
        let address = format!("ws://{}", self.address.replace("/?", "/socket?"));
        let (socket, _) = tungstenite::client(address, TcpStream::connect(self.host()).unwrap()).unwrap();
        Page { socket, samples: Vec::new(), pixels: Vec::new() }
    }

    fn status(&self, path: &str, headers: &str) -> String {
        let mut stream = TcpStream::connect(self.host()).unwrap();
        stream.write_all(format!("GET {path} HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes()).unwrap();
        let mut start = [0; 12];
        stream.read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).into()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl Page {
    fn ask(&mut self, action: Value, keys: &[&str]) -> Value {
        let request =
            json!({ "action": action, "keys": keys, "stopsAtFailure": true, "wantsSound": true, "wantsReport": true });
        self.socket.send(Message::text(request.to_string())).unwrap();
        let bytes = self.socket.read().unwrap().into_data();
        let (length, rest) = bytes.split_first_chunk().unwrap();
        let (text, rest) = rest.split_at(u32::from_le_bytes(*length) as usize);
        let state: Value = serde_json::from_slice(text).unwrap();
        let (samples, pixels) = rest.split_at(2 * state["samples"].as_u64().unwrap() as usize);
        self.samples = samples.into();
        if !pixels.is_empty() {
            self.pixels = pixels.into();
        }
        state
    }

    fn run(&mut self, frames: u64, keys: &[&str]) -> Value {
        self.ask(json!({ "run": frames }), keys)
    }

    fn seek(&mut self, frame: u64) -> Value {
        self.ask(json!({ "seek": frame }), &[])
    }

    fn look_until(&mut self, is_done: impl Fn(&Value) -> bool) -> Value {
        let began = Instant::now();
        loop {
            let state = self.ask(json!("look"), &[]);
            if is_done(&state) {
                return state;
            }
            assert!(began.elapsed() < Duration::from_secs(60), "{state}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// Saves the source, and waits until its replay has been judged.
    fn rebuild(&mut self, project: &Project, source: &str) -> Value {
        let before = self.ask(json!("look"), &[])["build"]["number"].take();
        std::fs::write(project.path("next.asm"), source).unwrap();
        std::fs::rename(project.path("next.asm"), project.path("game.asm")).unwrap();
        self.look_until(|state| state["build"]["number"] != before && state["build"]["isJudging"] == false)
    }

    fn script(&mut self) -> Value {
        self.ask(json!("save"), &[])["saved"]["script"].take()
    }

    /// The Spectrum's number for the colour of the last pixel.
    fn border(&self) -> u8 {
        let [red, green, blue] = self.pixels.last_chunk().unwrap().map(|level| u8::from(level > 0));
        4 * green + 2 * red + blue
    }
}

fn project() -> Project {
    Project::with(&[("game.asm", GAME)])
}

fn contract<'s>(state: &'s Value, text: &str) -> &'s Value {
    state["report"]["contracts"].as_array().unwrap().iter().find(|contract| contract["text"] == text).unwrap()
}

#[test]
fn it_serves_only_its_page_and_only_to_this_computer() {
    let project = project();
    let server = Server::start(&project, "");
    let host = format!("Host: {}", server.host());
    let socket = format!("{host}\r\nUpgrade: websocket\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==");
    let with_key = format!("/socket?{}", server.address.split_once('?').unwrap().1);
    assert_eq!(server.status("/", &host), "200");
    assert_eq!(server.status("/", "Host: other.invalid"), "403");
    assert_eq!(server.status("/game.asm", &host), "404");
    assert_eq!(server.status("/../game.asm", &host), "404");
    assert_eq!(server.status("/socket?key=wrong", &socket), "403");
    assert_eq!(server.status(&with_key, &format!("{socket}\r\nOrigin: http://other.invalid")), "403");
    assert_eq!(server.status(&with_key, &format!("{socket}\r\nOrigin: http://{}", server.host())), "101");
    assert_eq!(project.names(), ["game.asm"]);
}

#[test]
fn a_named_proxy_is_served_and_no_other_host_or_origin() {
    let project = project();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut server = Server::start(&project, &format!("--port {port} --proxy http://editor.invalid:80/proxy/{port}"));
    let (page, query) = server.address.split_once('?').unwrap();
    assert_eq!(page, format!("editor.invalid/proxy/{port}/"));
    let with_key = format!("/socket?{query}");
    server.address = format!("127.0.0.1:{port}/");
    for (path, host, origin, status) in [
        (&*with_key, "editor.invalid", "http://editor.invalid", "101"),
        (&with_key, server.host(), "http://editor.invalid", "101"),
        ("/socket?key=wrong", "editor.invalid", "http://editor.invalid", "403"),
        (&with_key, "editor.invalid", "http://other.invalid", "403"),
        (&with_key, "editor.invalid", "http://editor.invalid:81", "403"),
        (&with_key, "other.invalid", "http://editor.invalid", "403"),
    ] {
        let headers = format!("Host: {host}\r\nOrigin: {origin}\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==");
        assert_eq!(server.status(path, &headers), status, "{headers}");
    }
}

#[test]
fn a_snapshot_is_played() {
    let project = project();
    assert!(project.command("build game.asm -o game.sna").output().unwrap().status.success());
    let server = Server::of(project.command("play game.sna --no-open"));
    let mut page = server.page();
    page.run(10, &[]);
    let state = page.run(3, &["q"]);
    assert_eq!(page.border(), 3);
    assert_eq!(state["report"]["laps"][5]["budget"], 69888);
}

#[test]
fn a_key_shows_in_the_very_next_frame_which_comes_with_its_sound() {
    let project = project();
    let server = Server::start(&project, "");
    let mut page = server.page();
    page.run(10, &[]);
    assert_eq!(page.border(), 0);
    page.run(1, &["q"]);
    assert_eq!(page.border(), 1);
    // 69888 T at 3.5 MHz are 880.6 samples, each of two sides and two bytes.
    assert!((879..=882).contains(&(page.samples.len() / 4)));
    assert!(page.samples.iter().any(|&byte| byte != 0));
}

#[test]
fn a_rewind_replays_the_input_until_a_key_takes_over() {
    let project = project();
    let server = Server::start(&project, "");
    let mut page = server.page();
    page.run(300, &[]);
    page.run(3, &["q"]);
    page.run(300, &[]);
    page.seek(302);
    assert_eq!(page.border(), 2);
    assert_eq!(page.run(20, &[])["isReplaying"], true);
    assert_eq!(page.border(), 3);
    page.seek(100);
    assert_eq!(page.run(5, &["q"])["end"], 105);
    page.run(500, &[]);
    assert_eq!(page.border(), 5);
    page.seek(400);
    assert_eq!(page.border(), 5);
}

#[test]
fn a_lap_is_shown_by_routine_against_its_budget() {
    let project = project();
    let server = Server::start(&project, "");
    let state = server.page().run(20, &[]);
    let lap = state["report"]["laps"].as_array().unwrap().last().unwrap();
    let routine = lap["shares"][0][0].as_u64().unwrap() as usize;
    assert_eq!(lap["budget"], 69888);
    assert_eq!(state["report"]["routines"][routine]["name"], "draw");
    // LD B, 100 rounds of DJNZ, and RET.
    assert_eq!(lap["shares"][0][1], 7 + 99 * 13 + 8 + 10);
    assert_eq!(contract(&state, "time <= 2000")["margin"], 2000 - 1312);
}

#[test]
fn the_ondras_picture_is_neither_work_nor_budget() {
    // The work begins before the picture, and ends after it.
    let source = ";@ target ondra\n include <takt80/ondra.asm>\n org $1000
start:  di
        ondra_bare_interrupts
        ondra_lines 192
main:   ei
        halt ;@ every 1 frame
        call work
        jr main
work:   ld b,0
        djnz $
        djnz $
        djnz $
        ret\n";
    let project = Project::with(&[("game.asm", source)]);
    let server = Server::start(&project, "");
    let mut page = server.page();
    let state = page.run(20, &[]);
    let lap = state["report"]["laps"].as_array().unwrap().last().unwrap();
    assert_eq!(state["report"]["stall"], 193 * 128);
    assert_eq!(lap["budget"], (312 - 193) * 128);
    assert_eq!(lap["shares"][0][1], 7 + 3 * (255 * 13 + 8) + 10);

    // A late lap meets the picture twice, and its budget stays the same.
    let state = page.rebuild(&project, &source.replace("call work", "call work : call work : call work"));
    let lap = state["report"]["laps"].as_array().unwrap().last().unwrap();
    assert_eq!(lap["budget"], (312 - 193) * 128);
    assert_eq!(lap["shares"][0][1], 3 * (7 + 3 * (255 * 13 + 8) + 10));
}

#[test]
fn a_broken_contract_stops_the_game_and_check_fails_on_its_recording() {
    let project = project();
    let mut server = Server::start(&project, "--record play.keys");
    let mut page = server.page();
    assert_eq!(contract(&page.run(150, &[]), "every 1 frame")["status"], "measured");
    page.run(1, &["w"]);
    let state = page.run(100, &[]);
    let broken = contract(&state, "every 1 frame");
    assert_eq!(state["frame"], 153);
    assert!(state["report"]["laps"].as_array().unwrap().last().unwrap()["failed"] == true);
    assert_eq!(broken["status"], "failed");
    assert!(broken["culprits"][0]["text"].as_str().unwrap().contains("explode"), "{broken}");
    assert!(broken["source"].to_string().contains("<b>halt</b>"));
    assert_eq!(contract(&page.seek(140), "every 1 frame")["status"], "measured");

    drop(page);
    assert!(server.process.wait().unwrap().success());
    assert_eq!(project.text("play.keys"), "version 1\n150..150 w\n153 end\n");
    let report = project.command("check game.asm --keys play.keys --explore off --json").output().unwrap();
    let report = String::from_utf8(report.stdout).unwrap().replace([' ', '\n'], "");
    assert!(report.contains(&format!("\"frame\":{}", broken["frame"])), "{report}");
}

#[test]
fn a_lap_that_never_ends_is_no_pass() {
    let project = Project::with(&[("game.asm", &GAME.replace("explode: ld bc,3000", "explode: jr $"))]);
    let server = Server::start(&project, "");
    let mut page = server.page();
    page.run(10, &[]);
    assert_eq!(contract(&page.run(10, &["w"]), "every 1 frame")["status"], "unknown");
}

#[test]
fn a_saved_source_is_replayed_and_a_bad_one_is_only_shown() {
    let project = project();
    let server = Server::start(&project, "");
    let mut page = server.page();
    page.run(50, &[]);
    page.run(3, &["q"]);
    page.run(50, &[]);
    std::fs::write(project.path("game.asm"), GAME.replace("add a,1", "add a,nowhere")).unwrap();
    page.look_until(|state| state["build"]["errors"].as_str().is_some_and(|errors| errors.contains("nowhere")));
    assert_eq!(page.run(1, &[])["frame"], 104);
    assert_eq!(page.border(), 3);
    std::fs::write(project.path("game.asm"), GAME.replace("add a,1", "add a,2")).unwrap();
    let state = page.look_until(|state| state["build"]["errors"].is_null() && state["report"]["laps"][0].is_object());
    assert_eq!(state["frame"], 104);
    assert_eq!(page.border(), 6);
}

#[test]
fn a_slower_or_faster_build_gets_the_same_keys_in_each_lap() {
    let without_laps = GAME.replace(";@ every 1 frame", ";");
    for source in [GAME, &without_laps] {
        let project = Project::with(&[("game.asm", source)]);
        let server = Server::start(&project, "");
        let mut page = server.page();
        page.run(50, &[]);
        page.run(3, &["q"]);
        page.run(50, &[]);
        // The first lap begins in frame 1. Now each takes two frames, so lap 50 begins in frame 99, and lap 102 in 203.
        let state = page.rebuild(&project, &source.replace("call draw", "call draw : call explode"));
        assert_eq!((&state["build"]["replayed"], &state["frame"]), (&json!("byLap"), &json!(204)));
        assert_eq!(page.border(), 3);
        assert_eq!(page.script(), "version 1\n99..104 q\n204 end\n");
        page.rebuild(&project, source);
        assert_eq!(page.script(), "version 1\n50..52 q\n103 end\n");
    }
}

#[test]
fn a_replay_is_judged_by_every_contract() {
    let project = project();
    let server = Server::start(&project, "");
    let mut page = server.page();
    page.run(20, &[]);
    page.run(1, &["q"]);
    page.run(400, &[]);
    let state = page.rebuild(&project, &GAME.replace("count: ", ";@ time <= 10\ncount: "));
    assert_eq!(contract(&state, "time <= 10")["status"], "failed");
    assert_eq!(contract(&state, "time <= 10")["frame"], 20);
    assert_eq!(contract(&state, "time <= 2000")["status"], "measured");
}

#[test]
fn a_build_that_hangs_does_not_spoil_what_was_played() {
    let project = project();
    let server = Server::start(&project, "");
    let mut page = server.page();
    page.run(50, &[]);
    page.run(3, &["q"]);
    page.run(50, &[]);
    let played = page.script();
    for hang in ["jr $", "di : halt", "ld sp,0 : rst 0"] {
        page.rebuild(&project, &GAME.replace("add a,1", hang));
        assert_eq!(page.rebuild(&project, GAME)["frame"], 103, "{hang}");
        assert_eq!(page.script(), played, "{hang}");
    }
}

#[test]
fn a_failure_of_check_opens_before_it_happens() {
    let project = Project::with(&[("game.asm", GAME), ("late.keys", "80..80 w")]);
    let server = Server::start(&project, "--failure --keys late.keys");
    let mut page = server.page();
    let state = page.ask(json!("look"), &[]);
    assert_eq!(state["frame"], 30);
    assert_eq!(contract(&state, "every 1 frame")["status"], "measured");
    assert_eq!(contract(&page.run(100, &[]), "every 1 frame")["status"], "failed");
}

#[test]
fn a_recording_replaces_no_input() {
    let project = project();
    assert!(
        project.command("play game.asm --no-open --record game.asm").output().is_ok_and(|own| !own.status.success())
    );
    assert_eq!(project.text("game.asm"), GAME);
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_it_and_saves_the_recording() {
    let project = project();
    let mut server = Server::start(&project, "--record play.keys");
    let mut page = server.page();
    page.run(4, &["q"]);
    assert!(Command::new("sh").arg("-c").arg(format!("kill -INT {}", server.process.id())).status().unwrap().success());
    assert!(server.process.wait().unwrap().success());
    assert_eq!(project.text("play.keys"), "version 1\n0..3 q\n4 end\n");
}

#[test]
#[ignore = "needs Chromium, Node.js, and `npm ci` in tests/tools/play"]
fn the_page_plays_in_a_real_browser() {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/play/browser.js");
    let project = project();
    let server = Server::start(&project, "");
    let address = format!("http://{}", server.address);
    assert!(Command::new("node").arg(script).arg(address).arg(project.path("game.asm")).status().unwrap().success());
}
