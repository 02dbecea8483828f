//! The page of `check --html` and `profile --html`.
//!
//! Invariant: the page loads nothing and runs no script, and names and source text stay text in it.

/// Appends formatted text to a `String`.
macro_rules! put {
    ($html:expr, $($format:tt)*) => {
        $html.push_str(&format!($($format)*))
    };
}

mod drawings;
mod source;
mod tree;
mod verdicts;

use std::collections::BTreeMap;
use std::path::Path;

pub use verdicts::Row;

use super::{Comparison, Figures, Lap, LapKind, Profile};
use crate::program::Program;
use crate::source::Origin;
use crate::timing::{Coverage, Finder, escaped};

/// For the routines that cost most. The rest share a grey.
const COLOURS: [&str; 12] = [
    "#3b7dd8", "#f08c1e", "#2ca25f", "#d9434e", "#9467bd", "#17becf", "#e6c229", "#e377c2", "#8c564b", "#9acd32",
    "#1f4e79", "#f4a582",
];
const GREY: &str = "#8b949e";
const MOST_ROWS: usize = 60;

/// What the page shows of one target.
pub struct Section<'a> {
    pub program: &'a Program,
    pub target: String,
    /// What was run.
    pub heading: String,
    /// What went wrong, if no row says it.
    pub trouble: Option<String>,
    pub rows: Vec<Row<'a>>,
    pub remarks: Vec<String>,
    /// Without it, a line counts as run if the profile met it.
    pub coverage: Option<&'a Coverage>,
    pub comparison: Comparison,
}

pub fn html(source: &Path, sections: &[Section]) -> String {
    let title = escaped(&source.file_name().unwrap_or_default().to_string_lossy());
    let mut html = String::from("<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">");
    html += "<meta name=\"viewport\" content=\"width=device-width\">\n";
    put!(html, "<title>{title}</title>\n<style>\n{}</style>\n<h1>{title}", include_str!("style.css"));
    let mut rows = sections.iter().flat_map(|section| &section.rows).peekable();
    if rows.peek().is_some() {
        let outcome = if rows.all(|row| row.status.passes()) { "passed" } else { "failed" };
        put!(html, " <span class=\"status {outcome}\">{outcome}</span>");
    }
    html += "</h1>\n";
    if sections.len() > 1 {
        html += "<nav>";
        for (number, section) in sections.iter().enumerate() {
            put!(html, "<a href=\"#t{number}\">{}</a> ", escaped(&section.target));
        }
        html += "</nav>\n";
    }
    for (number, section) in sections.iter().enumerate() {
        View::new(number, section).write(&mut html);
    }
    html + "</html>\n"
}

/// A section, with what its parts share.
struct View<'a> {
    number: usize,
    section: &'a Section<'a>,
    comparison: &'a Comparison,
    /// The names of the routines that have a colour, in the order of [`COLOURS`].
    coloured: Vec<&'a str>,
    listing: source::Listing,
    /// `lap`, or `frame` where there are no laps.
    noun: &'static str,
}

impl<'a> View<'a> {
    fn new(number: usize, section: &'a Section) -> Self {
        let comparison = &section.comparison;
        let mut work = BTreeMap::<_, u64>::new();
        for routine in comparison.laps().flat_map(|lap| &lap.profile.routines) {
            *work.entry(&*routine.name).or_default() += routine.figures.own - routine.idle;
        }
        let mut coloured: Vec<_> = work.keys().copied().filter(|name| work[name] > 0).collect();
        coloured.sort_by_key(|name| std::cmp::Reverse(work[name]));
        coloured.truncate(COLOURS.len());
        let is_by_frames = comparison.run.as_ref().is_some_and(|run| run.lap_kind == LapKind::Frames)
            && !comparison.has_failed
            && comparison.laps().all(|lap| lap.found_by == Finder::Script);
        let noun = if is_by_frames { "frame" } else { "lap" };
        Self { number, section, comparison, coloured, listing: source::Listing::of(section.program), noun }
    }

    fn write(&self, html: &mut String) {
        let Section { target, heading, trouble, remarks, .. } = self.section;
        put!(html, "<section id=\"t{}\"><h2>{}</h2>\n<p>{}</p>\n", self.number, escaped(target), escaped(heading));
        if let Some(trouble) = trouble {
            put!(html, "<p class=\"worse\">{}</p>\n", escaped(trouble));
        }
        self.verdicts(html);
        for remark in remarks {
            put!(html, "<p class=\"remark\">{}</p>\n", escaped(remark));
        }
        self.laps(html);
        if let Some(run) = self.comparison.run.as_ref().filter(|run| !run.frames.is_empty()) {
            self.bars(html, run);
            self.tables(html, run);
        }
        self.source(html);
        *html += "</section>\n";
    }

