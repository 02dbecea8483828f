//! Beats that the user states: a list of times, or a tempo and a pattern.
//!
//! Invariant: a line that could mean two things is an error, never a guess.

use super::{Beats, Music, Options, TERMINATOR, longest, too_long};
use crate::generate::text::printable;
use crate::source::numbered_lines;

/// One time to a line, first on it; the rest of the line, such as an Audacity label's end and text, is ignored.
pub(super) fn from_list(file: &[u8]) -> Result<Beats, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(file);
    let mut kicks = Vec::new();
    let mut headings = Vec::new();
    for (number, line) in numbered_lines(&text) {
        let line = line.trim();
        // Audacity starts a label's frequency range with a backslash.
        let is_remark = line.starts_with(['#', ';', '\\']) || line.chars().all(|letter| ",\"".contains(letter));
        let is_heading = kicks.is_empty() && line.trim_start_matches('"').starts_with(char::is_alphabetic);
        if is_heading {
            headings.push(format!("`{}`", printable(line)));
        } else if !is_remark {
            kicks.push(first_time(line).map_err(|problem| format!("line {number}: {problem}"))?);
        }
    }
    let last = kicks.iter().copied().reduce(f64::max).ok_or("no line of it begins with a time")?;
    let mut account = vec!["A list does not say where the music ends; give --length if it loops.".to_owned()];
    // A first time that is damaged, such as `n/a`, looks like a heading.
    if !headings.is_empty() {
        account.push(format!("Taken for headings: {}.", headings.join(", ")));
    }
    Ok(Beats { kicks, length: last, loop_start: 0.0, music: Music::Unheard, account })
}

/// `1.001,5` or `1 001,5`, as a spreadsheet may write 1001.5.
fn has_grouped_digits(column: &str) -> bool {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let Some((first, rest)) = column.split_once(|letter: char| letter == '.' || letter.is_whitespace()) else {
        return false;
    };
    let Some((group, fraction)) = rest.split_once([',', '.']) else { return false };
    !first.starts_with('0') && group.len() == 3 && [first, group, fraction].into_iter().all(is_digits)
}

fn first_time(line: &str) -> Result<f64, String> {
    let column = line.split_once(['\t', ';']).map(|columns| columns.0.trim_matches(['"', ' ']));
    if let Some(column) = column.filter(|column| has_grouped_digits(column)) {
        return Err(format!("`{}` could be one number or two; write it as in 1001.5", printable(column)));
    }
    let field = line.split(|letter: char| letter.is_whitespace() || letter == ';').next().unwrap_or(line);
    let Some((whole, rest)) = field.split_once(',') else { return seconds(field.trim_matches('"')) };
    if whole.contains('.') || !rest.starts_with(|letter: char| letter.is_ascii_digit()) {
        seconds(whole.trim_matches('"'))
    } else if line[field.len()..].starts_with(['\t', ';']) {
        // Another separator follows, so the comma is a decimal one, as Audacity writes it in some countries.
        seconds(&field.trim_matches('"').replace(',', "."))
    } else {
        Err(format!("the comma in `{}` could start a fraction or a column; write a decimal point", printable(field)))
    }
}

/// `62.5`, `1:02.5` or `0:01:02.5`.
pub fn seconds(text: &str) -> Result<f64, String> {
    let parts: Vec<_> = text.split(':').collect();
    if parts.len() == 4 {
        return Err(format!(
            "`{}` ends in frames, whose rate is unknown; write seconds, as in 1:02.5",
            printable(text)
        ));
    }
    let mut total = 0.0;
    for (index, part) in parts.iter().enumerate() {
        let limit = if index == 0 { 1e9 } else { 60.0 };
        let is_last = index + 1 == parts.len();
        match part.parse::<f64>() {
            Ok(value) if index < 3 && (0.0..limit).contains(&value) && (is_last || value.fract() == 0.0) => {
                total = total * 60.0 + value;
            }
            _ => return Err(format!("`{}` is not a time such as 62.5 or 1:02.5", printable(text))),
        }
    }
    Ok(total)
}

pub(super) fn from_tempo(options: &Options) -> Result<Beats, String> {
    let bpm = options.bpm.ok_or("give MUSIC or --bpm")?;
    let steps = options.pattern.chars().filter(|letter| !" |".contains(*letter)).map(|letter| match letter {
        'x' | 'X' | '1' => Ok(true),
        '.' | '-' | '0' => Ok(false),
        _ => Err(format!("a pattern has `x` for a kick and `.` for a rest, not {letter:?}")),
    });
    let steps: Vec<_> = steps.collect::<Result<_, _>>()?;
    if !steps.contains(&true) {
        return Err("the pattern has no `x`".to_owned());
    }
    let step = 60.0 / bpm / f64::from(options.steps_per_beat);
    let bar = step * steps.len() as f64;
    let bars = match (options.bars, options.length) {
        (Some(bars), _) => bars,
        (None, Some(length)) => (length / bar).ceil() as usize,
        (None, None) => bars_without_drift(bar, options.rate),
    };
    let length = options.length.unwrap_or(bar * bars as f64);
    if length > longest(options.rate) {
        return Err(too_long(length, options.rate));
    }
    let kicks = (0..bars * steps.len()).filter(|index| steps[index % steps.len()]).map(|index| index as f64 * step);
    let account = vec![format!("{bars} times {} at {bpm} beats a minute.", options.pattern)];
    Ok(Beats { kicks: kicks.collect(), length, loop_start: 0.0, music: Music::Unheard, account })
}

/// The fewest bars that can loop while losing less than a frame in the longest time that a table could span.
fn bars_without_drift(bar: f64, rate: f64) -> usize {
    let keeps_time = |bars: &usize| {
        let frames = *bars as f64 * bar * rate;
        (frames - frames.round()).abs() < frames / f64::from(TERMINATOR)
    };
    (1..=(longest(rate) / bar) as usize).find(keeps_time).unwrap_or(1)
}
