//! Runs statements, with an explicit stack of the files, macro calls and repeats in progress.
//!
//! Each use of a file or macro has a slot for each of its statements. A slot keeps the statement's node for as long as
//! the defines and the syntax stay the same, so later passes and rounds neither substitute nor parse.

use std::cell::Cell;

use bumpalo::Bump;
use foldhash::HashMap;

use crate::assemble::diagnostics::report::ValueFault;
use crate::assemble::directives::arguments::Arguments;
use crate::assemble::directives::conditionals::Condition;
use crate::assemble::directives::repeats::Repeat;
use crate::assemble::{Assembler, Outcome, Stop, limits};
use crate::expand::Bindings;
use crate::source::{Diagnostic, FileId, Span};
use crate::syntax::{Action, BlockWord, Expr, Extent, Keyword, Name, Node, Scoping, Statement};

/// The statements of one file, or of one string from Lua.
pub struct Block<'a> {
    pub file: FileId,
    pub text: &'a [u8],
    pub statements: &'a [Statement],
    /// For text that is in no file, the place that produced it.
    pub origin: Option<Span>,
    /// It may hold a name that begins with `_`, as all the predefined ones do.
    pub has_leading_underscore: bool,
    /// It is in takt80's own dialect, though the main source is free-form.
    pub is_guest: bool,
}

impl Block<'_> {
    /// Stands for statements that are in no file.
    pub fn empty(origin: Option<Span>) -> Self {
        Self {
            file: origin.unwrap_or_default().file,
            text: b"",
            statements: &[],
            origin,
            has_leading_underscore: true,
            is_guest: false,
        }
    }
}

/// One use of a run of statements: an inclusion, or a macro call with its arguments.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub block: &'a Block<'a>,
    pub first: usize,
    pub slots: &'a [Slot<'a>],
    /// For each slot, the environment in which its node is right.
    environments: &'a [Cell<u16>],
    pub bindings: Option<&'a Bindings<'a>>,
    /// The MACRO statement, whose parameters the bindings belong to.
    pub definition: Option<&'a Node<'a>>,
}

pub type Slot<'a> = Cell<Option<&'a Node<'a>>>;

/// The environment of a slot whose node must not be reused.
const NEVER: u16 = 0;
/// The environment in force when there is no number left for it. No slot is given this.
const UNNUMBERED: u16 = u16::MAX;

pub struct Frame<'a> {
    pub instance: &'a Instance<'a>,
    /// Indexes of the block's statements.
    next: usize,
    end: usize,
    pub kind: FrameKind<'a>,
    /// How many IFs were open before it.
    outer_conditions: usize,
    /// The statement that started it.
    pub caller: Current<'a>,
}

pub enum FrameKind<'a> {
    File,
    Macro(Name),
    Repeat(Repeat<'a>),
    Lua,
}

/// The statement that is running.
#[derive(Clone, Copy)]
pub struct Current<'a> {
    pub block: &'a Block<'a>,
    pub statement: &'a Statement,
    pub node: &'a Node<'a>,
    pub slot: &'a Slot<'a>,
}

pub struct Stack<'a> {
    current: Current<'a>,
    /// The innermost frame, and those around it. Below the main file is one that has no statements.
    frame: Frame<'a>,
    outer: Vec<Frame<'a>>,
    conditions: Vec<Condition>,

    /// How many statements this pass has been given.
    work: u64,
}

impl<'a> Stack<'a> {
    pub fn new(arena: &'a Bump) -> Self {
        let block = &*arena.alloc(Block::empty(None));
        let node = arena.alloc(Node { text: b"", label: None, head: Name::NONE, rest: 0, action: Action::None });
        let current =
            Current { block, statement: arena.alloc(Statement::whole(0..0)), node, slot: arena.alloc(Slot::default()) };
        let instance =
            arena.alloc(Instance { block, first: 0, slots: &[], environments: &[], bindings: None, definition: None });
        let frame = Frame { instance, next: 0, end: 0, kind: FrameKind::Lua, outer_conditions: 0, caller: current };
        Self { current, frame, outer: Vec::new(), conditions: Vec::new(), work: 0 }
    }

    /// Drops whatever END left open.
    pub fn unwind(&mut self) {
        self.outer.truncate(1);
        if let Some(bottom) = self.outer.pop() {
            self.frame = bottom;
        }
        self.conditions.clear();
    }

    /// About how many statements the pass has met.
    pub fn statement_count(&self) -> usize {
        self.work as usize
    }

