//! The value of an expression.
//!
//! Invariant: evaluation always gives a value. A fault is reported and counts as 0, so that the layout, and with it
//! every later message, stays right.

mod free_form;
mod functions;

use super::table::{Kind, Meaning, Taint};
use crate::assemble::diagnostics::report::ValueFault;
use crate::assemble::{Arenas, Assembler, Options, Sealed};
use crate::program::{Address, Binary, Program, truth};
use crate::source::{Diagnostic, MemoryFiles};
use crate::syntax::{Arithmetic, Expr, Name, Query, Reference, Width};

/// Evaluates an expression given outside any source, such as on the command line, over a program's symbols.
pub fn evaluate(expression: &str, program: &Program) -> Result<i32, Box<Diagnostic>> {
    let arenas = Arenas::default();
    let options = Options::for_names_of(program);
    let files = MemoryFiles::default();
    let mut host = Sealed;
    let mut assembler = Assembler::new(&arenas, &options, &files, &mut host);
    assembler.adopt(program);
    assembler.evaluate_alone(expression)
}

#[derive(Default)]
pub struct Evaluation {
    /// Gathered over the last expression.
    taint: Taint,
    /// Added to each relocatable address, in the second look that relocation takes at an expression.
    shift: i32,
    /// The expression is no part of the program, so its labels do not count as used.
    is_aside: bool,
    /// The last label that EXIST did not find.
    missing: Option<Name>,
    /// The value is needed at once, so in rasm it sees only what is defined above.
    is_immediate: bool,
    /// A variable was read before it was first set.
    has_later_variable: bool,
    /// How many bytes of a list of data come before the item.
    pub item_offset: i32,
}

impl Evaluation {
    /// For expressions that are no part of the program, so that their labels do not count as used.
    pub fn aside() -> Self {
        Self { is_aside: true, ..Self::default() }
    }

    /// What the last value was worked out from.
    #[inline]
    pub fn taint(&self) -> Taint {
        self.taint
    }

    /// For a value that did not come from the last expression.
    #[inline]
    pub fn set_taint(&mut self, taint: Taint) {
        self.taint = taint;
    }

    pub fn is_immediate(&self) -> bool {
        self.is_immediate
    }

    /// Whether a variable has been read before it was first set, since this was last asked.
    pub fn take_later_variable(&mut self) -> bool {
        std::mem::take(&mut self.has_later_variable)
    }

    /// The last label that EXIST did not find.
    pub fn take_missing(&mut self) -> Option<Name> {
        self.missing.take()
    }
}

impl<'a> Assembler<'a> {
    #[inline]
    pub fn evaluate(&mut self, expression: &Expr) -> i32 {
        if self.parser.arithmetic() != Arithmetic::Signed32 {
            return self.rounded(expression);
        }
        self.pass.evaluation.taint = Taint::NONE;
        self.value_of(expression)
    }

    #[inline(never)]
    fn rounded(&mut self, expression: &Expr) -> i32 {
        let value = self.real(expression);
        self.parser.arithmetic().whole(value)
    }

    #[inline]
    fn value_of(&mut self, expression: &Expr) -> i32 {
        match *expression {
            Expr::Number { value, .. } => value,
            Expr::Label(reference) => self.meaning(reference).map_or(0, |meaning| self.shifted(meaning)),
            _ => self.value_of_tree(expression),
        }
    }

    fn value_of_tree(&mut self, expression: &Expr) -> i32 {
        match *expression {
            Expr::Binary(operator, [left, right]) => {
                let left = self.value_of(left);
                let right = self.value_of(right);
                if operator == Binary::Pair {
                    self.check_pair([left, right]);
                }
                operator.apply(left, right).unwrap_or_else(|| {
                    self.error_in_operands("division by zero");
                    0
                })
            }
            Expr::Unrelocated(operand) => self.unshifted(operand),
            Expr::Unary(operator, operand) => operator.apply(self.value_of(operand)),
            Expr::Query(query, Reference { name: Name::NONE, .. }) => self.about_here(query),
            Expr::Query(query, reference) => self.about_label(query, reference),
            Expr::Temporary { number, forward } => self.temporary(number, forward),
            Expr::Peek(width, address) => {
                let address = self.unshifted(address);
                self.peek(width, address)
            }
            Expr::Number { .. } | Expr::Label(_) => self.value_of(expression),
            Expr::Real(_) | Expr::Text(_) | Expr::Call(..) => self.rounded(expression),
        }
    }

