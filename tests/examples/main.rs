//! The programs in `examples/`, and those that `takt80 new` writes, through the command line.

mod boulders;
mod hexagon;
mod new;
mod plus_sprites;
mod rig;
