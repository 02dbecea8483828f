//! What assembling or loading an image yields: banked bytes, symbols, a line map and contracts.
//!
//! Invariant: a program is plain data. It knows nothing of syntax, file formats or the simulator.

pub mod contract;
mod device;
mod memory;
mod operator;
mod register;
mod start;
mod units;

pub use contract::Contract;
pub use device::{Device, Family};
pub use memory::{Extent, Memory};
pub use operator::{Binary, Unary, truth};
pub use register::Register;
pub use start::{EntrySource, Registers, Resumption, Start, WrongGuess};
pub use units::{Address, Location, Page, TStates};

use crate::source::{Origin, Sources};

#[derive(Clone, Debug)]
pub struct Program {
    pub memory: Memory,
    pub start: Start,
    /// In order of definition.
    pub symbols: Vec<Symbol>,
    /// Its assembler takes `Draw` and `DRAW` for one name.
    pub names_ignore_case: bool,
    /// In order of emission. Empty unless the line map was asked for.
    pub lines: Vec<Line>,
    /// The lines are the code that a search found in an image. There may be more.
    pub has_guessed_lines: bool,
    /// In order of their lines.
    pub references: Vec<Reference>,
    pub contracts: Vec<Contract>,
    pub sources: Sources,
}

impl Program {
    /// A program with no symbols or sources, as an image alone gives.
    pub fn new(memory: Memory, start: Start) -> Self {
        Self {
            memory,
            start,
            symbols: Vec::new(),
            names_ignore_case: false,
            lines: Vec::new(),
            has_guessed_lines: false,
            references: Vec::new(),
            contracts: Vec::new(),
            sources: Sources::default(),
        }
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        let is_named =
            |symbol: &&Symbol| self.names_ignore_case && symbol.name.eq_ignore_ascii_case(name) || symbol.name == name;
        self.symbols.iter().find(is_named)
    }

    /// Whether the lines hold every instruction.
    pub fn knows_its_code(&self) -> bool {
        !self.lines.is_empty() && !self.has_guessed_lines
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// The full name, as in `module.routine.loop`.
    pub name: String,
    pub value: i32,
    pub kind: SymbolKind,
    /// The page that a label lies in, where that is known.
    pub page: Option<Page>,
    pub origin: Option<Origin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    /// An address in the program.
    Label,
    /// A label written with a leading dot: a place inside a routine.
    LocalLabel,
    /// EQU, or a STRUCT's size or offset.
    Constant,
    /// DEFL or `=`, with its last value.
    Variable,
}

/// The bytes that one statement emitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// Where they run, which under DISP is not where they are stored.
    pub location: Location,
    /// Where they are in the image.
    pub stored: Location,
    pub length: u32,
    /// An instruction, as opposed to data.
    pub is_code: bool,
    /// Under DISP: the program copies the bytes into place itself, so their page is only the assembler's guess.
    pub is_displaced: bool,
    /// The statement as written, perhaps inside a macro.
    pub origin: Origin,
    /// The outermost macro call that led to it; `origin` again outside macros.
    pub site: Origin,
}

/// An address that a statement's expressions read: a label, `$`, or a constant that may be an address.
///
/// It tells a pointer from a number or a graphics byte that has the same value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// An index into [`Program::lines`].
    pub line: u32,
    /// As it was read, before any arithmetic: `table` in `ld a,high(table+2)`.
    pub value: Address,
    /// The label's page. A constant has none, nor has a label under DISP.
    pub page: Option<Page>,
}
