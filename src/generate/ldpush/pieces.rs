//! Turning what must be stored into routines, each within the limits of time and size, and into pages.
//!
//! Invariant: a piece relies on no register that the one before it left, and has been run alone in the simulator.

use std::collections::BTreeMap;

use super::Options;
use crate::generate::data::{page_window, require_pages};
use crate::generate::kept::{Kept, Saved};
use crate::generate::rehearsal::Rehearsal;
use crate::generate::routine::{Routine, longest_time};
use crate::generate::screen::{Layout, Screen};
use crate::generate::stores::{self, Budget, Found, Rules, Spot};
use crate::generate::text::SourceText;
use crate::generate::{Progress, part_of};
use crate::program::Address;

/// Layer 2's code is twice the size of its pixels at worst, which is more than the address space.
const USUAL_LAYER_2_PIECE: u32 = 0x4000;
/// A page with less left than this is not worth another piece.
const LEAST_PIECE: usize = 64;
/// The bytes of a piece that store nothing, with Layer 2's paging, and a size beside which they hardly count.
const MOST_OVERHEAD: u32 = 23;
const LARGE_PIECE: u32 = 2048;

pub struct Piece {
    pub routine: Routine,
    pub frame: usize,
    pub page: Option<u16>,
    pub bytes: Vec<u8>,
}

pub struct Splitter<'a> {
    options: &'a Options,
    screen: &'a Screen,
    rules: Rules<'a>,
    is_animation: bool,
    pub origin: Address,
    page_size: usize,
    /// The index among the pages of the one being filled, and its bytes in use.
    filled: (usize, usize),
}

impl<'a> Splitter<'a> {
    pub fn new(options: &'a Options, screen: &'a Screen, is_animation: bool) -> Result<Self, String> {
        let target = &screen.target;
        let mut kept = options.search.kept(target);
        let is_layer_2 = screen.layout == Layout::Layer2;
        if is_layer_2 && (kept.contains(&Kept::Af) || kept.contains(&Kept::Bc)) {
            return Err("paging Layer 2 in takes AF and BC, so they cannot be kept".into());
        }
        if options.relocatable && kept.contains(&Kept::Ix) {
            return Err("relocatable code holds SP in IX, so that cannot be kept".into());
        }
        kept.extend(options.relocatable.then_some(Kept::Ix));
        require_pages(&options.pages, target)?;
        let (origin, page_size) = page_window(options.origin, target);
        let rules = Rules { target, kept, effort: options.search.effort(), can_read: !is_layer_2, relative_to: None };
        Ok(Self { options, screen, rules, is_animation, origin, page_size, filled: (0, 0) })
    }

    pub fn pieces(
        &mut self,
        frame: usize,
        third: Option<u8>,
        spots: &[Spot],
        progress: Progress,
    ) -> Result<Vec<Piece>, String> {
        let limit = self.next_place()?.1;
        // Code with a limit may have to be searched again, in pieces.
        let searches = if limit == Budget::ANY { 1 } else { 2 };
        let may_reorder = !self.options.top_down;
        let (spots, whole) = stores::search(spots, &self.rules, may_reorder, limit, &part_of(progress, 0, searches));
        if whole.done < spots.len() {
            return Err("--keep leaves too few registers; a lone byte needs AF or HL".into());
        }
        let mut pieces = Vec::new();
        let mut rest = &spots[..];
        let mut whole = Some(whole);
        while !rest.is_empty() || pieces.is_empty() {
            let (page, limit) = self.next_place()?;
            let is_small = |found: &Found| found.time <= limit.time && found.size() <= limit.bytes;
            let (done, piece) = self.fit(whole.take().filter(is_small), third, rest, limit)?;
            self.filled.1 += piece.bytes.len();
            pieces.push(Piece { frame, page, ..piece });
            rest = &rest[done..];
            progress((2 * spots.len() - rest.len()) as u64, 2 * spots.len() as u64);
        }
        let count = pieces.len();
        for (number, piece) in pieces.iter_mut().enumerate() {
            let what = if self.is_animation { format!("frame {frame}") } else { "the picture".into() };
            let part =
                third.map(|third| format!(", in third {third} of Layer 2, which it leaves shown")).unwrap_or_default();
            let share = if count > 1 { format!("part {} of {count} of ", number + 1) } else { String::new() };
            piece.routine.purpose = format!("Draws {share}{what}{part}.");
        }
        Ok(pieces)
    }

