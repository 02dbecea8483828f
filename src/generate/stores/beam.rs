//! The cheapest code for spots in a given order: a beam search over what the registers hold.
//!
//! Invariant: states compete only with those that have stored the same spots. A word may start at either parity.

use foldhash::HashSet;

use super::moves::{A, AF, F, HL, IX, IY, Op, Price, Prices, Registers, UNKNOWN};
use super::{Budget, Found, Kept, Rules, Spot, resident};

/// Ranks are in this fraction of a T-state, which leaves room for likely savings, and for size as a tie-break.
const FINE: i32 = 64;
/// How many changes of word ahead a register's content still counts for something.
const HORIZON: usize = 48;
/// At how many it counts for half.
const HALF_WORTH: i32 = 30;
const NEVER: u32 = u32::MAX;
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
struct State {
    registers: Registers,
    /// The last step, and the index in the trail of the one before it.
    ops: [Op; MOST_OPS],
    op_count: u8,
    before: u32,
}

impl State {
    fn new(registers: Registers) -> Self {
        Self { registers, ops: [Op::Exx; MOST_OPS], op_count: 0, before: NEVER }
    }

    #[inline(always)]
    fn then(&mut self, op: Op, prices: &Prices, pushed: u16) {
        self.registers.apply(op, prices, pushed);
        self.ops[usize::from(self.op_count)] = op;
        self.op_count += 1;
    }
}

struct Search<'a> {
    spots: &'a [Spot],
    prices: &'a Prices,
    residents: Vec<Option<u16>>,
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
    resident: Option<u16>,
}

