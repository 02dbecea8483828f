//! Code and data generators, for `takt80 gen` and the GENERATE directive alike.
//!
//! Invariant: the result depends only on the [`Request`], the default target and the bytes read through
//! [`Context::files`], so it can be cached by those.

mod artwork;
mod beatmap;
mod canvas;
mod cutout;
mod data;
mod delay;
pub mod directive;
mod kept;
mod ldpush;
mod multicolour;
mod options;
mod rehearsal;
mod rotate;
mod routine;
mod screen;
mod sheet;
mod sprite;
mod stores;
mod text;
mod tiles;

use std::path::{Path, PathBuf};

use clap::Subcommand;

use crate::format::{extension, zx0};
use crate::source::Files;
use crate::target::Target;

pub fn run(request: &Request, context: &Context) -> Result<Generated, GenerateError> {
    let mut generated = match request {
        Request::Screen(options) => data::screen::generate(options, context),
        Request::Tiles(options) => tiles::generate(options, context),
        Request::Ldpush(options) => ldpush::generate(options, context),
        Request::Sprite(options) => sprite::generate(options, context),
        Request::Multicolour(options) => multicolour::generate(options, context),
        Request::Rotate(options) => rotate::generate(options, context),
        Request::Beatmap(options) => beatmap::generate(options, context),
    }?;
    for (path, bytes) in generated.side_files.iter_mut().filter(|file| is_packed_file(&file.0)) {
        *bytes = packed(bytes, path)?;
    }
    Ok(generated)
}

/// Whether what is written under this name is packed with ZX0.
pub fn is_packed_file(path: &Path) -> bool {
    extension(path) == "zx0"
}

/// Bytes for such a file.
pub fn packed(bytes: &[u8], path: &Path) -> Result<Vec<u8>, GenerateError> {
    let packed = zx0::pack(bytes, zx0::Direction::Forwards);
    packed.map_err(|error| GenerateError::Options(format!("{}: {error}", path.display())))
}

/// Whether `takt80 gen` or `takt80 disasm` wrote this source, as its first line tells.
pub fn is_generated(text: impl AsRef<[u8]>) -> bool {
    is_generator_output(text.as_ref()) || has_mark(text.as_ref(), crate::disassemble::MARK)
}

/// The same for `takt80 gen` alone. A disassembly is its user's to edit.
pub(crate) fn is_generator_output(text: &[u8]) -> bool {
    has_mark(text, text::MARK)
}

fn has_mark(text: &[u8], mark: &str) -> bool {
    let comment = text.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(text).strip_prefix(b"; ");
    comment.is_some_and(|comment| comment.starts_with(mark.as_bytes()))
}

/// A generator with its input and options.
#[derive(Clone, Debug, Subcommand)]
#[command(about = "Generate code or data from pictures and music")]
pub enum Request {
    /// Turn a picture into a screen's bytes and palette
    Screen(data::screen::Options),
    /// Turn pictures or Tiled maps into tiles, maps and metatiles, or a font
    Tiles(Box<tiles::Options>),
    /// Draw a picture with the fastest ld/push code, or make a buffer of such code that scrolls
    Ldpush(Box<ldpush::Options>),
    /// Turn sprites into data, or compile them into code or into uploads of the CPC Plus's hardware sprites
    Sprite(Box<sprite::Options>),
    /// Make a kernel that changes the Spectrum's attributes as the beam passes
    Multicolour(multicolour::Options),
    /// Turn a sprite, or each cell of a sheet, into pre-rotated patterns
    Rotate(rotate::Options),
    /// Turn music into a table of the frames on which the kick drum sounds
    Beatmap(beatmap::Options),
}

impl Request {
    /// The files that the options name. A Tiled map names more.
    pub fn inputs(&self) -> Vec<&Path> {
        match self {
            Self::Screen(options) => options.inputs(),
            Self::Tiles(options) => options.inputs(),
            Self::Ldpush(options) => options.inputs(),
            Self::Multicolour(options) => options.inputs(),
            Self::Sprite(options) => options.inputs(),
            Self::Rotate(options) => options.inputs(),
            Self::Beatmap(options) => options.input.as_deref().into_iter().collect(),
        }
    }

