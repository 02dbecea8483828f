//! What the page asks for, and what it is told. `page/protocol.js` gives the same shapes to its script.
//!
//! Invariant: labels, messages and source lines go out as JSON strings, never as markup.

use serde::Deserialize;
use serde_json::{Value, json};

use super::Game;
use super::build::Build;
use super::session::Session;
use crate::picture::Screenshot;
use crate::program::Family;
use crate::source::{Origin, Sources};
use crate::timing::{Culprit, Interval, Status, Units, Verdict, Witness};

const LAPS_SHOWN: usize = 100;
/// Lines that are shown on each side of a place.
const CONTEXT_LINES: u32 = 1;
const LONGEST_LINE: usize = 200;

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
pub struct Request {
    pub action: Action,
    /// The names of the keys that are down.
    pub keys: Vec<String>,
    pub stops_at_failure: bool,
    pub wants_sound: bool,
    /// Whether the answer is to hold the laps and contracts, and the routines against the beam.
    pub wants_report: bool,
    pub wants_beam: bool,
}

#[derive(Deserialize, Default, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    #[default]
    Look,
    /// So many frames.
    Run(u64),
    Seek(u64),
    /// Goes to the start, and forgets the input.
    Restart,
    Save,
}

/// An answer: the length of its JSON as four bytes, the JSON, the samples, and the pixels as red, green and blue.
pub fn message(mut state: Value, samples: &[i16], picture: Option<&Screenshot>) -> Vec<u8> {
    state["samples"] = samples.len().into();
    state["picture"] = json!(picture.map(|picture| {
        json!({ "width": picture.width, "height": picture.height, "pixelHeight": picture.pixel_height })
    }));
    let mut text = state.to_string().into_bytes();
    // The samples must lie at an even offset.
    text.resize(text.len().next_multiple_of(2), b' ');
    let mut bytes = Vec::from((text.len() as u32).to_le_bytes());
    bytes.extend(text);
    bytes.extend(samples.iter().flat_map(|sample| sample.to_le_bytes()));
    bytes.extend_from_slice(picture.map_or(&[][..], |picture| picture.pixels.as_flattened()));
    bytes
}

/// The routines of the last frame, and where its T-states lie in the picture.
pub fn beam(session: &Session) -> Option<Value> {
    let machine = session.live.machine();
    let picture = machine.blank_picture()?;
    Some(json!({
        "origin": picture.origin,
        "rowClocks": picture.row_clocks,
        "line": machine.timing().line,
        "length": machine.timing().frame(),
        "spans": session.work.beam(session.frame().checked_sub(1)?),
    }))
}

/// Makes the reports on one build.
#[derive(Default)]
pub struct Reporter {
    /// By the lap that failed. Finding them takes a run of their own.
    culprits: Vec<(Interval, Vec<Culprit>)>,
}

impl Reporter {
    /// Culprits are looked for only while the game `is_paused`.
    pub fn report(&mut self, game: &Game, build: &Build, is_paused: bool) -> Value {
        let sources = &game.loaded.program.sources;
        let session = &build.session;
        let verdicts = build.judge().map_or_else(|| session.live.verdicts(), |judge| judge.live.open_verdicts());
        self.culprits.retain(|known| verdicts.iter().any(|(verdict, _)| failing_lap(verdict) == Some(known.0)));
        let mut contracts = Vec::new();
        for (verdict, units) in &verdicts {
            let lap = failing_lap(verdict);
            if let Some(lap) = lap.filter(|&lap| is_paused && self.culprits.iter().all(|known| known.0 != lap)) {
                self.culprits.push((lap, session.culprits(verdict)));
            }
            let culprits = self.culprits.iter().find(|known| Some(known.0) == lap);
            contracts.push(contract(verdict, *units, culprits.map_or(&[], |known| &known.1), sources));
        }
        let mut laps: Vec<_> = session.work.laps_to(session.frame()).take(LAPS_SHOWN).collect();
        laps.reverse();
        let routine = |(name, origin): &(String, Option<Origin>)| json!({ "name": name, "place": origin.map(|origin| sources.describe(origin)) });
        let ending = session.live.ending().map(
            |(message, origin)| json!({ "message": message, "source": origin.map(|origin| excerpt(origin, sources)) }),
        );
        let forced = session.played.course.pokes.iter().map(|poke| format!("a forced path: it {}", poke.purpose));
        let stand_in = session.live.machine().stand_in().map(|_| "no ROM: a stand-in runs for its interrupt handler");
        let remarks = session.live.judged_from().err().into_iter().chain(forced).chain(stand_in.map(String::from));
        let (unit, unit_size) = if game.loaded.target.family == Family::Cpc { ("NOPs", 4) } else { ("T", 1) };
        json!({
            "name": game.name,
            "target": game.loaded.target.name(),
            "unit": unit,
            "unitSize": unit_size,
            "routines": session.work.routines.iter().map(routine).collect::<Vec<_>>(),
            "laps": laps,
            "stall": session.live.machine().stall().map(|stall| stall.len()),
            "contracts": contracts,
            "remarks": remarks.collect::<Vec<_>>(),
            "ending": ending,
        })
    }
}

fn failing_lap(verdict: &Verdict) -> Option<Interval> {
    match verdict.witness {
        Some(Witness::Run { lap, .. }) => lap,
        _ => None,
    }
}

fn contract(verdict: &Verdict, units: Units, culprits: &[Culprit], sources: &Sources) -> Value {
    let contract = verdict.contract;
    let frame = match verdict.witness {
        Some(Witness::Run { at, .. }) => Some(at.frame),
        _ => None,
    };
    let culprit = |culprit: &Culprit| json!({ "text": culprit.describe(units), "source": culprit.origin.map(|origin| excerpt(origin, sources)) });
    json!({
        "text": contract.text,
        "subject": contract.subject.as_ref().map(|subject| &subject.name),
        "place": sources.describe(contract.site),
        "status": verdict.status,
        "summary": verdict.summary,
        "notes": verdict.notes,
        "margin": verdict.margin,
        "frame": frame,
        "source": (verdict.status == Status::Failed).then(|| excerpt(contract.site, sources)),
        "culprits": culprits.iter().map(culprit).collect::<Vec<_>>(),
    })
}

fn excerpt(origin: Origin, sources: &Sources) -> Value {
    let file = sources.file(origin.file);
    let numbers = origin.line.saturating_sub(CONTEXT_LINES).max(1)..=origin.line + CONTEXT_LINES;
    let line = |number: u32| {
        let text = file.line(number);
        (number, String::from_utf8_lossy(&text[..text.len().min(LONGEST_LINE)]))
    };
    let lines: Vec<_> = numbers.map(line).filter(|line| !line.1.trim().is_empty()).collect();
    json!({ "place": sources.describe(origin), "line": origin.line, "lines": lines })
}
