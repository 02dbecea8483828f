//! The side files that debuggers and other tools read. Their layouts are sjasmplus's, since those tools expect them.

pub mod breakpoints;
pub mod dependencies;
pub mod exports;
pub mod labels;
pub mod listing;
pub mod sld;
pub mod symbols;

/// The low `digits` hexadecimal digits. `write!` would take most of the time that a listing needs.
#[inline]
fn push_hex(text: &mut Vec<u8>, value: u32, digits: u32) {
    let mut all = [0; 8];
    write_hex(&mut all, value);
    text.extend_from_slice(&all[8 - digits as usize..]);
}

#[inline(always)]
fn write_hex(digits: &mut [u8], mut value: u32) {
    for digit in digits.iter_mut().rev() {
        *digit = b"0123456789ABCDEF"[value as usize & 15];
        value >>= 4;
    }
}

#[inline]
fn push_decimal(text: &mut Vec<u8>, value: impl itoa::Integer) {
    text.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Finds the lines of places that mostly come in order.
#[derive(Default)]
struct LineFinder {
    /// For each file, the line found last.
    last: Vec<u32>,
}

impl LineFinder {
    #[inline]
    fn line_of(&mut self, span: crate::source::Span, sources: &crate::source::Sources) -> u32 {
        let index = span.file.0 as usize;
        let file = sources.file(span.file);
        if index >= self.last.len() {
            self.last.resize(index + 1, 1);
        }
        self.last[index] = file.line_near(self.last[index], span.start);
        self.last[index]
    }
}
