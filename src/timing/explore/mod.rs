//! Looks for the slow lap that nobody scripted: by playing the game, and by forcing the branches that no play took.
//!
//! Invariant: the effort is counted in simulated frames, and outcomes are taken in a fixed order. So the result is the
//! same on every run and on any number of cores.

mod course;
mod coverage;
mod depth;
mod force;
mod main_loop;
mod pause;
mod play;
mod player;
mod rare;
mod scenario;
mod scout;
mod scripted_loop;
mod sources;
mod walk;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::HashSet;

pub use course::{Course, Poke};
pub use coverage::{Coverage, Reach};
pub use main_loop::MainLoop;
pub use scripted_loop::scripted_loop;
pub use walk::{Incident, IncidentKind};

use super::Options;
use super::knowledge::Knowledge;
use super::plan::{self, Plan};
use super::run::{Monitor, Observations, Run, RunFacts, Tally};
use crate::analysis::source_map::place_at;
use crate::analysis::stores::Stores;
use crate::analysis::variables::Variables;
use crate::isa::{Control, Mnemonic};
use crate::program::contract::{Place, Setting};
use crate::program::{Address, Symbol};
use crate::sim::{Fault, Limit, Machine};
use coverage::{Code, RAN};
use player::Player;
use walk::{Lead, Outcome, Snapshot, Walk};

/// For a Spectrum whose contracts do not follow calls. That is twenty minutes of play.
const DEFAULT_FRAMES: u64 = 60_000;
const FEWEST_FRAMES: u64 = 4000;
const SPECTRUM_FRAME: u64 = 70_000;
/// A Next's frame has eight times the T-states, but an eighth of the frames is too little play.
const MOST_COST_OF_SPEED: u64 = 3;
/// How many times slower a run can be when calls and loops are followed.
const COST_OF_CALLS: u64 = 6;
const MOST_FAILURES: usize = 64;
const MOST_NOT_JUDGED: usize = 200;
const MOST_ARCHIVED: usize = 200;

/// The stage that found a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Finder {
    Script,
    Play,
    Forced,
    Proof,
}

pub struct Exploration<'p> {
    pub coverage: Coverage,
    /// The frames of play, and of forced paths.
    pub frames: [u64; 2],
    /// What held, by contract and then by routine.
    pub tallies: Vec<Tally>,
    pub facts: RunFacts,
    /// Some play reached `from`.
    pub has_judged: bool,
    /// The failures and crashes, in the order in which they were found, each with the label of its rare path.
    pub failures: Vec<(Incident, Option<&'p Symbol>)>,
    /// Why some laps were not judged, each reason with its outermost routines.
    pub not_judged: BTreeMap<&'static str, Vec<String>>,
    /// For each scenario, its contract and what was run.
    pub scenarios: Vec<(usize, Result<String, String>)>,
    /// The play that came closest to failing, with its margin and its last frame.
    pub tightest: Option<(i64, Course, u64)>,
}

/// What all walks know of the program.
struct Explorer<'p> {
    plan: &'p Plan<'p>,
    start: &'p Machine,
    script: &'p Observations,
    code: Code<'p>,
    stores: &'p Stores,
    variables: &'p Variables,
    /// The addresses that the source takes.
    pointers: HashSet<Address>,
    has_laps: bool,
    report_progress: &'p (dyn Fn(u64) + Sync),
}

/// What the walks so far have found.
struct Progress<'p> {
    marks: Vec<u8>,
    branches: VecDeque<Lead<'p>>,
    scenarios: Vec<Lead<'p>>,
    archive: Vec<Arc<Snapshot<'p>>>,
    tightest: Option<(i64, Arc<Snapshot<'p>>)>,
    failures: Vec<Incident>,
    not_judged: Vec<Incident>,
    tallies: Vec<Tally>,
    facts: RunFacts,
    frames: u64,
    has_judged: bool,
}

/// Goes over the scripted run again for its coverage, and then explores. The error is a setting that cannot be used.
pub fn explore<'p>(
    plan: &Plan<'p>,
    start: &Machine,
    script: &Observations,
    options: &Options,
) -> Result<Exploration<'p>, String> {
    let effort = effort(plan, start, options);
    let report_progress = |frames: u64| (options.progress)(frames.min(effort), effort);
    let explorer = Explorer::new(plan, start, script, &report_progress);
    let mut player = Player::new(&explorer, start)?;
    let mut progress = Progress::new(&explorer);
    let first = explorer.first_moment();
    let last = explorer.repeat_script(&first, &mut progress);
    let scripted = progress.frames;
    if effort > 0 {
        explorer.play(&mut progress, &mut player, &Vec::from_iter([first].into_iter().chain(last)), effort * 2 / 3);
    }
    let scenarios = explorer.run_scenarios(&mut progress, &player, options.files);
    let played = (progress.marks.clone(), progress.frames);
    explorer.force(&mut progress, &player, effort.saturating_sub(played.1 - scripted).max(effort / 3));

    let labels_of = |incidents: &[Incident]| -> Vec<_> {
        let labels = explorer.rare_labels(incidents, &progress.marks).into_iter();
        labels.map(|label| plan.map.program.symbol(&label?.name)).collect()
    };
    let labels = labels_of(&progress.failures);
    let mut not_judged = BTreeMap::<_, Vec<String>>::new();
    for (incident, label) in progress.not_judged.iter().zip(labels_of(&progress.not_judged)) {
        let IncidentKind::NotJudged(reason) = incident.kind else { continue };
        let name = label.map_or("a path with no label of its own", |label| &label.name);
        let names = not_judged.entry(reason).or_default();
        if !names.iter().any(|known| known == name) {
            names.push(name.into());
        }
    }
    Ok(Exploration {
        coverage: explorer.code.coverage(&plan.map, &played.0, &progress.marks, &explorer.pointers),
        frames: [played.1 - scripted, progress.frames - played.1],
        tallies: progress.tallies,
        facts: progress.facts,
        has_judged: progress.has_judged,
        failures: progress.failures.into_iter().zip(labels).collect(),
        not_judged,
        scenarios,
        tightest: progress
            .tightest
            .map(|(margin, at)| (margin, at.course.clone(), at.machine.now().frame + play::LEG_FRAMES)),
    })
}

