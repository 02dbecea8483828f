//! rasm's constants, variables, modules and enumerations.

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::symbols::scope::label_extent;
use crate::assemble::symbols::table::{Kind, Taint};
use crate::assemble::{Assembler, Outcome};
use crate::source::WarningId;
use crate::syntax::{Action, Expr, Label, LabelKind, Name, Node};

impl<'a> Assembler<'a> {
    /// EQU. rasm works it out only where it is used, so one that nothing uses may name what does not exist.
    pub(super) fn alias(&mut self, node: &Node<'a>, arguments: &mut Arguments<'a>) -> Outcome {
        let label = self.named_label(node)?;
        self.pass.rasm.needs_version_1 |= !label.is_bare;
        let expression = self.expression(arguments).unwrap_or(&Expr::ZERO);
        self.pass.evaluation.take_later_variable();
        self.pass.report.set_muted(true);
        let value = self.real(expression);
        self.pass.report.set_muted(false);
        let has_later_variable = self.pass.evaluation.take_later_variable();
        let name = self.full_name(label.name);
        if self.pass.count() > 1 && self.pass.evaluation.taint().has(Taint::UNRESOLVED) && !self.symbols.is_used(name) {
            self.pass.evaluation.set_taint(Taint::POSITION);
        } else if self.is_reporting() && !matches!(expression, Expr::Number { .. }) {
            self.report_faults_in(expression);
        }
        // rasm 1.8 lets an EQU hide a label from there on.
        let old = self
            .symbols
            .get(name)
            .meaning
            .filter(|old| old.kind == Kind::Label && self.symbols.is_defined_in_this_pass(name));
        if let Some(old) = old {
            let value = self.parser.arithmetic().whole(value);
            if value != old.value {
                let message =
                    format!("this is also a label, at ${:04X}; from here on the name stands for the EQU", old.value);
                self.warn_at(label_extent(label), WarningId::Trap, message);
            }
            self.pass.rasm.set_alias(name, Expr::Number { value, is_literal: false });
            return Ok(());
        }
        let name = self.define_real(label, Kind::Constant, value);
        if has_later_variable {
            self.pass.rasm.set_alias(name, *expression);
        }
        Ok(())
    }

    /// Evaluates again, for the messages alone.
    fn report_faults_in(&mut self, expression: &Expr) {
        let random = self.pass.rasm.random.clone();
        self.real(expression);
        self.pass.rasm.random = random;
    }

    /// `name = value`
    pub fn set_variable(&mut self, node: &Node<'a>, expression: &Expr<'a>) -> Outcome {
        let label = self.named_label(node)?;
        let value = self.known_real(expression, node.operands_extent());
        let name = self.define_real(label, Kind::Variable, value.unwrap_or(0.0));
        if !self.pass.rasm.undefined.is_empty() {
            self.pass.rasm.undefined.remove(&name);
        }
        value.map(drop)
    }

    fn define_real(&mut self, label: &Label, kind: Kind, value: f64) -> Name {
        let (meaning, value) = self.meaning_of_real(kind, value);
        let name = self.define_label(label, meaning);
        self.annexes.reals.set(name, value);
        name
    }

    /// For a loop's counter, or TICKER's result.
    pub fn set_counter(&mut self, name: Name, value: f64) {
        self.pass.evaluation.set_taint(Taint::NONE);
        self.pass.rasm.undefined.remove(&name);
        self.define_real(&Label { name, kind: LabelKind::Aside, length: 0, is_bare: false }, Kind::Variable, value);
    }

    pub(super) fn let_variable(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let assignment = self.parser.statement(arguments.ahead(), true);
        if !matches!(assignment.plain_action(), Action::Variable(_)) {
            return Err(self.expected(arguments, "an assignment such as `count=1`"));
        }
        arguments.rest();
        self.pass.stack.replace_node(assignment);
        self.execute(assignment)
    }

    pub(super) fn undef(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let name = self.free_name(arguments, "the name of a variable")?;
        if self.symbols.get(name).meaning.is_some_and(|meaning| meaning.kind == Kind::Variable) {
            self.pass.rasm.undefined.insert(name);
        }
        Ok(())
    }

