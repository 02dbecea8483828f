//! `takt80 new`: starts a project from the templates in `new/`.
//!
//! Invariant: no file is replaced. If the program's own files are in the way, nothing is written at all.

use std::path::{Path, PathBuf};

use super::output::disk::RecordedDisk;
use super::{Failure, output, workflow};
use crate::assemble::library;
use crate::program::Family;
use crate::source::Files;
use crate::target::{OndraRom, Target, split_file};

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder; it is made if need be
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The machine, such as cpc6128 or next:mhz=14, or a target file [default: zx48]
    #[arg(long)]
    target: Option<String>,
    /// Write the macro library to DIR/takt80, to read or for sjasmplus. Without --target, write nothing else
    #[arg(long)]
    macros: bool,
}

/// Settings for editors, Git and CI. Any that the folder has already are kept.
const SUPPORT_FILES: [(&str, &str); 6] = [
    (workflow::PATH, concat!("@SETUP@", include_str!("new/steps.yml"))),
    (".vscode/tasks.json", include_str!("new/tasks.json")),
    (".vscode/settings.json", include_str!("new/settings.json")),
    (".helix/languages.toml", include_str!("new/helix.toml")),
    (".editorconfig", include_str!("new/editorconfig")),
    (".gitignore", "/@IMAGE@\n/game.sld\n@IGNORED@"),
];

/// The name of the project's copy of a user's target file.
const TARGET_FILE: &str = "target.toml";

type File = (PathBuf, Vec<u8>);

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let folder = &arguments.folder;
    let spec = arguments.target.as_deref().or((!arguments.macros).then_some("zx48"));
    let project = spec.map(NewProject::new).transpose()?;
    let mut files = project.as_ref().map_or(Vec::new(), NewProject::program);
    let exists = |file: &File| folder.join(&file.0).symlink_metadata().is_ok();
    if let Some((name, _)) = files.iter().find(|file| exists(file)) {
        return Err(Failure::input(format!("{} already exists, so nothing was written", folder.join(name).display())));
    }
    files.extend(project.iter().flat_map(|project| SUPPORT_FILES.map(|(name, text)| project.file(name, text))));
    let debugged = project.iter().filter(|project| project.dezog().is_some());
    files.extend(debugged.map(|project| project.file(".vscode/launch.json", include_str!("new/launch.json"))));
    if arguments.macros {
        files.extend(library::FILES.iter().map(|&(name, text)| (Path::new(library::FOLDER).join(name), text.into())));
    }
    let (kept, new): (Vec<_>, Vec<_>) = files.into_iter().partition(exists);
    let new: Vec<_> = new.into_iter().map(|(name, bytes)| (folder.join(name), bytes)).collect();
    for parent in new.iter().filter_map(|file| file.0.parent()) {
        std::fs::create_dir_all(parent)
            .map_err(|error| Failure::input(format!("cannot make {}: {error}", parent.display())))?;
    }
    output::write_all(new.iter().map(|(path, bytes)| (&**path, &**bytes)))?;

    for file in &new {
        eprintln!("wrote {}", file.0.display());
    }
    for file in &kept {
        eprintln!("kept  {}, which was there", folder.join(&file.0).display());
    }
    if let Some(project) = project {
        eprintln!("\nIn that folder, try:\n  takt80 build main.asm -o {}\n  takt80 check main.asm", project.image());
    }
    Ok(())
}

struct NewProject {
    target: Target,
    /// As `;@ target` names it.
    spec: String,
    target_file: Option<Vec<u8>>,
}

impl NewProject {
    fn new(spec: &str) -> Result<Self, Failure> {
        let target = Target::load(spec, &RecordedDisk).map_err(Failure::input)?;
        let Some((path, _)) = split_file(spec.trim()) else {
            return Ok(Self { spec: target.name().into(), target, target_file: None });
        };
        let spec = format!("{TARGET_FILE}{}", &target.name()[target.machine_name().len()..]);
        Ok(Self { spec, target, target_file: Some(RecordedDisk.read(path.as_ref()).map_err(Failure::input)?) })
    }

    fn program(&self) -> Vec<File> {
        let body = match self.target.family {
            Family::Bare => include_str!("new/bare.asm"),
            Family::Spectrum => include_str!("new/spectrum.asm"),
            Family::Next => include_str!("new/next.asm"),
            Family::Cpc if self.is_plus() => include_str!("new/plus.asm"),
            Family::Cpc => include_str!("new/cpc.asm"),
            Family::Ondra => include_str!("new/ondra.asm"),
        };
        let main = self.file("main.asm", &[include_str!("new/heading.asm"), body].concat());
        [main].into_iter().chain(self.target_file.clone().map(|bytes| (TARGET_FILE.into(), bytes))).collect()
    }

    fn image(&self) -> &'static str {
        match self.target.family {
            Family::Bare => "game.hex",
            Family::Ondra if self.target.ondra.is_some_and(|ondra| ondra.rom == OndraRom::Tesla) => "game.wav",
            Family::Spectrum | Family::Ondra => "game.tap",
            Family::Next => "game.nex",
            Family::Cpc if self.is_plus() => "game.cpr",
            Family::Cpc => "game.dsk",
        }
    }

    /// DeZog's name for the machine's memory, and the image that it loads. `None` if its simulator lacks the machine.
    fn dezog(&self) -> Option<(&'static str, &'static str)> {
        match &*self.target.device().name.to_lowercase() {
            "zxspectrum48" => Some(("ZX48K", "game.sna")),
            "zxspectrum128" => Some(("ZX128K", "game.sna")),
            "zxspectrumnext" => Some(("ZXNEXT", "game.nex")),
            _ => None,
        }
    }

    fn is_plus(&self) -> bool {
        self.target.cpc.as_ref().is_some_and(|cpc| cpc.plus)
    }

    /// Fills in a template.
    fn file(&self, name: &str, template: &str) -> File {
        let Self { target, spec, .. } = self;
        let (memory_model, loaded) = self.dezog().unwrap_or(("", self.image()));
        let snapshot = (loaded != self.image()).then_some(loaded);
        let fields = [
            ("@MEMORY_MODEL@", memory_model.to_owned()),
            ("@LOADED@", loaded.to_owned()),
            ("@Z80N@", target.is_z80n().to_string()),
            ("@SNAPSHOT@", snapshot.map_or(String::new(), |name| format!(r#" "-o", "{name}","#))),
            ("@IGNORED@", snapshot.map_or(String::new(), |name| format!("/{name}\n"))),
            ("@IMAGE@", self.image().to_owned()),
            ("@SETUP@", workflow::first_steps(target)),
            ("@DEVICE@", target.device().name.to_lowercase()),
            ("@LINES@", target.timing().screen_lines.to_string()),
            ("@MHZ@", target.next.as_ref().map_or(0.0, |next| next.mhz).to_string().replace('.', "_")),
            ("@MARGIN@", (target.timing().line * 10).to_string()),
            ("@TARGET@", spec.clone()),
        ];
        (name.into(), fields.iter().fold(template.to_owned(), |text, (field, value)| text.replace(field, value)).into())
    }
}
