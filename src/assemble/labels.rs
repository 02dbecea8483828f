//! What a label's name means where it stands, and the directives that define labels and modules.

use super::arguments::Arguments;
use super::relocation::Movement;
use super::symbols::{Kind, Meaning, Taint};
use super::{Assembler, Outcome};
use crate::format::debug::sld;
use crate::isa::Operand;
use crate::source::{Diagnostic, Span};
use crate::syntax::{Expr, Extent, Label, LabelKind, Name, Node};

#[derive(Default)]
pub struct Scope {
    /// The full name of each open module, and where it was opened.
    modules: Vec<(Name, Span)>,
    /// The label that local ones attach to.
    parent: Option<Parent>,
    /// The last label that was defined, which a bare IFUSED asks about.
    pub last: Option<Name>,
    /// The macro calls in progress, each with its name once a local label has needed one.
    calls: Vec<(u32, Option<Name>)>,
    call_count: u32,
}

#[derive(Clone, Copy)]
struct Parent {
    full: Name,
    module: Name,
    written: Name,
}

impl Assembler<'_> {
    /// Runs `work` as if outside any macro call, and leaves local labels attached where they were.
    pub(super) fn outside_calls<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::take(&mut self.scope.calls), self.scope.parent);
        let result = work(self);
        (self.scope.calls, self.scope.parent) = outer;
        result
    }
}

impl Scope {
    #[inline]
    pub fn module(&self) -> Name {
        self.modules.last().map_or(Name::NONE, |module| module.0)
    }

    #[inline]
    pub fn enter_call(&mut self) {
        self.calls.push((self.call_count, None));
        self.call_count += 1;
    }

    #[inline]
    pub fn leave_call(&mut self) {
        self.calls.pop();
    }

    pub fn is_in_macro(&self) -> bool {
        !self.calls.is_empty()
    }
}

impl<'a> Assembler<'a> {
    /// The symbol that a written name refers to: the first candidate that exists, or else the one it would define.
    #[inline]
    pub(super) fn resolve(&mut self, written: Name) -> Name {
        match self.parser.names.first_byte(written) {
            b'.' | b'@' => self.resolve_prefixed(written),
            _ if self.scope.modules.is_empty() => written,
            _ => {
                let in_module = self.parser.names.join(self.scope.module(), written);
                if self.exists(in_module) {
                    return in_module;
                }
                // Of two names that are both still to come, the one that is already wanted counts as used.
                let is_wanted = self.symbols.get(written).is_used && !self.symbols.get(in_module).is_used;
                if self.exists(written) || is_wanted { written } else { in_module }
            }
        }
    }

    fn resolve_prefixed(&mut self, written: Name) -> Name {
        if self.parser.names.first_byte(written) == b'@' {
            return self.full_name(written);
        }
        for depth in (0..self.scope.calls.len()).rev() {
            let in_call = self.in_call(depth, written);
            if self.exists(in_call) {
                return in_call;
            }
        }
        self.in_parent(written)
    }

    pub(super) fn exists(&mut self, name: Name) -> bool {
        self.symbols.read(name).0.is_some()
    }

    /// The symbol that a written name defines.
    #[inline]
    pub(super) fn full_name(&mut self, written: Name) -> Name {
        match self.parser.names.first_byte(written) {
            b'.' if self.scope.is_in_macro() => self.in_call(self.scope.calls.len() - 1, written),
            b'.' => self.in_parent(written),
            b'@' if self.is_local(written) => self.in_parent(written),
            b'@' => self.parser.names.join(Name::NONE, written),
            _ if self.scope.modules.is_empty() => written,
            _ => self.parser.names.join(self.scope.module(), written),
        }
    }

    #[inline]
    pub(super) fn is_local(&self, written: Name) -> bool {
        let first = self.parser.names.first_byte(written);
        first == b'.' || first == b'@' && self.parser.names.text(written).starts_with(b"@.")
    }

    fn in_parent(&mut self, written: Name) -> Name {
        let parent = self.parent().full;
        self.parser.names.join(parent, written)
    }

    fn parent(&mut self) -> Parent {
        self.scope.parent.unwrap_or_else(|| {
            let (module, written) = (self.scope.module(), self.parser.names.intern(b"_"));
            Parent { full: self.parser.names.join(module, written), module, written }
        })
    }

    fn in_call(&mut self, depth: usize, written: Name) -> Name {
        let call = self.call_name(depth);
        self.parser.names.join(call, written)
    }

