//! The programs in `examples/`, and those that `takt80 new` writes, through the command line.

mod boulders;
mod gluf;
mod hex_map;
mod hexagon;
mod new;
mod plus_sprites;
mod rig;
mod tower;
mod tunes;
