//! What rasm knows of a symbol beside its whole value: its fraction, its bank and its size.
//!
//! Invariant: like a symbol's value, each lasts into the next pass, and a read that proves wrong asks for another.

use crate::syntax::Name;

#[derive(Default)]
pub struct Annexes {
    pub reals: Annex<f64>,
    pub banks: Annex<u16>,
    pub sizes: Annex<i32>,
}

impl Annexes {
    /// Ends a pass.
    pub fn were_guessed_wrongly(&mut self) -> bool {
        self.reals.was_guessed_wrongly() | self.banks.was_guessed_wrongly() | self.sizes.was_guessed_wrongly()
    }
}

/// One value for each name that has been given one.
pub struct Annex<T> {
    values: Vec<Option<T>>,
    guesses: Vec<(Name, Option<T>)>,
}

impl<T> Default for Annex<T> {
    fn default() -> Self {
        Self { values: Vec::new(), guesses: Vec::new() }
    }
}

impl<T: Copy + PartialEq> Annex<T> {
    #[inline]
    pub fn set(&mut self, name: Name, value: T) {
        if name.index() >= self.values.len() {
            self.values.resize(name.index() + 64, None);
        }
        self.values[name.index()] = Some(value);
    }

    #[inline]
    pub fn get(&self, name: Name) -> Option<T> {
        self.values.get(name.index()).copied().flatten()
    }

    /// `is_guess` if this pass has not defined the name yet.
    #[inline]
    pub fn read(&mut self, name: Name, is_guess: bool) -> Option<T> {
        let value = self.get(name);
        if is_guess && self.guesses.last() != Some(&(name, value)) {
            self.guesses.push((name, value));
        }
        value
    }

    fn was_guessed_wrongly(&mut self) -> bool {
        let guesses = std::mem::take(&mut self.guesses);
        guesses.into_iter().any(|(name, guess)| self.get(name) != guess)
    }
}