    /// `3.1>` for the fourth macro call of the pass, made inside the second.
    fn call_name(&mut self, depth: usize) -> Name {
        self.scope.calls[depth].1.unwrap_or_else(|| {
            let mut text = smallvec::SmallVec::<[u8; 32]>::new();
            for &(number, _) in self.scope.calls[..=depth].iter().rev() {
                text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
                text.push(b'.');
            }
            text.pop();
            text.push(b'>');
            *self.scope.calls[depth].1.insert(self.parser.names.intern_copy(&text))
        })
    }

    /// Defines a statement's label as its address.
    pub(super) fn define_address_label(&mut self, label: &Label, node: &Node) {
        let kind = if self.is_local(label.name) { Kind::LocalLabel } else { Kind::Label };
        let mut meaning = self.meaning_here(kind);
        match label.kind {
            LabelKind::Temporary(number) => return self.symbols.define_temporary(number, meaning),
            LabelKind::Offset(offset) => meaning.value += i32::from(offset),
            LabelKind::AtOperand => meaning.value += self.operand_offset(label, node),
            LabelKind::Plain | LabelKind::Aside => {}
        }
        let name = self.define_label(label, meaning);
        self.attach_contracts_to_label(name);
    }

    fn operand_offset(&mut self, label: &Label, node: &Node) -> i32 {
        let form = node.action.first_form();
        let is_value = |operand: &Operand| operand.size() > 0 && !matches!(operand, Operand::AtIx | Operand::AtIy);
        let offset = form.and_then(|form| form.field(form.operands.iter().rposition(is_value)?));
        offset.map(i32::from).unwrap_or_else(|| {
            let message = "`+*` needs an instruction with an immediate value or an address on the same line";
            self.error_at(label_extent(label), message);
            0
        })
    }

    #[inline]
    pub(super) fn meaning_here(&self, kind: Kind) -> Meaning {
        Meaning {
            value: self.emitter.address(),
            stored_address: self.emitter.stored_address(),
            page: self.emitter.page(),
            stored_page: self.emitter.page_at(self.emitter.stored_address()),
            kind,
            taint: Taint::POSITION,
            relocation: self.movement_here(),
        }
    }

    /// The meaning of a symbol set to the value that was evaluated last.
    #[inline]
    pub(super) fn meaning_of_value(&self, kind: Kind, value: i32, relocation: Movement) -> Meaning {
        let (taint, page) = (self.evaluation.taint.lasting(), self.emitter.page_of_label(value));
        Meaning { value, page, taint, relocation, ..self.meaning_here(kind) }
    }

    /// Defines a statement's label, makes it the parent of the local labels after it, and returns its full name.
    #[inline]
    pub(super) fn define_label(&mut self, label: &Label, meaning: Meaning) -> Name {
        let (name, is_local) = (self.full_name(label.name), self.is_local(label.name));
        let module = if self.parser.names.first_byte(label.name) == b'@' { Name::NONE } else { self.scope.module() };
        if !is_local && label.kind != LabelKind::Aside {
            self.scope.parent = Some(Parent { full: name, module, written: label.name });
        }
        self.scope.last = Some(name);
        if self.parser.names.keyword(name).is_operator() {
            let message = "this label is also the name of an operator";
            self.warn_at(label_extent(label), "opkeyword", message);
        }
        self.define_symbol(name, meaning, label_extent(label));
        if self.sizes.is_active() {
            let is_address = matches!(meaning.kind, Kind::Label | Kind::LocalLabel);
            self.measure_from_label(
                name,
                is_local,
                is_address && matches!(label.kind, LabelKind::Plain | LabelKind::Aside),
            );
        }
        if self.trace.records_sld && meaning.kind != Kind::Variable {
            let is_offset = matches!(label.kind, LabelKind::Offset(1..) | LabelKind::AtOperand);
            let parts = sld::NameParts { is_offset, ..self.name_parts(label.name) };
            self.trace_symbol(name, parts, meaning);
        }
        name
    }

    /// Tells whether the name was free.
    #[inline]
    pub(super) fn define_symbol(&mut self, name: Name, meaning: Meaning, extent: Extent) -> bool {
        if self.pass.count == 3
            && self.is_sjasmplus()
            && meaning.kind != Kind::Variable
            && self.symbols.get(name).meaning.is_none()
        {
            self.error_at(extent, "this label appears only in the last pass, too late for anything that uses it");
        }
        let Err(first) = self.symbols.define(name, meaning, self.span_of(extent)) else { return true };
        let error = Diagnostic::error(format!("`{}` is already defined", self.parser.names.display(name)));
        let is_repeated = first == Some(self.span_of(extent));
        let error = match first {
            Some(first) if !is_repeated => error.with_related(first, "first defined here"),
            _ => error.with_help(
                "this line is assembled more than once; in a macro, a label that begins with `.` is new in each call",
            ),
        };
        self.report_at(extent, error);
        false
    }

