//! Scenarios: runs that begin at a label, with values that the author knows the game can have.

use fastrand::Rng;
use rayon::prelude::*;

use super::course::Poke;
use super::play::LEG_FRAMES;
use super::player::Player;
use super::walk::{Lead, Outcome, Walk};
use super::{Explorer, Finder, Progress};
use crate::program::contract::{Given, Rule, Scenario};
use crate::sim::{KeyScript, Timeline};
use crate::source::Files;
use crate::timing::run::inputs;
use crate::timing::verdict::counted;

const DEFAULT_LAPS: u64 = 100;
const MOST_RUNS: u64 = 1024;
/// A run that makes no lap for this long has left the game.
const LONGEST_LAP_IN_FRAMES: u64 = 500;

impl<'p> Explorer<'p> {
    /// For each scenario, its contract and what was run. The error says why nothing was.
    pub(super) fn run_scenarios(
        &self,
        progress: &mut Progress<'p>,
        player: &Player,
        files: &dyn Files,
    ) -> Vec<(usize, Result<String, String>)> {
        let mut results = Vec::new();
        for (index, rule) in self.plan.rules() {
            if let Rule::Scenario(scenario) = rule {
                results.push((index, self.run_scenario(index, scenario, progress, player, files)));
            }
        }
        results
    }

    fn run_scenario(
        &self,
        index: usize,
        scenario: &Scenario,
        progress: &mut Progress<'p>,
        player: &Player,
        files: &dyn Files,
    ) -> Result<String, String> {
        let keys = scenario.keys.as_ref().map(|path| {
            let mut machine = self.start.clone();
            machine.set_keys(&KeyScript::read(path, files)?).map(|()| machine.keys().clone())
        });
        let keys = keys.transpose().map_err(|error| error.to_string())?;
        let lead = progress.scenarios.iter().find(|lead| lead.index == index).cloned();
        let lead = lead.ok_or_else(|| format!("`{}` was never reached", self.plan.map.name(scenario.at)))?;
        let values: Vec<_> = scenario.values.iter().collect();
        let count = values
            .iter()
            .try_fold(1u64, |count, given| count.checked_mul(given.count()).filter(|&count| count <= MOST_RUNS));
        let count = count.ok_or_else(|| format!("its values have more than {MOST_RUNS} combinations"))?;
        let laps = scenario.laps.map_or(DEFAULT_LAPS.max(keys.as_ref().map_or(0, Timeline::end)), u64::from);
        let finder = if keys.is_some() { Finder::Script } else { Finder::Play };
        let run = |number: u64| {
            let mut walk = Walk::new(self, &lead.snapshot, &progress.marks, finder);
            for (given, value) in values.iter().zip(inputs::combination(&values, number)) {
                let purpose =
                    format!("in the scenario at {} with {} = {value}", self.plan.map.name(scenario.at), given.name);
                walk.poke(Poke {
                    clock: lead.clock,
                    input: Given { values: value..=value, ..(*given).clone() },
                    purpose,
                });
            }
            self.play_laps(walk, &lead, laps, keys.as_ref(), player)
        };
        let outcomes: Vec<_> = (0..count).into_par_iter().map(run).collect();
        let fewest = outcomes.iter().map(|outcome| outcome.0).min().unwrap_or(0);
        for (_, outcome) in outcomes {
            progress.take(outcome, finder);
        }
        match fewest {
            0 if self.has_laps => Err("a run of it came to no lap".into()),
            _ => Ok(format!("{}, each of {} or more", counted(count, "run"), counted(fewest, "lap"))),
        }
    }

    /// Also gives how many laps it made. In a program with no laps, frames count instead.
    fn play_laps(
        &self,
        mut walk: Walk<'_, 'p>,
        lead: &Lead,
        laps: u64,
        keys: Option<&Timeline>,
        player: &Player,
    ) -> (u64, Outcome<'p>) {
        let mut rng = Rng::with_seed(lead.index as u64);
        let count = |walk: &Walk| if self.has_laps { walk.laps() } else { walk.frame() };
        let first = count(&walk);
        let mut last_lap = (first, walk.frame());
        while !walk.has_ended && last_lap.0 < first + laps && walk.frame() < last_lap.1 + LONGEST_LAP_IN_FRAMES {
            if let Some(keys) = keys {
                // The first arrival begins lap 0.
                let lap = (count(&walk) - first).saturating_sub(self.has_laps.into());
                walk.press(&[(walk.frame(), keys.at(lap))]);
                walk.go_until(if self.has_laps { LEG_FRAMES } else { 1 }, walk.laps() + 1);
            } else {
                let next = walk.frame() + 1;
                let held = walk.course.keys.at(next - 1);
                walk.press(&player.press(next..next + LEG_FRAMES, held, walk.standing(), 8, &mut rng));
                walk.go(LEG_FRAMES);
            }
            if count(&walk) > last_lap.0 {
                last_lap = (count(&walk), walk.frame());
            }
        }
        (last_lap.0 - first, walk.outcome)
    }
}
