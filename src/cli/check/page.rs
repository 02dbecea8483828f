//! `--html`: hands a check's findings to the page.

use std::path::Path;

use super::{Row, Section};
use crate::project::Loaded;
use crate::timing::profile::{Comparison, page};

/// Each list has one item for each target.
pub fn html(source: &Path, programs: &[Loaded], sections: &[Section], comparisons: Vec<Comparison>) -> String {
    let targets = programs.iter().zip(sections).zip(comparisons);
    let sections = targets.map(|((loaded, section), comparison)| page::Section {
        program: &loaded.program,
        target: section.target.clone(),
        heading: section.heading.clone(),
        trouble: None,
        rows: section.rows.iter().map(row).collect(),
        remarks: section.remarks.clone(),
        coverage: section.coverage.as_ref(),
        comparison,
    });
    page::html(source, &Vec::from_iter(sections))
}

fn row(row: &Row) -> page::Row<'_> {
    page::Row {
        status: row.verdict,
        file: &row.file,
        line: row.line,
        text: &row.text,
        subject: row.subject.as_deref(),
        summary: &row.summary,
        notes: &row.notes,
        assumptions: &row.assumptions,
        replay: row.replay.as_deref(),
        regression: row.regression,
    }
}
