//! The source, with what each line costs and whether it ran.
//!
//! Invariant: every line of code that the user wrote is shown. Long runs of data, and generated files, are left out.

use std::collections::{BTreeMap, BTreeSet};

use super::View;
use crate::analysis::source_map::is_generated;
use crate::program::Program;
use crate::source::{FileId, Origin};
use crate::timing::{Reach, counted, escaped};

/// A run of this many lines of data is folded, but for its first line.
const FEWEST_FOLDED: usize = 8;
/// A source of more rows than this has its files closed at first.
const MOST_OPEN_ROWS: usize = 400;
const LONGEST_LINE: usize = 200;

/// The files that have code.
pub struct Listing(BTreeMap<FileId, File>);

struct File {
    code: BTreeSet<u32>,
    /// The first and last line of each row. Only a run of data has several.
    rows: Vec<(u32, u32)>,
}

impl Listing {
    pub fn of(program: &Program) -> Self {
        let mut is_code = BTreeMap::<FileId, BTreeMap<u32, bool>>::new();
        for line in program.lines.iter().filter(|line| line.length > 0) {
            for origin in [line.origin, line.site] {
                *is_code.entry(origin.file).or_default().entry(origin.line).or_default() |= line.is_code;
            }
        }
        is_code.retain(|&id, lines| {
            let file = program.sources.file(id);
            // The macro library's costs are shown at the calls of its macros.
            let is_built_in = file.path().as_os_str().as_encoded_bytes().starts_with(b"<");
            lines.values().any(|&is_code| is_code)
                && !file.text().is_empty()
                && !is_built_in
                && !is_generated(program, id)
        });
        let file = |(id, lines): (FileId, BTreeMap<u32, bool>)| {
            let text = program.sources.file(id);
            (id, File::of(&Vec::from_iter(lines), text.line_at(text.text().len() as u32 - 1)))
        };
        Self(is_code.into_iter().map(file).collect())
    }

    pub fn shows(&self, origin: Origin) -> bool {
        self.0.get(&origin.file).is_some_and(|file| file.rows.binary_search(&(origin.line, origin.line)).is_ok())
    }
}

impl File {
    /// `emitting` has the lines that give bytes, and whether those are code.
    fn of(emitting: &[(u32, bool)], last_line: u32) -> Self {
        let mut rows = Vec::new();
        let mut next = 1;
        for data in emitting.split(|line| line.1).filter(|data| data.len() >= FEWEST_FOLDED) {
            let first = data[0].0;
            let last = data[data.len() - 1].0;
            rows.extend((next..=first).map(|line| (line, line)));
            rows.push((first + 1, last));
            next = last + 1;
        }
        rows.extend((next..=last_line).map(|line| (line, line)));
        Self { code: emitting.iter().filter(|line| line.1).map(|line| line.0).collect(), rows }
    }
}

impl View<'_> {
    pub(super) fn source(&self, html: &mut String) {
        let files = &self.listing.0;
        if files.is_empty() {
            return;
        }
        *html += "<h3>Source</h3>\n<p>A line's figure includes what it calls. ";
        *html += match self.section.coverage {
            Some(_) => {
                "<span class=\"missed\">Never ran</span> <span class=\"forced\">Ran only on a forced path</span> \
                 <span class=\"unreferenced\">Nothing refers to it</span></p>\n"
            }
            None => "<span class=\"missed\">Did not run in these frames</span></p>\n",
        };
        let is_short = files.values().map(|file| file.rows.len()).sum::<usize>() <= MOST_OPEN_ROWS;
        for (&id, file) in files {
            let name = escaped(&self.section.program.sources.file(id).path().to_string_lossy());
            let has_run = |&&line: &&u32| self.reach(Origin { file: id, line }) >= Some(Reach::Forced);
            let ran = file.code.iter().filter(has_run).count();
            let lines = counted(file.code.len() as u64, "line");
            put!(html, "<details{}><summary>{name} ", if is_short { " open" } else { "" });
            put!(html, "<small>{ran} of {lines} of code ran</small></summary>\n");
            self.file(html, id, file);
            *html += "</details>\n";
        }
    }

    fn file(&self, html: &mut String, id: FileId, file: &File) {
        let comparison = self.comparison;
        let source = self.section.program.sources.file(id);
        let run = comparison.run.as_ref();
        *html += "<div class=\"wide\"><table class=\"source\"><thead><tr><th>line";
        for (lap, title) in [(&comparison.worst, "worst"), (&comparison.usual, "usual")] {
            if let Some(lap) = lap {
                put!(html, "<th>{title} {}, {}", self.noun, lap.profile.unit());
            }
        }
        if let Some(run) = run {
            put!(html, "<th>mean frame, {}", run.unit());
        }
        *html += "<th><tbody>\n";
        let columns = comparison.laps().count() + usize::from(run.is_some());
        for &(line, last) in &file.rows {
            if line < last {
                let blank = "<td>".repeat(columns + 1);
                put!(html, "<tr class=\"faint\">{blank}<td>… data, to line {last}\n");
                continue;
            }
            let origin = Origin { file: id, line };
            let class = match self.reach(origin).filter(|_| file.code.contains(&line)) {
                Some(Reach::Missed) => " class=\"missed\"",
                Some(Reach::Forced) => " class=\"forced\"",
                Some(Reach::Unreferenced) => " class=\"unreferenced\"",
                Some(Reach::Played) | None => "",
            };
            put!(html, "<tr id=\"{}\"{class}><td>{line}", self.anchor(origin));
            for profile in comparison.laps().map(|lap| &lap.profile) {
                match profile.line_totals.get(&origin) {
                    Some(&total) => {
                        let percent = (100 * total / profile.busy().max(1)).min(100);
                        let bar = if percent > 0 {
                            format!(" class=\"bar\" style=\"--part:{percent}%\"")
                        } else {
                            String::new()
                        };
                        put!(html, "<td{bar}>{}", profile.in_unit(total as f64));
                    }
                    None => *html += "<td>",
                }
            }
            if let Some(run) = run {
                let mean = run.line_totals.get(&origin).map(|&total| run.in_unit(run.per_frame(total)));
                put!(html, "<td>{}", mean.map(|mean| mean.to_string()).unwrap_or_default());
            }
            let text: String =
                String::from_utf8_lossy(source.line(line)).trim_end().chars().take(LONGEST_LINE).collect();
            // Escaping would turn each tab into a space.
            put!(html, "<td>{}</tr>\n", text.split('\t').map(escaped).collect::<Vec<_>>().join("\t"));
        }
        *html += "</table></div>\n";
    }

    fn reach(&self, origin: Origin) -> Option<Reach> {
        match (self.section.coverage, &self.comparison.run) {
            (Some(coverage), _) => coverage.lines.get(&origin).copied(),
            (None, Some(run)) => {
                Some(if run.line_totals.contains_key(&origin) { Reach::Played } else { Reach::Missed })
            }
            (None, None) => None,
        }
    }
}
