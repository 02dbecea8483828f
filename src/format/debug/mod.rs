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
    text.extend((0..digits).rev().map(|digit| b"0123456789ABCDEF"[(value >> (4 * digit)) as usize & 15]));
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
        let holds = |&line: &u32| {
            file.line_start(line).is_some_and(|start| start <= span.start)
                && file.line_start(line + 1).is_none_or(|next| span.start < next)
        };
        self.last[index] =
            (self.last[index]..self.last[index] + 3).find(holds).unwrap_or_else(|| file.line_at(span.start));
        self.last[index]
    }
}
