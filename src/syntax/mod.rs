//! From text to statements: splitting, tokens and grammar.
//!
//! Invariant: parsing is pure. A parsed statement depends only on its text and the [`Syntax`] in force, never on addresses,
//! scope or the pass, so one parse serves every place and pass in which that text appears.

mod arithmetic;
pub mod contract;
mod dialect;
mod directive;
mod expression;
mod fake;
mod free_form;
mod grammar;
mod instruction;
mod keyword;
mod literal;
mod names;
mod notice;
mod settings;
mod shape;
mod split;
mod statement;
mod token;

use bumpalo::Bump;

pub(crate) use arithmetic::{Arithmetic, Function};
pub use dialect::{Dialect, Rules};
pub(crate) use dialect::{Lexicon, Lines, Parameters, Product, Scoping};
pub(crate) use directive::{Directive, FileDirective, Loop, Test, TextEnding};
pub(crate) use expression::{Expr, Query, Reference, Width};
pub(crate) use fake::halves;
pub(crate) use free_form::{
    Charset, PasmoDirective, RasmDirective, escaped_string_end, is_prime, pasmo_number, pasmo_tokens,
};
pub(crate) use grammar::Item;
pub(crate) use instruction::{Field, Operation};
pub use keyword::Keyword;
pub(crate) use keyword::{Alias, Head};
pub use literal::number;
pub(crate) use names::{Name, Names};
pub(crate) use notice::{Extent, Notice, NoticeKind, SyntaxError};
pub use settings::{Brackets, Fakes, InstructionSet, Syntax};
pub(crate) use split::{BlockWord, Statement, is_blank, is_name_byte, opens_string, split, string_end, words};
pub(crate) use statement::{Action, Label, LabelKind, Node, ParsedArgument, Piece, REPEAT_NESTING_LIMIT};

use token::Token;

/// Parses statements into an arena, and remembers the names and the recent statements that it has seen.
pub(crate) struct Parser<'a> {
    pub names: Names<'a>,
    arena: &'a Bump,
    syntax: Syntax,
    /// That of `syntax`, which each expression asks for.
    arithmetic: Arithmetic,
    /// Every syntax used so far, with any CHARSET. The present one's index is part of each memo key.
    syntaxes: Vec<(Syntax, Option<&'a Charset>)>,
    charset: Option<&'a Charset>,
    pub constants: free_form::Constants<'a>,
    syntax_index: u32,
    memo: Vec<Option<(u32, &'a Node<'a>)>>,
    shapes: shape::Shapes,
    tokens: Vec<Token>,
    notices: Vec<Notice<'a>>,
}

/// Small enough to stay in the processor's cache; most of a program is the same few thousand statements.
const MEMO_SIZE: usize = 16384;
/// Each different CHARSET counts as a syntax, and those are searched one by one.
pub(crate) const CHARSET_LIMIT: usize = 4000;

impl<'a> Parser<'a> {
    /// `memoise` is off only in tests that hold the caches to the plain result.
    pub fn new(arena: &'a Bump, syntax: Syntax, memoise: bool) -> Self {
        Self {
            names: Names::new(arena, syntax.rules().keywords, syntax.names_ignore_case()),
            arena,
            syntax,
            arithmetic: syntax.arithmetic(),
            syntaxes: vec![(syntax, None)],
            charset: None,
            constants: Default::default(),
            syntax_index: 0,
            memo: vec![None; if memoise { MEMO_SIZE } else { 0 }],
            shapes: Default::default(),
            tokens: Vec::new(),
            notices: Vec::new(),
        }
    }

    pub fn syntax(&self) -> Syntax {
        self.syntax
    }

    /// A small number that stands for the present syntax.
    pub fn syntax_index(&self) -> u32 {
        self.syntax_index
    }

    pub fn set_syntax(&mut self, syntax: Syntax) {
        let setting = (syntax, self.charset);
        let index = self.syntaxes.iter().position(|known| *known == setting).unwrap_or_else(|| {
            self.syntaxes.push(setting);
            self.syntaxes.len() - 1
        });
        self.syntax = syntax;
        self.syntax_index = index as u32;
        self.arithmetic = syntax.arithmetic();
        self.names.use_keywords(syntax.rules().keywords);
    }

    #[inline]
    pub fn arithmetic(&self) -> Arithmetic {
        self.arithmetic
    }

    #[inline]
    fn is_free_form(&self) -> bool {
        self.arithmetic != Arithmetic::Signed32
    }

    #[inline]
    fn takes_shortcuts(&self) -> bool {
        !self.memo.is_empty()
    }

    pub fn charset(&self) -> Option<&'a Charset> {
        self.charset
    }

    /// Tells whether that stays within [`CHARSET_LIMIT`].
    pub fn set_charset(&mut self, charset: Option<&'a Charset>) -> bool {
        self.charset = charset;
        self.set_syntax(self.syntax);
        self.syntaxes.len() <= CHARSET_LIMIT
    }

    /// Parses a statement whose text lives as long as the arena. A label is allowed only `in_column_0`.
    #[inline]
    pub fn statement(&mut self, text: &'a [u8], in_column_0: bool) -> &'a Node<'a> {
        self.memoised(text, in_column_0, |_| text)
    }

    /// Parses a statement that substitution or Lua produced.
    pub fn generated_statement(&mut self, text: &[u8], in_column_0: bool) -> &'a Node<'a> {
        self.memoised(text, in_column_0, |arena| arena.alloc_slice_copy(text))
    }

    #[inline]
    fn memoised(&mut self, text: &[u8], in_column_0: bool, keep: impl FnOnce(&'a Bump) -> &'a [u8]) -> &'a Node<'a> {
        let hash = names::hash(text);
        // The tag holds the settings exactly, and enough of the hash to spare most comparisons of text.
        let tag = ((hash >> 48) as u32) << 16 | self.syntax_index << 1 | u32::from(in_column_0);
        let slot = hash as usize % MEMO_SIZE;
        if let Some(&Some((known, node))) = self.memo.get(slot)
            && known == tag
            && is_same(node.text, text)
        {
            return node;
        }
        let node = self.parse_statement(keep(self.arena), in_column_0, 0);
        if let Some(entry) = self.memo.get_mut(slot) {
            *entry = Some((tag, node));
        }
        node
    }

    /// The warnings from the last call to [`expression`](Self::expression) or [`items`](Self::items).
    pub fn take_notices(&mut self) -> Vec<Notice<'a>> {
        std::mem::take(&mut self.notices)
    }

    fn notice(&mut self, kind: NoticeKind, extent: Extent, message: &str) {
        self.notices.push(Notice { kind, extent, message: self.arena.alloc_str(message) });
    }
}

/// Cuts a file into statements as the dialect does. `keep_comments` adds an empty one for each line that has no code.
pub(crate) fn split_as<'a>(text: &'a [u8], keep_comments: bool, rules: &'static Rules) -> split::Split<'a> {
    match rules.lines {
        Lines::Columns => split(text, keep_comments),
        Lines::Colons | Lines::Numbered => free_form::split(text, keep_comments, rules),
    }
}

/// Most statements are short enough to compare as two numbers, without a call.
#[inline(always)]
fn is_same(left: &[u8], right: &[u8]) -> bool {
    fn ends<const N: usize>(text: &[u8]) -> (Option<&[u8; N]>, Option<&[u8; N]>) {
        (text.first_chunk(), text.last_chunk())
    }
    left.len() == right.len()
        && match left.len() {
            4..8 => ends::<4>(left) == ends::<4>(right),
            8..=16 => ends::<8>(left) == ends::<8>(right),
            _ => left == right,
        }
}
