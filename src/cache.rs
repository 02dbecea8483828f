//! Results of slow, pure work, kept under a digest of all that went into them.
//!
//! Invariant: a cache changes how long a build takes, never what it gives. A store may forget anything at any time.

use std::collections::HashMap;
use std::fmt;
use std::sync::Mutex;

use sha2::{Digest, Sha256};

pub trait Cache {
    fn get(&self, key: &Key) -> Option<Vec<u8>>;

    fn put(&self, key: &Key, value: &[u8]);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub [u8; 32]);

impl Key {
    /// The first part names the kind of work and its version; the rest are its settings and inputs.
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut digest = Sha256::new();
        for part in parts {
            digest.update((part.len() as u64).to_le_bytes());
            digest.update(part);
        }
        Self(digest.finalize().into())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// Keeps results for as long as it lives, such as over the passes of one build.
#[derive(Debug, Default)]
pub struct MemoryCache {
    values: Mutex<HashMap<Key, Vec<u8>>>,
}

impl Cache for MemoryCache {
    fn get(&self, key: &Key) -> Option<Vec<u8>> {
        self.values.lock().ok()?.get(key).cloned()
    }

    fn put(&self, key: &Key, value: &[u8]) {
        if let Ok(mut values) = self.values.lock() {
            values.insert(*key, value.to_vec());
        }
    }
}
