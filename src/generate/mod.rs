//! Code and data generators, for `takt80 gen` and the GENERATE directive alike.
//!
//! Invariant: the result depends only on the [`Request`], the default target and the bytes read through
//! [`Context::files`], so it can be cached by those.

pub mod beatmap;
mod canvas;
mod options;
mod picture;
pub mod rotate;
mod text;

use std::path::{Path, PathBuf};

use clap::{Parser, Subcommand};

use crate::source::Files;

pub fn run(request: &Request, context: &Context) -> Result<Generated, GenerateError> {
    match request {
        Request::Rotate(options) => rotate::generate(options, context),
        Request::Beatmap(options) => beatmap::generate(options, context),
    }
}

/// A generator with its input and options.
#[derive(Clone, Debug, Subcommand)]
pub enum Request {
    /// Turn a sprite, or each cell of a sheet, into pre-rotated patterns
    Rotate(rotate::Options),
    /// Turn music into a table of the frames on which the kick drum sounds
    Beatmap(beatmap::Options),
}

impl Request {
    /// Reads `KIND INPUT OPTIONS`, already split into words.
    pub fn parse_words(words: &[String]) -> Result<Self, GenerateError> {
        #[derive(Parser)]
        #[command(name = "GENERATE", no_binary_name = true, arg_required_else_help = false)]
        #[command(disable_help_flag = true, disable_help_subcommand = true)]
        struct Directive {
            #[command(subcommand)]
            request: Request,
        }

        Directive::try_parse_from(words).map(|directive| directive.request).map_err(|error| {
            GenerateError::Options(error.to_string().trim_start_matches("error: ").trim_end().to_owned())
        })
    }

    /// The file that the result is made from; empty if the options alone describe it.
    pub fn input(&self) -> &Path {
        match self {
            Self::Rotate(options) => &options.input,
            Self::Beatmap(options) => options.input.as_deref().unwrap_or(Path::new("")),
        }
    }
}

/// What a generator may use beside its options.
pub struct Context<'a> {
    pub files: &'a dyn Files,
    /// The target to assume when the options name none.
    pub target: Option<&'a str>,
    /// Told the steps done and the steps in all, during long work.
    pub progress: &'a (dyn Fn(u64, u64) + Sync),
}

impl<'a> Context<'a> {
    /// A context with no default target that reports no progress.
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, target: None, progress: &|_, _| {} }
    }

    fn read(&self, path: &Path) -> Result<Vec<u8>, GenerateError> {
        self.files.read(path).map_err(|cause| GenerateError::Read { path: path.to_owned(), cause })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Generated {
    /// Assembly source, which sjasmplus accepts too.
    pub source: String,
    /// The bare data, for INCBIN.
    pub data: Vec<u8>,
    /// Pictures, sounds and tables that the options asked for.
    pub side_files: Vec<(PathBuf, Vec<u8>)>,
    /// What was made, in lines for the user.
    pub report: String,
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
