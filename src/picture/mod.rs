//! Pictures: reading and writing their files, and the colours of each machine.

mod screenshot;

pub use screenshot::{Animation, Rgb, Screenshot};
