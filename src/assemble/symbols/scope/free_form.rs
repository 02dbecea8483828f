//! What a name means in rasm and in pasmo.
//!
//! Invariant: reading a name changes no scope, so a contract that reads one cannot change a byte.

use super::{Parent, label_extent};
use crate::assemble::symbols::table::{Kind, Meaning};
use crate::assemble::{Assembler, Outcome};
use crate::format::debug::sld;
use crate::isa::Operand;
use crate::source::{Diagnostic, Span, WarningId};
use crate::syntax::{Action, Label, LabelKind, Name, Scoping};

#[derive(Default)]
pub struct FreeScope {
    /// rasm's open module, with its separator.
    module: Option<Name>,
    /// The macro calls, repeats and PROCs in progress.
    levels: Vec<Level>,
    /// What LOCAL has named, as written and in full.
    declared: Vec<(Name, Name)>,
    /// The number of the stretch that `--alocal`'s labels belong to.
    stretch: u32,
    /// How many levels and stretches have been numbered.
    count: u32,
}

/// With what its end puts back.
struct Level {
    number: u32,
    proc_at: Option<Span>,
    declared: usize,
    stretch: u32,
    parent: Option<Parent>,
}

impl FreeScope {
    fn next_number(&mut self) -> u32 {
        self.count += 1;
        self.count
    }

    /// The labels that begin with `_` are new from here on.
    pub fn end_stretch(&mut self) {
        self.stretch = self.next_number();
    }
}

impl<'a> Assembler<'a> {
    /// Whether a name follows a guest's rules, and not the main source's.
    #[inline]
    pub(super) fn is_guests_own(&self, written: Name) -> bool {
        self.is_guest() && matches!(self.parser.names.first_byte(written), b'.' | b'@')
    }

    /// The symbol that a written name refers to.
    pub(super) fn resolve_free(&mut self, written: Name) -> Name {
        let (own, outer) = self.candidates(written);
        let Some(outer) = outer.filter(|_| !self.symbols.is_defined_in_this_pass(own)) else { return own };
        // A constant or a variable is put in at once. A label is looked up at the end, unless it is needed now.
        let is_put_in = self.symbols.is_defined_in_this_pass(outer)
            && (self.pass.evaluation.is_immediate()
                || self
                    .symbols
                    .get(outer)
                    .meaning
                    .is_some_and(|meaning| matches!(meaning.kind, Kind::Constant | Kind::Variable)));
        if !is_put_in && self.exists(own) { own } else { outer }
    }

    /// The symbol that a statement above has defined under this name, or else the one that it would define.
    pub fn name_so_far(&mut self, written: Name) -> Name {
        match self.candidates(written) {
            (own, Some(outer)) if !self.symbols.is_defined_in_this_pass(own) => outer,
            (own, _) => own,
        }
    }

    /// The name that a label written so would get, and in a module also the one outside it.
    #[inline]
    pub(super) fn candidates(&mut self, mut written: Name) -> (Name, Option<Name>) {
        let first = self.parser.names.first_byte(written);
        if self.scoping == Scoping::Declared {
            if first == b'_' && self.options.syntax.auto_local {
                return (self.numbered(self.pass.scope.free.stretch, written), None);
            }
            let declared = self.pass.scope.free.declared.iter().rfind(|declared| declared.0 == written);
            return (declared.map_or(written, |declared| declared.1), None);
        }
        match (first, self.pass.scope.parent) {
            (b'@', _) if self.pass.scope.is_in_macro() => {
                return (self.in_call(self.pass.scope.calls.len() - 1, written), None);
            }
            (b'@', _) => return (written, None),
            (b'.', Some(parent)) if self.parser.names.first_byte(parent.written) == b'@' => {
                return (self.parser.names.join(parent.full, written), None);
            }
            (b'.', Some(parent)) => written = self.parser.names.join(parent.written, written),
            _ => {}
        }
        match self.pass.scope.free.module {
            Some(module) => (self.parser.names.concatenate(module, written), Some(written)),
            None => (written, None),
        }
    }

    /// `L3>loop`. The `>` marks a name that exists only inside the build.
    fn numbered(&mut self, number: u32, written: Name) -> Name {
        let prefix = [b"L", itoa::Buffer::new().format(number).as_bytes(), b">"].concat();
        let prefix = self.parser.names.intern_copy(&prefix);
        self.parser.names.concatenate(prefix, written)
    }

    /// Defines a statement's label, and returns its full name.
    pub(super) fn define_free_label(&mut self, label: &Label, mut meaning: Meaning) -> Name {
        let first = self.parser.names.first_byte(label.name);
        let is_address = matches!(meaning.kind, Kind::Label | Kind::LocalLabel);
        let is_rasm = self.scoping == Scoping::Proximity;
        if is_address && !self.is_guest() {
            if let Some(field) = self.define_field(label) {
                return field;
            }
            self.check_label(label);
        }
        if !is_rasm && first != b'_' {
            self.pass.scope.free.end_stretch();
        }
        let is_global = is_rasm && matches!(meaning.kind, Kind::Variable | Kind::StructLayout | Kind::StructData);
        let name = if is_global { label.name } else { self.candidates(label.name).0 };
        if is_address && (first != b'.' || !is_rasm) {
            meaning.kind = Kind::Label;
            self.pass.scope.parent = Some(Parent { full: name, module: Name::NONE, written: label.name });
        }
        self.define_free_symbol(name, meaning, label);
        name
    }

