//! A profile as one HTML page.
//!
//! Invariant: the page loads nothing and runs no script, and names and source text stay text in it.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{Figures, Frame, Profile};
use crate::program::Family;
use crate::timing::escaped;

/// For the routines that cost most. The rest share a grey.
const COLOURS: [&str; 12] = [
    "#3b7dd8", "#f08c1e", "#2ca25f", "#d9434e", "#9467bd", "#17becf", "#e6c229", "#e377c2", "#8c564b", "#9acd32",
    "#1f4e79", "#f4a582",
];
const GREY: &str = "#8b949e";
const ROWS: usize = 60;
/// The bars of a longer run each stand for the worst of several frames.
const MOST_BARS: usize = 500;

struct Page<'a> {
    profile: &'a Profile,
    ranking: Vec<usize>,
    html: String,
}

macro_rules! put {
    ($page:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $page.html.push_str(&text);
    }};
}

impl Profile {
    pub fn html(&self, title: &str) -> String {
        let (mut page, title, target) = (
            Page { profile: self, ranking: self.ranking(), html: String::new() },
            escaped(title),
            escaped(&self.target),
        );
        let (mean, frame, count) = (self.mean_busy(), self.timing.frame(), self.frames.len());
        put!(
            page,
            "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\n"
        );
        put!(
            page,
            "<title>{title} on {target}</title>\n<style>\n{}</style>\n<h1>{title} on {target}</h1>\n",
            include_str!("page.css")
        );
        put!(
            page,
            "<p>{count} frames of {frame} T. The CPU works for {mean:.0} T of each on average, or {:.1}%.</p>\n",
            100.0 * mean / f64::from(frame)
        );
        if let Some(breakdown) = &self.breakdown {
            put!(page, "<p class=\"fault\">The run ended early: {}</p>\n", escaped(&breakdown.message));
        }
        put!(page, "<h2>The busiest frames against the beam</h2>\n<div class=\"frames\">\n");
        self.worst.iter().enumerate().for_each(|(rank, &index)| page.frame(&self.frames[index], rank == 0));
        put!(page, "</div>\n<h2>Work in each frame</h2>\n");
        page.bars();
        page.tables();
        page.html + "</html>\n"
    }
}

