//! The symbol table, and the guesses that a pass has made about it.
//!
//! Invariant: whatever is read before this pass has defined it is marked, and checked when it is defined or the pass ends.

use foldhash::HashMap;

use crate::assemble::emit::relocation::Movement;
use crate::source::Span;
use crate::syntax::Name;

#[derive(Default)]
pub struct Symbols {
    /// By the index of the full name.
    table: Vec<Symbol>,
    pass: u32,
    /// In order of definition, in this pass and the one before.
    defined: Vec<Name>,
    defined_before: Vec<Name>,
    /// Variables that were read before their first assignment, which count as right if they end as they began.
    guessed_variables: Vec<(Name, Option<Meaning>)>,
    wrong: Vec<Name>,
    guessed_unused: Vec<Name>,
    temporaries: HashMap<i32, Vec<Meaning>>,
    temporaries_before: HashMap<i32, Vec<Meaning>>,
    guessed_temporaries: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Symbol {
    /// `None` until it is first defined.
    pub meaning: Option<Meaning>,
    pub span: Option<Span>,
    defined_in: u16,
    guessed_in: u16,
    pub is_used: bool,
    /// SIZEOF has been asked of it.
    pub is_measured: bool,
    /// A constant inside `IF !EXIST` of its own name. EXIST must not find the one that the last pass defined.
    pub is_fallback: bool,
}

/// All that an expression can learn of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Meaning {
    pub value: i32,
    pub stored_address: i32,
    pub page: i16,
    pub stored_page: i16,
    pub kind: Kind,
    pub taint: Taint,
    pub relocation: Movement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Label,
    LocalLabel,
    Constant,
    /// An EQU that names its page.
    PagedConstant,
    Variable,
    /// A structure's size or a field's offset.
    StructLayout,
    /// An instance of a structure, or a field of one.
    StructData,
}

/// What a value was worked out from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Taint(u8);

impl Taint {
    pub const NONE: Self = Self(0);
    /// An address, which may move in the next pass.
    pub const POSITION: Self = Self(1);
    /// A label that had no value yet. If that never clears, the definition is circular.
    pub const UNRESOLVED: Self = Self(2);
    /// A label defined further on. Not stored with a symbol.
    pub const GUESS: Self = Self(4);

    #[inline]
    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn lasting(self) -> Self {
        Self(self.0 & !Self::GUESS.0)
    }
}

impl Symbols {
    pub fn begin_pass(&mut self, pass: u32) {
        self.pass = pass;
        self.defined_before = std::mem::take(&mut self.defined);
        self.temporaries_before = std::mem::take(&mut self.temporaries);
        self.guessed_temporaries = false;
    }

    /// Returns the names that were guessed wrongly.
    ///
    /// sjasmplus keeps a label that only an earlier pass defined. With `drops_stale`, only plain numbers are kept,
    /// such as Lua may define in the first pass.
    pub fn end_pass(&mut self, drops_stale: bool) -> Vec<Name> {
        for name in std::mem::take(&mut self.defined_before) {
            let symbol = &mut self.table[name.index()];
            if u32::from(symbol.defined_in) == self.pass {
                continue;
            }
            if drops_stale && symbol.meaning.is_some_and(|meaning| meaning.taint != Taint::NONE) {
                symbol.meaning = None;
                self.wrong.extend((u32::from(symbol.guessed_in) == self.pass).then_some(name));
            } else {
                self.defined.push(name);
            }
        }
        let table = &self.table;
        let wrong_values =
            self.guessed_variables.drain(..).filter(|&(name, guess)| table[name.index()].meaning != guess);
        let wrong_uses = self.guessed_unused.drain(..).filter(|name| table[name.index()].is_used);
        let mut wrong = std::mem::take(&mut self.wrong);
        wrong.extend(wrong_values.map(|guess| guess.0).chain(wrong_uses));
        wrong.dedup();
        wrong
    }

    pub fn reserve(&mut self, names: usize) {
        self.table.reserve(names.saturating_sub(self.table.len()));
    }

    pub fn temporaries_moved(&self) -> bool {
        self.guessed_temporaries && self.temporaries != self.temporaries_before
    }

