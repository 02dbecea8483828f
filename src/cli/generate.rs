//! `takt80 gen`: runs a generator and writes what it made.

use std::path::{Path, PathBuf};

use super::output::disk::RecordedDisk;
use super::output::{Output, Writer, has_source_extension};
use super::{Failure, output, progress};
use crate::assemble::{Generation, Refusal, Surroundings};
use crate::generate::{self, Context, GenerateError, Generated, Request};

const DATA_EXTENSIONS: [&str; 16] =
    ["bin", "dat", "raw", "zx0", "spr", "til", "chr", "ch8", "fnt", "scr", "mlt", "ifl", "shc", "shr", "slr", "sl2"];

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    request: Request,
    /// Where to write: source to .asm, .a80, .z80, .inc, .s or `-`, bare data to .bin, .scr and the like, and
    /// packed data to .zx0 [default: -]
    #[arg(short, long, global = true, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// For bare or packed data, assemble all that the source holds at this address
    #[arg(long, global = true, value_name = "ADDRESS", value_parser = address)]
    assemble_at: Option<u16>,
}

pub fn run(mut arguments: Arguments) -> Result<(), Failure> {
    let outputs = if arguments.output.is_empty() { vec![PathBuf::from("-")] } else { arguments.output };
    let contents: Vec<_> = outputs.iter().map(|path| content_for(path)).collect::<Result<_, _>>()?;

    if contents.contains(&Content::Data) && arguments.assemble_at.is_none() {
        arguments.request.prefer_relocatable();
    }
    let result = progress::show("generating", |progress| {
        generate::run(&arguments.request, &Context { progress, ..Context::new(&RecordedDisk) })
    });
    let mut generated = result.map_err(failure)?;
    if let Some(address) = arguments.assemble_at {
        generated.assemble_at(address, arguments.request.name()).map_err(failure)?;
    }

    let mut sources = Vec::new();
    let mut data = Vec::new();
    for (path, content) in outputs.iter().zip(contents) {
        match content {
            Content::Source => sources.push(Output::new(Writer::Generator, path, generated.source.as_bytes())),
            Content::Data => data.extend(data_files(path, &generated).map_err(failure)?),
        }
    }
    let main_files =
        sources.into_iter().chain(data.iter().map(|(path, bytes)| Output::new(Writer::Flag("-o"), path, bytes)));
    let side_files =
        generated.side_files.iter().map(|(path, bytes)| Output::new(Writer::Flag("an option"), path, bytes));
    output::write(&main_files.chain(side_files).collect::<Vec<_>>())?;
    eprint!("{}", generated.report);
    Ok(())
}

fn address(text: &str) -> Result<u16, String> {
    crate::syntax::number(text).and_then(|value| value.try_into().ok()).ok_or("an address is from 0 to $FFFF".into())
}

fn failure(error: GenerateError) -> Failure {
    match error {
        GenerateError::Options(message) => Failure::Usage(message),
        other => Failure::input(other),
    }
}

/// One file, or one for each piece, with its number after the stem.
fn data_files(path: &Path, generated: &Generated) -> Result<Vec<(PathBuf, Vec<u8>)>, GenerateError> {
    if generated.data.is_empty() {
        let problem = "this code depends on its address, so write it as source, or give --assemble-at";
        return Err(GenerateError::Options(problem.into()));
    }
    let stored = |bytes: &[u8]| match generate::is_packed_file(path) && !generated.is_packed {
        true => generate::packed(bytes, path),
        false => Ok(bytes.to_vec()),
    };
    if generated.pieces.is_empty() {
        return Ok(vec![(path.to_owned(), stored(&generated.data)?)]);
    }
    let mut files = Vec::new();
    let mut start = 0;
    for (number, length) in generated.pieces.iter().enumerate() {
        let mut name = path.file_stem().unwrap_or_default().to_owned();
        name.push(format!("_{number}."));
        name.push(path.extension().unwrap_or_default());
        files.push((path.with_file_name(name), stored(&generated.data[start..start + length])?));
        start += length;
    }
    Ok(files)
}

/// GENERATE, with a progress bar.
pub fn directive(words: &[String], surroundings: &mut dyn Surroundings) -> Result<Generation, Refusal> {
    progress::show("generating", |progress| crate::project::generate(words, surroundings, progress))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Content {
    Source,
    Data,
}

fn content_for(path: &Path) -> Result<Content, Failure> {
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some(extension) if DATA_EXTENSIONS.contains(&extension) => Ok(Content::Data),
        _ if has_source_extension(path) || path == Path::new("-") => Ok(Content::Source),
        _ => Err(Failure::Usage(format!(
            "cannot tell what to write to {}: name it .asm for source, .bin for bare data or .zx0 for packed data",
            path.display()
        ))),
    }
}
