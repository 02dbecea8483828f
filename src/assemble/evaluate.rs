//! The value of an expression.
//!
//! Invariant: evaluation always gives a value. A fault is reported and counts as 0, so that the layout, and with it
//! every later message, stays right.

use super::report::Report;
use super::symbols::{Meaning, Taint};
use super::{Arenas, Assembler, Options, Sealed};
use crate::program::{Address, Binary, Program, truth};
use crate::source::{Diagnostic, MemoryFiles};
use crate::syntax::{Expr, Extent, Name, Query, Reference, Width};

/// Evaluates an expression given outside any source, such as on the command line, over a program's symbols.
pub fn evaluate(expression: &str, program: &Program) -> Result<i32, Box<Diagnostic>> {
    let (arenas, options, files, mut host) = (Arenas::default(), Options::default(), MemoryFiles::default(), Sealed);
    let mut assembler = Assembler::new(&arenas, &options, &files, &mut host);
    assembler.adopt(program);
    assembler.evaluate_alone(expression)
}

#[derive(Default)]
pub struct Evaluation {
    /// Gathered over the last expression.
    pub taint: Taint,
    /// Added to each relocatable address, in the second look that relocation takes at an expression.
    pub shift: i32,
    /// The expression is no part of the program, so its labels do not count as used.
    pub is_aside: bool,
    /// The last label that EXIST did not find.
    pub missing: Option<Name>,
}

