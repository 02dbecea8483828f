//! One build of a game as it is played: the run, its input, and the checkpoints from which it can be rewound.
//!
//! Invariant: the state at a frame depends only on the build and the input before it, however it was reached.

use std::collections::BTreeMap;

use super::work::Work;
use crate::picture::Screenshot;
use crate::sim::{Keys, Machine, Moment};
use crate::sound::{Chips, Synthesizer};
use crate::target::Target;
use crate::timing::{Course, Culprit, Live, LiveFrame, Progress, Verdict};

/// The frames between checkpoints near the present. Each time that the distance doubles, so does this.
const CHECKPOINT_FRAMES: u64 = 25;
const NEAR_FRAMES: u64 = 200;
/// How many frames before the end of a jump are profiled: where their laps are known already, and where they are not.
const PROFILED_AGAIN: u64 = 10;
const PROFILED_ANEW: u64 = 100;

/// What has been played. It outlives a build.
#[derive(Clone, Default)]
pub struct Playthrough {
    pub course: Course,
    /// The frame that is to be shown. A build that crashes sooner does not change it.
    pub position: u64,
    /// The frame before which the input is known.
    pub end: u64,
    /// At the end of each frame that has been run, and what its laps were counted by.
    pub progress: Vec<Progress>,
    pub loops: Vec<String>,
}

pub struct Session<'p> {
    pub live: Live<'p>,
    pub played: Playthrough,
    pub work: Work,
    chips: Chips,
    synthesizer: Synthesizer,
    checkpoints: BTreeMap<u64, (Live<'p>, Chips)>,
}

pub struct Controls {
    pub keys: Keys,
    pub stops_at_failure: bool,
    pub is_heard: bool,
}

/// What some frames of play gave.
#[derive(Default)]
pub struct Advance {
    pub samples: Vec<i16>,
    /// It stopped early, at a contract that had held until then.
    pub has_broken: bool,
}

impl<'p> Session<'p> {
    /// It stands at frame 0.
    pub fn new(mut live: Live<'p>, target: &Target, played: Playthrough) -> Self {
        let played = Playthrough { progress: Vec::new(), loops: live.loops(), ..played };
        live.machine_mut().record_sound();
        let chips = Chips::new(target);
        let checkpoints = BTreeMap::from([(0, (live.checkpoint(), chips.clone()))]);
        let synthesizer = Synthesizer::new(&chips);
        Self { live, played, work: Work::default(), chips, synthesizer, checkpoints }
    }

    /// Runs one more frame of what another session has played. Gives whether it has come to that one's position.
    pub fn follow(&mut self, ahead: &Playthrough) -> bool {
        self.played.course = ahead.course.clone();
        self.played.position = ahead.position;
        let left = ahead.position.saturating_sub(self.frame());
        if left <= PROFILED_ANEW && !self.live.is_profiled() {
            self.begin_profile();
        }
        self.live.machine_mut().record_picture(left <= 1);
        self.replay_to(self.frame() + left.min(1));
        left <= 1 || self.live.ending().is_some()
    }

    /// Goes on with the run of a session that has followed this one. The sound has no break.
    pub fn hand_over(&mut self, follower: Self) {
        self.live = follower.live;
        self.work = follower.work;
        self.checkpoints = follower.checkpoints;
    }

    /// How many frames have ended.
    pub fn frame(&self) -> u64 {
        self.live.machine().now().frame
    }

    /// Whether the next frame's keys are those that were played before.
    pub fn is_replaying(&self) -> bool {
        self.frame() < self.played.end && self.live.ending().is_none()
    }

    /// The keys for the next frame. In a replay, any key takes over and drops the rest of it.
    fn press(&mut self, keys: Keys) {
        let expected = if self.is_replaying() { 0 } else { self.played.course.keys.at(self.frame()) };
        let has_later_changes = self.played.course.keys.last_change() > Some(self.frame());
        if keys != expected || has_later_changes && !self.is_replaying() {
            self.take_over(keys);
        }
    }

    /// Goes to the start, and forgets the input.
    pub fn restart(&mut self) {
        self.seek(0);
        self.take_over(0);
    }

    fn take_over(&mut self, keys: Keys) {
        let now = self.live.machine().now();
        let course = &mut self.played.course;
        course.keys = course.keys.continued(&[(now.frame, keys)]);
        course.pokes.retain(|poke| poke.clock <= now.clock);
        self.played.end = now.frame;
        self.forget_from(now.frame);
    }

    /// Drops what is known of this frame and the later ones, whose keys may change.
    pub fn forget_from(&mut self, frame: u64) {
        self.played.progress.truncate(frame as usize);
        self.checkpoints.split_off(&(frame + 1));
        self.work.forget_after(frame);
    }

