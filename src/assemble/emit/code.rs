//! Emits instructions, storing the values that parsing left open.

use crate::assemble::diagnostics::report::ValueFault;
use crate::assemble::{Assembler, Outcome};
use crate::isa::{self, Operand};
use crate::source::{Diagnostic, WarningId};
use crate::syntax::{Expr, Field, Operation, Width};

impl Assembler<'_> {
    #[inline]
    pub fn emit_instruction(&mut self, bytes: [u8; 4], length: u8) -> Outcome {
        if self.pass.trace.records_bytes() {
            self.trace_bytes(length.into(), true);
        }
        self.pass.emitter.write_instruction(bytes, length);
        Ok(())
    }

    #[inline]
    pub fn patched_instruction(
        &mut self,
        mut bytes: [u8; 4],
        length: u8,
        field: Field,
        at: u8,
        value: &Expr,
    ) -> Outcome {
        let value = self.field_value(field, at, length, value, &bytes);
        field.store(value, &mut bytes, at);
        self.emit_instruction(bytes, length)
    }

    pub fn operation(&mut self, operation: &Operation) -> Outcome {
        let mut form = operation.form;
        let values = || operation.values.iter().enumerate().filter_map(|(index, value)| Some((index, value.as_ref()?)));
        if let Some((index, selector)) = values().find(|&(index, _)| form.operands[index] == Operand::Const(0)) {
            let value = self.evaluate(selector);
            form =
                Operation::with_selector(form, index, value).unwrap_or_else(|| self.bad_selector(form, index, value));
        }
        let mut bytes = form.template();
        for (index, value) in values() {
            if let Some((field, at)) = Field::of(form.operands[index]).zip(form.field(index)) {
                field.store(self.field_value(field, at, form.length(), value, &bytes), &mut bytes, at);
            }
        }
        self.emit_instruction(bytes, form.length())
    }

    #[inline]
    fn field_value(&mut self, field: Field, at: u8, length: u8, expression: &Expr, bytes: &[u8; 4]) -> i32 {
        let mut value = self.evaluate(expression);
        if self.pass.relocation.is_in_use() {
            self.relocate_field(field, at.into(), expression, value);
        }
        if field == Field::Relative {
            value = value.wrapping_sub(self.pass.emitter.address().wrapping_add(length.into()));
        }
        if (!field.holds(value) || field == Field::Address && value & !0xFF == 0) && self.is_reporting() {
            self.report_field(field, value, expression, bytes);
        }
        value
    }

    #[cold]
    fn report_field(&mut self, field: Field, value: i32, expression: &Expr, bytes: &[u8; 4]) {
        let extent = self.pass.stack.current().node.operands_extent();
        let is_literal = expression.is_literal();
        match field {
            Field::Relative => {
                let (excess, side) =
                    if value < 0 { (-128 - i64::from(value), "back") } else { (i64::from(value) - 127, "ahead") };
                let error = Diagnostic::error(format!(
                    "the target is {excess} byte{} too far {side}",
                    if excess == 1 { "" } else { "s" }
                ));
                let is_djnz = isa::decode(bytes, isa::Cpu::Z80).form.mnemonic == isa::Mnemonic::Djnz;
                let instead = if is_djnz { "`dec b : jp nz,...`" } else { "JP" };
                self.report_value(
                    ValueFault::JumpDistance,
                    extent,
                    error.with_help(format!(
                        "the offset is {value} and can be from -128 to 127; {instead} reaches any address"
                    )),
                );
            }
            Field::Displacement if self.rules.unsigned_displacements && (128..=255).contains(&value) => {
                self.warn_at(
                    extent,
                    WarningId::Truncated,
                    format!("the displacement is {value}, which the CPU takes for {}", value - 256),
                );
            }
            Field::Displacement if self.is_negative_word(value, -128) => {}
            Field::Displacement => drop(self.check_range(value, -128..=127, "the displacement", extent)),
            Field::Address if field.holds(value) => {
                let is_store = isa::decode(bytes, isa::Cpu::Z80).form.operands[0] == Operand::AtWord;
                if !is_store && !extent.of(self.pass.stack.current().node.text).contains(&b'[') {
                    self.warn_at(
                        extent,
                        WarningId::LowRead,
                        format!("this reads memory at address {value}; was the value itself meant?"),
                    );
                }
            }
            Field::Byte => self.truncated(value, is_literal, Width::Byte, extent),
            _ => self.truncated(value, is_literal, Width::Word, extent),
        }
    }

    #[cold]
    fn bad_selector(&mut self, form: &'static isa::Form, index: usize, value: i32) -> &'static isa::Form {
        let allowed = (0..=0x38).filter_map(|value| Operation::with_selector(form, index, value));
        let allowed: Vec<_> = allowed.map(|form| form.operands[index].to_string()).collect();
        let error =
            Diagnostic::error(format!("`{}` cannot take {value}; it takes {}", form.mnemonic, allowed.join(", ")));
        self.report_value(ValueFault::Selector, self.pass.stack.current().node.operands_extent(), error);
        form
    }
}
