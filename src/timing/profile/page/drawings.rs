//! The page's pictures: the game's own, the routines against the beam and against time, and the work of each lap.

use std::collections::BTreeMap;

use super::View;
use crate::program::Family;
use crate::sim::Moment;
use crate::timing::profile::{Lap, Profile};
use crate::timing::{counted, escaped};

/// A lap of more frames than this is not drawn against the beam.
const MOST_BEAM_FRAMES: u64 = 3;
const STRIP_WIDTH: u64 = 600;
const MOST_FRAME_MARKS: u64 = 40;
/// The bars of a longer run each stand for the worst of several laps.
const MOST_BARS: usize = 250;

/// SVG paths, by whether the routine idles and by its index.
type Paths = BTreeMap<(bool, usize), String>;

pub fn picture(html: &mut String, lap: &Lap) {
    let Some(picture) = &lap.picture else { return };
    *html += "<figure><img alt=\"the screen\" src=\"data:image/png,";
    for byte in picture.to_png() {
        if byte.is_ascii_alphanumeric() { html.push(byte.into()) } else { put!(html, "%{byte:02X}") }
    }
    *html += "\"><figcaption>the screen at its end</figcaption></figure>\n";
}

impl View<'_> {
    /// One drawing for each frame's length of the lap. It has a row for each line, with the border on the left.
    pub(super) fn beam(&self, html: &mut String, lap: &Lap) {
        let profile = &lap.profile;
        let timing = &profile.timing;
        let line = u64::from(timing.line);
        let frame = u64::from(timing.frame());
        let paper = match profile.family {
            Family::Spectrum | Family::Next => (128 * (line / 224).max(1)).min(line),
            Family::Cpc | Family::Ondra => line * 5 / 8,
            Family::Bare => return,
        };
        let border = (line - paper) / 4;
        let shift = (line + border - u64::from(timing.first_pixel) % line) % line;
        let position = |at: Moment| (at.frame - lap.interval.from.frame) * frame + u64::from(at.t) + shift;
        let first = position(lap.interval.from);
        let last = position(lap.interval.to);
        // A wait ends a little sooner or later each time, which is not worth another drawing.
        let count = last.saturating_sub(first + line).div_ceil(frame).max(1);
        if !self.comparison.follows_beam || count > MOST_BEAM_FRAMES {
            return;
        }
        for number in 0..count {
            let mut paths = Paths::new();
            let ends = profile.timeline.iter().skip(1).map(|next| position(next.0)).chain([last]);
            for (&(start, routine, is_idle), end) in profile.timeline.iter().zip(ends) {
                let mut t = position(start).max(first + number * frame);
                let end = end.min(first + (number + 1) * frame);
                while t < end {
                    let length = (end - t).min(line - t % line);
                    put!(
                        paths.entry((is_idle, routine)).or_default(),
                        "M{} {}h{length}v1h-{length}z",
                        t % line,
                        t % frame / line
                    );
                    t += length;
                }
            }
            let lines = timing.lines;
            put!(
                html,
                "<figure><svg class=\"beam\" viewBox=\"0 0 {line} {lines}\" preserveAspectRatio=\"none\" role=\"img\">\n"
            );
            self.paths(html, profile, paths);
            let retrace = paper + 2 * border;
            let top = (u64::from(timing.first_pixel) + shift) / line;
            put!(html, "<rect class=\"retrace\" x=\"{retrace}\" width=\"{}\" height=\"{lines}\"/>", line - retrace);
            put!(
                html,
                "<rect class=\"outline\" x=\"{border}\" y=\"{top}\" width=\"{paper}\" height=\"{}\"/>",
                timing.screen_lines
            );
            put!(
                html,
                "</svg><figcaption>the beam, frame {}</figcaption></figure>\n",
                lap.interval.from.frame + number
            );
        }
    }

    /// The lap from left to right. Both laps have the same scale.
    pub(super) fn strip(&self, html: &mut String, lap: &Lap) {
        let profile = &lap.profile;
        let from = lap.interval.from;
        let length = |lap: &Lap| lap.interval.to.clock.0 - lap.interval.from.clock.0;
        let longest = self.comparison.laps().map(length).max().unwrap_or(0).max(1);
        let running_at = |x: u64| {
            let clock = from.clock.0 + (2 * x + 1) * longest / (2 * STRIP_WIDTH);
            let after = profile.timeline.partition_point(|entry| entry.0.clock.0 <= clock);
            let &(_, routine, is_idle) = profile.timeline[..after].last()?;
            (clock < lap.interval.to.clock.0).then_some((is_idle, routine))
        };
        let columns: Vec<_> = (0..STRIP_WIDTH).map_while(running_at).collect();
        let mut paths = Paths::new();
        let mut x = 0;
        for run in columns.chunk_by(PartialEq::eq) {
            put!(paths.entry(run[0]).or_default(), "M{x} 0h{0}v1h-{0}z", run.len());
            x += run.len();
        }
        put!(
            html,
            "<figure><svg class=\"strip\" viewBox=\"0 0 {STRIP_WIDTH} 1.3\" preserveAspectRatio=\"none\" role=\"img\">\n"
        );
        self.paths(html, profile, paths);
        let frame = u64::from(profile.timing.frame());
        let marks = if longest / frame <= MOST_FRAME_MARKS { longest / frame } else { 0 };
        for x in (1..=marks).map(|count| count * frame * STRIP_WIDTH / longest) {
            put!(html, "<line class=\"outline\" x1=\"{x}\" x2=\"{x}\" y1=\"1\" y2=\"1.3\"/>");
        }
        let legend = if marks > 0 { ", with a mark after each frame's length" } else { "" };
        put!(html, "</svg><figcaption>what runs when{legend}</figcaption></figure>\n");
    }

    fn paths(&self, html: &mut String, profile: &Profile, paths: Paths) {
        for ((is_idle, routine), path) in paths {
            let name = &profile.routines[routine].name;
            let state = if is_idle { " (idle)" } else { "" };
            put!(
                html,
                "<path {} d=\"{path}\"><title>{}{state}</title></path>\n",
                self.look(name, is_idle),
                escaped(name)
            );
        }
    }

    pub(super) fn bars(&self, html: &mut String, run: &Profile) {
        const WIDTH: f64 = 1000.0;
        const HEIGHT: f64 = 100.0;
        let periods = run.periods();
        let noun = if run.laps.is_empty() { "frame" } else { "lap" };
        let groups = periods.chunks(periods.len().div_ceil(MOST_BARS));
        let shown: Vec<_> = groups.filter_map(|group| group.iter().max_by_key(|period| period.busy)).collect();
        let most = shown.iter().map(|period| period.busy).max().unwrap_or(0).max(1) as f64;
        let step = WIDTH / shown.len() as f64;
        let width = if step > 4.0 { step - 1.0 } else { step };
        let mut paths = BTreeMap::<_, String>::new();
        let mut hovers = String::new();
        for (index, period) in shown.iter().enumerate() {
            let x = index as f64 * step;
            let mut y = HEIGHT;
            let mut by_colour = BTreeMap::<_, u64>::new();
            for &(routine, t_states) in &period.shares {
                let rank = self.coloured.iter().position(|&name| name == run.routines[routine].name);
                *by_colour.entry(rank.unwrap_or(self.coloured.len())).or_default() += t_states;
            }
            for (rank, t_states) in by_colour {
                let height = HEIGHT * t_states as f64 / most;
                y -= height;
                put!(paths.entry(rank).or_default(), "M{x:.1} {y:.2}h{width:.1}v{height:.2}h-{width:.1}z");
            }
            let title = format!("frame {}: {}", period.interval.from.frame, run.show(period.busy as f64));
            put!(hovers, "<rect x=\"{x:.1}\" width=\"{step:.1}\" height=\"{HEIGHT}\"><title>{title}</title></rect>");
        }
        put!(html, "<h3>Work in each {noun} of the scripted run</h3>\n");
        put!(html, "<p>{}; {}</p>\n", counted(periods.len() as u64, noun), escaped(&run.lap_kind.describe()));
        *html += "<svg class=\"bars\" viewBox=\"-70 -8 1072 124\" role=\"img\">\n";
        for (rank, path) in paths {
            put!(html, "<path {} d=\"{path}\"/>\n", self.look(self.coloured.get(rank).unwrap_or(&""), false));
        }
        let first = periods[0].interval.from.frame;
        let last = periods[periods.len() - 1].interval.from.frame;
        put!(html, "{hovers}\n<text x=\"-6\" y=\"4\" text-anchor=\"end\">{} {}</text>", run.in_unit(most), run.unit());
        put!(html, "<text x=\"-6\" y=\"{HEIGHT}\" text-anchor=\"end\">0</text><text y=\"113\">frame {first}</text>");
        put!(html, "<text x=\"{WIDTH}\" y=\"113\" text-anchor=\"end\">frame {last}</text></svg>\n");
    }
}
