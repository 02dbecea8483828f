//! What a machine's storage holds: a tape, a disc, and the files of a memory card.
//!
//! Invariant: clones share everything until one of them writes, and no write reaches the host.

mod card;

use std::sync::Arc;

pub use card::Folder;
pub(super) use card::{Card, Node, short_name};

use super::chips::tape_deck::TapeDeck;
use crate::format::floppy::Floppy;
use crate::format::image::Disc;
use crate::format::tape::Tape;

#[derive(Clone, Default)]
pub struct Media {
    pub(super) deck: TapeDeck,
    pub(super) disc: Option<Arc<Floppy>>,
    /// What esxDOS serves. On a CPC without its disc ROM, what stands in for the disc.
    pub(super) card: Option<Card>,
}

impl Media {
    /// Wound to the start of a block.
    pub fn insert_tape(&mut self, tape: Tape, block: usize) {
        self.deck = TapeDeck::with(tape, block);
    }

    pub fn insert_disc(&mut self, disc: Disc) {
        self.disc = Some(Arc::new(disc.floppy));
        if !disc.files.is_empty() {
            self.card = None;
        }
        for (name, bytes) in disc.files {
            self.add_file(&name, bytes);
        }
    }

    /// Makes a folder the root of the card. Files that have been added lie over it.
    pub fn insert_folder(&mut self, folder: Arc<dyn Folder>) {
        self.card.get_or_insert_default().set_folder(folder);
    }

    /// Puts a file on the card, in place of any of that name. Names match in any letter case.
    pub fn add_file(&mut self, name: &str, bytes: Vec<u8>) {
        self.card.get_or_insert_default().set(name, Some(Node::File(Arc::new(bytes))));
    }

    /// A file of the card, with what the program has written to it.
    pub fn file(&self, name: &str) -> Option<Arc<Vec<u8>>> {
        self.card.as_ref()?.file(name)
    }

    /// The disc, with what the program has written to it.
    pub fn disc(&self) -> Option<&Floppy> {
        self.disc.as_deref()
    }
}
