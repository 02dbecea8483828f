//! Plays the game: gets through its menus, and then hunts its longest lap.
//!
//! Long unbroken play finds more than short bursts from many snapshots do. So most walkers simply go on, and only two
//! go back to the tightest lap so far.
//!
//! Invariant: the walkers of a round know nothing of each other, and their outcomes are taken in order.

use std::sync::Arc;

use fastrand::Rng;
use rayon::prelude::*;

use super::player::Player;
use super::walk::{DOES_NOT_RETURN, IncidentKind, Outcome, Snapshot, Walk};
use super::{Explorer, Finder, Progress};
use crate::sim::Keys;
use crate::timing::run::Standing;

const WALKERS: usize = 8;
const HUNTERS: usize = 2;
const ROUND_FRAMES: u64 = 250;
const RETRY_LEGS: u64 = 4;
pub const LEG_FRAMES: u64 = 25;
/// How long a walker may stay outside the game once another has found the way in.
const LONGEST_DETOUR: u64 = 500;
/// About how many frames a key stays as it is, from mashing to long holds.
const PACES: [u64; 5] = [3, 8, 20, 60, 200];

#[derive(Clone)]
struct Walker<'p> {
    at: Option<Arc<Snapshot<'p>>>,
    /// For how many frames it has been outside the game, and has found nothing new.
    outside: u64,
    stale: u64,
}

