//! The dialects, each a set of named rules and a table of keywords.
//!
//! Invariant: no other code asks which dialect is in force. It asks for a rule, so a new dialect must decide on each one.

use std::fmt;
use std::str::FromStr;

use super::instruction::{self, Spellings};
use super::keyword::{self, Keywords};
use super::{Arithmetic, free_form};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    #[default]
    Takt80,
    Sjasmplus,
    Rasm,
    Pasmo,
}

impl Dialect {
    pub const ALL: [Self; 4] = [Self::Takt80, Self::Sjasmplus, Self::Rasm, Self::Pasmo];

    /// As written after `--dialect` and `;@ dialect`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Takt80 => "takt80",
            Self::Sjasmplus => "sjasmplus",
            Self::Rasm => "rasm",
            Self::Pasmo => "pasmo",
        }
    }

    /// One line for a list of the dialects.
    pub fn about(self) -> &'static str {
        match self {
            Self::Takt80 => "sjasmplus's language with its traps removed",
            Self::Sjasmplus => "sjasmplus's exact bytes, with a warning at each trap",
            Self::Rasm => "the languages of rasm 3.2 and 1.8, and rasm's flags",
            Self::Pasmo => "the language of pasmo 0.5, and pasmo's flags",
        }
    }

    /// The letter case does not matter.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|dialect| dialect.name().eq_ignore_ascii_case(name))
    }

    #[inline]
    pub fn rules(self) -> &'static Rules {
        match self {
            Self::Takt80 => &TAKT80,
            Self::Sjasmplus => &SJASMPLUS,
            Self::Rasm => &RASM,
            Self::Pasmo => &PASMO,
        }
    }
}

