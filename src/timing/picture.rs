//! The `picture` contract: a frame must look as a stored PNG does, in every HALT phase.

use std::path::Path;

use super::verdict::{Status, Verdict, Witness, counted};
use crate::picture::Screenshot;
use crate::program::contract::Contract;
use crate::sim::{Limit, Machine};
use crate::source::Files;

pub fn judge<'p>(contract: &'p Contract, path: &Path, frames: u32, start: &Machine, files: &dyn Files) -> Verdict<'p> {
    let unknown = |summary: String| Verdict::new(contract, Status::Unknown, summary);
    let stored = match files.read(path).map_err(|error| error.to_string()).and_then(|bytes| decode(&bytes)) {
        Ok(stored) => stored,
        Err(error) => {
            let notes = vec![format!("`takt80 run --frames {frames} --png FILE` saves one")];
            return Verdict { notes, ..unknown(format!("cannot read {}: {error}", path.display())) };
        }
    };
    for phase in 0..start.halt_phases() {
        let (mut machine, phase) = (start.clone(), Some(phase).filter(|_| start.halt_phases() > 1));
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
            let witness = Some(Witness::Run { at: machine.now(), phase });
            return Verdict { witness, ..Verdict::new(contract, Status::Failed, trouble) };
        }
    }
    Verdict::new(contract, Status::Measured, "every pixel is the same")
}

struct Stored {
    width: usize,
    pixels: Vec<[u8; 3]>,
}

fn decode(bytes: &[u8]) -> Result<Stored, String> {
    let mut decoder = png::Decoder::new(std::io::Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(|error| error.to_string())?;
    let size = reader.output_buffer_size().filter(|&size| size <= 1 << 26).ok_or("it is far larger than any screen")?;
    let mut samples = vec![0; size];
    let info = reader.next_frame(&mut samples).map_err(|error| error.to_string())?;
    let pixels = samples[..info.buffer_size()].chunks(info.color_type.samples());
    let rgb = |pixel: &[u8]| pixel.first_chunk().copied().unwrap_or([pixel[0]; 3]);
    Ok(Stored { width: info.width as usize, pixels: pixels.map(rgb).collect() })
}

fn difference(picture: &Screenshot, stored: &Stored) -> Option<String> {
    let (width, height) = (picture.width, picture.height * picture.pixel_height);
    if (stored.width, stored.pixels.len()) != (width, width * height) {
        return Some(format!(
            "the screen is {width}x{height}, and the file {}x{}",
            stored.width,
            stored.pixels.len() / stored.width
        ));
    }
    let differs =
        |&index: &usize| stored.pixels[index] != picture.pixel(index % width, index / width / picture.pixel_height);
    let first = (0..stored.pixels.len()).find(differs)?;
    let count = (first..stored.pixels.len()).filter(differs).count() as u64;
    Some(format!("it differs in {}, the first at x {}, y {}", counted(count, "pixel"), first % width, first / width))
}