    /// Asks for code that runs at any address, where the generator can make it.
    pub fn prefer_relocatable(&mut self) {
        if let Self::Ldpush(options) = self {
            options.relocatable = true;
        }
    }

    /// The label of what is made.
    pub fn name(&self) -> &str {
        match self {
            Self::Screen(options) => &options.name,
            Self::Tiles(options) => &options.name,
            Self::Ldpush(options) => &options.name,
            Self::Multicolour(options) => &options.name,
            Self::Sprite(options) => &options.name,
            Self::Rotate(options) => &options.name,
            Self::Beatmap(options) => &options.name,
        }
    }
}

/// Told the steps done and the steps in all, during long work.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// The progress of one of several like parts of the work, which run in turn.
fn part_of(progress: Progress, part: usize, parts: usize) -> impl Fn(u64, u64) + Sync {
    const STEPS: u64 = 1000;
    move |done, total| progress(STEPS * part as u64 + STEPS * done / total.max(1), STEPS * parts as u64)
}

/// What a generator may use beside its options.
pub struct Context<'a> {
    pub files: &'a dyn Files,
    /// The target to assume when the options name none.
    pub target: Option<&'a Target>,
    pub progress: Progress<'a>,
}

impl<'a> Context<'a> {
    /// A context with no default target that reports no progress.
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, target: None, progress: &|_, _| {} }
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, GenerateError> {
        self.files.read(path).map_err(|cause| GenerateError::Read { path: path.to_owned(), cause })
    }

    /// Reads a file, and blames it for what `decode` refuses.
    fn read_as<T>(&self, path: &Path, decode: impl FnOnce(Vec<u8>) -> Result<T, String>) -> Result<T, GenerateError> {
        decode(self.read(path)?).map_err(|problem| GenerateError::input(path, problem))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Generated {
    /// Assembly source, which sjasmplus accepts too.
    pub source: String,
    /// The bare data, for INCBIN. Empty for code that must be assembled at its address.
    pub data: Vec<u8>,
    /// The length of each piece of the data, if it is to be written as several files.
    pub pieces: Vec<usize>,
    /// Whether each piece is packed already.
    pub is_packed: bool,
    /// Pictures, sounds and tables that the options asked for.
    pub side_files: Vec<(PathBuf, Vec<u8>)>,
    /// What was made, in lines for the user.
    pub report: String,
}

impl Generated {
    /// Routines, under a header that repeats the report. `data` is empty unless they run at any address.
    fn code(kind: &str, input: &Path, report: &[String], code: &text::SourceText, data: Vec<u8>) -> Self {
        let mut source = text::SourceText::new(kind, input);
        for line in report {
            source.comment(line);
        }
        source
            .comment("Call each routine with interrupts off. Times are for code in uncontended memory, with the RET.");
        source.append_shielded(code);
        Self { source: source.finish(), data, report: report.join("\n") + "\n", ..Self::default() }
    }

    /// Makes the data what the source assembles to at this address, and reports where `name` then is.
    pub fn assemble_at(&mut self, address: u16, name: &str) -> Result<(), GenerateError> {
        // Generated code has only the Z80's own instructions.
        let assembly = rehearsal::assemble_at(address.into(), &self.source, &Target::bare());
        if let Some(error) = assembly.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
            return Err(GenerateError::Options(format!("it does not assemble at ${address:04X}: {}", error.message)));
        }
        if let Some(symbol) = assembly.program.symbol(name) {
            self.report += &format!("{name} is at ${:04X}.\n", symbol.value);
        }
        self.data = assembly.stream.bytes;
        self.pieces.clear();
        self.is_packed = false;
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum GenerateError {
    /// The options are wrong whatever the input holds.
    #[error("{0}")]
    Options(String),
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: std::io::Error },
    /// The input is damaged, or cannot give what was asked for.
    #[error("{}: {problem}", path.display())]
    Input { path: PathBuf, problem: String },
}

impl GenerateError {
    fn input(path: &Path, problem: impl ToString) -> Self {
        Self::Input { path: path.to_owned(), problem: problem.to_string() }
    }
}