impl FromStr for Dialect {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::named(name).ok_or_else(|| format!("the dialects are {}", Self::ALL.map(Self::name).join(", ")))
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// Everything in which two dialects can differ. Each comment says what happens when the rule is on.
pub struct Rules {
    pub(crate) keywords: &'static Keywords,
    pub(crate) spellings: &'static Spellings,
    pub(crate) lines: Lines,
    pub(crate) lexicon: Lexicon,
    pub(crate) arithmetic: Arithmetic,
    pub(crate) scoping: Scoping,
    pub(crate) parameters: Parameters,
    pub(crate) product: Product,
    /// `Draw` and `DRAW` are one label.
    pub names_ignore_case: bool,
    /// `-D NAME=VALUE` makes a symbol, and a bare `-D NAME` gives it this value. Otherwise it is a DEFINE.
    pub symbols_from_defines: Option<i32>,
    /// In a list of data, `$` is the address of each item. Otherwise it is that of the first.
    pub dollar_moves_in_lists: bool,
    /// IF, and a size or a count, cannot use a name that is defined further on.
    pub refuses_later_names: bool,
    /// A variable cannot be read before it is first set. Otherwise it then has its last value.
    pub refuses_later_variables: bool,
    /// `(ix+200)` is `(ix-56)`, with a warning. Otherwise it is an error.
    pub unsigned_displacements: bool,
    /// A second MACRO of the same name replaces the first. Otherwise it is an error.
    pub redefines_macros: bool,
    /// ENDM also closes any IF that is still open.
    pub endm_closes_if: bool,
    /// A label that has not settled by the second pass keeps its wrong value, with a warning.
    pub stops_after_two_passes: bool,
    /// `Ld A,(Hl)` is an instruction. Otherwise a keyword is all in capitals or all in small letters.
    pub keywords_in_mixed_case: bool,
    /// A word in the first column is a statement where it cannot be meant as a label: `ld a,1`, `.3 nop`.
    pub statements_in_column_0: bool,
    /// ELSE, ELSEIF and ENDIF in the first column end a branch that is assembled, but not one that is skipped.
    pub active_branch_sees_column_0: bool,
    /// After a skipped branch, ELSE and ELSEIF count only with a blank behind them. `elseif(1)` is skipped too.
    pub misses_joined_else: bool,
    /// `sub a,b` is one instruction. Otherwise it is `sub a` and `sub b`. Likewise AND, OR, XOR and CP.
    pub explicit_accumulator: bool,
    /// `&4000` is a hexadecimal number.
    pub ampersand_hex: bool,
    /// A label may hold letters outside ASCII.
    pub non_ascii_labels: bool,
    /// After `DEFINE FF 10`, `#FF` is `#10`.
    pub defines_rewrite_numbers: bool,
    /// Inside a macro, ENDM may close a REPT. Otherwise the first ENDM ends the macro.
    pub endm_closes_repeat_in_macro: bool,
    /// `abs -1` is an error if there is a label `abs`. Otherwise `abs` is the operator.
    pub refuses_ambiguous_operator: bool,
    /// `abs-1` reads the label `abs`: a word is a prefix operator only before a blank or a bracket.
    pub operator_word_needs_blank: bool,
    /// Text after an included file's name or a DEFDEVICE, and a structure's value that ends in an operator, are warnings. `db.x` is
    /// `db .x`, and a structure's values may run on past the field that their braces began in.
    pub forgives_typos: bool,
    /// ENCODING DOS turns the signs from $80 to $BF into frame characters. Otherwise each stays the sign that it is.
    pub dos_encoding_gives_frames: bool,
    /// A label that has not settled by the third pass keeps its wrong value, with a warning.
    pub stops_after_three_passes: bool,
    /// An address label that only an earlier pass defined stays defined.
    pub keeps_stale_labels: bool,
    /// A circular EQU is a warning, not an error.
    pub allows_circular_definitions: bool,
    /// `IF !EXIST x` around `x EQU 1` holds in every pass. Otherwise it holds in the first only.
    pub exist_guards_constant: bool,
    /// `{address}` reads 0 in the first two passes.
    pub memory_is_empty_before_last_pass: bool,
    /// `ld a,300` stores the low byte, with a warning. Otherwise it is an error.
    pub truncates_literals: bool,
    /// Code may overwrite unsaved code, or run into a slot that was never paged, with a warning.
    pub allows_overlap_and_overflow: bool,
    /// SLOT, PAGE and MMU without a DEVICE are a warning, not an error.
    pub ignores_paging_without_device: bool,
    /// Each line that the dialects assemble differently has its own warning. Otherwise one warning lists them all,
    /// and only while no dialect is chosen.
    pub warns_at_each_trap: bool,
    /// The symbol file also has, as 0, `module.name` for a `name` that was then found outside the module.
    pub lists_names_tried: bool,
    /// `__FILE__` and the side files leave out the folder, unless the command line says otherwise.
    pub names_files_without_folder: bool,
    /// `build` succeeds without a command that it may not start, such as an emulator, if it reads no file after it.
    pub builds_without_launcher: bool,
    /// SAVESNA saves a 48K's pages 1 to 3, whichever pages the source has mapped.
    pub sna_ignores_paging: bool,
    /// SAVESNA stores a 48K's PC even over the program's bytes, and files that are saved later hold it too.
    pub sna_overwrites_memory: bool,
    /// A NEX file's checksum covers the header as it was at SAVENEX OPEN, and so is wrong.
    pub nex_checksum_covers_first_header: bool,
    /// TAPOUT is an error if the tape does not exist yet.
    pub tapout_needs_tape: bool,
    /// A bare HEXEND writes the entry 0, and not END's address.
    pub hexend_defaults_to_zero: bool,
}

/// How a file is cut into statements and labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lines {
    /// A label starts in the first column.
    Columns,
    /// Columns mean nothing. A colon separates statements, and C's comments work.
    Colons,
    /// Columns mean nothing. A line is one statement, and may begin with its number.
    Numbered,
}

/// Whose numbers, strings and operators the tokens are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lexicon {
    Sjasmplus,
    Rasm,
    Pasmo,
}

/// Which names are local, and to what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scoping {
    /// `.x` belongs to the macro call or else the label before it, and `@x` is global.
    Modules,
    /// `.x` belongs to the label before it, and `@x` to the macro call or the round.
    Proximity,
    /// Only what LOCAL names belongs to a PROC or a macro call.
    Declared,
}

/// Where a macro's argument replaces its parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parameters {
    /// In a name, and in its parts between underscores.
    InNames,
    /// Wherever it stands in braces. Other braces after a name hold a number to add to that name.
    Braced,
    /// As a whole token. `##` joins two.
    WholeTokens,
}

/// What the plain binary holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Product {
    /// Every byte, in the order emitted.
    Stream,
    /// Memory from the lowest address to the highest.
    Image,
    /// Likewise, of the last of many spaces of 64K.
    Spaces,
}

