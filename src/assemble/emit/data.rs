//! Emits data and filler, within the limit on the size of the output.

use smallvec::SmallVec;

use crate::assemble::{Assembler, Outcome, limits};
use crate::source::Diagnostic;
use crate::syntax::{Expr, Extent, Piece, Width};

impl<'a> Assembler<'a> {
    #[inline]
    pub fn emit_data(&mut self, bytes: &[u8]) -> Outcome {
        self.prepare_for_data(bytes.len())?;
        self.pass.emitter.write(bytes);
        Ok(())
    }

    /// Passes over memory without changing it, or fills it.
    pub fn emit_gap(&mut self, length: usize, fill: Option<u8>) -> Outcome {
        self.prepare_for_data(length)?;
        match fill {
            Some(fill) => self.pass.emitter.reserve(length, fill),
            None => self.pass.emitter.skip(length),
        }
        Ok(())
    }

    #[inline]
    fn prepare_for_data(&mut self, length: usize) -> Outcome {
        self.check_output_size(length)?;
        if self.pass.rasm.tickers.is_running() {
            self.note_timed_data(length);
        }
        if self.pass.trace.records_lines() && length > 0 {
            self.trace_bytes(length as u32, false);
        }
        Ok(())
    }

    /// Fails if this many more bytes would be too many.
    #[inline]
    pub fn check_output_size(&mut self, more: usize) -> Outcome {
        let size = self.pass.emitter.stream().bytes.len() + more;
        if size <= limits::OUTPUT {
            return Ok(());
        }
        let error =
            Diagnostic::error(format!("the output would be {size} bytes; the limit is {} MiB", limits::OUTPUT >> 20));
        // A size worked out from a label that has no value yet may well come right.
        Err(if more > limits::OUTPUT { self.report(error) } else { self.fatal_error(error) })
    }

    /// DB, DW, D24 and DD. The bytes are emitted together, so `$` moves only by `item_offset`.
    pub fn data(&mut self, pieces: &[Piece]) -> Outcome {
        if let [Piece::Bytes(bytes)] = pieces {
            return self.emit_data(bytes);
        }
        let mut bytes = SmallVec::<[u8; 64]>::new();
        for piece in pieces {
            match piece {
                Piece::Bytes(known) => bytes.extend_from_slice(known),
                Piece::Value(width, expression, extent) => {
                    self.pass.evaluation.item_offset = bytes.len() as i32;
                    let value = self.sized_value(*width, expression, *extent);
                    if self.pass.relocation.is_in_use() {
                        self.relocate_data(*width, bytes.len(), expression, value);
                    }
                    bytes.extend(value.to_le_bytes().into_iter().take(*width as usize));
                }
            }
        }
        self.pass.evaluation.item_offset = 0;
        self.emit_data(&bytes)
    }

    #[inline]
    pub fn sized_value(&mut self, width: Width, expression: &Expr, extent: Extent) -> i32 {
        let value = self.evaluate(expression);
        if !width.holds(value) && self.is_reporting() {
            self.truncated(value, expression.is_literal(), width, extent);
        }
        value
    }
}
