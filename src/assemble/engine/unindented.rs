//! Statements that start in the first column, where sjasmplus sees only labels.

use super::interpreter::Current;
use crate::assemble::Assembler;
use crate::assemble::symbols::scope::label_extent;
use crate::syntax::{Action, Alias, BlockWord, Directive, Head, Label, LabelKind, Lines, Node, Statement};

impl<'a> Assembler<'a> {
    /// The running line parsed again without a label, if its first word is meant as a statement.
    #[inline]
    pub fn unindented_statement(&mut self, label: &Label, node: &'a Node<'a>) -> Option<&'a Node<'a>> {
        if self.rules.active_branch_sees_column_0
            && self.pass.stack.condition_mut().is_some()
            && let Some(statement) = self.end_of_branch(label, node)
        {
            return Some(statement);
        }
        self.meant_statement(label, node)
    }

    fn end_of_branch(&mut self, label: &Label, node: &'a Node<'a>) -> Option<&'a Node<'a>> {
        use BlockWord::{Else, ElseIf, EndIf};
        if !matches!(self.pass.stack.current().statement.word_in_column_0, Else | ElseIf | EndIf) {
            return None;
        }
        let statement = self.parser.statement(node.text, false);
        let Action::Directive(..) = statement.action else { return None };
        if !self.parser.syntax().directives_in_column_0 {
            let message = "sjasmplus misses this word in the first column when the branch above it is skipped";
            self.trap(label_extent(label), message);
        }
        Some(statement)
    }

    #[inline]
    fn meant_statement(&mut self, label: &Label, node: &'a Node<'a>) -> Option<&'a Node<'a>> {
        let is_candidate = self.parser.names.keyword(label.name).head.is_some() || self.pass.macros.claims(label.name);
        if label.is_bare && is_candidate && label.kind == LabelKind::Plain {
            self.label_or_statement(label, node)
        } else {
            None
        }
    }

    fn label_or_statement(&mut self, label: &Label, node: &'a Node<'a>) -> Option<&'a Node<'a>> {
        if self.rules.lines != Lines::Columns {
            let is_call = self.pass.macros.get(label.name).is_some() && !super::interpreter::defines_own_label(node);
            return is_call.then(|| self.parser.statement(node.text, false));
        }
        let statement = self.parser.statement(node.text, false);
        let head = self.parser.names.keyword(label.name).head;
        let is_macro = self.pass.macros.get(label.name).is_some();
        let is_keyword = !matches!(statement.action, Action::Other(_));
        if self.parser.syntax().directives_in_column_0
            && is_keyword
            && head.is_some_and(|head| head.is_directive() && head != Head::Directive(Directive::End))
        {
            return Some(statement);
        }
        if !self.could_follow_label(node) {
            return (self.rules.statements_in_column_0 && (is_keyword || is_macro)).then_some(statement);
        }
        let is_bare = matches!(node.action, Action::None);
        let is_likely = match head {
            _ if !is_keyword || matches!(statement.action, Action::Invalid) => false,
            Some(Head::Directive(directive)) => is_bare && directive.ends_block(),
            Some(Head::Assign | Head::Data(_)) => false,
            // These are common names for labels, and rare as CSpect's opcodes.
            Some(Head::Alias(Alias::Exit | Alias::Break)) => false,
            _ => is_bare || self.branches_to_label(statement, node),
        };
        let name = self.full_name(label.name);
        if !is_likely || self.symbols.is_used(name) {
            return None;
        }
        self.trap(label_extent(label), "sjasmplus takes this word for a label, because it starts in the first column");
        self.rules.statements_in_column_0.then_some(statement)
    }

    fn could_follow_label(&mut self, node: &'a Node<'a>) -> bool {
        self.pass.macros.get(node.head).is_some()
            || !matches!(node.action, Action::Invalid | Action::Other(_))
            || self.structure_used_by(node).is_some()
    }

    /// `jp end`, where `end` is a label as well as a directive.
    fn branches_to_label(&mut self, statement: &Node, node: &Node) -> bool {
        let target = self.resolve(node.head);
        node.rest as usize == node.text.len()
            && matches!(statement.action, Action::PatchedWithLabel { .. })
            && self.exists(target)
    }

    /// The block word of a statement that is being skipped or gathered.
    #[inline]
    pub fn block_word(&mut self, statement: &'a Statement, text: &'a [u8]) -> BlockWord {
        if statement.word_in_column_0 == BlockWord::None {
            return statement.word;
        }
        let node = self.parser.statement(statement.code(text), true);
        // sjasmplus, too, finds ENDM in the first column.
        if statement.word_in_column_0 == BlockWord::EndMacro && matches!(node.action, Action::None) {
            return BlockWord::EndMacro;
        }
        let outer = self.pass.stack.current();
        self.pass.stack.set_current(Current { statement, node, ..outer });
        let is_statement = node.label.is_some_and(|label| self.meant_statement(label, node).is_some());
        self.pass.stack.set_current(outer);
        if is_statement { statement.word_in_column_0 } else { statement.word }
    }
}
