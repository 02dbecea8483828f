//! Relocation tables: the addresses of the values that must change when the code is loaded somewhere else.
//!
//! An expression is evaluated a second time with every relocatable label moved. If its value moves by the same amount,
//! it goes into the table.

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::symbols::table::{Kind, Meaning};
use crate::assemble::{Assembler, Outcome};
use crate::source::{Diagnostic, WarningId};
use crate::syntax::{Expr, Extent, Field, Width};

/// Both bytes of the trial shift differ from 0 and from each other, so that halves and multiples show.
const SHIFT: i32 = 0x0201;
const HIGH_SHIFT: i32 = 0x0200;

#[derive(Default)]
pub struct Relocation {
    is_in_use: bool,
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
    #[inline]
    pub fn is_in_use(&self) -> bool {
        self.is_in_use
    }

    /// The next pass needs this one's entries, because the table may come before the code.
    pub fn take_for_next_pass(&mut self) -> Self {
        Self { is_in_use: self.is_in_use, entries_before: std::mem::take(&mut self.entries), ..Self::default() }
    }

    pub fn began_displaced(&self) -> bool {
        self.block.is_some_and(|block| block.1)
    }

    pub fn is_high(&self) -> bool {
        self.is_high == Some(true)
    }
}

impl<'a> Assembler<'a> {
    pub fn end_relocation(&mut self) {
        if let Some((span, _)) = self.pass.relocation.block {
            self.add_diagnostic(Diagnostic::error("this RELOCATE_START has no RELOCATE_END").at(span));
        }
        let was_table_wrong =
            self.pass.relocation.is_table_used && self.pass.relocation.entries != self.pass.relocation.entries_before;
        self.pass.mark_unsettled_if(was_table_wrong);
        let count = self.pass.relocation.entries.len() as i32;
        if !self.pass.relocation.is_in_use {
            return;
        }
        for (name, value) in [("relocate_count", count), ("relocate_size", 2 * count)] {
            let name = self.parser.names.intern(name.as_bytes());
            let here = self.meaning_here(Kind::Constant);
            let meaning = Meaning { value, page: self.pass.emitter.page_at(value), stored_address: 0, ..here };
            self.define_symbol(name, meaning, Extent::default());
            self.symbols.mark_used_if(name, true);
        }
    }

    pub fn relocate_start(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let is_high = arguments.keyword("high");
        if self.pass.relocation.block.is_some() {
            return Err(self.error("the RELOCATE_START before this one has no RELOCATE_END yet"));
        }
        if *self.pass.relocation.is_high.get_or_insert(is_high) != is_high {
            return Err(self.error("either every RELOCATE_START has HIGH, or none"));
        }
        self.pass.mark_unsettled_if(!self.pass.relocation.is_in_use);
        self.pass.relocation.is_in_use = true;
        self.pass.relocation.block = Some((self.statement_span(), self.pass.emitter.is_displaced()));
        Ok(())
    }

    pub fn relocate_end(&mut self) -> Outcome {
        match self.pass.relocation.block {
            None => return Err(self.error("RELOCATE_END without a RELOCATE_START")),
            Some((_, false)) if self.pass.emitter.is_displaced() => {
                return Err(self.error("the DISP inside this block has no ENT yet"));
            }
            Some(_) => self.pass.relocation.block = None,
        }
        Ok(())
    }

    pub fn relocate_table(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let base = if arguments.is_empty() { 0 } else { self.value(arguments)? };
        self.pass.relocation.is_in_use = true;
        self.pass.relocation.is_table_used = true;
        let Relocation { entries, entries_before, .. } = &self.pass.relocation;
        let table = entries
            .iter()
            .chain(entries_before.iter().skip(entries.len()))
            .flat_map(|entry| (entry.wrapping_sub(base) as u16).to_le_bytes());
        self.emit_data(&table.collect::<Vec<_>>())
    }

