//! `--baseline`: the figures of an earlier check, and how the present ones differ.
//!
//! Invariant: a figure is known by its target, file, subject and first word, so moving a line or tightening its
//! limit keeps its history. A file that is there is replaced only on request.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Row, Section, passed};
use crate::cli::{Failure, output};
use crate::project::read_file;
use crate::timing::{Figures, Status, counted};

const VERSION: u32 = 1;

/// Later versions may add fields, and this one passes over them.
#[derive(Serialize, Deserialize)]
pub struct Baseline {
    version: u32,
    figures: BTreeMap<String, Figures>,
}

/// With a `tolerance`, a figure that has worsened by more than that fails.
pub fn apply(
    path: &Path,
    source: &Path,
    sections: &mut [Section],
    updates: bool,
    tolerance: Option<u32>,
) -> Result<(), Failure> {
    let names = names(source, sections);
    let mut baseline = if path.exists() || tolerance.is_some() {
        read(path)?
    } else {
        Baseline { version: VERSION, figures: BTreeMap::new() }
    };
    let (is_new, mut unmatched) = (!path.exists(), 0);
    for (name, row) in names.iter().zip(sections.iter_mut().flat_map(|section| &mut section.rows)) {
        let old = baseline.figures.get(name);
        if let Some(old) = old {
            compare(row, old, tolerance);
        }
        let has_load = |figures: &Figures| load(figures, &keyword(row)).is_some();
        unmatched += u64::from(kept(row).is_some_and(|new| old.is_none_or(|old| has_load(&new) && !has_load(old))));
    }
    for section in sections.iter_mut().filter(|_| !updates) {
        let prefix = format!("{} ", section.target);
        for name in baseline.figures.keys().filter(|name| name.starts_with(&prefix) && !names.contains(name)) {
            let summary =
                format!("the baseline has `{}`, which has gone; --update-baseline drops it", &name[prefix.len()..]);
            match tolerance {
                Some(_) => {
                    let file = path.display().to_string();
                    section.rows.push(Row::new(&section.target, file, 1, "the baseline", Status::Failed, &summary));
                }
                None => section.remarks.push(summary),
            }
        }
    }
    let remark = if (is_new || updates) && passed(sections) {
        // The figures of targets that were not checked this time stay.
        baseline
            .figures
            .retain(|name, _| !sections.iter().any(|section| name.starts_with(&format!("{} ", section.target))));
        let rows = names.into_iter().zip(sections.iter().flat_map(|section| &section.rows));
        baseline.figures.extend(rows.filter_map(|(name, row)| Some((name, kept(row)?))));
        let text = serde_json::to_string_pretty(&baseline).expect("figures are plain data") + "\n";
        output::rewrite(path, text.as_bytes())?;
        format!("wrote the baseline {}", path.display())
    } else if is_new || updates {
        format!("the baseline {} was not written, as the check failed", path.display())
    } else {
        format!("compared with {}, which lacks {}", path.display(), counted(unmatched, "figure"))
            .replace(", which lacks 0 figures", "")
    };
    sections.last_mut().into_iter().for_each(|section| section.remarks.push(remark.clone()));
    Ok(())
}

fn read(path: &Path) -> Result<Baseline, Failure> {
    Baseline::parse(&read_file(path, &output::disk::RecordedDisk)?).map_err(|cause| {
        Failure::input(format!("{} is not a baseline that this takt80 can read: {cause}", path.display()))
    })
}

impl Baseline {
    pub fn parse(file: &[u8]) -> Result<Self, String> {
        /// Years of any machine's time, and far from where a difference would overflow.
        const MOST_T_STATES: u64 = 1 << 53;
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let text = encoding_rs::UTF_8.decode(file).0;
        let Versioned { version } = serde_json::from_str(&text).map_err(|error| error.to_string())?;
        if version != VERSION {
            return Err(format!("it is of version {version}, not {VERSION}"));
        }
        let baseline: Self = serde_json::from_str(&text).map_err(|error| error.to_string())?;
        for (name, Figures { min, max, margin, .. }) in &baseline.figures {
            if let Some(figure) = [min, max, margin].into_iter().flatten().find(|it| it.unsigned_abs() > MOST_T_STATES)
            {
                return Err(format!("`{name}` has {figure} T, which no run can take"));
            }
        }
        Ok(baseline)
    }
}

fn keyword(row: &Row) -> String {
    row.text.chars().take_while(char::is_ascii_alphabetic).collect::<String>().to_ascii_lowercase()
}

/// Files are named from the main source's folder, so the working folder does not matter.
fn names(source: &Path, sections: &[Section]) -> Vec<String> {
    let mut counts = BTreeMap::new();
    let name = |row: &Row| {
        let file = Path::new(&row.file);
        let file = source
            .parent()
            .and_then(|folder| file.strip_prefix(folder).ok())
            .unwrap_or(file)
            .to_string_lossy()
            .replace('\\', "/");
        let name = format!("{} {file} {} [{}]", row.target, keyword(row), row.subject.as_deref().unwrap_or_default());
        let count = counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 { name } else { format!("{name} {count}") }
    };
    sections.iter().flat_map(|section| &section.rows).map(name).collect()
}

/// In T-states, of which more is worse.
fn load(figures: &Figures, keyword: &str) -> Option<i64> {
    match keyword {
        "time" | "lap" | "at" | "by" => figures.max,
        "spare" => figures.min.map(|spare| -spare),
        "every" | "beam" => figures.margin.map(|margin| -margin),
        _ => None,
    }
}

fn kept(row: &Row) -> Option<Figures> {
    row.scripted.filter(|figures| figures.margin.is_some())
}

fn compare(row: &mut Row, old: &Figures, tolerance: Option<u32>) {
    let keyword = keyword(row);
    row.regression =
        row.scripted.and_then(|new| load(&new, &keyword)).zip(load(old, &keyword)).map(|(new, old)| new - old);
    let has_lost_figure = load(old, &keyword).is_some() && row.regression.is_none() && row.verdict.passes();
    let has_lost_proof = (old.verdict, row.verdict) == (Status::Proved, Status::Measured);
    let mut changes = Vec::from_iter(has_lost_proof.then(|| "it was proved in the baseline".to_owned()));
    changes.extend(has_lost_figure.then(|| "the script no longer gives the figure that the baseline has".to_owned()));
    changes.extend(
        row.regression.filter(|&change| change != 0).map(|change| {
            format!("{} T {} than the baseline", change.abs(), if change > 0 { "worse" } else { "better" })
        }),
    );
    if tolerance.is_some_and(|tolerance| has_lost_proof || has_lost_figure || row.regression > Some(tolerance.into())) {
        row.verdict = Status::Failed;
    }
    row.notes.splice(..0, changes);
}
