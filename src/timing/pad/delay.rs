//! The shortest code that passes the time from one frame T-state to another.
//!
//! Invariant: it writes no memory but the stack below SP or its own bytes, and changes no register that the PADTO does not give up.

use std::ops::Range;

use crate::delay::DelaySearch;
use crate::isa::{self, BusAddress, Code, Cpu, CycleKind, Mnemonic, z80};
use crate::program::Address;
use crate::program::contract::Pad;
use crate::sim::Machine;

/// Where the delay runs, and what it can be made of.
pub struct Site<'a> {
    pad: &'a Pad,
    /// As it is at the delay's start.
    pub machine: &'a Machine,
    /// The pieces that have no loop.
    pub idioms: Vec<Piece>,
    loops: Vec<Piece>,
    /// Pieces that read contended memory. There are none on a machine that has no such memory.
    pub reads: Vec<Piece>,
    /// The idioms and loops take the same time wherever the beam is.
    is_steady: bool,
}

/// Instructions that leave the registers as they were, but for those given up.
pub struct Piece {
    pub bytes: Vec<u8>,
    counter: Option<Counter>,
}

/// What makes a piece a loop.
struct Counter {
    /// Where in the piece the count goes.
    offset: usize,
    most: u32,
    /// The bytes that repeat.
    body: Range<usize>,
}

/// The shortest delays from one time to each later one, of at most one loop and then idioms.
pub struct Plain<'a> {
    site: &'a Site<'a>,
    pub from: u32,
    to: u32,
    /// Each piece goes with its count.
    search: DelaySearch<(&'a Piece, u32)>,
}

impl<'a> Plain<'a> {
    pub fn search(site: &'a Site<'a>, from: u32, to: u32) -> Self {
        let index = |t: u32| (t - from) as usize;
        let mut search = DelaySearch::new(index(to));
        for piece in &site.loops {
            for (count, end) in (1..).zip(site.loop_ends(piece, from)).take_while(|&(_, end)| end <= to) {
                search.offer((piece, count), piece.bytes.len(), 0, index(end));
            }
        }
        let lengths: Vec<_> = site.idioms.iter().map(|piece| site.end_of(piece, 0)).collect();
        for t in from..to {
            if search.size(index(t)).is_some() {
                for (piece, length) in site.idioms.iter().zip(&lengths) {
                    let end = if site.is_steady { t + length } else { site.end_of(piece, t) };
                    search.offer((piece, 0), piece.bytes.len(), index(t), index(end));
                }
            }
        }
        Self { site, from, to, search }
    }

    /// The times that a delay can end at, from `t` on.
    pub fn ends_from(&self, t: u32) -> impl Iterator<Item = u32> {
        (t.max(self.from)..=self.to).filter(|end| self.search.size((end - self.from) as usize).is_some())
    }

    fn pieces(&self, end: u32) -> Option<impl Iterator<Item = (&'a Piece, u32)>> {
        Some(self.search.pieces((end - self.from) as usize)?.into_iter().rev())
    }

    /// `None` if no code ends exactly then.
    pub fn bytes(&self, end: u32) -> Option<Vec<u8>> {
        Some(self.pieces(end)?.flat_map(|(piece, count)| piece.counting(count)).collect())
    }

    /// When that same code ends if it starts at `start`.
    pub fn end_if_started(&self, end: u32, start: u32) -> Option<u32> {
        self.pieces(end)?.try_fold(start, |t, (piece, count)| match count {
            0 => Some(self.site.end_of(piece, t)),
            _ => self.site.loop_ends(piece, t).nth(count as usize - 1),
        })
    }
}

impl<'a> Site<'a> {
    /// `has_stack` says that SP points at a stack, and not at data.
    pub fn new(pad: &'a Pad, machine: &'a Machine, has_stack: bool) -> Self {
        let is_contended = |address| machine.is_contended(CycleKind::Fetch, address);
        let on_bus = [pad.place.address, refresh_address(machine), stack_address(machine)];
        let screen = Address(0x4000);
        Self {
            pad,
            machine,
            idioms: idioms(pad, has_stack, is_contended(pad.place.address)),
            loops: loops(pad, has_stack, !machine.is_rom(pad.place.address)),
            reads: if is_contended(screen) { reads(pad, has_stack, screen) } else { Vec::new() },
            is_steady: !on_bus.into_iter().any(is_contended),
        }
    }

    /// When a piece that is no loop ends.
    pub fn end_of(&self, piece: &Piece, start: u32) -> u32 {
        self.after(&piece.bytes, start, true)
    }

    /// When a loop ends with a count of 1, of 2, and so on.
    fn loop_ends(&self, piece: &Piece, start: u32) -> impl Iterator<Item = u32> {
        let Counter { most, body, .. } = piece.counter.as_ref().expect("the piece is a loop");
        let first = self.after(&piece.bytes[..body.start], start, false);
        let rounds = std::iter::successors(Some(first), |&t| Some(self.after(&piece.bytes[body.clone()], t, true)));
        rounds.take(*most as usize).map(|t| self.after(&piece.bytes[body.start..], t, false))
    }

