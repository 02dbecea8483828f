//! The directives that emit data and set space aside.

use smallvec::SmallVec;

use super::arguments::Arguments;
use super::emitter::Jump;
use super::{Assembler, Outcome, limits};
use crate::source::Diagnostic;
use crate::syntax::{Directive, Expr, Extent, Item, Piece, Width, is_blank};

impl<'a> Assembler<'a> {
    #[inline]
    pub(super) fn emit_data(&mut self, bytes: &[u8]) -> Outcome {
        self.prepare_for_data(bytes.len())?;
        self.emitter.write(bytes);
        Ok(())
    }

    /// Passes over memory without changing it, or fills it.
    pub(super) fn emit_gap(&mut self, length: usize, fill: Option<u8>) -> Outcome {
        self.prepare_for_data(length)?;
        match fill {
            Some(fill) => self.emitter.reserve(length, fill),
            None => self.emitter.skip(length),
        }
        Ok(())
    }

    #[inline]
    fn prepare_for_data(&mut self, length: usize) -> Outcome {
        self.check_output_size(length)?;
        if self.trace.records_lines && length > 0 {
            self.trace_bytes(length as u32, false);
        }
        Ok(())
    }

    /// Fails if this many more bytes would be too many.
    #[inline]
    pub(super) fn check_output_size(&mut self, more: usize) -> Outcome {
        let size = self.emitter.stream.bytes.len() + more;
        if size <= limits::OUTPUT {
            return Ok(());
        }
        let error =
            Diagnostic::error(format!("the output would be {size} bytes; the limit is {} MiB", limits::OUTPUT >> 20));
        // A size worked out from a label that has no value yet may well come right.
        Err(if more > limits::OUTPUT { self.report(error) } else { self.abandon(error) })
    }

    /// DB, DW, D24 and DD. `$` is the statement's address throughout.
    pub(super) fn data(&mut self, pieces: &[Piece]) -> Outcome {
        if let [Piece::Bytes(bytes)] = pieces {
            return self.emit_data(bytes);
        }
        let mut bytes = SmallVec::<[u8; 64]>::new();
        for piece in pieces {
            match piece {
                Piece::Bytes(known) => bytes.extend_from_slice(known),
                Piece::Value(width, expression, extent) => {
                    let value = self.sized_value(*width, expression, *extent);
                    if self.relocation.is_in_use {
                        self.relocate_data(*width, bytes.len(), expression, value);
                    }
                    bytes.extend(value.to_le_bytes().into_iter().take(*width as usize));
                }
            }
        }
        self.emit_data(&bytes)
    }

    #[inline]
    pub(super) fn sized_value(&mut self, width: Width, expression: &Expr, extent: Extent) -> i32 {
        let value = self.evaluate(expression);
        if !width.holds(value) && self.is_reporting() {
            self.truncated(value, expression.is_literal(), width, extent);
        }
        value
    }

    /// DC, DZ, DP and the ABYTE family.
    pub(super) fn text_data(&mut self, directive: Directive, arguments: &mut Arguments<'a>) -> Outcome {
        use Directive::*;
        let adds = matches!(directive, AddByte | AddByteMarked | AddByteZero);
        let offset = if adds { self.byte_value(arguments)? } else { 0 };
        let mut bytes = self.byte_list(arguments, offset, matches!(directive, ByteMarked | AddByteMarked))?;
        match directive {
            ByteZero | AddByteZero => bytes.push(0),
            ByteCounted => {
                let length = self.check_range(bytes.len() as i32, 0..=255, "the length", arguments.last())?;
                bytes.insert(0, length as u8);
            }
            _ if bytes.is_empty() => return Err(self.error_at(arguments.last(), "there is no byte to store")),
            _ => {}
        }
        self.emit_data(&bytes)
    }

    /// The bytes of a list as DB takes, each raised by `offset`. `marks_strings` sets bit 7 of each string's last.
    pub(super) fn byte_list(
        &mut self,
        arguments: &mut Arguments<'a>,
        offset: u8,
        marks_strings: bool,
    ) -> Outcome<Vec<u8>> {
        let mut bytes = Vec::new();
        for item in self.items(arguments)? {
            match item {
                Item::Text(text) => {
                    bytes.extend(text.iter().map(|byte| byte.wrapping_add(offset)));
                    if let Some(last) = bytes.last_mut().filter(|_| marks_strings && !text.is_empty()) {
                        *last |= 0x80;
                    }
                }
                Item::Value(expression, extent) => {
                    let value = self.sized_value(Width::Byte, &expression, extent);
                    if self.relocation.is_in_use {
                        self.relocate_data(Width::Byte, bytes.len(), &expression, value);
                    }
                    bytes.push((value as u8).wrapping_add(offset));
                }
            }
        }
        Ok(bytes)
    }

