//! Finds the main loop of the scripted run, with no play.

use super::player::Player;
use super::walk::Walk;
use super::{Explorer, Finder, MainLoop};
use crate::sim::Machine;
use crate::timing::plan::Plan;
use crate::timing::run::Observations;

/// The loop that the program is in from this frame on.
pub fn scripted_loop(plan: &Plan, start: &Machine, frame: u64) -> Option<MainLoop> {
    let script = Observations::default();
    let explorer = Explorer::new(plan, start, &script, &|_| {});
    let marks = vec![0; explorer.code.instructions.len()];
    let mut walk = Walk::new(&explorer, &explorer.first_moment(), &marks, Finder::Script);
    walk.go(frame);
    // This player has no keys, so those of the script stay.
    explorer.main_loop(&[walk.snapshot()], &Player::default())
}
