//! rasm's directives that emit data, and CHARSET.

use super::messages::whole_string;
use crate::assemble::directives::arguments::Arguments;
use crate::assemble::{Assembler, Outcome, Stop};
use crate::format::cpc::amsdos::File;
use crate::format::rasm::{self, RealFormat};
use crate::source::{Diagnostic, WarningId};
use crate::syntax::{CHARSET_LIMIT, Charset, halves};

/// The order in which ITILES and GTILES store a tile's eight lines, so that one bit of the address changes at a time.
const GRAY_LINES: [usize; 8] = [0, 1, 3, 2, 6, 7, 5, 4];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Reverse,
    /// REMAP, given the number of columns.
    Columns,
    /// VTILES, given the number of lines.
    Lines,
    /// GTILES, or ITILES, in which every second line runs backwards.
    Gray {
        zigzags: bool,
    },
}

impl<'a> Assembler<'a> {
    /// `DS count[,fill[,count[,fill]]]...`
    pub(super) fn spaces_and_fills(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        loop {
            let length = self.known_value_in(arguments, 0..=0x10000, "the size")?;
            let fill = if arguments.comma() { self.byte_value(arguments)? } else { 0 };
            self.emit_gap(length as usize, Some(fill))?;
            if !arguments.comma() {
                return Ok(());
            }
        }
    }

    pub(super) fn reals(&mut self, format: RealFormat, arguments: &mut Arguments<'a>) -> Outcome {
        if arguments.is_empty() && self.pass.rasm.structs.is_open() {
            return self.emit_data(&[0; 5]);
        }
        loop {
            let expression = self.expression(arguments)?;
            let value = self.real(expression);
            let bytes = rasm::real(value, format).unwrap_or_else(|| {
                self.error_at(arguments.last(), format!("{value:e} is too large for a real number of five bytes"));
                [0; 5]
            });
            self.emit_data(&bytes)?;
            if !arguments.comma() {
                return Ok(());
            }
        }
    }

    /// `CHARSET`, `CHARSET 'text',first`, `CHARSET 'text','text'`, `CHARSET code,value` or `CHARSET from,to,first`.
    pub(super) fn charset(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let mut charset: Option<Charset> = None;
        if !arguments.is_empty() {
            let mut table = self.parser.charset().copied().unwrap_or(std::array::from_fn(|code| code as u8));
            let (codes, values) = self.charset_changes(arguments)?;
            for (code, value) in codes.into_iter().zip(values) {
                table[usize::from(code)] = value;
            }
            charset = Some(table);
        }
        if !self.parser.set_charset(charset.map(|table| &*self.arenas.nodes.alloc(table))) {
            return Err(self.fatal_error(Diagnostic::error(format!(
                "a source may have {CHARSET_LIMIT} different character sets at most"
            ))));
        }
        self.environment_changed();
        Ok(())
    }

    fn charset_changes(&mut self, arguments: &mut Arguments<'a>) -> Outcome<(Vec<u8>, Vec<u8>)> {
        let has_range = crate::expand::free_form::braced_arguments(arguments.ahead()).len() > 2;
        let literal = if has_range { None } else { whole_string(arguments) };
        let codes: Vec<u8> = match literal {
            Some(literal) => self.parser.free_string_bytes(literal, false),
            None => {
                let first = self.known_value_in(arguments, 0..=255, "the character")?;
                let has_last = has_range && arguments.comma();
                let last =
                    if has_last { self.known_value_in(arguments, first..=255, "the last character")? } else { first };
                (first as u8..=last as u8).collect()
            }
        };
        if !arguments.comma() {
            return Err(self.expected(arguments, "a comma and a value"));
        }
        if let Some(values) = literal.and_then(|_| whole_string(arguments)) {
            let values = self.parser.free_string_bytes(values, false);
            if values.len() == codes.len() {
                return Ok((codes, values));
            }
            let &[first] = &values[..] else {
                return Err(self.error_in_operands("the two strings must have the same length"));
            };
            return Ok((codes, (0..=255).map(|step| first.wrapping_add(step)).collect()));
        }
        let first = self.known_value(arguments)?;
        let values = (0..codes.len() as i32).map(|step| first.wrapping_add(step) as u8).collect();
        Ok((codes, values))
    }

    /// BRK is the opcode at which emulators stop.
    pub(super) fn brk(&mut self) -> Outcome {
        let bytes = self.pass.rasm.brk.clone().unwrap_or_else(|| vec![0xED, 0xFF]);
        bytes.chunks(4).try_for_each(|part| {
            self.emit_instruction(std::array::from_fn(|at| part.get(at).copied().unwrap_or(0)), part.len() as u8)
        })
    }

    pub(super) fn redefine_brk(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let mut bytes = vec![self.byte_value(arguments)?];
        while arguments.comma() {
            bytes.push(self.byte_value(arguments)?);
        }
        self.pass.rasm.brk = Some(bytes);
        Ok(())
    }