static TAKT80: Rules = Rules {
    keywords: &keyword::SJASMPLUS,
    spellings: &instruction::SJASMPLUS,
    lines: Lines::Columns,
    lexicon: Lexicon::Sjasmplus,
    arithmetic: Arithmetic::Signed32,
    scoping: Scoping::Modules,
    parameters: Parameters::InNames,
    product: Product::Stream,
    names_ignore_case: false,
    symbols_from_defines: None,
    dollar_moves_in_lists: false,
    refuses_later_names: false,
    refuses_later_variables: false,
    unsigned_displacements: false,
    redefines_macros: false,
    endm_closes_if: false,
    stops_after_two_passes: false,
    keywords_in_mixed_case: true,
    statements_in_column_0: true,
    active_branch_sees_column_0: false,
    misses_joined_else: false,
    explicit_accumulator: true,
    ampersand_hex: true,
    non_ascii_labels: true,
    defines_rewrite_numbers: false,
    endm_closes_repeat_in_macro: true,
    refuses_ambiguous_operator: true,
    operator_word_needs_blank: false,
    forgives_typos: false,
    dos_encoding_gives_frames: false,
    stops_after_three_passes: false,
    keeps_stale_labels: false,
    allows_circular_definitions: false,
    exist_guards_constant: true,
    memory_is_empty_before_last_pass: false,
    truncates_literals: false,
    allows_overlap_and_overflow: false,
    ignores_paging_without_device: false,
    warns_at_each_trap: false,
    lists_names_tried: false,
    names_files_without_folder: false,
    builds_without_launcher: false,
    sna_ignores_paging: false,
    sna_overwrites_memory: false,
    nex_checksum_covers_first_header: false,
    tapout_needs_tape: false,
    hexend_defaults_to_zero: false,
};

static SJASMPLUS: Rules = Rules {
    keywords: &keyword::SJASMPLUS,
    keywords_in_mixed_case: false,
    statements_in_column_0: false,
    active_branch_sees_column_0: true,
    misses_joined_else: true,
    explicit_accumulator: false,
    ampersand_hex: false,
    non_ascii_labels: false,
    defines_rewrite_numbers: true,
    endm_closes_repeat_in_macro: false,
    refuses_ambiguous_operator: false,
    operator_word_needs_blank: true,
    forgives_typos: true,
    dos_encoding_gives_frames: true,
    stops_after_three_passes: true,
    keeps_stale_labels: true,
    allows_circular_definitions: true,
    exist_guards_constant: false,
    memory_is_empty_before_last_pass: true,
    truncates_literals: true,
    allows_overlap_and_overflow: true,
    ignores_paging_without_device: true,
    warns_at_each_trap: true,
    lists_names_tried: true,
    names_files_without_folder: true,
    builds_without_launcher: true,
    sna_ignores_paging: true,
    sna_overwrites_memory: true,
    nex_checksum_covers_first_header: true,
    tapout_needs_tape: true,
    hexend_defaults_to_zero: true,
    ..TAKT80
};

// The rules that these two leave as they are concern directives and traps that they do not have.

static RASM: Rules = Rules {
    keywords: &free_form::RASM_KEYWORDS,
    spellings: &free_form::RASM_SPELLINGS,
    lines: Lines::Colons,
    lexicon: Lexicon::Rasm,
    arithmetic: Arithmetic::Real,
    scoping: Scoping::Proximity,
    parameters: Parameters::Braced,
    product: Product::Spaces,
    names_ignore_case: true,
    symbols_from_defines: Some(1),
    dollar_moves_in_lists: true,
    refuses_later_names: true,
    unsigned_displacements: true,
    truncates_literals: true,
    ..TAKT80
};

static PASMO: Rules = Rules {
    keywords: &free_form::PASMO_KEYWORDS,
    spellings: &free_form::PASMO_SPELLINGS,
    lines: Lines::Numbered,
    lexicon: Lexicon::Pasmo,
    arithmetic: Arithmetic::Unsigned16,
    scoping: Scoping::Declared,
    parameters: Parameters::WholeTokens,
    product: Product::Image,
    symbols_from_defines: Some(0xFFFF),
    refuses_later_names: true,
    refuses_later_variables: true,
    unsigned_displacements: true,
    redefines_macros: true,
    endm_closes_if: true,
    stops_after_two_passes: true,
    allows_circular_definitions: true,
    truncates_literals: true,
    allows_overlap_and_overflow: true,
    ..TAKT80
};
