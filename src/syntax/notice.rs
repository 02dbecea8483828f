//! The errors and warnings that parsing finds. The assembler reports them each time the statement runs.

use super::Name;
use crate::source::WarningId;

/// A range of bytes in a statement's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub start: u32,
    pub end: u32,
}

impl Extent {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn of(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..self.end as usize]
    }

    pub fn to(self, last: Self) -> Self {
        Self { start: self.start, end: last.end }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub extent: Extent,
    pub message: String,
    pub help: Option<String>,
}

impl SyntaxError {
    pub fn new(extent: Extent, message: impl Into<String>) -> Box<Self> {
        Box::new(Self { extent, message: message.into(), help: None })
    }

    pub fn with_help(mut self: Box<Self>, help: impl Into<String>) -> Box<Self> {
        self.help = Some(help.into());
        self
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Notice<'a> {
    pub kind: NoticeKind,
    pub extent: Extent,
    pub message: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoticeKind {
    Warning(WarningId),
    Fake,
    /// The dialects give different bytes here.
    Trap,
    /// A trap if there is a label of this name, such as `Hl`.
    TrapIfLabel(Name),
    /// `abs-1` has two readings if there is a label `abs`.
    AmbiguousIfLabel(Name),
}
