//! The command line: one file for each command.
//!
//! Invariant: this is the only code that prints or writes files.

mod build;
pub mod cache;
mod check;
mod generate;
mod host;
pub mod image;
pub mod input;
pub mod output;
mod report;
mod run;
pub mod setup;
mod sjasmplus;
mod source;
mod targets;
mod time;
mod trace;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::source::{Diagnostic, Sources};

pub fn main() -> ExitCode {
    let arguments = sjasmplus::arguments();
    if arguments.iter().any(|argument| argument == "--help=warnings") {
        print!("{}", sjasmplus::warnings_help());
        return ExitCode::SUCCESS;
    }
    let result = match Cli::parse_from(arguments).command {
        Command::Build(arguments) => build::run(&arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Time(arguments) => time::run(arguments),
        Command::Run(arguments) => run::run(arguments),
        Command::Gen(arguments) => generate::run(arguments),
        Command::Targets(arguments) => targets::run(arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Reported) => ExitCode::FAILURE,
        Err(Failure::Input(diagnostic)) => {
            report::MessageArgs::default().print([&*diagnostic], &Sources::default());
            ExitCode::FAILURE
        }
        Err(Failure::Usage(message)) => {
            eprintln!("error: {message}");
            ExitCode::from(2)
        }
    }
}

#[derive(Parser)]
#[command(version, about, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Assemble, and write what the source saves and each image that -o names
    Build(build::Arguments),
    /// Verify the `;@` contracts: time budgets, dropped frames and the beam
    Check(check::Arguments),
    /// Tell the least and most time that a routine takes, and its longest path
    Time(time::Arguments),
    /// Simulate a program, and save its picture or memory
    Run(run::Arguments),
    /// Generate code or data from pictures and music
    Gen(generate::Arguments),
    /// List the machines, with their frames and usable T-states
    Targets(targets::Arguments),
}

/// Why a command ends with a non-zero status.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The messages are already printed. Status 1.
    #[error("see above")]
    Reported,
    /// A fault in the input that has no place in a source. Status 1.
    #[error("{}", .0.message)]
    Input(Box<Diagnostic>),
    /// A wrong command line. Status 2.
    #[error("{0}")]
    Usage(String),
}

impl Failure {
    pub fn input(message: impl ToString) -> Self {
        Self::Input(Box::new(Diagnostic::error(message.to_string())))
    }
}
