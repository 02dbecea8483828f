//! STRUCT: a layout with named fields and default values, and its instances.

use std::rc::Rc;

use foldhash::HashMap;

use super::arguments::Arguments;
use crate::assemble::emit::relocation::Movement;
use crate::assemble::symbols::scope::label_extent;
use crate::assemble::symbols::table::{Kind, Meaning, Taint};
use crate::assemble::{Assembler, Outcome, Stop, limits};
use crate::source::{Diagnostic, WarningId};
use crate::syntax::{Action, Directive, Expr, Extent, Head, LabelKind, Name, Node, Width};

/// The most fields, and the most members, in one structure. Nesting could otherwise double them with each line.
const MEMBER_LIMIT: usize = 100_000;

#[derive(Default)]
pub struct Structures<'a> {
    by_name: HashMap<Name, Rc<Structure<'a>>>,
}

impl Structures<'_> {
    pub fn contains(&self, name: Name) -> bool {
        self.by_name.contains_key(&name)
    }
}

#[derive(Default)]
pub struct Structure<'a> {
    name: Option<Name>,
    size: i32,
    alignment: i32,
    fields: Vec<(Name, i32)>,
    members: Vec<Member<'a>>,
}

#[derive(Clone, Copy)]
enum Member<'a> {
    Value(Width, i32, Movement),
    Text(&'a [u8]),
    /// Without a fill byte, memory stays as it is.
    Gap(usize, Option<u8>),
    /// The bounds of a structure inside another, where the values may have braces of their own.
    Open,
    Close,
}

impl<'a> Structure<'a> {
    fn push(&mut self, member: Member<'a>) {
        self.size += match member {
            Member::Value(width, ..) => width as i32,
            Member::Text(text) => text.len() as i32,
            Member::Gap(length, _) => length as i32,
            Member::Open | Member::Close => 0,
        };
        self.members.push(member);
    }
}

