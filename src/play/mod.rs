//! Play in a browser. A `session` is the game, the `server` carries the page's requests, and this answers them.
//!
//! Invariant: the page keeps the time. A frame runs only when it asks for one, with the keys that are down just then.

mod build;
mod replay;
mod server;
mod session;
mod view;
mod work;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use server::{Proxy, serve};
pub use session::Playthrough;
pub use view::Request;

use crate::picture::Screenshot;
use crate::project::Loaded;
use crate::sim::Machine;
use crate::timing::Live;
use build::Build;
use session::{Advance, Controls, Session};
use view::{Action, Reporter};

/// How long a page may take to load again before play ends.
const RELOAD_TIME: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(50);
/// For one request.
const MOST_FRAMES: u64 = 500;

/// One build.
pub struct Game {
    pub name: String,
    pub loaded: Loaded,
    pub start: Machine,
}

pub enum Event {
    /// Pages are numbered as they connect.
    Opened(u64),
    Closed(u64),
    Asked {
        page: u64,
        request: Request,
        reply: Sender<Vec<u8>>,
    },
    Building,
    /// The error is the build's messages.
    Built(Result<Box<Game>, String>),
}

/// What was played, as a key script.
pub struct Recording {
    pub script: String,
    /// How many of its frames `check` would judge. It is 0 only if nothing was played.
    pub frames: u64,
}

/// Writes a recording, and gives a message for the player.
pub type Save<'a> = &'a dyn Fn(&Recording) -> String;

pub struct Player<'a> {
    events: Receiver<Event>,
    is_interrupted: &'a AtomicBool,
    /// Without it, the page offers the script as a download.
    save: Option<Save<'a>>,
    /// The page that has the game, and when it closed.
    page: u64,
    closed_at: Option<Instant>,
    /// What that page shows.
    shown: Option<Screenshot>,
    builds: u64,
    is_building: bool,
    build_errors: Option<String>,
    replay_time: Duration,
}

impl<'a> Player<'a> {
    pub fn new(events: Receiver<Event>, is_interrupted: &'a AtomicBool, save: Option<Save<'a>>) -> Self {
        Self {
            events,
            is_interrupted,
            save,
            page: 0,
            closed_at: None,
            shown: None,
            builds: 0,
            is_building: false,
            build_errors: None,
            replay_time: Duration::ZERO,
        }
    }

    /// Plays each build in turn, until the page is closed or the user interrupts.
    pub fn play(mut self, mut game: Game, mut played: Playthrough) -> Recording {
        loop {
            let began = Instant::now();
            let Game { loaded, start, .. } = &game;
            let (next, recording, so_far) = Live::scope(&loaded.program, &loaded.target, start, |lives| {
                let mut build = match self.builds {
                    0 => Build::first(lives.whole, &loaded.target, played),
                    _ => Build::next(lives, &loaded.target, played),
                };
                self.replay_time = began.elapsed();
                self.builds += 1;
                self.shown = None;
                (self.play_build(&game, &mut build), recording(&build.session), build.into_played())
            });
            let Some(next) = next else { return recording };
            // Another machine's keys lie elsewhere in its matrix.
            played = if next.start.key_names() == start.key_names() { so_far } else { Playthrough::default() };
            // A forced value belongs to an address and a clock of the old build.
            played.course.pokes.clear();
            game = next;
        }
    }

    /// Gives the next build, or `None` when play is over.
    fn play_build(&mut self, game: &Game, build: &mut Build) -> Option<Game> {
        let mut reporter = Reporter::default();
        while !self.is_interrupted.load(Ordering::Relaxed) {
            build.judge_frame();
            let Ok(event) = self.events.recv_timeout(if build.judge().is_some() { Duration::ZERO } else { POLL })
            else {
                if self.closed_at.is_some_and(|at| at.elapsed() > RELOAD_TIME) {
                    break;
                }
                continue;
            };
            match event {
                Event::Opened(page) => {
                    self.page = page;
                    self.closed_at = None;
                    self.shown = None;
                }
                Event::Closed(page) if page == self.page => self.closed_at = Some(Instant::now()),
                Event::Asked { page, request, reply } if page == self.page => {
                    _ = reply.send(self.answer(game, build, &mut reporter, &request));
                }
                // An older page gets no answer, which closes its socket.
                Event::Closed(_) | Event::Asked { .. } => {}
                Event::Building => self.is_building = true,
                Event::Built(outcome) => {
                    self.is_building = false;
                    self.build_errors = outcome.as_ref().err().cloned();
                    if let Ok(next) = outcome {
                        return Some(*next);
                    }
                }
            }
        }
        None
    }

    fn answer(&mut self, game: &Game, build: &mut Build, reporter: &mut Reporter, request: &Request) -> Vec<u8> {
        // The judge can only follow forwards.
        if matches!(request.action, Action::Seek(_) | Action::Restart) {
            build.finish_judging();
        }
        let session = &mut build.session;
        let mut advance = Advance::default();
        let mut saved = Value::Null;
        match request.action {
            Action::Look => {}
            Action::Run(frames) => {
                let keys = request.keys.iter().filter_map(|name| game.start.key(name)).fold(0, |all, key| all | key);
                let controls =
                    Controls { keys, stops_at_failure: request.stops_at_failure, is_heard: request.wants_sound };
                advance = session.advance(frames.min(MOST_FRAMES), controls);
            }
            Action::Seek(frame) => session.seek(frame),
            Action::Restart => session.restart(),
            Action::Save => {
                let recording = recording(session);
                saved = match self.save {
                    Some(save) => json!({ "message": save(&recording) }),
                    None => json!({ "script": recording.script }),
                };
            }
        }
        if advance.has_broken {
            build.finish_judging();
        }
        let session = &build.session;
        let is_new = self.shown.is_none();
        let has_stopped = advance.has_broken || session.live.ending().is_some();
        let is_paused = has_stopped || request.action == Action::Look;
        let picture = (is_new || request.action != Action::Look).then(|| session.picture()).flatten();
        let picture = picture.filter(|picture| self.shown.as_ref() != Some(picture));
        let wants_report = request.wants_report || has_stopped || is_new;
        let state = json!({
            "frame": session.frame(),
            "end": session.played.end,
            "frameSeconds": session.frame_seconds(),
            "isReplaying": session.is_replaying(),
            "hasStopped": has_stopped,
            "build": {
                "number": self.builds,
                "isBuilding": self.is_building,
                "errors": self.build_errors,
                "replayed": build.replayed,
                "isJudging": build.judge().is_some(),
                "replaySeconds": self.replay_time.as_secs_f64(),
            },
            "keys": is_new.then(|| game.start.all_key_names()),
            "report": wants_report.then(|| reporter.report(game, build, is_paused)),
            "beam": request.wants_beam.then(|| view::beam(session)),
            "saved": saved,
        });
        let message = view::message(state, &advance.samples, picture.as_ref());
        self.shown = picture.or(self.shown.take());
        message
    }
}

fn recording(session: &Session) -> Recording {
    let end = session.played.end;
    let frames = end.saturating_sub(session.live.judged_from().unwrap_or(0)).max(end.min(1));
    Recording { script: session.played.script(session.live.machine()), frames }
}
