//! The 128 hardware sprites: their attributes and patterns, and the line buffer that they are drawn into.
//!
//! Invariant: sprites are drawn in number order until the line's time runs out, as the hardware does.

pub const WIDTH: usize = 320;

/// Bits of port $303B.
const COLLISION: u8 = 1;
const OUT_OF_TIME: u8 = 2;

/// A palette index for each pixel that a sprite covers.
pub type SpriteLine = [Option<u8>; WIDTH];

#[derive(Clone)]
pub struct Sprites {
    attributes: [[u8; 5]; 128],
    patterns: Box<[u8; 0x4000]>,
    pattern_address: usize,
    /// The sprite and byte that port $57 writes next.
    selected: u8,
    next_byte: usize,
    /// The sprite that the NextRegs write.
    mirrored: u8,
}

/// How a sprite or tile is turned. Rotation is clockwise, and comes before mirroring.
#[derive(Clone, Copy, Default)]
pub struct Turn {
    mirror_x: bool,
    mirror_y: bool,
    rotate: bool,
}

impl Turn {
    pub fn from_attribute(bits: u8) -> Self {
        Self { mirror_x: bits & 8 != 0, mirror_y: bits & 4 != 0, rotate: bits & 2 != 0 }
    }

    /// The index, in a pattern of `size` by `size`, of the pixel shown at (x, y).
    pub fn source(self, size: usize, x: usize, y: usize) -> usize {
        let x = if self.mirror_x != self.rotate { size - 1 - x } else { x };
        let y = if self.mirror_y { size - 1 - y } else { y };
        if self.rotate { x * size + y } else { y * size + x }
    }
}

/// A sprite as it is drawn: a relative one has its anchor's position, pattern and palette added.
#[derive(Clone, Copy, Default)]
struct Sprite {
    visible: bool,
    x: u16,
    y: u16,
    turn: Turn,
    /// As shifts.
    scale_x: u8,
    scale_y: u8,
    palette_offset: u8,
    /// In units of 128 bytes.
    pattern: u8,
    has_4_bits: bool,
    /// Whether its relative sprites turn and grow with it.
    is_unified: bool,
}

impl Sprite {
    fn anchor([x, y, flags, pattern, extra]: [u8; 5]) -> Self {
        let extra = if pattern & 0x40 != 0 { extra } else { 0 };
        Self {
            visible: pattern & 0x80 != 0,
            x: u16::from_be_bytes([flags & 1, x]),
            y: u16::from_be_bytes([extra & 1, y]),
            turn: Turn::from_attribute(flags),
            scale_x: extra >> 3 & 3,
            scale_y: extra >> 1 & 3,
            palette_offset: flags & 0xF0,
            pattern: (pattern & 0x3F) << 1 | u8::from(extra & 0xC0 == 0xC0),
            has_4_bits: extra & 0x80 != 0,
            is_unified: extra & 0x20 != 0,
        }
    }

    fn relative_to(anchor: &Self, bytes @ [x, y, flags, pattern, extra]: [u8; 5]) -> Self {
        let mut own = Self::anchor(bytes);
        let (mut right, mut down) = (x as i8, y as i8);
        let mut scale = (0, 0);
        if anchor.is_unified {
            let Turn { mirror_x, mirror_y, rotate } = anchor.turn;
            if rotate {
                (right, down) = (down.wrapping_neg(), right);
                (own.turn.mirror_x, own.turn.mirror_y) =
                    (own.turn.mirror_y ^ own.turn.rotate, own.turn.mirror_x ^ own.turn.rotate);
            }
            right = if mirror_x { right.wrapping_neg() } else { right };
            down = if mirror_y { down.wrapping_neg() } else { down };
            own.turn = Turn {
                mirror_x: own.turn.mirror_x ^ mirror_x,
                mirror_y: own.turn.mirror_y ^ mirror_y,
                rotate: own.turn.rotate ^ rotate,
            };
            scale = (anchor.scale_x, anchor.scale_y);
            (own.scale_x, own.scale_y) = scale;
        }
        let own_pattern = (pattern & 0x3F) << 1 | u8::from(anchor.has_4_bits && extra & 0x20 != 0);
        Self {
            visible: own.visible && anchor.visible,
            x: anchor.x.wrapping_add_signed(i16::from(right) << scale.0),
            y: anchor.y.wrapping_add_signed(i16::from(down) << scale.1),
            palette_offset: own.palette_offset.wrapping_add((flags & 1) * anchor.palette_offset),
            pattern: (own_pattern + (extra & 1) * anchor.pattern) & 0x7F,
            has_4_bits: anchor.has_4_bits,
            ..own
        }
    }
}

impl Sprites {
    pub fn new() -> Self {
        let patterns = Box::new([0; 0x4000]);
        Self { attributes: [[0; 5]; 128], patterns, pattern_address: 0, selected: 0, next_byte: 0, mirrored: 0 }
    }

