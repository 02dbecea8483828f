//! The flags that every command with a source takes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

use super::Failure;
use super::host::SystemHost;
use super::output::disk;
use super::replay::CommandLine;
use super::report::MessageArgs;
use super::watch::WatchedDisk;
use crate::assemble::{Source, Warning};
use crate::format::debug::symbols;
use crate::program::Device;
use crate::project::{Options, read_file};
use crate::syntax::{Brackets, Dialect, Fakes, InstructionSet, Syntax};

const FREE_FORM: &str = "rasm and pasmo (after `--dialect`, their own flags work too)";

#[derive(Args, Debug)]
#[command(next_help_heading = "Source")]
pub struct SourceArgs {
    /// The machine, such as zx48 or next:mhz=28, or a target file [default: by `;@ target`, else by DEVICE]
    #[arg(long)]
    pub target: Option<String>,

    /// [default: by `;@ dialect`, else takt80]
    #[arg(long, value_parser = dialect_parser(), ignore_case = true)]
    pub dialect: Option<Dialect>,

    /// Define NAME, as DEFINE does; in rasm it is a variable, and in pasmo a constant
    #[arg(short = 'D', long = "define", alias = "equ", value_name = "NAME[=TEXT]", allow_hyphen_values = true)]
    defines: Vec<String>,

    /// Search this folder for included files, before those named earlier; `--inc` alone empties the list
    #[arg(short = 'I', short_alias = 'i', long = "inc", value_name = "FOLDER")]
    include_paths: Vec<OsString>,

    /// Where the program starts [default: by a SAVE directive, END, the label `start`, or the first byte]
    #[arg(long, value_name = "ADDR")]
    entry: Option<String>,

    /// Let SHELLEXEC and Lua start programs and load native code; only `build` does so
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
    #[arg(long, value_name = "N", default_value_t = default_lua_seconds())]
    lua_seconds: u32,

    /// rasm's -m: calculate from left to right, in unsigned 16 bits
    #[arg(long, help_heading = FREE_FORM)]
    maxam: bool,

    /// rasm's -pasmo: in a list of data, `$` is the address of the first item
    #[arg(long, help_heading = FREE_FORM)]
    fixed_dollar: bool,

    /// rasm's -msep: what joins a module's name to a label's [default: _]
    #[arg(long, value_name = "SIGN", value_parser = ["_", ".", "@"], help_heading = FREE_FORM)]
    module_separator: Option<String>,

    /// rasm's -l: define each symbol of this symbol file
    #[arg(long = "import", value_name = "FILE", help_heading = FREE_FORM)]
    imports: Vec<PathBuf>,

    /// pasmo: a label that begins with `_` lasts to the next label that does not
    #[arg(long, help_heading = FREE_FORM)]
    alocal: bool,

    /// pasmo: labels match in any letter case
    #[arg(long, help_heading = FREE_FORM)]
    nocase: bool,

    /// pasmo: only square brackets mean memory
    #[arg(long, help_heading = FREE_FORM)]
    bracket: bool,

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
    pub fn options(&self) -> Result<Options, Failure> {
        if self.lr35902 {
            return Err(Failure::Usage("takt80 does not assemble for the Game Boy's CPU (--lr35902)".into()));
        }
        let mut syntax = Syntax {
            fakes: if self.nofakes { Fakes::Refused } else { Fakes::Allowed },
            reverse_pop: self.reversepop,
            directives_in_column_0: self.dirbol,
            to_cp866: self.dos866,
            maxam: self.maxam,
            fixed_dollar: self.fixed_dollar,
            module_separator: self.module_separator.as_ref().map(|sign| sign.as_bytes()[0]),
            auto_local: self.alocal,
            labels_in_any_case: self.nocase,
            brackets: if self.bracket { Brackets::SquareIsMemory } else { Brackets::Relaxed },
            ..Syntax::default()
        };
        syntax.apply_letters(&self.syntax.concat()).expect("the letters have been checked");
        let mut include_paths = Options::default().include_paths;
        for path in &self.include_paths {
            if path.is_empty() { include_paths.clear() } else { include_paths.insert(0, path.into()) }
        }
        let define = |definition: &String| {
            let (name, text) = definition.split_once('=').unwrap_or((definition, ""));
            (name.into(), text.into())
        };
        Ok(Options {
            target: self.target.clone(),
            dialect: self.dialect,
            instructions: match self.zxnext {
                _ if self.i8080 => Some(InstructionSet::I8080),
                Some(NextKind::Cspect) => Some(InstructionSet::CSpect),
                Some(NextKind::Z80n) => Some(InstructionSet::Z80N),
                None => None,
            },
            syntax,
            defines: self.imported()?.into_iter().chain(self.defines.iter().map(define)).collect(),
            include_paths,
            entry: self.entry.clone(),
            warnings: self.warnings.clone(),
            output_prefix: self.outprefix.clone(),
            long_addresses: self.longptr,
            lua_time_limit: Duration::from_secs(self.lua_seconds.into()),
            ..Options::default()
        })
    }

