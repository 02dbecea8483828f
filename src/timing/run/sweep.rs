//! Calls each routine that has `given` inputs with every combination of them.
//!
//! Invariant: each call starts from the same machine, so none sees what another left behind.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::monitor::{Monitor, Stage};
use super::{Ending, FRAMES_TO_CLOSE, Observations, Occasion, Tally, inputs, staged_call};
use crate::analysis::source_map::{is_paged_in, place_at};
use crate::program::Address;
use crate::program::contract::Given;
use crate::sim::{Limit, Machine, Register, Stop};
use crate::timing::plan::Plan;

/// Some minutes' work.
pub const MOST_COMBINATIONS: u64 = 1 << 24;
const MOST_BATCHES: u64 = 32;
const SMALLEST_BATCH: u64 = 512;

/// `progress` is told how many calls have been made, and of how many.
pub fn sweep(
    plan: &Plan,
    start: &Machine,
    mut seen: Observations,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Observations {
    let givens = |routine| plan.givens(routine).map(|(_, given)| given).collect::<Vec<_>>();
    let count = |givens: &[&Given]| givens.iter().try_fold(1u64, |count, given| count.checked_mul(given.count()));
    let sweeps =
        (0..plan.routines.len()).map(|routine| (routine, givens(routine))).filter(|(_, givens)| !givens.is_empty());
    let sweeps: Vec<_> = sweeps
        .filter_map(|(routine, givens)| {
            Some((routine, count(&givens).filter(|&count| count <= MOST_COMBINATIONS)?, givens))
        })
        .collect();
    let (total, done) = (sweeps.iter().map(|sweep| sweep.1).sum(), AtomicU64::new(0));
    for (routine, count, givens) in sweeps {
        let subject = &plan.routines[routine].subject;
        let base = seen.routines[routine].first_call.take().map(|machine| (*machine).clone()).unwrap_or_else(|| {
            let caller = seen.main_loop.first_call.as_deref().unwrap_or(start);
            let mut machine = staged_call(caller, subject.place);
            if subject.displaced_opcode.is_some() {
                seen.writes.repeat_in(&mut machine);
            }
            machine
        });
        if !is_paged_in(subject.place, &base)
            || subject.displaced_opcode.is_some_and(|opcode| opcode != base.peek(subject.place.address))
        {
            continue;
        }
        let sweep = Sweep { plan, routine, givens: &givens, base, first_hang: AtomicU64::new(u64::MAX) };
        let size = count.div_ceil(MOST_BATCHES).max(SMALLEST_BATCH);
        let batch = |batch: u64| {
            sweep.batch(batch * size..count.min((batch + 1) * size), &|| {
                progress(done.fetch_add(SMALLEST_BATCH, Relaxed), total)
            })
        };
        let batches: Vec<_> = (0..count.div_ceil(size)).into_par_iter().map(batch).collect();
        seen = batches.into_iter().fold(seen, |all, next| all.joined(next, Tally::add));
        seen.routines[routine].combinations = count;
    }
    seen
}

struct Sweep<'a> {
    plan: &'a Plan<'a>,
    routine: usize,
    givens: &'a [&'a Given],
    /// At the routine's entry, with a return address on the stack.
    base: Machine,
    /// Later combinations are not tried, since each that hangs takes long.
    first_hang: AtomicU64,
}

impl Sweep<'_> {
    fn batch(&self, numbers: std::ops::Range<u64>, progress: &dyn Fn()) -> Observations {
        let (mut base, mut monitor) = (self.base.clone(), Monitor::new(self.plan));
        base.force_halt_phase(None);
        monitor.attach(&mut base);
        monitor.begin(&mut base, Stage::Sweeping);
        let (mut machine, entry, began) =
            (base.clone(), self.plan.routines[self.routine].subject.place.address, base.now());
        let back = base.peek_word(Address(base.cpu().sp())).to_le_bytes();
        let limit = Limit::frame(began.frame + FRAMES_TO_CLOSE.max(self.plan.frames.into()));
        for number in numbers.take_while(|&number| number < self.first_hang.load(Relaxed)) {
            machine.reset_to(&base);
            inputs::assign(self.givens, &inputs::combination(self.givens, number), &mut machine);
            if machine.cpu().sp() != base.cpu().sp() {
                (0..)
                    .zip(back)
                    .for_each(|(offset, byte)| machine.poke(Address(machine.cpu().sp().wrapping_add(offset)), byte));
            }
            machine.set_register(Register::Pc, entry.0);
            monitor.forget_calls();
            monitor.occasion =
                Occasion { at: began, combination: Some((self.routine, number, began)), ..Occasion::default() };
            let trouble = match (machine.run(limit, &mut monitor), monitor.ending.take()) {
                (Ok(Stop::Requested), None) => None,
                (Err(fault), _) => {
                    Some(format!("{}: {fault}", self.plan.map.describe(place_at(&machine, fault.instruction))))
                }
                (_, Some(Ending::Hung(how))) => Some(format!("a call does not return: {how}")),
                _ => Some(format!("a call had not returned after {} T", machine.now().clock.0 - began.clock.0)),
            };
            if let Some(trouble) = trouble {
                let occasion = monitor.occasion(machine.now());
                monitor.seen.routines[self.routine].times.fail(i64::MAX, occasion, || trouble);
                monitor.forget_calls();
                self.first_hang.fetch_min(number, Relaxed);
            }
            if number % SMALLEST_BATCH == SMALLEST_BATCH - 1 {
                progress();
            }
        }
        monitor.finish(&machine)
    }
}
