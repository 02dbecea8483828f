//! The flags that every command with a source takes, and assembling by them.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::Failure;
use super::host::System;
use super::report::MessageArgs;
use super::watch::WatchedDisk;
use crate::assemble::{self, Assembly, Header, Options, Source, Warning};
use crate::source::Files;
use crate::syntax::{Dialect, Fakes, InstructionSet, Syntax};
use crate::target::Target;

#[derive(Args, Debug)]
#[command(next_help_heading = "Source")]
pub struct SourceArgs {
    /// The machine, such as zx48 or next:mhz=28, or a target file [default: by `;@ target`, else by DEVICE]
    #[arg(long)]
    pub target: Option<String>,

    /// [default: by `;@ dialect`, else takt80]
    #[arg(long)]
    dialect: Option<Dialect>,

    /// Define NAME, as DEFINE does
    #[arg(short = 'D', long = "define", value_name = "NAME[=TEXT]", allow_hyphen_values = true)]
    defines: Vec<String>,

    /// Search this folder for included files, before those named earlier; `--inc` alone empties the list
    #[arg(short = 'I', short_alias = 'i', long = "inc", value_name = "FOLDER")]
    include_paths: Vec<OsString>,

    /// Where the program starts [default: by a SAVE directive, END, the label `start`, or the first byte]
    #[arg(long, value_name = "ADDR")]
    pub entry: Option<String>,

    /// Let SHELLEXEC and Lua start programs and load native code
    #[arg(long)]
    allow_shell: bool,

    /// Switch a warning on, or off with no-ID; `--help=warnings` lists them
    #[arg(short = 'W', value_name = "ID", value_parser = warning_switch)]
    warnings: Vec<String>,

    /// a: `,,` between instructions; b, B: round, square brackets mean memory; f, F: warn of, refuse fake
    /// instructions; i: any letter case; M: `m` is (hl); s: substitute whole words only; w: warnings are errors
    #[arg(long, value_name = "LETTERS", value_parser = syntax_letters)]
    syntax: Vec<String>,

    /// Accept the Next's instructions; with =cspect, that emulator's too
    #[arg(long, value_name = "KIND", num_args = 0..=1, require_equals = true, default_missing_value = "z80n")]
    zxnext: Option<NextKind>,

    /// Accept only the instructions that an Intel 8080 has
    #[arg(long, conflicts_with = "zxnext")]
    i8080: bool,

    #[arg(long, hide = true)]
    lr35902: bool,

    /// Refuse fake instructions
    #[arg(long)]
    nofakes: bool,

    /// `pop bc,de` pops DE first
    #[arg(long)]
    reversepop: bool,

    /// Accept every directive in the first column
    #[arg(long)]
    dirbol: bool,

    /// Convert text from Windows-1251 to code page 866
    #[arg(long)]
    dos866: bool,

    /// Without a DEVICE, let addresses pass $FFFF
    #[arg(long)]
    longptr: bool,

    /// Put this before the name of each file that the source saves
    #[arg(long, value_name = "PREFIX", default_value = "", hide_default_value = true)]
    outprefix: String,

    /// How long one Lua block may run
    #[arg(long, value_name = "N", default_value_t = Options::default().lua_time_limit.as_secs() as u32)]
    lua_seconds: u32,

    #[command(flatten)]
    pub messages: MessageArgs,

    #[arg(skip)]
    pub disk: Arc<WatchedDisk>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum NextKind {
    Z80n,
    Cspect,
}

impl SourceArgs {
    /// The targets that `--target` names, or else the source's header. A file there is relative to the source.
    pub fn targets(&self, header: &Header, source: &Path) -> Result<Vec<Target>, Failure> {
        if let Some(spec) = &self.target {
            let failure =
                |error| if spec.contains(".toml") { Failure::input(error) } else { Failure::Usage(format!("{error}")) };
            return Ok(vec![Target::load(spec, &*self.disk).map_err(failure)?]);
        }
        let load = |spec: &String| {
            let beside = source.with_file_name(spec).to_string_lossy().into_owned();
            let target = Target::load(if spec.contains(".toml") { &beside } else { spec }, &*self.disk);
            target.map_err(|error| Failure::input(format!("{}: `;@ target`: {error}", source.display())))
        };
        header.targets.iter().map(load).collect()
    }

