//! The `picture` contract: a frame must look as a stored PNG does, in every HALT phase.

use std::path::Path;

use super::verdict::{Status, Verdict, Witness, counted};
use crate::picture::{Picture, Screenshot};
use crate::program::contract::Contract;
use crate::sim::{Limit, Machine};
use crate::source::Files;

pub fn judge<'p>(contract: &'p Contract, path: &Path, frames: u32, start: &Machine, files: &dyn Files) -> Verdict<'p> {
    let unknown = |summary: String| Verdict::new(contract, Status::Unknown, summary);
    let stored =
        match files.read(path).map_err(|error| error.to_string()).and_then(|bytes| Ok(Picture::from_file(&bytes)?)) {
            Ok(stored) => stored,
            Err(error) => {
                let notes = vec![format!("`takt80 run --frames {frames} --png FILE` saves one")];
                return Verdict { notes, ..unknown(format!("cannot read {}: {error}", path.display())) };
            }
        };
    for phase in 0..start.halt_phases() {
        let mut machine = start.clone();
        let phase = Some(phase).filter(|_| start.halt_phases() > 1);
        machine.force_halt_phase(phase);
        let ran = machine.run(Limit::frame((frames - 1).into()), &mut ()).and_then(|_| {
            machine.record_picture(true);
            machine.run(Limit::frame(frames.into()), &mut ())
        });
        let trouble = match (ran, machine.picture()) {
            (Err(fault), _) => Some(fault.to_string()),
            (_, None) => return unknown("this target has no picture".into()),
            (_, Some(picture)) => difference(picture, &stored),
        };
        if let Some(trouble) = trouble {
            let witness = Some(Witness::Run { at: machine.now(), phase, lap: None, course: None });
            return Verdict { witness, ..Verdict::new(contract, Status::Failed, trouble) };
        }
    }
    Verdict::new(contract, Status::Measured, "every pixel is the same")
}

fn difference(picture: &Screenshot, stored: &Picture) -> Option<String> {
    let (width, height) = (picture.width, picture.height * picture.pixel_height);
    if (stored.width, stored.height) != (width, height) {
        return Some(format!("the screen is {width}x{height}, and the file {}x{}", stored.width, stored.height));
    }
    let differs = |&index: &usize| {
        let (x, y) = (index % width, index / width);
        stored.colour_at(x, y) != picture.pixel(x, y / picture.pixel_height)
    };
    let first = (0..stored.pixels.len()).find(differs)?;
    let count = (first..stored.pixels.len()).filter(differs).count() as u64;
    Some(format!("it differs in {}, the first at x {}, y {}", counted(count, "pixel"), first % width, first / width))
}