impl Search<'_> {
    fn run(&self, start: State, width: usize) -> Found {
        let mut next_uses = NextUses::new(self.spots, self.prices);
        let mut trail = Vec::new();
        // The states that have stored this many spots, and one and two more.
        let mut waiting = [vec![start], Vec::new(), Vec::new()];
        let mut ranked = Vec::new();
        let mut seen = HashSet::default();
        let mut best = (0, State::new(start.registers));
        for index in 0..=self.spots.len() {
            let [states, one_on, two_on] = &mut waiting;
            if let Some(cheapest) =
                states.iter().min_by_key(|state| self.total(&state.registers).time).filter(|_| index > 0)
            {
                best = (index, *cheapest);
            }
            if index == self.spots.len() {
                break;
            }
            ranked.clear();
            ranked
                .extend(states.iter().zip(0..).map(|(state, at): (_, u32)| (self.rank(state, index, &next_uses), at)));
            // A state that is behind the best by more than it costs to load the registers afresh is dropped.
            let cutoff =
                ranked.iter().map(|rank| rank.0).min().unwrap_or(0) + 2 * FINE * self.prices.load().time as i32;
            ranked.retain(|rank| rank.0 <= cutoff);
            ranked.sort_unstable();
            seen.clear();
            let distinct = ranked
                .iter()
                .map(|rank| &states[rank.1 as usize])
                .filter(|state| seen.insert(self.identity(state, index)));
            for state in distinct.take(width) {
                let next = State { op_count: 0, before: trail.len() as u32, ..*state };
                trail.push((state.ops, state.op_count, state.before));
                self.expand(next, index, one_on, two_on);
            }
            states.clear();
            waiting.rotate_left(1);
            next_uses.pass(index);
        }

        let (done, last) = best;
        let steps = std::iter::successors(Some((last.ops, last.op_count, last.before)), |step| {
            trail.get(step.2 as usize).copied()
        });
        let steps: Vec<_> = steps.collect();
        let ops = steps.iter().rev().flat_map(|(ops, count, _)| &ops[..usize::from(*count)]);
        let code = ops.copied().chain(self.must_swap_back(&last.registers).then_some(Op::Exx)).map(Op::instruction);
        Found { code: code.collect(), done, time: self.total(&last.registers).time }
    }

    fn must_swap_back(&self, registers: &Registers) -> bool {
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

    /// The cost so far, less what the registers' contents and SP are likely to save.
    fn rank(&self, state: &State, index: usize, next_uses: &NextUses) -> i32 {
        let registers = &state.registers;
        let prices = self.prices;
        let mut held = [None; 9];
        let mut likely_saving = 0;
        for (pair, share) in [(AF, 8), (0, 8), (1, 8), (2, 8), (3, 5), (4, 5), (5, 5), (IX, 5), (IY, 5)] {
            if let Some(word) = registers.pair(pair).filter(|&word| !held.contains(&Some(word))) {
                held[usize::from(pair)] = Some(word);
                likely_saving += next_uses.worth(word, index) * share / 8;
            }
        }
        if self.residents[index].is_some() && registers.pair(AF) == self.residents[index] {
            likely_saving += FINE * (prices.of(Op::PopAf).time + prices.push().time + prices.load().time / 2) as i32;
        }
        let aiming = aim(registers.sp, self.spots[index].address.wrapping_add(1)).map_or(0, |op| prices.of(op).time);
        FINE * (registers.spent.time + aiming) as i32 + registers.spent.bytes as i32 - likely_saving
    }

    /// It is equal for two states that differ only by a swap of two interchangeable pairs.
    fn identity(&self, state: &State, index: usize) -> u64 {
        let registers = &state.registers;
        let mixed = |pair: u8, group: u64| {
            let content = u64::from(registers.byte(2 * pair)) << 9 | u64::from(registers.byte(2 * pair + 1));
            let product = (content | group << 18).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
            (product ^ product >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9)
        };
        let hl_group = if self.is_in_long_run(index) { 0 } else { 4 };
        let groups = [0, 0, hl_group, 1, 1, hl_group + 1, 2, 2, 3];
        let sp = registers.sp.map(|sp| sp.wrapping_sub(self.spots[index].address)).filter(|&distance| distance <= 3);
        let rest = sp.map_or(4, u64::from) | u64::from(self.must_swap_back(registers)) << 3;
        (0..).zip(groups).fold(rest, |sum, (pair, group)| sum.wrapping_add(mixed(pair, group)))
    }

    fn is_followed(&self, index: usize) -> bool {
        self.spots.get(index + 1).is_some_and(|next| next.address.wrapping_add(1) == self.spots[index].address)
    }

    /// Whether three spots in a row start here, for which only pushing can be best.
    fn is_in_long_run(&self, index: usize) -> bool {
        self.is_relative || self.is_followed(index) && self.is_followed(index + 1) && self.is_followed(index + 2)
    }

    fn expand(&self, state: State, index: usize, one_on: &mut Vec<State>, two_on: &mut Vec<State>) {
        let Spot { address, value, below, above } = self.spots[index];
        let resident = self.residents[index];
        let is_followed = self.is_followed(index);
        let is_isolated = !self.is_in_long_run(index);
        let word = |address, bytes| Word { address, value: u16::from_le_bytes(bytes), is_isolated, resident };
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
        if let Some(above) = above.filter(|_| is_at_edge || is_isolated && !self.is_relative) {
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
        for &pair in holder.map_or(&self.index_pairs[..], std::slice::from_ref) {
            let mut state = state;
            if holder.is_none() {
                state.then(Op::LoadPair { pair, value: word.value }, self.prices, 0);
            }
            self.finish_word(state, pair, word, found);
        }
    }

    /// `pair` holds the word.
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
    #[inline]
    fn with_pair(&self, mut state: State, pair: u8, value: u16, resident: Option<u16>) -> State {
        let whole = match state.registers.pair(pair).map(|held| value.wrapping_sub(held)) {
            Some(0) => return state,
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
        }
        for op in cheapest.1.into_iter().flatten() {
            state.then(op, self.prices, 0);
        }
        state
    }

    #[inline]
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
fn aim(sp: Option<u16>, wanted: u16) -> Option<Op> {
    match sp.map(|sp| wanted.wrapping_sub(sp)) {
        Some(0) => None,
        Some(step @ (1 | 0xFFFF)) => Some(Op::StepSp { up: step == 1 }),
        _ => Some(Op::LoadSp(wanted)),
    }
}

/// How soon each word is needed again.
struct NextUses {
    /// By spot: the word that it opens, its parity, the next spot that opens the same, and the changes of word so far.
    words: Vec<(u16, usize, u32, u32)>,
    /// By parity and word.
    next_use: Vec<[u32; 2]>,
    /// By changes of word until the use.
    worths: [i32; HORIZON],
}

impl NextUses {
    fn new(spots: &[Spot], prices: &Prices) -> Self {
        let mut words = Vec::<(u16, usize, u32, u32)>::new();
        let mut changes = 0;
        for (index, spot) in spots.iter().enumerate() {
            let word = u16::from_le_bytes([spot.below.unwrap_or(spot.value), spot.value]);
            changes += u32::from(index < 2 || words[index - 2].0 != word);
            words.push((word, index % 2, NEVER, changes));
        }
        let mut next_use = vec![[NEVER; 2]; 0x10000];
        for (index, (word, parity, next, _)) in words.iter_mut().enumerate().rev() {
            *next = std::mem::replace(&mut next_use[usize::from(*word)][*parity], index as u32);
        }
        let full = FINE * prices.load().time as i32 * 8 / 10;
        Self {
            words,
            next_use,
            worths: std::array::from_fn(|distance| full * HALF_WORTH / (HALF_WORTH + distance as i32)),
        }
    }

    fn pass(&mut self, index: usize) {
        let (word, parity, next, _) = self.words[index];
        self.next_use[usize::from(word)][parity] = next;
    }

    #[inline]
    fn worth(&self, word: u16, index: usize) -> i32 {
        let next = self.words.get(self.next_use[usize::from(word)][index % 2] as usize);
        next.and_then(|next| self.worths.get((next.3 - self.words[index].3) as usize)).copied().unwrap_or(0)
    }
}
