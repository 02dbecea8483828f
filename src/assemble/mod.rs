//! The assembler: passes over the statements until every label has settled.
//!
//! Invariant: assembling changes nothing outside its result. Files that the source saves are returned, and programs
//! are started only through the [`Host`].
//!
//! ```
//! use takt80::assemble::{Options, Sealed, Source, assemble};
//! use takt80::source::MemoryFiles;
//!
//! let source = Source::new("main.asm", " org $8000\nstart: jr start\n");
//! let assembly = assemble(&[source], &Options::default(), &MemoryFiles::default(), &mut Sealed);
//! assert!(assembly.succeeded());
//! assert_eq!(assembly.stream.bytes, [0x18, 0xFE]);
//! ```

mod contracts;
mod diagnostics;
mod directives;
mod emit;
mod engine;
pub mod library;
mod limits;
#[cfg_attr(not(feature = "lua"), path = "lua/absent.rs")]
mod lua;
mod options;
mod pad;
mod pad_cache;
mod record;
mod symbols;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use bumpalo::Bump;
use typed_arena::Arena;

use crate::cache::{Cache, MemoryCache};
use crate::expand::Substitution;
use crate::source::{Files, SourceFile, Sources};
use crate::syntax::{Parser, Rules, Scoping};
use directives::rasm::spaces::Forecast;
use emit::devices::Devices;
use emit::outputs::Outputs;
use engine::inputs::Inputs;
use engine::interpreter::ParseCache;
use engine::pass::Pass;
use engine::passes::Plan;
use symbols::annex::Annexes;
use symbols::sizes::Sizes;
use symbols::table::Symbols;

pub(crate) use contracts::file::{add_contracts, contracts_header};
pub use contracts::{CONTRACT, Header, header};
pub use directives::generate::{Generation, Generator, Refusal, Surroundings};
pub use directives::messages::NEEDS_SHELL;
pub use emit::stream::Stream;
pub(crate) use engine::substitution::is_free_name;
pub use options::{Host, Options, Record, Sealed};
pub use record::assembly::Assembly;
pub(crate) use record::index::spans_of_words;
pub use record::index::{Emitted, Index, Item, ItemKind};
pub use record::products::{Container, ContainerKind, Products};
pub use symbols::evaluate::evaluate;

pub use crate::source::{WARNINGS, Warning};

/// Assembles the sources one after another, as one program.
pub fn assemble(sources: &[Source], options: &Options, files: &dyn Files, host: &mut dyn Host) -> Assembly {
    let mut assembly = pad::settle(sources, options, host, |options, host, delays| {
        let mut attempt = |plan| {
            let arenas = Arenas::default();
            let mut assembler = Assembler::new(&arenas, options, files, &mut *host);
            assembler.pad_delays = &delays;
            let is_done = assembler.run_passes(sources, plan);
            is_done.then(|| assembler.into_assembly())
        };
        attempt(Plan::ThreePasses).or_else(|| attempt(Plan::UntilSettled)).expect("the second plan ends")
    });
    diagnostics::other_dialects::advise(&mut assembly, sources, options, files);
    assembly
}

/// A file given to the assembler directly, as opposed to one that it includes.
#[derive(Clone, Debug)]
pub struct Source {
    path: PathBuf,
    text: Result<Arc<SourceFile>, &'static str>,
}

impl Source {
    pub fn new(path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) -> Self {
        let path = path.into();
        Self { text: SourceFile::decode(path.clone(), bytes.into()).map(Arc::new), path }
    }

    pub fn path(&self) -> &std::path::Path {
        &self.path
    }
}

/// Owns what the assembler's tables point into, so that those are plain references and are freed at once.
#[derive(Default)]
struct Arenas {
    nodes: Bump,
    sources: Arena<Arc<SourceFile>>,
    bytes: Arena<Vec<u8>>,
    /// Files as they were read. One that is included shares its bytes with its source.
    files: Arena<Arc<Vec<u8>>>,
    statements: Arena<Vec<crate::syntax::Statement>>,
}

/// The parts of one build. Each keeps its fields private, and the file that defines it holds the code that changes them.
struct Assembler<'a> {
    arenas: &'a Arenas,
    options: &'a Options,
    /// Those of the block that is running. In a free-form source, that may be a guest.
    rules: &'static Rules,
    /// The main source's.
    scoping: Scoping,
    host: &'a mut (dyn Host + 'a),
    /// For a host that has no cache of its own.
    cache: MemoryCache,
    /// `__DATE__` and `__TIME__` give this in every pass.
    start_time: SystemTime,
    /// The bytes for each PADTO, in the order in which a pass meets them.
    pad_delays: &'a [Vec<u8>],
    /// What each pass starts afresh. The parts below it last through all passes.
    pass: Pass<'a>,
    sources: Sources,
    inputs: Inputs<'a>,
    parser: Parser<'a>,
    parse_cache: ParseCache<'a>,
    substitution: Substitution,
    symbols: Symbols,
    sizes: Sizes,
    annexes: Annexes,
    forecast: Forecast,
    /// The pass before met something that only rasm 1.8 takes.
    was_for_version_1: bool,
    devices: Devices,
    outputs: Outputs,
    lua: lua::Scripts,
}

/// Why a statement did not run to its end. Any message has been reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stop {
    /// Go on with the next statement.
    Statement,
    /// END: the pass is complete.
    Pass,
    /// A limit was reached, so no further pass would help.
    Build,
}

type Outcome<T = ()> = Result<T, Stop>;

impl<'a> Assembler<'a> {
    fn new(arenas: &'a Arenas, options: &'a Options, files: &'a dyn Files, host: &'a mut (dyn Host + 'a)) -> Self {
        Self {
            arenas,
            options,
            rules: options.syntax.rules(),
            scoping: options.syntax.rules().scoping,
            host,
            cache: MemoryCache::default(),
            start_time: SystemTime::now(),
            pad_delays: &[],
            pass: Pass::first(&arenas.nodes, options),
            sources: Sources::default(),
            inputs: Inputs::new(files),
            parser: Parser::new(&arenas.nodes, options.syntax, options.takes_shortcuts),
            parse_cache: ParseCache::default(),
            substitution: Substitution::default(),
            symbols: Symbols::default(),
            sizes: Sizes::default(),
            annexes: Annexes::default(),
            forecast: Forecast::default(),
            was_for_version_1: false,
            devices: Devices::new(options),
            outputs: Outputs::default(),
            lua: lua::Scripts::default(),
        }
    }

    fn cache(&self) -> &dyn Cache {
        self.host.cache().unwrap_or(&self.cache)
    }
}
