//! The flags of `build` that ask for images, and what it says about them afterwards.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::Failure;
use super::output::disk::RecordedDisk;
use super::output::{Output, Writer};
use crate::format::cpc::dsk::Container;
use crate::format::nex::ScreenKind;
use crate::format::{self, Attachment, ImageOptions, map};
use crate::program::Program;
use crate::project::read_file;
use crate::source::Files;
use crate::target::Target;

/// The images that `--add` adds to.
const DISCS: &[&str] = &["dsk", "trd"];

#[derive(Args, Debug)]
#[command(next_help_heading = "Images")]
pub struct ImageArgs {
    /// Write an image that loads and starts the program: .tap .tzx .sna .trd .nex .dsk .cdt .cpr .wav .bin .elf .hex
    #[arg(short, long = "output", value_name = "IMAGE")]
    pub outputs: Vec<PathBuf>,

    /// The name on the tape or disc [default: the image's stem]
    #[arg(long, requires = "outputs")]
    name: Option<String>,

    /// A loading screen for the Spectrum, Next or CPC: a PNG, GIF, BMP or Aseprite file, or a dump such as SCR
    #[arg(long, value_name = "FILE", requires = "outputs")]
    screen: Option<PathBuf>,

    /// The kind of a NEX loading screen [default: by the picture's size]
    #[arg(long, value_name = "KIND", requires = "screen")]
    screen_kind: Option<ScreenKindName>,

    /// The mode of a CPC's loading screen [default: by the picture's size and colours]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(0..=2), requires = "screen")]
    screen_mode: Option<u8>,

    /// Let the loading screen's colours merge where the machine cannot tell them apart
    #[arg(long, requires = "screen")]
    lossy: bool,

    /// The palette of a Next's or CPC's loading screen: a picture, a palette file, or the machine's own bytes
    #[arg(long, value_name = "FILE", requires = "screen")]
    palette: Option<PathBuf>,

    /// A copper list that runs while a NEX file loads
    #[arg(long, value_name = "FILE", requires = "outputs")]
    copper: Option<PathBuf>,

    /// The oldest Next core that may load the NEX file, such as 3.1.5
    #[arg(long, value_name = "VERSION", value_parser = core_version, requires = "outputs")]
    core: Option<[u8; 3]>,

    /// Put this file on the disc too, or at the end of the NEX file
    #[arg(long, value_name = "FILE", requires = "outputs")]
    attach: Vec<PathBuf>,

    /// Add to the disc that is already there, and keep its other files
    #[arg(long, requires = "outputs")]
    add: bool,

    /// The container of a new DSK
    #[arg(long, value_name = "KIND", default_value = "extended")]
    dsk: ContainerName,