    /// The page of the next piece, and what it may cost.
    fn next_place(&mut self) -> Result<(Option<u16>, Budget), String> {
        let Options { pages, max_time, max_bytes, .. } = self.options;
        let usual = if self.screen.layout == Layout::Layer2 { USUAL_LAYER_2_PIECE } else { u32::MAX };
        let mut limit = Budget { time: max_time.unwrap_or(u32::MAX), bytes: max_bytes.unwrap_or(usual) };
        if pages.is_empty() {
            return Ok((None, limit));
        }
        if self.filled.1 + LEAST_PIECE > self.page_size {
            self.filled = (self.filled.0 + 1, 0);
        }
        let page =
            pages.get(self.filled.0).ok_or_else(|| format!("the code needs more than the {} --pages", pages.len()))?;
        limit.bytes = limit.bytes.min((self.page_size - self.filled.1) as u32);
        Ok((Some(*page), limit))
    }

    /// As many of the spots as one piece can store, with its prologue and with contention. `found` may store them all.
    fn fit(
        &self,
        mut found: Option<Found>,
        third: Option<u8>,
        spots: &[Spot],
        limit: Budget,
    ) -> Result<(usize, Piece), String> {
        // Leaving room for the prologue and the end saves searching a large piece twice.
        let has_room = (LARGE_PIECE..u32::MAX).contains(&limit.bytes);
        let mut budget = Budget { bytes: limit.bytes - if has_room { MOST_OVERHEAD } else { 0 }, ..limit };
        loop {
            let found = found.take().unwrap_or_else(|| stores::search_within(spots, &self.rules, budget));
            let piece = self.rehearse(&found, third, &spots[..found.done])?;
            let time =
                self.options.max_time.map_or(0, |_| longest_time(&piece.routine.calls[0].path, &self.screen.target));
            let late = time.saturating_sub(limit.time.into());
            let large = (piece.bytes.len() as u32).saturating_sub(limit.bytes);
            if found.done == 0 && (!spots.is_empty() || late > 0 || large > 0) {
                return Err("--max-time or --max-bytes leaves no room for a piece to store anything".into());
            }
            if late == 0 && large == 0 {
                return Ok((found.done, piece));
            }
            if late > 0 {
                budget.time = found.time.saturating_sub((late * u64::from(found.time)).div_ceil(time) as u32);
            }
            if large > 0 {
                budget.bytes = found.size().saturating_sub(large);
            }
        }
    }

    fn rehearse(&self, found: &Found, third: Option<u8>, spots: &[Spot]) -> Result<Piece, String> {
        const LAYER_2_SHOWN: u8 = 0x02;
        const LAYER_2_WRITABLE: u8 = 0x01;
        let Options { name, relocatable, .. } = self.options;
        let screen = self.screen;
        let uses_sp = found.code.iter().any(|it| it.form.operands[0] == crate::isa::Operand::Sp);
        let (saving, restoring) = match (uses_sp, relocatable) {
            (false, _) => Default::default(),
            (true, false) => (format!("ld ({name}_sp),sp"), format!("ld sp,({name}_sp)")),
            (true, true) => ("ld ix,0 : add ix,sp".to_owned(), "ld sp,ix".to_owned()),
        };
        let paging = |value: u8| format!("ld bc,$123B : ld a,${value:02X} : out (c),a");
        let mut routine = Routine::new(name, "");
        routine.begin(Saved::around(&found.code, &self.rules.kept, &screen.target));
        routine.body.code(saving);
        if let Some(third) = third {
            routine.body.code(paging(third << 6 | LAYER_2_SHOWN | LAYER_2_WRITABLE));
        }
        routine.body.instructions(&found.code);
        if third.is_some() {
            routine.body.code(paging(LAYER_2_SHOWN));
        }
        routine.body.code(restoring);
        routine.end();

        let mut bare = SourceText::default();
        routine.write_bare(&mut bare);
        bare.code(format_args!("{name}_sp: : dw 0"));
        let rehearsal = Rehearsal::new(&bare, &screen.target, screen.room());
        let mut rehearsal = rehearsal.map_err(|problem| format!("{problem}; try --max-bytes"))?;
        let call = rehearsal.call_saving(name, &[], &routine.saved)?;
        let mut wanted = BTreeMap::new();
        for spot in spots {
            let neighbours = [(spot.address.wrapping_sub(1), spot.below), (spot.address.wrapping_add(1), spot.above)];
            let written = neighbours.into_iter().filter(|it| call.writes.contains_key(&it.0.into()));
            wanted.extend(
                written.chain([(spot.address, Some(spot.value))]).filter_map(|it| Some((usize::from(it.0), it.1?))),
            );
        }
        call.require_writes(name, &wanted)?;
        routine.calls.push(call);
        let size = rehearsal.size() - 2;
        let bytes =
            (rehearsal.address(name)..).take(size).map(|address| rehearsal.machine.peek(Address(address))).collect();
        Ok(Piece { routine, frame: 0, page: None, bytes })
    }
}