impl Page<'_> {
    fn style(&self, routine: usize) -> String {
        let rank = self.ranking.iter().take(COLOURS.len()).position(|&ranked| ranked == routine);
        format!("style=\"--colour:{}\"", rank.map_or(GREY, |rank| COLOURS[rank]))
    }

    fn name(&self, routine: usize) -> String {
        escaped(&self.profile.routines[routine].name)
    }

    fn frame(&mut self, frame: &Frame, is_first: bool) {
        let (number, checked, percent) = (frame.number, if is_first { " checked" } else { "" }, |t: u32| {
            100.0 * f64::from(t) / f64::from(frame.length)
        });
        put!(
            self,
            "<input type=\"radio\" name=\"frame\" id=\"frame-{number}\"{checked}><label for=\"frame-{number}\">frame {number}: {:.1}%</label><section>\n",
            percent(frame.busy)
        );
        self.raster(frame);
        put!(self, "<div><table><tr><th>routine<th>T<th>%\n");
        for &(routine, t) in frame.shares.iter().take(14) {
            put!(self, "<tr><td><i {}></i>{}<td>{t}<td>{:.1}\n", self.style(routine), self.name(routine), percent(t));
        }
        let idle = frame.length.saturating_sub(frame.busy);
        put!(self, "<tr><td><i class=\"idle\"></i>halted or polling<td>{idle}<td>{:.1}</table>\n", percent(idle));
        put!(
            self,
            "<p><small>The beam runs from the top left, at T 0. The box is the picture, with the border round it and the retrace paler on the right. Point at a colour for its name.</small></div></section>\n"
        );
    }

    /// One row for each line, moved so that the picture has its border on the left.
    fn raster(&mut self, frame: &Frame) {
        let timing = &self.profile.timing;
        let (line, lines) = (timing.line, frame.length.div_ceil(timing.line));
        let paper = match self.profile.family {
            Family::Spectrum | Family::Next => 128 * (line / 224).max(1),
            Family::Cpc | Family::Ondra => line * 5 / 8,
            Family::Bare => 0,
        }
        .min(line);
        let border = (line - paper) / 4;
        let shift = if paper == 0 { 0 } else { (line + border - timing.first_pixel % line) % line };
        let mut paths = BTreeMap::<_, String>::new();
        let ends = frame.timeline.iter().skip(1).map(|next| next.0).chain([frame.length]);
        for (&(start, routine, is_idle), end) in frame.timeline.iter().zip(ends) {
            let (mut t, end, path) =
                (start + shift, end.min(frame.length) + shift, paths.entry((is_idle, routine)).or_default());
            while t < end {
                let length = (end - t).min(line - t % line);
                let _ = write!(path, "M{} {}.5h{length}", t % line, t / line);
                t += length;
            }
        }
        let (scale, top) = (448.0 / f64::from(line), (timing.first_pixel + shift) / line);
        put!(
            self,
            "<svg viewBox=\"-44 -6 494 {}\" role=\"img\" aria-label=\"frame {}\"><g class=\"raster\" transform=\"scale({scale:.5} 1)\">\n",
            lines + 12,
            frame.number
        );
        for ((is_idle, routine), path) in paths {
            let (look, state) = if is_idle { ("class=\"idle\"".into(), " (idle)") } else { (self.style(routine), "") };
            put!(self, "<path {look} d=\"{path}\"><title>{}{state}</title></path>\n", self.name(routine));
        }
        if paper > 0 {
            put!(
                self,
                "<rect class=\"retrace\" x=\"{0}\" width=\"{1}\" height=\"{2}\"/>",
                paper + 2 * border,
                line - paper - 2 * border,
                lines + 1
            );
            put!(
                self,
                "<rect class=\"outline\" x=\"{border}\" y=\"{top}\" width=\"{paper}\" height=\"{}\"/>",
                timing.screen_lines
            );
        }
        put!(self, "</g>");
        let marks = [
            (0, 0),
            (top, timing.first_pixel),
            (top + timing.screen_lines, timing.screen_end()),
            (lines, frame.length),
        ];
        for (y, t) in marks {
            put!(self, "<text x=\"-4\" y=\"{}\" text-anchor=\"end\" style=\"font-size:8px\">{t}</text>", y + 3);
        }
        put!(self, "</svg>\n");
    }

    fn bars(&mut self) {
        const WIDTH: f64 = 1000.0;
        const HEIGHT: f64 = 150.0;
        let (frames, full) = (&self.profile.frames, self.profile.timing.frame());
        let shown: Vec<_> = frames
            .chunks(frames.len().div_ceil(MOST_BARS).max(1))
            .filter_map(|run| run.iter().max_by_key(|frame| frame.busy))
            .collect();
        let (step, mut paths, mut hovers) =
            (WIDTH / shown.len().max(1) as f64, BTreeMap::<_, String>::new(), String::new());
        for (index, frame) in shown.iter().enumerate() {
            let (x, width, mut y, mut shares) =
                (index as f64 * step, if step > 4.0 { step - 1.0 } else { step }, HEIGHT, frame.shares.clone());
            shares.sort_by_key(|share| self.ranking.iter().position(|&routine| routine == share.0));
            for (routine, t) in shares {
                let height = HEIGHT * f64::from(t) / f64::from(full.max(frame.length));
                y -= height;
                let _ = write!(
                    paths.entry(self.style(routine)).or_default(),
                    "M{x:.1} {y:.2}h{width:.1}v{height:.2}h-{width:.1}z"
                );
            }
            let _ = write!(
                hovers,
                "<rect x=\"{x:.1}\" width=\"{step:.1}\" height=\"{HEIGHT}\"><title>frame {}: {} T</title></rect>",
                frame.number, frame.busy
            );
        }
        put!(self, "<svg class=\"bars\" viewBox=\"-64 -8 1068 176\" role=\"img\" aria-label=\"work in each frame\">\n");
        paths.into_iter().for_each(|(style, path)| put!(self, "<path {style} d=\"{path}\"/>\n"));
        let [first, last] = [frames.first(), frames.last()].map(|frame| frame.map_or(0, |frame| frame.number));
        put!(
            self,
            "{hovers}\n<line class=\"limit\" x2=\"{WIDTH}\"/><text x=\"-6\" y=\"4\" text-anchor=\"end\">{full} T</text><text x=\"-6\" y=\"152\" text-anchor=\"end\">0</text>"
        );
        put!(
            self,
            "<text y=\"165\">frame {first}</text><text x=\"{WIDTH}\" y=\"165\" text-anchor=\"end\">frame {last}</text></svg>\n"
        );
    }

    fn tables(&mut self) {
        const HEADINGS: &str = "<th>own %<th>own T<th>total T<th>waits T<th>calls<th>least<th>mean<th>most\n";
        let profile = self.profile;
        let cells = |figures: &Figures| {
            let [own, total, waited, calls] =
                [figures.own, figures.total, figures.waited, figures.calls].map(|count| profile.per_frame(count));
            let each = if figures.calls == 0 {
                "<td><td><td><td>".into()
            } else {
                format!("<td>{calls:.1}<td>{}<td>{}<td>{}", figures.least, figures.mean(), figures.most)
            };
            format!("<td>{:.1}<td>{own:.0}<td>{total:.0}<td>{waited:.0}{each}\n", profile.percent(figures.own))
        };
        put!(
            self,
            "<h2>Routines</h2>\n<p>For the mean frame; least, mean and most are T-states of one call. Total includes what it calls.</p>\n"
        );
        put!(self, "<div class=\"wide\"><table><tr><th>routine{HEADINGS}");
        for routine in self.ranking.clone().into_iter().take(ROWS) {
            let own = &profile.routines[routine];
            let look = if 2 * own.idle > own.figures.own { "class=\"idle\"".into() } else { self.style(routine) };
            put!(self, "<tr><td><i {look}></i>{}{}", self.name(routine), cells(&own.figures));
        }
        put!(
            self,
            "</table></div>\n<h2>Hot lines</h2>\n<div class=\"wide\"><table><tr><th>line<th class=\"text\">source{}",
            HEADINGS.replace("calls", "runs")
        );
        for (source, figures) in profile.lines.iter().take(ROWS) {
            put!(
                self,
                "<tr><td>{}<td class=\"text\">{}{}",
                escaped(&source.place),
                escaped(&source.text),
                cells(figures)
            );
        }
        put!(self, "</table></div>\n");
    }
}
