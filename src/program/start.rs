//! How a program begins.

use std::fmt;

use super::Address;

/// The paging at the entry is in [`Memory::slots`](super::Memory::slots).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Start {
    pub entry: Address,
    pub chosen_by: EntrySource,
    /// Set only where the entry is the first byte. [`dead_entry`](Self::dead_entry) reads it.
    pub wrong_guess: Option<WrongGuess>,
    /// SP at the entry, where the source or image sets it; otherwise the target decides.
    pub stack: Option<Address>,
    /// The CPU state that a snapshot holds. `entry` and `stack` take precedence over its PC and SP.
    pub registers: Option<Registers>,
    /// Port writes, in order, that restore the hardware state that an image holds.
    pub port_writes: Vec<(u16, u8)>,
    pub resumption: Resumption,
}

/// What a snapshot holds beside the registers, the memory and the ports.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resumption {
    /// The T-state of the frame.
    pub t: u32,
    /// PC is then past the HALT.
    pub is_halted: bool,
    /// `None` if it is as IFF1.
    pub iff2: Option<bool>,
    pub is_in_tr_dos: bool,
    /// To the Plus's page of registers, at $4000.
    pub register_writes: Vec<(u16, u8)>,
}

impl Start {
    pub fn at(entry: Address, chosen_by: EntrySource) -> Self {
        Self {
            entry,
            chosen_by,
            wrong_guess: None,
            stack: None,
            registers: None,
            port_writes: Vec::new(),
            resumption: Resumption::default(),
        }
    }

    /// The error for whoever needs the entry, if it is a guess that cannot be right.
    pub fn dead_entry(&self) -> Option<String> {
        let reason = match self.wrong_guess.as_ref().filter(|_| self.chosen_by == EntrySource::FirstByte)? {
            WrongGuess::Data(place) => format!("is data ({place})"),
            WrongGuess::Called(place) => format!("is a routine that {place} calls"),
        };
        Some(format!(
            "the source names no entry, and its first byte, at {}, {reason}; end it with `END label`, or give `--entry label`",
            self.entry
        ))
    }
}

/// Why the first byte is not where the program starts. Each holds a place in the source, as `file:line`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WrongGuess {
    Data(String),
    /// The place is that of the CALL.
    Called(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntrySource {
    CommandLine,
    /// The SAVE directive of this name.
    Directive(&'static str),
    End,
    StartLabel,
    FirstByte,
    Image,
}

impl fmt::Display for EntrySource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::CommandLine => "--entry",
            Self::Directive(name) => name,
            Self::End => "END",
            Self::StartLabel => "the label `start`",
            Self::FirstByte => "the first byte emitted",
            Self::Image => "the image",
        })
    }
}

/// The Z80's registers as a snapshot stores them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    pub af: u16,
    pub bc: u16,
    pub de: u16,
    pub hl: u16,
    pub af_alt: u16,
    pub bc_alt: u16,
    pub de_alt: u16,
    pub hl_alt: u16,
    pub ix: u16,
    pub iy: u16,
    pub sp: u16,
    pub pc: u16,
    pub i: u8,
    pub r: u8,
    pub interrupt_mode: u8,
    pub interrupts_enabled: bool,
}
