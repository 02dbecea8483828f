//! The `;@` contracts, with every name resolved.
//!
//! Invariant: labels are numbers by now. Only registers and memory are left open, for a run to fill in.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::{Address, Binary, Page, Register, Unary};
use crate::source::{Origin, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contract {
    /// As written, after substitution and without its `;@`.
    pub text: String,
    pub span: Span,
    pub origin: Origin,
    /// The outermost macro call that led to it; `origin` again outside macros.
    pub site: Origin,
    /// The targets after `on`. None stands for all.
    pub targets: Vec<String>,
    /// `None` for what belongs to the file.
    pub subject: Option<Subject>,
    pub rule: Rule,
    /// It ends in `proved`, so a measurement is not enough.
    pub needs_proof: bool,
}

impl Contract {
    pub fn places_mut(&mut self) -> impl Iterator<Item = &mut Place> {
        let named = match &mut self.rule {
            Rule::Setting(Setting::From(place) | Setting::Until(place))
            | Rule::Scenario(Scenario { at: place, .. }) => std::slice::from_mut(place),
            Rule::Every { unless, .. }
            | Rule::Lap { unless, .. }
            | Rule::Spare { unless, .. }
            | Rule::Window { unless, .. } => unless,
            Rule::GoesTo(places) => places,
            _ => &mut [],
        };
        named.iter_mut().chain(self.subject.as_mut().map(|subject| &mut subject.place))
    }
}

/// What a contract is attached to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subject {
    /// The label's full name, or the statement's text.
    pub name: String,
    pub is_label: bool,
    pub place: Place,
    /// Under DISP, the first byte: it tells this code from whatever else the program copies to the same address.
    pub displaced_opcode: Option<u8>,
}

/// Where code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub address: Address,
    /// `None` where the assembler cannot know it, and any page will do.
    pub page: Option<Page>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rule {
    Setting(Setting),
    Sync,
    Time(Budget),
    /// How often the body runs.
    Loop(RangeInclusive<u32>),
    /// Where a computed jump or call may lead.
    GoesTo(Vec<Place>),
    /// How many calls of a routine may be in progress at once.
    Depth(u32),
    /// A path that comes here does not return: its calls and its lap end.
    Leaves,
    Given(Vec<Given>),
    Expect(Term),
    Assert(Term),
    Every {
        frames: u32,
        unless: Vec<Place>,
    },
    Lap {
        most: Amount,
        unless: Vec<Place>,
    },
    Spare {
        least: Amount,
        /// After `of`.
        frames: Option<u32>,
        unless: Vec<Place>,
    },
    /// `at` and `by`.
    Window {
        earliest: Option<FrameTime>,
        latest: FrameTime,
        unless: Vec<Place>,
    },
    Beam(Beam),
    /// DeZog's WPMEM: memory that must be left alone.
    Guard {
        /// `None` for the subject's own bytes.
        start: Option<Address>,
        length: u32,
        reads: bool,
        writes: bool,
    },
    /// What the screen shows after this many frames.
    Picture {
        path: PathBuf,
        frames: u32,
    },
    /// The values of a variable. Its input is a read of a fixed address.
    Range(Given),
    /// The least share of the instructions that must run, in percent.
    Coverage(u32),
    Scenario(Scenario),
}

impl Rule {
    /// The labels after `unless`.
    pub fn excuses(&self) -> &[Place] {
        match self {
            Self::Every { unless, .. }
            | Self::Lap { unless, .. }
            | Self::Spare { unless, .. }
            | Self::Window { unless, .. } => unless,
            _ => &[],
        }
    }

    pub fn is_about_laps(&self) -> bool {
        matches!(self, Self::Every { .. } | Self::Lap { .. } | Self::Spare { .. })
    }

    /// The unit in which it states a time.
    pub fn unit(&self) -> Option<Unit> {
        match *self {
            Self::Time(Budget::AtMost(amount) | Budget::Exactly(amount) | Budget::AtLeast(amount))
            | Self::Lap { most: amount, .. }
            | Self::Spare { least: amount, .. }
            | Self::Window { latest: FrameTime::After(amount), .. } => Some(amount.unit),
            Self::Window { latest: FrameTime::Line(_), .. } => Some(Unit::Lines),
            _ => None,
        }
    }
}

