//! What a machine is fitted with: its ROMs, and its tape, disc and folder of files.
//!
//! Invariant: an option comes before a `;@` setting, and that before what the image brings or what is installed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Error, Loaded, SharedFiles, read_file, roms};
use crate::format::floppy;
use crate::format::image::Disc;
use crate::format::tape::Tape;
use crate::program::Family;
use crate::program::contract::Setting;
use crate::sim::{Folder, Media, Rom};
use crate::source::Files;
use crate::target::{Paging, Target};
use crate::timing;

/// The caller's choices. Each overrides the `;@` setting of its name.
#[derive(Clone, Debug, Default)]
pub struct Equipment {
    /// The files of the ROM. The default is from the folder that `takt80 roms` fills.
    pub rom: Vec<PathBuf>,
    pub tape: Option<PathBuf>,
    pub disc: Option<PathBuf>,
    /// What esxDOS serves. The default is the program's folder.
    pub files: Option<PathBuf>,
}

/// Which ROMs a machine may have beside those that are named.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Installed {
    Never,
    Own,
    /// And the disc ROM.
    ForDisc,
}

/// `None` if there is none for the target.
pub(super) fn rom(
    named: &[PathBuf],
    target: &Target,
    installed: Installed,
    files: &dyn Files,
) -> Result<Option<Rom>, Error> {
    let rom = match installed {
        _ if !named.is_empty() => Some(Rom::read(named, files).map_err(Error::input)?),
        Installed::Never => None,
        _ => roms::installed(&target.rom.files, files)?.map(|parts| Rom::new(target.rom.files.join(" + "), parts)),
    };
    match rom {
        Some(rom) if installed == Installed::ForDisc && !rom.has_disc_rom() => {
            let disc = roms::installed(target.rom.disc.as_slice(), files)?;
            Ok(Some(rom.with_disc_rom(disc.map(|parts| parts.concat()))))
        }
        other => Ok(other),
    }
}

/// What to do about ROMs that are missing.
pub(super) fn rom_advice(names: &[String]) -> String {
    format!("`takt80 roms` finds {}, or tells how to get it", names.join(" and "))
}

impl Loaded {
    pub(super) fn named_rom(&self) -> &[PathBuf] {
        let in_source = timing::setting(&self.program, &self.target, |setting| match setting {
            Setting::Rom(paths) => Some(paths),
            _ => None,
        });
        in_source.filter(|_| self.equipment.rom.is_empty()).unwrap_or(&self.equipment.rom)
    }

    pub(super) fn rom(&self, may_be_installed: bool, media: &Media) -> Result<Option<Rom>, Error> {
        let installed = match () {
            () if !may_be_installed => Installed::Never,
            () if media.disc().is_some() || self.program.start.resumption.is_in_tr_dos => Installed::ForDisc,
            () => Installed::Own,
        };
        rom(self.named_rom(), &self.target, installed, &*self.files)
    }

    /// Adds what the options and the source name to what the image has brought.
    pub(super) fn equip(&self, mut media: Media) -> Result<Media, Error> {
        let Self { program, target, equipment, files, .. } = self;
        let chosen = |option: &'_ Option<PathBuf>, pick: fn(&Setting) -> Option<&PathBuf>| {
            option.clone().or_else(|| timing::setting(program, target, pick).cloned())
        };
        let in_file = |path: &Path, error: &dyn std::fmt::Display| Error::input(format!("{}: {error}", path.display()));
        let has_no = |path: &Path, what: &str| in_file(path, &format!("{} has no {what}", target.name()));
        let has_storage = matches!(target.family, Family::Spectrum | Family::Next | Family::Cpc);
        if let Some(path) =
            chosen(&equipment.tape, |setting| if let Setting::Tape(path) = setting { Some(path) } else { None })
        {
            if !has_storage {
                return Err(has_no(&path, "tape deck in the simulator"));
            }
            media.insert_tape(Tape::read(&read_file(&path, &**files)?).map_err(|error| in_file(&path, &error))?, 0);
        }
        if let Some(path) =
            chosen(&equipment.disc, |setting| if let Setting::Disc(path) = setting { Some(path) } else { None })
        {
            let bytes = read_file(&path, &**files)?;
            let disc = Disc::read(&bytes).map_err(|error| in_file(&path, &error))?;
            require_drive(target, floppy::is_dsk(&bytes)).map_err(|error| in_file(&path, &error))?;
            media.insert_disc(disc);
        }
        let named =
            chosen(&equipment.files, |setting| if let Setting::Files(path) = setting { Some(path) } else { None });
        match &named {
            Some(path) if !has_storage => return Err(has_no(path, "calls for files")),
            Some(path) if !is_folder(path, &**files) => return Err(in_file(path, &"it is not a folder")),
            _ => {}
        }
        let by_default = self.folder.clone().filter(|_| matches!(target.family, Family::Spectrum | Family::Next));
        if let Some(root) = named.or(by_default) {
            media.insert_folder(Arc::new(HostFolder { root, files: files.clone() }));
        }
        Ok(media)
    }
}

/// Refuses a target that could not read a DSK, or else a TR-DOS disc.
pub(super) fn require_drive(target: &Target, is_dsk: bool) -> Result<(), String> {
    let (has_drive, others) = match is_dsk {
        true => {
            (target.cpc.is_some() || target.spectrum.is_some_and(|own| own.paging == Paging::Plus3), "a CPC or zxplus3")
        }
        false => (target.spectrum.is_some_and(|own| own.beta_disk), "pentagon"),
    };
    if has_drive {
        Ok(())
    } else {
        Err(format!("{} has no drive for this disc; use {others} as the --target", target.name()))
    }
}

fn is_folder(path: &Path, files: &dyn Files) -> bool {
    path.is_dir() || !files.list(path).is_empty()
}

struct HostFolder {
    root: PathBuf,
    files: SharedFiles,
}

impl HostFolder {
    /// Whether it is neither a link that leads out of the folder, nor a device or a pipe. One that is not on the host's
    /// disk at all is left to `files`.
    fn is_reachable(&self, path: &Path) -> bool {
        let root = Path::new(".").join(&self.root);
        match (path.canonicalize(), root.canonicalize()) {
            (Ok(real), Ok(root)) => real.starts_with(root) && (real.is_file() || real.is_dir()),
            _ => path.symlink_metadata().is_err(),
        }
    }
}

impl Folder for HostFolder {
    fn list(&self, path: &Path) -> Vec<(String, bool)> {
        let folder = self.root.join(path);
        let names = self.files.list(&folder).into_iter().filter_map(|name| name.into_string().ok());
        let reachable = names.filter(|name| self.is_reachable(&folder.join(name)));
        reachable.map(|name| (name.clone(), is_folder(&folder.join(name), &*self.files))).collect()
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        self.files.read(&self.root.join(path)).ok()
    }
}
