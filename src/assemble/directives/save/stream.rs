//! Files that take the bytes as they are emitted, TAPOUT's and HEXOUT's, and SAVEHEX beside them.

use std::path::PathBuf;

use super::{ADDRESSES, TOP};
use crate::assemble::directives::arguments::Arguments;
use crate::assemble::{Assembler, Outcome};
use crate::format::hex::{self, Hex};
use crate::format::spectrum::tap::{self, Block};
use crate::program::Address;
use crate::syntax::Width;

pub struct TapeBlock {
    path: PathBuf,
    flag: u8,
    /// Where in the stream it begins.
    first: usize,
}

pub struct HexFile {
    path: PathBuf,
    first: usize,
}

impl<'a> Assembler<'a> {
    pub(super) fn begin_tape_block(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let path = self.output_path(arguments)?;
        let flag = self.next_field(arguments, Width::Byte)?.map_or(tap::DATA_FLAG, |flag| flag as u8);
        self.end_tape_block()?;
        if self.rules.tapout_needs_tape && matches!(self.read_path(&path), Ok(None)) {
            return Err(self.error(format!("there is no tape `{}` to add to; EMPTYTAP makes one", path.display())));
        }
        self.pass.saves.tape_block = Some(TapeBlock { path, flag, first: self.pass.emitter.begin_capture() });
        Ok(())
    }

    pub(super) fn end_tape_block(&mut self) -> Outcome {
        let Some(TapeBlock { path, flag, first }) = self.pass.saves.tape_block.take() else { return Ok(()) };
        self.pass.emitter.end_capture();
        let length = self.pass.emitter.stream().bytes.len() - first;
        let most = tap::LONGEST_PAYLOAD;
        if length > most {
            return Err(
                self.error(format!("the block for `{}` has {length} bytes; the most is {most}", path.display()))
            );
        }
        let block = Block::new(flag, &self.pass.emitter.stream().bytes[first..]);
        self.reopen(path)?.borrow_mut().extend(tap::encode(&[block]));
        Ok(())
    }

    pub(super) fn begin_hex(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let path = self.output_path(arguments)?;
        self.refuse_second_hex()?;
        self.pass.saves.hex = Some(HexFile { path, first: self.pass.emitter.begin_capture() });
        Ok(())
    }

    pub(super) fn end_hex(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let start = if !arguments.is_empty() {
            self.value_in(arguments, -1..=*ADDRESSES.end(), "the entry").map(optional_address)
        } else if self.rules.hexend_defaults_to_zero {
            // sjasmplus's manual promises END's address, but it writes 0.
            Ok(Some(Address(0)))
        } else {
            Ok(self.devices.end_address())
        };
        if self.pass.saves.hex.is_none() {
            return Err(self.error("HEXEND without a HEXOUT"));
        }
        self.close_hex(start.unwrap_or_default());
        start.map(drop)
    }

    pub(super) fn close_hex(&mut self, start: Option<Address>) {
        let Some(HexFile { path, first }) = self.pass.saves.hex.take() else { return };
        self.pass.emitter.end_capture();
        self.stage(path, hex::from_runs(self.pass.emitter.stream().runs(first), start));
    }

    pub(super) fn save_hex(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_device()?;
        let path = self.output_path(arguments)?;
        let area = self.area(arguments, TOP)?;
        let start = self.next_value_in(arguments, -1..=*ADDRESSES.end(), "the entry")?.and_then(optional_address);
        self.refuse_second_hex()?;
        let page_size = self.pass.emitter.device().page_size as usize;
        self.save_area(path, area, |bytes| {
            let mut hex = Hex::default();
            for (address, byte) in (usize::from(area.start.0)..).zip(bytes) {
                // As in sjasmplus, no record crosses from one slot into the next.
                if address % page_size == 0 {
                    hex.end_record();
                }
                hex.push(Address(address as u16), &[byte]);
            }
            hex.finish(start)
        });
        Ok(())
    }

    fn refuse_second_hex(&mut self) -> Outcome {
        let Some(open) = &self.pass.saves.hex else { return Ok(()) };
        Err(self.error(format!("`{}` is still open; close it with HEXEND", open.path.display())))
    }
}

/// -1 stands for none.
fn optional_address(value: i32) -> Option<Address> {
    u16::try_from(value).ok().map(Address)
}
