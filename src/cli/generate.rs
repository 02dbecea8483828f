//! `takt80 gen`: runs a generator and writes what it made.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use indicatif::ProgressBar;

use super::{Failure, output};
use crate::assemble::{Generation, Refusal, Surroundings};
use crate::generate::{self, Context, GenerateError, Generated, Progress, Request};
use crate::source::{Disk, normalised};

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
    let result = with_bar(|progress| generate::run(&arguments.request, &Context { progress, ..Context::new(&Disk) }));
    let generated = result.map_err(|error| match error {
        GenerateError::Options(message) => Failure::Usage(message),
        other => Failure::input(other),
    })?;

    if contents.contains(&Content::Data) && generated.data.is_empty() {
        return Err(Failure::Usage("this code depends on its address, so it can be written only as source".into()));
    }
    let main_files = outputs.iter().zip(contents).map(|(path, content)| (path.as_path(), content.of(&generated)));
    let side_files = generated.side_files.iter().map(|(path, bytes)| (path.as_path(), bytes.as_slice()));
    let files: Vec<_> = main_files.chain(side_files).collect();
    refuse_overwrites(&arguments.request.inputs(), &files)?;
    output::write_all(files)?;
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
    fn of(self, generated: &Generated) -> &[u8] {
        if self == Self::Source { generated.source.as_bytes() } else { &generated.data }
    }
}

fn content_for(path: &Path) -> Result<Content, Failure> {
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("asm" | "a80" | "z80" | "inc" | "s") => Ok(Content::Source),
        Some("bin" | "spr") => Ok(Content::Data),
        _ if path == Path::new("-") => Ok(Content::Source),
        _ => Err(Failure::Usage(format!(
            "cannot tell what to write to {}: name it .asm for source or .bin for bare data",
            path.display()
        ))),
    }
}

/// A contact sheet or a click track is easily given the name of the picture or the music that it was made from.
fn refuse_overwrites(inputs: &[&Path], files: &[(&Path, &[u8])]) -> Result<(), Failure> {
    let identity = |path: &Path| path.canonicalize().unwrap_or_else(|_| normalised(path));
    let mut taken: Vec<_> = inputs.iter().map(|input| identity(input)).collect();
    for (path, _) in files {
        let file = identity(path);
        if taken.contains(&file) {
            return Err(Failure::Usage(format!("writing {} would replace an input or another output", path.display())));
        }
        taken.push(file);
    }
    Ok(())
}
