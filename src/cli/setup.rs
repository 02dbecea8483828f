//! The flags with which every command that simulates sets up its machine.

use std::path::PathBuf;

use crate::project::Setup;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Machine")]
pub struct SetupArgs {
    /// Start at this address instead of the program's entry
    #[arg(long, value_name = "ADDR")]
    from: Option<String>,
    /// Start at this T-state of the frame [default: 0]
    #[arg(long, value_name = "T")]
    at: Option<String>,
    /// Set a register (hl=table), a byte ((lives)=3) or a word ({score}=1000) before the start
    #[arg(long, value_name = "X=V")]
    set: Vec<String>,
    /// Have each HALT meet its interrupt this many T-states after it is raised, as `check` tries in turn
    #[arg(long, value_name = "N")]
    halt_phase: Option<u32>,
    /// Press keys as this script or RZX recording says
    #[arg(long, value_name = "FILE")]
    keys: Option<PathBuf>,
}

impl SetupArgs {
    pub fn options(&self) -> Setup {
        let Self { from, at, set, halt_phase, keys } = self.clone();
        Setup { from, at, set, halt_phase, keys }
    }
}
