//! A folder with one source in it, and the commands run there.

use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// Sets up an uncontended stack and an IM 2 handler that only returns. Interrupts are left off.
pub const PROLOGUE: &str = " org $BE00 : ds 257,$BF : org $BFBF : ret : org $8000
start: ld sp,$BD00 : ld a,$BE : ld i,a : im 2";

pub struct Project(TempDir);

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new(source: &str) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("main.asm", source);
        project
    }

    /// A program that runs `main` after the prologue.
    pub fn game(target: &str, main: &str) -> Self {
        Self::new(&format!(";@ target {target}\n;@ frames 12\n{PROLOGUE}\n{main}\n"))
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn takt80(&self, line: &str) -> Outcome {
        self.with_words(line.split(' '))
    }

    pub fn with_words<'w>(&self, words: impl Iterator<Item = &'w str>) -> Outcome {
        self.run(Command::new(env!("CARGO_BIN_EXE_takt80")).args(words))
    }

    pub fn with_threads(&self, count: &str, line: &str) -> Outcome {
        self.run(Command::new(env!("CARGO_BIN_EXE_takt80")).args(line.split(' ')).env("RAYON_NUM_THREADS", count))
    }

    /// An empty name turns the cache off.
    pub fn with_cache(&self, folder: &str, line: &str) -> Outcome {
        self.run(Command::new(env!("CARGO_BIN_EXE_takt80")).args(line.split(' ')).env("TAKT80_CACHE", folder))
    }

    pub fn run(&self, command: &mut Command) -> Outcome {
        let output = command.current_dir(&self.0).env_remove("TAKT80_ROMS").output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Outcome { status: output.status.code().unwrap(), stdout, stderr }
    }

    pub fn json(&self, line: &str) -> Value {
        let outcome = self.takt80(&format!("{line} --json"));
        serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("no report: {}", outcome.stderr))
    }

    /// Checks it, and gives the first contract whose text begins so, which must have this verdict.
    /// `held` stands for `proved` or `measured`.
    #[track_caller]
    pub fn expect(&self, text: &str, verdict: &str) -> Value {
        let report = self.json("check main.asm --explore off");
        let mut contracts = report["contracts"].as_array().unwrap().iter();
        let contract = contracts.find(|contract| contract["text"].as_str().unwrap().starts_with(text));
        let contract = contract.unwrap_or_else(|| panic!("no `{text}` in {report:#}"));
        let has_held = matches!(contract["verdict"].as_str(), Some("proved" | "measured"));
        assert!(contract["verdict"] == verdict || verdict == "held" && has_held, "not {verdict}: {report:#}");
        assert!(has_held || report["passed"] == false);
        contract.clone()
    }
}

/// Whether a contract's report holds these words anywhere.
pub fn says(contract: &Value, words: &str) -> bool {
    contract.to_string().contains(words)
}

pub fn range(contract: &Value) -> (i64, i64) {
    (contract["min"].as_i64().unwrap(), contract["max"].as_i64().unwrap())
}

/// Code that takes 26 * `rounds` + 5 T-states.
pub fn wait(rounds: u32) -> String {
    format!(" ld bc,{rounds} : dec bc : ld a,b : or c : jr nz,$-3")
}
