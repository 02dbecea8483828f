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
        let mut command = project.command(&format!("play game.asm --no-open {flags}"));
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
fn a_saved_source_is_replayed_to_the_same_frame_and_a_bad_one_is_only_shown() {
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