    fn imported(&self) -> Result<Vec<(String, String)>, Failure> {
        let mut defines = Vec::new();
        for path in &self.imports {
            let file = symbols::read(&String::from_utf8_lossy(&read_file(path, &*self.disk)?), &Device::none());
            let file = file
                .map_err(|line| Failure::input(format!("{}:{line}: expected {}", path.display(), symbols::EXPECTED)))?;
            defines.extend(file.symbols.into_iter().map(|symbol| (symbol.name, symbol.value.to_string())));
        }
        Ok(defines)
    }

    /// Adds the flags that give the same program again, but for --target.
    pub fn spell(&self, line: &mut CommandLine) {
        // Every field is named, so that a new flag cannot be forgotten here.
        let Self {
            target: _,
            dialect,
            defines,
            include_paths,
            entry,
            allow_shell,
            warnings,
            syntax,
            zxnext,
            i8080,
            lr35902: _,
            nofakes,
            reversepop,
            dirbol,
            dos866,
            longptr,
            outprefix,
            lua_seconds,
            maxam,
            fixed_dollar,
            module_separator,
            imports,
            alocal,
            nocase,
            bracket,
            messages: _,
            disk: _,
        } = self;
        line.option("--dialect", dialect.map(Dialect::name));
        line.option("-D", defines);
        for path in include_paths {
            if path.is_empty() { line.word("--inc") } else { line.option("-I", [path]) }
        }
        line.option("--entry", entry);
        line.switch("--allow-shell", *allow_shell);
        line.option("-W", warnings);
        line.option("--syntax", syntax);
        line.switch("--zxnext", matches!(zxnext, Some(NextKind::Z80n)));
        line.switch("--zxnext=cspect", matches!(zxnext, Some(NextKind::Cspect)));
        line.switch("--i8080", *i8080);
        line.switch("--nofakes", *nofakes);
        line.switch("--reversepop", *reversepop);
        line.switch("--dirbol", *dirbol);
        line.switch("--dos866", *dos866);
        line.switch("--longptr", *longptr);
        line.switch("--maxam", *maxam);
        line.switch("--fixed-dollar", *fixed_dollar);
        line.option("--module-separator", module_separator);
        line.option("--import", imports);
        line.switch("--alocal", *alocal);
        line.switch("--nocase", *nocase);
        line.switch("--bracket", *bracket);
        line.option("--outprefix", (!outprefix.is_empty()).then_some(outprefix));
        line.option("--lua-seconds", (*lua_seconds != default_lua_seconds()).then(|| lua_seconds.to_string()));
    }

    /// The host of `build`, which alone may start programs.
    pub fn host_for_build(&self) -> SystemHost {
        SystemHost::new(self.allow_shell, self.disk.clone())
    }

    pub fn host(&self) -> SystemHost {
        SystemHost::new(false, self.disk.clone())
    }

    /// Reads a main source. `-` is the standard input.
    pub fn read(&self, path: &Path) -> Result<Source, Failure> {
        if path == Path::new("-") {
            disk::record().main_sources.insert(disk::STANDARD_INPUT.into());
            let bytes = disk::read_standard_input()
                .map_err(|error| Failure::input(format!("cannot read the standard input: {error}")))?;
            return Ok(Source::new("<stdin>", bytes));
        }
        disk::record().main_sources.insert(path.into());
        Ok(Source::new(path, read_file(path, &*self.disk)?))
    }
}

fn default_lua_seconds() -> u32 {
    Options::default().lua_time_limit.as_secs() as u32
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

fn dialect_parser() -> impl TypedValueParser<Value = Dialect> {
    let names = Dialect::ALL.map(|dialect| PossibleValue::new(dialect.name()).help(dialect.about()));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Dialect>())
}