impl<'p> Explorer<'p> {
    /// `starts` are the program's start, and where the script left it.
    pub(super) fn play(
        &self,
        progress: &mut Progress<'p>,
        player: &mut Player,
        starts: &[Arc<Snapshot<'p>>],
        effort: u64,
    ) {
        let mut walkers = vec![Walker { at: None, outside: 0, stale: 0 }; WALKERS];
        let mut rng = Rng::with_seed(80);
        let mut last_news = 0;
        let first_frames = progress.frames;
        progress.archive.extend(starts.iter().cloned());
        for round in 0.. {
            let spent = progress.frames - first_frames;
            // With no contracts, nothing tells the game from its menus.
            let is_in_game = |at: &&Arc<Snapshot>| at.standing == Standing::InLap && !self.plan.contracts.is_empty();
            let in_game: Vec<_> = progress.archive.iter().filter(is_in_game).cloned().collect();
            // A game that heeds no key plays one way only, and one that has shown nothing new for long is played out.
            let is_played_out = !in_game.is_empty() && spent > effort / 3 && spent > 3 * last_news;
            let count = if player.is_heard || round == 0 { WALKERS } else { 1 };
            if spent >= effort * count as u64 / WALKERS as u64 || is_played_out || progress.has_failed_enough() {
                break;
            }
            if let (None, Some(moment)) = (&player.controls, in_game.last().filter(|_| self.has_laps)) {
                let (frames, stoppers) = player.try_keys(moment);
                progress.frames += frames;
                let outcomes: Vec<_> = stoppers.par_iter().map(|&key| self.tap(moment, key, &progress.marks)).collect();
                for outcome in outcomes {
                    progress.take(outcome, Finder::Play);
                }
            }
            for (index, walker) in walkers.iter_mut().enumerate().take(count) {
                let is_hunter = index >= WALKERS - HUNTERS;
                let is_lost = if in_game.is_empty() {
                    walker.stale >= 4 * LONGEST_DETOUR
                } else {
                    walker.outside >= LONGEST_DETOUR
                };
                let pool = if in_game.is_empty() { &progress.archive } else { &in_game };
                match progress.tightest.as_ref().filter(|_| is_hunter) {
                    Some((_, tightest)) => walker.at = Some(tightest.clone()),
                    None if round == 0 => {
                        walker.at = Some(starts[(starts.len() - 1).saturating_sub(index % 4 / 3)].clone())
                    }
                    // What was found last lies deepest in the game.
                    None if walker.at.is_none() || is_lost => {
                        let at = pool[rng.usize(..pool.len()).max(rng.usize(..pool.len()))].clone();
                        *walker = Walker { at: Some(at), outside: 0, stale: 0 };
                    }
                    None => {}
                }
            }
            let seeds: Vec<_> = (0..count).map(|_| rng.u64(..)).collect();
            let walk =
                |(walker, &seed): (&mut Walker<'p>, &u64)| self.play_round(walker, player, &progress.marks, seed);
            let outcomes: Vec<_> = walkers.par_iter_mut().zip(&seeds).map(walk).collect();
            // The first three walkers start alike, and press different keys.
            if let (0, [Walker { at: Some(one), .. }, Walker { at: Some(other), .. }, third, ..]) =
                (round, &walkers[..])
            {
                let is_alike = |other: &Snapshot| one.machine.is_like(&other.machine);
                player.is_heard &=
                    player.has_effect || !(is_alike(other) && third.at.as_ref().is_some_and(|third| is_alike(third)));
            }
            for outcome in outcomes {
                if progress.take(outcome, Finder::Play) {
                    last_news = progress.frames - first_frames;
                    player.is_heard |= round > 0;
                }
            }
            (self.report_progress)(progress.frames);
        }
        progress.archive.extend(walkers.into_iter().filter_map(|walker| walker.at));
    }

    /// Play seldom presses a key that stops the game, so each gets one walk of its own.
    fn tap(&self, from: &Snapshot<'p>, key: Keys, marks: &[u8]) -> Outcome<'p> {
        let mut walk = Walk::new(self, from, marks, Finder::Play);
        let first = walk.frame() + 1;
        walk.press(&[(first, key), (first + LEG_FRAMES, 0)]);
        walk.go(2 * LEG_FRAMES);
        if walk.standing() == Standing::Excused && !walk.has_ended {
            walk.report_open_lap(IncidentKind::NotJudged(DOES_NOT_RETURN));
        }
        walk.outcome
    }

    /// Plays on for a while, and then for a little longer with other marks. So what those find, they find at a new moment.
    pub(super) fn play_on(
        &self,
        from: &Snapshot<'p>,
        player: &Player,
        marks: [&[u8]; 2],
        seed: u64,
    ) -> Vec<Outcome<'p>> {
        let mut rng = Rng::with_seed(seed);
        let pace = PACES[rng.usize(..PACES.len())];
        let legs = [rng.u64(1..=RETRY_LEGS), RETRY_LEGS / 2];
        let mut part = |from: &Snapshot<'p>, part: usize| {
            let mut walk = Walk::new(self, from, marks[part], Finder::Play);
            let first = walk.frame() + 1;
            let held = walk.course.keys.at(first - 1);
            walk.press(&player.press(first..first + legs[part] * LEG_FRAMES, held, walk.standing(), pace, &mut rng));
            while walk.outcome.frames < legs[part] * LEG_FRAMES && !walk.has_ended {
                walk.go(LEG_FRAMES);
            }
            walk
        };
        let first = part(from, 0);
        let second = (!first.has_ended).then(|| part(&first.snapshot(), 1).outcome);
        [first.outcome].into_iter().chain(second).collect()
    }

    fn play_round(&self, walker: &mut Walker<'p>, player: &Player, marks: &[u8], seed: u64) -> Outcome<'p> {
        let mut rng = Rng::with_seed(seed);
        let mut walk = Walk::new(self, walker.at.as_ref().expect("each walker has been placed"), marks, Finder::Play);
        let pace = PACES[rng.usize(..PACES.len())];
        let mut typed_until = 0;
        while walk.outcome.frames < ROUND_FRAMES && !walk.has_ended {
            let news = walk.outcome.marks.news;
            let first = walk.frame() + 1;
            if first >= typed_until {
                let changes = player.press(
                    first..first + LEG_FRAMES,
                    walk.course.keys.at(first - 1),
                    walk.standing(),
                    pace,
                    &mut rng,
                );
                typed_until = changes.last().map_or(0, |change| change.0);
                walk.press(&changes);
            }
            walk.go(LEG_FRAMES);
            walker.stale = if walk.outcome.marks.news > news { 0 } else { walker.stale + LEG_FRAMES };
            walker.outside = if walk.standing() == Standing::InLap { 0 } else { walker.outside + LEG_FRAMES };
        }
        if walker.outside >= LONGEST_DETOUR && !walk.has_ended {
            walk.report_open_lap(IncidentKind::NotJudged(DOES_NOT_RETURN));
        }
        walker.at = (!walk.has_ended).then(|| walk.snapshot());
        // Setting a walk up costs time too. A program that stops at once would otherwise get a walk for each frame.
        walk.outcome.frames = walk.outcome.frames.max(LEG_FRAMES);
        walk.outcome
    }
}