    /// For a name that is already in full. `label` is the one that it was made from.
    pub fn define_free_symbol(&mut self, name: Name, meaning: Meaning, label: &Label) {
        self.define_symbol(name, meaning, label_extent(label));
        if self.scoping == Scoping::Proximity && meaning.kind != Kind::Variable {
            self.annexes.banks.set(name, self.pass.spaces.bank_at(meaning.stored_address));
            self.note_export(name);
        }
        if self.pass.trace.records_sld() && meaning.kind != Kind::Variable {
            let main = self.parser.names.text(name);
            let parts = sld::NameParts {
                module: b"",
                main,
                local: b"",
                field: b"",
                is_in_macro: main.contains(&b'>'),
                is_offset: false,
            };
            self.trace_symbol(name, parts, meaning);
        }
    }

    /// Where any word can be a label, a misspelt instruction is one too.
    fn check_label(&mut self, label: &Label) {
        let register = self.parser.names.keyword(label.name).register;
        if register.is_some_and(|register| register != Operand::F && !register.is_condition()) {
            self.error_at(label_extent(label), "a register's name cannot be a label");
        }
        if !label.is_bare || label.kind != LabelKind::Plain || !self.is_reporting() {
            return;
        }
        let current = self.pass.stack.current();
        let (before, after) = current.block.text.split_at(current.statement.end as usize);
        let is_indented = before[..current.statement.start as usize].last().is_some_and(|byte| b" \t".contains(byte));
        if matches!(current.node.action, Action::None) && is_indented && after.first() != Some(&b':') {
            let name = self.candidates(label.name).0;
            if !self.symbols.is_used(name) {
                let message = "this word is no instruction and no macro, so it is a label, and nothing uses it";
                self.warn_at(label_extent(label), WarningId::LoneWord, message);
            }
        }
    }

    /// rasm's MODULE. `None` closes it.
    pub fn set_free_module(&mut self, name: Option<&[u8]>) {
        let separator = self.options.syntax.module_separator.unwrap_or(b'_');
        self.pass.scope.free.module = name.map(|name| self.parser.names.intern_copy(&[name, &[separator]].concat()));
    }

    /// At the start of a macro call or a repeat.
    pub fn open_level(&mut self, is_repeat: bool) {
        if is_repeat && self.scoping == Scoping::Proximity {
            self.pass.scope.enter_call();
        }
        self.push_level(None);
    }

    pub fn close_level(&mut self, is_repeat: bool) {
        if is_repeat && self.scoping == Scoping::Proximity {
            self.pass.scope.leave_call();
        }
        self.refuse_open_procs();
        self.pop_level();
    }

    /// rasm's `@` labels are new in each round.
    pub fn renew_round_labels(&mut self) {
        self.pass.scope.leave_call();
        self.pass.scope.enter_call();
    }

    pub fn open_proc(&mut self) {
        self.pass.scope.free.end_stretch();
        self.push_level(Some(self.statement_span()));
    }

    pub fn close_proc(&mut self) -> Outcome {
        if self.pass.scope.free.levels.last().is_none_or(|level| level.proc_at.is_none()) {
            return Err(self.error("ENDP without a PROC"));
        }
        self.pop_level();
        Ok(())
    }

    pub fn refuse_open_procs(&mut self) {
        while let Some(&Level { proc_at: Some(span), .. }) = self.pass.scope.free.levels.last() {
            self.report(Diagnostic::error("this PROC has no ENDP").at(span));
            self.pop_level();
        }
    }

    /// LOCAL. Returns the full name.
    pub fn declare_local(&mut self, written: Name) -> Outcome<Name> {
        let Some(&Level { number, declared, .. }) = self.pass.scope.free.levels.last() else {
            return Err(self.error("LOCAL has a meaning only inside a PROC, a MACRO, a REPT or an IRP"));
        };
        let name = self.numbered(number, written);
        let scope = &mut self.pass.scope.free;
        if !scope.declared[declared..].contains(&(written, name)) {
            scope.declared.push((written, name));
        }
        scope.end_stretch();
        Ok(name)
    }

    fn push_level(&mut self, proc_at: Option<Span>) {
        let parent = self.pass.scope.parent;
        let scope = &mut self.pass.scope.free;
        let number = scope.next_number();
        scope.levels.push(Level { number, proc_at, declared: scope.declared.len(), stretch: scope.stretch, parent });
        scope.end_stretch();
    }

    fn pop_level(&mut self) {
        let scope = &mut self.pass.scope;
        let level = scope.free.levels.pop().expect("a level is open");
        scope.free.declared.truncate(level.declared);
        scope.free.stretch = level.stretch;
        scope.parent = level.parent;
    }
}
