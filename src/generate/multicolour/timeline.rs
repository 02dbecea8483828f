//! A kernel's steps against the beam: when each ends, and whether its stores land between the right two fetches.
//!
//! Invariant: a later start never ends sooner, so what holds for both ends of a [`TimeRange`] holds for every time in it.

use crate::generate::delay::{Delays, form_of};
use crate::generate::screen::{Screen, Window};
use crate::isa::{BusAddress, CycleKind, Form, Mnemonic, Operand};
use crate::program::Address;
use crate::sim::Machine;
use crate::target::Contention;

/// When the CPU gets somewhere, after the earliest entry and after the latest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeRange {
    pub early: u32,
    pub late: u32,
}

/// Two neighbouring attributes of a band.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cells {
    /// The band's first line, from the top of its row of characters.
    pub line: u8,
    /// Counted from the left of the window.
    pub word: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Wait(u32),
    Exx,
    ExAf,
    /// `ld rr,nn`, with the colours that the register's next store needs.
    Load(Operand),
    Pop(Operand),
    /// `ld sp,ix`
    Source,
    /// Moves IX on by this many bytes.
    Advance(u16),
    /// Points SP past this many words of the row.
    Aim(u8),
    Push(Operand, Cells),
    /// `ld (nn),hl`
    Put(Cells),
}

impl Step {
    pub fn forms(self) -> impl Iterator<Item = &'static Form> {
        use {Mnemonic::*, Operand::*};
        let first = match self {
            Self::Wait(_) => Option::None,
            Self::Exx => Some(form_of(Exx, &[])),
            Self::ExAf => Some(form_of(Ex, &[Af, AfAlt])),
            Self::Load(pair) => Some(form_of(Ld, &[pair, Word])),
            Self::Pop(pair) => Some(form_of(Pop, &[pair])),
            Self::Source => Some(form_of(Ld, &[Sp, Ix])),
            Self::Advance(_) => Some(form_of(Ld, &[De, Word])),
            Self::Aim(_) => Some(form_of(Ld, &[Sp, Word])),
            Self::Push(pair, _) => Some(form_of(Push, &[pair])),
            Self::Put(_) => Some(form_of(Ld, &[AtWord, Hl])),
        };
        first.into_iter().chain(matches!(self, Self::Advance(_)).then(|| form_of(Add, &[Ix, De])))
    }
}

pub struct Timeline {
    pub words: u8,
    pub line_time: u32,
    contention: Contention,
    /// The delay of a contended clock, by frame T-state.
    waits: Vec<u8>,
    /// When each column of the window is fetched for the screen's line 0.
    fetches: Vec<u32>,
    /// Without contention to line the CPU up with the ULA, the moment of a fetch is less sure: Fuse takes a Pentagon's
    /// cell up to three clocks later than the simulator does. This and the allowance for a late ULA cover that.
    margin: u32,
    pub delays: Delays,
}

impl Timeline {
    pub fn new(screen: &Screen, window: Window, machine: &Machine) -> Self {
        let timing = screen.target.timing();
        let fetch = |column| {
            let physical = machine.physical(Address(screen.attribute_address(column, 0) as u16));
            machine.fetches(physical).map_or(0, |fetches| fetches.first)
        };
        Self {
            words: (window.columns / 2) as u8,
            line_time: timing.line,
            contention: timing.contention.clone(),
            waits: (0..timing.frame()).map(|t| timing.delay(t)).collect(),
            fetches: (window.column..window.column + window.columns).map(fetch).collect(),
            margin: if timing.contention.pages.is_empty() { 2 } else { 0 },
            delays: Delays::new(&screen.target, false),
        }
    }

    /// By when the left one of these cells must be stored, in the row whose first line is `top`.
    pub fn deadline(&self, top: usize, cells: Cells) -> u32 {
        self.fetch(top + usize::from(cells.line), 2 * usize::from(cells.word))
    }

    fn fetch(&self, line: usize, column: usize) -> u32 {
        self.fetches[column] + line as u32 * self.line_time
    }

    /// The steps with the waits that they need, and when they end. `None` if a store comes too late.
    pub fn pace(&self, steps: &[Step], top: usize, mut span: TimeRange) -> Option<(Vec<Step>, TimeRange)> {
        let mut paced = Vec::new();
        for &step in steps {
            let wait;
            (wait, span) = self.take(step, top, span)?;
            paced.extend((wait > 0).then_some(Step::Wait(wait)).into_iter().chain([step]));
        }
        Some((paced, span))
    }

    /// The wait that one step needs before it, and when it ends.
    pub fn take(&self, step: Step, top: usize, span: TimeRange) -> Option<(u32, TimeRange)> {
        let (Step::Push(_, cells) | Step::Put(cells)) = step else {
            let time = step.forms().map(|form| form.t_states().taken.0 as u32).sum::<u32>();
            return Some((0, TimeRange { early: span.early + time, late: span.late + time }));
        };
        let form = step.forms().next()?;
        let line = top + usize::from(cells.line);
        let left = 2 * usize::from(cells.word);
        // A row's first band may be stored at any earlier time, as no line above it shows those attributes.
        let opens = |side: usize| if cells.line == 0 { 0 } else { self.fetch(line - 1, left + side) + self.margin };
        const LONGEST_STORE: u32 = 32;
        let mut wait = opens(0).saturating_sub(span.early + LONGEST_STORE);
        let early = loop {
            wait = self.delays.at_least(wait as usize) as u32;
            match self.stores(form, span.early + wait) {
                ends if ends[0] > opens(0) && ends[1] > opens(1) => break ends,
                _ => wait += 1,
            }
        };
        let late = self.stores(form, span.late + wait);
        let is_in_time = (0..2).all(|side| late[side] + self.margin <= self.fetch(line, left + side));
        is_in_time.then_some((wait, TimeRange { early: early[0].max(early[1]), late: late[0].max(late[1]) }))
    }

    /// When the stores of the left and the right byte end. The later one ends the instruction.
    fn stores(&self, form: &Form, mut t: u32) -> [u32; 2] {
        let mut ends = [0; 2];
        for cycle in form.cycles(false) {
            if cycle.kind == CycleKind::Write {
                let clocks = self.contention.clocks_of(CycleKind::Write, cycle.clocks.into(), true, false);
                t += clocks.total_delay(t, |t| self.waits.get(t as usize).map_or(0, |&wait| wait.into()));
                let is_right = matches!(cycle.address, BusAddress::Sp(-1) | BusAddress::Absolute(1));
                ends[usize::from(is_right)] = t + u32::from(cycle.clocks);
            }
            t += u32::from(cycle.clocks);
        }
        ends
    }
}
