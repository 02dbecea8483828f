//! The command line: one file for each command.
//!
//! Invariant: this is the only code that prints or writes files.

pub mod cache;
mod generate;
pub mod image;
pub mod output;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::source::Diagnostic;

pub fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Gen(arguments) => generate::run(arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Reported) => ExitCode::FAILURE,
        Err(Failure::Input(diagnostic)) => {
            eprintln!("error: {}", diagnostic.message);
            ExitCode::FAILURE
        }
        Err(Failure::Usage(message)) => {
            eprintln!("error: {message}");
            ExitCode::from(2)
        }
    }
}

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Generate code or data from pictures and music
    Gen(generate::Arguments),
}

/// Why a command ends with a non-zero status.
pub enum Failure {
    /// The messages are already printed. Status 1.
    Reported,
    /// A fault in the input that has no place in a source. Status 1.
    Input(Box<Diagnostic>),
    /// A wrong command line. Status 2.
    Usage(String),
}

impl Failure {
    pub fn input(message: impl ToString) -> Self {
        Self::Input(Box::new(Diagnostic::error(message.to_string())))
    }
}
