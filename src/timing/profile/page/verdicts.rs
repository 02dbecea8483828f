//! The table of a check's verdicts.

use super::{View, change_cell};
use crate::source::Origin;
use crate::timing::{Status, counted, escaped};

/// With more rows than this, those that hold and have not changed are folded.
const MOST_OPEN_ROWS: usize = 6;

pub struct Row<'a> {
    pub status: Status,
    pub file: &'a str,
    pub line: u32,
    pub text: &'a str,
    pub subject: Option<&'a str>,
    pub summary: &'a str,
    pub notes: &'a [String],
    pub assumptions: &'a [String],
    pub replay: Option<&'a str>,
    /// T-states by which it is worse than in the baseline.
    pub regression: Option<i64>,
}

impl View<'_> {
    pub(super) fn verdicts(&self, html: &mut String) {
        let rows = &self.section.rows;
        let is_open =
            |row: &&Row| rows.len() <= MOST_OPEN_ROWS || !row.status.passes() || row.regression.unwrap_or(0) != 0;
        let (open, folded): (Vec<_>, Vec<_>) = rows.iter().partition(is_open);
        if !open.is_empty() {
            self.verdict_table(html, &open);
        }
        if !folded.is_empty() {
            put!(html, "<details><summary>{} held</summary>\n", counted(folded.len() as u64, "contract"));
            self.verdict_table(html, &folded);
            *html += "</details>\n";
        }
    }

    fn verdict_table(&self, html: &mut String, rows: &[&Row]) {
        let has_baseline = rows.iter().any(|row| row.regression.is_some());
        *html += "<div class=\"wide\"><table class=\"verdicts\"><tr><th>verdict<th>line<th>contract<th>result";
        *html += if has_baseline { "<th>against the baseline\n" } else { "\n" };
        for row in rows {
            let file = self.section.program.sources.iter().find(|(_, file)| file.path().as_os_str() == row.file);
            let origin = file.map(|(file, _)| Origin { file, line: row.line });
            let place = self.link(origin, &format!("{}:{}", row.file, row.line));
            put!(html, "<tr><td><span class=\"status {0}\">{0}</span><td>{place}", row.status);
            put!(html, "<td><code>{}</code> {}", escaped(row.text), escaped(row.subject.unwrap_or_default()));
            put!(html, "<td>{}", escaped(row.summary));
            for note in row.notes {
                put!(html, "<p>{}</p>", escaped(note));
            }
            if !row.assumptions.is_empty() {
                put!(html, "<p>assumes {}</p>", escaped(&row.assumptions.join("; ")));
            }
            if let Some(command) = row.replay {
                put!(html, "<details><summary>replay</summary><code>{}</code></details>", escaped(command));
            }
            match row.regression {
                Some(0) => *html += "<td>the same",
                Some(change) => *html += &change_cell(change, " T"),
                None if has_baseline => *html += "<td>",
                None => {}
            }
            *html += "\n";
        }
        *html += "</table></div>\n";
    }
}
