//! A scratch folder in which takt80 runs, with no ROMs but those that a test gives it.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub struct Folder {
    own: tempfile::TempDir,
    pub roms: PathBuf,
}

impl Folder {
    pub fn new() -> Self {
        Self { own: tempfile::tempdir().unwrap(), roms: PathBuf::new() }
    }

    pub fn with(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        std::fs::create_dir_all(self.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(self.path().join(name), bytes).unwrap();
        self
    }

    /// With `game.asm`, which has these lines from `start` at $8000 on, and then spins at `done`.
    pub fn game(target: &str, lines: &str) -> Self {
        Self::new().with("game.asm", format!(";@ target {target}\n org $8000\nstart:\n{lines}\ndone: jr done\n"))
    }

    pub fn path(&self) -> &Path {
        self.own.path()
    }

    pub fn file(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path().join(name)).unwrap()
    }

    /// The status, and all that it printed.
    pub fn takt80(&self, line: &str) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_takt80"));
        command.args(line.split(' ')).current_dir(self.path()).env("TAKT80_ROMS", &self.roms);
        let output = command.env("HOME", self.path()).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    #[track_caller]
    pub fn succeeds(&self, line: &str) -> String {
        let (status, text) = self.takt80(line);
        assert_eq!(status, 0, "{line}: {text}");
        text
    }

    #[track_caller]
    pub fn fails(&self, line: &str, wanted: &[&str]) {
        let (status, text) = self.takt80(line);
        assert!(status == 1 && wanted.iter().all(|part| text.contains(part)), "{line}: {status}: {text}");
    }

    /// What `run --json` gives, which must come with no warning.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> Value {
        let text = self.succeeds(&format!("run {arguments} --json"));
        serde_json::from_str(&text).unwrap_or_else(|_| panic!("{text}"))
    }

    #[track_caller]
    pub fn register(&self, arguments: &str, name: &str) -> u64 {
        self.run(arguments)["registers"][name].as_u64().unwrap()
    }

    /// The 64K at the end of a run.
    #[track_caller]
    pub fn memory(&self, arguments: &str) -> Vec<u8> {
        self.succeeds(&format!("run {arguments} --dump memory.bin"));
        self.file("memory.bin")
    }
}
