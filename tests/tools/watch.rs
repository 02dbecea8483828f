use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStderr, Stdio};

use crate::project::Project;

struct Watcher(Child, Lines<BufReader<ChildStderr>>);

impl Watcher {
    fn start(project: &Project, line: &str) -> Self {
        let mut child = project.command(line).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let messages = BufReader::new(child.stderr.take().unwrap()).lines();
        Self(child, messages)
    }

    /// The messages of the next run.
    fn round(&mut self) -> String {
        self.1.by_ref().map(Result::unwrap).take_while(|line| !line.starts_with("watching")).collect()
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// In one step, as editors save.
fn save(project: &Project, name: &str, text: &str) {
    std::fs::write(project.path("saving"), text)
        .and_then(|()| std::fs::rename(project.path("saving"), project.path(name)))
        .unwrap();
}

#[test]
fn a_build_follows_a_file_that_appears_breaks_and_is_mended() {
    let project = Project::with(&[("a.asm", " include \"b.asm\"")]);
    let mut watcher = Watcher::start(&project, "build a.asm --raw=a.bin --watch");
    assert!(watcher.round().contains("cannot find"));
    for (text, message, bytes) in
        [(" db \"1\"", "b.asm has changed", "1"), (" oops", "oops", "1"), (" db \"22\"", "2 used", "22")]
    {
        save(&project, "b.asm", text);
        assert!(watcher.round().contains(message), "{text}");
        assert_eq!(project.text("a.bin"), bytes);
    }
}

#[test]
fn a_check_follows_its_key_script() {
    let source = ";@ target zx48; keys \"play.keys\"\n org $8000\nstart: ei\n halt ;@ every 1 frame\n jr start";
    let project = Project::with(&[("a.asm", source), ("play.keys", "")]);
    let mut watcher = Watcher::start(&project, "check a.asm --watch");
    assert_eq!(watcher.round(), "");
    save(&project, "play.keys", "nonsense");
    assert!(watcher.round().contains("nonsense"));
}