    /// From the innermost outwards.
    pub fn frames(&self) -> impl Iterator<Item = &Frame<'a>> {
        std::iter::once(&self.frame).chain(self.outer.iter().rev()).take(self.outer.len())
    }

    /// How many files, macro calls and repeats are in progress.
    #[inline]
    pub fn depth(&self) -> usize {
        self.outer.len()
    }

    #[inline]
    pub fn current(&self) -> Current<'a> {
        self.current
    }

    /// Makes messages point at another statement.
    #[inline]
    pub fn set_current(&mut self, current: Current<'a>) {
        self.current = current;
    }

    /// Makes messages point at the statement that started the innermost frame.
    #[inline]
    pub fn set_current_to_caller(&mut self) {
        self.current = self.frame.caller;
    }

    /// Gives the running statement another node, and returns the one it had.
    #[inline]
    pub fn replace_node(&mut self, node: &'a Node<'a>) -> &'a Node<'a> {
        std::mem::replace(&mut self.current.node, node)
    }

    /// The instance of the innermost frame.
    #[inline]
    pub fn instance(&self) -> &'a Instance<'a> {
        self.frame.instance
    }

    /// Gives the innermost frame another use of the same statements. With `everywhere`, also each frame that shared its own.
    pub fn replace_instance(&mut self, instance: &'a Instance<'a>, everywhere: bool) {
        let old = std::mem::replace(&mut self.frame.instance, instance);
        for frame in self.outer.iter_mut().rev().take_while(|frame| everywhere && std::ptr::eq(frame.instance, old)) {
            frame.instance = instance;
        }
    }

    /// The indexes of the statements that the innermost frame has still to run.
    #[inline]
    pub fn remaining(&self) -> std::ops::Range<usize> {
        self.frame.next..self.frame.end
    }

    /// Chooses the innermost frame's next statement.
    #[inline]
    pub fn go_to(&mut self, index: usize) {
        self.frame.next = index;
    }

    /// The innermost frame's repeat, if it is one.
    #[inline]
    pub fn repeat_mut(&mut self) -> Option<&mut Repeat<'a>> {
        match &mut self.frame.kind {
            FrameKind::Repeat(repeat) => Some(repeat),
            _ => None,
        }
    }

    /// The open IFs of all frames.
    pub fn conditions(&self) -> &[Condition] {
        &self.conditions
    }

    pub fn push_condition(&mut self, condition: Condition) {
        self.conditions.push(condition);
    }

    /// The last IF that the innermost frame has opened.
    pub fn condition_mut(&mut self) -> Option<&mut Condition> {
        self.conditions[self.frame.outer_conditions..].last_mut()
    }

    /// Closes the last IF that the innermost frame has opened.
    #[inline]
    pub fn pop_condition(&mut self) -> Option<Condition> {
        if self.conditions.len() > self.frame.outer_conditions { self.conditions.pop() } else { None }
    }
}

/// Decides whether the node in a slot is still right. It lasts through all passes.
pub struct ParseCache<'a> {
    /// A number for the defines and the syntax in force.
    environment: u16,
    environments: HashMap<(u64, u32), u16>,
    /// The instance that the statement in a slot started, and its text then.
    children: HashMap<*const Slot<'a>, (&'a [u8], &'a Instance<'a>)>,
}

impl Default for ParseCache<'_> {
    fn default() -> Self {
        Self { environment: UNNUMBERED, environments: HashMap::default(), children: HashMap::default() }
    }
}

impl<'a> ParseCache<'a> {
    pub fn forget_instances(&mut self) {
        self.children.clear();
    }

    /// The instance that the running statement started when it last ran with this text.
    #[inline]
    pub fn known_child(&self, current: Current<'a>) -> Option<&'a Instance<'a>> {
        let (text, instance) = self.children.get(&std::ptr::from_ref(current.slot))?;
        (std::ptr::eq(*text, current.node.text) || *text == current.node.text).then_some(instance)
    }

    pub fn remember_child(&mut self, current: Current<'a>, instance: &'a Instance<'a>) {
        self.children.insert(current.slot, (current.node.text, instance));
    }
}

