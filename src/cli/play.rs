//! `takt80 play`: builds the game, serves its page, and builds it again whenever a file that it read changes.
//!
//! Invariant: the only file that it writes is that of `--record`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{Sender, channel};

use signal_hook::consts::TERM_SIGNALS;

use super::input::{Input, LoadFailure};
use super::output::{self, Output, Provisional, Writer};
use super::progress;
use super::replay::CommandLine;
use super::setup::SetupArgs;
use super::{Failure, report};
use crate::play::{self, Event, Game, Player, Playthrough, Recording};
use crate::program::contract::Setting;
use crate::project::{Loaded, Setup};
use crate::sim::Timeline;
use crate::timing::{self, Course, Witness};

/// How long before a failure its play opens: a second.
const LEAD_IN_FRAMES: u64 = 50;
/// That of the main thread, on which the first build runs.
const BUILD_STACK: usize = 8 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Also answer through a proxy on this computer, which shows the page at this address
    #[arg(long, value_name = "URL", requires = "port")]
    proxy: Option<play::Proxy>,
    /// Only print the page's address
    #[arg(long)]
    no_open: bool,
    /// Write what was played as a key script, at the end and when the page's button is pressed
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Run `check`, and open its first failure a second before it happens
    #[arg(long)]
    failure: bool,
    /// Open at this frame, paused
    #[arg(long, value_name = "N", conflicts_with = "failure")]
    frame: Option<u32>,
    #[command(flatten)]
    setup: SetupArgs,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let arguments = Arc::new(arguments);
    arguments.input.source.disk.begin();
    let mut setup = arguments.setup.options();
    let mut programs = arguments.input.load_all()?;
    let (game, played) = if arguments.failure {
        first_failure(&arguments, programs, &mut setup)?
    } else {
        // `check` forces each HALT phase in turn. To play in one of them makes its replay exact, down to R.
        if !programs[0].program.contracts.is_empty() {
            setup.halt_phase.get_or_insert(0);
        }
        let game = arguments.game(programs.swap_remove(0), &setup)?;
        let played = opening(&game, &setup, arguments.frame.unwrap_or(0).into());
        (game, played)
    };
    if let Some(path) = &arguments.record {
        // A file that cannot be written must not come to light after an hour of play.
        Provisional::default().write(&[Output::new(Writer::Flag("--record"), &**path, &b""[..])])?;
    }

    let is_interrupted = Arc::new(AtomicBool::new(false));
    for &signal in TERM_SIGNALS {
        // A second Ctrl-C does not wait for a replay to end.
        signal_hook::flag::register_conditional_shutdown(signal, 1, is_interrupted.clone())
            .and_then(|_| signal_hook::flag::register(signal, is_interrupted.clone()))
            .map_err(|error| Failure::input(format!("cannot catch Ctrl-C: {error}")))?;
    }
    let (sender, events) = channel();
    let port = arguments.port.unwrap_or(0);
    let address = play::serve(port, arguments.proxy.clone(), sender.clone())
        .map_err(|error| Failure::input(format!("cannot listen on port {port}: {error}; choose another --port")))?;
    output::print(format!("playing {} on {} at {address}\n", game.name, game.loaded.target.name()))?;
    eprintln!("closing the page, or Ctrl-C, ends it");
    if !arguments.no_open && open::that_detached(&address).is_err() {
        eprintln!("no browser could be started; open that address in one");
    }
    let watcher = arguments.clone();
    let target = game.loaded.target.name().to_owned();
    std::thread::Builder::new()
        .stack_size(BUILD_STACK)
        .spawn(move || watcher.rebuild_on_changes(&target, &setup, &sender))
        .map_err(|error| Failure::input(format!("cannot watch the sources: {error}")))?;

    let save = |recording: &Recording| arguments.save(recording).unwrap_or_else(|failure| failure.to_string());
    let save = arguments.record.is_some().then_some(&save as play::Save);
    let recording = Player::new(events, &is_interrupted, save).play(game, played);
    // An earlier recording is worth more than one of nothing.
    if arguments.record.is_some() && recording.frames > 0 {
        eprintln!("{}", arguments.save(&recording)?);
    }
    Ok(())
}

