//! What a label's name means where it stands: in a module, under another label, or in a macro call.

mod free_form;

use super::table::{Kind, Meaning, Taint};
use crate::assemble::emit::relocation::Movement;
use crate::assemble::{Assembler, Outcome};
use crate::format::debug::sld;
use crate::isa::Operand;
use crate::source::{Diagnostic, Span, WarningId};
use crate::syntax::{Extent, Label, LabelKind, Name, Node, Scoping};

#[derive(Default)]
pub struct Scope {
    /// The full name of each open module, and where it was opened.
    modules: Vec<(Name, Span)>,
    /// The label that local ones attach to.
    parent: Option<Parent>,
    /// The last label that was defined, which a bare IFUSED asks about.
    last: Option<Name>,
    /// The macro calls in progress, each with its name once a local label has needed one.
    calls: Vec<(u32, Option<Name>)>,
    call_count: u32,
    pub free: free_form::FreeScope,
}

#[derive(Clone, Copy)]
struct Parent {
    full: Name,
    module: Name,
    written: Name,
}

impl Assembler<'_> {
    /// Runs `work` as if outside any macro call, and leaves local labels attached where they were.
    pub fn outside_calls<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::take(&mut self.pass.scope.calls), self.pass.scope.parent);
        let result = work(self);
        (self.pass.scope.calls, self.pass.scope.parent) = outer;
        result
    }
}

