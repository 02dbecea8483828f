//! `takt80 lsp`

use std::path::PathBuf;

use clap::Args;

use super::Failure;
use super::source::SourceArgs;

#[derive(Args, Debug)]
#[command(after_help = "Example:\n  takt80 lsp src/main.asm --dialect sjasmplus -I lib")]
pub struct Arguments {
    /// The projects' main sources [default: found by following INCLUDE lines back from each open file]
    #[arg(value_name = "SOURCE")]
    mains: Vec<PathBuf>,

    #[command(flatten)]
    source: SourceArgs,

    // Some editors always pass it.
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn run(arguments: Arguments) -> Result<(), Failure> {
    crate::lsp::run(&arguments.mains, arguments.source.options()?).map_err(Failure::input)
}
