//! The value of an expression in rasm's and pasmo's arithmetic.
//!
//! Invariant: as in the other dialects, a fault is reported and counts as 0.

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::emit::relocation::Movement;
use crate::assemble::symbols::table::{Kind, Meaning, Taint};
use crate::assemble::{Assembler, Outcome};
use crate::program::Binary;
use crate::source::{Diagnostic, Span};
use crate::syntax::{Arithmetic, Expr, Extent, Function, Name, Query, Reference};

/// As rasm has it. Its sines differ from the true ones in the ninth digit, which decides how a half is rounded.
pub const PI: f64 = 3.141_592_654_5;

impl<'a> Assembler<'a> {
    /// For a value that is stored, where rasm reads a variable to six decimal places.
    pub fn real(&mut self, expression: &Expr) -> f64 {
        self.pass.evaluation.taint = Taint::NONE;
        self.real_of(expression)
    }

    /// For a value that is needed at once.
    pub fn exact_real(&mut self, expression: &Expr) -> f64 {
        let outer = std::mem::replace(&mut self.pass.evaluation.is_immediate, true);
        let value = self.real(expression);
        self.pass.evaluation.is_immediate = outer;
        value
    }

    /// For a value that may use only what is defined above.
    pub fn known_real(&mut self, expression: &Expr, extent: Extent) -> Outcome<f64> {
        let value = self.exact_real(expression);
        if !self.pass.evaluation.taint.has(Taint::GUESS) {
            return Ok(value);
        }
        let error = Diagnostic::error("this value is needed here, but it uses a name that is defined further on");
        Err(self.report_at(extent, error.with_help("move that definition up")))
    }

    pub fn known_value(&mut self, arguments: &mut Arguments<'a>) -> Outcome<i32> {
        let expression = self.expression(arguments)?;
        let value = self.known_real(expression, arguments.last())?;
        Ok(self.parser.arithmetic().whole(value))
    }

    /// `what` names the value in the message, as in "the bank".
    pub fn known_value_in(
        &mut self,
        arguments: &mut Arguments<'a>,
        range: std::ops::RangeInclusive<i32>,
        what: &str,
    ) -> Outcome<i32> {
        let value = self.known_value(arguments)?;
        self.check_range(value, range, what, arguments.last())
    }

