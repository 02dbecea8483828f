//! INCLUDE and INCBIN.

use super::arguments::Arguments;
use crate::assemble::diagnostics::report::ValueFault;
use crate::assemble::{Assembler, Outcome};
use crate::source::Diagnostic;

impl<'a> Assembler<'a> {
    pub fn include(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let name = self.file_name(arguments)?;
        self.finish_forgivingly(arguments)?;
        let (path, bytes) = self.read_input(&name)?;
        let block = self
            .block_of(path, bytes)
            .map_err(|cause| self.error_at(name.extent, format!("cannot read `{}`: {cause}", name.text)))?;
        self.include_with(block, self.pass.stack.instance().bindings)
    }

    pub fn include_binary(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let name = self.file_name(arguments)?;
        let contents = self.read_input(&name).map(|file| file.1);
        self.emit_part(contents, arguments)
    }

    /// Emits what `[,offset[,length]]` selects. Negative values count from the end.
    pub fn emit_part(&mut self, contents: Outcome<&[u8]>, arguments: &mut Arguments<'a>) -> Outcome {
        let part = self.part_of(contents, arguments)?;
        self.emit_data(part)
    }

    pub fn part_of<'c>(&mut self, contents: Outcome<&'c [u8]>, arguments: &mut Arguments<'a>) -> Outcome<&'c [u8]> {
        let has_offset = arguments.comma() && arguments.peek() != Some(b',');
        let offset = if has_offset { self.value(arguments)? } else { 0 };
        let length = self.next_value(arguments)?;
        let contents = contents?;
        let size = contents.len() as i64;
        let start = i64::from(offset) + if offset < 0 { size } else { 0 };
        let end = length.map_or(size, |length| i64::from(length) + if length < 0 { size } else { start });
        self.part_between(contents, start, end)
    }

    pub fn part_between<'c>(&mut self, contents: &'c [u8], start: i64, end: i64) -> Outcome<&'c [u8]> {
        let size = contents.len() as i64;
        if !(0 <= start && start <= end && end <= size) {
            let error = Diagnostic::error(format!(
                "the file has {size} bytes, but the part from {start} to {end} is asked for"
            ));
            return Err(self.report_value(
                ValueFault::OutOfRange,
                self.pass.stack.current().node.operands_extent(),
                error,
            ));
        }
        Ok(&contents[start as usize..end as usize])
    }
}