    /// `srl8 de` is `ld e,d : ld d,0`.
    pub(super) fn srl8(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let pair = arguments.word().and_then(|word| self.rules.keywords.get(word).register);
        let Some((high, low)) = pair.filter(|&pair| pair != crate::isa::Operand::Af).and_then(halves) else {
            return Err(self.error_in_operands("SRL8 takes BC, DE, HL, IX or IY"));
        };
        [format!("ld {low},{high}"), format!("ld {high},0")].iter().try_for_each(|text| {
            let node = self.parser.generated_statement(text.as_bytes(), false);
            self.execute(node)
        })
    }

    /// `ld hl,(ix)` with no displacement. rasm 1.8 takes IX for a name whose value is 0.
    pub(super) fn load_pair_from_index(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let written = arguments.rest();
        let (pair, index) = written.split_at(written.len() - b"ix)".len());
        let is_old = self.is_for_version_1();
        if is_old {
            let index = String::from_utf8_lossy(&index[..2]);
            let message = format!("this source is for rasm 1.8, which loads from address 0 here; write `({index}+0)`");
            self.warn_at(arguments.last(), WarningId::Trap, message);
        }
        let text = [b"ld ", pair, &index[..if is_old { 0 } else { 2 }], b"+0)"].concat();
        let node = self.parser.generated_statement(&text, false);
        self.pass.report.set_muted(true);
        let outcome = self.execute(node);
        self.pass.report.set_muted(false);
        outcome
    }

    /// `INCBIN 'file'[,offset[,size[,64K blocks]]]`. Words such as OFF or REVERT may stand anywhere among those.
    pub(super) fn rasm_incbin(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let (bytes, may_be_replaced) = self.rasm_file_part(arguments)?;
        self.emit_file(&bytes, may_be_replaced)
    }

    /// The bytes that INCBIN's arguments select, and whether OFF is among those.
    pub(super) fn rasm_file_part(&mut self, arguments: &mut Arguments<'a>) -> Outcome<(Vec<u8>, bool)> {
        const ORDERS: [(&str, Order); 5] = [
            ("revert", Order::Reverse),
            ("remap", Order::Columns),
            ("vtiles", Order::Lines),
            ("gtiles", Order::Gray { zigzags: false }),
            ("itiles", Order::Gray { zigzags: true }),
        ];
        let name = self.file_name(arguments)?;
        let mut words = Vec::new();
        let mut numbers = Vec::new();
        let mut order = None;
        while arguments.comma() {
            if let Some(word) = ["smp", "sm2", "sm4", "dma"].into_iter().find(|word| arguments.keyword(word)) {
                let help = "convert the sound to a binary file first";
                return Err(self.unsupported(&format!("incbin ...,{word}"), Some(help)));
            } else if let Some(word) =
                ["off", "on", "exists", "skipheader"].into_iter().find(|word| arguments.keyword(word))
            {
                words.push(word);
            } else if let Some(chosen) = arguments.choice(&ORDERS) {
                let count = if chosen == Order::Reverse {
                    1
                } else {
                    self.required_value(arguments, 1..=0x10000, "the count")?
                };
                order = Some((chosen, count as usize));
            } else if numbers.len() < 3 {
                numbers.push(i64::from(self.known_value(arguments)?));
            } else {
                return Err(self.expected(arguments, "a word such as OFF"));
            }
        }
        let is_optional = words.contains(&"exists");
        self.pass.report.set_muted(is_optional);
        let contents = self.read_input(&name);
        self.pass.report.set_muted(false);
        let mut contents = match contents {
            Err(Stop::Statement) if is_optional => return Ok((Vec::new(), false)),
            contents => contents?.1,
        };
        if words.contains(&"skipheader") {
            contents = File::decode(contents).ok().flatten().map_or(contents, |file| file.bytes);
        }
        let [offset, length, blocks] = std::array::from_fn(|index| numbers.get(index).copied().unwrap_or(0));
        let size = contents.len() as i64;
        let start = offset + blocks * 0x10000 + if offset < 0 { size } else { 0 };
        let end = if length == 0 { size } else { start + length + if length < 0 { size } else { 0 } };
        let part = self.part_between(contents, start, end)?;
        let bytes = order.map_or_else(|| Ok(part.to_vec()), |(order, count)| self.reordered(part, order, count))?;
        Ok((bytes, words.contains(&"off")))
    }

    fn reordered(&mut self, contents: &[u8], order: Order, count: usize) -> Outcome<Vec<u8>> {
        let size = contents.len();
        let unit = if matches!(order, Order::Gray { .. }) { count * GRAY_LINES.len() } else { count };
        if !size.is_multiple_of(unit) {
            return Err(self.error_in_operands(format!("the file has {size} bytes, which is no multiple of {unit}")));
        }
        let source = |at: usize| match order {
            Order::Gray { zigzags } => {
                let line = at % unit / count;
                let column = if zigzags && line % 2 == 1 { count - 1 - at % count } else { at % count };
                at - at % unit + GRAY_LINES[line] * count + column
            }
            Order::Lines => at % count * (size / count) + at / count,
            Order::Columns => at % (size / count) * count + at / (size / count),
            Order::Reverse => size - 1 - at,
        };
        Ok((0..size).map(|at| contents[source(at)]).collect())
    }
}
