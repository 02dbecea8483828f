//! Relocation tables: the addresses of the values that must change when the code is loaded somewhere else.
//!
//! An expression is evaluated a second time with every relocatable label moved. If its value moves by the same amount,
//! it goes into the table.

use super::arguments::Arguments;
use super::symbols::{Kind, Meaning};
use super::{Assembler, Outcome};
use crate::source::Diagnostic;
use crate::syntax::{Expr, Extent, Field, Width};

/// Both bytes of the trial shift differ from 0 and from each other, so that halves and multiples show.
const SHIFT: i32 = 0x0201;
const HIGH_SHIFT: i32 = 0x0200;

#[derive(Default)]
pub struct Relocation {
    pub is_in_use: bool,
    /// RELOCATE_START HIGH: the code moves by whole pages of 256 bytes.
    is_high: Option<bool>,
    /// The open block, and whether it began inside DISP.
    block: Option<(crate::source::Span, bool)>,
    entries: Vec<i32>,
    entries_before: Vec<i32>,
    is_table_used: bool,
}

/// How a value follows the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Movement {
    Fixed,
    Address,
    /// The high byte of an address.
    High,
    /// In some way that no table can correct.
    Diverging,
}

impl Movement {
    #[inline]
    pub fn of(self, shift: i32) -> i32 {
        match self {
            Self::Address => shift,
            Self::High => shift >> 8,
            Self::Fixed | Self::Diverging => 0,
        }
    }
}

impl Relocation {
    pub fn began_displaced(&self) -> bool {
        self.block.is_some_and(|block| block.1)
    }

    pub fn is_high(&self) -> bool {
        self.is_high == Some(true)
    }
}

impl<'a> Assembler<'a> {
    pub(super) fn begin_relocation(&mut self) {
        let Relocation { is_in_use, entries, .. } = std::mem::take(&mut self.relocation);
        self.relocation = Relocation { is_in_use, entries_before: entries, ..Relocation::default() };
    }

    pub(super) fn end_relocation(&mut self) {
        if let Some((span, _)) = self.relocation.block {
            self.report_as_it_is(Diagnostic::error("this RELOCATE_START has no RELOCATE_END").at(span));
        }
        self.pass.is_unsettled |=
            self.relocation.is_table_used && self.relocation.entries != self.relocation.entries_before;
        let count = self.relocation.entries.len() as i32;
        if !self.relocation.is_in_use {
            return;
        }
        for (name, value) in [("relocate_count", count), ("relocate_size", 2 * count)] {
            let (name, here) = (self.parser.names.intern(name.as_bytes()), self.meaning_here(Kind::Constant));
            let meaning = Meaning { value, page: self.emitter.page_at(value), stored_address: 0, ..here };
            self.define_symbol(name, meaning, Extent::default());
            self.symbols.get_mut(name).is_used = true;
        }
    }

    pub(super) fn relocate_start(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let is_high = arguments.keyword("high");
        if self.relocation.block.is_some() {
            return Err(self.error("the RELOCATE_START before this one has no RELOCATE_END yet"));
        }
        if *self.relocation.is_high.get_or_insert(is_high) != is_high {
            return Err(self.error("either every RELOCATE_START has HIGH, or none"));
        }
        self.pass.is_unsettled |= !std::mem::replace(&mut self.relocation.is_in_use, true);
        self.relocation.block = Some((self.statement_span(), self.emitter.is_displaced()));
        Ok(())
    }

    pub(super) fn relocate_end(&mut self) -> Outcome {
        match self.relocation.block {
            None => return Err(self.error("RELOCATE_END without a RELOCATE_START")),
            Some((_, false)) if self.emitter.is_displaced() => {
                return Err(self.error("the DISP inside this block has no ENT yet"));
            }
            Some(_) => self.relocation.block = None,
        }
        Ok(())
    }

    pub(super) fn relocate_table(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let base = if arguments.is_empty() { 0 } else { self.value(arguments)? };
        (self.relocation.is_in_use, self.relocation.is_table_used) = (true, true);
        let Relocation { entries, entries_before, .. } = &self.relocation;
        let table = entries
            .iter()
            .chain(entries_before.iter().skip(entries.len()))
            .flat_map(|entry| (entry.wrapping_sub(base) as u16).to_le_bytes());
        self.emit_data(&table.collect::<Vec<_>>())
    }

