//! The bits of a ZX0 stream, and what each kind of block costs.
//!
//! A stream is literals, a copy, perhaps more copies, literals again, and so on. One bit before each block but the
//! first says which comes. Only the first copy after literals can repeat the last offset without stating it.

pub const FURTHEST: usize = 255 * 128;
/// The offset that a stream starts with.
pub const FIRST_OFFSET: usize = 1;
/// In place of an offset's high part, it ends the stream.
const END: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    #[default]
    Forwards,
    /// For the `dzx0_*_back` routines, which unpack from the last byte down.
    Backwards,
}

impl Direction {
    /// From the order in memory to the order of unpacking, or back.
    pub(super) fn in_order(self, mut bytes: Vec<u8>) -> Vec<u8> {
        if self == Self::Backwards {
            bytes.reverse();
        }
        bytes
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub length: usize,
    /// `None` for literals.
    pub offset: Option<usize>,
}

/// The bits of a number from 1 up, in Elias's gamma code.
#[inline]
pub fn gamma_bits(number: usize) -> i32 {
    2 * number.ilog2() as i32 + 1
}

#[inline]
pub fn literal_bits(length: usize) -> i32 {
    1 + gamma_bits(length) + 8 * length as i32
}

/// What a copy with a new offset takes beside its length and its offset's high part: its flag, and the low part.
pub const NEW_OFFSET_BITS: i32 = 8;

#[inline]
pub fn high_part_bits(offset: usize) -> i32 {
    gamma_bits(high_part(offset))
}

#[inline]
fn high_part(offset: usize) -> usize {
    (offset - 1) / 128 + 1
}

/// The first block is literals, and no two such blocks follow each other.
pub fn write(data: &[u8], blocks: &[Block], direction: Direction) -> Vec<u8> {
    let is_forwards = direction == Direction::Forwards;
    let mut writer = Writer { bytes: Vec::new(), bit_byte: 0, free_bits: 0, borrows_bit: false, is_forwards };
    let mut done = 0;
    let mut last_offset = FIRST_OFFSET;
    let mut follows_literals = false;
    for &Block { length, offset } in blocks {
        match offset {
            None => {
                if done > 0 {
                    writer.bit(false);
                }
                writer.gamma(length, false);
                writer.bytes.extend(&data[done..done + length]);
            }
            Some(offset) if follows_literals && offset == last_offset => {
                writer.bit(false);
                writer.gamma(length, false);
            }
            Some(offset) => {
                let low = ((offset - 1) % 128) as u8;
                writer.bit(true);
                writer.gamma(high_part(offset), is_forwards);
                writer.bytes.push(if is_forwards { 127 - low } else { low } << 1);
                writer.borrows_bit = true;
                writer.gamma(length - 1, false);
                last_offset = offset;
            }
        }
        follows_literals = offset.is_none();
        done += length;
    }
    writer.bit(true);
    writer.gamma(END, is_forwards);
    writer.bytes
}

/// Bits are gathered in a byte that takes its place in the stream when the first of them is written.
struct Writer {
    bytes: Vec<u8>,
    bit_byte: usize,
    free_bits: u8,
    /// Whether the next bit goes below the low part of an offset.
    borrows_bit: bool,
    is_forwards: bool,
}

impl Writer {
    fn bit(&mut self, bit: bool) {
        if std::mem::take(&mut self.borrows_bit) {
            let last = self.bytes.len() - 1;
            self.bytes[last] |= u8::from(bit);
            return;
        }
        if self.free_bits == 0 {
            self.bit_byte = self.bytes.len();
            self.free_bits = 8;
            self.bytes.push(0);
        }
        self.free_bits -= 1;
        self.bytes[self.bit_byte] |= u8::from(bit) << self.free_bits;
    }

    /// Each digit but the leading 1 follows a bit that says that there is one.
    fn gamma(&mut self, number: usize, is_inverted: bool) {
        for digit in (0..number.ilog2()).rev() {
            self.bit(!self.is_forwards);
            self.bit((number >> digit & 1 == 1) != is_inverted);
        }
        self.bit(self.is_forwards);
    }
}

/// For unpacking in place: the least number of bytes by which the packed data must reach past the end of the unpacked
/// data, or before its start if it is unpacked backwards. No byte is then overwritten before it is read.
pub fn margin(packed: &[u8], direction: Direction) -> usize {
    let bytes = direction.in_order(packed.to_vec());
    let is_forwards = direction == Direction::Forwards;
    let mut reader = Reader { bytes: &bytes, read: 0, bits: 0, bits_left: 0, borrowed: None, is_forwards };
    let mut written = 0;
    let mut greatest_lead = 0;
    let mut is_literals = true;
    let mut has_new_offset = false;
    while reader.read < bytes.len() {
        if has_new_offset {
            if reader.gamma(is_forwards) >= END {
                break;
            }
            reader.borrowed = Some(reader.byte() & 1 == 1);
        }
        let length = reader.gamma(false) + usize::from(has_new_offset);
        reader.read += if is_literals { length } else { 0 };
        written += length;
        greatest_lead = greatest_lead.max(written.saturating_sub(reader.read));
        has_new_offset = reader.bit();
        is_literals = !is_literals && !has_new_offset;
    }
    (greatest_lead + bytes.len()).saturating_sub(written)
}

struct Reader<'a> {
    bytes: &'a [u8],
    read: usize,
    bits: u8,
    bits_left: u8,
    borrowed: Option<bool>,
    is_forwards: bool,
}

impl Reader<'_> {
    fn byte(&mut self) -> u8 {
        self.read += 1;
        self.bytes.get(self.read - 1).copied().unwrap_or(0)
    }

    fn bit(&mut self) -> bool {
        if let Some(bit) = self.borrowed.take() {
            return bit;
        }
        if self.bits_left == 0 {
            self.bits = self.byte();
            self.bits_left = 8;
        }
        self.bits_left -= 1;
        self.bits >> self.bits_left & 1 == 1
    }

    fn gamma(&mut self, is_inverted: bool) -> usize {
        let mut number = 1;
        while number <= 0x10000 && self.bit() != self.is_forwards {
            number = number << 1 | usize::from(self.bit() != is_inverted);
        }
        number
    }
}