    pub fn options(&self, header: &Header, target: Option<&Target>) -> Result<Options, Failure> {
        if self.lr35902 {
            return Err(Failure::Usage("takt80 does not assemble for the Game Boy's CPU (--lr35902)".into()));
        }
        let misspelt = |name| Failure::input(format!("`;@ dialect {name}`: the dialects are takt80 and sjasmplus"));
        let dialect = self.dialect.or(header.dialect.clone().transpose().map_err(misspelt)?);
        let mut syntax = Syntax {
            dialect: dialect.unwrap_or_default(),
            instructions: match self.zxnext {
                _ if self.i8080 => InstructionSet::I8080,
                Some(NextKind::Cspect) => InstructionSet::CSpect,
                Some(NextKind::Z80n) => InstructionSet::Z80N,
                None if target.is_some_and(Target::is_z80n) => InstructionSet::Z80N,
                None => InstructionSet::Z80,
            },
            fakes: if self.nofakes { Fakes::Refused } else { Fakes::Allowed },
            reverse_pop: self.reversepop,
            directives_in_column_0: self.dirbol,
            to_cp866: self.dos866,
            ..Syntax::default()
        };
        syntax.apply_letters(&self.syntax.concat()).expect("the letters have been checked");
        let mut include_paths = vec![PathBuf::new()];
        for path in &self.include_paths {
            if path.is_empty() { include_paths.clear() } else { include_paths.insert(0, path.into()) }
        }
        let define = |text: &String| {
            text.split_once('=').map_or((text.clone(), String::new()), |(name, text)| (name.into(), text.into()))
        };
        Ok(Options {
            syntax,
            dialect_is_chosen: dialect.is_some(),
            defines: self.defines.iter().map(define).collect(),
            include_paths,
            target: target.cloned(),
            entry: self.entry.clone(),
            output_prefix: self.outprefix.clone(),
            long_addresses: self.longptr,
            warnings: self.warnings.clone(),
            lua_time_limit: Duration::from_secs(self.lua_seconds.into()),
            ..Options::default()
        })
    }

    /// The host undoes what it had to write for other programs, unless it is told to keep that.
    pub fn assemble(&self, sources: &[Source], options: &Options) -> (Assembly, System) {
        let mut host = System::new(self.allow_shell, self.disk.clone());
        (assemble::assemble(sources, options, &*self.disk, &mut host), host)
    }

    /// `-` is the standard input.
    pub fn read(&self, path: &Path) -> Result<Source, Failure> {
        if path == Path::new("-") {
            let mut bytes = Vec::new();
            std::io::stdin()
                .read_to_end(&mut bytes)
                .map_err(|error| Failure::input(format!("cannot read the standard input: {error}")))?;
            return Ok(Source::new("<stdin>", bytes));
        }
        Ok(Source::new(path, self.read_file(path)?))
    }

    pub fn read_file(&self, path: &Path) -> Result<Vec<u8>, Failure> {
        read_file(path, &*self.disk)
    }
}

pub fn read_file(path: &Path, files: &dyn Files) -> Result<Vec<u8>, Failure> {
    files.read(path).map_err(|error| Failure::input(format!("cannot read {}: {error}", path.display())))
}

fn warning_switch(switch: &str) -> Result<String, &'static str> {
    Warning::is_switch(switch)
        .then(|| switch.into())
        .ok_or("there is no such warning; `takt80 build --help=warnings` lists them")
}

fn syntax_letters(letters: &str) -> Result<String, String> {
    Syntax::default()
        .apply_letters(letters)
        .map(|()| letters.into())
        .map_err(|letter| format!("there is no letter `{letter}`"))
}
