//! A memory card: a folder of the host, under whatever the program has changed.
//!
//! Invariant: the host is asked only for names that it has listed itself, so no path that a program makes up reaches it.
//! A path here has `/` between its names, no `.` or `..`, and any letter case. The root's is empty.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

/// A folder of the host. Paths are relative to it.
pub trait Folder: Send + Sync {
    /// The names inside a folder, each with whether it is a folder too.
    fn list(&self, path: &Path) -> Vec<(String, bool)>;

    fn read(&self, path: &Path) -> Option<Vec<u8>>;
}

#[derive(Clone)]
pub enum Node {
    File(Arc<Vec<u8>>),
    Folder,
}

#[derive(Clone, Default)]
pub struct Card {
    host: Option<Arc<Host>>,
    /// By path in lower case: the name as it was written, and `None` for what has been deleted.
    changes: Arc<BTreeMap<String, (String, Option<Node>)>>,
}

struct Host {
    folder: Arc<dyn Folder>,
    /// Each path is looked up once, so that all clones of a machine see the same.
    seen: Mutex<HashMap<String, Option<Node>>>,
}

impl Card {
    pub fn set_folder(&mut self, folder: Arc<dyn Folder>) {
        self.host = Some(Arc::new(Host { folder, seen: Mutex::default() }));
    }

    pub fn get(&self, path: &str) -> Option<Node> {
        let key = path.to_lowercase();
        match self.changes.get(&key) {
            _ if path.is_empty() => Some(Node::Folder),
            Some((_, node)) => node.clone(),
            None => {
                let host = self.host.as_ref()?;
                let mut seen = host.seen.lock().expect("no holder panics");
                seen.entry(key).or_insert_with(|| host.read(path)).clone()
            }
        }
    }

    pub fn file(&self, path: &str) -> Option<Arc<Vec<u8>>> {
        match self.get(path)? {
            Node::File(bytes) => Some(bytes),
            Node::Folder => None,
        }
    }

    pub fn is_folder(&self, path: &str) -> bool {
        matches!(self.get(path), Some(Node::Folder))
    }

    /// `None` deletes it.
    pub fn set(&mut self, path: &str, node: Option<Node>) {
        let name = path.rsplit('/').next().unwrap_or_default();
        Arc::make_mut(&mut self.changes).insert(path.to_lowercase(), (name.into(), node));
    }

    pub fn file_mut(&mut self, path: &str) -> Option<&mut Vec<u8>> {
        let key = path.to_lowercase();
        if !self.changes.contains_key(&key) {
            self.set(path, self.get(path));
        }
        match Arc::make_mut(&mut self.changes).get_mut(&key)? {
            (_, Some(Node::File(bytes))) => Some(Arc::make_mut(bytes)),
            _ => None,
        }
    }

    /// The bytes of all the files that the program has changed.
    pub fn written_size(&self) -> usize {
        let size =
            |(_, node): &(String, Option<Node>)| if let Some(Node::File(bytes)) = node { bytes.len() } else { 0 };
        self.changes.values().map(size).sum()
    }

    /// The names in a folder, in the order of the alphabet.
    pub fn list(&self, path: &str) -> Vec<String> {
        let on_host = self.host.iter().filter_map(|host| Some(host.folder.list(&host.find(path)?.0))).flatten();
        let mut names: BTreeMap<_, _> = on_host.map(|(name, _)| (name.to_lowercase(), name)).collect();
        for (key, (name, node)) in self.changes.iter() {
            let (parent, own) = key.rsplit_once('/').unwrap_or(("", key));
            if parent == path.to_lowercase() {
                names.remove(own);
                names.extend(node.as_ref().map(|_| (own.into(), name.clone())));
            }
        }
        names.into_values().collect()
    }
}

impl Host {
    /// The host's own spelling of a path, and whether it is a folder.
    fn find(&self, path: &str) -> Option<(PathBuf, bool)> {
        let mut found = (PathBuf::new(), true);
        for wanted in path.split('/').filter(|name| !name.is_empty()).map(str::to_lowercase) {
            let mut entries = self.folder.list(&found.0);
            entries.sort();
            let by_name = entries.iter().find(|entry| entry.0.to_lowercase() == wanted);
            let entry =
                by_name.or_else(|| entries.iter().find(|entry| short_name(&entry.0).to_lowercase() == wanted))?;
            found = (found.0.join(&entry.0), entry.1);
        }
        Some(found)
    }

    fn read(&self, path: &str) -> Option<Node> {
        match self.find(path)? {
            (_, true) => Some(Node::Folder),
            (path, false) => self.folder.read(&path).map(|bytes| Node::File(Arc::new(bytes))),
        }
    }
}

/// The name of eight and three characters that FAT gives to the first file with this long one.
pub fn short_name(name: &str) -> String {
    let (stem, extension) = name.rsplit_once('.').filter(|parts| !parts.0.is_empty()).unwrap_or((name, ""));
    let kept = |part: &str, most| {
        part.chars().filter(|letter| letter.is_ascii_graphic() && *letter != '.').take(most).collect::<String>()
    };
    let fits = kept(stem, 8) == stem && kept(extension, 3) == extension;
    let stem = if fits { stem.into() } else { kept(stem, 6) + "~1" };
    let dot = if extension.is_empty() { "" } else { "." };
    format!("{stem}{dot}{}", kept(extension, 3)).to_uppercase()
}
