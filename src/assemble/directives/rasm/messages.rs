//! rasm's PRINT, FAIL and ASSERT, and the strings that its directives take.

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::{Assembler, Outcome};
use crate::syntax::escaped_string_end;

impl<'a> Assembler<'a> {
    pub(super) fn print(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let line = self.message(arguments)?;
        self.show(line);
        Ok(())
    }

    pub(super) fn fail(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let line = self.message(arguments)?;
        self.pass.evaluation.set_taint(Default::default());
        Err(self.error(format!("FAIL {}", String::from_utf8_lossy(&line)).trim_end()))
    }

    /// `ASSERT condition[,message...]`
    pub(super) fn rasm_assert(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let expression = self.expression(arguments)?;
        let extent = arguments.last();
        let value = self.exact_real(expression);
        if self.parser.arithmetic().whole(value) != 0 || !self.is_reporting() {
            arguments.rest();
            return Ok(());
        }
        let taint = self.pass.evaluation.taint();
        let remark = if arguments.comma() { self.message(arguments)? } else { Vec::new() };
        self.pass.evaluation.set_taint(taint);
        Err(self.assertion_failed(expression, extent, &remark))
    }

    /// Strings and values, with blanks between them. `{hex}`, `{bin}` or `{int}` before a value chooses its form.
    fn message(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Vec<u8>> {
        let mut parts = Vec::new();
        while if parts.is_empty() { !arguments.is_empty() } else { arguments.comma() } {
            if let Some(literal) = whole_string(arguments) {
                parts.push(self.fill_tags(&literal[1..literal.len() - 1])?);
                continue;
            }
            let styles = ["{hex}", "{hex2}", "{hex4}", "{hex8}", "{bin}", "{bin8}", "{bin16}", "{bin32}", "{int}"];
            let style = styles.into_iter().find(|style| arguments.eat_text(style));
            let expression = self.expression(arguments)?;
            let value = self.exact_real(expression);
            let whole = self.parser.arithmetic().whole(value);
            let bytes = [0xFF, 0xFFFF].iter().position(|&most| whole as u32 <= most).map_or(4, |index| index + 1);
            let digits = style.and_then(|style| style[4..style.len() - 1].parse::<usize>().ok());
            let text = match style.map(|style| &style[1..4]) {
                Some("hex") => format!("#{whole:00$X}", digits.unwrap_or(2 * bytes)),
                Some("bin") => format!("%{whole:00$b}", digits.unwrap_or(8 * bytes)),
                Some(_) => whole.to_string(),
                None => format!("{value:.2}"),
            };
            parts.push(text.into_bytes());
        }
        Ok(parts.join(&b' '))
    }

    /// A message or a file's name, with the value of each `{expression}` in its place.
    pub fn fill_tags(&mut self, mut text: &[u8]) -> Outcome<Vec<u8>> {
        let mut filled = Vec::new();
        while let Some(open) = memchr::memchr(b'{', text)
            && let Some(length) = memchr::memchr(b'}', &text[open..])
        {
            let value = self.generated_real(&text[open + 1..open + length])?;
            filled.extend_from_slice(&text[..open]);
            filled.extend(self.parser.arithmetic().whole(value).to_string().bytes());
            text = &text[open + length + 1..];
        }
        Ok([&filled, text].concat())
    }
}

/// Takes the next argument if it is nothing but a string, and returns it with its quotes.
pub(super) fn whole_string<'a>(arguments: &mut Arguments<'a>) -> Option<&'a [u8]> {
    let ahead = arguments.ahead();
    let end = matches!(ahead.first(), Some(b'"' | b'\'')).then(|| escaped_string_end(ahead, 0))??;
    matches!(ahead[end..].trim_ascii_start(), [] | [b',', ..]).then(|| arguments.take_next(end))
}