impl Scope {
    pub fn last_label(&self) -> Option<Name> {
        self.last
    }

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
    pub fn resolve(&mut self, written: Name) -> Name {
        if self.is_free_form() && !self.is_guests_own(written) {
            return self.resolve_free(written);
        }
        match self.parser.names.first_byte(written) {
            b'.' | b'@' => self.resolve_prefixed(written),
            _ if self.pass.scope.modules.is_empty() => written,
            _ => {
                let in_module = self.parser.names.join(self.pass.scope.module(), written);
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
        for depth in (0..self.pass.scope.calls.len()).rev() {
            let in_call = self.in_call(depth, written);
            if self.exists(in_call) {
                return in_call;
            }
        }
        self.in_parent(written)
    }

    pub fn exists(&mut self, name: Name) -> bool {
        self.symbols.read(name).0.is_some()
    }

    /// The symbol that a written name defines.
    #[inline]
    pub fn full_name(&mut self, written: Name) -> Name {
        if self.is_free_form() && !self.is_guests_own(written) {
            return self.candidates(written).0;
        }
        match self.parser.names.first_byte(written) {
            b'.' if self.pass.scope.is_in_macro() => self.in_call(self.pass.scope.calls.len() - 1, written),
            b'.' => self.in_parent(written),
            b'@' if self.is_local(written) => self.in_parent(written),
            b'@' => self.parser.names.join(Name::NONE, written),
            _ if self.pass.scope.modules.is_empty() => written,
            _ => self.parser.names.join(self.pass.scope.module(), written),
        }
    }

    #[inline]
    pub fn is_local(&self, written: Name) -> bool {
        let first = self.parser.names.first_byte(written);
        first == b'.' || first == b'@' && self.parser.names.text(written).starts_with(b"@.")
    }

    fn in_parent(&mut self, written: Name) -> Name {
        let parent = self.parent().full;
        self.parser.names.join(parent, written)
    }

    fn parent(&mut self) -> Parent {
        self.pass.scope.parent.unwrap_or_else(|| {
            let module = self.pass.scope.module();
            let written = self.parser.names.intern(b"_");
            Parent { full: self.parser.names.join(module, written), module, written }
        })
    }

    fn in_call(&mut self, depth: usize, written: Name) -> Name {
        let call = self.call_name(depth);
        self.parser.names.join(call, written)
    }

    /// `3.1>` for the fourth macro call of the pass, made inside the second.
    fn call_name(&mut self, depth: usize) -> Name {
        self.pass.scope.calls[depth].1.unwrap_or_else(|| {
            let mut text = smallvec::SmallVec::<[u8; 32]>::new();
            for &(number, _) in self.pass.scope.calls[..=depth].iter().rev() {
                text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
                text.push(b'.');
            }
            text.pop();
            text.push(b'>');
            *self.pass.scope.calls[depth].1.insert(self.parser.names.intern_copy(&text))
        })
    }

    /// Defines a statement's label as its address.
    pub fn define_address_label(&mut self, label: &Label, node: &Node) {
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
    pub fn meaning_here(&self, kind: Kind) -> Meaning {
        Meaning {
            value: self.pass.emitter.address(),
            stored_address: self.pass.emitter.stored_address(),
            page: self.pass.emitter.page(),
            stored_page: self.pass.emitter.page_at(self.pass.emitter.stored_address()),
            kind,
            taint: Taint::POSITION,
            relocation: self.movement_here(),
        }
    }

    /// The meaning of a symbol set to the value that was evaluated last.
    #[inline]
    pub fn meaning_of_value(&self, kind: Kind, value: i32, relocation: Movement) -> Meaning {
        let taint = self.pass.evaluation.taint().lasting();
        let page = self.pass.emitter.page_of_label(value);
        Meaning { value, page, taint, relocation, ..self.meaning_here(kind) }
    }

    /// Defines a statement's label, makes it the parent of the local labels after it, and returns its full name.
    #[inline]
    pub fn define_label(&mut self, label: &Label, meaning: Meaning) -> Name {
        if self.is_free_form() && !self.is_guests_own(label.name) {
            return self.define_free_label(label, meaning);
        }
        let name = self.full_name(label.name);
        let is_local = self.is_local(label.name);
        let module =
            if self.parser.names.first_byte(label.name) == b'@' { Name::NONE } else { self.pass.scope.module() };
        if !is_local && label.kind != LabelKind::Aside {
            self.pass.scope.parent = Some(Parent { full: name, module, written: label.name });
        }
        self.pass.scope.last = Some(name);
        if self.parser.names.keyword(name).is_operator() {
            let message = "this label is also the name of an operator";
            self.warn_at(label_extent(label), WarningId::OperatorName, message);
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
        if self.pass.trace.records_sld() && meaning.kind != Kind::Variable {
            let is_offset = matches!(label.kind, LabelKind::Offset(1..) | LabelKind::AtOperand);
            let parts = sld::NameParts { is_offset, ..self.name_parts(label.name) };
            self.trace_symbol(name, parts, meaning);
        }
        name
    }

    /// Tells whether the name was free.
    #[inline]
    pub fn define_symbol(&mut self, name: Name, meaning: Meaning, extent: Extent) -> bool {
        if self.pass.count() == 3
            && self.rules.stops_after_three_passes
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
            _ => {
                let local = match self.rules.scoping {
                    Scoping::Modules => "that begins with `.`",
                    Scoping::Proximity => "that begins with `@`",
                    Scoping::Declared => "that LOCAL names",
                };
                error.with_help(format!(
                    "this line is assembled more than once; in a macro, a label {local} is new in each call"
                ))
            }
        };
        self.report_at(extent, error);
        false
    }

    /// The module, the main label and the local label of a written name.
    pub fn name_parts(&mut self, written: Name) -> sld::NameParts<'a> {
        let text = self.parser.names.text(written);
        let (module, main, is_in_macro) = match text {
            [b'.', ..] if self.pass.scope.is_in_macro() => {
                (self.pass.scope.module(), self.call_name(self.pass.scope.calls.len() - 1), true)
            }
            [b'.', ..] | [b'@', b'.', ..] => (self.parent().module, self.parent().written, false),
            [b'@', ..] => (Name::NONE, written, false),
            _ => (self.pass.scope.module(), written, false),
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

    pub fn open_module(&mut self, written: Name) {
        let module = self.parser.names.join(self.pass.scope.module(), written);
        self.pass.scope.modules.push((module, self.statement_span()));
        self.cross_module_boundary(module, true);
    }

    pub fn end_module(&mut self) -> Outcome {
        let Some((module, _)) = self.pass.scope.modules.pop() else {
            return Err(self.error("ENDMODULE without a MODULE"));
        };
        self.cross_module_boundary(module, false);
        Ok(())
    }

    fn cross_module_boundary(&mut self, module: Name, opens: bool) {
        self.pass.scope.parent = None;
        self.stop_all_sizes();
        self.trace_module(module, opens);
    }

    pub fn end_modules(&mut self) {
        if let Some(&(_, span)) = self.pass.scope.modules.last() {
            self.add_diagnostic(Diagnostic::warning("this MODULE has no ENDMODULE").at(span));
        }
    }
}

pub fn label_extent(label: &Label) -> Extent {
    Extent { start: 0, end: label.length }
}
