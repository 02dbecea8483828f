//! What lines and routines cost on the target.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Analysis, Cursor};
use crate::analysis::source_map::SourceMap;
use crate::assemble::Emitted;
use crate::isa::{self, Cost};
use crate::program::{Family, TStates};
use crate::sim::Machine;
use crate::source::{FileId, MemoryFiles};
use crate::timing::{self, Stretch, Units};

const BYTES_SHOWN: usize = 16;
const T_STATES_IN_NOP: u64 = 4;

impl Analysis {
    /// For each wanted line that emits instructions alone. Contention is not counted.
    pub fn line_costs(&self, file: FileId, is_wanted: impl Fn(u32) -> bool) -> BTreeMap<u32, String> {
        let index = &self.assembly.index;
        let sources = &self.assembly.program.sources;
        let mut by_line = BTreeMap::<u32, Range<usize>>::new();
        for emitted in index.emissions.iter().filter(|emitted| emitted.is_code && emitted.statement.file == file) {
            let line = sources.origin(emitted.statement).line;
            if is_wanted(line) && !self.is_include(emitted) {
                let bytes = by_line.entry(line).or_insert(emitted.bytes.clone());
                *bytes = bytes.start.min(emitted.bytes.start)..bytes.end.max(emitted.bytes.end);
            }
        }
        by_line.into_iter().map(|(line, bytes)| (line, self.cost(bytes))).collect()
    }

    /// The least and most time of a file's routines, by the line of the label, where that can be proved without a run.
    pub fn routine_costs(&self, file: FileId) -> BTreeMap<u32, String> {
        let program = &self.assembly.program;
        let start = Machine::new(program, &self.target, None).ok().filter(|_| self.is_whole());
        let Some(start) = start else { return BTreeMap::new() };
        let map = SourceMap::new(program);
        let shown = map.routines().filter_map(|(symbol, from)| {
            let origin = symbol.origin.filter(|origin| origin.file == file)?;
            Some((origin.line, Stretch { name: symbol.name.clone(), from, until: None }))
        });
        let (lines, stretches): (Vec<_>, Vec<_>) = shown.unzip();
        let files = MemoryFiles::default();
        let options = timing::Options { frames: Some(0), ..timing::Options::new(&files) };
        let costs = timing::time(program, &self.target, &start, &stretches, None, &options).routines;
        let close =
            lines.into_iter().zip(costs).filter(|(_, cost)| cost.proof.as_ref().is_ok_and(|proof| !proof.is_loose));
        let ranges = close.filter_map(|(line, cost)| Some((line, cost.range()?)));
        let units = Units::new(&self.target, start.timing(), None);
        let show = |least: u64, most: u64| format!("routine: {}", units.show_range(least as i64..=most as i64));
        ranges.map(|(line, range)| (line, show(*range.start(), *range.end()))).collect()
    }

    /// As plain lines: what the statement at the cursor emits.
    pub fn describe_statement(&self, cursor: Cursor) -> Option<String> {
        let emitted = self.assembly.index.emissions.iter().find(|emitted| cursor.touches(emitted.statement))?;
        let bytes = &self.assembly.stream.bytes[emitted.bytes.clone()];
        let shown: Vec<_> = bytes.iter().take(BYTES_SHOWN).map(|byte| format!("{byte:02X}")).collect();
        let more = if bytes.len() > BYTES_SHOWN { format!(" ... ({} bytes)", bytes.len()) } else { String::new() };
        let mut text = format!("{}: {}{more}", emitted.location.address, shown.join(" "));
        if emitted.is_code && !self.is_include(emitted) {
            let proviso = if self.target.family == Family::Cpc { "" } else { ", without contention" };
            text += &format!("\n{} on {}{proviso}", self.cost(emitted.bytes.clone()), self.target.name());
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
            format!("{} with no branch taken", self.with_unit(Cost { taken: cost.not_taken, ..cost }))
        } else {
            self.with_unit(cost)
        }
    }

    /// On the CPC, each instruction takes a whole number of NOPs.
    fn with_unit(&self, cost: Cost) -> String {
        if self.target.family != Family::Cpc {
            return format!("{cost} T");
        }
        let [taken, not_taken] = [cost.taken, cost.not_taken].map(|time| TStates(time.0 / T_STATES_IN_NOP));
        format!("{} {}", Cost { taken, not_taken }, if taken.0 == 1 { "NOP" } else { "NOPs" })
    }
}
