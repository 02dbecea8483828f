//! `takt80 build`

pub(super) mod pasmo;
pub(super) mod rasm;

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::image::ImageArgs;
use super::output::{Output, Writer, disk};
use super::source::SourceArgs;
use super::{Failure, output};
use crate::assemble::{self, Assembly, Options, Record};
use crate::format::debug::dependencies;
use crate::format::hex;
use crate::project::{Project, take_skipped_commands};
use crate::source::{Diagnostic, Severity};
use crate::source::{PathStyle, normalised};
use crate::syntax::{Dialect, Product};

#[derive(Args, Debug)]
#[command(after_help = "Example:\n  takt80 build game.asm -o game.tap --sld")]
pub struct Arguments {
    /// Assembled one after another, as one program; `-` is the standard input
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,

    #[command(flatten)]
    images: ImageArgs,

    #[command(flatten)]
    files: FileArgs,

    #[command(flatten)]
    source: SourceArgs,

    #[command(flatten)]
    rasm: rasm::RasmArgs,

    #[command(flatten)]
    pasmo: pasmo::PasmoArgs,

    /// Build again whenever a file that the build read changes
    #[arg(long, help_heading = "Source")]
    watch: bool,

    /// What to print; `lst` and `lstlab` print the listing as well as warnings and errors
    #[arg(long, value_name = "LEVEL", default_value = "all", help_heading = "Messages")]
    msg: Verbosity,

    /// Write what the source saves even if there are errors, for projects whose first builds fail until they have
    /// made their own inputs
    #[arg(long, help_heading = "Other files")]
    keep_going: bool,

    // Accepted for sjasmplus's scripts. There is no logo, and a failed build leaves no file.
    #[arg(long, alias = "cleanonerror", hide = true)]
    nologo: bool,
}

#[derive(Args, Debug)]
#[command(next_help_heading = "Other files")]
struct FileArgs {
    /// Write every byte in the order emitted, or the binary that rasm or pasmo writes; `-` is the standard output
    #[arg(long, value_name = "FILE")]
    raw: Option<PathBuf>,

    /// Write the same as Intel HEX
    #[arg(long, value_name = "FILE")]
    hex: Option<PathBuf>,

    /// Write a listing [default: the source's name with .lst]
    #[arg(long, value_name = "FILE", require_equals = true)]
    lst: Option<Option<PathBuf>>,

    /// End the listing with the labels
    #[arg(long, value_name = "sort", require_equals = true, value_parser = ["sort"], hide_possible_values = true)]
    lstlab: Option<Option<String>>,

    /// Show in the listing what each instruction costs on the target
    #[arg(long)]
    lstcost: bool,

    /// Write the labels as EQU lines
    #[arg(long, value_name = "FILE")]
    sym: Option<PathBuf>,

    /// Where EXPORT writes [default: the name of its source file with .exp]
    #[arg(long, value_name = "FILE")]
    exp: Option<PathBuf>,

    /// Write Source Level Debugging data, for DeZog [default: the source's name with .sld.txt]
    #[arg(long, value_name = "FILE", require_equals = true)]
    sld: Option<Option<PathBuf>>,

    /// Write PADTO's delays as a file to include, so that sjasmplus gives the same bytes
    #[arg(long, value_name = "FILE")]
    pads: Option<PathBuf>,

    /// How SLD names files: in full, relative to the current folder, or by name alone [default: as given; off in the
    /// sjasmplus dialect]
    #[arg(long, value_name = "STYLE", num_args = 0..=1, require_equals = true, default_missing_value = "rel")]
    fullpath: Option<FullPath>,

