//! `takt80 gen`: runs a generator and writes what it made.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use indicatif::ProgressBar;

use super::output::disk::RecordedDisk;
use super::output::{Output, Writer, has_source_extension};
use super::{Failure, output};
use crate::assemble::{Generation, Refusal, Surroundings};
use crate::generate::{self, Context, GenerateError, Generated, Progress, Request};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    request: Request,
    /// Where to write: source to .asm, .a80, .z80, .inc, .s or `-`, bare data to .bin or .spr [default: -]
    #[arg(short, long, global = true, value_name = "FILE")]
    output: Vec<PathBuf>,
}

pub fn run(mut arguments: Arguments) -> Result<(), Failure> {
    let outputs = if arguments.output.is_empty() { vec![PathBuf::from("-")] } else { arguments.output };
    let contents: Vec<_> = outputs.iter().map(|path| content_for(path)).collect::<Result<_, _>>()?;

    if contents.contains(&Content::Data) {
        arguments.request.prefer_relocatable();
    }
    let result =
        with_bar(|progress| generate::run(&arguments.request, &Context { progress, ..Context::new(&RecordedDisk) }));
    let generated = result.map_err(|error| match error {
        GenerateError::Options(message) => Failure::Usage(message),
        other => Failure::input(other),
    })?;

    if contents.contains(&Content::Data) && generated.data.is_empty() {
        return Err(Failure::Usage("this code depends on its address, so it can be written only as source".into()));
    }
    let main_files = outputs.iter().zip(contents).map(|(path, content)| content.output(path, &generated));
    let side_files =
        generated.side_files.iter().map(|(path, bytes)| Output::new(Writer::Flag("an option"), path, bytes));
    output::write(&main_files.chain(side_files).collect::<Vec<_>>())?;
    eprint!("{}", generated.report);
    Ok(())
}

/// GENERATE, with a progress bar.
pub fn directive(words: &[String], surroundings: &mut dyn Surroundings) -> Result<Generation, Refusal> {
    with_bar(|progress| crate::project::generate(words, surroundings, progress))
}

/// The bar appears with the first report of progress, and only on a terminal.
fn with_bar<T>(work: impl FnOnce(Progress) -> T) -> T {
    let bar = OnceLock::new();
    let result = work(&|done, total| bar.get_or_init(|| ProgressBar::new(total)).set_position(done));
    bar.get().map(ProgressBar::finish_and_clear);
    result
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Source,
    Data,
}

impl Content {
    fn output<'a>(self, path: &'a Path, generated: &'a Generated) -> Output<'a> {
        match self {
            Self::Source => Output::new(Writer::Generator, path, generated.source.as_bytes()),
            Self::Data => Output::new(Writer::Flag("-o"), path, &generated.data),
        }
    }
}

fn content_for(path: &Path) -> Result<Content, Failure> {
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("bin" | "spr") => Ok(Content::Data),
        _ if has_source_extension(path) || path == Path::new("-") => Ok(Content::Source),
        _ => Err(Failure::Usage(format!(
            "cannot tell what to write to {}: name it .asm for source or .bin for bare data",
            path.display()
        ))),
    }
}
