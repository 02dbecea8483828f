//! The directives that emit data and set space aside.

use super::arguments::Arguments;
use crate::assemble::diagnostics::report::ValueFault;
use crate::assemble::emit::emitter::Jump;
use crate::assemble::{Assembler, Outcome};
use crate::source::Diagnostic;
use crate::source::WarningId;
use crate::syntax::{Extent, Item, TextEnding, Width, is_blank};

impl<'a> Assembler<'a> {
    /// DC and DZ, or with an `offset` for each byte, the ABYTE family.
    pub fn text_data(&mut self, ending: TextEnding, offset: u8, arguments: &mut Arguments<'a>) -> Outcome {
        let mut bytes = self.byte_list(arguments, offset, ending == TextEnding::Bit7)?;
        if ending == TextEnding::Zero {
            bytes.push(0);
        }
        if bytes.is_empty() {
            return Err(self.error_at(arguments.last(), "there is no byte to store"));
        }
        self.emit_data(&bytes)
    }

    /// DP: the length, and then the bytes.
    pub fn counted_text(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let mut bytes = self.byte_list(arguments, 0, false)?;
        let length = self.check_range(bytes.len() as i32, 0..=255, "the length", arguments.last())?;
        bytes.insert(0, length as u8);
        self.emit_data(&bytes)
    }

    /// The bytes of a list as DB takes, each raised by `offset`. `marks_strings` sets bit 7 of each string's last.
    pub fn byte_list(&mut self, arguments: &mut Arguments<'a>, offset: u8, marks_strings: bool) -> Outcome<Vec<u8>> {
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
                    if self.pass.relocation.is_in_use() {
                        self.relocate_data(Width::Byte, bytes.len(), &expression, value);
                    }
                    bytes.push((value as u8).wrapping_add(offset));
                }
            }
        }
        Ok(bytes)
    }

    pub fn byte_value(&mut self, arguments: &mut Arguments<'a>) -> Outcome<u8> {
        let expression = self.expression(arguments)?;
        Ok(self.sized_value(Width::Byte, expression, arguments.last()) as u8)
    }

    /// DG: eight characters to a byte, with `-`, `.` and `_` for 0.
    pub fn graphics(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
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
    pub fn hex(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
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
    pub fn block(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let length = self.value(arguments)?;
        let extent = arguments.last();
        let mut bytes = if arguments.comma() { self.byte_list(arguments, 0, false)? } else { Vec::new() };
        let Ok(length) = usize::try_from(length) else { return self.move_back(length, extent) };
        let fill = bytes.pop().unwrap_or(0);
        if bytes.len() >= length.max(1) {
            self.warn_at(
                arguments.last(),
                WarningId::ShortBlock,
                format!("only {length} of these {} bytes fit", bytes.len() + 1),
            );
            bytes.truncate(length);
        }
        self.emit_data(&bytes)?;
        self.emit_gap(length - bytes.len(), Some(fill))
    }

    fn move_back(&mut self, length: i32, extent: Extent) -> Outcome {
        let message = format!("the size is {length}, so the address moves back");
        self.warn_at(extent, WarningId::NegativeBlock, message);
        let from = self.pass.emitter.stored_address();
        let mask = if self.pass.emitter.has_long_addresses() { (1 << 29) - 1 } else { 0xFFFF };
        self.stop_all_sizes();
        // `ds limit-$` turns negative when the code has outgrown its space, so what follows may not overwrite it.
        self.pass.emitter.set_stored_address(from.wrapping_add(length) & mask, Jump::Fixed);
        Ok(())
    }

    pub fn align(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let (alignment, fill) = self.alignment(arguments)?;
        self.check_relocated_alignment(alignment);
        self.emit_gap((self.pass.emitter.address().wrapping_neg() & (alignment - 1)) as usize, fill)
    }

    pub fn alignment(&mut self, arguments: &mut Arguments<'a>) -> Outcome<(i32, Option<u8>)> {
        let alignment = if arguments.is_empty() { 4 } else { self.value(arguments)? };
        if !(1..=0x8000).contains(&alignment) || alignment.count_ones() != 1 {
            let error =
                Diagnostic::error(format!("the alignment is {alignment}; it must be a power of two up to 32768"));
            return Err(self.report_value(ValueFault::OutOfRange, arguments.last(), error));
        }
        Ok((alignment, self.next_value_in(arguments, 0..=255, "the fill byte")?.map(|fill| fill as u8)))
    }
}