impl<'a> Assembler<'a> {
    /// The structure that a statement's word names.
    pub fn structure_used_by(&mut self, node: &Node) -> Option<Rc<Structure<'a>>> {
        let keyword = self.parser.names.keyword(node.head);
        if self.pass.structures.by_name.is_empty() || keyword.is_directive() && !keyword.is_mixed_case {
            return None;
        }
        let in_scope = self.full_name(node.head);
        let structure = self
            .pass
            .structures
            .by_name
            .get(&in_scope)
            .or_else(|| self.pass.structures.by_name.get(&node.head))
            .cloned()?;
        if let Some(name) = structure.name {
            self.index_use(name, node.head);
        }
        Some(structure)
    }

    pub fn define_structure(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let opening = self.pass.stack.current();
        let written = self.label_name(arguments)?;
        let name = self.full_name(written);
        let extent = arguments.last();
        let mut structure = Structure { name: Some(name), alignment: 1, ..Structure::default() };
        if let Ok(Some(offset)) = self.next_value_in(arguments, 0..=limits::OUTPUT as i32, "the offset") {
            structure.push(Member::Gap(offset as usize, None));
        }
        let _reported = self.finish(arguments);
        let mut field_spans = Vec::new();
        loop {
            if self.pass.stack.remaining().is_empty() {
                self.pass.stack.set_current(opening);
                return Err(self.error("this STRUCT has no ENDS"));
            }
            match self.structure_line(&mut structure) {
                Ok(true) => break,
                Ok(false) | Err(Stop::Statement) => {
                    field_spans.resize(structure.fields.len(), self.pass.stack.current())
                }
                Err(stop) => return Err(stop),
            }
        }
        let closing = self.pass.stack.current();
        let layout =
            Meaning { taint: Taint::NONE, relocation: Movement::Fixed, ..self.meaning_here(Kind::StructLayout) };
        let at_offset =
            |assembler: &Self, value| Meaning { value, page: assembler.pass.emitter.page_at(value), ..layout };
        self.pass.stack.set_current(opening);
        let is_new = self.define_symbol(name, at_offset(self, structure.size), extent);
        self.set_size(name, structure.size);
        for (&(field, offset), current) in structure.fields.iter().zip(field_spans).filter(|_| is_new) {
            self.pass.stack.set_current(current);
            let field = self.parser.names.join(name, field);
            self.define_symbol(field, at_offset(self, offset), current.node.label.map_or(extent, label_extent));
        }
        self.pass.stack.set_current(closing);
        self.trace_structure(written, name, &structure.fields);
        self.pass.macros.claim_for_structure(written);
        self.pass.structures.by_name.entry(name).or_insert(Rc::new(structure));
        Ok(())
    }

    /// Reads one statement of a definition, and tells whether it is the ENDS.
    fn structure_line(&mut self, structure: &mut Structure<'a>) -> Outcome<bool> {
        let node = self.fetch()?;
        let is_end = |node: &Node| matches!(node.action, Action::Directive(Directive::EndStruct, _));
        let is_bare = node.label.is_some_and(|label| label.is_bare) && matches!(node.action, Action::None);
        let unindented = is_bare.then(|| self.parser.statement(node.text, false));
        if self.pass.trace.is_on() {
            self.trace_statement();
        }
        if unindented.is_some_and(is_end) {
            return Ok(true);
        }
        let field = match node.label {
            Some(label) if matches!(label.kind, LabelKind::Temporary(_)) => {
                return Err(self.error_at(label_extent(label), "a field's name cannot be a number"));
            }
            label => label.map(|label| label.name),
        };
        if is_end(node) {
            structure.fields.extend(field.map(|field| (field, structure.size)));
            return Ok(true);
        }
        if node.head == Name::NONE && !matches!(node.action, Action::None) {
            return Err(if matches!(node.action, Action::Invalid) {
                self.report_invalid(node)
            } else {
                self.not_a_member(node)
            });
        }
        let mut arguments = Arguments::of(node, None);
        let offset = structure.size;
        structure.fields.extend(field.map(|field| (field, offset)));
        self.member(structure, node, field, &mut arguments)?;
        if structure.size as usize > limits::OUTPUT
            || structure.members.len().max(structure.fields.len()) > MEMBER_LIMIT
        {
            let message =
                format!("a structure may have {MEMBER_LIMIT} fields and {} MiB at most", limits::OUTPUT >> 20);
            return Err(self.fatal_error(Diagnostic::error(message)));
        }
        self.finish(&mut arguments).map(|()| false)
    }

    fn member(
        &mut self,
        structure: &mut Structure<'a>,
        node: &Node<'a>,
        field: Option<Name>,
        arguments: &mut Arguments<'a>,
    ) -> Outcome {
        if let Some(inner) = self.structure_used_by(node) {
            let offset = structure.size;
            self.check_alignment(&inner, offset);
            structure.alignment = structure.alignment.max(inner.alignment);
            for (outer, &(inner, inner_offset)) in
                field.iter().flat_map(|outer| inner.fields.iter().map(move |inner| (*outer, inner)))
            {
                structure.fields.push((self.parser.names.join(outer, inner), offset + inner_offset));
            }
            structure.push(Member::Open);
            self.initialise(&inner, arguments, &mut |_, member| {
                structure.push(member);
                Ok(())
            })?;
            structure.push(Member::Close);
            return Ok(());
        }
        let word = self.parser.names.text(node.head);
        let head = match (word, self.parser.names.keyword(node.head).head) {
            (b"", _) => return Ok(()),
            (b"#", _) => Head::Directive(Directive::Block),
            (b"##", _) => Head::Directive(Directive::Align),
            (_, Some(head)) => head,
            _ if word.strip_prefix(b".").unwrap_or(word).eq_ignore_ascii_case(b"text") => {
                structure.push(self.text_member(arguments)?);
                return Ok(());
            }
            _ => return Err(self.not_a_member(node)),
        };
        let member = match head {
            Head::Data(width) if arguments.is_empty() || self.skip_unfinished_value(arguments) => {
                Member::Value(width, 0, Movement::Fixed)
            }
            Head::Data(width) => {
                let expression = self.expression(arguments)?;
                self.value_member(width, expression, arguments.last())
            }
            Head::Directive(Directive::Block) => {
                let length = self.value_in(arguments, 0..=limits::OUTPUT as i32, "the size")?;
                Member::Gap(length as usize, arguments.comma().then(|| self.byte_value(arguments)).transpose()?)
            }
            Head::Directive(Directive::Align) => {
                let (alignment, fill) = self.alignment(arguments)?;
                structure.alignment = structure.alignment.max(alignment);
                Member::Gap((-structure.size & (alignment - 1)) as usize, fill)
            }
            _ => return Err(self.not_a_member(node)),
        };
        structure.push(member);
        Ok(())
    }

    fn not_a_member(&mut self, node: &Node) -> Stop {
        let error = Diagnostic::error("this cannot stand inside a STRUCT");
        let help =
            "a field is BYTE, WORD, D24, DWORD, TEXT, BLOCK, ALIGN or another structure, and ENDS closes the list";
        self.report_at(node.head_extent(), error.with_help(help))
    }

    fn value_member(&mut self, width: Width, expression: &Expr, extent: Extent) -> Member<'a> {
        let value = self.sized_value(width, expression, extent);
        Member::Value(width, value, self.movement_in_data(width, expression, value))
    }

    /// The last byte given fills the rest.
    fn text_member(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Member<'a>> {
        let length = self.value_in(arguments, 1..=8192, "the length")? as usize;
        let mut text = Vec::new();
        if arguments.comma() {
            text = self.braced_text(length, arguments)?.ok_or_else(|| self.expected(arguments, "`{`"))?;
        }
        text.resize(length, text.last().copied().unwrap_or(0));
        Ok(Member::Text(self.arenas.nodes.alloc_slice_copy(&text)))
    }

    /// `{ "text", 13 }`, perhaps over several lines.
    fn braced_text(&mut self, most: usize, arguments: &mut Arguments<'a>) -> Outcome<Option<Vec<u8>>> {
        if !arguments.eat(b'{') {
            return Ok(None);
        }
        let mut text = Vec::new();
        loop {
            self.continue_in_braces(arguments)?;
            if arguments.eat(b'}') {
                break;
            }
            let mut line = arguments.without_last_comma();
            text.extend(self.byte_list(&mut line, 0, false)?);
            arguments.resume_after(&line);
            arguments.comma();
        }
        self.check_range(text.len() as i32, 0..=most as i32, "the length of the text", arguments.last())?;
        Ok(Some(text))
    }

    /// Moves on to the next line that has anything on it.
    fn continue_in_braces(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        while arguments.is_empty() {
            if self.pass.stack.remaining().is_empty() {
                return Err(self.error("a `{` has no `}` to close it"));
            }
            *arguments = Arguments::whole(self.fetch()?);
            if self.pass.trace.is_on() {
                self.trace_statement();
            }
        }
        Ok(())
    }

    /// Gives `take` each member, with the value that the arguments have for it or else its default.
    fn initialise(
        &mut self,
        structure: &Structure<'a>,
        arguments: &mut Arguments<'a>,
        take: &mut dyn FnMut(&mut Self, Member<'a>) -> Outcome,
    ) -> Outcome {
        // For each open brace, the depth of the structure that took it. The outermost takes one that may be meant for
        // its first field, as in `{1,2},{3,4}`, so a `}` closes the first structure that ends at it.
        let mut braces = smallvec::SmallVec::<[u32; 8]>::new();
        let mut depth = 0;
        let last = structure.members.len() + 1;
        for (index, &member) in [Member::Open].iter().chain(&structure.members).chain(&[Member::Close]).enumerate() {
            if !braces.is_empty() && !matches!(member, Member::Gap(..)) {
                self.continue_in_braces(arguments)?;
            }
            let (member, takes_comma) = match member {
                Member::Open => {
                    depth += 1;
                    braces.extend(arguments.eat(b'{').then_some(depth));
                    (member, false)
                }
                Member::Close => {
                    let is_closed = !braces.is_empty() && arguments.eat(b'}');
                    braces.truncate(braces.len() - usize::from(is_closed));
                    let is_due = braces.last() >= Some(&depth) && (index == last || !self.rules.forgives_typos);
                    if is_due {
                        return Err(self.expected(arguments, "`}`, as the structure has no more fields"));
                    }
                    depth -= 1;
                    (member, is_closed && index != last)
                }
                Member::Gap(..) => (member, false),
                Member::Value(width, ..) => (self.given_value(width, arguments)?.unwrap_or(member), true),
                Member::Text(default) => match self.braced_text(default.len(), arguments)? {
                    Some(text) => (
                        Member::Text(self.arenas.nodes.alloc_slice_copy(&[&text, &default[text.len()..]].concat())),
                        true,
                    ),
                    None => (member, true),
                },
            };
            if takes_comma {
                arguments.comma();
            }
            if index != 0 && index != last {
                take(self, member)?;
            }
        }
        Ok(())
    }

    fn given_value(&mut self, width: Width, arguments: &mut Arguments<'a>) -> Outcome<Option<Member<'a>>> {
        let expression = match arguments.peek() {
            None | Some(b',' | b'}') => None,
            Some(b'{') if !self.reads_memory(*arguments) => None,
            Some(_) if self.skip_unfinished_value(arguments) => None,
            Some(_) => Some(self.expression(arguments)?),
        };
        Ok(expression.map(|expression| self.value_member(width, expression, arguments.last())))
    }

    /// Passes over a value that ends in an operator, as `4/` does, and tells whether there was one.
    fn skip_unfinished_value(&mut self, arguments: &mut Arguments<'a>) -> bool {
        if !self.rules.forgives_typos {
            return false;
        }
        let mut ahead = *arguments;
        let _none_in_a_bare_sign = self.try_expression(&mut ahead);
        let has_operator = ahead.take_while(|byte| b"+-*/%&|^<>=!~?".contains(&byte)).is_some();
        let is_unfinished = has_operator && matches!(ahead.peek(), None | Some(b',' | b'}'));
        if is_unfinished {
            let message = "nothing follows this operator, so sjasmplus ignores the whole value";
            self.warn_at(ahead.last(), WarningId::Trap, message);
            *arguments = ahead;
        }
        is_unfinished
    }

    /// Whether a `{` reads memory, and does not open a later field's values. As in sjasmplus, what could be a byte
    /// is taken for a value.
    fn reads_memory(&mut self, mut ahead: Arguments<'a>) -> bool {
        let Ok(mut first) = self.try_expression(&mut ahead) else { return false };
        while let Expr::Binary(_, [left, _]) = first {
            first = left;
        }
        matches!(first, Expr::Peek(_, address) if self.pass.emitter.has_device() && self.evaluate(address) > 0xFF)
    }

    pub fn instantiate(&mut self, structure: Rc<Structure<'a>>, node: &'a Node<'a>) -> Outcome {
        let parsed = if let Action::Other(parsed) = node.action { Some(parsed) } else { None };
        let mut arguments = Arguments::of(node, parsed);
        let mut meaning = self.meaning_here(Kind::StructData);
        let is_overlay = arguments.eat(b'=');
        if is_overlay {
            if node.label.is_none() {
                return Err(self.report(Diagnostic::warning("with no label, this neither emits nor defines anything")));
            }
            let expression = self.expression(&mut arguments)?;
            let address = self.evaluate(expression);
            let movement =
                Some(self.movement_of(expression, address)).filter(|&movement| movement == Movement::Address);
            meaning = self.meaning_of_value(Kind::StructData, address, movement.unwrap_or(Movement::Fixed));
        }
        match node.label {
            Some(label) if matches!(label.kind, LabelKind::Temporary(_)) => self.define_address_label(label, node),
            Some(label) => {
                self.check_alignment(&structure, meaning.value);
                let name = self.define_label(label, meaning);
                self.set_size(name, structure.size);
                for &(field, offset) in &structure.fields {
                    let value = meaning.value.wrapping_add(offset);
                    let page = self.pass.emitter.page_of_label(value);
                    let field = self.parser.names.join(name, field);
                    self.define_symbol(field, Meaning { value, page, ..meaning }, label_extent(label));
                }
                self.trace_fields(label.name, name, &structure.fields);
            }
            None => {}
        }
        if !is_overlay {
            self.count_statements(structure.members.len())?;
            self.initialise(&structure, &mut arguments, &mut Self::emit_member)?;
        }
        self.finish(&mut arguments)
    }

    fn emit_member(&mut self, member: Member) -> Outcome {
        match member {
            Member::Value(width, value, movement) => {
                self.record_relocation(movement, 0);
                self.emit_data(&value.to_le_bytes()[..width as usize])
            }
            Member::Text(text) => self.emit_data(text),
            Member::Gap(length, fill) => self.emit_gap(length, fill),
            Member::Open | Member::Close => Ok(()),
        }
    }

    fn check_alignment(&mut self, structure: &Structure, address: i32) {
        if let (Some(name), excess @ 1..) = (structure.name, address & (structure.alignment - 1)) {
            let name = self.parser.names.display(name);
            let alignment = structure.alignment;
            self.warn(
                WarningId::Misaligned,
                format!(
                    "`{name}` aligns its fields to {alignment}, but here it starts {excess} past a multiple of that"
                ),
            );
        }
    }
}
