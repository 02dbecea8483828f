//! `takt80 workflow`: a GitHub workflow that checks a game with the flags that were given here.
//!
//! Invariant: no file is replaced, and a name or a flag cannot become anything but a word of the command.

use std::path::{Component, Path};

use super::input::Input;
use super::replay::CommandLine;
use super::setup::SetupArgs;
use super::{Failure, output};
use crate::program::Family;
use crate::target::Target;

pub const PATH: &str = ".github/workflows/takt80.yml";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    setup: SetupArgs,
}

pub fn run(Arguments { input, setup }: &Arguments) -> Result<(), Failure> {
    let is_inside = input.path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    if !is_inside || input.path == Path::new("-") {
        return Err(Failure::Usage("run this in the top folder of the repository, and name INPUT from there".into()));
    }
    let path = Path::new(PATH);
    if path.symlink_metadata().is_ok() {
        return Err(Failure::input(format!("{PATH} already exists, so nothing was written")));
    }
    let loaded = input.load()?;
    input.needs_machine(&loaded)?;

    let mut line = CommandLine::new("check");
    input.spell(&mut line);
    line.option("--target", &input.source.target);
    let setup = setup.options();
    line.option("--keys", &setup.keys);
    line.start(&setup);
    line.option("--format", ["github"]);
    let line = line.to_string();
    // GitHub replaces its expressions before a shell sees the quotes.
    if line.contains("${{") || line.contains(|letter: char| letter.is_control() || "\u{2028}\u{2029}".contains(letter))
    {
        return Err(Failure::Usage("a workflow cannot hold a word with `${{` or a control character".into()));
    }
    let text = format!("{}      - run: |\n          {line}\n", first_steps(&loaded.target));
    let folder = path.parent().expect("the path has folders");
    std::fs::create_dir_all(folder)
        .map_err(|error| Failure::input(format!("cannot make {}: {error}", folder.display())))?;
    output::write_all([(path, text.as_bytes())])?;
    output::print(format!(
        "wrote {PATH}, which runs:\n  {line}\n\
         In GitHub, set the repository variables TAKT80_GIT and TAKT80_REV: the git address of takt80, and a commit.\n\
         If the game needs files that are not committed, add a step that makes them.\n"
    ))
}

/// They install takt80, and get the machine's ROMs from a project that may ship them.
pub fn first_steps(target: &Target) -> String {
    const INSTALL: &str = include_str!("new/workflow.yml");
    let fetch = match target.family {
        Family::Spectrum if target.rom.files.len() > 2 => {
            "sudo apt-get update && sudo apt-get install -y spectrum-roms && mkdir \"$RUNNER_TEMP/roms\""
        }
        Family::Spectrum | Family::Next => "pip install --target \"$RUNNER_TEMP/roms\" skoolkit==10.1",
        Family::Cpc => "git clone --depth 1 https://github.com/ColinPitrat/caprice32 \"$RUNNER_TEMP/roms\"",
        Family::Ondra => "git clone --depth 1 https://github.com/omikron88/jondra \"$RUNNER_TEMP/roms\"",
        Family::Bare => return INSTALL.into(),
    };
    let install = "takt80 roms --install \"$RUNNER_TEMP/roms\"";
    format!("{INSTALL}      - name: Get the ROMs\n        run: |\n          {fetch}\n          {install}\n")
}
