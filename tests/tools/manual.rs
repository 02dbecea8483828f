//! Runs every command in the README, the docs and the examples' READMEs, and follows every link.
//!
//! The commands of a page run in order, in one scratch folder. It starts with the files of `manual/files/` and of
//! `folder::fill`; an example's page gets that example.
//!
//! | In a page | The test |
//! |---|---|
//! | A `sh` block | Runs each line, which must succeed |
//! | A `console` block | Runs each `$` line, which must print the lines below it in that order. `...` stands for any text. It must fail if they say `FAILED` or `error:` |
//! | An `asm` block that begins `; NAME.asm` | Writes that file |
//! | `takt80 ...` in a sentence or a table | Runs it, if its input is `game.*` or `main.asm`. Otherwise, looks its flags up in the help |

mod folder;
mod page;

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use rayon::prelude::*;

use self::page::{Page, Step};
use crate::project::Project;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The commands of other programs, each with the reason why it is not run here.
const OUTSIDE: [(&str, &str); 6] = [
    ("tests/fuzz/run tapes 60", "it needs a C++ compiler, a build of its own and a minute"),
    ("cargo test", "it is what runs this test"),
    ("cargo install --locked --path .", "it makes a release build, and writes outside the scratch folder"),
    ("pip install skoolkit", "it needs the network; .ci/run does it"),
    ("npm --prefix src/lsp/vscode run package", "it needs Node.js; .ci/run does it"),
    ("code --install-extension src/lsp/vscode/takt80.vsix", "it needs VS Code"),
];

#[test]
fn every_command_does_what_its_page_shows() {
    let pages = Page::all();
    let faults: Vec<_> = pages.par_iter().flat_map_iter(faults_in).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    let is_in_a_page = |wanted: &str| {
        let mut steps = pages.iter().flat_map(|page| &page.steps);
        steps.any(|step| matches!(step, Step::Run { words, .. } if words.join(" ") == wanted))
    };
    for (command, _) in OUTSIDE {
        assert!(is_in_a_page(command), "no page has `{command}`");
    }
}

#[test]
fn every_link_leads_somewhere_and_every_page_has_one() {
    let pages = Page::all();
    let mut unlinked: HashSet<_> = pages.iter().map(|page| &page.path).collect();
    for page in &pages {
        for link in page.links.iter().filter(|link| !link.starts_with("https://")) {
            let case = format!("{}: {link}", page.path.display());
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let path = path.canonicalize().expect(&case);
            let path = if path.is_dir() { path.join("README.md") } else { path };
            let has_anchor = |other: &Page| other.path == path && other.anchors.iter().any(|own| own == anchor);
            assert!(anchor.is_empty() || pages.iter().any(has_anchor), "{case}");
            unlinked.remove(&path);
        }
    }
    assert_eq!(unlinked, HashSet::new());
}

fn faults_in(page: &Page) -> Vec<String> {
    let project = Project::with(&[]);
    std::fs::create_dir(project.path("roms")).unwrap();
    if page.steps.iter().any(|step| matches!(step, Step::Run { .. })) {
        folder::fill(&project, page);
    }
    let mut folder = project.path("");
    let mut faults = Vec::new();
    for step in &page.steps {
        let (words, outcome) = match step {
            Step::Write { name, text } => {
                std::fs::write(folder.join(name), text).unwrap();
                continue;
            }
            Step::Mention(words) => (words, is_in_help(&project, words)),
            Step::Run { words, shown } => {
                let line: Vec<_> = words.iter().map(String::as_str).take_while(|&word| word != "|").collect();
                let outcome = match &line[..] {
                    ["cd", name] => {
                        folder.push(name);
                        Ok(())
                    }
                    ["takt80", arguments @ ..] => run(command(&project, page, arguments).current_dir(&folder), shown),
                    ["cargo", "run", "--", arguments @ ..] => {
                        run(command(&project, page, arguments).current_dir(ROOT), shown)
                    }
                    _ if OUTSIDE.iter().any(|outside| outside.0 == line.join(" ")) => Ok(()),
                    _ => Err("it is not takt80's, and OUTSIDE gives no reason to leave it out".into()),
                };
                (words, outcome)
            }
        };
        faults.extend(outcome.err().map(|fault| format!("{}: {}\n{fault}", page.path.display(), words.join(" "))));
    }
    faults
}

/// The scratch folder is the home, so no ROM of this computer is used or installed.
fn command(project: &Project, page: &Page, arguments: &[&str]) -> Command {
    let home = project.path("");
    let mut command = project.command("");
    command.args(arguments.iter().map(|word| word.strip_prefix("~/").map_or(word.into(), |rest| home.join(rest))));
    match arguments {
        // No browser is opened, and no fixed port is taken.
        ["play", ..] => command.args(["--no-open", "--port", "0"]),
        // Exploring all six in full would take a minute.
        ["check", ..] if page.is_example() => command.args(["--explore", "300"]),
        _ => &mut command,
    };
    command.env("HOME", &home).env("TAKT80_ROMS", home.join("roms"));
    command.env("TAKT80_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command
}

fn run(command: &mut Command, shown: &[String]) -> Result<(), String> {
    let (reader, writer) = std::io::pipe().unwrap();
    let mut child = command.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
    // The command holds the pipe's other end until it is given something else.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut printed = Vec::new();
    let mut is_serving = false;
    for line in BufReader::new(reader).lines().map(Result::unwrap) {
        // `--watch` and `play` go on until they are ended.
        is_serving = line.starts_with("watching") || line.starts_with("playing ");
        printed.push(line);
        if is_serving {
            child.kill().unwrap();
            break;
        }
    }
    let status = child.wait().unwrap();
    let fails = shown.iter().any(|line| line.starts_with("FAILED") || line.starts_with("error:"));
    let has_error = printed.iter().any(|line| line.starts_with("error"));
    let is_as_shown = if is_serving { !has_error } else { status.code() == Some(fails.into()) };
    let mut rest = printed.iter();
    let missing = shown.iter().filter(|line| line.trim() != "...").find(|line| !rest.any(|own| fits(own, line)));
    let printed = printed[..printed.len().min(60)].join("\n");
    match missing {
        _ if !is_as_shown => Err(format!("it ended with {status}:\n{printed}")),
        Some(line) => Err(format!("it did not print `{line}`, but:\n{printed}")),
        None => Ok(()),
    }
}

fn fits(line: &str, pattern: &str) -> bool {
    match pattern.split_once("...") {
        None => line.trim_end() == pattern.trim_end(),
        Some((start, more)) => line.strip_prefix(start).is_some_and(|rest| {
            (0..=rest.len()).filter_map(|skipped| rest.get(skipped..)).any(|rest| fits(rest, more))
        }),
    }
}

/// For a command that is not whole, such as `takt80 run --frames N`.
fn is_in_help(project: &Project, words: &[String]) -> Result<(), String> {
    let is_kind = |word: &String| words[1] == "gen" && word.bytes().all(|letter| letter.is_ascii_lowercase());
    let name = &words[1..if words.get(2).is_some_and(is_kind) { 3 } else { 2 }];
    let help = project.command("help").args(name).output().unwrap();
    let text = String::from_utf8(help.stdout).unwrap();
    let known: HashSet<_> = text.split(|letter: char| !letter.is_alphanumeric() && letter != '-').collect();
    let flags = words.iter().filter(|word| word.starts_with('-')).filter_map(|word| word.split('=').next());
    let unknown: Vec<_> = flags.filter(|flag| !known.contains(flag)).collect();
    if help.status.success() && unknown.is_empty() { Ok(()) } else { Err(format!("the help lacks it: {unknown:?}")) }
}
