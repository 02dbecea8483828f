//! The directives that save memory as a file.
//!
//! Each reads all its arguments in every pass, since that marks labels as used, and writes only if `is_saving`.

use std::ops::Range;

use super::arguments::Arguments;
use super::{Assembler, Outcome};
use crate::program::{Address, Start};
use crate::syntax::{Directive, Node};

/// The files that stay open from one directive to the next. Each pass starts with the default.
#[derive(Default)]
pub struct Saves {}

impl<'a> Assembler<'a> {
    pub(super) fn save(&mut self, directive: Directive, _node: &'a Node<'a>, arguments: &mut Arguments<'a>) -> Outcome {
        match directive {
            Directive::SaveBin => self.save_bin(arguments),
            Directive::SaveDev => self.save_dev(arguments),
            _ => unreachable!("{directive:?} saves nothing"),
        }
    }

    /// Closes whatever the source left open.
    pub(super) fn end_saves(&mut self) -> Outcome {
        Ok(())
    }

    fn save_bin(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_device()?;
        let path = self.output_path(arguments)?;
        let start = self.required_value(arguments, 0..=0xFFFF, "the address")?;
        let length = self.next_value_in(arguments, 0..=i32::MAX, "the length")?.unwrap_or(0);
        // As in sjasmplus, no length or one that is too great means all the rest.
        let length = if length == 0 { 0x10000 - start } else { length.min(0x10000 - start) };
        if self.is_saving() {
            let bytes = self.take_for_saving(Address(start as u16), length as usize);
            self.stage(path, bytes);
        }
        Ok(())
    }

    fn save_dev(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_device()?;
        let path = self.output_path(arguments)?;
        let (page_size, pages) = (self.emitter.device().page_size as i32, i32::from(self.emitter.device().page_count));
        let page_start = self.required_value(arguments, 0..=pages - 1, "the page")? * page_size;
        let start = page_start
            + self.required_value(arguments, -page_start..=pages * page_size - page_start - 1, "the offset")?;
        let end = start + self.required_value(arguments, 0..=pages * page_size - start, "the length")?;
        if self.is_saving() {
            let bytes = self.take_pages_for_saving(start as usize..end as usize);
            self.stage(path, bytes);
        }
        Ok(())
    }

    /// The bytes that the CPU sees from `start` on. Other code may replace them from now on.
    fn take_for_saving(&mut self, start: Address, length: usize) -> Vec<u8> {
        let (mut bytes, page_size) = (Vec::with_capacity(length), self.emitter.device().page_size as usize);
        while bytes.len() < length {
            let (memory, address) = (self.emitter.memory(), start.0.wrapping_add(bytes.len() as u16));
            let index = memory.index(memory.locate(Address(address)));
            let count = (length - bytes.len()).min(page_size - index % page_size).min(0x10000 - usize::from(address));
            bytes.extend(self.take_pages_for_saving(index..index + count));
        }
        bytes
    }

    /// Likewise for a range of all pages laid end to end.
    fn take_pages_for_saving(&mut self, indexes: Range<usize>) -> Vec<u8> {
        self.emitter.mark_saved(indexes.clone());
        self.emitter.memory().bytes()[indexes].to_vec()
    }

    /// Makes this the program's entry for `-o` and for runs, with the present device and paging.
    #[expect(dead_code)]
    fn declare_entry(&mut self, start: Start) {
        let memory = self.emitter.memory();
        self.layout.entry = Some((start, memory.device().name.clone(), memory.slots.clone()));
    }
}
