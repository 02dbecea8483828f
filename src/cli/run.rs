//! `takt80 run`: simulates a program and reports where it got to.
//!
//! Invariant: a run that fails writes no file.

use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::input::Input;
use super::inquest::Inquest;
use super::setup::SetupArgs;
use super::trace::Trace;
use super::{Failure, output};
use crate::picture::{Animation, Screenshot};
use crate::program::TStates;
use crate::project::{Loaded, NamedAddress};
use crate::sim::{Interrupt, KeyScript, Limit, Machine, Observer, Register, Stop, Watch};
use crate::sound::{self, Chips, Synthesizer};

/// An hour in stereo.
const MOST_SAMPLES: usize = 2 * 3600 * sound::SAMPLE_RATE as usize;
const DEFAULT_FRAMES: u64 = 100;
const DEFAULT_LIMIT: TStates = TStates(10_000_000_000);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Stop before the instruction at this address; not to reach it is an error
    #[arg(long, value_name = "ADDR")]
    until: Option<String>,
    /// Stop after this many frames [default: 100, without --until or --limit]
    #[arg(long, value_name = "N")]
    frames: Option<String>,
    /// Stop after this many T-states [default: 10000000000, without --frames]
    #[arg(long, value_name = "T")]
    limit: Option<String>,
    /// Save the last frame as the beam drew it; after a stop inside a frame, the screen as it then stands
    #[arg(long, value_name = "FILE")]
    png: Option<PathBuf>,
    /// Save every frame as an animated PNG
    #[arg(long, value_name = "FILE")]
    apng: Option<PathBuf>,
    /// Save the sound, as 16-bit stereo at 44.1 kHz
    #[arg(long, value_name = "FILE")]
    wav: Option<PathBuf>,
    /// Save the 64K that the CPU sees at the end
    #[arg(long, value_name = "FILE")]
    dump: Option<PathBuf>,
    /// Save a snapshot of where the run stopped: .sna, .z80 or .szx
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// List each instruction with its time, beam position and source line
    #[arg(long, conflicts_with = "json")]
    trace: bool,
    /// Begin the trace at this clock
    #[arg(long, value_name = "T", requires = "trace")]
    trace_from: Option<u64>,
    /// Press keys as these lines of a key script say, with commas between them
    #[arg(long, value_name = "LINES", conflicts_with = "keys")]
    press: Option<String>,
    /// The same as --set, but once the clock shows T
    #[arg(long, value_name = "T:X=V", value_parser = timed_assignment, conflicts_with = "apng")]
    set_at: Vec<(u64, String)>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    setup: SetupArgs,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    let loaded = arguments.input.load()?;
    let mut machine = arguments.setup.options().machine_to_run(&loaded)?;
    if let Some(lines) = &arguments.press {
        let script = KeyScript::parse(&lines.replace(',', "\n"), "--press");
        script.and_then(|script| machine.set_keys(&script)).map_err(|error| Failure::Usage(error.to_string()))?;
    }
    let limit = arguments.limit(&loaded)?;
    let until = arguments.until.as_ref().map(|text| loaded.named_address(text)).transpose()?;
    if let Some(until) = &until {
        machine.watch(until.address, Watch::Execute, true);
    }
    let mut assignments = arguments.set_at.clone();
    assignments.sort_by_key(|assignment| assignment.0);
    let inquest = Inquest::new(&loaded, &mut machine, &assignments);
    let fail = |machine: &Machine, fault| Failure::input(inquest.describe_fault(machine, &fault));
    let mut observer = RunObserver {
        until: until.as_ref(),
        inquest: &inquest,
        halts: 0,
        crash: None,
        last_frame: None,
        trace: None,
        animation: None,
        sound: None,
    };

    if arguments.png.is_some() || arguments.apng.is_some() {
        let no_picture =
            || Failure::Usage(format!("{} has no picture to save; choose a --target", loaded.target.name()));
        let blank = machine.blank_picture().ok_or_else(no_picture)?;
        observer.last_frame = Some(limit.frame.saturating_sub(1));
        if arguments.apng.is_some() {
            // The file begins with the number of its frames.
            let mut dry_run = machine.clone();
            let mut unrecorded =
                RunObserver { last_frame: None, trace: None, animation: None, sound: None, crash: None, ..observer };
            super::progress::show("running", |_| dry_run.run(limit, &mut unrecorded))
                .map_err(|fault| fail(&dry_run, fault))?;
            let rate = loaded.target.hz() as f64 / f64::from(loaded.target.timing().frame());
            let frames = u32::try_from(dry_run.now().frame).ok().filter(|&frames| frames > 0);
            let frames = frames.ok_or_else(|| Failure::input("--apng needs a run of at least one whole frame"))?;
            observer.animation = Some(Animation::new(&blank, frames, rate.round() as u16));
        }
        machine.record_picture(arguments.apng.is_some() || observer.last_frame == Some(0));
    }
    if arguments.wav.is_some() {
        machine.record_sound();
        let chips = Chips::new(&loaded.target);
        observer.sound = Some(Soundtrack { synthesizer: Synthesizer::new(&chips), chips, samples: Vec::new() });
    }
    // What happens on the way: an assignment, or else the start of the trace.
    let mut stops: Vec<_> = arguments.set_at.iter().map(|(clock, assignment)| (*clock, Some(assignment))).collect();
    stops.extend(arguments.trace.then(|| (arguments.trace_from.unwrap_or(0), None)));
    stops.sort_by_key(|stop| stop.0);
    let mut outcome = Ok(Stop::Limit);
    for (clock, assignment) in stops {
        if clock > machine.now().clock.0 && outcome == Ok(Stop::Limit) {
            outcome = machine.run(Limit { clock: TStates(clock).min(limit.clock), ..limit }, &mut observer);
        }
        match assignment {
            Some(assignment) if machine.now().clock.0 >= clock => loaded.assign(&mut machine, assignment)?,
            Some(_) => {}
            None => {
                observer.trace = Some(Trace::new(&loaded.program, std::io::BufWriter::new(std::io::stdout())));
                machine.watch_all(Watch::Execute, true);
            }
        }
    }
    if outcome == Ok(Stop::Limit) {
        let mut finish = || machine.run(limit, &mut observer);
        outcome = if arguments.trace { finish() } else { super::progress::show("running", |_| finish()) };
    }
    match observer.trace.map_or(Ok(()), Trace::finish) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => return Ok(()),
        written => written.map_err(|error| Failure::input(format!("cannot write the trace: {error}")))?,
    }
    let stop = outcome.map_err(|fault| fail(&machine, fault))?;
    if let Some(crash) = observer.crash.or_else(|| inquest.describe_state(&machine).filter(|_| stop == Stop::Limit)) {
        return Err(Failure::input(crash));
    }
    if let (Stop::Limit, Some(until)) = (stop, &arguments.until) {
        let state = if machine.cpu().halted && !machine.cpu().iff1 { "is halted with interrupts off" } else { "is" };
        let clock = machine.now().clock;
        let address = machine.last_instruction();
        return Err(Failure::input(format!("`{until}` was not reached in {clock}; the CPU {state} at {address}")));
    }

    let wav = observer.sound.map(|mut soundtrack| {
        soundtrack.extend(&mut machine);
        sound::wav(&soundtrack.samples)
    });
    let picture =
        || if machine.now().frame == limit.frame { machine.picture().cloned() } else { machine.still_picture() };
    let files = [
        arguments.png.as_ref().and_then(|path| Some((path, picture().as_ref().map(Screenshot::to_png)?))),
        arguments.apng.as_ref().zip(observer.animation.map(Animation::finish)),
        arguments.wav.as_ref().zip(wav),
        arguments.dump.as_ref().map(|path| (path, machine.view())),
        arguments.save.as_ref().map(|path| snapshot(&loaded, &machine, path).map(|bytes| (path, bytes))).transpose()?,
    ];
    output::write_all(files.iter().flatten().map(|(path, bytes)| (path.as_path(), &bytes[..])))?;
    let report = if arguments.json { json_report(&machine) } else { text_report(&loaded, &machine) };
    // A file that went to standard output keeps it to itself.
    let _ = if files.iter().flatten().any(|(path, _)| path.as_os_str() == "-") {
        writeln!(std::io::stderr(), "{report}")
    } else {
        writeln!(std::io::stdout(), "{report}")
    };
    Ok(())
}

