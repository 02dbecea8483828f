//! The command line: one file for each command.
//!
//! Invariant: this is the only code that prints or writes files.

mod build;
mod cache;
mod check;
mod disasm;
mod generate;
mod host;
mod image;
mod input;
mod inquest;
mod lsp;
mod new;
mod output;
mod play;
mod profile;
mod progress;
mod replay;
mod report;
mod roms;
mod run;
mod setup;
mod sjasmplus;
mod source;
mod suggest;
mod targets;
mod time;
mod trace;
mod watch;
mod workflow;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

// For the fuzzer.
pub use crate::play::Request as PlayerRequest;
pub use check::Baseline;
pub use report::plain as plain_report;

use crate::project;
use crate::source::{Diagnostic, Sources};

pub fn main() -> ExitCode {
    let arguments = sjasmplus::arguments();
    if arguments.iter().any(|argument| argument == "--help=warnings") {
        return output::print(sjasmplus::warnings_help()).map_or_else(Failure::report, |()| ExitCode::SUCCESS);
    }
    let result = match Cli::parse_from(arguments).command {
        Command::Build(arguments) => build::run(&arguments),
        Command::Check(arguments) => check::run(arguments),
        Command::Suggest(arguments) => suggest::run(&arguments),
        Command::Time(arguments) => time::run(arguments),
        Command::Profile(arguments) => profile::run(arguments),
        Command::Run(arguments) => run::run(arguments),
        Command::Play(arguments) => play::run(arguments),
        Command::Gen(arguments) => generate::run(arguments),
        Command::New(arguments) => new::run(&arguments),
        Command::Workflow(arguments) => workflow::run(&arguments),
        Command::Targets(arguments) => targets::run(arguments),
        Command::Roms(arguments) => roms::run(&arguments),
        Command::Disasm(arguments) => disasm::run(&arguments),
        Command::Lsp(arguments) => lsp::run(arguments),
        Command::Completions { shell } => completions(shell),
    };
    result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_PKG_NAME"), &mut script);
    output::print(script)
}

#[derive(Parser)]
#[command(version, about, args_override_self = true)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

// Building every command's flags would take a quarter of a short build's time.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Assemble, and write what the source saves and each image that -o names
    Build(build::Arguments),
    /// Verify the `;@` contracts: time budgets, dropped frames and the beam
    #[command(after_help = "Example:\n  takt80 check game.asm --keys play.keys --frames 500")]
    Check(check::Arguments),
    /// Find a game's main loop, and the budget that it keeps today
    #[command(after_help = "Example:\n  takt80 suggest game.asm --write")]
    Suggest(suggest::Arguments),
    /// Tell the least and most time that a routine takes, and its longest path
    #[command(after_help = "Example:\n  takt80 time game.asm draw_sprite --target zx48")]
    Time(time::Arguments),
    /// Show where the frame goes: by routine, by line, and against the beam
    #[command(after_help = "Example:\n  takt80 profile game.asm --frames 500 --html frame.html")]
    Profile(profile::Arguments),
    /// Simulate a program, and save its picture, sound or memory
    #[command(after_help = "Example:\n  takt80 run game.asm --frames 100 --png screen.png")]
    Run(run::Arguments),
    /// Play in the browser, with sound and the budget in view
    #[command(after_help = "Examples:\n  takt80 play game.asm --record play.keys\n  takt80 play game.asm --failure")]
    Play(play::Arguments),
    /// Generate code or data from pictures and music
    #[command(
        after_help = "Examples:\n  takt80 gen ldpush title.scr --name title -o title.asm\n  takt80 gen rotate ship.png --steps 32 --format next8 -o ship.asm\n  takt80 gen beatmap tune.pt3 -o beats.asm"
    )]
    Gen(generate::Arguments),
    /// Start a project: a small program with a frame contract, a CI workflow and editor settings
    #[command(after_help = "Examples:\n  takt80 new game --target next:mhz=14\n  takt80 new game --macros")]
    New(new::Arguments),
    /// Write a GitHub workflow that checks a game which you already have
    #[command(after_help = "Example, in the top folder of the repository:\n  takt80 workflow src/game.asm -I lib")]
    Workflow(workflow::Arguments),
    /// List the machines, with their frames and usable T-states
    #[command(after_help = "Example:\n  takt80 targets zx48 next:mhz=14")]
    Targets(targets::Arguments),
    /// Find the machines' ROMs on this computer, and tell how to get the rest
    #[command(after_help = "Examples:\n  takt80 roms --install\n  takt80 roms --install ~/Downloads")]
    Roms(roms::Arguments),
    /// Turn an image back into source, with labels and costs
    Disasm(disasm::Arguments),
    /// Serve an editor, over the Language Server Protocol
    Lsp(lsp::Arguments),
    /// Print the script that completes takt80's commands in a shell
    #[command(after_help = "Example:\n  source <(takt80 completions bash)")]
    Completions { shell: clap_complete::Shell },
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

impl From<project::Error> for Failure {
    fn from(error: project::Error) -> Self {
        match error {
            project::Error::Input(diagnostic) => Self::Input(diagnostic),
            project::Error::Option(message) => Self::Usage(message),
            project::Error::Assembly { .. } | project::Error::Cancelled => Self::input(error),
        }
    }
}

impl Failure {
    fn input(message: impl ToString) -> Self {
        Self::Input(Box::new(Diagnostic::error(message.to_string())))
    }

    /// Prints it, and gives the exit status.
    fn report(self) -> ExitCode {
        match self {
            Self::Reported => {}
            Self::Input(diagnostic) => report::MessageArgs::default().print([&*diagnostic], &Sources::default()),
            Self::Usage(message) => {
                eprintln!("error: {message}");
                return ExitCode::from(2);
            }
        }
        ExitCode::FAILURE
    }
}