    /// The value after a comma, if there is a comma.
    pub fn next_known_value(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Option<i32>> {
        arguments.comma().then(|| self.known_value(arguments)).transpose()
    }

    pub fn real_of(&mut self, expression: &Expr) -> f64 {
        let arithmetic = self.parser.arithmetic();
        match *expression {
            Expr::Number { value, .. } => value.into(),
            Expr::Real(index) => self.parser.constants.reals[index as usize],
            Expr::Label(reference) => self.real_of_name(reference),
            Expr::Unary(operator, operand) => arithmetic.unary(operator, self.real_of(operand)),
            Expr::Binary(operator, [left, right]) => {
                let left = self.real_of(left);
                let is_decided = matches!((operator, left == 0.0), (Binary::And, true) | (Binary::Or, false));
                let right = if is_decided && arithmetic == Arithmetic::Unsigned16 { 0.0 } else { self.real_of(right) };
                arithmetic.binary(operator, left, right).unwrap_or_else(|| self.no_value("division by zero"))
            }
            Expr::Call(Function::Choose, &[condition, first, second]) => {
                let chosen = if self.real_of(condition) != 0.0 { first } else { second };
                self.real_of(chosen)
            }
            Expr::Call(function, arguments) => self.call_function(function, arguments),
            Expr::Query(query, reference) => self.real_of_query(query, reference),
            Expr::Text(_) => self.no_value("this text cannot be calculated with"),
            Expr::Temporary { .. } | Expr::Peek(..) | Expr::Unrelocated(_) => self.value_of_tree(expression).into(),
        }
    }

    pub fn no_value(&mut self, message: impl Into<String>) -> f64 {
        self.error_in_operands(message);
        0.0
    }

    fn real_of_name(&mut self, reference: Reference) -> f64 {
        let name = self.resolve(reference.name);
        let (meaning, is_guess) = self.symbols.read(name);
        let is_real = self.parser.arithmetic() != Arithmetic::Unsigned16;
        if is_real
            && meaning.is_none()
            && let Some(value) = self.predefined_real(reference.name)
        {
            return value;
        }
        if is_real && !self.pass.evaluation.is_aside {
            self.pass.rasm.mark_used(name);
        }
        let Some(Meaning { kind, value, .. }) = self.meaning_of(name, reference) else { return 0.0 };
        if kind == Kind::Variable && is_guess {
            self.pass.evaluation.has_later_variable = true;
            if self.rules.refuses_later_variables {
                self.report_undefined(reference);
            }
        }
        if let Some(alias) = self.pass.rasm.take_alias(name) {
            let value = self.real_of(&alias);
            self.pass.rasm.set_alias(name, alias);
            return value;
        }
        if !is_real || !matches!(kind, Kind::Constant | Kind::Variable) {
            return value.into();
        }
        // A guest's constants and variables have no fraction.
        match self.annexes.reals.read(name, is_guess).filter(|&real| self.parser.arithmetic().whole(real) == value) {
            Some(real) if kind == Kind::Variable => self.as_variable(real),
            Some(real) => real,
            None => value.into(),
        }
    }

    fn as_variable(&self, value: f64) -> f64 {
        if self.pass.evaluation.is_immediate { value } else { (value * 1e6).round() / 1e6 }
    }

    /// What a name stands for in rasm while the source does not define it. `FFh` is among them.
    pub fn predefined_real(&self, written: Name) -> Option<f64> {
        let text = self.parser.names.text(written);
        let is = |name: &str| text.eq_ignore_ascii_case(name.as_bytes());
        match text {
            _ if is("pi") => Some(self.as_variable(PI)),
            _ if is("assembler_rasm") => Some(1.0),
            _ if is("rasm_version") => Some(3.27),
            _ if is("synchro") => Some(256.0),
            _ if is("repeat_counter") => self.innermost_round(false).map(|round| f64::from(round + 1)),
            _ if is("while_counter") => self.innermost_round(true).map(|round| f64::from(round + 1)),
            [digits @ .., b'h' | b'H'] => u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok().map(f64::from),
            _ => None,
        }
    }

    fn real_of_query(&mut self, query: Query, reference: Reference) -> f64 {
        let moves = self.rules.dollar_moves_in_lists && !self.options.syntax.fixed_dollar;
        let offset = if moves { self.pass.evaluation.item_offset } else { 0 };
        let name = if reference.name == Name::NONE { Name::NONE } else { self.resolve(reference.name) };
        let is_guess = !self.symbols.is_defined_in_this_pass(name);
        let bank = match query {
            Query::Address => return (self.about_here(query) + offset).into(),
            Query::StoredAddress => {
                self.pass.evaluation.taint.add(Taint::POSITION);
                return (self.pass.emitter.stored_address() + offset).into();
            }
            Query::Exists => return self.parser.arithmetic().truth(!is_guess),
            _ if name != Name::NONE && self.meaning_of(name, reference).is_none() => return 0.0,
            Query::Size => {
                let size = self.annexes.sizes.read(name, is_guess).map(f64::from);
                return size.unwrap_or_else(|| self.no_value("`{sizeof}` takes a structure, a field or an instance"));
            }
            _ if name == Name::NONE => self.pass.spaces.bank_at(self.pass.emitter.stored_address()),
            _ => self.annexes.banks.read(name, is_guess).unwrap_or(0),
        };
        // The first 64K needs no paging. After each further 512K, the port goes down by one.
        let extra_set = (i32::from(bank) / 4 - 1).max(0);
        let command = 0x7FC0 + extra_set % 8 * 8 - extra_set / 8 * 0x100;
        f64::from(match query {
            Query::Bank => bank.into(),
            _ if bank < 4 => command,
            Query::BankCommand => command + 4 + i32::from(bank) % 4,
            _ => command + 2,
        })
    }

    /// The meaning of a constant or variable with the value that was evaluated last, whose fraction is kept too.
    pub fn meaning_of_real(&mut self, kind: Kind, value: f64) -> (Meaning, f64) {
        let arithmetic = self.parser.arithmetic();
        let whole = arithmetic.whole(value);
        let kept = if arithmetic == Arithmetic::Real && value.is_finite() { value } else { whole.into() };
        (self.meaning_of_value(kind, arithmetic.whole(kept), Movement::Fixed), kept)
    }

    /// A symbol that no statement defines: a variable in rasm, and a constant in pasmo.
    pub fn define_from_outside(&mut self, name: Name, value: f64) {
        let kind = if self.rules.refuses_later_variables { Kind::Constant } else { Kind::Variable };
        let (meaning, value) = self.meaning_of_real(kind, value);
        self.annexes.reals.set(name, value);
        let _repeated = self.symbols.define(name, meaning, Span::default());
    }
}
