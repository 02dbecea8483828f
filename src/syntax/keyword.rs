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
    words: [&'static [(&'static str, Head)]; 2],
    /// Every statement word, packed into a number and sorted when takt80 is compiled.
    sorted_heads: &'static [(u128, Head)],
    register: fn(&[u8]) -> Option<Operand>,
    operator: fn(&[u8]) -> Option<Kind>,
}

pub(super) static SJASMPLUS: Keywords = {
    const WORDS: [&[(&str, Head)]; 2] = [&ALIASES, directive::SJASMPLUS];
    const COUNT: usize = Mnemonic::ALL.len() + WORDS[0].len() + WORDS[1].len();
    Keywords { words: WORDS, sorted_heads: &sorted_heads::<COUNT>(WORDS), register, operator }
};

const fn sorted_heads<const COUNT: usize>(words: [&[(&'static str, Head)]; 2]) -> [(u128, Head); COUNT] {
    let mut heads = [(0, Head::Assign); COUNT];
    let mut count = 0;
    while count < COUNT {
        let (name, head) = head_at(words, count);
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

/// Counts through the mnemonics, the aliases and then the directives.
const fn head_at([aliases, directives]: [&[(&'static str, Head)]; 2], index: usize) -> (&'static str, Head) {
    if index < Mnemonic::ALL.len() {
        return (Mnemonic::ALL[index].name(), Head::Instruction(Mnemonic::ALL[index]));
    }
    let index = index - Mnemonic::ALL.len();
    if index < aliases.len() { aliases[index] } else { directives[index - aliases.len()] }
}

const fn pack(word: &[u8]) -> u128 {
    let mut key = 0;
    let mut at = 0;
    while at < word.len() {
        key = key << 8 | word[at] as u128;
        at += 1;
    }
    key
}

impl Keywords {
    pub fn get(&self, word: &[u8]) -> Keyword {
        let (dotted, word) = word.strip_prefix(b".").map_or((false, word), |rest| (true, rest));
        let mut lower = [0; LONGEST];
        let Some(lower) = lower.get_mut(..word.len()) else { return Keyword::default() };
        lower.copy_from_slice(word);
        lower.make_ascii_lowercase();
        let head = self
            .sorted_heads
            .binary_search_by_key(&pack(lower), |entry| entry.0)
            .ok()
            .map(|index| self.sorted_heads[index].1);
        let is_mixed_case = word != lower && word.iter().any(u8::is_ascii_lowercase);
        if dotted {
            let head = head.filter(|head| head.is_directive());
            return Keyword { head, is_mixed_case, ..Keyword::default() };
        }
        Keyword { head, register: (self.register)(lower), operator: (self.operator)(lower), is_mixed_case }
    }

    /// Every word that can begin a statement, in lower case.
    pub fn statement_words(&self) -> impl Iterator<Item = &'static str> {
        (0..self.sorted_heads.len()).map(|index| head_at(self.words, index).0)
    }
}

impl Keyword {
    /// What a word means in the default dialect.
    pub fn of(word: &[u8]) -> Self {
        Dialect::default().rules().keywords.get(word)
    }

    /// Every word that can begin a statement in the default dialect, in lower case.
    pub fn statement_words() -> impl Iterator<Item = &'static str> {
        Dialect::default().rules().keywords.statement_words()
    }

    pub fn is_directive(self) -> bool {
        self.head.is_some_and(Head::is_directive)
    }

    pub fn is_operator(self) -> bool {
        self.operator.is_some() && !self.is_mixed_case
    }
}

fn register(word: &[u8]) -> Option<Operand> {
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

fn operator(word: &[u8]) -> Option<Kind> {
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