/// `--keys` is replayed. The source's `;@ keys` is not, as it is there to stand in for a player.
fn opening(game: &Game, setup: &Setup, frame: u64) -> Playthrough {
    let Loaded { program, target, .. } = &game.loaded;
    let is_for_check = timing::setting(program, target, |setting| matches!(setting, Setting::Keys(_)).then_some(()));
    let keys = match (&setup.keys, is_for_check) {
        (None, Some(())) => Timeline::default(),
        _ => game.start.keys().clone(),
    };
    let end = keys.last_change().unwrap_or(0).max(frame);
    Playthrough::new(Course { keys, pokes: Vec::new() }, frame, end)
}

/// Also gives `setup` the failure's HALT phase.
fn first_failure(
    arguments: &Arguments,
    programs: Vec<Loaded>,
    setup: &mut Setup,
) -> Result<(Game, Playthrough), Failure> {
    let mut has_passed = true;
    for loaded in programs {
        let start = setup.machine_to_run(&loaded)?;
        let options = super::check::options(&loaded, setup, &None, 1)?;
        let report = progress::show("checking", |progress| {
            timing::check(&loaded.program, &loaded.target, &start, &timing::Options { progress, ..options })
        });
        has_passed &= report.passed();
        let failed = report.verdicts.iter().filter(|verdict| !verdict.status.passes());
        let witnesses = report.breakdown.iter().map(|breakdown| &breakdown.witness);
        let found = witnesses.chain(failed.map(|verdict| &verdict.witness)).find_map(|witness| match witness {
            Some(Witness::Run { at, phase, lap, course }) => Some((*at, *phase, *lap, course.clone())),
            _ => None,
        });
        let Some((at, phase, lap, course)) = found else { continue };
        setup.halt_phase = phase;
        let course = course.unwrap_or_else(|| Course { keys: start.keys().clone(), pokes: Vec::new() });
        let position = lap.map_or(at, |lap| lap.from).frame.saturating_sub(LEAD_IN_FRAMES).max(1).min(at.frame);
        // A late lap is judged only as its wait ends.
        let played = Playthrough::new(course, position, at.frame + LEAD_IN_FRAMES);
        return Ok((arguments.game(loaded, setup)?, played));
    }
    Err(Failure::input(if has_passed {
        "--failure: the check passes, so there is nothing to open"
    } else {
        "--failure: no failure of this check happens in a run; `takt80 check` shows them"
    }))
}

impl Arguments {
    fn game(&self, loaded: Loaded, setup: &Setup) -> Result<Game, Failure> {
        let start = setup.machine_to_run(&loaded)?;
        if start.blank_picture().is_none() {
            return Err(Failure::Usage(format!("{} has no picture to play; choose a --target", loaded.target.name())));
        }
        Ok(Game { name: self.input.path.display().to_string(), loaded, start })
    }

    /// Keeps to `target` for as long as the source names it.
    fn rebuild_on_changes(&self, target: &str, setup: &Setup, events: &Sender<Event>) {
        let disk = &self.input.source.disk;
        loop {
            eprintln!("{} has changed", disk.wait_for_change().display());
            _ = events.send(Event::Building);
            disk.begin();
            let game = self.input.load_all().and_then(|mut programs| {
                let index = programs.iter().position(|loaded| loaded.target.name() == target).unwrap_or(0);
                Ok(Box::new(self.game(programs.swap_remove(index), setup)?))
            });
            if events.send(Event::Built(game.map_err(describe))).is_err() {
                return;
            }
        }
    }

    /// Gives the message for the player.
    fn save(&self, recording: &Recording) -> Result<String, Failure> {
        let path = self.record.as_deref().unwrap_or(Path::new("-"));
        if recording.frames == 0 {
            return Ok("nothing has been played yet".into());
        }
        output::write(&[Output::new(Writer::Flag("--record"), path, recording.script.as_bytes())])?;
        let setup = self.setup.options();
        let mut line = CommandLine::new("check");
        self.input.spell(&mut line);
        line.option("--target", &self.input.source.target);
        line.option("--from", &setup.from);
        line.option("--set", &setup.set);
        line.option("--at", &setup.at);
        line.option("--keys", [path]);
        line.option("--frames", [recording.frames.to_string()]);
        Ok(format!("saved {}; to judge it again: {line}", path.display()))
    }
}

fn describe(failure: LoadFailure) -> String {
    let errors = failure.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    match report::plain(errors, &failure.sources) {
        text if text.is_empty() => Failure::from(failure).to_string(),
        text => text,
    }
}