    /// Plays some frames. Only the last is drawn.
    pub fn advance(&mut self, frames: u64, Controls { keys, stops_at_failure, is_heard }: Controls) -> Advance {
        let mut advance = Advance::default();
        for left in (0..frames).rev() {
            if self.live.ending().is_some() {
                break;
            }
            if advance.has_broken {
                // The frame that broke it is to be seen.
                self.seek(self.frame());
                break;
            }
            self.live.machine_mut().record_picture(left == 0);
            self.press(keys);
            self.played.position = self.frame() + 1;
            self.played.end = self.played.end.max(self.played.position);
            advance.has_broken = self.run_frame(is_heard.then_some(&mut advance.samples)) && stops_at_failure;
        }
        advance
    }

    /// Goes back or on to a frame of what was played.
    pub fn seek(&mut self, frame: u64) {
        let frame = frame.min(self.played.end);
        self.go_to(frame, if self.work.has_laps_near(frame) { PROFILED_AGAIN } else { PROFILED_ANEW });
    }

    /// The same, with only the last few laps profiled.
    pub fn glance_at(&mut self, frame: u64) {
        self.go_to(frame, PROFILED_AGAIN);
    }

    fn go_to(&mut self, frame: u64, profiled: u64) {
        self.played.position = frame;
        let profiled_from = frame.saturating_sub(profiled);
        let (live, chips) = self.checkpoint_at(profiled_from);
        (self.live, self.chips) = (live.checkpoint(), chips.clone());
        self.replay_to(profiled_from);
        self.begin_profile();
        self.replay_to(frame.saturating_sub(1));
        self.live.machine_mut().record_picture(true);
        self.replay_to(frame);
    }

    fn begin_profile(&mut self) {
        self.live.begin_profile();
        self.work.begin(self.live.machine().now());
    }

    /// The last frame as the beam drew it. Before the first, and after a crash, the screen as it stands.
    pub fn picture(&self) -> Option<Screenshot> {
        let machine = self.live.machine();
        if self.frame() == 0 || self.live.ending().is_some() {
            machine.still_picture()
        } else {
            machine.picture().cloned()
        }
    }

    pub fn frame_seconds(&self) -> f64 {
        let machine = self.live.machine();
        f64::from(machine.timing().frame()) * f64::from(machine.slowdown()) / self.chips.hz() as f64
    }

    pub fn culprits(&self, verdict: &Verdict) -> Vec<Culprit> {
        let before = |moment: Moment| self.checkpoint_at(moment.frame.saturating_sub(1)).0.machine().clone();
        self.live.culprits(verdict, &self.played.course, before)
    }

    fn checkpoint_at(&self, frame: u64) -> &(Live<'p>, Chips) {
        self.checkpoints.range(..=frame).next_back().expect("the start is always kept").1
    }

    fn replay_to(&mut self, frame: u64) {
        while self.frame() < frame && self.live.ending().is_none() {
            self.run_frame(None);
        }
    }

    /// Gives whether a contract has newly broken.
    fn run_frame(&mut self, samples: Option<&mut Vec<i16>>) -> bool {
        let frame = self.live.run_frame(&self.played.course);
        self.note_frame(&frame, samples);
        frame.has_new_failure
    }

    /// Takes in the frame that has just been run.
    pub fn note_frame(&mut self, frame: &LiveFrame, samples: Option<&mut Vec<i16>>) {
        let number = frame.number + 1;
        if self.played.progress.len() as u64 == frame.number {
            self.played.progress.push(self.live.progress());
        }
        let log = self.live.machine_mut().take_sound();
        match samples {
            Some(samples) => self.synthesizer.render(&mut self.chips, &log, samples),
            None => self.chips.skip(&log),
        }
        self.work.add(number, frame, self.live.routines());
        let position = self.played.position;
        let is_kept = |frame: u64| {
            frame.is_multiple_of(CHECKPOINT_FRAMES * (position.abs_diff(frame) / NEAR_FRAMES).next_power_of_two())
        };
        if is_kept(number) && self.live.ending().is_none() && !self.checkpoints.contains_key(&number) {
            self.checkpoints.retain(|&frame, _| is_kept(frame));
            self.checkpoints.insert(number, (self.live.checkpoint(), self.chips.clone()));
        }
    }
}

impl Playthrough {
    pub fn new(course: Course, position: u64, end: u64) -> Self {
        Self { course, position, end, ..Self::default() }
    }

    /// The key script that plays all of it.
    pub fn script(&self, machine: &Machine) -> String {
        let mut lines = vec!["version 1".to_owned()];
        if !self.course.pokes.is_empty() {
            lines.push("# This play was on a forced path. The keys alone do not lead there.".into());
        }
        if let Some(last) = self.end.checked_sub(1) {
            lines.extend(self.course.keys.script(&machine.key_names(), last));
            lines.push(format!("{} end", self.end));
        }
        lines.join("\n") + "\n"
    }
}