    /// When some instructions end. Only the first branch among them can be taken.
    fn after(&self, bytes: &[u8], mut t: u32, mut is_taken: bool) -> u32 {
        for instruction in isa::instructions(bytes, Cpu::Z80) {
            for &cycle in instruction.form.cycles(is_taken) {
                let address = match cycle.address {
                    BusAddress::Ir => refresh_address(self.machine),
                    BusAddress::Sp(_) => stack_address(self.machine),
                    BusAddress::Absolute(_) if !instruction.form.writes_memory() => {
                        Address(instruction.values[1] as u16)
                    }
                    _ => self.pad.place.address,
                };
                t = self.machine.cycle_end(cycle, address, t);
            }
            is_taken &= !instruction.form.is_conditional();
            t = t.next_multiple_of(self.machine.waits().alignment);
        }
        t
    }
}

pub fn uses_stack(bytes: &[u8]) -> bool {
    isa::instructions(bytes, Cpu::Z80).any(|instruction| instruction.form.mnemonic == Mnemonic::Push)
}

fn refresh_address(machine: &Machine) -> Address {
    Address(u16::from(machine.cpu().i) << 8)
}

fn stack_address(machine: &Machine) -> Address {
    Address(machine.cpu().sp().wrapping_sub(1))
}

fn idioms(pad: &Pad, has_stack: bool, is_contended: bool) -> Vec<Piece> {
    allowed([
        (true, z80! { nop; }),
        (true, z80! { jr next; next: }),
        (true, z80! { jp next; next: }),
        // Exactly one of these is taken. Under contention it matters which.
        (!is_contended, z80! { jr z,middle; middle: jr nz,next; next: }),
        (pad.may_use_af, z80! { or 0; }),
        (pad.may_use_af, z80! { ld a,i; }),
        (pad.may_use_bc, z80! { inc bc; }),
        (pad.may_use_bc, z80! { ld c,0; }),
        (has_stack, z80! { push af; pop af; }),
        (has_stack, z80! { push af; ex (sp),hl; ex (sp),hl; pop af; }),
        (has_stack, z80! { push af; dec sp; inc sp; pop af; }),
    ])
}

fn reads(pad: &Pad, has_stack: bool, Address(address): Address) -> Vec<Piece> {
    allowed([
        (pad.may_use_af, z80! { ld a,({address}); }),
        (pad.may_use_bc, z80! { ld bc,({address}); }),
        (has_stack, z80! { push af; ld a,({address}); pop af; }),
        (has_stack, z80! { push hl; ld hl,({address}); pop hl; }),
    ])
}

fn allowed(pieces: impl IntoIterator<Item = (bool, Code)>) -> Vec<Piece> {
    let pieces = pieces.into_iter().filter(|(is_allowed, _)| *is_allowed);
    pieces.map(|(_, code)| Piece { bytes: encoded(&code), counter: None }).collect()
}

fn loops(pad: &Pad, has_stack: bool, is_in_ram: bool) -> Vec<Piece> {
    let repeated = |body: Code, times| {
        Piece::counted(z80! { ld b,0; }, &encoded(&body).repeat(times), z80! { again: djnz again; }, 0x100)
    };
    let short = |body| repeated(body, 1);
    let save_af =
        |piece: Piece| if pad.may_use_af { piece } else { piece.between(z80! { push af; }, z80! { pop af; }) };
    let save_bc = |piece: Piece| match () {
        () if pad.may_use_bc => piece,
        // The assembler points the store at the operand of the load.
        () if !has_stack && is_in_ram => piece.between(z80! { ld (0),bc; }, z80! { ld bc,0; }),
        () => piece.between(z80! { push bc; }, z80! { pop bc; }),
    };
    let long = Piece::counted(
        z80! { ld bc,0; },
        &encoded(&z80! { dec bc; ld a,b; or c; }),
        z80! { again: jr nz,again; },
        0xFFFF,
    );
    let pieces = [
        save_bc(short(Code::default())),
        save_bc(short(z80! { nop; })),
        save_bc(short(z80! { jr next; next: })),
        save_af(save_bc(long)),
        save_bc(short(z80! { push af; pop af; })),
    ];
    // With no stack the flags cannot be saved, so a long delay needs a long body.
    let stretched = [4, 10, 22].map(|times| save_bc(repeated(z80! { jr next; next: }, times)));
    let pieces = pieces.into_iter().chain(stretched.into_iter().filter(|_| !has_stack));
    pieces.filter(|piece| has_stack || !uses_stack(&piece.bytes)).collect()
}

impl Piece {
    /// `load` ends with the count. `branch` is a relative jump, which is made to lead back to `body`.
    fn counted(load: Code, body: &[u8], branch: Code, most: u32) -> Self {
        let mut bytes = [&encoded(&load), body, &encoded(&branch)].concat();
        let body = load.size()..bytes.len();
        bytes[body.end - 1] = (body.len() as u8).wrapping_neg();
        Self { bytes, counter: Some(Counter { offset: 1, most, body }) }
    }

    fn between(self, before: Code, after: Code) -> Self {
        let shift = before.size();
        let moved = |Counter { offset, most, body }| Counter {
            offset: offset + shift,
            most,
            body: body.start + shift..body.end + shift,
        };
        Self { bytes: [encoded(&before), self.bytes, encoded(&after)].concat(), counter: self.counter.map(moved) }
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
