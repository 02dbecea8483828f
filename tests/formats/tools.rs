//! A scratch folder in which outside tools run.

use std::process::Command;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(name: &str, bytes: &[u8]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write(name, bytes);
        folder
    }

    pub fn path(&self) -> &std::path::Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        std::fs::write(self.path().join(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path().join(name)).unwrap()
    }

    /// Runs a command whose words are separated by spaces, and gives what it printed.
    #[track_caller]
    pub fn run(&self, command: &str) -> String {
        self.attempt(command).unwrap_or_else(|output| panic!("`{command}` failed: {output}"))
    }

    pub fn attempt(&self, command: &str) -> Result<String, String> {
        let mut words = command.split(' ');
        // Debian keeps MAME in a folder that is not on every PATH.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(std::env::split_paths(&path).chain(["/usr/games".into()])).unwrap();
        let mut tool = Command::new(words.next().unwrap());
        let output = tool.args(words).env("PATH", path).current_dir(self.path()).output();
        let output = output.unwrap_or_else(|error| panic!("cannot start `{command}`: {error}"));
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() { Ok(text) } else { Err(text) }
    }
}