    /// How `$` moves. DISP inside a relocatable block gives fixed addresses.
    #[inline]
    pub fn movement_here(&self) -> Movement {
        match self.pass.relocation.block {
            Some((_, began_displaced)) if began_displaced == self.pass.emitter.is_displaced() => Movement::Address,
            _ => Movement::Fixed,
        }
    }

    #[inline]
    pub fn movement_of(&mut self, expression: &Expr, value: i32) -> Movement {
        if self.pass.relocation.is_in_use { self.try_shifted(expression, value) } else { Movement::Fixed }
    }

    fn try_shifted(&mut self, expression: &Expr, value: i32) -> Movement {
        let shift = if self.pass.relocation.is_high() { HIGH_SHIFT } else { SHIFT };
        let moved = self.evaluate_shifted(expression, shift).wrapping_sub(value);
        match moved {
            0 => Movement::Fixed,
            _ if moved == shift => Movement::Address,
            _ if self.pass.relocation.is_high() && moved == shift >> 8 => Movement::High,
            _ => Movement::Diverging,
        }
    }

    /// The movement that the table can correct in a value of this width. Any other draws a warning.
    pub fn movement_in_data(&mut self, width: Width, expression: &Expr, value: i32) -> Movement {
        match (self.movement_of(expression, value), width) {
            (movement @ Movement::Address, Width::Word) | (movement @ Movement::High, Width::Byte | Width::Word) => {
                return movement;
            }
            (Movement::Fixed, _) => {}
            (Movement::Address, Width::Byte) if self.pass.relocation.is_high() => {}
            _ if self.pass.relocation.block.is_none() => {}
            (Movement::Diverging, Width::Word) => {
                self.warn(WarningId::RelocationDiverges, "this value does not move in step with the code")
            }
            _ => self.warn(
                WarningId::RelocationUnstable,
                "this value changes with relocation, but the table cannot correct it",
            ),
        }
        Movement::Fixed
    }

    /// For a value `offset` bytes into what is about to be emitted.
    pub fn relocate_data(&mut self, width: Width, offset: usize, expression: &Expr, value: i32) {
        let movement = self.movement_in_data(width, expression, value);
        self.record_relocation(movement, offset);
    }

    pub fn relocate_field(&mut self, field: Field, offset: usize, expression: &Expr, value: i32) {
        match field {
            Field::Word | Field::Address => self.relocate_data(Width::Word, offset, expression, value),
            Field::Byte | Field::Displacement => self.relocate_data(Width::Byte, offset, expression, value),
            Field::WordBigEndian if self.pass.relocation.is_high() => {
                let movement = self.movement_in_data(Width::Word, expression, value);
                let offset = offset + usize::from(movement == Movement::High);
                self.record_relocation(if movement == Movement::Address { Movement::High } else { movement }, offset);
            }
            Field::WordBigEndian => {
                if self.movement_of(expression, value) != Movement::Fixed && self.pass.relocation.block.is_some() {
                    self.error_in_operands(
                        "PUSH stores its value high byte first, which a relocation table cannot correct",
                    );
                }
            }
            Field::Relative => {
                if self.movement_of(expression, value) != self.movement_here() && self.pass.relocation.block.is_some() {
                    self.warn(WarningId::RelocationUnstable, "the distance to this target changes with relocation");
                }
            }
        }
    }

    pub fn record_relocation(&mut self, movement: Movement, offset: usize) {
        let Some((_, began_displaced)) = self.pass.relocation.block.filter(|_| movement != Movement::Fixed) else {
            return;
        };
        let here = if began_displaced { self.pass.emitter.address() } else { self.pass.emitter.stored_address() };
        let to_high_byte = i32::from(movement == Movement::Address && self.pass.relocation.is_high());
        self.pass.relocation.entries.push(here + offset as i32 + to_high_byte);
    }

    pub fn check_relocated_alignment(&mut self, alignment: i32) {
        if self.movement_here() == Movement::Address && !(self.pass.relocation.is_high() && alignment <= 256) {
            self.warn(WarningId::RelocatedAlign, "relocation may undo this alignment");
        }
    }
}