    /// IFDEF
    pub fn is_defined_so_far(&mut self, arguments: &mut Arguments<'a>) -> Outcome<bool> {
        let written = self.free_name(arguments, "a name")?;
        if self.options.syntax.dialect == crate::syntax::Dialect::Pasmo {
            // The same as `IF DEFINED name`.
            if !arguments.is_empty() {
                return Err(self.error("IFDEF and IFNDEF take one name"));
            }
            let name = self.name_so_far(written);
            return Ok(self.symbols.is_defined_in_this_pass(name));
        }
        if !arguments.is_empty() {
            arguments.rest();
            self.warn_at(
                arguments.last(),
                WarningId::Ignored,
                "rasm takes this for part of the name, which is then never defined",
            );
            return Ok(false);
        }
        let name = self.name_so_far(written);
        let is_predefined = ["pi", "assembler_rasm", "rasm_version"]
            .iter()
            .any(|known| self.parser.names.display(written).eq_ignore_ascii_case(known));
        let is_symbol = self.symbols.is_defined_in_this_pass(name) && !self.pass.rasm.undefined.contains(&name);
        Ok(is_symbol || is_predefined || self.pass.macros.get(written).is_some())
    }

    /// IFUSED
    pub fn is_used_so_far(&mut self, arguments: &mut Arguments<'a>) -> Outcome<bool> {
        let written = self.free_name(arguments, "a name")?;
        let name = self.name_so_far(written);
        Ok(self.pass.rasm.used.get(name.index()) == Some(&true))
    }

    pub(super) fn rasm_module(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let is_closed = arguments.is_empty() || arguments.keyword("off");
        let name = if is_closed { None } else { Some(self.name(arguments, "the module's name")?) };
        self.set_free_module(name);
        Ok(())
    }

    /// `ENUM [prefix[,first[,step]]]`, and then names up to MEND, each perhaps with `= value`.
    pub(super) fn enumeration(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let body = self.take_body("this ENUM has no MEND")?;
        let prefix = if arguments.is_empty() { Vec::new() } else { [self.name(arguments, "a prefix")?, b"_"].concat() };
        let mut next = self.next_known_value(arguments)?.unwrap_or(0);
        let step = self.next_known_value(arguments)?.unwrap_or(1);
        self.finish(arguments)?;
        self.pass.stack.go_to(body.start);
        let mut define = |assembler: &mut Self| -> Outcome {
            let node = assembler.fetch()?;
            match node.plain_action() {
                Action::Variable(value) => {
                    let value = assembler.known_real(value, node.operands_extent())?;
                    next = assembler.parser.arithmetic().whole(value);
                }
                Action::None => assembler.pass.evaluation.set_taint(Taint::NONE),
                _ => return Err(assembler.error("an ENUM holds only names, each perhaps with `= value`")),
            }
            if let Some(label) = node.label {
                let name =
                    assembler.parser.names.intern_copy(&[&prefix, assembler.parser.names.text(label.name)].concat());
                assembler.define_real(&Label { name, ..*label }, Kind::Constant, next.into());
                next = next.wrapping_add(step);
            }
            Ok(())
        };
        let outcome = body.clone().try_for_each(|_| define(self));
        self.trace_passed(body.start..body.end + 1, false);
        self.pass.stack.go_to(body.end + 1);
        outcome
    }

    /// NOEXPORT and ENOEXPORT, for the names that follow them or else for all that are defined from here on.
    pub(super) fn switch_export(&mut self, is_exported: bool, arguments: &mut Arguments<'a>) -> Outcome {
        if arguments.is_empty() {
            self.pass.exports.is_off = !is_exported;
            return Ok(());
        }
        self.for_each_name(arguments, |assembler, written| {
            let name = assembler.name_so_far(written);
            assembler.pass.exports.set_hidden(name, !is_exported);
            Ok(())
        })
    }

    /// `LABEL EXPORT|NOEXPORT|GLOBAL|LOCAL [names]`. The last two concern only a snapshot's debugger.
    pub(super) fn label_options(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let options = [("export", Some(true)), ("noexport", Some(false)), ("global", None), ("local", None)];
        let option =
            arguments.choice(&options).ok_or_else(|| self.expected(arguments, "EXPORT, NOEXPORT, GLOBAL or LOCAL"))?;
        arguments.comma();
        match option {
            Some(is_exported) => self.switch_export(is_exported, arguments),
            None => {
                arguments.rest();
                Ok(())
            }
        }
    }
}
