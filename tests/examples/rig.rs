//! A copy of an example that a test may edit, build, check and run.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub struct Example(TempDir);

impl Example {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn named(name: &str) -> Self {
        let example = Self::empty();
        for entry in std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name)).unwrap() {
            let entry = entry.unwrap();
            std::fs::copy(entry.path(), example.path(entry.file_name())).unwrap();
        }
        example
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    /// Replaces text that the file holds exactly once.
    #[track_caller]
    pub fn edit(self, file: &str, old: &str, new: &str) -> Self {
        let text = self.text(file);
        assert_eq!(text.matches(old).count(), 1, "`{old}` in {file}");
        self.write(file, &text.replace(old, new));
        self
    }

    /// Runs takt80 with words separated by spaces, and gives what it printed. `Err` is for status 1.
    pub fn attempt(&self, arguments: &str) -> Result<String, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_takt80"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).env_remove("TAKT80_ROMS");
        let output =
            command.env("TAKT80_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")).output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        match output.status.code() {
            Some(0) => Ok(text),
            Some(1) => Err(text),
            _ => panic!("`takt80 {arguments}` ended with {}: {text}", output.status),
        }
    }

    #[track_caller]
    pub fn takt80(&self, arguments: &str) -> String {
        self.attempt(arguments).unwrap_or_else(|text| panic!("`takt80 {arguments}` failed: {text}"))
    }

    /// Builds without a warning, and sees that the image shows what the source does.
    #[track_caller]
    pub fn builds(&self, image: &str, options: &str) {
        let messages = self.takt80(&format!("build main.asm -o {image}"));
        assert!(!messages.contains("warning"), "{messages}");
        self.takt80(&format!("run {image} {options} --frames 40 --png image.png"));
        assert!(self.read("image.png") == self.picture(40, ""), "{image} shows another picture than its source");
    }

    /// Sees that `check` passes, with a little exploring.
    #[track_caller]
    pub fn holds(&self, options: &str) {
        self.takt80(&format!("check main.asm --explore 300 {options}"));
    }

    /// Sees that `check` fails, and that this contract is among those that do.
    #[track_caller]
    pub fn breaks(&self, contract: &str, options: &str) {
        let report = self.attempt(&format!("check main.asm --explore off {options}")).expect_err("the check passed");
        assert!(report.lines().any(|line| line.trim().starts_with("failed") && line.contains(contract)), "{report}");
    }

    /// The PNG of the last of so many frames, under a key script.
    pub fn picture(&self, frames: u32, keys: &str) -> Vec<u8> {
        self.write("test.keys", keys);
        self.takt80(&format!("run main.asm --frames {frames} --keys test.keys --png frame.png"));
        self.read("frame.png")
    }

    /// The frame in which a label is first reached, if that is within so many.
    pub fn frame_of(&self, label: &str, frames: u32, keys: &str) -> Option<u64> {
        self.write("test.keys", keys);
        match self.attempt(&format!("run main.asm --until {label} --frames {frames} --keys test.keys --json")) {
            Ok(text) => {
                let first = serde_json::Deserializer::from_str(&text).into_iter::<serde_json::Value>().next();
                Some(first.unwrap().unwrap()["frames"].as_u64().unwrap())
            }
            Err(text) => {
                assert!(text.contains("not reach"), "{text}");
                None
            }
        }
    }

    /// The README's picture is the program's own, at this frame.
    #[track_caller]
    pub fn shows_its_picture(&self, frames: u32) {
        assert!(self.text("README.md").contains(&format!("--frames {frames} --png picture.png")));
        let [shown, kept] = [self.picture(frames, ""), self.read("picture.png")].map(|file| pixels(&file));
        assert!(shown == kept, "picture.png is out of date");
    }
}

/// A PNG's pixels as red, green and blue, row by row.
pub fn pixels(file: &[u8]) -> Vec<[u8; 3]> {
    let mut decoder = png::Decoder::new(std::io::Cursor::new(file));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let samples = reader.next_frame(&mut bytes).unwrap().color_type.samples();
    bytes.chunks(samples).map(|pixel| [pixel[0], pixel[1], pixel[2]]).collect()
}
