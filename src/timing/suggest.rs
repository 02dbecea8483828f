//! The budget that an unannotated game keeps today.
//!
//! Invariant: what is suggested has passed a check with exploring, or else the suggestion says that it has not.

use super::explore::{self, IncidentKind, MainLoop};
use super::plan::Plan;
use super::{Options, run};
use crate::analysis::SourceMap;
use crate::isa::Control;
use crate::program::contract::{Amount, Contract, Place, Rule, Setting, Subject, Unit};
use crate::program::{Address, Program, Symbol};
use crate::sim::Machine;
use crate::source::{Origin, Span};
use crate::target::Target;

const MOST_ROUNDS: usize = 14;
/// A rare path is excused if it takes this many usual laps. A shorter one raises the budget instead.
const SLOW_PATH: u64 = 2;

pub struct Suggestion {
    /// The line of the main loop's first instruction, and the contracts that go above it.
    pub origin: Origin,
    pub contracts: Vec<String>,
    /// The label of that instruction.
    pub label: String,
    /// Why the last check that was tried still failed.
    pub trouble: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Budget {
    Every(u32),
    Lap(Amount),
}

struct Draft {
    main_loop: MainLoop,
    budget: Budget,
    first_budget: Budget,
    excuses: Vec<(String, Place)>,
}

/// The error says why there is nothing to suggest. `start` holds the program, ready to run.
pub fn suggest(program: &Program, target: &Target, start: &Machine, options: &Options) -> Result<Suggestion, String> {
    if let Some(contract) = program.contracts.iter().find(|contract| contract.rule.is_about_laps()) {
        let place = program.sources.describe(contract.origin);
        return Err(format!(
            "{place} already has a budget, `{}`; `takt80 check` tells what it must excuse",
            contract.text
        ));
    }
    let plan = Plan::of_some(program, target, options.frames, |_| false);
    let mut main_loop = explore::find_main_loop(&plan, start, options)?;
    if let Some((label, head)) = named_stand_in(&plan.map, &main_loop) {
        main_loop = MainLoop { head, label: label.clone(), ..main_loop };
    }
    let origin = plan.map.line(main_loop.head).map(|line| line.site).ok_or("the main loop has no source line")?;
    let frame = u64::from(start.timing().frame());
    let budget = match main_loop.waits {
        true => Budget::Every(main_loop.frames.round().max(1.0) as u32),
        false => Budget::Lap(with_room(main_loop.t_states)),
    };
    let mut draft = Draft { main_loop, budget, first_budget: budget, excuses: Vec::new() };
    let mut trouble = None;
    for _ in 0..MOST_ROUNDS {
        let before = (draft.budget, draft.excuses.len());
        trouble = draft.mend(program, target, start, options, frame)?;
        if trouble.is_none() || before == (draft.budget, draft.excuses.len()) {
            break;
        }
    }
    let has_from = program.contracts.iter().any(|contract| matches!(contract.rule, Rule::Setting(Setting::From(_))));
    let from = (!has_from).then(|| format!("from {}", draft.main_loop.label.name));
    let contracts = from.into_iter().chain([draft.text()]).collect();
    Ok(Suggestion { origin, contracts, label: draft.main_loop.label.name, trouble })
}

/// In an image, a loop may have only an offset for a name, and the next build would move that. A routine that each
/// lap begins by calling, and that nothing else calls, is reached just as often.
fn named_stand_in<'p>(map: &SourceMap<'p>, main_loop: &MainLoop) -> Option<(&'p Symbol, Place)> {
    let is_made_up = |label: &Symbol| label.name.contains(['+', '$']);
    let mut place = Some(main_loop.head).filter(|_| map.program.has_guessed_lines && is_made_up(&main_loop.label))?;
    loop {
        let instruction = map.line(place).and(map.instruction(place))?;
        let control = instruction.form.control();
        if !matches!(control, Control::Next | Control::Halt | Control::Repeat | Control::Call) {
            return None;
        }
        if let Some(address) = instruction.destination(place.address).filter(|_| !instruction.form.is_conditional()) {
            let leads_there = |from: &Place| {
                map.instruction(*from).and_then(|other| other.destination(from.address)) == Some(address)
            };
            let routine = map.near(place, address);
            let label =
                map.label_before(routine).filter(|label| label.value == i32::from(address.0) && !is_made_up(label));
            if let Some(label) = label.filter(|_| map.code().filter(leads_there).count() == 1) {
                return Some((label, routine));
            }
        }
        place.address = Address(place.address.0.checked_add(instruction.form.length().into())?);
    }
}

