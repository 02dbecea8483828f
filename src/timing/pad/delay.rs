//! The shortest code that passes the time from one frame T-state to another.
//!
//! Invariant: it touches no memory but the stack below SP, and changes no register that the PADTO does not give up.

use crate::isa::{self, BusAddress, Code, Cpu, z80};
use crate::program::Address;
use crate::program::contract::Pad;
use crate::sim::Machine;

/// Where the delay runs.
pub struct Site<'a> {
    pub pad: &'a Pad,
    /// As it is at the delay's start.
    pub machine: &'a Machine,
    /// SP points at a stack, and not at data.
    pub has_stack: bool,
}

/// Instructions that leave the registers as they were, but for those given up.
struct Piece {
    bytes: Vec<u8>,
    /// For a loop: where its count goes and how large that can be, and the bytes that repeat.
    counter: Option<Counter>,
}

struct Counter {
    offset: usize,
    most: u32,
    body: std::ops::Range<usize>,
}

impl Site<'_> {
    /// `None` if no code takes exactly that long.
    pub fn shortest(&self, from: u32, to: u32) -> Option<Vec<u8>> {
        let (plain, loops) = (self.plain_pieces(), self.loops());
        // For each time: the fewest bytes that lead to it, the time before, the piece, and its count.
        let mut best: Vec<Option<(usize, u32, &Piece, u32)>> = vec![None; (to - from) as usize + 1];
        let offer = |best: &mut Vec<_>, start: u32, end: u32, piece, count| {
            let size = |way: &Option<(usize, u32, &Piece, u32)>| way.map(|way| way.0);
            let total = size(&best[(start - from) as usize]).unwrap_or(0) + Piece::size(piece);
            if end <= to && size(&best[(end - from) as usize]).is_none_or(|size| total < size) {
                best[(end - from) as usize] = Some((total, start, piece, count));
            }
        };
        for piece in &loops {
            let Some(Counter { most, body, .. }) = &piece.counter else { continue };
            let mut t = self.after(&piece.bytes[..body.start], from, false);
            for count in 1..=*most {
                if t >= to {
                    break;
                }
                offer(&mut best, from, self.after(&piece.bytes[body.start..], t, false), piece, count);
                t = self.after(&piece.bytes[body.clone()], t, true);
            }
        }
        let is_steady = self.machine.timing().contention.pages.is_empty();
        let lengths: Vec<_> = plain.iter().map(|piece| self.after(&piece.bytes, 0, true)).collect();
        for t in from..to {
            if t == from || best[(t - from) as usize].is_some() {
                for (piece, length) in plain.iter().zip(&lengths) {
                    offer(
                        &mut best,
                        t,
                        if is_steady { t + length } else { self.after(&piece.bytes, t, true) },
                        piece,
                        0,
                    );
                }
            }
        }
        let (mut t, mut pieces) = (to, Vec::new());
        while t > from {
            let (_, before, piece, count) = best[(t - from) as usize]?;
            pieces.push(piece.counting(count));
            t = before;
        }
        Some(pieces.into_iter().rev().flatten().collect())
    }

    /// Of the two branches on one flag, exactly one is taken.
    fn plain_pieces(&self) -> Vec<Piece> {
        let (af, bc, stack) = (self.pad.may_use_af, self.pad.may_use_bc, self.has_stack);
        let is_uncontended = !self.machine.is_contended(isa::CycleKind::Fetch, self.pad.place.address);
        let pieces = [
            (true, z80! { nop; }),
            (true, z80! { jr next; next: }),
            (true, z80! { jp next; next: }),
            (is_uncontended, z80! { jr z,middle; middle: jr nz,next; next: }),
            (af, z80! { or 0; }),
            (af, z80! { ld a,i; }),
            (bc, z80! { inc bc; }),
            (bc, z80! { ld c,0; }),
            (stack, z80! { push af; pop af; }),
            (stack, z80! { push af; ex (sp),hl; ex (sp),hl; pop af; }),
            (stack, z80! { push af; dec sp; inc sp; pop af; }),
        ];
        pieces.iter().filter(|piece| piece.0).map(|piece| Piece { bytes: encoded(&piece.1), counter: None }).collect()
    }

    fn loops(&self) -> Vec<Piece> {
        let short = |body: Code| (z80! { ld b,0; }, body, z80! { again: djnz again; }, false);
        let long = (z80! { ld bc,0; }, z80! { dec bc; ld a,b; or c; }, z80! { again: jr nz,again; }, true);
        let mut shapes = vec![short(Code::default()), short(z80! { nop; }), short(z80! { jr next; next: }), long];
        shapes.extend(self.has_stack.then(|| short(z80! { push af; pop af; })));
        let piece = |(load, body, branch, is_long): (Code, Code, Code, bool)| {
            let (mut before, mut after) = (Code::default(), Vec::new());
            if is_long && !self.pad.may_use_af {
                before.append(z80! { push af; });
                after.push(z80! { pop af; });
            }
            if !self.pad.may_use_bc {
                before.append(z80! { push bc; });
                after.push(z80! { pop bc; });
            }
            let (offset, start) = (before.size() + 1, before.size() + load.size());
            let (end, is_possible) = (start + body.size() + branch.size(), self.has_stack || after.is_empty());
            let mut bytes: Vec<_> =
                [before, load, body, branch].iter().chain(after.iter().rev()).flat_map(encoded).collect();
            bytes[end - 1] = (start as isize - end as isize) as u8;
            let counter = Some(Counter { offset, most: if is_long { 0xFFFF } else { 0x100 }, body: start..end });
            is_possible.then_some(Piece { bytes, counter })
        };
        shapes.into_iter().filter_map(piece).collect()
    }

    /// When some instructions end. Only the first branch among them can be taken.
    fn after(&self, mut bytes: &[u8], mut t: u32, mut is_taken: bool) -> u32 {
        let cpu = self.machine.cpu();
        while !bytes.is_empty() {
            let form = isa::decode(bytes, Cpu::Z80).form;
            for &cycle in form.cycles(is_taken) {
                let address = match cycle.address {
                    BusAddress::Ir => Address(u16::from(cpu.i) << 8),
                    BusAddress::Sp(_) => Address(cpu.sp().wrapping_sub(1)),
                    _ => self.pad.place.address,
                };
                t = self.machine.cycle_end(cycle, address, t);
            }
            is_taken &= !form.is_conditional();
            (bytes, t) = (&bytes[form.length().into()..], t.next_multiple_of(self.machine.waits().alignment));
        }
        t
    }
}

impl Piece {
    fn size(&self) -> usize {
        self.bytes.len()
    }

    fn counting(&self, count: u32) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        if let Some(Counter { offset, body, .. }) = &self.counter {
            bytes[*offset..body.start].copy_from_slice(&count.to_le_bytes()[..body.start - offset]);
        }
        bytes
    }
}

fn encoded(code: &Code) -> Vec<u8> {
    code.encode(Address(0)).expect("each piece defines its own labels")
}
