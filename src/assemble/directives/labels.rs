//! EQU, DEFL and MODULE.

use super::arguments::Arguments;
use crate::assemble::symbols::scope::label_extent;
use crate::assemble::symbols::table::Kind;
use crate::assemble::{Assembler, Outcome};
use crate::source::Diagnostic;
use crate::syntax::{Expr, Label, LabelKind, Node};

impl<'a> Assembler<'a> {
    pub fn equ(&mut self, node: &Node<'a>, arguments: &mut Arguments<'a>) -> Outcome {
        let label = self.named_label(node)?;
        let expression = self.expression(arguments).unwrap_or(&Expr::ZERO);
        let value = self.evaluate(expression);
        let movement = self.movement_of(expression, value);
        let mut meaning = self.meaning_of_value(Kind::Constant, value, movement);
        if let Some(page) = self.next_value(arguments)? {
            meaning.kind = Kind::PagedConstant;
            meaning.page = page as i16;
        }
        let name = self.define_label(label, meaning);
        if self.rules.exist_guards_constant
            && self.pass.stack.conditions().iter().any(|condition| condition.found_missing(name))
        {
            self.symbols.mark_fallback(name);
        }
        Ok(())
    }

    #[inline]
    pub fn assign(&mut self, node: &Node<'a>, expression: &Expr<'a>) -> Outcome {
        let label = self.named_label(node)?;
        let value = self.evaluate(expression);
        let movement = self.movement_of(expression, value);
        self.define_label(label, self.meaning_of_value(Kind::Variable, value, movement));
        Ok(())
    }

    pub fn module(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let written = self.name(arguments, "the module's name")?;
        if written.contains(&b'.') || written.starts_with(b"@") {
            let error = Diagnostic::error("a module's name cannot contain a dot").with_help("nest two modules instead");
            return Err(self.report_at(arguments.last(), error));
        }
        let written = self.parser.names.intern(written);
        self.open_module(written);
        Ok(())
    }

    /// The label of a statement that gives it a value of its own.
    pub fn named_label(&mut self, node: &Node<'a>) -> Outcome<&'a Label> {
        match node.label {
            Some(label) if !matches!(label.kind, LabelKind::Temporary(_)) => Ok(label),
            Some(label) => Err(self.error_at(label_extent(label), "a temporary label can only mark an address")),
            None if self.is_free_form() => {
                Err(self.error_at(node.head_extent(), "this needs a name before it, on its line"))
            }
            None => {
                Err(self.error_at(node.head_extent(), "this needs a label before it, starting in the first column"))
            }
        }
    }
}