impl<'a> Assembler<'a> {
    /// Runs until only `depth` frames are left.
    pub fn run(&mut self, depth: usize) -> Outcome {
        while self.pass.stack.outer.len() > depth {
            let outcome =
                if self.pass.stack.frame.next < self.pass.stack.frame.end { self.step() } else { self.end_frame() };
            if let Err(stop @ (Stop::Pass | Stop::Build)) = outcome {
                return Err(stop);
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn step(&mut self) -> Outcome {
        let node = self.fetch()?;
        if self.pass.trace.is_on() {
            self.trace_statement();
        }
        self.execute(node)
    }

    /// Makes the frame's next statement the current one.
    #[inline(always)]
    pub fn fetch(&mut self) -> Outcome<&'a Node<'a>> {
        let Frame { instance, next, .. } = self.pass.stack.frame;
        let statement = &instance.block.statements[next];
        let slot = &instance.slots[next - instance.first];
        self.pass.stack.frame.next += 1;
        self.pass.stack.current =
            Current { block: instance.block, statement, slot, node: self.pass.stack.current.node };
        let environment = &instance.environments[next - instance.first];
        let node = match slot.get() {
            Some(node) if environment.get() == self.parse_cache.environment => node,
            _ => self.fill_slot(environment)?,
        };
        self.pass.stack.current.node = node;
        Ok(node)
    }

    #[inline(never)]
    fn fill_slot(&mut self, environment: &Cell<u16>) -> Outcome<&'a Node<'a>> {
        let Current { block, statement, slot, .. } = self.pass.stack.current;
        let text = statement.code(block.text);
        if statement.word == BlockWord::LuaScript {
            return Ok(self.parser.statement(b"", false));
        }
        let (node, is_volatile) = self.substitute(text, |assembler, substituted| match substituted {
            Some(text) => assembler.parser.generated_statement(text, statement.in_column_0),
            None => assembler.parser.statement(text, statement.in_column_0),
        })?;
        let is_kept = !is_volatile && self.parse_cache.environment != UNNUMBERED;
        slot.set(Some(node));
        environment.set(if is_kept { self.parse_cache.environment } else { NEVER });
        Ok(node)
    }

    /// Must follow every change to the defines or the syntax.
    pub fn environment_changed(&mut self) {
        let key = (self.pass.defines.fingerprint(), self.parser.syntax_index());
        let next = u16::try_from(self.parse_cache.environments.len() + 1).ok().filter(|_| self.options.takes_shortcuts);
        self.parse_cache.environment = match next {
            Some(next) => *self.parse_cache.environments.entry(key).or_insert(next),
            None => self.parse_cache.environments.get(&key).copied().unwrap_or(UNNUMBERED),
        };
    }

    #[inline(always)]
    pub fn execute(&mut self, node: &'a Node<'a>) -> Outcome {
        if node.label.is_some() || self.pass.macros.claims(node.head) {
            return self.execute_named(node);
        }
        self.perform(node, &node.action)
    }

    /// For a statement with a label, or whose word may be a macro's or a structure's name.
    #[inline(never)]
    fn execute_named(&mut self, node: &'a Node<'a>) -> Outcome {
        if let Some(statement) = node.label.and_then(|label| self.unindented_statement(label, node)) {
            self.pass.stack.current.node = statement;
            return self.execute(statement);
        }
        let is_claimed = self.pass.macros.claims(node.head);
        let definition = if is_claimed { self.pass.macros.get(node.head) } else { None };
        if (is_claimed || matches!(node.action, Action::Other(_)))
            && definition.is_none()
            && let Some(structure) = self.structure_used_by(node)
        {
            return self.instantiate(structure, node);
        }
        if definition.is_none()
            && let Some(spaced) = self.with_blank_after_keyword(node)
        {
            return self.execute(spaced);
        }
        if let Some(label) = node.label.filter(|_| definition.is_some() || !defines_own_label(node)) {
            self.define_address_label(label, node);
        }
        match definition {
            Some(definition) => self.call(definition, node),
            None => self.perform(node, &node.action),
        }
    }

    #[inline(always)]
    fn perform(&mut self, node: &'a Node<'a>, action: &Action<'a>) -> Outcome {
        match *action {
            Action::Fixed { bytes, length } => self.emit_instruction(bytes, length),
            Action::Patched { bytes, length, field, at, value } => {
                self.patched_instruction(bytes, length, field, at, value)
            }
            Action::PatchedWithLabel { bytes, length, field, at, label } => {
                self.patched_instruction(bytes, length, field, at, &Expr::Label(label))
            }
            Action::None => Ok(()),
            _ => self.perform_slowly(node, action),
        }
    }

    #[inline(never)]
    fn perform_slowly(&mut self, node: &'a Node<'a>, action: &Action<'a>) -> Outcome {
        match *action {
            Action::Code(operations) => operations.iter().try_for_each(|operation| self.operation(operation)),
            Action::Data(pieces) => self.data(pieces),
            Action::Assign(value) => self.assign(node, value),
            Action::Variable(value) => self.set_variable(node, value),
            Action::Directive(directive, parsed) => {
                self.directive(directive, node, &mut Arguments::of(node, Some(parsed)))
            }
            Action::Other(_) if self.rules.scoping != Scoping::Modules => self.further_label(node),
            Action::Other(_) => match self.structure_used_by(node) {
                Some(structure) => self.instantiate(structure, node),
                None if let Some(spaced) = self.with_blank_after_keyword(node) => self.execute(spaced),
                None => self.unknown_word(node),
            },
            Action::Repeat((count, body)) => self.repeat_statement(count, body),
            Action::Boundary { is_local } => {
                self.stop_sizes(is_local);
                Ok(())
            }
            Action::Noticed((action, notices)) => {
                for notice in *notices {
                    self.notice(notice);
                }
                self.perform(node, action)
            }
            Action::Invalid => Err(self.report_invalid(node)),
            Action::Fixed { .. } | Action::Patched { .. } | Action::PatchedWithLabel { .. } | Action::None => {
                self.perform(node, action)
            }
        }
    }

    /// `db#80` is one word, which might name a macro. Where it does not, this makes `db #80` the running statement.
    #[inline]
    fn with_blank_after_keyword(&mut self, node: &Node<'a>) -> Option<&'a Node<'a>> {
        let (Action::Other(_), Scoping::Modules) = (node.action, self.rules.scoping) else { return None };
        let ends: &[u8] = if self.rules.forgives_typos { b"#!." } else { b"#" };
        let word = node.head_extent();
        let length = 1 + word.of(node.text).iter().skip(1).position(|byte| ends.contains(byte))?;
        let (before, after) = node.text.split_at(word.start as usize + length);
        Keyword::of(&before[word.start as usize..]).head?;
        let spaced = self.parser.generated_statement(&[before, b" ", after].concat(), node.label.is_some());
        self.pass.stack.current.node = spaced;
        Some(spaced)
    }

    fn repeat_statement(&mut self, count: &Expr, body: &'a Node<'a>) -> Outcome {
        let (count, least) = if self.rules.refuses_later_names {
            let count = self.known_real(count, self.pass.stack.current.node.operands_extent())?;
            (self.parser.arithmetic().whole(count), 0)
        } else {
            (self.evaluate(count), 1)
        };
        let current = self.pass.stack.current;
        let depth = self.pass.stack.outer.len();
        if !(least..=limits::REPEATS).contains(&count) {
            let error = Diagnostic::error(format!(
                "the repeat count is {count}; it can be from {least} to {}",
                limits::REPEATS
            ));
            return Err(self.report_value(ValueFault::OutOfRange, Extent::new(0, current.node.text.len()), error));
        }
        self.count_statements(count as usize)?;
        for _ in 0..count {
            self.pass.stack.current = Current { node: body, ..current };
            self.execute(body)?;
            self.run(depth)?;
        }
        Ok(())
    }

    pub fn new_instance(
        &self,
        block: &'a Block<'a>,
        statements: std::ops::Range<usize>,
        bindings: Option<&'a Bindings<'a>>,
        definition: Option<&'a Node<'a>>,
    ) -> &'a Instance<'a> {
        let slots = self.arenas.nodes.alloc_slice_fill_default(statements.len());
        let environments = self.arenas.nodes.alloc_slice_fill_default(statements.len());
        self.arenas.nodes.alloc(Instance { block, first: statements.start, slots, environments, bindings, definition })
    }

    /// Begins to run all of an instance's statements.
    #[inline]
    pub fn enter(&mut self, instance: &'a Instance<'a>, kind: FrameKind<'a>) -> Outcome {
        self.push_frame(instance, instance.first..instance.first + instance.slots.len(), kind)
    }

    #[inline]
    pub fn push_frame(
        &mut self,
        instance: &'a Instance<'a>,
        statements: std::ops::Range<usize>,
        kind: FrameKind<'a>,
    ) -> Outcome {
        if self.pass.stack.outer.len() >= limits::NESTING {
            return Err(self.too_deep(&kind));
        }
        self.count_statements(statements.len())?;
        let is_call = matches!(kind, FrameKind::Macro(_));
        let is_repeat = matches!(kind, FrameKind::Repeat(_));
        if is_call {
            self.pass.scope.enter_call();
        }
        let outer_conditions = self.pass.stack.conditions.len();
        let caller = self.pass.stack.current;
        let frame = Frame { instance, next: statements.start, end: statements.end, kind, outer_conditions, caller };
        self.pass.stack.outer.push(std::mem::replace(&mut self.pass.stack.frame, frame));
        if self.is_free_form() {
            self.enter_free_frame(instance, is_call, is_repeat);
        }
        Ok(())
    }

    #[cold]
    fn too_deep(&mut self, kind: &FrameKind) -> Stop {
        let subject = match kind {
            FrameKind::Macro(name) => format!("the macro `{}` is called", self.parser.names.display(*name)),
            FrameKind::File => "this file is included".into(),
            _ => "this block is nested".into(),
        };
        let error = Diagnostic::error(format!("{subject} more than {} levels deep", limits::NESTING));
        self.fatal_error(error.with_help("it probably uses itself with no condition that stops it"))
    }

    /// Counts statements that are about to run against the limits.
    #[inline]
    pub fn count_statements(&mut self, statements: usize) -> Outcome {
        let before = self.pass.stack.work;
        self.pass.stack.work += statements as u64 + 1;
        if before >> 12 == self.pass.stack.work >> 12 {
            return Ok(());
        }
        if self.pass.stack.work > limits::STATEMENTS {
            let message = format!("the source expands to more than {} statements", limits::STATEMENTS);
            return Err(self.fatal_error(Diagnostic::error(message)));
        }
        self.check_memory()?;
        self.check_output_size(0)
    }

    #[inline]
    pub fn check_memory(&mut self) -> Outcome {
        if self.arenas.nodes.allocated_bytes() <= limits::MEMORY {
            return Ok(());
        }
        let message = format!("the expanded source needs more than {} MiB", limits::MEMORY >> 20);
        Err(self.fatal_error(Diagnostic::error(message)))
    }

    #[inline(never)]
    fn end_frame(&mut self) -> Outcome {
        self.close_conditions();
        if matches!(self.pass.stack.frame.kind, FrameKind::Repeat(_)) && self.begin_next_round()? {
            return Ok(());
        }
        if matches!(self.pass.stack.frame.kind, FrameKind::Macro(_) | FrameKind::File) && self.sizes.is_active() {
            self.stop_sizes(false);
        }
        let outer = self.pass.stack.outer.pop().expect("the bottom frame is never run");
        let ended = std::mem::replace(&mut self.pass.stack.frame, outer);
        self.pass.stack.current = ended.caller;
        if self.is_free_form() {
            self.leave_free_frame(ended.instance, &ended.kind);
        }
        match ended.kind {
            FrameKind::Macro(_) => self.pass.scope.leave_call(),
            FrameKind::File => self.trace_file(ended.instance.block.file, false),
            FrameKind::Repeat(repeat) if repeat.runs_its_end() => {}
            FrameKind::Repeat(_) => self.trace_passed(ended.end..ended.end + 1, false),
            FrameKind::Lua => {}
        }
        Ok(())
    }

    /// Lets `read` take arguments from text that is not the running statement's. Faults point at that statement.
    pub fn with_generated_text<T>(
        &mut self,
        text: &'a [u8],
        read: impl FnOnce(&mut Self, &mut Arguments<'a>) -> T,
    ) -> T {
        self.with_own_expressions(|assembler| assembler.with_text(text, read))
    }

    /// The same, for text in the dialect that is running.
    pub fn with_text<T>(&mut self, text: &'a [u8], read: impl FnOnce(&mut Self, &mut Arguments<'a>) -> T) -> T {
        let node =
            &*self.arenas.nodes.alloc(Node { text, label: None, head: Name::NONE, rest: 0, action: Action::None });
        let outer = std::mem::replace(&mut self.pass.stack.current.node, node);
        let result = read(self, &mut Arguments::of(node, None));
        self.pass.stack.current.node = outer;
        result
    }
}

/// Whether the statement gives its label some other meaning than its address.
#[inline]
pub(super) fn defines_own_label(node: &Node) -> bool {
    use crate::syntax::Directive::{Equ, Macro, Pasmo, Rasm};
    use crate::syntax::{PasmoDirective, RasmDirective};
    match node.plain_action() {
        Action::Assign(_) | Action::Variable(_) => true,
        Action::Directive(directive, _) => {
            matches!(
                directive,
                Equ | Macro | Rasm(RasmDirective::Equ) | Pasmo(PasmoDirective::Macro | PasmoDirective::Org)
            )
        }
        _ => false,
    }
}