/// Plays a program that has no contracts, to see where it spends its time. The error says why nothing was found.
pub fn find_main_loop(plan: &Plan, start: &Machine, options: &Options) -> Result<MainLoop, String> {
    let effort = effort(plan, start, options).max(FEWEST_FRAMES);
    let report_progress = |frames: u64| (options.progress)(frames.min(effort), effort);
    let script = Observations::default();
    let explorer = Explorer::new(plan, start, &script, &report_progress);
    let mut player = Player::new(&explorer, start)?;
    let mut progress = Progress::new(&explorer);
    explorer.play(&mut progress, &mut player, &[explorer.first_moment()], effort);
    let mut unplayed = start.clone();
    let fault = unplayed.run(Limit::frame(FEWEST_FRAMES), &mut ()).err();
    // If no keys lead past the fault, any loop before it is only a part of the start.
    let is_passed = |fault: &Fault| progress.archive.iter().any(|at| at.machine.now().frame > fault.at.frame);
    let main_loop = fault.as_ref().is_none_or(is_passed).then(|| explorer.main_loop(&progress.archive, &player));
    main_loop.flatten().ok_or_else(|| {
        let cause = match fault {
            Some(fault) => format!("{fault}; `takt80 run` names the calls that led there"),
            None if unplayed.cpu().halted && !unplayed.cpu().iff1 => format!(
                "it halts at {} with interrupts off. A source starts with them off, so add an EI, or give `--set iff=1`",
                plan.map.describe(place_at(&unplayed, unplayed.last_instruction()))
            ),
            None => "play came to no loop that has a label; `--keys` can lead it through the menus".into(),
        };
        format!("no main loop was found: {cause}")
    })
}

/// In frames. By default, that is what takes about the same time on any machine and with any contracts.
fn effort(plan: &Plan, start: &Machine, options: &Options) -> u64 {
    let own = plan::setting(plan.map.program, plan.target, |setting| match setting {
        Setting::Explore(frames) => Some(*frames),
        _ => None,
    });
    let frame = u64::from(start.timing().frame() * start.slowdown()).max(SPECTRUM_FRAME) / SPECTRUM_FRAME;
    let cost = frame.min(MOST_COST_OF_SPEED) * if Monitor::needs_calls(plan) { COST_OF_CALLS } else { 1 };
    options.explore.or(own).map_or((DEFAULT_FRAMES / cost).max(FEWEST_FRAMES), u64::from)
}

impl<'p> Explorer<'p> {
    fn new(
        plan: &'p Plan<'p>,
        start: &'p Machine,
        script: &'p Observations,
        report_progress: &'p (dyn Fn(u64) + Sync),
    ) -> Self {
        let Knowledge { stores, variables, .. } = plan.studied(start);
        Self {
            plan,
            start,
            script,
            code: Code::new(&plan.map),
            pointers: stores.taken_addresses().map(|place| place.address).collect(),
            stores,
            variables,
            has_laps: plan.has_laps,
            report_progress,
        }
    }

