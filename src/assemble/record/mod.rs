//! What the last pass leaves: the line map, the listing, SLD, the index and the result.

pub mod assembly;
mod entry;
pub mod image;
pub mod index;
pub mod products;
mod references;
pub mod trace;