    /// Port $303B. In lockstep, the ports and the NextRegs share one sprite number.
    pub fn select_by_port(&mut self, value: u8, lockstep: bool) {
        self.pattern_address = usize::from(value & 0x3F) << 8 | usize::from(value & 0x80);
        self.select(value, lockstep);
    }

    /// What NextReg $34 reads as.
    pub fn selected_by_register(&self) -> u8 {
        self.mirrored
    }

    /// NextReg $34.
    pub fn select_by_register(&mut self, value: u8, lockstep: bool) {
        self.mirrored = value & 0x7F;
        if lockstep {
            self.select_by_port(value, true);
        }
    }

    fn select(&mut self, sprite: u8, lockstep: bool) {
        self.selected = sprite & 0x7F;
        self.next_byte = 0;
        if lockstep {
            self.mirrored = self.selected;
        }
    }

    /// The fourth byte says whether a fifth follows.
    pub fn write_attribute_port(&mut self, value: u8, lockstep: bool) {
        self.attributes[usize::from(self.selected)][self.next_byte] = value;
        self.next_byte += 1;
        if self.next_byte == 5 || self.next_byte == 4 && value & 0x40 == 0 {
            self.select(self.selected + 1, lockstep);
        }
    }

    /// NextRegs $35 to $39, or $75 to $79, which also move on to the next sprite.
    pub fn write_attribute_register(&mut self, register: u8, value: u8, lockstep: bool) {
        self.attributes[usize::from(self.mirrored)][usize::from(register & 0x3F) - 0x35] = value;
        if register & 0x40 != 0 {
            self.select_by_register((self.mirrored + 1) & 0x7F, lockstep);
        }
    }

    /// Whether a visible sprite shows the byte that [`Self::write_pattern`] writes next.
    pub fn shows_next_pattern_byte(&self) -> bool {
        let half = (self.pattern_address / 128) as u8;
        let shows =
            |sprite: Sprite| if sprite.has_4_bits { sprite.pattern == half } else { sprite.pattern / 2 == half / 2 };
        self.sprites().any(|sprite| sprite.visible && shows(sprite))
    }

    pub fn write_pattern(&mut self, value: u8) {
        self.patterns[self.pattern_address] = value;
        self.pattern_address = (self.pattern_address + 1) % self.patterns.len();
    }

    /// Draws a row of the 320x256 area in `ticks`: one to look at each sprite, and one for each pixel. Gives the row
    /// and the bits that it sets in port $303B.
    pub fn draw_row(&self, row: u16, mut ticks: u32, transparent: u8, first_on_top: bool) -> (SpriteLine, u8) {
        let mut line = [None; WIDTH];
        let mut status = 0;
        for sprite in self.sprites() {
            ticks = ticks.saturating_sub(1);
            let y = usize::from((row.wrapping_sub(sprite.y) & 0x1FF) >> sprite.scale_y);
            if !sprite.visible || y >= 16 {
                continue;
            }
            // Coordinates wrap at 512. Drawing ends at the right edge, unless the sprite is still to enter at the left.
            let left = usize::from(sprite.x & 0x1FF);
            let width = 16 << sprite.scale_x;
            let drawn = if left + width >= 512 { width } else { width.min(WIDTH.saturating_sub(left)) };
            for step in 0..drawn {
                let Some(rest) = ticks.checked_sub(1) else { return (line, status | OUT_OF_TIME) };
                ticks = rest;
                let index = self.pixel(&sprite, sprite.turn.source(16, step >> sprite.scale_x, y), transparent);
                if let (Some(index), Some(pixel)) = (index, line.get_mut((left + step) % 512)) {
                    status |= u8::from(pixel.is_some()) * COLLISION;
                    *pixel = pixel.filter(|_| first_on_top).or(Some(index));
                }
            }
        }
        (line, status)
    }

    fn sprites(&self) -> impl Iterator<Item = Sprite> {
        self.attributes.iter().scan(Sprite::default(), |anchor, &bytes| {
            let is_relative = bytes[3] & 0x40 != 0 && bytes[4] & 0xC0 == 0x40;
            if !is_relative {
                *anchor = Sprite::anchor(bytes);
            }
            Some(if is_relative { Sprite::relative_to(anchor, bytes) } else { *anchor })
        })
    }

    fn pixel(&self, sprite: &Sprite, index: usize, transparent: u8) -> Option<u8> {
        let (value, transparent) = if sprite.has_4_bits {
            (nibble(self.patterns[usize::from(sprite.pattern) * 128 + index / 2], index), transparent & 0x0F)
        } else {
            (self.patterns[usize::from(sprite.pattern / 2) * 256 + index], transparent)
        };
        (value != transparent).then(|| value.wrapping_add(sprite.palette_offset))
    }
}

/// One of the two pixels in a byte. The left one, which has an even index, is the high half.
pub fn nibble(byte: u8, index: usize) -> u8 {
    if index.is_multiple_of(2) { byte >> 4 } else { byte & 0x0F }
}