    fn first_moment(&self) -> Arc<Snapshot<'p>> {
        let mut monitor = Monitor::new(self.plan);
        monitor.feeds_proofs = false;
        monitor.is_endless = true;
        Arc::new(Snapshot::at_start(Run::new(self.start, monitor)))
    }

    /// Gives the moment at which the script ends, if the program is still running then.
    fn repeat_script(&self, first: &Snapshot<'p>, progress: &mut Progress<'p>) -> Option<Arc<Snapshot<'p>>> {
        let mut walk = Walk::new(self, first, &progress.marks, Finder::Script);
        while !walk.has_ended && walk.frame() < self.script.last_frame {
            walk.go(play::LEG_FRAMES.min(self.script.last_frame - walk.frame()));
        }
        let last = (!walk.has_ended).then(|| walk.snapshot());
        // The script's own verdicts have been given, in every HALT phase. Its failures only tell their rare paths.
        let mut outcome = walk.outcome;
        outcome.incidents.retain(|incident| matches!(incident.kind, IncidentKind::Failed(..)));
        outcome.tallies.clear();
        progress.take(outcome, Finder::Script);
        last
    }

    /// What the scripted calls took, for `time constant`.
    fn scripted_time(&self, contract: usize) -> Option<i64> {
        let routine = self.plan.routines.iter().position(|routine| routine.contracts.contains(&contract))?;
        self.script.routines[routine].times.range().map(|range| range.0)
    }

    /// Whether the program can write a byte: its source says so, or it has.
    fn can_change(&self, machine: &Machine, place: Place) -> bool {
        let index = machine.physical(place.address).0 as usize;
        let has_changed = machine.memory()[index] != self.start.memory()[index];
        let is_code = self.plan.map.line(place).is_some_and(|line| line.is_code);
        !machine.is_rom(place.address) && (has_changed || self.stores.may_be_written(place) && !is_code)
    }

    /// The same for an instruction's operand. A mere pointer into its routine is not enough.
    fn is_patched(&self, machine: &Machine, address: Address) -> bool {
        let place = place_at(machine, address);
        let names_it = |&writer: &Place| {
            self.plan
                .map
                .instruction(writer)
                .is_some_and(|store| store.form.writes_memory() && address.0.wrapping_sub(store.values[0] as u16) < 2)
        };
        self.stores.writers(place).iter().any(names_it)
            || self.can_change(machine, place) && self.plan.map.line(place).is_some_and(|line| !line.is_displaced)
    }

    /// Whether an instruction is a RET that jumps to what has just been pushed.
    fn is_dispatch(&self, index: usize) -> bool {
        let entry = &self.code.instructions[index];
        let before = || self.plan.map.instruction(self.plan.map.before(entry.place)?);
        entry.instruction.form.control() == Control::Return
            && before().is_some_and(|before| before.form.mnemonic == Mnemonic::Push)
    }
}

impl<'p> Progress<'p> {
    fn new(explorer: &Explorer) -> Self {
        Self {
            marks: vec![0; explorer.code.instructions.len()],
            branches: VecDeque::new(),
            scenarios: Vec::new(),
            archive: Vec::new(),
            tightest: None,
            failures: Vec::new(),
            not_judged: Vec::new(),
            tallies: vec![Tally::default(); explorer.plan.contracts.len() + explorer.plan.routines.len()],
            facts: RunFacts::default(),
            frames: 0,
            has_judged: false,
        }
    }

    /// Gives whether it had anything new.
    fn take(&mut self, outcome: Outcome<'p>, finder: Finder) -> bool {
        let is_first =
            |lead: &Lead| self.marks[lead.index] & if lead.standing.is_in_lap() { coverage::IN_LAP } else { RAN } == 0;
        let (in_lap, outside): (Vec<_>, Vec<_>) =
            outcome.branches.into_iter().filter(is_first).partition(|lead| lead.standing.is_in_lap());
        // The game's own branches matter most.
        for lead in in_lap {
            self.branches.insert(self.branches.partition_point(|lead| lead.standing.is_in_lap()), lead);
        }
        self.branches.extend(outside);
        let mut has_news = false;
        for (own, new) in self.marks.iter_mut().zip(outcome.marks.marks) {
            has_news |= new & !*own & !coverage::IN_GOOD_LAP != 0;
            *own |= new;
        }
        let mut has_failed = false;
        for incident in outcome.incidents {
            match incident.kind {
                IncidentKind::NotJudged(_) if self.not_judged.len() < MOST_NOT_JUDGED => self.not_judged.push(incident),
                IncidentKind::NotJudged(_) => {}
                // One walk that fails again and again most likely does so for one cause.
                _ if has_failed && !has_news || self.has_failed_enough() => {}
                _ => {
                    has_failed = true;
                    self.failures.push(incident);
                }
            }
        }
        // A forced path can make a figure worse. It cannot show that the program gets there.
        for (own, tally) in self.tallies.iter_mut().zip(outcome.tallies) {
            own.add(if finder == Finder::Forced { tally.uncounted() } else { tally });
        }
        self.frames += outcome.frames;
        self.facts.merge(&outcome.facts);
        if finder != Finder::Forced {
            self.has_judged |= outcome.has_judged;
            self.scenarios.extend(outcome.scenarios);
            if self.archive.len() >= MOST_ARCHIVED {
                self.archive = self.archive.iter().step_by(2).cloned().collect();
            }
            self.archive.extend(outcome.fresh.into_iter().filter(|at| has_news && at.course.pokes.is_empty()));
            let is_tighter = |new: &(i64, Arc<Snapshot>)| {
                new.1.course.pokes.is_empty() && self.tightest.as_ref().is_none_or(|old| new.0 < old.0)
            };
            self.tightest = outcome.tightest.filter(is_tighter).or(self.tightest.take());
        }
        has_news
    }

    fn has_failed_enough(&self) -> bool {
        self.failures.len() >= MOST_FAILURES
    }
}
