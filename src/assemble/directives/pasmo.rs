//! The directives that are pasmo's own.

use super::arguments::Arguments;
use super::repeats::Counting;
use crate::assemble::emit::emitter::Jump;
use crate::assemble::engine::interpreter::FrameKind;
use crate::assemble::{Assembler, Outcome};
use crate::expand::free_form::token_arguments;
use crate::source::Diagnostic;
use crate::syntax::{Name, Node, PasmoDirective, pasmo_tokens};

impl<'a> Assembler<'a> {
    pub(super) fn pasmo_directive(
        &mut self,
        directive: PasmoDirective,
        node: &'a Node<'a>,
        arguments: &mut Arguments<'a>,
    ) -> Outcome {
        use PasmoDirective::*;
        match directive {
            Org => {
                let moved = self.known_value(arguments).map(|address| self.move_to(address, Jump::Fixed));
                if let Some(label) = node.label {
                    self.define_address_label(label, node);
                }
                moved
            }
            Space => {
                let length = self.known_value(arguments)?;
                let fill = if arguments.comma() { self.byte_value(arguments)? } else { 0 };
                self.emit_gap(length as usize, Some(fill))
            }
            Proc => {
                self.open_proc();
                Ok(())
            }
            EndProc => self.close_proc(),
            Local => self.for_each_name(arguments, |assembler, name| assembler.declare_local(name).map(drop)),
            Public => self.for_each_name(arguments, |assembler, name| {
                assembler.pass.exports.make_public(name);
                Ok(())
            }),
            Macro => {
                self.pass.scope.free.end_stretch();
                self.define_free_macro(node.label, arguments)
            }
            Rept => self.rept(arguments),
            Irp => self.irp(arguments),
            Exit => self.exit_block(),
            Shift => self.shift_arguments(),
            Error => {
                let text = String::from_utf8_lossy(arguments.rest());
                Err(self.error(format!(".ERROR {text}")))
            }
            Warning => {
                let text = String::from_utf8_lossy(arguments.rest());
                self.report(Diagnostic::warning(format!(".WARNING {text}")));
                Ok(())
            }
        }
    }

    /// A list of names with commas between them.
    pub(super) fn for_each_name(
        &mut self,
        arguments: &mut Arguments<'a>,
        mut take: impl FnMut(&mut Self, Name) -> Outcome,
    ) -> Outcome {
        loop {
            let name = self.free_name(arguments, "a name")?;
            take(self, name)?;
            if !arguments.comma() {
                return Ok(());
            }
        }
    }

    /// `REPT count[,name[,first[,step]]]`
    fn rept(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let body = self.take_body("this REPT has no ENDM")?;
        let count = self.known_value(arguments)?;
        let written = arguments.comma().then(|| self.free_name(arguments, "the name of the counter")).transpose()?;
        let first = self.next_known_value(arguments)?.unwrap_or(0);
        let step = self.next_known_value(arguments)?.unwrap_or(1);
        self.finish(arguments)?;
        let counting = written.map_or(Counting::None, |written| Counting::Local { written, first, step });
        self.start_rounds(body, count, None, counting)
    }

    /// `IRP parameter,argument,...`
    fn irp(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let body = self.take_body("this IRP has no ENDM")?;
        // As written: a macro around the IRP may have a parameter of the same name.
        let current = self.pass.stack.current();
        let written = token_arguments(current.statement.code(current.block.text))[0];
        let parameter = &written[pasmo_tokens(written).last().unwrap_or_default()];
        self.free_name(arguments, "the name of a parameter")?;
        let values = if arguments.comma() { token_arguments(arguments.rest()) } else { Vec::new() };
        if values.is_empty() {
            return Err(self.expected(arguments, "a comma and the arguments"));
        }
        let counting = Counting::Arguments {
            parameter: self.arenas.nodes.alloc([parameter]),
            values: self.arenas.nodes.alloc_slice_copy(&values),
            outer: self.pass.stack.instance().bindings,
        };
        self.start_rounds(body, values.len() as i32, None, counting)
    }

    /// EXITM leaves the innermost macro call, REPT or IRP.
    fn exit_block(&mut self) -> Outcome {
        if let Some(repeat) = self.pass.stack.repeat_mut() {
            repeat.make_last();
        } else if !matches!(self.pass.stack.frames().next().map(|frame| &frame.kind), Some(FrameKind::Macro(_))) {
            return Err(self.error("EXITM has a meaning only inside a MACRO, a REPT or an IRP"));
        }
        self.pass_over(self.pass.stack.remaining().end);
        Ok(())
    }

    /// `.SHIFT` drops the first argument of the macro call, also from inside a REPT.
    fn shift_arguments(&mut self) -> Outcome {
        let instance = self.pass.stack.instance();
        let Some(bindings) = instance.bindings.filter(|_| instance.definition.is_some()) else {
            return Err(self.error(".SHIFT has a meaning only inside a MACRO, and not in an IRP there"));
        };
        let bindings = self.arenas.nodes.alloc(bindings.shifted());
        let statements = instance.first..instance.first + instance.slots.len();
        let shifted = self.new_instance(instance.block, statements, Some(bindings), instance.definition);
        self.pass.stack.replace_instance(shifted, true);
        self.check_memory()
    }
}
