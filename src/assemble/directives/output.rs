//! OUTPUT, which sends the stream to a file, with OUTEND, FPOS and SIZE.

use std::path::PathBuf;

use super::arguments::Arguments;
use crate::assemble::emit::emitter::Emitter;
use crate::assemble::emit::outputs::Contents;
use crate::assemble::{Assembler, Outcome, limits};
use crate::source::Diagnostic;

#[derive(Default)]
pub struct OutputFile {
    open: Option<Output>,
    /// SIZE
    size: Option<usize>,
}

struct Output {
    contents: Contents,
    position: usize,
    /// How much of the stream it has been given, and where it began.
    taken: usize,
    first: usize,
}

impl OutputFile {
    pub fn has_open_bytes(&self, emitter: &Emitter) -> bool {
        self.open.as_ref().is_some_and(|output| output.first < emitter.stream().bytes.len())
    }
}

impl<'a> Assembler<'a> {
    pub fn output(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.close_output();
        let path = match arguments.peek() {
            None => self.path_to_write(&self.first_source().with_extension("out").to_string_lossy()),
            Some(_) => self.output_path(arguments)?,
        };
        let mode =
            if arguments.comma() { arguments.choice(&[("t", b't'), ("r", b'r'), ("a", b'a')]) } else { Some(b't') };
        let mode = mode.ok_or_else(|| self.expected(arguments, "`t` to truncate, `r` to rewind or `a` to append"))?;
        let contents = if mode == b't' { self.stage(path, Vec::new()) } else { self.reopen(path)? };
        let position = if mode == b'a' { contents.borrow().len() } else { 0 };
        let first = self.pass.emitter.begin_capture();
        self.pass.output_file.open = Some(Output { contents, position, taken: first, first });
        Ok(())
    }

    fn first_source(&self) -> PathBuf {
        self.sources.iter().next().map(|(_, file)| file.path().to_owned()).unwrap_or_default()
    }

    pub fn update_output(&mut self) {
        let Some(output) = &mut self.pass.output_file.open else { return };
        let bytes = &self.pass.emitter.undiverted()[output.taken..];
        let mut contents = output.contents.borrow_mut();
        let end = output.position + bytes.len();
        if !bytes.is_empty() {
            let length = contents.len().max(end);
            contents.resize(length, 0);
            contents[output.position..end].copy_from_slice(bytes);
        }
        output.position = end;
        output.taken += bytes.len();
    }

    pub fn close_output(&mut self) {
        self.update_output();
        let Some(output) = self.pass.output_file.open.take() else { return };
        self.pass.emitter.end_capture();
        let Some(size) = self.pass.output_file.size.take() else { return };
        let written = output.taken - output.first;
        if written > size {
            self.report(Diagnostic::error(format!(
                "the output has {written} bytes, {} more than its SIZE",
                written - size
            )));
        }
        let length = output.contents.borrow().len().max(output.position + size.saturating_sub(written));
        output.contents.borrow_mut().resize(length, 0);
    }

    pub fn file_position(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let is_relative = matches!(arguments.peek(), Some(b'+' | b'-'));
        let value = self.value(arguments)?;
        self.update_output();
        let Some(position) = self.pass.output_file.open.as_ref().map(|output| output.position as i32) else {
            return Ok(());
        };
        let position = if is_relative { position.saturating_add(value) } else { value };
        let position = self.check_range(position, 0..=limits::OUTPUT as i32, "the position", arguments.last())?;
        self.pass.output_file.open.as_mut().expect("it is open").position = position as usize;
        Ok(())
    }

    pub fn file_size(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let size = usize::try_from(self.value_in(arguments, -1..=limits::OUTPUT as i32, "the size")?).ok();
        match std::mem::replace(&mut self.pass.output_file.size, size) {
            Some(other) if Some(other) != size => Err(self.error(format!("this output already has a SIZE of {other}"))),
            _ => Ok(()),
        }
    }
}
