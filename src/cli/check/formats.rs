//! A check's findings as text, JSON, JUnit XML and GitHub annotations.
//!
//! Invariant: whatever a source wrote stays text in each of them.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use serde_json::json;

use super::{Row, Section, passed};
use crate::cli::report::workflow_command;
use crate::source::Sources;
use crate::timing::{LONG_PATH, Reach, Status, counted, escaped};

impl Row {
    fn title(&self) -> String {
        self.subject.as_ref().map_or_else(|| self.text.clone(), |subject| format!("{} [{subject}]", self.text))
    }

    /// The summary without its count of laps or calls. A proof's margin stays, as it can be far smaller than a run's.
    fn headline(&self) -> String {
        let clauses = self
            .summary
            .split("; ")
            .map(|clause| clause.rsplit_once(" (").filter(|_| clause.ends_with(')')).map_or(clause, |parts| parts.0));
        Vec::from_iter(clauses).join("; ")
    }

    /// The notes that weaken a pass, such as excused laps or a path that is too long. The verdict itself tells that
    /// there is no proof.
    fn caveats(&self) -> impl Iterator<Item = &String> {
        let is_detail = |note: &str| ["no proof: ", "in the macro call "].iter().any(|start| note.starts_with(start));
        self.notes.iter().filter(move |note| note.contains(LONG_PATH) || !is_detail(note))
    }

    /// Generated code brings contracts of its own, which matter one by one only if they fail.
    fn is_generated(&self) -> bool {
        self.file.starts_with("<GENERATE")
    }

    /// The contract's keyword.
    fn kind(&self) -> &str {
        if self.is_generated() {
            return "generated";
        }
        let phrases = ["unit test", "goes to"].into_iter().find(|phrase| self.text.starts_with(phrase));
        phrases.or(self.text.split_whitespace().next()).unwrap_or_default()
    }

    fn details(&self) -> impl Iterator<Item = String> {
        let assumptions = (!self.assumptions.is_empty()).then(|| format!("assumes {}", self.assumptions.join("; ")));
        let replay = self.replay.as_ref().map(|command| format!("replay: {command}"));
        [self.summary.clone()].into_iter().chain(self.notes.clone()).chain(assumptions).chain(replay)
    }
}

/// Unless it `is_verbose`, a contract that holds takes one line, and those with no margin are only counted.
pub fn text(sections: &[Section], colours: bool, is_verbose: bool) -> String {
    let coloured = |verdict: Status| match colours {
        true => format!("\x1B[1;{}m{verdict:8}\x1B[0m", [32, 36, 33, 31][verdict as usize]),
        false => format!("{verdict:8}"),
    };
    let mut lines = Vec::new();
    for section in sections {
        lines.push(format!("{}: {}", section.target, section.heading));
        let is_brief = |row: &Row| !is_verbose && row.verdict.passes();
        let (mut counted_rows, listed): (Vec<_>, Vec<_>) = section
            .rows
            .iter()
            .partition(|row| is_brief(row) && (row.is_generated() || !row.is_budget) && row.caveats().next().is_none());
        let is_generated = |row: &Row| row.is_generated() && row.verdict.passes();
        for rows in listed.chunk_by(|one, next| {
            is_generated(one) && is_generated(next) && (&one.file, one.verdict) == (&next.file, next.verdict)
        }) {
            let row = rows[0];
            let place = format!("{}:{}", row.file, row.line);
            let (title, details) = match rows.len() {
                1 if is_brief(row) => {
                    (format!("{place}  {}: {}", row.text, row.headline()), Vec::from_iter(row.caveats().cloned()))
                }
                1 => (format!("{place}  {}", row.title()), row.details().collect()),
                count => (format!("{}  {count} contracts", row.file), Vec::new()),
            };
            lines.push(format!("  {}  {}", coloured(row.verdict), printable(&title)));
            lines.extend(details.iter().map(|detail| format!("{:12}{}", "", printable(detail))));
        }
        counted_rows.sort_by_key(|row| row.verdict as usize);
        for rows in counted_rows.chunk_by(|one, next| one.verdict == next.verdict) {
            let mut kinds = Vec::from_iter(rows.iter().map(|row| printable(row.kind())));
            kinds.sort();
            let kinds = kinds.chunk_by(PartialEq::eq).map(|alike| format!("{} ({})", alike[0], alike.len()));
            lines.push(format!("  {}  {}", coloured(rows[0].verdict), Vec::from_iter(kinds).join(", ")));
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
    let hint = if is_verbose { "" } else { " (--verbose gives the details, and what each proof assumes)" };
    let targets = counted(sections.len() as u64, "target");
    format!("{}\n{outcome} on {targets}: {}{hint}\n", lines.join("\n"), counts.join(", "))
}

fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn json(sections: &[Section]) -> String {
    let rows: Vec<_> = sections.iter().flat_map(|section| &section.rows).collect();
    let run = |section: &Section| json!({ "target": section.target, "run": section.heading, "notes": section.remarks });
    let runs: Vec<_> = sections.iter().map(run).collect();
    let coverage = sections.iter().filter_map(|section| {
        let coverage = section.coverage.as_ref()?;
        let missed = coverage.missed.iter().map(|(name, count)| json!({ "routine": name, "instructions": count }));
        Some(json!({
            "target": section.target,
            "instructions": coverage.instructions,
            "played": coverage.played,
            "forced": coverage.forced,
            "unreferenced": coverage.unreferenced,
            "generated": coverage.generated,
            "percent": coverage.percent(),
            "percent_judged": coverage.percent_judged(),
            "missed": Vec::from_iter(missed),
        }))
    });
    let coverage = Vec::from_iter(coverage);
    format!(
        "{:#}\n",
        json!({ "version": 1, "passed": passed(sections), "contracts": rows, "targets": runs, "coverage": coverage })
    )
}

/// A line has run if it has on any target, in play or on a forced path.
pub fn lcov(sections: &[Section], sources: &Sources) -> String {
    let mut files = BTreeMap::<_, BTreeMap<u32, bool>>::new();
    for (origin, reach) in sections.iter().flat_map(|section| &section.coverage).flat_map(|coverage| &coverage.lines) {
        let name = printable(&sources.file(origin.file).path().to_string_lossy());
        *files.entry(name).or_default().entry(origin.line).or_default() |= *reach >= Reach::Forced;
    }
    let mut text = String::new();
    // The macro library is built in, so a reader could not open it.
    for (name, lines) in files.iter().filter(|file| !file.0.starts_with('<')) {
        let _ = writeln!(text, "SF:{name}");
        for (line, &has_run) in lines {
            let _ = writeln!(text, "DA:{line},{}", u8::from(has_run));
        }
        let _ = writeln!(
            text,
            "LF:{}\nLH:{}\nend_of_record",
            lines.len(),
            lines.values().filter(|&&has_run| has_run).count()
        );
    }
    text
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
    let mut output = String::new();
    for row in sections
        .iter()
        .flat_map(|section| &section.rows)
        .filter(|row| !row.verdict.passes() || row.regression > Some(0))
    {
        let level = if row.verdict.passes() { "warning" } else { "error" };
        let title = format!("{} on {}", row.title(), row.target);
        let properties = [("file", row.file.replace('\\', "/")), ("line", row.line.to_string()), ("title", title)];
        let message = format!("{}: {}", row.verdict, row.details().collect::<Vec<_>>().join("\n"));
        output += &workflow_command(level, &properties, &message);
    }
    (output + &text(sections, false, true).replace("::", ": :")).replace("##[", "## [")
}
