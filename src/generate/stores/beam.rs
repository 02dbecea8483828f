//! The cheapest code for spots in a given order: a beam search over what the registers hold.
//!
//! Invariant: states compete only with those that have stored the same spots. A word may start at either parity.

use super::moves::{A, AF, F, HL, IX, IY, Op, Price, Prices, Registers, UNKNOWN};
use super::ranking::Ranking;
use super::{Budget, Found, Kept, Rules, Spot, resident};

/// Only one state in this many, the best, tries the rarer moves in a long run: a change of parity, or loading IX.
const LEADERS_SHARE: usize = 32;
const NO_STEP: u32 = u32::MAX;
const MOST_OPS: usize = 7;

pub fn search(spots: &[Spot], rules: &Rules, prices: &Prices, width: usize, budget: Budget) -> Found {
    let is_free = |kept| !rules.kept.contains(&kept);
    let uses_a = is_free(Kept::Af);
    let residents = if uses_a && rules.can_read { resident::plan(spots, prices) } else { vec![None; spots.len()] };
    let main_pairs = [Kept::Bc, Kept::De, Kept::Hl].into_iter().zip(0..).filter(|pair| is_free(pair.0));
    let search = Search {
        spots,
        prices,
        residents,
        main_pairs: main_pairs.map(|pair| pair.1).collect(),
        index_pairs: [(Kept::Ix, IX), (Kept::Iy, IY)].into_iter().filter(|it| is_free(it.0)).map(|it| it.1).collect(),
        may_swap: is_free(Kept::Alternates),
        uses_a,
        is_relative: rules.relative_to.is_some(),
        budget,
    };
    let mut start = State::new(Registers::new(rules.relative_to));
    if uses_a && spots.len() > 64 && search.residents[0].is_none() {
        let mut values: Vec<_> = spots.iter().map(|spot| spot.value).collect();
        values.dedup();
        start.then(Op::Load { byte: A, value: resident::commonest(values.into_iter(), 1)[0] }, prices, 0);
    }
    search.run(start, width)
}

#[derive(Clone, Copy)]
pub struct State {
    pub registers: Registers,
    /// The last step, and the index in the trail of the op before it.
    ops: [Op; MOST_OPS],
    op_count: u8,
    before: u32,
}

impl State {
    fn new(registers: Registers) -> Self {
        Self { registers, ops: [Op::Exx; MOST_OPS], op_count: 0, before: NO_STEP }
    }

    #[inline(always)]
    fn then(&mut self, op: Op, prices: &Prices, pushed: u16) {
        self.registers.apply(op, prices, pushed);
        self.ops[usize::from(self.op_count)] = op;
        self.op_count += 1;
    }

    /// Adds the last step to the trail, and gives the index of its end.
    #[inline]
    fn leave(&self, trail: &mut Vec<(Op, u32)>) -> u32 {
        self.ops[..usize::from(self.op_count)].iter().fold(self.before, |before, &op| {
            trail.push((op, before));
            trail.len() as u32 - 1
        })
    }
}

pub struct Search<'a> {
    pub spots: &'a [Spot],
    pub prices: &'a Prices,
    pub residents: Vec<Option<u16>>,
    /// Those of the caller's BC, DE and HL that may be changed.
    main_pairs: Vec<u8>,
    index_pairs: Vec<u8>,
    may_swap: bool,
    uses_a: bool,
    is_relative: bool,
    budget: Budget,
}

/// One way to cover the next spot with a word.
#[derive(Clone, Copy)]
struct Word {
    address: u16,
    value: u16,
    /// Whether a store that leaves SP alone is worth trying.
    is_isolated: bool,
    /// Whether loading it into IX or IY is, which seldom pays.
    may_load_index: bool,
    resident: Option<u16>,
}

