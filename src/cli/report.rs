//! Prints diagnostics, with the lines that they are about.

use std::fmt;
use std::io::{IsTerminal, Write};
use std::ops::Range;

use ariadne::{Color, Config, IndexType, Label, Report, ReportKind};
use clap::{Args, ValueEnum};

use crate::source::{Diagnostic, Sources, Span};

/// Errors, and likewise warnings, that are shown with their source. The rest take one line each.
const SHOWN_IN_FULL: usize = 8;
/// Bytes of a long line that are shown on each side of a place.
const CONTEXT: usize = 120;

#[derive(Args, Clone, Copy, Debug, Default)]
#[command(next_help_heading = "Messages")]
pub struct MessageArgs {
    /// `short` gives one line for each message, for editors, as FILE:LINE:COLUMN: error: TEXT; `sjasmplus` begins it FILE(LINE):; `github` gives annotations for GitHub Actions
    #[arg(long, value_name = "FORMAT", default_value = "full")]
    errors: Format,

    /// `auto` colours a terminal, unless NO_COLOR is set
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: Colouring,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
enum Format {
    #[default]
    Full,
    Short,
    Sjasmplus,
    Github,
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
enum Colouring {
    #[default]
    Auto,
    #[value(alias = "always")]
    On,
    #[value(alias = "never")]
    Off,
}

impl MessageArgs {
    pub fn colours(self, stream: &impl IsTerminal) -> bool {
        match self.color {
            Colouring::Auto => {
                stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            }
            Colouring::On => true,
            Colouring::Off => false,
        }
    }

    /// To the standard error.
    pub fn print<'d>(self, diagnostics: impl IntoIterator<Item = &'d Diagnostic>, sources: &Sources) {
        let mut text = Vec::new();
        let mut shown = [0, 0];
        let mut diagnostics: Vec<_> = diagnostics.into_iter().collect();
        diagnostics.sort_by_key(|diagnostic| !tells_of_other_bytes(diagnostic));
        for diagnostic in diagnostics {
            let shown = &mut shown[usize::from(diagnostic.is_error())];
            *shown += 1;
            if self.errors == Format::Full && *shown <= SHOWN_IN_FULL {
                write_full(&mut text, diagnostic, sources, self.colours(&std::io::stderr()));
            } else if self.errors == Format::Github {
                text.extend(annotation(diagnostic, sources).bytes());
            } else {
                text.extend(one_line(diagnostic, sources, self.errors).bytes());
            }
        }
        // With nowhere to write messages, there is nowhere to say so either.
        let _ = std::io::stderr().write_all(&text);
    }
}

/// The first diagnostics in full, with no colours.
pub fn plain<'d>(diagnostics: impl Iterator<Item = &'d Diagnostic>, sources: &Sources) -> String {
    let mut text = Vec::new();
    for diagnostic in diagnostics.take(SHOWN_IN_FULL) {
        write_full(&mut text, diagnostic, sources, false);
    }
    String::from_utf8_lossy(&text).into()
}

/// The warning that sjasmplus would give other bytes. It explains other messages, so it must not be lost among them.
fn tells_of_other_bytes(diagnostic: &Diagnostic) -> bool {
    !diagnostic.is_error() && diagnostic.message.starts_with("sjasmplus would assemble")
}

/// A line that makes GitHub Actions show the diagnostic at its place.
pub fn annotation(diagnostic: &Diagnostic, sources: &Sources) -> String {
    let mut properties = Vec::new();
    // GitHub can mark only the repository's own files, which the macro library and generated code are not.
    let mut spans = diagnostic.span.into_iter().chain(diagnostic.expansion.iter().map(|note| note.span));
    if let Some(span) = spans.find(|span| sources.file(span.file).path().is_file()).or(diagnostic.span) {
        let (excerpt, _) = Excerpt::of(span, sources);
        properties.extend([("file", excerpt.name.replace('\\', "/")), ("line", excerpt.line.to_string())]);
    }
    properties.extend(diagnostic.id.map(|id| ("title", id.to_string())));
    let mut lines = vec![diagnostic.message.clone()];
    for note in diagnostic.related.iter().chain(&diagnostic.expansion) {
        lines.push(format!("{}: {}", sources.describe(sources.origin(note.span)), note.text));
    }
    lines.extend(diagnostic.help.iter().map(|help| format!("help: {help}")));
    workflow_command(severity(diagnostic), &properties, &lines.join("\n"))
}

/// `::NAME KEY=VALUE,...::MESSAGE`, in which the values and the message stay text.
pub fn workflow_command(name: &str, properties: &[(&str, String)], message: &str) -> String {
    let data = |text: &str| printable(text.replace('%', "%25").replace('\n', "%0A").as_bytes());
    let property =
        |(key, value): &(&str, String)| format!("{key}={}", data(value).replace(':', "%3A").replace(',', "%2C"));
    let properties: Vec<_> = properties.iter().map(property).collect();
    format!("::{}::{}\n", format!("{name} {}", properties.join(",")).trim_end(), data(message))
}

fn one_line(diagnostic: &Diagnostic, sources: &Sources, format: Format) -> String {
    let place = diagnostic.span.map(|span| {
        let (excerpt, range) = Excerpt::of(span, sources);
        match format {
            Format::Sjasmplus => format!("{}({}): ", excerpt.name, excerpt.line),
            _ => format!("{}:{}:{}: ", excerpt.name, excerpt.line, excerpt.text[..range.start].chars().count() + 1),
        }
    });
    // The id goes last, where editors' patterns take it for part of the text.
    let id = diagnostic.id.map(|id| format!(" [{id}]")).unwrap_or_default();
    format!("{}{}: {}{id}\n", place.unwrap_or_default(), severity(diagnostic), printable(diagnostic.message.as_bytes()))
}