    /// That of `$`. DISP inside a relocatable block gives fixed addresses.
    #[inline]
    pub(super) fn movement_here(&self) -> Movement {
        match self.relocation.block {
            Some((_, began_displaced)) if began_displaced == self.emitter.is_displaced() => Movement::Address,
            _ => Movement::Fixed,
        }
    }

    #[inline]
    pub(super) fn movement_of(&mut self, expression: &Expr, value: i32) -> Movement {
        if self.relocation.is_in_use { self.try_shifted(expression, value) } else { Movement::Fixed }
    }

    fn try_shifted(&mut self, expression: &Expr, value: i32) -> Movement {
        let shift = if self.relocation.is_high() { HIGH_SHIFT } else { SHIFT };
        (self.evaluation.shift, self.report.is_muted) = (shift, true);
        let moved = self.evaluate(expression).wrapping_sub(value);
        (self.evaluation.shift, self.report.is_muted) = (0, false);
        match moved {
            0 => Movement::Fixed,
            _ if moved == shift => Movement::Address,
            _ if self.relocation.is_high() && moved == shift >> 8 => Movement::High,
            _ => Movement::Diverging,
        }
    }

    /// The movement that the table can correct in a value of this width. Any other draws a warning.
    pub(super) fn movement_in_data(&mut self, width: Width, expression: &Expr, value: i32) -> Movement {
        match (self.movement_of(expression, value), width) {
            (movement @ Movement::Address, Width::Word) | (movement @ Movement::High, Width::Byte | Width::Word) => {
                return movement;
            }
            (Movement::Fixed, _) => {}
            (Movement::Address, Width::Byte) if self.relocation.is_high() => {}
            _ if self.relocation.block.is_none() => {}
            (Movement::Diverging, Width::Word) => {
                self.warn("reldiverts", "this value does not move in step with the code")
            }
            _ => self.warn("relunstable", "this value changes with relocation, but the table cannot correct it"),
        }
        Movement::Fixed
    }

    /// For a value `offset` bytes into what is about to be emitted.
    pub(super) fn relocate_data(&mut self, width: Width, offset: usize, expression: &Expr, value: i32) {
        let movement = self.movement_in_data(width, expression, value);
        self.record_relocation(movement, offset);
    }

    pub(super) fn relocate_field(&mut self, field: Field, offset: usize, expression: &Expr, value: i32) {
        match field {
            Field::Word | Field::Address => self.relocate_data(Width::Word, offset, expression, value),
            Field::Byte | Field::Displacement => self.relocate_data(Width::Byte, offset, expression, value),
            Field::WordBigEndian if self.relocation.is_high() => {
                let movement = self.movement_in_data(Width::Word, expression, value);
                let offset = offset + usize::from(movement == Movement::High);
                self.record_relocation(if movement == Movement::Address { Movement::High } else { movement }, offset);
            }
            Field::WordBigEndian => {
                if self.movement_of(expression, value) != Movement::Fixed && self.relocation.block.is_some() {
                    self.error_in_operands(
                        "PUSH stores its value high byte first, which a relocation table cannot correct",
                    );
                }
            }
            Field::Relative => {
                if self.movement_of(expression, value) != self.movement_here() && self.relocation.block.is_some() {
                    self.warn("relunstable", "the distance to this target changes with relocation");
                }
            }
        }
    }

    pub(super) fn record_relocation(&mut self, movement: Movement, offset: usize) {
        let Some((_, began_displaced)) = self.relocation.block.filter(|_| movement != Movement::Fixed) else { return };
        let here = if began_displaced { self.emitter.address() } else { self.emitter.stored_address() };
        let to_high_byte = i32::from(movement == Movement::Address && self.relocation.is_high());
        self.relocation.entries.push(here + offset as i32 + to_high_byte);
    }

    pub(super) fn check_relocated_alignment(&mut self, alignment: i32) {
        if self.movement_here() == Movement::Address && !(self.relocation.is_high() && alignment <= 256) {
            self.warn("relalign", "relocation may undo this alignment");
        }
    }
}