/// A run of its own for each combination of values, from the moment at which the program first reaches a label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scenario {
    pub at: Place,
    pub values: Vec<Given>,
    /// A key script whose numbers count laps.
    pub keys: Option<PathBuf>,
    pub laps: Option<u32>,
}

/// Paths are as seen from the working folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setting {
    Frames(u32),
    Keys(PathBuf),
    Rom(Vec<PathBuf>),
    Tape(PathBuf),
    Disc(PathBuf),
    /// The folder that esxDOS serves.
    Files(PathBuf),
    From(Place),
    Until(Place),
    /// How many frames exploring may simulate; 0 for `off`.
    Explore(u32),
    ExploreKeys(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    AtMost(Amount),
    Exactly(Amount),
    AtLeast(Amount),
    Constant,
}

/// A length of time, which the machine's frame turns into T-states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amount {
    pub count: i32,
    pub unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    TStates,
    Nops,
    Lines,
    Frames,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameTime {
    After(Amount),
    /// When the first pixel of this line of the picture is shown.
    Line(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beam {
    Ahead,
    Behind,
    /// With the lines in a band.
    Multicolour(u32),
}

/// One input of a routine, and the values that it can have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Given {
    /// As `--set` takes it.
    pub name: String,
    /// A register, or a read of memory.
    pub input: Term,
    /// Negative values stand for their two's complement.
    pub values: RangeInclusive<i32>,
}

/// An expression over the machine's state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    Number(i32),
    Register(Register),
    Byte(Box<Term>),
    Word(Box<Term>),
    Unary(Unary, Box<Term>),
    Binary(Binary, Box<[Term; 2]>),
}

impl Term {
    /// Its value, if that does not depend on the machine.
    pub fn constant(&self) -> Option<i32> {
        match self {
            Self::Number(value) => Some(*value),
            Self::Unary(operator, operand) => Some(operator.apply(operand.constant()?)),
            Self::Binary(operator, operands) => operator.apply(operands[0].constant()?, operands[1].constant()?),
            _ => None,
        }
    }

    /// The greatest value of a register or a read of memory. `None` for any other term.
    pub fn capacity(&self) -> Option<u16> {
        match self {
            Self::Register(register) => Some(register.maximum()),
            Self::Byte(_) => Some(0xFF),
            Self::Word(_) => Some(0xFFFF),
            _ => None,
        }
    }
}

impl Given {
    pub fn count(&self) -> u64 {
        u64::from(self.values.end().abs_diff(*self.values.start())) + 1
    }

    /// The address and size of an input that is a fixed place in memory.
    pub fn variable(&self) -> Option<(Address, u16)> {
        let (address, size) = match &self.input {
            Term::Byte(address) => (address, 1),
            Term::Word(address) => (address, 2),
            _ => return None,
        };
        Some((Address(address.constant()? as u16), size))
    }

    /// Whether it allows what a register or memory holds.
    pub fn allows(&self, held: i32) -> bool {
        let modulus = i32::from(self.input.capacity().unwrap_or(0xFFFF)) + 1;
        self.values.contains(&held) || self.values.contains(&(held - modulus))
    }
}

/// One PADTO, with the delay that it has been given so far.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pad {
    pub place: Place,
    /// The frame T-state at which the instruction after it is to start, in the earliest HALT phase.
    pub goal: u32,
    /// For a window: that instruction starts from `goal` to this T-state in every phase.
    pub latest: Option<u32>,
    /// The registers after `using`, which it may change.
    pub may_use_af: bool,
    pub may_use_bc: bool,
    pub bytes: Vec<u8>,
}

impl Pad {
    /// Until its delay is found. With no bytes, a loop that begins just after it would seem to come to it in each round.
    pub const FIRST_BYTES: [u8; 1] = [0];
}

/// What a run says of a [`Pad`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PadAdvice {
    /// It is right, perhaps with a warning.
    Keep(Option<String>),
    /// Every `jp` in these bytes leads to the instruction after it.
    Replace(Vec<u8>),
    Refuse(String),
}
