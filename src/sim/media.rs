//! What a machine's storage holds.
//!
//! Invariant: clones share every file until one of them writes to it, and no write reaches the host.

use std::collections::BTreeMap;
use std::sync::Arc;

/// The files on the card that esxDOS serves. Names match in any letter case.
#[derive(Clone, Debug, Default)]
pub struct Media {
    files: Arc<BTreeMap<String, Arc<Vec<u8>>>>,
}

impl Media {
    /// Replaces any file of that name.
    pub fn add_file(&mut self, name: &str, bytes: Vec<u8>) {
        Arc::make_mut(&mut self.files).insert(name.to_ascii_lowercase(), Arc::new(bytes));
    }

    pub fn file(&self, name: &str) -> Option<&[u8]> {
        self.files.get(&name.to_ascii_lowercase()).map(|bytes| bytes.as_slice())
    }

    pub(super) fn file_mut(&mut self, name: &str) -> Option<&mut Vec<u8>> {
        Arc::make_mut(&mut self.files).get_mut(&name.to_ascii_lowercase()).map(Arc::make_mut)
    }
}