    /// Print the whole memory layout, or write it to FILE
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true, default_missing_value = "-")]
    map: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum ContainerName {
    Standard,
    Extended,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum ScreenKindName {
    /// 256x192 in 256 colours
    Layer2,
    /// 256x192, two colours in each 8x8 cell
    Ula,
    /// 128x96 in 256 colours
    Lores,
    /// 512x192 in two colours
    Hires,
    /// 256x192, two colours in each 8x1 cell
    Hicolour,
    /// 320x256 in 256 colours
    #[value(name = "layer2-320")]
    Layer2Wide,
    /// 640x256 in 16 colours
    #[value(name = "layer2-640")]
    Layer2Fine,
    /// 320x256 in 16 colours, of up to 256 different tiles
    Tilemap,
}

impl From<ScreenKindName> for ScreenKind {
    fn from(name: ScreenKindName) -> Self {
        match name {
            ScreenKindName::Layer2 => Self::Layer2,
            ScreenKindName::Ula => Self::Ula,
            ScreenKindName::Lores => Self::Lores,
            ScreenKindName::Hires => Self::Hires,
            ScreenKindName::Hicolour => Self::Hicolour,
            ScreenKindName::Layer2Wide => Self::Layer2Wide,
            ScreenKindName::Layer2Fine => Self::Layer2Fine,
            ScreenKindName::Tilemap => Self::Tilemap,
        }
    }
}

impl ImageArgs {
    /// Each file that these flags ask for, with its bytes.
    pub fn outputs(
        &self,
        program: &Program,
        target: Option<&Target>,
        disk: &dyn Files,
    ) -> Result<Vec<Output<'_>>, Failure> {
        self.refuse_idle_flags()?;
        let read = |path: &Path| read_file(path, disk);
        let attachment = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            read(path).map(|bytes| Attachment { name, bytes })
        };
        let mut options = ImageOptions {
            name: self.name.clone(),
            target,
            screen: self.screen.as_deref().map(read).transpose()?,
            screen_kind: self.screen_kind.map(ScreenKind::from),
            screen_mode: self.screen_mode,
            is_lossy: self.lossy,
            palette: self.palette.as_deref().map(read).transpose()?,
            copper: self.copper.as_deref().map(read).transpose()?,
            core: self.core,
            attached: self.attach.iter().map(attachment).collect::<Result<_, _>>()?,
            existing: None,
            container: match self.dsk {
                ContainerName::Standard => Container::Standard,
                ContainerName::Extended => Container::Extended,
            },
        };
        let mut files = Vec::new();
        for path in &self.outputs {
            let adds = self.add && DISCS.contains(&format::extension(path).as_str());
            // Not through `disk`: a watched build would take its own change to the disc for an edit.
            options.existing = (adds && path.exists()).then(|| read_file(path, &RecordedDisk)).transpose()?;
            let image = format::write_image(program, path, &options)
                .map_err(|error| Failure::input(format!("{}: {error}", path.display())))?;
            files.push(Output::new(if adds { Writer::Rewrite } else { Writer::Flag("-o") }, path, image));
        }
        if let Some(path) = &self.map {
            files.push(Output::new(Writer::Flag("--map"), path, map::layout(program).into_bytes()));
        }
        Ok(files)
    }

    /// With several images a flag need suit only one, but one that suits none is a mistake.
    fn refuse_idle_flags(&self) -> Result<(), Failure> {
        let flags: [(&str, bool, &[&str]); 8] = [
            ("--screen", self.screen.is_some(), &["tap", "tzx", "sna", "trd", "nex", "dsk", "cdt", "cpr"]),
            ("--screen-mode", self.screen_mode.is_some(), &["dsk", "cdt", "cpr", "sna"]),
            ("--screen-kind", self.screen_kind.is_some(), &["nex"]),
            ("--palette", self.palette.is_some(), &["nex", "dsk", "cdt", "cpr", "sna"]),
            ("--copper", self.copper.is_some(), &["nex"]),
            ("--core", self.core.is_some(), &["nex"]),
            ("--attach", !self.attach.is_empty(), &["dsk", "trd", "nex"]),
            ("--add", self.add, DISCS),
        ];
        let asked: Vec<_> = self.outputs.iter().map(|path| format::extension(path)).collect();
        let is_idle = |extensions: &[&str]| !asked.iter().any(|extension| extensions.contains(&extension.as_str()));
        match flags.into_iter().find(|&(_, is_given, extensions)| is_given && is_idle(extensions)) {
            Some((flag, _, extensions)) => {
                Err(Failure::Usage(format!("{flag} needs an -o that ends in .{}", extensions.join(" or ."))))
            }
            None => Ok(()),
        }
    }

    /// ELF files and the map name them.
    pub fn needs_symbols(&self) -> bool {
        !self.outputs.is_empty() || self.map.is_some()
    }

    /// The bytes used and free in each bank, the entry, and how to start each image. Each line ends in a newline.
    pub fn summary(&self, program: &Program) -> String {
        let options = ImageOptions { name: self.name.clone(), ..ImageOptions::default() };
        let hints = self.outputs.iter().filter_map(|path| {
            Some(format!("{} starts with {}\n", path.display(), format::how_to_start(program, path, &options)?))
        });
        [map::summary(program)].into_iter().chain(hints).collect()
    }
}

fn core_version(text: &str) -> Result<[u8; 3], &'static str> {
    match text.split('.').map(str::parse::<u8>).collect::<Result<Vec<u8>, _>>().as_deref() {
        Ok(&[major @ 0..16, minor @ 0..16, patch]) => Ok([major, minor, patch]),
        _ => Err("a core version is three numbers, up to 15.15.255"),
    }
}
