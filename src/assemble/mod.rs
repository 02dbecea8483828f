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

mod arguments;
mod blocks;
mod code;
mod contracts;
mod data;
mod defines;
mod directives;
mod emitter;
mod evaluate;
mod generate;
mod include;
mod index;
mod interpreter;
mod labels;
mod layout;
pub mod library;
mod limits;
mod lua;
mod messages;
mod options;
mod outputs;
mod pad;
mod passes;
mod relocation;
mod report;
mod result;
mod save;
mod side_files;
mod sizes;
mod structs;
mod symbols;
mod trace;
mod unindented;
mod warnings;

use std::path::PathBuf;
use std::sync::Arc;

use bumpalo::Bump;
use typed_arena::Arena;

pub use contracts::{CONTRACT, Header, header};
pub use defines::is_free_name;
pub use emitter::Stream;
pub use evaluate::evaluate;
pub use generate::{Generation, Generator, Refusal, Surroundings};
pub use index::{Emitted, Index, Item, ItemKind, spans_of_words};
pub use messages::NEEDS_SHELL;
pub use options::{Host, Options, Record, Sealed};
pub use result::Assembly;
pub use warnings::{WARNINGS, Warning};

use crate::cache::{Cache, MemoryCache};
use crate::expand::{Defines, Substitution};
use crate::source::{Files, SourceFile, Sources};
use crate::syntax::Parser;

/// Assembles the sources one after another, as one program.
pub fn assemble(sources: &[Source], options: &Options, files: &dyn Files, host: &mut dyn Host) -> Assembly {
    pad::settle(options, host, |options, host, delays| {
        let mut attempt = |plan| {
            let arenas = Arenas::default();
            let mut assembler = Assembler::new(&arenas, options, files, &mut *host);
            assembler.pads.delays.clone_from(&delays);
            let is_done = assembler.run_passes(sources, plan);
            is_done.then(|| assembler.into_assembly())
        };
        attempt(passes::Plan::ThreePasses)
            .or_else(|| attempt(passes::Plan::UntilSettled))
            .expect("the second plan ends")
    })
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
    statements: Arena<Vec<crate::syntax::Statement>>,
}

struct Assembler<'a> {
    arenas: &'a Arenas,
    options: &'a Options,
    host: &'a mut (dyn Host + 'a),
    sources: Sources,
    inputs: include::Inputs<'a>,
    parser: Parser<'a>,
    substitution: Substitution,
    defines: Defines<'a>,
    predefined: defines::Predefined,
    saved_options: directives::SavedOptions,
    pass: passes::Pass,
    stack: interpreter::Stack<'a>,
    macros: blocks::Macros<'a>,
    symbols: symbols::Symbols,
    scope: labels::Scope,
    evaluation: evaluate::Evaluation,
    sizes: sizes::Sizes,
    structures: structs::Structures<'a>,
    relocation: relocation::Relocation,
    emitter: emitter::Emitter,
    layout: layout::Layout,
    outputs: outputs::Outputs,
    saves: save::Saves,
    /// For a host that has no cache of its own.
    cache: MemoryCache,
    side_files: side_files::SideFiles,
    messages: messages::Messages,
    trace: trace::Trace<'a>,
    contracts: contracts::Contracts<'a>,
    pads: pad::Pads,
    report: report::Report,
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
            host,
            sources: Sources::default(),
            inputs: include::Inputs::new(files),
            parser: Parser::new(&arenas.nodes, options.syntax, options.takes_shortcuts),
            substitution: Substitution::default(),
            defines: Defines::default(),
            predefined: Default::default(),
            saved_options: Vec::new(),
            pass: Default::default(),
            stack: interpreter::Stack::new(&arenas.nodes),
            macros: Default::default(),
            symbols: Default::default(),
            scope: Default::default(),
            evaluation: Default::default(),
            sizes: Default::default(),
            structures: Default::default(),
            relocation: Default::default(),
            emitter: emitter::Emitter::new(options),
            layout: layout::Layout::new(options),
            outputs: Default::default(),
            saves: Default::default(),
            cache: MemoryCache::default(),
            side_files: Default::default(),
            messages: Default::default(),
            trace: Default::default(),
            contracts: Default::default(),
            pads: Default::default(),
            report: Default::default(),
            lua: Default::default(),
        }
    }

    fn cache(&self) -> &dyn Cache {
        self.host.cache().unwrap_or(&self.cache)
    }

    fn is_sjasmplus(&self) -> bool {
        self.options.syntax.dialect == crate::syntax::Dialect::Sjasmplus
    }
}