    /// Write a make rule that names every file written and read
    #[arg(long, value_name = "FILE")]
    deps: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum FullPath {
    On,
    Rel,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
enum Verbosity {
    None,
    Err,
    War,
    Lst,
    Lstlab,
    All,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    arguments.source.disk.run(arguments.watch, || build(arguments))
}

fn build(arguments: &Arguments) -> Result<(), Failure> {
    let (source_paths, objects) = arguments.sources_and_objects()?;
    let sources = source_paths.iter().map(|path| arguments.source.read(path)).collect::<Result<Vec<_>, _>>()?;
    let project_options = arguments.source.options()?;
    let project = Project::of_source(sources[0].clone(), &project_options, arguments.source.disk.clone())?;
    let mut options = arguments.options(project.assembler_options(0)?);
    options.record.symbols |= objects.len() > 1;
    let mut host = arguments.source.host_for_build();
    let mut assembly = super::progress::show("building", |_| {
        assemble::assemble(&sources, &options, &*arguments.source.disk, &mut host)
    });
    let help = "to run it, add `--allow-shell`, or set SJASMPLUSOPTS=--allow-shell";
    let mut skipped = take_skipped_commands(&mut assembly).map(|warning| warning.with_help(help));
    let is_harmless = options.syntax.dialect.rules().builds_without_launcher && assembly.inputs.is_empty();
    if let Some(skipped) = skipped.take_if(|_| !is_harmless) {
        assembly.diagnostics.insert(0, Diagnostic { severity: Severity::Error, ..skipped });
    }
    arguments.print_messages(&assembly, skipped);
    arguments.source.disk.forget(assembly.outputs.iter().map(|output| &*output.0));
    let saved = std::mem::take(&mut assembly.outputs);
    let mut outputs = Output::saved(&saved);
    let exports = arguments.files.exp.as_deref().map(normalised);
    for output in outputs.iter_mut().filter(|output| exports == Some(normalised(&output.path))) {
        output.writer = Writer::Flag("--exp");
    }
    if !assembly.succeeded() {
        if arguments.keep_going {
            output::write(&outputs)?;
            host.keep_files();
        }
        return Err(Failure::Reported);
    }
    outputs.extend(arguments.images.outputs(&assembly.program, project.target(0), &*arguments.source.disk)?);
    let inputs = source_paths.iter().chain(&assembly.inputs).cloned();
    if !arguments.rasm.writes_files() {
        return output::print(arguments.rasm.dependencies(inputs).unwrap_or_default());
    }
    match (&assembly.products, options.syntax.rules().product) {
        (Some(products), Product::Spaces) => {
            outputs.extend(arguments.rasm.outputs(
                products,
                sources[0].path(),
                !arguments.images.outputs.is_empty(),
            )?);
        }
        (Some(products), _) => {
            let at_zero = || Options { origin: 0, ..options.clone() };
            let moved = arguments
                .pasmo
                .relocatable_origin()
                .map(|_| assemble::assemble(&sources, &at_zero(), &*arguments.source.disk, &mut host));
            outputs.extend(arguments.pasmo.outputs(objects, products, moved.as_ref().map(Assembly::binary))?);
        }
        (None, _) => {}
    }
    outputs.extend(arguments.files.outputs(
        &mut assembly,
        sources[0].path(),
        arguments.pasmo.has_format() && arguments.sources.len() == 1,
    ));
    if let Some(path) = &arguments.files.deps {
        outputs.push(Output::new(Writer::Flag("--deps"), path, make_rule(&outputs, source_paths).into_bytes()));
    }
    output::write(&outputs)?;
    host.keep_files();
    if arguments.msg == Verbosity::All {
        let _ = std::io::stderr().write_all(arguments.images.summary(&assembly.program).as_bytes());
    }
    Ok(())
}

/// The main sources come first, as a recipe may name the first input with `$<`.
fn make_rule(outputs: &[Output], sources: &[PathBuf]) -> String {
    let written = outputs.iter().filter(|output| output.bytes.is_some()).map(|output| &*output.path);
    let record = disk::record();
    let read = sources.iter().chain(record.inputs.difference(&record.main_sources)).map(PathBuf::as_path);
    dependencies::make_rule(written.filter(|path| *path != Path::new("-")), read.filter(|path| path.exists()))
}

impl Arguments {
    /// pasmo's command line has the files to write after the source. Without them, its format is that of `--raw`.
    fn sources_and_objects(&self) -> Result<(&[PathBuf], &[PathBuf]), Failure> {
        let has_objects = self.source.dialect == Some(Dialect::Pasmo)
            && self.sources.get(1).is_some_and(|path| !output::has_source_extension(path));
        match &self.files.raw {
            _ if has_objects => Ok(self.sources.split_at(1)),
            _ if !self.pasmo.has_format() => Ok((&self.sources, &[])),
            Some(raw) if self.sources.len() == 1 => Ok((&self.sources, std::slice::from_ref(raw))),
            _ => Err(Failure::Usage("pasmo's format needs a file to write: put its name after the source's".into())),
        }
    }

    fn options(&self, options: Options) -> Options {
        let files = &self.files;
        let prints_listing = matches!(self.msg, Verbosity::Lst | Verbosity::Lstlab);
        let record = Record {
            symbols: self.images.needs_symbols(),
            symbol_file: files.sym.is_some(),
            listing: files.lst.is_some() || files.lstcost || prints_listing,
            listing_symbols: files.lstlab.is_some() || self.msg == Verbosity::Lstlab,
            listing_costs: files.lstcost,
            sld: files.sld.is_some(),
            guessed_entry: !self.images.outputs.is_empty(),
            ..Record::default()
        };
        // An image is made from memory, so bytes that only the stream keeps would be missing from it.
        let saves_stream = (files.raw.is_some() || files.hex.is_some()) && self.images.outputs.is_empty();
        let folder = || std::env::current_dir().unwrap_or_default();
        let path_style = match files.fullpath {
            Some(FullPath::On) => PathStyle::Absolute(folder()),
            Some(FullPath::Rel) => PathStyle::Inside(folder()),
            Some(FullPath::Off) => PathStyle::NameOnly,
            None if options.syntax.dialect.rules().names_files_without_folder => PathStyle::NameOnly,
            None => PathStyle::AsGiven,
        };
        let mut options = Options {
            origin: self.pasmo.relocatable_origin().unwrap_or(0),
            record,
            path_style,
            saves_stream,
            keeps_going: self.keep_going,
            exports: files.exp.clone(),
            ..options
        };
        self.rasm.apply(&mut options);
        options
    }

    /// `skipped` is shown at every level of --msg, because the outputs may lack its command's work.
    fn print_messages(&self, assembly: &Assembly, skipped: Option<Diagnostic>) {
        let takes_stdout = [&self.files.raw, &self.files.hex].into_iter().flatten().any(|path| path == Path::new("-"));
        // A closed pipe is no reason to fail a build.
        let _ = if takes_stdout {
            std::io::stderr().write_all(&assembly.standard_output)
        } else {
            std::io::stdout().write_all(&assembly.standard_output)
        };
        let _ = match self.msg {
            Verbosity::All => std::io::stderr().write_all(&assembly.displayed),
            Verbosity::Lst | Verbosity::Lstlab => std::io::stderr().write_all(&assembly.listing),
            _ => Ok(()),
        };
        let is_shown = |is_error: bool| self.msg >= if is_error { Verbosity::Err } else { Verbosity::War };
        let shown = assembly.diagnostics.iter().filter(|diagnostic| is_shown(diagnostic.is_error()));
        self.source.messages.print(skipped.iter().chain(shown), &assembly.program.sources);
    }
}

impl FileArgs {
    /// With `raw_is_taken`, `--raw` has been written in another format.
    fn outputs(&self, assembly: &mut Assembly, source: &Path, raw_is_taken: bool) -> Vec<Output<'static>> {
        let source = if source == Path::new("<stdin>") { Path::new("asm") } else { source };
        let or_beside =
            |path: &Option<PathBuf>, extension| path.clone().unwrap_or_else(|| source.with_extension(extension));
        let listing = self.lst.as_ref().or(self.lstcost.then_some(&None)).map(|path| or_beside(path, "lst"));
        let sld = self.sld.as_ref().map(|path| or_beside(path, "sld.txt"));
        let hex = |assembly: &Assembly| match &assembly.products {
            Some(products) => {
                hex::from_runs([(products.address.into(), &products.binary[..])].into_iter(), assembly.end_address)
            }
            None => hex::from_runs(assembly.stream.runs(0), assembly.end_address),
        };
        let binary = |assembly: &mut Assembly| {
            std::mem::take(
                assembly.products.as_mut().map_or(&mut assembly.stream.bytes, |products| &mut products.binary),
            )
        };
        let files = [
            ("--hex", self.hex.clone().map(|path| (path, hex(assembly)))),
            ("--raw", self.raw.clone().filter(|_| !raw_is_taken).map(|path| (path, binary(assembly)))),
            ("--lst", listing.map(|path| (path, std::mem::take(&mut assembly.listing)))),
            ("--sym", self.sym.clone().map(|path| (path, std::mem::take(&mut assembly.symbol_file)))),
            ("--pads", self.pads.clone().map(|path| (path, assembly.pads_for_sjasmplus().into_bytes()))),
            ("--sld", sld.map(|path| (path, std::mem::take(&mut assembly.sld)))),
        ];
        let output = |(flag, file): (_, Option<(PathBuf, Vec<u8>)>)| {
            file.map(|(path, bytes)| Output::new(Writer::Flag(flag), path, bytes))
        };
        files.into_iter().filter_map(output).collect()
    }
}
