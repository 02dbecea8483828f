//! The choices that change how text is read.

use super::{Arithmetic, Dialect, Rules};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Syntax {
    pub dialect: Dialect,
    pub instructions: InstructionSet,
    /// Several instructions in one statement are separated by `,,`, not `,`.
    pub double_comma: bool,
    pub brackets: Brackets,
    pub fakes: Fakes,
    pub any_case: bool,
    /// `m` stands for `(hl)`, as on the 8080.
    pub m_is_memory: bool,
    /// Substitution leaves the parts of a name between underscores alone.
    pub whole_words: bool,
    pub warnings_are_errors: bool,
    pub reverse_pop: bool,
    pub directives_in_column_0: bool,
    /// Text is converted from Windows-1251 to code page 866.
    pub to_cp866: bool,
    /// rasm's `-m`: expressions go from left to right, in unsigned 16 bits.
    pub maxam: bool,
    /// rasm's `-pasmo`: in a list of data, `$` is the address of the first item.
    pub fixed_dollar: bool,
    /// rasm's `-msep`: what joins a module's name to a label's. The default is `_`.
    pub module_separator: Option<u8>,
    /// pasmo's `--alocal`: a label that begins with `_` lasts to the next that does not.
    pub auto_local: bool,
    /// pasmo's `--nocase`.
    pub labels_in_any_case: bool,
}

impl Syntax {
    /// Applies the letters of `--syntax=`, or returns the first one that is unknown.
    pub fn apply_letters(&mut self, letters: &str) -> Result<(), char> {
        for letter in letters.chars() {
            match letter {
                'a' => self.double_comma = true,
                'b' => self.brackets = Brackets::RoundIsMemory,
                'B' => self.brackets = Brackets::SquareIsMemory,
                'f' => self.fakes = Fakes::Warned,
                'F' => self.fakes = Fakes::Refused,
                'i' => self.any_case = true,
                'M' => self.m_is_memory = true,
                's' => self.whole_words = true,
                'w' => self.warnings_are_errors = true,
                // sjasmplus reserves these and gives them no effect.
                'l' | 'L' => {}
                unknown => return Err(unknown),
            }
        }
        Ok(())
    }

    /// Whether `Ld` and `Hl` are keywords.
    pub(crate) fn mixes_case(self) -> bool {
        self.any_case || self.rules().keywords_in_mixed_case
    }

    pub(crate) fn names_ignore_case(self) -> bool {
        self.labels_in_any_case || self.rules().names_ignore_case
    }

    pub(crate) fn arithmetic(self) -> Arithmetic {
        match self.rules().arithmetic {
            Arithmetic::Real if self.maxam => Arithmetic::Maxam,
            arithmetic => arithmetic,
        }
    }

    #[inline]
    pub(crate) fn rules(self) -> &'static Rules {
        self.dialect.rules()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InstructionSet {
    #[default]
    Z80,
    Z80N,
    /// The Z80N with the CSpect emulator's debugging opcodes.
    CSpect,
    I8080,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Brackets {
    /// `(x)` is memory where the instruction can read memory, and else a value.
    #[default]
    Relaxed,
    RoundIsMemory,
    SquareIsMemory,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fakes {
    #[default]
    Allowed,
    Warned,
    Refused,
}