fn snapshot(loaded: &Loaded, machine: &Machine, path: &Path) -> Result<Vec<u8>, Failure> {
    let none = || {
        Failure::Usage(format!(
            "--save: no snapshot holds the state of {}; --dump saves its memory",
            loaded.target.name()
        ))
    };
    machine
        .snapshot()
        .ok_or_else(none)?
        .write(path)
        .map_err(|error| Failure::input(format!("{}: {error}", path.display())))
}

fn timed_assignment(text: &str) -> Result<(u64, String), &'static str> {
    let parts =
        text.split_once(':').and_then(|(clock, assignment)| Some((clock.trim().parse().ok()?, assignment.into())));
    parts.ok_or("expected a clock, a colon and what --set takes, such as 70000:(level)=4")
}

impl Arguments {
    fn limit(&self, loaded: &Loaded) -> Result<Limit, Failure> {
        let count = |option, text: &Option<String>| {
            text.as_ref().map(|text| loaded.number(option, text, 1..=i64::MAX).map(|count| count as u64)).transpose()
        };
        Ok(match (count("--frames", &self.frames)?, count("--limit", &self.limit)?.map(TStates)) {
            (Some(frame), Some(clock)) => Limit { clock, frame },
            (Some(frame), None) => Limit::frame(frame),
            (None, None) if self.until.is_none() => Limit::frame(DEFAULT_FRAMES),
            (None, clock) => Limit::clock(clock.unwrap_or(DEFAULT_LIMIT)),
        })
    }
}