    pub(super) fn byte_value(&mut self, arguments: &mut Arguments<'a>) -> Outcome<u8> {
        let expression = self.expression(arguments)?;
        Ok(self.sized_value(Width::Byte, expression, arguments.last()) as u8)
    }

    /// DG: eight characters to a byte, with `-`, `.` and `_` for 0.
    pub(super) fn graphics(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let text = arguments.rest();
        let text = match text {
            [quote @ (b'"' | b'\''), inside @ .., last] if last == quote => inside,
            _ => text,
        };
        let bits: Vec<_> = text.iter().filter(|&&byte| !is_blank(byte)).map(|byte| !b"-._".contains(byte)).collect();
        if bits.is_empty() || bits.len() % 8 != 0 {
            return Err(
                self.error_at(arguments.last(), format!("each byte takes 8 characters, and there are {}", bits.len()))
            );
        }
        let bytes = bits.chunks(8).map(|bits| bits.iter().fold(0, |byte, &bit| byte << 1 | u8::from(bit)));
        self.emit_data(&bytes.collect::<Vec<_>>())
    }

    /// DH: pairs of hexadecimal digits.
    pub(super) fn hex(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let mut bytes = Vec::new();
        loop {
            let text = match arguments.peek() {
                Some(b'"' | b'\'') => self.text(arguments, "digits")?,
                _ => arguments
                    .take_while(|byte| byte != b',')
                    .ok_or_else(|| self.expected(arguments, "hexadecimal digits"))?
                    .to_vec(),
            };
            for pair in text.split(|&byte| is_blank(byte)).flat_map(|digits| digits.chunks(2)) {
                let digit = |at: usize| char::from(*pair.get(at)?).to_digit(16);
                let Some((high, low)) = digit(0).zip(digit(1)) else {
                    return Err(self.error_at(
                        arguments.last(),
                        format!("`{}` is not a pair of hexadecimal digits", pair.escape_ascii()),
                    ));
                };
                bytes.push((high << 4 | low) as u8);
            }
            if !arguments.comma() {
                return if bytes.is_empty() {
                    Err(self.error("there is no byte to store"))
                } else {
                    self.emit_data(&bytes)
                };
            }
        }
    }

    /// DS
    pub(super) fn block(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let (length, extent) = (self.value(arguments)?, arguments.last());
        let mut bytes = if arguments.comma() { self.byte_list(arguments, 0, false)? } else { Vec::new() };
        let Ok(length) = usize::try_from(length) else { return self.move_back(length, extent) };
        let fill = bytes.pop().unwrap_or(0);
        if bytes.len() >= length.max(1) {
            self.warn_at(
                arguments.last(),
                "shortblock",
                format!("only {length} of these {} bytes fit", bytes.len() + 1),
            );
            bytes.truncate(length);
        }
        self.emit_data(&bytes)?;
        self.emit_gap(length - bytes.len(), Some(fill))
    }

    fn move_back(&mut self, length: i32, extent: Extent) -> Outcome {
        let message = format!("the size is {length}, so the address moves back");
        self.warn_at(extent, "negativeblock", message);
        let (from, mask) =
            (self.emitter.stored_address(), if self.emitter.has_long_addresses() { (1 << 29) - 1 } else { 0xFFFF });
        self.stop_all_sizes();
        // `ds limit-$` turns negative when the code has outgrown its space, so what follows may not overwrite it.
        self.emitter.set_stored_address(from.wrapping_add(length) & mask, Jump::Fixed);
        Ok(())
    }

    pub(super) fn align(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let (alignment, fill) = self.alignment(arguments)?;
        self.check_relocated_alignment(alignment);
        self.emit_gap((self.emitter.address().wrapping_neg() & (alignment - 1)) as usize, fill)
    }

    pub(super) fn alignment(&mut self, arguments: &mut Arguments<'a>) -> Outcome<(i32, Option<u8>)> {
        let alignment = if arguments.is_empty() { 4 } else { self.value(arguments)? };
        if !(1..=0x8000).contains(&alignment) || alignment.count_ones() != 1 {
            return Err(self.error_at(
                arguments.last(),
                format!("the alignment is {alignment}; it must be a power of two up to 32768"),
            ));
        }
        Ok((alignment, self.next_value_in(arguments, 0..=255, "the fill byte")?.map(|fill| fill as u8)))
    }
}