    /// The module, the main label and the local label of a written name.
    pub(super) fn name_parts(&mut self, written: Name) -> sld::NameParts<'a> {
        let text = self.parser.names.text(written);
        let (module, main, is_in_macro) = match text {
            [b'.', ..] if self.scope.is_in_macro() => {
                (self.scope.module(), self.call_name(self.scope.calls.len() - 1), true)
            }
            [b'.', ..] | [b'@', b'.', ..] => (self.parent().module, self.parent().written, false),
            [b'@', ..] => (Name::NONE, written, false),
            _ => (self.scope.module(), written, false),
        };
        let bare = |text: &'a [u8]| text.strip_prefix(b"@").unwrap_or(text);
        let main = bare(self.parser.names.text(main));
        sld::NameParts {
            module: if is_in_macro { b"" } else { self.parser.names.text(module) },
            main: main.strip_suffix(b">").unwrap_or(main),
            local: bare(text).strip_prefix(b".").unwrap_or_default(),
            field: b"",
            is_in_macro,
            is_offset: false,
        }
    }

    /// The label of a statement that gives it a value of its own.
    pub(super) fn named_label(&mut self, node: &Node<'a>) -> Outcome<&'a Label> {
        match node.label {
            Some(label) if !matches!(label.kind, LabelKind::Temporary(_)) => Ok(label),
            Some(label) => Err(self.error_at(label_extent(label), "a temporary label can only mark an address")),
            None => {
                Err(self.error_at(node.head_extent(), "this needs a label before it, starting in the first column"))
            }
        }
    }

    pub(super) fn equ(&mut self, node: &Node<'a>, arguments: &mut Arguments<'a>) -> Outcome {
        let label = self.named_label(node)?;
        let expression = self.expression(arguments).unwrap_or(&Expr::ZERO);
        let value = self.evaluate(expression);
        let movement = self.movement_of(expression, value);
        let mut meaning = self.meaning_of_value(Kind::Constant, value, movement);
        if let Some(page) = self.next_value(arguments)? {
            (meaning.kind, meaning.page) = (Kind::PagedConstant, page as i16);
        }
        let name = self.define_label(label, meaning);
        if !self.is_sjasmplus() && self.stack.conditions.iter().any(|condition| condition.missing == Some(name)) {
            self.symbols.get_mut(name).is_fallback = true;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn assign(&mut self, node: &Node<'a>, expression: &Expr<'a>) -> Outcome {
        let label = self.named_label(node)?;
        let value = self.evaluate(expression);
        let movement = self.movement_of(expression, value);
        self.define_label(label, self.meaning_of_value(Kind::Variable, value, movement));
        Ok(())
    }

    pub(super) fn module(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let written = self.name(arguments, "the module's name")?;
        if written.contains(&b'.') || written.starts_with(b"@") {
            let error = Diagnostic::error("a module's name cannot contain a dot").with_help("nest two modules instead");
            return Err(self.report_at(arguments.last(), error));
        }
        let written = self.parser.names.intern(written);
        let module = self.parser.names.join(self.scope.module(), written);
        self.scope.modules.push((module, self.statement_span()));
        self.cross_module_boundary(module, true);
        Ok(())
    }

    pub(super) fn end_module(&mut self) -> Outcome {
        let Some((module, _)) = self.scope.modules.pop() else { return Err(self.error("ENDMODULE without a MODULE")) };
        self.cross_module_boundary(module, false);
        Ok(())
    }

    fn cross_module_boundary(&mut self, module: Name, opens: bool) {
        self.scope.parent = None;
        self.stop_all_sizes();
        self.trace_module(module, opens);
    }

    pub(super) fn end_modules(&mut self) {
        self.pass.is_unsettled |= self.symbols.temporaries_moved();
        if let Some(&(_, span)) = self.scope.modules.last() {
            self.report_as_it_is(Diagnostic::warning("this MODULE has no ENDMODULE").at(span));
        }
    }
}

pub(super) fn label_extent(label: &Label) -> Extent {
    Extent { start: 0, end: label.length }
}
