//! Fits what was played to a new build, whose laps may fall in other frames.
//!
//! Invariant: the result is again a key for each frame, so `check` replays it exactly. Each frame gets the keys of the
//! last old frame that was no further into the game.

use super::session::{Playthrough, Session};
use crate::sim::{Keys, Timeline};
use crate::timing::{LiveFrame, Progress};

/// A build that gets no further into the old play for this many frames, half a minute, has gone another way.
const MOST_FRAMES_STUCK: u64 = 1500;
/// No lap is taken to be longer than this.
const LAP_FRAMES: usize = 50;
/// How much is kept of a key script that goes on after the last frame that was played: over five hours.
const MOST_FRAMES_AHEAD: u64 = 1 << 20;

/// How far into the game a frame ends. A field counts from the last change of one before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    laps: u64,
    waits: u64,
    frames: u64,
}

/// Turns the progress of each frame of a run, in order, into its place.
#[derive(Clone, Copy, Default)]
struct Odometer {
    counts_laps: bool,
    last: Progress,
    place: Place,
}

impl Odometer {
    fn after(self, now: Progress) -> Self {
        let place = if self.counts_laps && now.laps > self.last.laps {
            Place { laps: now.laps, ..Place::default() }
        } else if now.waits > self.last.waits {
            Place { waits: self.place.waits + now.waits - self.last.waits, frames: 0, ..self.place }
        } else {
            Place { frames: self.place.frames + 1, ..self.place }
        };
        Self { last: now, place, ..self }
    }
}

/// Plays `old` in a session that stands at its start. `None` if the new build never comes to the same lap.
///
/// A crash ends the replay, and the keys that were still to come follow by frame.
pub fn by_lap(session: &mut Session, old: &Playthrough) -> Option<()> {
    let mut odometer = Odometer { counts_laps: old.loops == session.live.loops(), ..Odometer::default() };
    let places = old.progress.iter().scan(odometer, |own, &progress| {
        *own = own.after(progress);
        Some(own.place)
    });
    let guide = Guide { places: places.collect(), keys: &old.course.keys };
    let mut places = Vec::new();
    // How many old frames lie behind, and for how long that has been so.
    let mut passed = 0;
    let mut stuck = 0;
    while guide.places.last().is_some_and(|last| places.last() < Some(last)) && session.live.ending().is_none() {
        session.played.position = (session.frame() + old.position).saturating_sub(passed as u64);
        let frame = guide.run_frame(session, odometer, passed);
        session.note_frame(&frame, None);
        odometer = odometer.after(session.live.progress());
        places.push(odometer.place);
        let now = guide.passed(odometer.place);
        stuck = if now > passed { 0 } else { stuck + 1 };
        // A new wait, in a game that had none, is no reason to drop the rest of the input.
        let has_skipped_the_rest = now == guide.places.len() && now - passed > LAP_FRAMES;
        if stuck > MOST_FRAMES_STUCK || has_skipped_the_rest {
            return None;
        }
        passed = now;
    }

    let frames_to = |old_frames: usize| {
        let last = old_frames.checked_sub(1).map(|last| guide.places[last]);
        places.partition_point(|&place| Some(place) <= last) as u64
    };
    let moved = |frame: u64| match frame.checked_sub(passed as u64) {
        Some(ahead) => frames_to(passed) + ahead,
        None => frames_to(frame as usize),
    };
    let joint = frames_to(passed);
    session.forget_from(joint);
    let ahead = old.course.keys.last_change().unwrap_or(0).saturating_sub(passed as u64).min(MOST_FRAMES_AHEAD);
    let mut changes: Vec<_> = (0..=ahead).map(|step| (joint + step, guide.keys.at(passed as u64 + step))).collect();
    changes.dedup_by_key(|change| change.1);
    let played = &mut session.played;
    let is_held = joint > 0 && played.course.keys.at(joint - 1) == changes[0].1;
    if !is_held || changes.len() > 1 || played.course.keys.last_change() >= Some(joint) {
        played.course.keys = played.course.keys.continued(&changes);
    }
    played.end = moved(old.end);
    played.position = moved(old.position);
    Some(())
}

/// The old play.
struct Guide<'a> {
    /// By frame. They rise.
    places: Vec<Place>,
    keys: &'a Timeline,
}

impl Guide<'_> {
    fn passed(&self, place: Place) -> usize {
        self.places.partition_point(|&old| old <= place)
    }

    /// Keys are set before it is known whether a lap begins in their frame. So the frame is run as if it were the next
    /// of the old play, and once more if it then proves to be another.
    fn run_frame(&self, session: &mut Session, odometer: Odometer, passed: usize) -> LiveFrame {
        let guess = self.keys.at(passed as u64);
        let before = self.keys_change_in_lap(passed).then(|| session.live.checkpoint());
        let frame = run_with(session, guess);
        let found = self.passed(odometer.after(session.live.progress()).place);
        let keys = self.keys.at(found.saturating_sub(1) as u64);
        match before.filter(|_| keys != guess) {
            Some(before) => {
                session.live = before;
                run_with(session, keys)
            }
            None => frame,
        }
    }

    /// From the last frame that was passed to the first of the next lap.
    fn keys_change_in_lap(&self, passed: usize) -> bool {
        let last = passed.saturating_sub(1);
        let own = self.places[last];
        let is_in_lap = |place: &&Place| place.laps == own.laps && (own.laps > 0 || place.waits == own.waits);
        let length = self.places[last..].iter().take(LAP_FRAMES).take_while(is_in_lap).count();
        (last..last + length).any(|frame| self.keys.at(frame as u64) != self.keys.at(frame as u64 + 1))
    }
}

fn run_with(session: &mut Session, keys: Keys) -> LiveFrame {
    let frame = session.frame();
    let course = &mut session.played.course;
    if course.keys.at(frame) != keys {
        course.keys = course.keys.continued(&[(frame, keys)]);
    }
    session.live.run_frame(course)
}