impl Search<'_> {
    fn run(&self, start: State, width: usize) -> Found {
        let mut ranking = Ranking::new(self, width);
        // Each op, and the index of the one before it.
        let mut trail = Vec::new();
        // The states that have stored this many spots, and one and two more.
        let mut waiting = [vec![start], Vec::new(), Vec::new()];
        let mut best = (0, State::new(start.registers));
        for index in 0..=self.spots.len() {
            let [states, one_on, two_on] = &mut waiting;
            let is_end = index == self.spots.len();
            if index > 0 && (is_end || self.budget != Budget::ANY || !self.is_in_long_run(index)) {
                let cheapest = states.iter().min_by_key(|state| self.total(&state.registers).time);
                best = cheapest.map_or(best, |&cheapest| (index, cheapest));
            }
            if is_end {
                break;
            }
            for (place, state) in ranking.best(states, index).enumerate() {
                let next = State { op_count: 0, before: state.leave(&mut trail), ..*state };
                self.expand(next, index, place * LEADERS_SHARE < width, one_on, two_on);
            }
            states.clear();
            waiting.rotate_left(1);
        }

        let (done, last) = best;
        let end = last.leave(&mut trail);
        let steps = std::iter::successors(trail.get(end as usize), |step| trail.get(step.1 as usize));
        let mut code: Vec<_> = steps.map(|step| step.0).collect();
        code.reverse();
        code.extend(self.must_swap_back(&last.registers).then_some(Op::Exx));
        Found { code: code.into_iter().map(Op::instruction).collect(), done, time: self.total(&last.registers).time }
    }

    pub fn must_swap_back(&self, registers: &Registers) -> bool {
        registers.is_swapped && self.main_pairs.len() < 3
    }

    fn total(&self, registers: &Registers) -> Price {
        let spent = registers.spent;
        let swap = self.prices.of(Op::Exx);
        if self.must_swap_back(registers) {
            Price { time: spent.time + swap.time, bytes: spent.bytes + swap.bytes }
        } else {
            spent
        }
    }

    pub fn is_followed(&self, index: usize) -> bool {
        self.spots.get(index + 1).is_some_and(|next| next.address.wrapping_add(1) == self.spots[index].address)
    }

    /// Whether three spots in a row start here, for which only pushing can be best.
    pub fn is_in_long_run(&self, index: usize) -> bool {
        self.is_relative || self.is_followed(index) && self.is_followed(index + 1) && self.is_followed(index + 2)
    }

    fn expand(&self, state: State, index: usize, is_leader: bool, one_on: &mut Vec<State>, two_on: &mut Vec<State>) {
        let Spot { address, value, below, above } = self.spots[index];
        let resident = self.residents[index];
        let is_followed = self.is_followed(index);
        let is_isolated = !self.is_in_long_run(index);
        let may_load_index = is_leader || is_isolated || self.main_pairs.is_empty();
        let word =
            |address, bytes| Word { address, value: u16::from_le_bytes(bytes), is_isolated, may_load_index, resident };
        if let Some(below) = below {
            self.store_word(
                state,
                word(address.wrapping_sub(1), [below, value]),
                if is_followed { two_on } else { one_on },
            );
        }
        // Storing a byte twice changes the parity, which is worth trying only where the content changes.
        let is_at_edge =
            index == 0 || !self.is_followed(index - 1) || self.spots.get(index + 2).is_none_or(|on| on.value != value);
        let may_overlap = is_at_edge && (is_leader || below.is_none() || self.is_relative) || is_isolated;
        if let Some(above) = above.filter(|_| may_overlap) {
            self.store_word(state, word(address, [value, above]), one_on);
        }
        if !self.is_relative && (is_isolated || index == 0 || !self.is_followed(index - 1)) {
            self.store_byte(state, address, value, resident, one_on);
        }
    }

    fn pairs(&self, registers: &Registers) -> &[u8] {
        if registers.is_swapped { &[0, 1, 2] } else { &self.main_pairs }
    }

    fn store_word(&self, state: State, word: Word, found: &mut Vec<State>) {
        let holds = |pair: u8| state.registers.pair(pair) == Some(word.value);
        if let Some(pair) = [AF, HL, 0, 1].into_iter().find(|&pair| holds(pair)) {
            self.finish_word(state, pair, word, found);
            if !word.is_isolated || pair == HL {
                return;
            }
        }
        let mut swapped = state;
        swapped.then(Op::Exx, self.prices, 0);
        let is_aside = (3..6).any(holds);
        for state in std::iter::once(state).chain(self.may_swap.then_some(swapped)) {
            let mut has_tried_empty = false;
            for &pair in self.pairs(&state.registers) {
                let is_empty = state.registers.pair(pair).is_none() && !(word.is_isolated && pair == HL);
                let is_detour = is_aside && state.op_count > 0 && state.registers.pair(pair) != Some(word.value);
                let is_repeat = !is_detour && is_empty && std::mem::replace(&mut has_tried_empty, true);
                if !is_detour && !is_repeat {
                    self.finish_word(self.with_pair(state, pair, word.value, word.resident), pair, word, found);
                }
            }
        }
        let holder = self.index_pairs.iter().find(|&&pair| holds(pair));
        let loadable = if word.may_load_index { &self.index_pairs[..] } else { &[] };
        for &pair in holder.map_or(loadable, std::slice::from_ref) {
            let mut state = state;
            if holder.is_none() {
                state.then(Op::LoadPair { pair, value: word.value }, self.prices, 0);
            }
            self.finish_word(state, pair, word, found);
        }
    }

    /// `pair` holds the word.
    #[inline(always)]
    fn finish_word(&self, mut state: State, pair: u8, word: Word, found: &mut Vec<State>) {
        let aiming = aim(state.registers.sp, word.address.wrapping_add(2));
        if word.is_isolated && aiming.is_some() && pair != AF {
            let mut state = state;
            state.then(Op::Put { pair, address: word.address }, self.prices, 0);
            self.offer(state, found);
        }
        match aiming {
            Some(Op::LoadSp(_)) if self.is_relative => return,
            Some(op) => state.then(op, self.prices, 0),
            None => {}
        }
        state.then(Op::Push(pair), self.prices, 0);
        if word.resident == Some(word.value) && pair != AF {
            // With a budget, the piece may end before loading AF has paid for itself.
            if self.budget != Budget::ANY {
                self.offer(state, found);
            }
            state.then(Op::PopAf, self.prices, word.value);
            state.then(Op::Push(AF), self.prices, 0);
        }
        self.offer(state, found);
    }

    fn store_byte(&self, state: State, address: u16, value: u8, resident: Option<u16>, found: &mut Vec<State>) {
        if self.uses_a {
            let mut state = state;
            if let Some(op) = self.byte_op(&state.registers, A, value, resident) {
                state.then(op, self.prices, 0);
            }
            state.then(Op::PutA(address), self.prices, 0);
            self.offer(state, found);
        }
        if self.pairs(&state.registers).contains(&HL) {
            let mut state = self.with_pair(state, HL, address, resident);
            state.then(source_of(&state.registers, value).map_or(Op::SetAtHl(value), Op::PutAtHl), self.prices, 0);
            self.offer(state, found);
        }
    }

    #[inline]
    fn offer(&self, state: State, found: &mut Vec<State>) {
        let total = self.total(&state.registers);
        if total.time <= self.budget.time && total.bytes <= self.budget.bytes {
            found.push(state);
        }
    }

    /// The state after the cheapest way to get a word into BC, DE or HL.
    #[inline(always)]
    fn with_pair(&self, mut state: State, pair: u8, value: u16, resident: Option<u16>) -> State {
        let registers = &state.registers;
        let halves = [(registers.byte(2 * pair), value >> 8), (registers.byte(2 * pair + 1), value & 0xFF)];
        let is_near = |(held, wanted): (u16, u16)| {
            (held.wrapping_sub(wanted).wrapping_add(1) & 0xFF) < 3 || registers.has(wanted)
        };
        let [is_high_near, is_low_near] = [is_near(halves[0]), is_near(halves[1])];
        // Loading a byte and doing anything to the other is no quicker than loading both.
        let is_half_done = halves[0].0 == halves[0].1 || halves[1].0 == halves[1].1;
        if is_half_done || is_high_near && is_low_near || (is_high_near || is_low_near) && halves[0].1 == halves[1].1 {
            self.by_halves(&mut state, pair, value, resident);
        } else {
            state.then(Op::LoadPair { pair, value }, self.prices, 0);
        }
        state
    }

    fn by_halves(&self, state: &mut State, pair: u8, value: u16, resident: Option<u16>) {
        let whole = match state.registers.pair(pair).map(|held| value.wrapping_sub(held)) {
            Some(0) => return,
            Some(step @ (1 | 0xFFFF)) => Op::StepPair { pair, up: step == 1 },
            _ => Op::LoadPair { pair, value },
        };
        let mut cheapest = (self.prices.of(whole).time, [Some(whole), None]);
        let halves = [(2 * pair, (value >> 8) as u8), (2 * pair + 1, value as u8)];
        for [(first, first_value), (second, second_value)] in [halves, [halves[1], halves[0]]] {
            let mut registers = state.registers;
            let one = self.byte_op(&registers, first, first_value, resident);
            registers.bytes[usize::from(first)] = first_value.into();
            let ops = [one, self.byte_op(&registers, second, second_value, resident)];
            let time = ops.iter().flatten().map(|&op| self.prices.of(op).time).sum();
            if time < cheapest.0 {
                cheapest = (time, ops);
            }
            if ops.contains(&None) {
                break;
            }
        }
        for op in cheapest.1.into_iter().flatten() {
            state.then(op, self.prices, 0);
        }
    }

    #[inline(always)]
    fn byte_op(&self, registers: &Registers, byte: u8, value: u8, resident: Option<u16>) -> Option<Op> {
        let held = registers.byte(byte);
        if held == u16::from(value) {
            return None;
        }
        let may_spoil_flags = self.uses_a && (resident.is_none() || registers.byte(F) == UNKNOWN);
        Some(match (source_of(registers, value), value.wrapping_sub(held as u8)) {
            (Some(from), _) => Op::Copy { to: byte, from },
            (None, step @ (1 | 0xFF)) if held != UNKNOWN && may_spoil_flags => Op::Step { byte, up: step == 1 },
            _ => Op::Load { byte, value },
        })
    }
}

#[inline]
fn source_of(registers: &Registers, value: u8) -> Option<u8> {
    [A, 0, 1, 2, 3, 4, 5].into_iter().find(|&byte| registers.byte(byte) == u16::from(value))
}

#[inline]
pub fn aim(sp: Option<u16>, wanted: u16) -> Option<Op> {
    match sp.map(|sp| wanted.wrapping_sub(sp)) {
        Some(0) => None,
        Some(step @ (1 | 0xFFFF)) => Some(Op::StepSp { up: step == 1 }),
        _ => Some(Op::LoadSp(wanted)),
    }
}
