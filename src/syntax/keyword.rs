//! The meanings that a word has in the language. One word can have several: `and` is an instruction and an operator.

use super::token::Kind;
use super::{Dialect, Directive, Width, directive};
use crate::isa::{Mnemonic, Operand};
use crate::program::{Binary, Unary};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Keyword {
    /// Its meaning as the first word of a statement.
    pub(crate) head: Option<Head>,
    /// A register or a condition.
    pub(crate) register: Option<Operand>,
    pub(super) operator: Option<Kind>,
    /// Neither all capitals nor all small letters.
    pub(crate) is_mixed_case: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Head {
    Instruction(Mnemonic),
    Alias(Alias),
    /// DEFL
    Assign,
    /// DB, DW, D24 and DD.
    Data(Width),
    Directive(Directive),
}

impl Head {
    pub fn is_directive(self) -> bool {
        matches!(self, Self::Assign | Self::Data(_) | Self::Directive(_))
    }
}

/// Instructions that are not in the instruction table under this name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alias {
    Exa,
    Exd,
    Inf,
    Exit,
    Break,
    SetBreak,
    ClearBreak,
}

const ALIASES: [(&str, Head); 8] = [
    ("sli", Head::Instruction(Mnemonic::Sll)),
    ("exa", Head::Alias(Alias::Exa)),
    ("exd", Head::Alias(Alias::Exd)),
    ("inf", Head::Alias(Alias::Inf)),
    ("exit", Head::Alias(Alias::Exit)),
    ("break", Head::Alias(Alias::Break)),
    ("setbrk", Head::Alias(Alias::SetBreak)),
    ("clrbrk", Head::Alias(Alias::ClearBreak)),
];

const LONGEST: usize = 16;

/// The reserved words of a dialect.
pub struct Keywords {
    /// The statement words beside the mnemonics.
    pub(super) words: [&'static [(&'static str, Head)]; 2],
    /// Every statement word, packed into a number and sorted when takt80 is compiled.
    pub(super) sorted_heads: &'static [(u128, Head)],
    pub(super) register: fn(&[u8]) -> Option<Operand>,
    pub(super) operator: fn(&[u8]) -> Option<Kind>,
    /// The letter case means nothing, and a leading dot is part of the word.
    pub(super) is_free_form: bool,
}

/// A table of statement words, written as `"db" | "defb" => meaning,`.
macro_rules! words {
    ($($($name:literal)|+ => $head:expr,)*) => { &[$($(($name, $head),)+)*] };
}

/// The keywords of a free-form dialect, which has only the Z80's own mnemonics.
macro_rules! free_form {
    ($words:expr, $register:expr, $operator:expr) => {{
        const WORDS: [&[(&str, Head)]; 2] = $words;
        const COUNT: usize = Mnemonic::Xor as usize + 1 + WORDS[0].len() + WORDS[1].len();
        let sorted_heads = &const { keyword::sorted_heads::<COUNT>(WORDS) };
        Keywords { words: WORDS, sorted_heads, register: $register, operator: $operator, is_free_form: true }
    }};
}

pub(super) use {free_form, words};

pub(super) static SJASMPLUS: Keywords = {
    const WORDS: [&[(&str, Head)]; 2] = [&ALIASES, directive::SJASMPLUS];
    const COUNT: usize = Mnemonic::ALL.len() + WORDS[0].len() + WORDS[1].len();
    Keywords { words: WORDS, sorted_heads: &sorted_heads::<COUNT>(WORDS), register, operator, is_free_form: false }
};

