//! Reads the commands, links and headings of the Markdown pages.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use super::ROOT;

pub struct Page {
    pub path: PathBuf,
    pub steps: Vec<Step>,
    pub links: Vec<String>,
    pub anchors: Vec<String>,
}

pub enum Step {
    Write { name: String, text: String },
    Run { words: Vec<String>, shown: Vec<String> },
    Mention(Vec<String>),
}

impl Page {
    pub fn all() -> Vec<Self> {
        let root = Path::new(ROOT).canonicalize().unwrap();
        let entries = |folder: &Path| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let folders = [root.clone(), root.join("docs")].into_iter().chain(entries(&root.join("examples")));
        let paths = folders.flat_map(|folder| entries(&folder));
        paths.filter(|path| path.extension().is_some_and(|ending| ending == "md")).map(Self::read).collect()
    }

    pub fn is_example(&self) -> bool {
        self.path.ancestors().nth(2).is_some_and(|folder| folder.ends_with("examples"))
    }

    fn read(path: PathBuf) -> Self {
        let markdown = std::fs::read_to_string(&path).unwrap();
        let mut page = Self { path, steps: Vec::new(), links: Vec::new(), anchors: Vec::new() };
        let mut language = String::new();
        let mut text = String::new();
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string())
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::Start(Tag::CodeBlock(kind)) => {
                    language = if let CodeBlockKind::Fenced(name) = kind { name.into_string() } else { String::new() };
                    text.clear();
                }
                Event::End(TagEnd::CodeBlock) => page.add_block(&language, &text),
                Event::Text(more) => text += &more,
                Event::Code(code) => {
                    text += &code;
                    page.steps.extend(code.starts_with("takt80 ").then(|| inline(&code)));
                }
                _ => {}
            }
        }
        page
    }

    fn add_block(&mut self, language: &str, text: &str) {
        let name = text.lines().next().and_then(|line| line.strip_prefix("; ")).filter(|name| name.ends_with(".asm"));
        self.steps.extend(name.map(|name| Step::Write { name: name.into(), text: text.into() }));
        for line in text.lines() {
            match (language, line.strip_prefix("$ "), self.steps.last_mut()) {
                ("sh", ..) => self.steps.push(Step::Run { words: words(line), shown: Vec::new() }),
                ("console", Some(line), _) => self.steps.push(Step::Run { words: words(line), shown: Vec::new() }),
                ("console", None, Some(Step::Run { shown, .. })) => shown.push(line.into()),
                _ => assert!(
                    language != "console" && !line.starts_with("$ ") && !line.starts_with("takt80 "),
                    "{}: `{line}` belongs in a sh block, or after a command in a console block",
                    self.path.display()
                ),
            }
        }
    }
}

fn inline(code: &str) -> Step {
    let words = words(code);
    let has_input = words.get(2).is_some_and(|input| input.starts_with("game.") || input == "main.asm");
    if has_input { Step::Run { words, shown: Vec::new() } } else { Step::Mention(words) }
}

fn words(line: &str) -> Vec<String> {
    shlex::split(line).expect(line)
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|&letter| letter.is_alphanumeric() || " -_".contains(letter));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}