/// A tenth more, in round figures.
fn with_room(t_states: u64) -> Amount {
    let wanted = t_states + t_states / 10;
    let step = 10u64.pow(wanted.max(10).ilog10() - 1);
    Amount { count: i32::try_from(wanted.next_multiple_of(step)).unwrap_or(i32::MAX), unit: Unit::TStates }
}

impl Draft {
    fn text(&self) -> String {
        let rule = match self.budget {
            Budget::Every(1) => "every 1 frame".into(),
            Budget::Every(frames) => format!("every {frames} frames"),
            Budget::Lap(Amount { count: 1, unit: Unit::Frames }) => "lap <= 1 frame".into(),
            Budget::Lap(Amount { count, unit: Unit::Frames }) => format!("lap <= {count} frames"),
            Budget::Lap(Amount { count, .. }) => format!("lap <= {count}"),
        };
        let labels: Vec<_> = self.excuses.iter().map(|excuse| &*excuse.0).collect();
        if labels.is_empty() { rule } else { format!("{rule} unless {}", labels.join(", ")) }
    }

    /// The program with the draft's contracts. The last of them is the budget.
    fn applied_to(&self, program: &Program) -> Program {
        let head = self.main_loop.head;
        let unless = self.excuses.iter().map(|excuse| excuse.1).collect();
        let rule = match self.budget {
            Budget::Every(frames) => Rule::Every { frames, unless },
            Budget::Lap(most) => Rule::Lap { most, unless },
        };
        let displaced_opcode = SourceMap::new(program)
            .instruction(head)
            .filter(|_| head.page.is_none())
            .and_then(|first| first.encode().next());
        let subject =
            Subject { name: self.main_loop.label.name.clone(), is_label: true, place: head, displaced_opcode };
        let origin = Origin::default();
        let contract = |rule, subject| Contract {
            text: self.text(),
            span: Span { file: origin.file, start: 0, end: 0 },
            origin,
            site: origin,
            targets: Vec::new(),
            subject,
            rule,
            needs_proof: false,
        };
        let mut program = program.clone();
        program.contracts.insert(0, contract(Rule::Setting(Setting::From(head)), None));
        program.contracts.push(contract(rule, Some(subject)));
        program
    }

    /// Checks the draft, and loosens it by what failed. Gives one such failure.
    fn mend(
        &mut self,
        program: &Program,
        target: &Target,
        start: &Machine,
        options: &Options,
        frame: u64,
    ) -> Result<Option<String>, String> {
        let program = self.applied_to(program);
        let plan = Plan::new(&program, target, options.frames);
        let own = plan.contracts.len() - 1;
        let script = run::observe(&plan, start, options.halt_phase);
        let explored = explore::explore(&plan, start, &script, options)?;
        let failures = explored.failures.iter().filter_map(|(incident, label)| match &incident.kind {
            IncidentKind::Failed(index, failure) if *index == own => Some((failure, *label)),
            _ => None,
        });
        let mut failures: Vec<_> = failures.collect();
        // The HALT phases can fail where the one run that exploring repeats does not.
        if failures.is_empty() {
            failures.extend(script.contracts[own].failure.iter().map(|failure| (failure, None)));
        }
        let known = self.excuses.len();
        let mut longest = None;
        for &(failure, label) in &failures {
            let length = failure.occasion.interval.map_or(0, |lap| lap.to.clock.0 - lap.from.clock.0);
            let is_untimed = failure.excess == run::UNTIMED;
            let is_slow = is_untimed || self.main_loop.waits || length > SLOW_PATH * self.main_loop.t_states;
            match label.filter(|_| is_slow).and_then(|label| Some((label.name.clone(), plan.map.place_of(label)?))) {
                Some(excuse) if self.excuses[known..].contains(&excuse) => {}
                Some(excuse) if !self.excuses.contains(&excuse) => self.excuses.push(excuse),
                // No budget is large enough for that.
                _ if is_untimed => {}
                _ => longest = longest.max(Some(length)),
            }
        }
        // A new excuse may also cover the laps that had no label of their own, in this round or an earlier one.
        if self.excuses.len() > known {
            self.budget = self.first_budget;
        }
        if let Some(longest) = longest.filter(|&longest| {
            self.excuses.len() == known || longest <= SLOW_PATH * self.main_loop.t_states && !self.main_loop.waits
        }) {
            let frames = longest.div_ceil(frame).max(self.main_loop.frames.round() as u64) as i32;
            self.budget = Budget::Lap(if self.main_loop.waits {
                Amount { count: frames, unit: Unit::Frames }
            } else {
                with_room(longest)
            });
        }
        let breakdown = script.breakdown.as_ref().filter(|_| !(script.is_before_from && explored.has_judged));
        Ok(failures
            .first()
            .map(|failure| failure.0.message.clone())
            .or(breakdown.map(|breakdown| breakdown.message.clone())))
    }
}