    fn laps(&self, html: &mut String) {
        let Comparison { worst, usual, has_failed, .. } = self.comparison;
        let noun = self.noun;
        *html += "<div class=\"laps\">\n";
        if let Some(worst) = worst {
            let title = format!("The {} {noun}", if *has_failed { "failing" } else { "worst" });
            self.lap(html, "worst", &title, worst, usual.as_ref());
        }
        if let Some(usual) = usual {
            self.lap(html, "usual", &format!("A usual {noun}"), usual, None);
        }
        *html += "</div>\n";
    }

    fn lap(&self, html: &mut String, class: &str, title: &str, lap: &Lap, usual: Option<&Lap>) {
        let profile = &lap.profile;
        let work = profile.busy() as f64;
        let frames = work / f64::from(profile.timing.frame());
        let finder = match lap.found_by {
            Finder::Play => "found by play",
            Finder::Forced => "found on a forced path",
            Finder::Script | Finder::Proof => "in the scripted run",
        };
        let from = lap.interval.from;
        put!(html, "<article class=\"{class}\"><header><h3>{title}: {} of work</h3>\n", profile.show(work));
        put!(html, "<p>{frames:.2} frames of work, from frame {} at T {}; {finder}</p></header>\n", from.frame, from.t);
        *html += "<div class=\"pictures\">\n";
        drawings::picture(html, lap);
        self.beam(html, lap);
        *html += "</div>\n";
        self.strip(html, lap);
        self.tree(html, profile, usual.map(|usual| &usual.profile));
        *html += "</article>\n";
    }

    fn tables(&self, html: &mut String, run: &Profile) {
        let unit = run.unit();
        let headings = |calls: &str| {
            format!("<th>own %<th>own {unit}<th>total {unit}<th>waits {unit}<th>{calls}<th>least<th>mean<th>most\n")
        };
        let cells = |figures: &Figures| {
            let [own, total, waited] =
                [figures.own, figures.total, figures.waited].map(|t_states| run.in_unit(run.per_frame(t_states)));
            let [least, mean, most] =
                [figures.least, figures.mean(), figures.most].map(|t_states| run.in_unit(t_states as f64));
            let each = match figures.calls {
                0 => "<td><td><td><td>".into(),
                calls => format!("<td>{:.1}<td>{least}<td>{mean}<td>{most}", run.per_frame(calls)),
            };
            format!("<td>{:.1}<td>{own}<td>{total}<td>{waited}{each}\n", run.percent(figures.own))
        };
        *html += "<details><summary>Routines, in the mean frame of the scripted run</summary>\n";
        put!(html, "<div class=\"wide\"><table><tr><th>routine{}", headings("calls"));
        for routine in run.ranking().into_iter().take(MOST_ROWS).map(|index| &run.routines[index]) {
            let look = self.look(&routine.name, 2 * routine.idle > routine.figures.own);
            put!(html, "<tr><td><i {look}></i>{}{}", self.link(routine.origin, &routine.name), cells(&routine.figures));
        }
        *html += "</table></div></details>\n<details><summary>Hot lines, in the same frame</summary>\n";
        put!(html, "<div class=\"wide\"><table><tr><th>line<th class=\"code\">source{}", headings("runs"));
        for (source, figures) in run.lines.iter().take(MOST_ROWS) {
            let place = self.link(source.origin, &source.place);
            put!(html, "<tr><td>{place}<td class=\"code\">{}{}", escaped(&source.text), cells(figures));
        }
        *html += "</table></div></details>\n";
    }

    /// The attribute that gives an element a routine's colour.
    fn look(&self, routine: &str, is_idle: bool) -> String {
        if is_idle {
            return "class=\"idle\"".into();
        }
        let rank = self.coloured.iter().position(|&name| name == routine);
        format!("style=\"--colour:{}\"", rank.map_or(GREY, |rank| COLOURS[rank]))
    }

    /// Text that leads to a line of the source, if the page has that line.
    fn link(&self, origin: Option<Origin>, text: &str) -> String {
        match origin.filter(|&origin| self.listing.shows(origin)) {
            Some(origin) => format!("<a href=\"#{}\">{}</a>", self.anchor(origin), escaped(text)),
            None => escaped(text),
        }
    }

    fn anchor(&self, origin: Origin) -> String {
        format!("t{}f{}l{}", self.number, origin.file.0, origin.line)
    }
}

/// A cell for a figure that has changed. More is worse.
fn change_cell(change: i64, unit: &str) -> String {
    match change {
        0 => "<td>".into(),
        _ => format!("<td class=\"{}\">{change:+}{unit}", if change > 0 { "worse" } else { "better" }),
    }
}
