//! pasmo's flags, and the files that follow the source on its command line.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;

use crate::assemble::Products;
use crate::cli::Failure;
use crate::cli::output::{Output, Writer, has_source_extension};
use crate::format::debug::exports;
use crate::format::pasmo::{self, Code, Format};

// What pasmo's flags are respelled as; docs/pasmo.md lists them. clap would show a doc comment as the command's help.
#[derive(Args, Debug)]
pub struct PasmoArgs {
    #[arg(long = "pasmo-format", hide = true)]
    format: Option<String>,

    #[arg(long = "pasmo-name", hide = true)]
    tape_name: Option<String>,

    /// The symbol file has only what PUBLIC names.
    #[arg(long, hide = true)]
    public: bool,
}

/// PRL is not among them, as it takes two builds.
const FORMATS: [(&str, Format); 11] = [
    ("bin", Format::Binary),
    ("hex", Format::Hex),
    ("tap", Format::Tap { has_loader: false }),
    ("tapbas", Format::Tap { has_loader: true }),
    ("tzx", Format::Tzx { has_loader: false }),
    ("tzxbas", Format::Tzx { has_loader: true }),
    ("cdt", Format::Cdt { has_loader: false }),
    ("cdtbas", Format::Cdt { has_loader: true }),
    ("plus3dos", Format::Plus3Dos),
    ("amsdos", Format::Amsdos),
    ("msx", Format::Msx),
];

/// The words of a command line with pasmo's flags as takt80's. `is_pasmo` if the program was called by that name.
pub fn respelled(words: Vec<OsString>, is_pasmo: bool) -> Result<Vec<OsString>, Failure> {
    let has_image = words.iter().any(|word| word == "-o");
    let mut respelled = Vec::new();
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        let flag = word.to_str().unwrap_or_default();
        // takt80's own `--hex` is followed by the file to write.
        let is_file =
            |next: &OsString| !has_source_extension(Path::new(next)) && !next.to_string_lossy().starts_with("--");
        let is_own = flag == "--hex" && !is_pasmo && words.peek().is_some_and(is_file);
        let format = flag
            .strip_prefix("--")
            .filter(|name| !is_own && (*name == "prl" || FORMATS.iter().any(|format| format.0 == *name)));
        respelled.push(match flag {
            _ if let Some(format) = format => format!("--pasmo-format={format}").into(),
            "-E" => "--equ".into(),
            "-B" => "--bracket".into(),
            "--name" if !has_image => "--pasmo-name".into(),
            "-v" | "-d" | "-1" | "--err" => continue,
            "-8" | "--w8080" => {
                return Err(Failure::Usage(format!(
                    "takt80 does not support pasmo's {flag}; --i8080 refuses what an 8080 lacks"
                )));
            }
            "--86" | "--cmd" => {
                return Err(Failure::Usage(format!("takt80 does not support pasmo's {flag}, which is for the 8086")));
            }
            // An empty name stands for no symbol file.
            "" => NO_FILE.into(),
            _ => word,
        });
    }
    Ok(respelled)
}

const NO_FILE: &str = "<none>";

impl PasmoArgs {
    /// A PRL file is assembled for this address, and again for 0.
    pub fn relocatable_origin(&self) -> Option<u16> {
        (self.format.as_deref() == Some("prl")).then_some(0x100)
    }

    pub fn has_format(&self) -> bool {
        self.format.is_some()
    }

    /// `files` are the object file, the symbol file and the file of public symbols, as far as they are given.
    pub fn outputs(
        &self,
        files: &[PathBuf],
        products: &Products,
        at_zero: Option<&[u8]>,
    ) -> Result<Vec<Output<'static>>, Failure> {
        if files.len() > 3 - usize::from(self.public) {
            return Err(Failure::Usage("pasmo takes SOURCE OBJECT [SYMBOLS [PUBLIC-SYMBOLS]]".into()));
        }
        let mut outputs = Vec::new();
        for (index, path) in files.iter().enumerate().filter(|(_, path)| *path != Path::new(NO_FILE)) {
            let name = self.tape_name.as_ref().map_or(path.as_os_str().as_encoded_bytes(), |name| name.as_bytes());
            let code = Code { name, address: products.address, entry: products.entry, bytes: &products.binary };
            let format = FORMATS.iter().find(|format| Some(format.0) == self.format.as_deref());
            let bytes = match (index, at_zero) {
                (0, Some(at_zero)) => pasmo::relocatable(code.bytes, at_zero),
                (0, None) => pasmo::write(format.map_or(Format::Binary, |format| format.1), &code),
                _ => Ok(exports::pasmo_file(&products.symbols, self.public || index == 2)),
            };
            let bytes = bytes.map_err(|error| Failure::input(format!("{}: {error}", path.display())))?;
            outputs.push(Output::new(
                Writer::Flag(if index == 0 { "the object file" } else { "the symbol file" }),
                path.clone(),
                bytes,
            ));
        }
        Ok(outputs)
    }
}
