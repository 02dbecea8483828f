//! A generated routine, and the header that states what it costs and changes.
//!
//! Invariant: the `time` contract holds from any start in the frame, wherever the stack and the data lie, as long as
//! the code itself is in uncontended memory.

use std::collections::BTreeSet;

use super::kept::Saved;
use super::rehearsal::Call;
use super::text::SourceText;
use crate::isa::{BusAddress, Form};
use crate::program::Family;
use crate::target::{ContendedClocks, Target, Timing};

/// How many delays may be looked up to work out one bound. With fewer the bound is looser, but never wrong.
const BOUND_EFFORT: usize = 3_000_000;

#[derive(Default)]
pub struct Routine {
    pub name: String,
    /// What it does and takes, in lines.
    pub purpose: String,
    pub body: SourceText,
    /// Beside the `time` contract.
    pub contracts: Vec<String>,
    /// T-states added to the bound for a path that no input takes, but that a proof cannot rule out.
    pub slack: u64,
    pub calls: Vec<Call>,
    /// The pairs that it uses and gives back.
    pub saved: Saved,
}

impl Routine {
    pub fn new(name: impl Into<String>, purpose: impl Into<String>) -> Self {
        Self { name: name.into(), purpose: purpose.into(), ..Self::default() }
    }

    /// Opens the body by pushing these pairs.
    pub fn begin(&mut self, saved: Saved) {
        saved.push(&mut self.body);
        self.saved = saved;
    }

    /// Closes it by popping them, and returns.
    pub fn end(&mut self) {
        self.saved.pop(&mut self.body);
        self.body.code("ret");
    }

    /// Without a header, for the trial run.
    pub fn write_bare(&self, text: &mut SourceText) {
        text.label(&self.name);
        text.append(&self.body);
    }

    pub fn write(&self, text: &mut SourceText, target: &Target) {
        text.blank_line();
        for line in self.purpose.lines() {
            text.comment(line);
        }
        let changed: BTreeSet<_> = self.calls.iter().flat_map(|call| &call.changed).collect();
        let changed: Vec<_> = changed.iter().map(|register| register.name().to_uppercase()).collect();
        let (least, most) = self.times();
        let bound = self.bound(target);
        let waits = if bound > most + self.slack {
            format!(", or up to {bound} T while the picture is shown")
        } else {
            String::new()
        };
        text.comment(format_args!("Takes {}{waits}.", self.cost(target)));
        text.comment(format_args!(
            "Changes {}.",
            if changed.is_empty() { "no register".into() } else { changed.join(", ") }
        ));
        text.code(format_args!(";@ time {} {bound}{}", if least == bound { "==" } else { "<=" }, on(target)));
        for contract in &self.contracts {
            text.code(format_args!(";@ {contract}"));
        }
        self.write_bare(text);
    }

    /// The least and the most of its trial calls.
    pub fn times(&self) -> (u64, u64) {
        let times = self.calls.iter().map(|call| call.time);
        (times.clone().min().unwrap_or(0), times.max().unwrap_or(0))
    }

    pub fn cost(&self, target: &Target) -> String {
        match self.times() {
            (least, most) if least == most => duration(most, target),
            (least, most) => format!("{} to {}", duration(least, target), duration(most, target)),
        }
    }

    fn bound(&self, target: &Target) -> u64 {
        let mut calls: Vec<_> = self.calls.iter().collect();
        calls.dedup_by(|one, other| one.path == other.path);
        let longest = calls.iter().map(|call| longest_time(&call.path, target)).max().unwrap_or(0);
        // Extra time moves the later cycles, which can then meet more contention.
        longest + self.slack * if target.timing().contention.pages.is_empty() { 1 } else { 3 }
    }
}

/// Limits a contract to the machine that its figures are for.
pub fn on(target: &Target) -> String {
    let is_built_in = Target::built_in_names().any(|name| name == target.machine_name());
    if is_built_in { format!(" on {}", target.name()) } else { String::new() }
}

/// In the unit that the machine's programmers use.
pub fn duration(time: u64, target: &Target) -> String {
    if target.family == Family::Cpc { format!("{} NOPs", time / 4) } else { format!("{time} T") }
}

/// The most that these instructions take, with every access to data contended and any start in the frame.
pub fn longest_time(path: &[(&'static Form, bool)], target: &Target) -> u64 {
    let cost = |&(form, branched)| if branched { target.cost(form).taken.0 } else { target.cost(form).not_taken.0 };
    let time = path.iter().map(cost).sum::<u64>();
    let timing = target.timing();
    let usable = target.usable_t_states().0;
    if timing.contention.pages.is_empty() {
        return time + time.div_ceil(usable) * (u64::from(timing.frame()) - usable);
    }
    let (cycles, uncontended) = contended_cycles(path, &timing);
    let frame = timing.frame() as usize;
    let delays: Vec<_> = (0..timing.frame()).map(|t| timing.delay(t)).collect();
    let length_from = |start: usize| {
        let mut waited = 0;
        for &(offset, clocks) in &cycles {
            let due = start as u32 + offset + waited;
            waited += clocks.total_delay(due, |t| delays[(t % timing.frame()) as usize].into());
        }
        (uncontended + waited) as usize
    };
    // Every line of the picture is contended alike, so what fits inside the picture need only try one line's starts.
    let first = timing.first_pixel as usize;
    let line = timing.line as usize;
    let fits = first + line + length_from(first + line) < timing.screen_end() as usize - line;
    let starts = if fits { first..first + line } else { 0..frame };
    let lookups: usize = cycles.iter().map(|(_, clocks)| clocks.0.count_ones() as usize).sum();
    // A later start never ends sooner, so each start bounds those up to a step before it.
    let step = (starts.len() * lookups).div_ceil(BOUND_EFFORT).max(1);
    starts.step_by(step).map(|start| length_from(start + step - 1) + step - 1).max().unwrap_or(0) as u64
}

/// Each cycle that may be contended, with its start if nothing waits; and the whole time if nothing waits.
fn contended_cycles(path: &[(&'static Form, bool)], timing: &Timing) -> (Vec<(u32, ContendedClocks)>, u32) {
    let mut cycles = Vec::new();
    let mut time = 0;
    for cycle in path.iter().flat_map(|&(form, branched)| form.cycles(branched)) {
        let is_data = !matches!(cycle.address, BusAddress::Pc(_) | BusAddress::Ir);
        // An odd port is the worst case: it waits at every clock.
        let clocks = timing.contention.clocks_of(cycle.kind, cycle.clocks.into(), is_data, false);
        if clocks != ContendedClocks::default() {
            cycles.push((time, clocks));
        }
        time += u32::from(cycle.clocks);
    }
    (cycles, time)
}
