//! Why a routine has no proof.

use std::fmt;

use crate::analysis::source_map::SourceMap;
use crate::isa::Mnemonic;
use crate::program::contract::Place;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub place: Place,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    UnknownCount,
    /// Only the size of its counter bounds it. That is a proof, but a poor one.
    WideCount,
    /// Another cause was met only after this many rounds of one loop.
    LongLoop(u32, Box<Cause>),
    Halt,
    Refused(Mnemonic, Refusal),
    UnknownInstruction(Untrusted),
    UnknownDestination(Untrusted),
    UnknownCall(Untrusted),
    UnknownSpAtCall,
    UnknownSpAtReturn,
    UnknownReturn,
    ComputedJump,
    EndlessJumps,
    /// With the routine that is called.
    Recursion(Place),
    DropsReturn,
    TooLong,
    InterruptsOff,
    OutOfWork(usize),
    NoReturn,
    NoEndOfRange,
    Overtaking,
    NotPagedIn,
}

/// Why a byte of code cannot be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untrusted {
    UnknownPage,
    MissingRom,
    Service,
    Overlaid,
    NotCopied,
    NoCode,
    /// With the statement that may write it, if that is not in the routine.
    Patched(Option<Place>),
}

/// What a port access or a NEXTREG does that a proof cannot follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Counters,
    UnknownPort,
    PagingRead,
    UnknownNextRegister,
    Dma,
    Copper,
    Frame,
    UnknownSpeed,
    UnknownStall,
    Speed,
    TooManyPagings,
}

impl Obstacle {
    pub fn describe(&self, map: &SourceMap) -> String {
        let text = format!("{}: {}", map.describe(self.place), self.cause);
        match self.cause {
            Cause::UnknownInstruction(Untrusted::Patched(Some(writer)))
            | Cause::UnknownDestination(Untrusted::Patched(Some(writer)))
            | Cause::UnknownCall(Untrusted::Patched(Some(writer))) => {
                format!("{text}, as {} stores to it or takes its address", map.describe(writer))
            }
            _ => text,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ADVICE: &str = "bound it with `;@ loop A..B`";
        match self {
            Self::UnknownCount => write!(f, "the count of this loop is not known; {ADVICE}"),
            Self::WideCount => write!(f, "this loop is taken to run for as long as it could; {ADVICE}"),
            Self::LongLoop(rounds, then) => write!(f, "this loop was followed for {rounds} rounds ({then}); {ADVICE}"),
            Self::Halt => f.write_str("`halt` waits for an interrupt"),
            Self::Refused(mnemonic, refusal) => write!(f, "`{mnemonic}` {refusal}"),
            Self::UnknownInstruction(reason) => write!(f, "the instruction is not known: {reason}"),
            Self::UnknownDestination(reason) => write!(f, "the destination is not known: {reason}"),
            Self::UnknownCall(reason) => write!(f, "the call is not known: {reason}"),
            Self::UnknownSpAtCall => f.write_str("SP is not known at this call"),
            Self::UnknownSpAtReturn => f.write_str("SP is not known at this return"),
            Self::UnknownReturn => f.write_str("this returns to an address that is not known"),
            Self::ComputedJump => f.write_str(
                "this is a computed jump to an address that is not known; list its places with `;@ goes to`",
            ),
            Self::EndlessJumps => f.write_str("computed jumps come back here without a known bound"),
            Self::Recursion(_) => {
                f.write_str("this call recurses to a depth that is not known; bound it with `;@ depth <= N`")
            }
            Self::DropsReturn => f.write_str("this drops the return address; if the path ends here, write `;@ leaves`"),
            Self::TooLong => f.write_str("this loop may take more than four thousand million T-states"),
            Self::InterruptsOff => f.write_str("interrupts may be disabled at this `halt`"),
            Self::OutOfWork(count) => write!(f, "the proof was given up after {count} instructions"),
            Self::NoReturn => f.write_str("no path from here returns"),
            Self::NoEndOfRange => f.write_str("no path from here reaches the end of the range"),
            Self::Overtaking => f.write_str("this target's contention lets a later cycle overtake an earlier one"),
            Self::NotPagedIn => f.write_str("its page cannot be shown at its address"),
        }
    }
}

impl fmt::Display for Untrusted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::UnknownPage => "it lies in a page that is chosen at run time",
            Self::MissingRom => "it lies in ROM, and none was given with --rom",
            Self::Service => "the ROM there works with a file, a tape or a disc, or leaves the program",
            Self::Overlaid => "DISP gives this address to more than one piece of code",
            Self::NotCopied => "it is assembled under DISP, and no run copied it into place",
            Self::NoCode => "the program has put no code there",
            Self::Patched(Some(_)) => "it may be self-modifying code",
            Self::Patched(None) => "it is self-modifying code",
        })
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Counters => "sets the counters that shape the picture",
            Self::UnknownPort => "writes to a port that is not known",
            Self::PagingRead => "reads a port that then pages with whatever is on the bus",
            Self::UnknownNextRegister => "writes a NextReg whose number is not known",
            Self::Dma => "may start the DMA, with a length or a timing that is not known",
            Self::Copper => "may run a copper list that pages or changes the machine's timing",
            Self::Frame => "may change the machine's timing",
            Self::UnknownSpeed => "may change the CPU's speed or contention",
            Self::UnknownStall => "may switch the picture or the paging",
            Self::Speed => "changes the machine's speed or its waits",
            Self::TooManyPagings => "pages in too many different ways",
        })
    }
}
