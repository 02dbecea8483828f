//! What the caller chooses and supplies.

use std::path::PathBuf;
use std::time::Duration;

use crate::cache::{Cache, Key};
use crate::program::Program;
use crate::program::contract::{Pad, PadAdvice};
use crate::source::PathStyle;
use crate::syntax::Syntax;
use crate::target::Target;

#[derive(Clone, Debug)]
pub struct Options {
    pub syntax: Syntax,
    /// If not, one warning lists the lines that sjasmplus would assemble differently.
    pub dialect_is_chosen: bool,
    pub defines: Vec<(String, String)>,
    /// In the order in which they are searched.
    pub include_paths: Vec<PathBuf>,
    /// Stands in for a missing DEVICE line, and gives the listing its costs.
    pub target: Option<Target>,
    /// An expression that overrides the source's own entry.
    pub entry: Option<String>,
    /// Goes before each file name that the source saves to.
    pub output_prefix: String,
    /// Without a device, addresses may pass $FFFF.
    pub long_addresses: bool,
    /// The caller saves [`Assembly::stream`](super::Assembly::stream), so without a device no byte is ever lost.
    pub saves_stream: bool,
    /// SHELLEXEC runs even after an error.
    pub keeps_going: bool,
    /// Where EXPORT writes. The default is the name of the file with the first EXPORT, ending in `.exp`.
    pub exports: Option<PathBuf>,
    /// The address before the first ORG.
    pub origin: u16,
    /// rasm's `-v2`: BUILDSNA makes a snapshot of version 2.
    pub snapshot_version_2: bool,
    /// rasm without `-eo`: SAVE does not replace a file on a disc.
    pub keeps_files_on_discs: bool,
    /// As after `-W`: `all`, `no-fake`, ...
    pub warnings: Vec<String>,
    pub record: Record,
    pub path_style: PathStyle,
    /// How much CPU time one Lua block may use.
    pub lua_time_limit: Duration,
    /// Reuse parses and leave out passes that would change nothing. Off only to test that both are sound.
    pub takes_shortcuts: bool,
}

impl Options {
    /// For expressions over the symbols of a program that has been built.
    pub(super) fn for_names_of(program: &Program) -> Self {
        Self {
            syntax: Syntax { labels_in_any_case: program.names_ignore_case, ..Syntax::default() },
            ..Self::default()
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            syntax: Syntax::default(),
            dialect_is_chosen: false,
            defines: Vec::new(),
            include_paths: vec![PathBuf::new()],
            target: None,
            entry: None,
            output_prefix: String::new(),
            long_addresses: false,
            saves_stream: false,
            keeps_going: false,
            exports: None,
            origin: 0,
            snapshot_version_2: false,
            keeps_files_on_discs: false,
            warnings: Vec::new(),
            record: Record::default(),
            path_style: PathStyle::default(),
            lua_time_limit: Duration::from_secs(5),
            takes_shortcuts: true,
        }
    }
}

/// The parts of the result that cost time, and are empty unless asked for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    pub symbols: bool,
    pub lines: bool,
    pub contracts: bool,
    pub symbol_file: bool,
    pub listing: bool,
    /// The listing ends with the symbols.
    pub listing_symbols: bool,
    /// The listing gives each instruction's cost.
    pub listing_costs: bool,
    pub sld: bool,
    pub index: bool,
    /// Whether an entry that is only guessed can be right. The line map brings this with it.
    pub guessed_entry: bool,
    /// If the source saves an image, the program is what that holds, without any code that came later. Needs `lines`.
    pub as_saved: bool,
}

impl Record {
    /// What the simulator and the checks need.
    pub fn for_analysis() -> Self {
        Self { symbols: true, lines: true, contracts: true, as_saved: true, ..Self::default() }
    }

    pub fn for_editor() -> Self {
        Self { index: true, as_saved: false, ..Self::for_analysis() }
    }
}

/// What the assembler cannot do by itself. Each method's error is a message for the user.
pub trait Host {
    /// Whether the source may start programs and load native code.
    fn allows_shell(&self) -> bool {
        false
    }

    /// Where slow results are kept from one build to the next.
    fn cache(&self) -> Option<&dyn Cache> {
        None
    }

    /// What carries out GENERATE.
    fn generator(&self) -> Option<super::Generator> {
        None
    }

    /// Whether a generator wrote this file, which is then in takt80's dialect whatever includes it.
    fn is_generated(&self, _text: &[u8]) -> bool {
        false
    }

    /// Runs the program, and says of each PADTO whether its delay is right.
    fn advise_on_pads(&self, _program: &Program, _target: &Target, _pads: &[Pad]) -> Result<Vec<PadAdvice>, String> {
        Err("this host cannot run the program, which PADTO needs".into())
    }

    /// A digest of all that those runs depend on beside the program. With `None`, their result is not kept.
    fn inputs_of_runs(&self, _program: &Program, _target: &Target) -> Option<Key> {
        None
    }

    /// Puts the files saved so far where a program about to start will find them. `None` stands for a removed file.
    fn reveal(&mut self, _files: &[(PathBuf, Option<Vec<u8>>)]) -> Result<(), String> {
        Ok(())
    }

    /// Runs a command in the system's shell, and returns its exit status.
    fn shell(&mut self, _command: &str) -> Result<i32, String> {
        Err("this host starts no programs".into())
    }
}

/// A host that permits nothing.
pub struct Sealed;

impl Host for Sealed {}
