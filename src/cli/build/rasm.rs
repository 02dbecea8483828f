//! rasm's flags, and the files that they ask for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;

use crate::assemble::{ContainerKind, Options, Products};
use crate::cli::Failure;
use crate::cli::output::{Output, Writer};
use crate::format::cpc::amsdos::{BINARY, File};
use crate::format::debug::exports::{self, Export, ExportKind, RasmStyle};
use crate::format::rasm::{snapshot, with_amsdos_header};

// What rasm's flags with one dash are respelled as; docs/rasm.md lists them.
#[derive(Args, Debug)]
pub struct RasmArgs {
    /// Each flag without a value, such as `sw`.
    #[arg(long = "rasm-switch", hide = true)]
    switches: Vec<String>,

    /// Each flag with a value, as in `ob=game.bin`.
    #[arg(long = "rasm-option", hide = true)]
    options: Vec<String>,
}

const SWITCHES: [&str; 17] =
    ["oa", "no", "s", "sz", "sp", "sw", "ss", "sb", "sl", "sv", "sq", "sa", "ec", "eb", "eo", "v2", "rasm"];
const OPTIONS: [&str; 8] = ["o", "ob", "oc", "oi", "os", "ot", "ok", "sc"];
/// These change no file. `&1F` is a number here even without `-amper`.
const IGNORED: [&str; 11] = ["amper", "fq", "quick", "cprquiet", "xr", "wc", "void", "wu", "map", "v", "verbose"];
const UNSUPPORTED: [&str; 11] = ["ass", "uz", "dams", "utf8", "mml", "sm", "er", "or", "ol", "inline", "xpr"];

/// The words of a command line with rasm's flags as takt80's. `is_rasm` if the program was called by that name.
pub fn respelled(words: Vec<OsString>, is_rasm: bool) -> Result<Vec<OsString>, Failure> {
    let mut respelled = Vec::new();
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        let flag = word.to_str().and_then(|word| word.strip_prefix('-')).unwrap_or_default();
        // takt80's own `-o` names an image, which has an extension.
        let is_image =
            flag == "o" && !is_rasm && words.peek().is_some_and(|next| Path::new(next).extension().is_some());
        let mut value = || match words.next() {
            Some(value) => Ok(value.to_string_lossy().into_owned()),
            None => Err(Failure::Usage(format!("-{flag} needs a value"))),
        };
        respelled.push(OsString::from(match flag {
            "m" => "--maxam".into(),
            "pasmo" => "--fixed-dollar".into(),
            "msep" => format!("--module-separator={}", value()?),
            "l" => format!("--import={}", value()?),
            "w" => "-Wno-all".into(),
            "twe" => "--syntax=w".into(),
            "help" => "--help".into(),
            "depend=make" | "depend=list" => format!("--rasm-option={flag}"),
            "me" => {
                value()?;
                continue;
            }
            _ if SWITCHES.contains(&flag) => format!("--rasm-switch={flag}"),
            _ if OPTIONS.contains(&flag) && !is_image => format!("--rasm-option={flag}={}", value()?),
            _ if IGNORED.contains(&flag) => continue,
            _ if UNSUPPORTED.contains(&flag) => {
                return Err(Failure::Usage(format!("takt80 does not support rasm's -{flag}")));
            }
            _ => {
                respelled.push(word);
                continue;
            }
        }));
    }
    Ok(respelled)
}

impl RasmArgs {
    fn has(&self, switch: &str) -> bool {
        self.switches.iter().any(|given| given == switch)
    }

    fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().rev().find_map(|option| option.strip_prefix(name)?.strip_prefix('='))
    }

    fn style(&self) -> Option<RasmStyle> {
        let named = self.switches.iter().rev().find_map(|switch| match &**switch {
            "s" => Some(RasmStyle::Own),
            "sw" => Some(RasmStyle::Winape),
            "sp" => Some(RasmStyle::Pasmo),
            "sz" => Some(RasmStyle::Spectrum),
            _ => None,
        });
        self.option("sc").map(|format| RasmStyle::Custom(format.into())).or(named)
    }

    pub fn apply(&self, options: &mut Options) {
        options.record.symbols |= self.style().is_some() || ["eb", "rasm"].iter().any(|switch| self.has(switch));
        options.snapshot_version_2 = self.has("v2");
        options.keeps_files_on_discs = !self.has("eo") && self.writes_files();
    }

    pub fn writes_files(&self) -> bool {
        !self.has("no") && self.option("depend").is_none()
    }

    /// What `-depend` prints: the binary if it is named, and then each file that was read.
    pub fn dependencies(&self, inputs: impl Iterator<Item = PathBuf>) -> Option<String> {
        let separator = if self.option("depend")? == "make" { " " } else { "\n" };
        let names: Vec<_> = self
            .option("ob")
            .map(String::from)
            .into_iter()
            .chain(inputs.map(|path| path.display().to_string()))
            .collect();
        Some(names.join(separator) + "\n")
    }

    /// With `has_images`, a snapshot or cartridge that nothing names is left out.
    pub fn outputs(
        &self,
        products: &Products,
        source: &Path,
        has_images: bool,
    ) -> Result<Vec<Output<'static>>, Failure> {
        let radix = self.option("o").map(PathBuf::from).or_else(|| self.has("oa").then(|| source.with_extension("")));
        let named = |flag: &str, extension: &str| {
            self.option(flag)
                .map(PathBuf::from)
                .or_else(|| radix.as_ref().map(|radix| radix.with_added_extension(extension)))
        };
        let path = |flag, extension| {
            named(flag, extension).unwrap_or_else(|| Path::new("rasmoutput").with_extension(extension))
        };
        let mut outputs = Vec::new();
        let mut add = |flag, path: PathBuf, bytes: Vec<u8>| outputs.push(Output::new(Writer::Flag(flag), path, bytes));
        if let Some(path) = named("ob", "bin").filter(|_| !products.has_own_files && !products.binary.is_empty()) {
            let file = File {
                kind: BINARY,
                address: products.address,
                entry: products.entry.unwrap_or(products.address),
                bytes: &products.binary,
            };
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            let bytes =
                if products.has_amsdos_header { with_amsdos_header(name, &file) } else { products.binary.clone() };
            add("-ob", path, bytes);
        }
        if let Some(container) = &products.container {
            let flag = match container.kind {
                ContainerKind::Snapshot => "-oi",
                ContainerKind::Cartridge => "-oc",
                ContainerKind::Tape => "-ot",
            };
            let extension = container.kind.extension();
            let mut bytes = container.bytes.clone();
            if container.kind == ContainerKind::Snapshot {
                self.add_debug_chunks(&mut bytes, products);
            }
            let is_wanted = !has_images || named(&flag[1..], extension).is_some();
            if let Some(path) = container.path.clone().or(is_wanted.then(|| path(&flag[1..], extension))) {
                add(flag, path, bytes);
            }
        }
        if let Some(style) = self.style() {
            let misuse =
                || Failure::Usage("-sc takes a format with %s and then %d or %X, such as \"%s = %04X\"".into());
            add(
                "-os",
                path("os", "sym"),
                exports::rasm_file(&self.chosen_symbols(&products.symbols, false), &style).ok_or_else(misuse)?,
            );
        }
        if self.has("rasm") {
            add("-rasm", path("", "rasm"), self.remu_chunk(products));
        }
        if self.has("eb") && !products.breakpoints.is_empty() {
            let lines = products.breakpoints.iter().flat_map(|(address, _)| format!("#{address:04X}\n").into_bytes());
            add("-ok", path("ok", "brk"), lines.collect());
        }
        Ok(outputs)
    }

    fn chosen_symbols(&self, symbols: &[Export], with_constants: bool) -> Vec<Export> {
        let is_chosen = |symbol: &&Export| match symbol.kind {
            ExportKind::Label => true,
            ExportKind::Local => self.has("sa") || self.has("sl"),
            ExportKind::Variable => self.has("sa") || self.has("sv"),
            ExportKind::Constant => with_constants || self.has("sa") || self.has("sq"),
        };
        let spelled = |symbol: &Export| {
            // `3>loop` is `@loop` in the fourth macro call or round.
            let name =
                symbol.name.split_once('>').map_or(symbol.name.clone(), |(scope, name)| format!("@{name}R{scope}"));
            Export { name: if self.has("ec") { name } else { name.to_uppercase() }, ..symbol.clone() }
        };
        symbols.iter().filter(is_chosen).map(spelled).collect()
    }

    /// As rasm 3 does, this puts the labels and constants into every snapshot.
    fn add_debug_chunks(&self, file: &mut Vec<u8>, products: &Products) {
        let breakpoints = if self.has("sb") { &products.breakpoints[..] } else { &[] };
        snapshot::add_chunk(file, b"REMU", &self.remu_chunk(products));
        if !breakpoints.is_empty() {
            snapshot::add_chunk(file, b"BRKS", &exports::brks_chunk(breakpoints));
        }
    }

    fn remu_chunk(&self, products: &Products) -> Vec<u8> {
        exports::remu_chunk(&self.chosen_symbols(&products.symbols, true), &products.breakpoints)
    }
}