pub(super) const fn sorted_heads<const COUNT: usize>(words: [&[(&'static str, Head)]; 2]) -> [(u128, Head); COUNT] {
    let mut heads = [(0, Head::Assign); COUNT];
    let mut count = 0;
    while count < COUNT {
        let (name, head) = head_at(words, COUNT, count);
        let key = pack(name.as_bytes());
        let mut at = count;
        while at > 0 && heads[at - 1].0 > key {
            heads[at] = heads[at - 1];
            at -= 1;
        }
        heads[at] = (key, head);
        count += 1;
    }
    heads
}

/// Counts through the mnemonics, the aliases and then the directives, which are `count` in all.
const fn head_at(
    [aliases, directives]: [&[(&'static str, Head)]; 2],
    count: usize,
    index: usize,
) -> (&'static str, Head) {
    let mnemonics = count - aliases.len() - directives.len();
    if index < mnemonics {
        return (Mnemonic::ALL[index].name(), Head::Instruction(Mnemonic::ALL[index]));
    }
    let index = index - mnemonics;
    if index < aliases.len() { aliases[index] } else { directives[index - aliases.len()] }
}

const fn pack(word: &[u8]) -> u128 {
    let mut key = 0;
    let mut at = 0;
    while at < word.len() {
        key |= (word[at] as u128) << (8 * at);
        at += 1;
    }
    key
}

impl Keywords {
    pub fn get(&self, word: &[u8]) -> Keyword {
        let (dotted, word) =
            word.strip_prefix(b".").filter(|_| !self.is_free_form).map_or((false, word), |rest| (true, rest));
        let mut padded = [0; LONGEST];
        let Some(start) = padded.get_mut(..word.len()) else { return Keyword::default() };
        start.copy_from_slice(word);
        let as_written = padded;
        padded.make_ascii_lowercase();
        let lower = &padded[..word.len()];
        let head = self
            .sorted_heads
            .binary_search_by_key(&u128::from_le_bytes(padded), |entry| entry.0)
            .ok()
            .map(|index| self.sorted_heads[index].1);
        let is_mixed_case = !self.is_free_form && as_written != padded && word.iter().any(u8::is_ascii_lowercase);
        if dotted {
            let head = head.filter(|head| head.is_directive());
            return Keyword { head, is_mixed_case, ..Keyword::default() };
        }
        Keyword { head, register: (self.register)(lower), operator: (self.operator)(lower), is_mixed_case }
    }

    /// Every word that can begin a statement, in lower case.
    pub fn statement_words(&self) -> impl Iterator<Item = &'static str> {
        (0..self.sorted_heads.len()).map(|index| head_at(self.words, self.sorted_heads.len(), index).0)
    }
}

impl Keyword {
    /// What a word means in the default dialect.
    pub fn of(word: &[u8]) -> Self {
        Dialect::default().rules().keywords.get(word)
    }

    /// Every word that can begin a statement in the default dialect, in lower case.
    pub fn statement_words() -> impl Iterator<Item = &'static str> {
        Self::statement_words_in(Dialect::default())
    }

    /// Every word that can begin a statement in a dialect, in lower case.
    pub fn statement_words_in(dialect: Dialect) -> impl Iterator<Item = &'static str> {
        dialect.rules().keywords.statement_words()
    }

    pub fn is_directive(self) -> bool {
        self.head.is_some_and(Head::is_directive)
    }

    pub fn is_operator(self) -> bool {
        self.operator.is_some() && !self.is_mixed_case
    }
}

pub(super) fn register(word: &[u8]) -> Option<Operand> {
    use Operand::*;
    Some(match word {
        b"a" => A,
        b"b" => B,
        b"c" => C,
        b"d" => D,
        b"e" => E,
        b"h" => H,
        b"l" => L,
        b"i" => I,
        b"r" => R,
        b"f" => F,
        b"ixh" | b"hx" | b"xh" => Ixh,
        b"ixl" | b"lx" | b"xl" => Ixl,
        b"iyh" | b"hy" | b"yh" => Iyh,
        b"iyl" | b"ly" | b"yl" => Iyl,
        b"af" => Af,
        b"af'" => AfAlt,
        b"bc" => Bc,
        b"de" => De,
        b"hl" => Hl,
        b"sp" => Sp,
        b"ix" => Ix,
        b"iy" => Iy,
        b"nz" => Nz,
        b"z" => Z,
        b"nc" => Nc,
        b"po" => Po,
        b"pe" => Pe,
        b"p" | b"ns" => P,
        b"m" | b"s" => M,
        _ => return Option::None,
    })
}

pub(super) fn operator(word: &[u8]) -> Option<Kind> {
    Some(match word {
        b"mod" => Kind::Infix(Binary::Remainder),
        b"shl" => Kind::Infix(Binary::ShiftLeft),
        b"shr" => Kind::Infix(Binary::ShiftRight),
        b"and" => Kind::Infix(Binary::BitAnd),
        b"xor" => Kind::Infix(Binary::BitXor),
        b"or" => Kind::Infix(Binary::BitOr),
        b"not" => Kind::Prefix(Unary::Not),
        b"low" => Kind::Prefix(Unary::Low),
        b"high" => Kind::Prefix(Unary::High),
        b"u16" => Kind::Prefix(Unary::LowWord),
        b"abs" => Kind::Prefix(Unary::Absolute),
        b"exist" => Kind::Query(super::Query::Exists),
        b"sizeof" => Kind::Query(super::Query::Size),
        b"norel" => Kind::Unrelocated,
        b"pair" => Kind::Pair,
        _ => return None,
    })
}
