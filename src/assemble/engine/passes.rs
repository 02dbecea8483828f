//! Decides how many passes a source needs.
//!
//! A pass must guess whatever it reads before that is defined, and it takes the last pass's answer. If every guess
//! proves right, another pass would do exactly the same, so this one is final. Only a source that can tell the passes
//! apart, through Lua for instance, is given sjasmplus's three regardless.

use crate::assemble::emit::emitter::Jump;
use crate::assemble::{Assembler, Source, Stop, limits};
use crate::source::{Diagnostic, Span};
use crate::syntax::{Name, Product};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Plan {
    /// A source that tells passes apart gets three, as it expects.
    ThreePasses,
    /// If three were too few, pass 2 is repeated.
    UntilSettled,
}

impl Assembler<'_> {
    /// Returns false if the source must be assembled afresh with the other plan.
    pub fn run_passes(&mut self, sources: &[Source], plan: Plan) -> bool {
        let mut number = 1;
        let mut idle_passes = 0;
        let mut most_resolved = 0;
        let mut first_symbols = None;
        self.pass.is_observed = !self.options.takes_shortcuts && self.rules.stops_after_three_passes;
        loop {
            if self.run_pass(sources, number) == Err(Stop::Build) {
                self.pass.signs.was_stopped = true;
                return true;
            }
            let wrong = self.symbols.end_pass(!self.rules.keeps_stale_labels);
            let is_settled = wrong.is_empty() && !self.pass.is_unsettled;
            let is_forced = self.pass.wants_another || !self.options.takes_shortcuts && self.pass.count() < 3;
            let is_last_allowed = number == 3 && (self.rules.stops_after_three_passes || self.pass.is_observed);
            if is_last_allowed && !is_settled && !self.rules.stops_after_three_passes && plan == Plan::ThreePasses {
                return false;
            }
            let resolved = self.symbols.resolved_count();
            // Each link of a chain of EQUs takes a pass. A source that makes up new labels must not go on for ever.
            let links = *first_symbols.get_or_insert(self.symbols.defined_count());
            let may_go_on = (self.pass.count() as usize) < links.clamp(1000, limits::ALL_PASSES);
            idle_passes = if resolved > most_resolved && may_go_on { 0 } else { idle_passes + 1 };
            most_resolved = most_resolved.max(resolved);
            let is_hopeless = idle_passes >= limits::PASSES && !is_settled;
            let is_cut_short = self.stops_after_two_passes() && self.pass.count() >= 2 && !is_settled;
            if is_last_allowed || is_hopeless || is_cut_short || is_settled && !self.pass.is_tentative() && !is_forced {
                self.pass.mark_last();
                self.report_unsettled(&wrong, is_settled);
                return true;
            }
            if self.pass.count() == 3 && !is_settled {
                self.note_late_labels(&wrong);
            }
            number = if plan == Plan::UntilSettled && !is_settled { 2 } else { (number + 1).min(3) };
        }
    }

    /// GENERATE may need more passes, and a source that has it cannot be compared with pasmo's result anyway.
    fn stops_after_two_passes(&self) -> bool {
        self.rules.stops_after_two_passes && !self.pass.has_had_guest
    }

    fn run_pass(&mut self, sources: &[Source], number: i32) -> Result<(), Stop> {
        self.pass.advance(&self.arenas.nodes, self.options, number);
        self.symbols.begin_pass(self.pass.count());
        self.outputs.drop_files_of_last_pass();
        if !self.options.takes_shortcuts {
            self.parse_cache.forget_instances();
        }
        self.parser.set_charset(None);
        self.parser.set_syntax(self.options.syntax);
        self.define_initial_names();
        // In SLD, a device that the target implies stands at the start of the main source.
        if let Some(main) = sources.first() {
            self.instance_of(main)?;
            self.select_global_device();
        }
        if self.options.origin != 0 {
            self.pass.emitter.set_address(self.options.origin.into(), Jump::Fixed);
        }
        let has_spaces = self.rules.product == Product::Spaces;
        if has_spaces {
            self.begin_spaces();
        }
        for source in sources {
            match self.run_source(source) {
                Err(Stop::Pass) => break,
                Err(Stop::Build) => return Err(Stop::Build),
                _ => {}
            }
        }
        self.pass.stack.unwind();
        self.pass.mark_unsettled_if(self.symbols.temporaries_moved());
        self.end_modules();
        self.end_sizes();
        self.end_relocation();
        self.end_image();
        self.refuse_open_procs();
        if has_spaces {
            self.end_rasm_pass();
        }
        self.end_contracts();
        let _reported = self.end_saves();
        self.close_output();
        self.end_layout();
        self.require_lines_for_guessed_entry();
        Ok(())
    }

    fn report_unsettled(&mut self, wrong: &[Name], is_settled: bool) {
        if !is_settled {
            let subject = if wrong.is_empty() { "the layout".into() } else { self.list_of(wrong) };
            let diagnostic = if self.rules.stops_after_three_passes || self.stops_after_two_passes() {
                let passes = if self.rules.stops_after_two_passes { "two" } else { "three" };
                let warning =
                    Diagnostic::warning(format!("{subject} did not settle in {passes} passes, so the code is wrong"));
                warning.with_help("the default dialect repeats passes until labels settle")
            } else {
                let error = Diagnostic::error(format!("{subject} never settled: each pass gives a different result"));
                error.with_help("a size or a condition depends on a label that it moves or defines")
            };
            self.report_about(diagnostic, wrong);
        }
        let circular = self.symbols.unresolved();
        if !circular.is_empty() && self.pass.report.error_count() == 0 && is_settled {
            let message = format!("the definition of {} is circular", self.list_of(&circular));
            let diagnostic = if self.rules.allows_circular_definitions {
                Diagnostic::warning(message)
            } else {
                Diagnostic::error(message)
            };
            self.report_about(diagnostic, &circular);
        }
    }

    fn note_late_labels(&mut self, wrong: &[Name]) {
        for span in self.spans_of(wrong) {
            self.pass
                .report
                .note_lasting_difference(span, "sjasmplus stops after three passes, before this label settles");
        }
    }

    fn report_about(&mut self, mut diagnostic: Diagnostic, names: &[Name]) {
        let mut spans = self.spans_of(names).into_iter();
        diagnostic.span =
            spans.next().or_else(|| self.sources.iter().next().map(|(file, _)| Span { file, start: 0, end: 0 }));
        let diagnostic = spans.fold(diagnostic, |diagnostic, span| diagnostic.with_related(span, "and this"));
        self.add_diagnostic(diagnostic);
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
