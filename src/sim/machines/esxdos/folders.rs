//! esxDOS's calls on folders.

use super::files::{TIME_AND_DATE, USES_HEADER, header_of};
use super::{Call, Error, Handle, Outcome};
use crate::sim::media::{Node, short_name};

/// Bits of F_OPENDIR's mode.
const LONG_NAMES: u8 = 0x10;
const USES_WILDCARDS: u8 = 0x20;

impl Call<'_> {
    pub(super) fn existing_folder(&self) -> Outcome<String> {
        let path = self.path(self.pointer)?;
        match self.card.get(&path) {
            Some(Node::Folder) => Ok(path),
            Some(Node::File(_)) => Err(Error::NotFolder),
            None => Err(Error::BadPath),
        }
    }

    pub(super) fn open_folder(&mut self) -> Outcome {
        let path = self.existing_folder()?;
        let handle =
            self.system.add_handle(Handle { path, mode: (self.cpu.bc() >> 8) as u8, position: 0, is_folder: true })?;
        self.give(handle)
    }

    pub(super) fn read_folder(&mut self) -> Outcome {
        let Handle { path, mode, position, .. } = self.handle(true)?.clone();
        let pattern = if mode & USES_WILDCARDS != 0 { self.text(self.cpu.de())?.to_lowercase() } else { "*".into() };
        let mut names = self.card.list(&path).into_iter().enumerate().skip(position);
        let Some((index, name)) = names.find(|(_, name)| matches_pattern(&name.to_lowercase(), &pattern)) else {
            return self.give(0);
        };
        self.handle(true)?.position = index + 1;
        let path = if path.is_empty() { name.clone() } else { format!("{path}/{name}") };
        let (attributes, size) = self.status(&path)?;
        let name = if mode & LONG_NAMES != 0 { name } else { short_name(&name) };
        let header = (mode & USES_HEADER != 0).then(|| header_of(&self.card.file(&path).unwrap_or_default()));
        let entry = [&[attributes], name.as_bytes(), &[0], &TIME_AND_DATE, &size, &header.unwrap_or_default()].concat();
        self.board.store(self.pointer, &entry);
        self.give(1)
    }

    pub(super) fn give_folder(&mut self) -> Outcome {
        let drive = if self.system.is_next { "C:" } else { "" };
        let end = if self.system.folder.is_empty() { "" } else { "/" };
        self.board.store(self.pointer, format!("{drive}/{}{end}\0", self.system.folder).as_bytes());
        Ok(())
    }

    pub(super) fn make_folder(&mut self) -> Outcome {
        let path = self.path(self.pointer)?;
        self.require_parent(&path)?;
        if self.card.get(&path).is_some() {
            return Err(Error::Exists);
        }
        self.card.set(&path, Some(Node::Folder));
        Ok(())
    }

    pub(super) fn remove_folder(&mut self) -> Outcome {
        let path = self.existing_folder()?;
        if path.is_empty() || !self.card.list(&path).is_empty() {
            return Err(Error::FolderInUse);
        }
        self.card.set(&path, None);
        Ok(())
    }
}

/// `?` stands for one character, and `*` for any number. As in MS-DOS, `*.*` also takes a name with no dot.
fn matches_pattern(name: &str, pattern: &str) -> bool {
    let name: Vec<_> = name.chars().collect();
    // For each length, whether the pattern so far matches that much of the name.
    let mut matched: Vec<_> = (0..=name.len()).map(|length| length == 0).collect();
    for wanted in pattern.chars() {
        let before = matched.clone();
        for length in 0..=name.len() {
            matched[length] = match wanted {
                '*' => before[length] || length > 0 && matched[length - 1],
                _ => length > 0 && before[length - 1] && (wanted == '?' || wanted == name[length - 1]),
            };
        }
    }
    matched[name.len()] || pattern == "*.*"
}
