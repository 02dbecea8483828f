//! A check's findings as text, JSON, JUnit XML and GitHub annotations.
//!
//! Invariant: whatever a source wrote stays text in each of them.

use std::collections::HashMap;
use std::fmt::Write;

use super::{Row, Section, passed};
use crate::timing::{Status, counted, escaped};

impl Row {
    fn title(&self) -> String {
        self.subject.as_ref().map_or_else(|| self.text.clone(), |subject| format!("{} [{subject}]", self.text))
    }

    fn details(&self) -> impl Iterator<Item = String> {
        let assumptions = (!self.assumptions.is_empty()).then(|| format!("assumes {}", self.assumptions.join("; ")));
        let replay = self.replay.as_ref().map(|command| format!("replay: {command}"));
        [self.summary.clone()].into_iter().chain(self.notes.clone()).chain(assumptions).chain(replay)
    }
}

pub fn text(sections: &[Section], colours: bool) -> String {
    let mut lines = Vec::new();
    for section in sections {
        lines.push(format!("{}: {}", section.target, section.heading));
        // Generated code brings contracts of its own, which matter one by one only if they fail.
        let is_generated = |row: &Row| row.file.starts_with("<GENERATE") && row.verdict.passes();
        for rows in section.rows.chunk_by(|one, next| {
            is_generated(one) && is_generated(next) && (&one.file, one.verdict) == (&next.file, next.verdict)
        }) {
            let row = &rows[0];
            let colour = [32, 36, 33, 31][row.verdict as usize];
            let verdict = if colours {
                format!("\x1B[1;{colour}m{:8}\x1B[0m", row.verdict)
            } else {
                format!("{:8}", row.verdict)
            };
            if rows.len() > 1 {
                lines.push(format!("  {verdict}  {}  {} contracts", printable(&row.file), rows.len()));
                continue;
            }
            lines.push(format!("  {verdict}  {}", printable(&format!("{}:{}  {}", row.file, row.line, row.title()))));
            lines.extend(row.details().map(|detail| format!("{:12}{}", "", printable(&detail))));
        }
        lines.extend(section.remarks.iter().map(|remark| format!("  {}", printable(remark))));
        lines.push(String::new());
    }
    let count = |status| sections.iter().flat_map(|section| &section.rows).filter(|row| row.verdict == status).count();
    let counts =
        [Status::Proved, Status::Measured, Status::Unknown, Status::Failed].map(|status| (count(status), status));
    let counts: Vec<_> =
        counts.iter().filter(|count| count.0 > 0).map(|(count, status)| format!("{count} {status}")).collect();
    let outcome = if passed(sections) { "passed" } else { "FAILED" };
    format!("{}\n{outcome} on {}: {}\n", lines.join("\n"), counted(sections.len() as u64, "target"), counts.join(", "))
}

fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn json(sections: &[Section]) -> String {
    let rows: Vec<_> = sections.iter().flat_map(|section| &section.rows).collect();
    let run = |section: &Section| serde_json::json!({ "target": section.target, "run": section.heading, "notes": section.remarks });
    let runs: Vec<_> = sections.iter().map(run).collect();
    format!(
        "{:#}\n",
        serde_json::json!({ "version": 1, "passed": passed(sections), "contracts": rows, "targets": runs })
    )
}

/// A failed contract is a failure, and whatever kept a contract from being judged is an error.
pub fn junit(sections: &[Section]) -> String {
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"takt80\">\n");
    for Section { target, rows, .. } in sections {
        let target = escaped(target);
        let count = |status| rows.iter().filter(|row| row.verdict == status).count();
        let counts = format!(
            "tests=\"{}\" failures=\"{}\" errors=\"{}\"",
            rows.len(),
            count(Status::Failed),
            count(Status::Unknown)
        );
        let _ = writeln!(xml, "  <testsuite name=\"{target}\" {counts}>");
        // A reader keeps one result for each name, so a contract in a macro needs another in each call.
        let mut uses = HashMap::new();
        for row in rows {
            let name = escaped(&format!("{}:{} {}", row.file, row.line, row.title()));
            let name = match uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => name,
                count => format!("{name} #{count}"),
            };
            let verdict = row.verdict;
            let details = row.details().map(|detail| escaped(&detail)).collect::<Vec<_>>().join("\n");
            let tag = if verdict == Status::Failed { "failure" } else { "error" };
            let body = match verdict.passes() {
                true => format!("<system-out>{verdict}: {details}</system-out>"),
                false => format!("<{tag} type=\"{verdict}\" message=\"{}\">{details}</{tag}>", escaped(&row.summary)),
            };
            let place = format!("file=\"{}\" line=\"{}\"", escaped(&row.file), row.line);
            let _ = writeln!(xml, "    <testcase classname=\"{target}\" name=\"{name}\" {place}>{body}</testcase>");
        }
        xml.push_str("  </testsuite>\n");
    }
    xml + "</testsuites>\n"
}

/// Annotations for what failed or regressed, and then the text, in which the runner is kept from seeing commands.
pub fn github(sections: &[Section]) -> String {
    let data = |text: &str| printable(&text.replace('%', "%25").replace('\n', "%0A"));
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut output = String::new();
    for row in sections
        .iter()
        .flat_map(|section| &section.rows)
        .filter(|row| !row.verdict.passes() || row.regression > Some(0))
    {
        let (level, title) =
            (if row.verdict.passes() { "warning" } else { "error" }, format!("{} on {}", row.title(), row.target));
        let (file, message) =
            (property(&row.file.replace('\\', "/")), data(&row.details().collect::<Vec<_>>().join("\n")));
        let _ = writeln!(
            output,
            "::{level} file={file},line={},title={}::{}: {message}",
            row.line,
            property(&title),
            row.verdict
        );
    }
    (output + &text(sections, false).replace("::", ": :")).replace("##[", "## [")
}