fn severity(diagnostic: &Diagnostic) -> &'static str {
    if diagnostic.is_error() { "error" } else { "warning" }
}

fn write_full(text: &mut Vec<u8>, diagnostic: &Diagnostic, sources: &Sources, colours: bool) {
    let Some(span) = diagnostic.span else {
        let help = diagnostic.help.as_ref().map(|help| format!("  help: {help}\n"));
        return text.extend([one_line(diagnostic, sources, Format::Short), help.unwrap_or_default()].concat().bytes());
    };
    let colour = if diagnostic.is_error() { Color::Red } else { Color::Yellow };
    let kind = diagnostic.id.map_or(severity(diagnostic).into(), |id| format!("{}[{id}]", severity(diagnostic)));
    let notes = diagnostic.related.iter().chain(&diagnostic.expansion).map(|note| (note.span, &*note.text));
    let own = (!diagnostic.related.iter().any(|note| note.span == span)).then_some((span, "here"));
    let places: Vec<_> = own
        .into_iter()
        .chain(notes)
        .map(|(place, note)| (Excerpt::placed(place, sources), place == span, note))
        .collect();
    let mut report = Report::build(ReportKind::Custom(&kind, colour), Excerpt::placed(span, sources))
        .with_config(Config::new().with_index_type(IndexType::Char).with_color(colours))
        .with_message(printable(diagnostic.message.as_bytes()));
    for (order, (place, is_main, note)) in (0..).zip(&places) {
        let label = Label::new(place.clone()).with_message(printable(note.as_bytes())).with_order(order);
        report.add_label(label.with_color(if *is_main { colour } else { Color::Blue }));
    }
    report.with_helps(&diagnostic.help);
    let mut lines = Lines(places.into_iter().map(|((excerpt, _), ..)| (excerpt.source(), excerpt)).collect());
    let mut rendered = Vec::new();
    report.finish().write(&mut lines, &mut rendered).expect("every excerpt is in the cache");
    // ariadne pads lines with blanks, and colours a kind of one's own whatever it is told.
    let rendered = String::from_utf8_lossy(&rendered);
    let plain = |line: &str| line.find(&kind).map(|_| format!("{kind}: {}", printable(diagnostic.message.as_bytes())));
    for (index, line) in rendered.lines().enumerate() {
        text.extend(
            plain(line).filter(|_| index == 0 && !colours).as_deref().unwrap_or(line.trim_end()).bytes().chain([b'\n']),
        );
    }
}

/// One line of a file, which ariadne takes for a source of its own. It is thus never given more than it shows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Excerpt {
    name: String,
    line: u32,
    text: String,
}

impl Excerpt {
    /// Also gives the span's range in the excerpt's text.
    fn of(span: Span, sources: &Sources) -> (Self, Range<usize>) {
        let file = sources.file(span.file);
        let line = sources.origin(span).line;
        let bytes = file.line(line);
        let start = (span.start - file.line_start(line).unwrap_or(0)) as usize;
        let start = start.min(bytes.len());
        let end = (start + (span.end - span.start) as usize).min(bytes.len()).min(start + CONTEXT);
        let (from, to) = if bytes.len() > 2 * CONTEXT {
            (start.saturating_sub(CONTEXT), bytes.len().min(end + CONTEXT))
        } else {
            (0, bytes.len())
        };
        let [before, inside, after] = [from..start, start..end, end..to].map(|range| printable(&bytes[range]));
        let range = before.len()..before.len() + inside.len();
        let name = printable(file.path().to_string_lossy().as_bytes());
        (Self { name, line, text: [before, inside, after, " ".into()].concat() }, range)
    }

    /// The same, with the span's characters in [`Self::source`]. ariadne miscounts bytes in a second excerpt.
    fn placed(span: Span, sources: &Sources) -> (Self, Range<usize>) {
        let (excerpt, range) = Self::of(span, sources);
        let lines_before = excerpt.line as usize - 1;
        let [start, end] = [range.start, range.end].map(|at| lines_before + excerpt.text[..at].chars().count());
        (excerpt, start..end)
    }

    /// Empty lines stand for those before it, because the margin ignores ariadne's line offset.
    fn source(&self) -> ariadne::Source {
        ariadne::Source::from("\n".repeat(self.line as usize - 1) + &self.text)
    }
}

struct Lines(Vec<(ariadne::Source, Excerpt)>);

impl ariadne::Cache<Excerpt> for &mut Lines {
    type Storage = String;

    fn fetch(&mut self, excerpt: &Excerpt) -> Result<&ariadne::Source, impl fmt::Debug> {
        self.0.iter().find(|line| line.1 == *excerpt).map(|line| &line.0).ok_or(())
    }

    fn display<'e>(&self, excerpt: &'e Excerpt) -> Option<impl fmt::Display + 'e> {
        Some(&excerpt.name)
    }
}

/// Control characters in a source must not reach the terminal.
fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes)
        .replace(|letter: char| letter.is_control() && letter != '\t' || matches!(letter, '\u{2028}' | '\u{2029}'), " ")
}