    /// The value with every relocatable address moved by `shift`. Faults are not reported a second time.
    pub fn evaluate_shifted(&mut self, expression: &Expr, shift: i32) -> i32 {
        self.pass.evaluation.shift = shift;
        self.pass.report.set_muted(true);
        let value = self.evaluate(expression);
        self.pass.evaluation.shift = 0;
        self.pass.report.set_muted(false);
        value
    }

    fn unshifted(&mut self, expression: &Expr) -> i32 {
        let shift = std::mem::take(&mut self.pass.evaluation.shift);
        let value = self.value_of(expression);
        self.pass.evaluation.shift = shift;
        value
    }

    #[inline]
    fn shifted(&self, meaning: Meaning) -> i32 {
        meaning.value.wrapping_add(meaning.relocation.of(self.pass.evaluation.shift))
    }

    /// Labels that `work` reads do not count for IFUSED. sjasmplus reads some arguments only in its last pass, too late for that.
    pub fn without_using_labels<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.pass.evaluation.is_aside, true);
        let result = work(self);
        self.pass.evaluation.is_aside = outer;
        result
    }

    #[inline]
    fn meaning(&mut self, reference: Reference) -> Option<Meaning> {
        let name = self.resolve(reference.name);
        self.meaning_of(name, reference)
    }

    /// `name` is what the reference resolves to.
    #[inline]
    fn meaning_of(&mut self, name: Name, reference: Reference) -> Option<Meaning> {
        let (meaning, is_guess) = self.symbols.read(name);
        if self.pass.trace.records_reads() {
            self.index_use(name, reference.name);
            if let Some(meaning) = meaning {
                self.trace_reference(meaning);
            }
        }
        self.symbols.mark_used_if(name, !self.pass.evaluation.is_aside);
        if is_guess {
            self.pass.evaluation.taint.add(Taint::GUESS);
        }
        match meaning {
            Some(meaning) => self.pass.evaluation.taint.add(meaning.taint),
            None if self.lacks_value() => self.report_undefined(reference),
            None => {}
        }
        meaning
    }

    /// Notes that a label has no value, and tells whether that is worth a message.
    #[inline]
    fn lacks_value(&mut self) -> bool {
        self.pass.evaluation.taint.add(Taint::UNRESOLVED);
        if self.pass.count() == 1 {
            self.pass.mark_tentative();
        }
        !self.pass.is_tentative()
    }

    fn temporary(&mut self, number: i32, forward: bool) -> i32 {
        self.pass.evaluation.taint.add(Taint::POSITION);
        if let Some(meaning) = self.symbols.temporary(number, forward) {
            if self.pass.trace.records_reads() {
                self.trace_reference(meaning);
            }
            return self.shifted(meaning);
        }
        if self.lacks_value() {
            let side = if forward { "after" } else { "before" };
            let error = Diagnostic::error(format!("there is no temporary label `{number}` {side} this"));
            self.report_root_cause(self.pass.stack.current().node.operands_extent(), error);
        }
        0
    }

    #[inline]
    fn about_here(&mut self, query: Query) -> i32 {
        self.pass.evaluation.taint.add(Taint::POSITION);
        if query == Query::Address {
            if self.pass.trace.records_reads() {
                self.trace_reference(self.meaning_here(Kind::LocalLabel));
            }
            return self.pass.emitter.address().wrapping_add(self.movement_here().of(self.pass.evaluation.shift));
        }
        if query != Query::Page && !self.pass.emitter.is_displaced() {
            self.error_in_operands("`$$$` and `$$$$` have a meaning only between DISP and ENT");
        }
        match query {
            Query::Page if self.need_device_for("the number of a page") => self.pass.emitter.current_page().into(),
            Query::StoredPage if !self.pass.emitter.has_device() => -1,
            Query::StoredPage => self.pass.emitter.page_at(self.pass.emitter.stored_address()).into(),
            _ => self.pass.emitter.stored_address(),
        }
    }

    fn about_label(&mut self, query: Query, reference: Reference) -> i32 {
        if query == Query::Exists {
            let name = self.resolve(reference.name);
            self.index_use(name, reference.name);
            let exists = if self.symbols.get(name).is_fallback {
                self.symbols.is_defined_in_this_pass(name)
            } else {
                self.exists(name)
            };
            self.pass.evaluation.missing = (!exists).then_some(name).or(self.pass.evaluation.missing);
            return truth(exists);
        }
        if query == Query::Page {
            self.need_device_for("the number of a page");
        }
        if query == Query::Size {
            let name = self.resolve(reference.name);
            let size = self.size_of(name);
            return self.meaning(reference).map_or(0, |_| size);
        }
        self.meaning(reference).map_or(0, |meaning| match query {
            Query::Page => meaning.page.into(),
            Query::StoredPage => meaning.stored_page.into(),
            Query::StoredAddress => meaning.stored_address,
            _ => meaning.value,
        })
    }

    pub fn peek(&mut self, width: Width, address: i32) -> i32 {
        self.pass.evaluation.taint.add(Taint::POSITION);
        if !self.need_device_for("reading memory") {
            return 0;
        }
        // sjasmplus stores nothing before its last pass.
        if self.rules.memory_is_empty_before_last_pass {
            self.pass.observe();
            if self.pass.number() < 3 {
                return 0;
            }
        }
        if !(0..=0x10000 - width as i32).contains(&address) {
            let error = Diagnostic::error(format!("cannot read memory at {address}: addresses go from 0 to 65535"));
            self.report_value(ValueFault::OutOfRange, self.pass.stack.current().node.operands_extent(), error);
            return 0;
        }
        let memory = self.pass.emitter.memory();
        (0..width as u16).map(|at| i32::from(memory.read(Address(address as u16 + at))) << (8 * at)).sum()
    }

    fn need_device_for(&mut self, what: &str) -> bool {
        if !self.pass.emitter.has_device() {
            self.error_in_operands(format!("{what} needs a DEVICE"));
        }
        self.pass.emitter.has_device()
    }

    fn check_pair(&mut self, bytes: [i32; 2]) {
        if let Some(value) = bytes.into_iter().find(|&value| !Width::Byte.holds(value)) {
            self.truncated(value, false, Width::Byte, self.pass.stack.current().node.operands_extent());
        }
    }

    /// Evaluates text that is part of no statement, and returns its first error instead of reporting it.
    pub fn evaluate_alone(&mut self, text: &str) -> Result<i32, Box<Diagnostic>> {
        self.with_own_expressions(|assembler| assembler.evaluate_alone_with(text, Self::evaluate))
    }

    pub fn evaluate_alone_with<T: Default>(
        &mut self,
        text: &str,
        evaluate: impl FnOnce(&mut Self, &Expr) -> T,
    ) -> Result<T, Box<Diagnostic>> {
        let text = self.arenas.nodes.alloc_slice_copy(text.as_bytes());
        let outer = std::mem::take(&mut self.pass.report);
        let value = self.with_text(text, |assembler, arguments| {
            let expression = assembler.expression(arguments)?;
            let value = evaluate(assembler, expression);
            assembler.finish(arguments).map(|()| value)
        });
        let report = std::mem::replace(&mut self.pass.report, outer);
        match self.diagnostics_of(report).into_iter().find(Diagnostic::is_error) {
            Some(error) => Err(Box::new(Diagnostic { span: None, related: Vec::new(), ..error })),
            None => Ok(value.unwrap_or_default()),
        }
    }

    pub(in crate::assemble) fn adopt(&mut self, program: &Program) {
        // In a first pass, a label that is not defined would be no error yet.
        for number in 1..=2 {
            self.pass.advance(&self.arenas.nodes, self.options, number);
        }
        self.symbols.begin_pass(self.pass.count());
        self.pass.emitter.adopt(program.memory.clone(), None);
        for symbol in &program.symbols {
            let page = symbol.page.map_or(self.pass.emitter.page_at(symbol.value), |page| page.0 as i16);
            // Only a label's page is one that a contract may rest on.
            let kind = if symbol.page.is_some() { Kind::Label } else { Kind::PagedConstant };
            let meaning =
                Meaning { value: symbol.value, stored_address: symbol.value, page, ..self.meaning_here(kind) };
            let name = self.parser.names.intern_copy(symbol.name.as_bytes());
            let _repeated = self.symbols.define(name, meaning, Default::default());
        }
    }
}