struct RunObserver<'a> {
    until: Option<&'a NamedAddress>,
    inquest: &'a Inquest<'a>,
    halts: u64,
    /// The message, if the program has left its main loop for BASIC or its sound is too long.
    crash: Option<String>,
    /// The frame whose picture is wanted.
    last_frame: Option<u64>,
    trace: Option<Trace<'a>>,
    animation: Option<Animation>,
    sound: Option<Soundtrack>,
}

struct Soundtrack {
    chips: Chips,
    synthesizer: Synthesizer,
    samples: Vec<i16>,
}

impl Soundtrack {
    fn extend(&mut self, machine: &mut Machine) {
        self.synthesizer.render(&mut self.chips, &machine.take_sound(), &mut self.samples);
    }
}

impl Observer for RunObserver<'_> {
    /// A run that starts at the address of `--until` makes one lap, unless a loader has just come there.
    fn instruction(&mut self, machine: &mut Machine) {
        let has_arrived = self.until.is_some_and(|until| machine.pc() == until.address && until.is_paged_in(machine));
        if has_arrived && (machine.now().clock.0 > 0 || self.inquest.loaded.was_booted()) {
            machine.stop();
        } else if let Some(crash) = self.inquest.describe_return(machine, self.halts) {
            self.crash = Some(crash);
            machine.stop();
        } else if let Some(trace) = &mut self.trace {
            trace.instruction(machine);
        }
    }

    fn halt(&mut self, machine: &mut Machine) {
        self.halts += u64::from(!machine.is_rom(machine.last_instruction()));
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        if let Some(trace) = &mut self.trace {
            trace.interrupt(machine, interrupt);
        }
    }

    fn frame(&mut self, machine: &mut Machine, _: TStates) {
        if let (Some(animation), Some(picture)) = (&mut self.animation, machine.picture()) {
            animation.push(picture);
        }
        if let Some(soundtrack) = &mut self.sound {
            soundtrack.extend(machine);
            if soundtrack.samples.len() > MOST_SAMPLES {
                self.crash = Some("--wav holds an hour at most; give fewer --frames".into());
                machine.stop();
            }
        }
        if self.last_frame == Some(machine.now().frame) {
            machine.record_picture(true);
        }
    }
}

fn json_report(machine: &Machine) -> String {
    let registers =
        Register::ALL.iter().map(|&register| (register.name().to_owned(), json!(machine.register(register))));
    let now = machine.now();
    let report = json!({
        "t": now.clock,
        "frames": now.frame,
        "frame_t": now.t,
        "waited": machine.waited(),
        "halted": machine.cpu().halted,
        "stand_in_runs": machine.stand_in().map_or(0, |(runs, _)| runs),
        "registers": registers.collect::<serde_json::Map<_, _>>(),
    });
    report.to_string()
}

fn text_report(loaded: &Loaded, machine: &Machine) -> String {
    use Register::*;
    let now = machine.now();
    let halted = if machine.cpu().halted { ", halted" } else { "" };
    let waited = Some(machine.waited())
        .filter(|waited| waited.0 > 0)
        .map(|waited| format!(" ({waited} of it waiting for the bus)"));
    let row = |registers: &[Register]| {
        let cells = registers.iter().map(|&register| match register.maximum() {
            0xFFFF => format!("{register:>3} ${:04X}", machine.register(register)),
            0xFF => format!("{register} ${:02X}", machine.register(register)),
            _ => format!("{register} {}", machine.register(register)),
        });
        cells.collect::<Vec<_>>().join("  ")
    };
    let lines = [
        format!("{}: ran {}{}", loaded.target.name(), now.clock, waited.unwrap_or_default()),
        format!("stopped at {}{halted}, in frame {} at T {}", machine.pc(), now.frame, now.t),
        row(&[Af, Bc, De, Hl, Ix, Iy, Sp]),
        row(&[AfAlt, BcAlt, DeAlt, HlAlt, I, R, Im, Iff]),
    ];
    let paging =
        machine.lacks_banks().then(|| "it tried to page a bank of the 128K; it may need --target zx128".into());
    lines.into_iter().chain(describe_stand_in(machine)).chain(paging).collect::<Vec<_>>().join("\n")
}

/// What the report must say if the stand-in for the ROM's interrupt handler ran.
fn describe_stand_in(machine: &Machine) -> Option<String> {
    let (runs, cost) = machine.stand_in()?;
    Some(format!(
        "no ROM: a stand-in for its interrupt handler ran {runs} times, at up to {cost} each; --rom runs the real one"
    ))
}
