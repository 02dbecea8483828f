//! What lines and routines cost on the target.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use super::{Analysis, Cursor};
use crate::analysis::source_map::SourceMap;
use crate::assemble::Emitted;
use crate::isa;
use crate::sim::Machine;
use crate::source::{FileId, MemoryFiles};
use crate::timing::{self, Stretch};

const BYTES_SHOWN: usize = 16;

impl Analysis {
    /// For each of these lines that emits instructions alone. Contention is not counted.
    pub fn line_costs(&self, file: FileId, lines: &RangeInclusive<u32>) -> BTreeMap<u32, String> {
        let index = &self.assembly.index;
        let sources = &self.assembly.program.sources;
        let mut by_line = BTreeMap::<u32, Range<usize>>::new();
        for emitted in index.emissions.iter().filter(|emitted| emitted.is_code && emitted.statement.file == file) {
            let line = sources.origin(emitted.statement).line;
            if lines.contains(&line) && !self.is_include(emitted) {
                let bytes = by_line.entry(line).or_insert(emitted.bytes.clone());
                *bytes = bytes.start.min(emitted.bytes.start)..bytes.end.max(emitted.bytes.end);
            }
        }
        by_line.into_iter().map(|(line, bytes)| (line, self.cost(bytes))).collect()
    }

    /// The least and most time of the routines whose labels are on these lines, where that can be proved without a run.
    pub fn routine_costs(&self, file: FileId, lines: &RangeInclusive<u32>) -> BTreeMap<u32, String> {
        let program = &self.assembly.program;
        let start = Machine::new(program, &self.target, None).ok().filter(|_| self.is_whole());
        let Some(start) = start else { return BTreeMap::new() };
        let map = SourceMap::new(program);
        let shown = map.routines().filter_map(|(symbol, from)| {
            let origin = symbol.origin.filter(|origin| origin.file == file && lines.contains(&origin.line))?;
            Some((origin.line, Stretch { name: symbol.name.clone(), from, until: None }))
        });
        let (lines, stretches): (Vec<_>, Vec<_>) = shown.unzip();
        let files = MemoryFiles::default();
        let options = timing::Options { frames: Some(0), ..timing::Options::new(&files) };
        let costs = timing::time(program, &self.target, &start, &stretches, None, &options).routines;
        let close =
            lines.into_iter().zip(costs).filter(|(_, cost)| cost.proof.as_ref().is_ok_and(|proof| !proof.is_loose));
        let ranges = close.filter_map(|(line, cost)| Some((line, cost.range()?)));
        ranges.map(|(line, range)| (line, format!("routine: {} T", timing::span(&range)))).collect()
    }

    /// As plain lines: what the statement at the cursor emits.
    pub fn describe_statement(&self, cursor: Cursor) -> Option<String> {
        let emitted = self.assembly.index.emissions.iter().find(|emitted| cursor.touches(emitted.statement))?;
        let bytes = &self.assembly.stream.bytes[emitted.bytes.clone()];
        let shown: Vec<_> = bytes.iter().take(BYTES_SHOWN).map(|byte| format!("{byte:02X}")).collect();
        let more = if bytes.len() > BYTES_SHOWN { format!(" ... ({} bytes)", bytes.len()) } else { String::new() };
        let mut text = format!("{}: {}{more}", emitted.location.address, shown.join(" "));
        if emitted.is_code && !self.is_include(emitted) {
            text += &format!("\n{} on {}, without contention", self.cost(emitted.bytes.clone()), self.target.name());
        }
        Some(text)
    }

    fn is_include(&self, emitted: &Emitted) -> bool {
        let mut names = self.assembly.index.files.iter().map(|file| file.0);
        names.any(|name| Cursor { file: name.file, offset: name.start }.touches(emitted.statement))
    }

    fn cost(&self, bytes: Range<usize>) -> String {
        let bytes = &self.assembly.stream.bytes[bytes];
        let cost = self.target.cost_of_code(bytes);
        // Where more follows a branch, a sum of branches taken would be the time of no path.
        let before_last = isa::instructions(bytes, self.target.cpu()).collect::<Vec<_>>().into_iter().rev().skip(1);
        if before_last.map(|instruction| instruction.form.t_states()).any(|cost| cost.taken != cost.not_taken) {
            format!("{} T with no branch taken", cost.not_taken.0)
        } else {
            format!("{cost} T")
        }
    }
}
