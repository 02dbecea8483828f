//! The generators as the GENERATE directive runs them: numbers may be expressions, and results are cached.
//!
//! Invariant: the key covers all that a result depends on, so a refusal can be kept as well as a success.

use std::any::TypeId;
use std::path::{Path, PathBuf};

use clap::{Arg, Command, CommandFactory, Parser};

use super::{Context, GenerateError, Generated, Progress, Request, tiles};
use crate::assemble::{Generation, Refusal, Surroundings};
use crate::cache::Key;
use crate::source::MemoryFiles;

/// `build_id` tells one build of takt80 from another of the same version.
pub fn run(
    words: &[String],
    surroundings: &mut dyn Surroundings,
    build_id: &str,
    progress: Progress,
) -> Result<Generation, Refusal> {
    let words = with_numbers(words, surroundings)?;
    let request = Request::parse_words(&words).map_err(|error| Refusal::Message(error.to_string()))?;
    let target = surroundings.target();
    let settings = format!("generate {} {build_id} {words:?} {target:?}", env!("CARGO_PKG_VERSION"));
    let mut key = Key::of(&[settings.as_bytes()]);
    let mut files = MemoryFiles::default();
    let mut paths: Vec<_> = request.inputs().into_iter().map(Path::to_owned).collect();
    let mut done = 0;
    while let Some(path) = paths.get(done).cloned() {
        let bytes = surroundings.read(&path)?;
        for named in tiles::files_named_by(&path, &bytes) {
            if !paths.contains(&named) {
                paths.push(named);
            }
        }
        key = Key::of(&[&key.0, &bytes]);
        files = files.with(path, bytes);
        done += 1;
    }

    let known = surroundings.cache().get(&key).and_then(|stored| serde_json::from_slice(&stored).ok());
    let result: Result<Generated, String> = known.unwrap_or_else(|| {
        let context = Context { files: &files, target: target.as_ref(), progress };
        let result = super::run(&request, &context).map_err(|error| error.to_string());
        if let Ok(stored) = serde_json::to_vec(&result) {
            surroundings.cache().put(&key, &stored);
        }
        result
    });
    let Generated { source, side_files, report, .. } = result.map_err(Refusal::Message)?;
    Ok(Generation { name: request.name().to_owned(), source, side_files, report })
}

#[derive(Parser)]
#[command(name = "GENERATE", no_binary_name = true, arg_required_else_help = false)]
#[command(disable_help_flag = true, disable_help_subcommand = true)]
struct Directive {
    #[command(subcommand)]
    request: Request,
}

impl Request {
    /// Reads `KIND INPUT OPTIONS`, already split into words.
    pub fn parse_words(words: &[String]) -> Result<Self, GenerateError> {
        Directive::try_parse_from(words).map(|directive| directive.request).map_err(|error| {
            let message = error.to_string();
            let cause = message.split("\n\nUsage:").next().unwrap_or_default().trim_start_matches("error: ");
            GenerateError::Options(cause.split_whitespace().collect::<Vec<_>>().join(" "))
        })
    }
}

/// The words with the kind in lower case, and with a value in place of each expression.
fn with_numbers(words: &[String], surroundings: &mut dyn Surroundings) -> Result<Vec<String>, Refusal> {
    let mut result: Vec<_> = words.iter().take(1).map(|kind| kind.to_ascii_lowercase()).collect();
    let directive = Directive::command();
    let Some(kind) = result.first().and_then(|kind| directive.find_subcommand(kind)) else { return Ok(words.to_vec()) };
    let mut rest = words[1..].iter();
    while let Some(word) = rest.next() {
        let (flag, joined) = word.split_once('=').map_or((&**word, None), |(flag, value)| (flag, Some(value)));
        let option =
            flag.strip_prefix("--").and_then(|long| kind.get_arguments().find(|it| it.get_long() == Some(long)));
        let option = option.filter(|option| is_numeric(option));
        match option.and_then(|option| Some((option, joined.or_else(|| rest.next().map(|value| &**value))?))) {
            Some((option, value)) if accepts(option, value) => result.push(format!("{flag}={value}")),
            Some((_, value)) => result.push(format!("{flag}={}", evaluate_parts(value, surroundings)?)),
            None => result.push(word.clone()),
        }
    }
    Ok(result)
}

fn is_numeric(option: &Arg) -> bool {
    let parsed = option.get_value_parser().type_id();
    let is_text = parsed == TypeId::of::<String>() || parsed == TypeId::of::<PathBuf>();
    option.get_action().takes_values() && !is_text && option.get_possible_values().is_empty()
}

fn accepts(option: &Arg, value: &str) -> bool {
    let alone =
        Arg::new("value").value_parser(option.get_value_parser().clone()).value_delimiter(option.get_value_delimiter());
    Command::new("option").no_binary_name(true).arg(alone).try_get_matches_from(["--", value]).is_ok()
}

/// Evaluates what lies between the commas of a list, or on each side of the `x` in `(W)x(H)` or `16x16`.
fn evaluate_parts(value: &str, surroundings: &mut dyn Surroundings) -> Result<String, Refusal> {
    let mut result = String::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, letter) in value.char_indices().chain([(value.len(), ',')]) {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        let part = &value[start..at];
        let ends_factor = part.ends_with(')') || part.parse::<u32>().is_ok_and(|number| number > 0);
        if at == value.len() || depth == 0 && (matches!(letter, ',' | ':') || letter == 'x' && ends_factor) {
            result += &match part.parse::<f64>() {
                Ok(_) => part.to_owned(),
                Err(_) => surroundings.evaluate(part)?.to_string(),
            };
            result.push(letter);
            start = at + 1;
        }
    }
    result.pop();
    Ok(result)
}
