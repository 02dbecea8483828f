//! Each family of machines: its ports, paging, interrupts and video, wired together from chips.
//!
//! Invariant: a machine is reached only through [`Hardware`], and its figures come from its target file.

mod basic;
mod beta_disk;
mod cpc;
mod esxdos;
mod firmware;
mod next;
mod ondra;
mod spectrum;
mod tape;

pub use basic::KEMPSTON_ROW;
pub use firmware::firmware_addresses;

use super::board::{Board, Built, Hardware};
use super::{Rom, SetupError};
use crate::program::Family;
use crate::target::Target;

pub fn build(target: &Target, rom: Option<&Rom>) -> Result<Built, SetupError> {
    if let Some(model) = target.spectrum {
        spectrum::Spectrum::build(target, model, rom)
    } else if let Some(figures) = &target.next {
        next::Next::build(target, figures, rom)
    } else if let Some(model) = &target.cpc {
        cpc::Cpc::build(target, model, rom)
    } else if let Some(model) = target.ondra {
        ondra::Ondra::build(target, model, rom)
    } else if rom.is_some() {
        Err(SetupError(format!("{} has no ROM", target.name())))
    } else {
        Ok(Bare::build(target))
    }
}

/// Has a return to the start of the ROM end the run.
pub fn watch_for_resets(board: &mut Board, target: &Target) {
    if matches!(target.family, Family::Spectrum | Family::Next | Family::Cpc) {
        board.intercept(0..1);
    }
}

/// A CPU and 64K of RAM.
struct Bare;

impl Bare {
    fn build(target: &Target) -> Built {
        let mut board = Board::new(8, 0, 0, target.waits());
        board.set_timing(target.timing(), 8);
        board.map_flat();
        (board, Box::new(Self))
    }
}

impl Hardware for Bare {
    fn duplicate(&self) -> Box<dyn Hardware> {
        Box::new(Self)
    }
}
