//! Where the lines of an older text are in a newer one, so that an older analysis can still answer.

use crate::source::SourceFile;

/// Lines count from 1.
pub struct LineMap<'a> {
    old: &'a SourceFile,
    pub new: &'a SourceFile,
    /// How many lines are the same at the start.
    head: u32,
}

impl<'a> LineMap<'a> {
    pub fn new(old: &'a SourceFile, new: &'a SourceFile) -> Self {
        let same = old.text().iter().zip(new.text()).take_while(|(old, new)| old == new).count() as u32;
        Self { old, new, head: old.line_at(same).min(new.line_at(same)) - 1 }
    }

    pub fn reversed(&self) -> Self {
        Self { old: self.new, new: self.old, head: self.head }
    }

    pub fn first_change(&self) -> u32 {
        self.head + 1
    }

    /// A line after the first change has kept its distance from the end or from the start, or else it is lost.
    pub fn follow(&self, line: u32) -> Option<u32> {
        if line <= self.head {
            return Some(line);
        }
        let count = |file: &SourceFile| file.line_at(file.text().len() as u32);
        let from_end = line.saturating_add(count(self.new)).saturating_sub(count(self.old));
        [from_end, line].into_iter().find(|&moved| moved > self.head && self.new.line(moved) == self.old.line(line))
    }
}