impl<'a> Assembler<'a> {
    #[inline]
    pub(super) fn evaluate(&mut self, expression: &Expr) -> i32 {
        self.evaluation.taint = Taint::NONE;
        self.value_of(expression)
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
                let (left, right) = (self.value_of(left), self.value_of(right));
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
        }
    }

    fn unshifted(&mut self, expression: &Expr) -> i32 {
        let shift = std::mem::take(&mut self.evaluation.shift);
        let value = self.value_of(expression);
        self.evaluation.shift = shift;
        value
    }

    #[inline]
    fn shifted(&self, meaning: Meaning) -> i32 {
        meaning.value.wrapping_add(meaning.relocation.of(self.evaluation.shift))
    }

    /// For what sjasmplus reads in its last pass only, too late to make a label count as used.
    pub(super) fn without_using_labels<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.evaluation.is_aside, true);
        let result = work(self);
        self.evaluation.is_aside = outer;
        result
    }

    #[inline]
    fn meaning(&mut self, reference: Reference) -> Option<Meaning> {
        let name = self.resolve(reference.name);
        let (meaning, is_guess) = self.symbols.read(name);
        if self.trace.index.is_some() {
            self.index_use(name, reference.name);
        }
        self.symbols.get_mut(name).is_used |= !self.evaluation.is_aside;
        if is_guess {
            self.evaluation.taint.add(Taint::GUESS);
        }
        match meaning {
            Some(meaning) => self.evaluation.taint.add(meaning.taint),
            None if self.lacks_value() => self.report_undefined(reference),
            None => {}
        }
        meaning
    }

    /// Notes that a label has no value, and tells whether that is worth a message.
    #[inline]
    fn lacks_value(&mut self) -> bool {
        self.evaluation.taint.add(Taint::UNGROUNDED);
        if self.pass.count == 1 {
            self.give_up_pass();
        }
        !self.pass.is_tentative
    }

    fn temporary(&mut self, number: i32, forward: bool) -> i32 {
        self.evaluation.taint.add(Taint::POSITION);
        if let Some(meaning) = self.symbols.temporary(number, forward) {
            return self.shifted(meaning);
        }
        if self.lacks_value() {
            let side = if forward { "after" } else { "before" };
            let error = Diagnostic::error(format!("there is no temporary label `{number}` {side} this"));
            self.report_root_cause(self.stack.current.node.operands_extent(), error);
        }
        0
    }

    #[inline]
    fn about_here(&mut self, query: Query) -> i32 {
        self.evaluation.taint.add(Taint::POSITION);
        if query == Query::Address {
            return self.emitter.address().wrapping_add(self.movement_here().of(self.evaluation.shift));
        }
        if query != Query::Page && !self.emitter.is_displaced() {
            self.error_in_operands("`$$$` and `$$$$` have a meaning only between DISP and ENT");
        }
        match query {
            Query::Page if self.need_device_for("the number of a page") => self.emitter.current_page().into(),
            Query::StoredPage if !self.emitter.has_device() => -1,
            Query::StoredPage => self.emitter.page_at(self.emitter.stored_address()).into(),
            _ => self.emitter.stored_address(),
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
            self.evaluation.missing = (!exists).then_some(name).or(self.evaluation.missing);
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

    pub(super) fn peek(&mut self, width: Width, address: i32) -> i32 {
        self.evaluation.taint.add(Taint::POSITION);
        if !self.need_device_for("reading memory") {
            return 0;
        }
        // sjasmplus stores nothing before its last pass.
        if self.is_sjasmplus() {
            self.observe_pass();
            if self.pass.number < 3 {
                return 0;
            }
        }
        if !(0..=0x10000 - width as i32).contains(&address) {
            self.error_in_operands(format!("cannot read memory at {address}: addresses go from 0 to 65535"));
            return 0;
        }
        let memory = self.emitter.memory();
        (0..width as u16).map(|at| i32::from(memory.read(Address(address as u16 + at))) << (8 * at)).sum()
    }

    fn need_device_for(&mut self, what: &str) -> bool {
        if !self.emitter.has_device() {
            self.error_in_operands(format!("{what} needs a DEVICE"));
        }
        self.emitter.has_device()
    }

    fn check_pair(&mut self, bytes: [i32; 2]) {
        if let Some(value) = bytes.into_iter().find(|&value| !Width::Byte.holds(value)) {
            self.truncated(value, false, Width::Byte, self.stack.current.node.operands_extent());
        }
    }

    #[cold]
    fn report_undefined(&mut self, reference: Reference) {
        let error = Diagnostic::error(format!("`{}` is not defined", self.parser.names.display(reference.name)));
        let (length, position) = (self.parser.names.text(reference.name).len() as u32, self.report.diagnostics.len());
        self.report_root_cause(Extent { start: reference.at, end: reference.at + length }, error);
        self.report.undefined.extend((position < self.report.diagnostics.len()).then_some((position, reference.name)));
    }

    /// Ends a report. Only now are near names searched for, which is slow and wasted in a pass that is not the last.
    pub(super) fn diagnostics_of(&self, mut report: Report) -> Vec<Diagnostic> {
        let names = &self.parser.names;
        let known = self.symbols.known().take_while(|_| !report.undefined.is_empty()).map(|name| names.display(name));
        let known = known.filter(|name| !name.contains('>')).collect::<Vec<_>>();
        for &(position, name) in &report.undefined {
            let written = names.display(name);
            // A local label is compared by its last part, wherever it is.
            let wanted = written.trim_start_matches(['.', '@']);
            let same_ending =
                known.iter().find(|name| name.strip_suffix(wanted).is_some_and(|scope| scope.ends_with('.')));
            let last_parts = known
                .iter()
                .filter_map(|name| name.rfind('.').map(|dot| &name[dot + usize::from(!written.starts_with('.'))..]));
            let near = || super::report::nearest(&written, known.iter().map(|name| &**name).chain(last_parts));
            report.diagnostics[position].help = match names.keyword(name).register {
                Some(_) => Some("a register cannot be used here, so its name was taken for a label".into()),
                None => same_ending.map(|name| &**name).or_else(near).map(|near| format!("did you mean `{near}`?")),
            };
        }
        report.into_diagnostics()
    }

    /// Evaluates text that is part of no statement, and returns its first error instead of reporting it.
    pub(super) fn evaluate_alone(&mut self, text: &str) -> Result<i32, Box<Diagnostic>> {
        let text = self.arenas.nodes.alloc_slice_copy(text.as_bytes());
        let outer = std::mem::take(&mut self.report);
        let value = self.with_passing_text(text, |assembler, arguments| {
            let value = assembler.value(arguments)?;
            assembler.finish(arguments).map(|()| value)
        });
        let report = std::mem::replace(&mut self.report, outer);
        match self.diagnostics_of(report).into_iter().find(Diagnostic::is_error) {
            Some(error) => Err(Box::new(Diagnostic { span: None, related: Vec::new(), ..error })),
            None => Ok(value.unwrap_or_default()),
        }
    }

    fn adopt(&mut self, program: &Program) {
        self.pass.count = 2;
        self.symbols.begin_pass(self.pass.count);
        self.emitter.adopt(program.memory.clone());
        for symbol in &program.symbols {
            let page = symbol.page.map_or(self.emitter.page_at(symbol.value), |page| page.0 as i16);
            let meaning = Meaning { value: symbol.value, page, ..self.meaning_here(super::symbols::Kind::Label) };
            let name = self.parser.names.intern_copy(symbol.name.as_bytes());
            let _repeated = self.symbols.define(name, meaning, Default::default());
        }
    }
}
