//! Gives a name a new spelling.
//!
//! Invariant: a rename is offered only after the renamed project has been built to the same bytes, with no new error.

use std::collections::BTreeSet;

use super::names::is_unscoped;
use super::{Analysis, Cursor, Workspace};
use crate::assemble::{Item, ItemKind};
use crate::source::{Files, SourceFile, Span};
use crate::syntax::Dialect;

impl Analysis {
    /// The part of the word at the cursor that a rename would change: `draw` in `gfx.draw`.
    pub fn renamed_part(&self, cursor: Cursor) -> Result<Span, String> {
        let item = self.item_to_rename(cursor)?;
        let part = self.word_at(cursor).and_then(|word| self.part(word, 0, last_part(&item.name)));
        part.ok_or_else(|| made_up(item))
    }

    /// The places to write `name` in. `build` assembles a workspace as this analysis was assembled.
    pub fn rename(
        &self,
        cursor: Cursor,
        name: &str,
        workspace: &Workspace,
        build: impl FnOnce(&Workspace) -> Analysis,
    ) -> Result<BTreeSet<Span>, String> {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_plain || name.bytes().next().is_none_or(|first| first.is_ascii_digit()) {
            return Err(format!("`{name}` is no name: use letters, digits and `_`, and begin with a letter or `_`"));
        }
        let spans = self.places_to_rename(cursor)?;
        let renamed = build(&self.with_replaced(&spans, name, workspace)?);
        let errors = |analysis: &Analysis| -> Vec<String> {
            let errors = analysis.assembly.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
            errors.map(|error| error.message.clone()).collect()
        };
        let before = errors(self);
        let after = errors(&renamed);
        if after.len() > before.len() {
            let error = after.iter().find(|error| !before.contains(error)).unwrap_or(&after[0]);
            Err(format!("the new name would cause an error: {error}"))
        } else if renamed.assembly.stream.bytes != self.assembly.stream.bytes {
            Err("the new name would change the program's bytes".into())
        } else if renamed.assembly.program.start.entry != self.assembly.program.start.entry {
            Err("the program starts at this label because of its name; name the entry with END first".into())
        } else {
            Ok(spans)
        }
    }

    fn item_to_rename(&self, cursor: Cursor) -> Result<&Item, String> {
        let first = self.items_at(cursor).first().map(|&item| &self.assembly.index.items[item]);
        first.ok_or_else(|| "there is no label, macro or define here".into())
    }

    fn places_to_rename(&self, cursor: Cursor) -> Result<BTreeSet<Span>, String> {
        let index = &self.assembly.index;
        let item = self.item_to_rename(cursor)?;
        if is_unscoped(item) {
            return Ok(self.definitions(cursor).into_iter().chain(self.references(cursor)).collect());
        }
        let old = last_part(&item.name);
        self.part(item.definition, 0, old).ok_or_else(|| made_up(item))?;

        // One line may define many names, in a macro. Each instance of a structure has a label for each field.
        let is_instance = |other: &Item| {
            item.kind == ItemKind::Field
                && last_part(&other.name) == old
                && self.part(other.definition, 0, old).is_none()
        };
        let is_same = |other: &&Item| {
            (other.definition == item.definition && last_part(&other.name) == old) || is_instance(other)
        };
        let names: BTreeSet<_> = index.items.iter().filter(is_same).map(|other| &*other.name).collect();

        let definitions = index.items.iter().map(|other| (other.definition, other));
        let known: Vec<_> = index.uses.iter().map(|&(span, at)| (span, &index.items[at])).chain(definitions).collect();
        let mut spans = BTreeSet::new();
        for (word, meant) in &known {
            let depth = owners(&meant.name).position(|owner| names.contains(owner));
            spans.extend(depth.and_then(|depth| self.part(*word, depth, old)));
        }

        // The index lacks what was not assembled, such as the other branch of an IF. Those words go by their spelling.
        let known: BTreeSet<_> = known.iter().map(|(word, _)| *word).collect();
        for word in self.words_of_code().filter(|word| !known.contains(word)) {
            let text = self.text(word);
            for (depth, written) in owners(text.trim_start_matches('@')).enumerate() {
                let Some(part) = self.part(word, depth, old).filter(|_| self.may_mean(written, word, item)) else {
                    continue;
                };
                let is_rival = |other: &Item| !names.contains(&*other.name) && self.may_mean(written, word, other);
                if index.items.iter().any(is_rival) {
                    let sources = &self.assembly.program.sources;
                    let place = sources.describe(sources.origin(word));
                    return Err(format!("{place} is not assembled, and its `{written}` could mean several labels"));
                }
                spans.insert(part);
            }
        }
        Ok(spans)
    }

    fn may_mean(&self, written: &str, word: Span, item: &Item) -> bool {
        let Some(cut) = item.name.len().checked_sub(written.len()) else { return false };
        let Some((scope, _)) = item.name.split_at_checked(cut).filter(|(_, end)| self.is_same_name(end, written))
        else {
            return false;
        };
        if written.starts_with('.') {
            return self.label_above(Cursor { file: word.file, offset: word.start }).is_some_and(|it| it.name == scope);
        }
        let needs_owner = matches!(item.kind, ItemKind::LocalLabel | ItemKind::Field);
        (scope.is_empty() || scope.ends_with('.')) && (!needs_owner || written.contains('.'))
    }

    fn is_same_name(&self, one: &str, other: &str) -> bool {
        one == other || (self.assembly.dialect == Dialect::Rasm && one.eq_ignore_ascii_case(other))
    }

    /// The part of a dotted word that has `depth` parts after it, if it reads `old`.
    fn part(&self, word: Span, depth: usize, old: &str) -> Option<Span> {
        let bytes = &self.assembly.program.sources.file(word.file).text()[word.start as usize..word.end as usize];
        let owner = owners(str::from_utf8(bytes).ok()?).nth(depth)?;
        let part = last_part(owner);
        let end = word.start + owner.len() as u32;
        (part.eq_ignore_ascii_case(old) && !old.starts_with(|first: char| first.is_ascii_digit())).then(|| Span {
            start: end - part.len() as u32,
            end,
            ..word
        })
    }

    fn with_replaced(&self, spans: &BTreeSet<Span>, name: &str, workspace: &Workspace) -> Result<Workspace, String> {
        let mut changed = workspace.clone();
        for file in spans.iter().map(|span| span.file).collect::<BTreeSet<_>>() {
            let source = self.assembly.program.sources.file(file);
            let path = source.path();
            let Some(bytes) = workspace.read(path).ok().filter(|_| path.is_absolute()) else {
                return Err(format!("the name is in {}, which cannot be edited", path.display()));
            };
            // Not every editor tells of changes to the files that are not open.
            if !SourceFile::decode(path.into(), bytes).is_ok_and(|now| now.text() == source.text()) {
                return Err(format!("{} has changed on the disc; save a source, and try again", path.display()));
            }
            let mut text = source.text().to_vec();
            for span in spans.iter().rev().filter(|span| span.file == file) {
                text.splice(span.start as usize..span.end as usize, name.bytes());
            }
            let mark = if source.has_byte_order_mark() { "\u{FEFF}" } else { "" };
            changed.set_bytes(path, [mark.as_bytes(), &text].concat());
        }
        Ok(changed)
    }
}

/// `a.b.c`, `a.b` and `a`
fn owners(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0))
}

fn last_part(name: &str) -> &str {
    name.rsplit(['.', '>', '@', '!']).next().unwrap_or(name)
}

fn made_up(item: &Item) -> String {
    format!("`{}` is not written out where it is defined, so it cannot be renamed", item.name)
}