    #[inline]
    pub fn get(&self, name: Name) -> Symbol {
        self.table.get(name.index()).copied().unwrap_or_default()
    }

    #[inline]
    fn get_mut(&mut self, name: Name) -> &mut Symbol {
        if name.index() >= self.table.len() {
            self.table.resize(name.index() + 64, Symbol::default());
        }
        &mut self.table[name.index()]
    }

    /// Notes that the program refers to it, if `is_used`.
    #[inline]
    pub fn mark_used_if(&mut self, name: Name, is_used: bool) {
        self.get_mut(name).is_used |= is_used;
    }

    /// Notes that SIZEOF is asked of it, and tells whether that is the first time.
    pub fn mark_measured(&mut self, name: Name) -> bool {
        !std::mem::replace(&mut self.get_mut(name).is_measured, true)
    }

    pub fn mark_fallback(&mut self, name: Name) {
        self.get_mut(name).is_fallback = true;
    }

    /// A symbol's meaning, and whether that is a guess.
    #[inline]
    pub fn read(&mut self, name: Name) -> (Option<Meaning>, bool) {
        let pass = self.pass as u16;
        let symbol = self.get_mut(name);
        // `define` looks at this mark only if the symbol is not yet defined in this pass.
        symbol.guessed_in = pass;
        (symbol.meaning, symbol.defined_in != pass)
    }

    pub fn is_defined_in_this_pass(&self, name: Name) -> bool {
        u32::from(self.get(name).defined_in) == self.pass
    }

    /// Whether anything refers to it, here or further on.
    pub fn is_used(&mut self, name: Name) -> bool {
        let is_used = self.get_mut(name).is_used;
        if !is_used && self.guessed_unused.last() != Some(&name) {
            self.guessed_unused.push(name);
        }
        is_used
    }

    /// Fails, with the place of the first definition, unless the name is new in this pass or is a variable again.
    #[inline]
    pub fn define(&mut self, name: Name, meaning: Meaning, span: Span) -> Result<(), Option<Span>> {
        let pass = self.pass as u16;
        let symbol = self.get_mut(name);
        if symbol.defined_in != pass {
            let guess = (symbol.guessed_in == pass).then_some(symbol.meaning);
            symbol.meaning = Some(meaning);
            symbol.span = Some(span);
            symbol.defined_in = pass;
            match guess {
                Some(guess) if meaning.kind == Kind::Variable => self.guessed_variables.push((name, guess)),
                Some(guess) if guess != Some(meaning) => self.wrong.push(name),
                _ => {}
            }
            self.defined.push(name);
        } else if meaning.kind == Kind::Variable && symbol.meaning.is_some_and(|old| old.kind == Kind::Variable) {
            symbol.meaning = Some(meaning);
        } else {
            return Err(symbol.span);
        }
        Ok(())
    }

    pub fn define_temporary(&mut self, number: i32, meaning: Meaning) {
        self.temporaries.entry(number).or_default().push(meaning);
    }

    pub fn temporary(&mut self, number: i32, forward: bool) -> Option<Meaning> {
        let passed = self.temporaries.get(&number).map_or(&[][..], Vec::as_slice);
        self.guessed_temporaries |= forward;
        if forward { self.temporaries_before.get(&number)?.get(passed.len()).copied() } else { passed.last().copied() }
    }

    /// The symbols defined so far in this pass, in order; after it, all that have a value.
    pub fn defined(&self) -> impl Iterator<Item = (Name, Symbol, Meaning)> + '_ {
        self.defined.iter().filter_map(|&name| Some((name, self.get(name), self.get(name).meaning?)))
    }

    pub fn defined_count(&self) -> usize {
        self.defined.len()
    }

    /// Names that a misspelt one could have meant.
    pub fn known(&self) -> impl Iterator<Item = Name> + '_ {
        self.defined.iter().chain(&self.defined_before).copied()
    }

    pub fn resolved_count(&self) -> usize {
        self.defined().filter(|(.., meaning)| !meaning.taint.has(Taint::UNRESOLVED)).count()
    }

    pub fn unresolved(&self) -> Vec<Name> {
        self.defined().filter(|(.., meaning)| meaning.taint.has(Taint::UNRESOLVED)).map(|(name, ..)| name).collect()
    }
}
