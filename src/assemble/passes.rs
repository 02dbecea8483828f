//! Decides how many passes a source needs.
//!
//! A pass must guess whatever it reads before that is defined, and it takes the last pass's answer. If every guess
//! proves right, another pass would do exactly the same, so this one is final. Only a source that can tell the passes
//! apart, through Lua for instance, is given sjasmplus's three regardless.

use super::{Assembler, Source, Stop, limits};
use crate::source::{Diagnostic, Span};
use crate::syntax::Name;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Plan {
    /// A source that tells passes apart gets three, as it expects.
    ThreePasses,
    /// If three were too few, pass 2 is repeated.
    UntilSettled,
}

#[derive(Default)]
pub struct Pass {
    /// How many have begun.
    pub count: u32,
    /// What the source sees as `__PASS__`.
    pub number: i32,
    /// This pass is known not to be the last, so nothing that it reports or saves will be kept.
    pub is_tentative: bool,
    /// Something besides a label was guessed wrongly.
    pub is_unsettled: bool,
    /// Another pass would give better messages.
    pub wants_another: bool,
    /// The source can tell the passes apart.
    is_observed: bool,
}

impl Assembler<'_> {
    /// Returns false if the source must be assembled afresh with the other plan.
    pub(super) fn run_passes(&mut self, sources: &[Source], plan: Plan) -> bool {
        let (mut number, mut idle_passes, mut most_resolved) = (1, 0, 0);
        self.pass.is_observed = !self.options.takes_shortcuts && self.is_sjasmplus();
        loop {
            if self.run_pass(sources, number) == Err(Stop::Build) {
                return true;
            }
            let wrong = self.symbols.end_pass(!self.is_sjasmplus());
            let is_settled = wrong.is_empty() && !self.pass.is_unsettled;
            let is_forced = self.pass.wants_another || !self.options.takes_shortcuts && self.pass.count < 3;
            let is_last_allowed = number == 3 && (self.is_sjasmplus() || self.pass.is_observed);
            if is_last_allowed && !is_settled && !self.is_sjasmplus() && plan == Plan::ThreePasses {
                return false;
            }
            let resolved = self.symbols.grounded_count();
            idle_passes = if resolved > most_resolved && self.pass.count < 1000 { 0 } else { idle_passes + 1 };
            most_resolved = most_resolved.max(resolved);
            let is_hopeless = idle_passes >= limits::PASSES && !is_settled;
            if is_last_allowed || is_hopeless || is_settled && !self.pass.is_tentative && !is_forced {
                self.pass.is_tentative = false;
                self.report_unsettled(&wrong, is_settled);
                return true;
            }
            if self.pass.count == 3 && !is_settled {
                self.note_late_labels(&wrong);
            }
            number = if plan == Plan::UntilSettled && !is_settled { 2 } else { (number + 1).min(3) };
        }
    }

    fn run_pass(&mut self, sources: &[Source], number: i32) -> Result<(), Stop> {
        let is_tentative = self.pass.is_observed && number < 3;
        self.pass = Pass {
            count: self.pass.count + 1,
            number,
            is_tentative,
            is_unsettled: false,
            wants_another: false,
            ..self.pass
        };
        self.report.begin_pass(self.options);
        self.symbols.begin_pass(self.pass.count);
        self.parser.set_syntax(self.options.syntax);
        (self.scope, self.structures, self.saves, self.side_files, self.contracts, self.saved_options) =
            Default::default();
        self.macros.clear();
        self.pads.met.clear();
        self.messages.begin_pass();
        self.outputs.begin_pass();
        self.stack.begin_pass(self.options.takes_shortcuts);
        self.begin_trace();
        self.begin_defines();
        self.begin_relocation();
        self.begin_layout();
        for source in sources {
            match self.run_source(source) {
                Err(Stop::Pass) => break,
                Err(Stop::Build) => return Err(Stop::Build),
                _ => {}
            }
        }
        self.stack.unwind();
        self.end_modules();
        self.end_sizes();
        self.end_relocation();
        self.end_contracts();
        let _reported = self.end_saves();
        self.close_output();
        self.end_layout();
        Ok(())
    }

    /// For what can tell one pass from another.
    pub(super) fn observe_pass(&mut self) {
        self.pass.is_observed = true;
        if self.pass.number < 3 {
            self.give_up_pass();
        }
    }

    /// For when another pass is sure to follow.
    pub(super) fn give_up_pass(&mut self) {
        self.pass.is_tentative = true;
        self.trace.stop();
    }

    fn report_unsettled(&mut self, wrong: &[Name], is_settled: bool) {
        if !is_settled {
            let subject = if wrong.is_empty() { "the layout".into() } else { self.list_of(wrong) };
            let diagnostic = if self.is_sjasmplus() {
                let warning =
                    Diagnostic::warning(format!("{subject} did not settle in three passes, so the code is wrong"));
                warning.with_help("the default dialect repeats passes until labels settle")
            } else {
                let error = Diagnostic::error(format!("{subject} never settled: each pass gives a different result"));
                error.with_help("a size or a condition depends on a label that it moves or defines")
            };
            self.report_about(diagnostic, wrong);
        }
        let circular = self.symbols.ungrounded();
        if !circular.is_empty() && self.report.error_count() == 0 && is_settled {
            let message = format!("the definition of {} is circular", self.list_of(&circular));
            let diagnostic =
                if self.is_sjasmplus() { Diagnostic::warning(message) } else { Diagnostic::error(message) };
            self.report_about(diagnostic, &circular);
        }
    }

    fn note_late_labels(&mut self, wrong: &[Name]) {
        for span in self.spans_of(wrong) {
            self.report.note_lasting_difference(span, "sjasmplus stops after three passes, before this label settles");
        }
    }

    fn report_about(&mut self, mut diagnostic: Diagnostic, names: &[Name]) {
        let mut spans = self.spans_of(names).into_iter();
        diagnostic.span =
            spans.next().or_else(|| self.sources.iter().next().map(|(file, _)| Span { file, start: 0, end: 0 }));
        let diagnostic = spans.fold(diagnostic, |diagnostic, span| diagnostic.with_related(span, "and this"));
        self.report_as_it_is(diagnostic);
    }

    fn spans_of(&self, names: &[Name]) -> Vec<Span> {
        names.iter().filter_map(|&name| self.symbols.get(name).span).take(5).collect()
    }

    fn list_of(&self, names: &[Name]) -> String {
        let shown: Vec<_> =
            names.iter().take(5).map(|&name| format!("`{}`", self.parser.names.display(name))).collect();
        match names.len() - shown.len() {
            0 => shown.join(", "),
            more => format!("{} and {more} more", shown.join(", ")),
        }
    }
}
