//! The Plus's ASIC: its lock, its page of registers, the sprites and the sound DMA (Amstrad's "Arnold V" specification).
//!
//! Invariant: sprites and colours live in the register page, in the board's memory, as a program would read them.

use super::crtc::Crtc;
use crate::picture::Rgb;
use crate::picture::palette::cpc_plus;

/// Sent to the CRTC's select port after any non-zero byte. Another last byte locks the ASIC again.
const UNLOCK: [u8; 15] = [0x00, 0xFF, 0x77, 0xB3, 0x51, 0xA8, 0xD4, 0x62, 0x39, 0x9C, 0x46, 0x2B, 0x15, 0x8A, 0xCD];

/// The last byte that locking and unlocking have in common. The second byte after it completes either.
pub const LOCK_BYTE: u8 = UNLOCK[UNLOCK.len() - 2];

/// Addresses, with the page at $4000.
const SPRITE_PIXELS: u16 = 0x4000;
const SPRITE_PLACES: u16 = 0x6000;
const PALETTE: u16 = 0x6400;
pub const CONTROL: u16 = 0x6800;
const SCROLL: u16 = 0x6804;
const CHANNELS: u16 = 0x6C00;
const CHANNEL_STATUS: u16 = 0x6C0F;

#[derive(Clone, Default)]
pub struct Asic {
    /// The index in memory of the register page.
    page: usize,
    /// The last bytes sent to the select port, oldest first.
    recent: [u8; UNLOCK.len() + 2],
    is_unlocked: bool,
    /// The second mapping register.
    mapping: u8,
    /// Pixels of mode 2 by which the picture is delayed, and whether the border covers the first character.
    scroll_x: u8,
    has_wide_border: bool,
    vector: u8,
    magnifications: [u8; 16],
    channels: [Channel; 3],
    last_was_raster: bool,
}

/// What a write does to the picture.
#[derive(Clone, Copy)]
pub enum PictureChange {
    /// It reaches the place of any sprite, or the pixels of one that is shown.
    Sprite,
    /// This pen gets another colour.
    Colour(u8),
    Split,
    Scroll,
}

/// A list of commands for the sound chip, of which one runs in each line.
#[derive(Clone, Copy, Default)]
struct Channel {
    enabled: bool,
    requests_interrupt: bool,
    address: u16,
    prescaler: u8,
    pause: u32,
    loop_address: u16,
    loops: u16,
}

impl Asic {
    pub fn new(page: usize) -> Self {
        // Bit 0 of the vector is set at reset, so a sound list's request stays until the program clears it.
        Self { page, vector: 1, ..Self::default() }
    }

    /// The index in memory of a register.
    fn index(&self, address: u16) -> usize {
        self.page + usize::from(address - SPRITE_PIXELS)
    }

    pub fn is_unlocked(&self) -> bool {
        self.is_unlocked
    }

    /// Whether one of the next two bytes can lock or unlock it.
    pub fn is_ending_sequence(&self) -> bool {
        self.recent[UNLOCK.len()..].contains(&LOCK_BYTE)
    }

    pub fn mapping(&self) -> u8 {
        self.mapping
    }

    pub fn set_mapping(&mut self, value: u8) {
        self.mapping = value & 0x1F;
    }

    pub fn scroll_x(&self) -> u8 {
        self.scroll_x
    }

    pub fn has_wide_border(&self) -> bool {
        self.has_wide_border
    }

    pub fn colour(&self, memory: &[u8], pen: u8) -> Rgb {
        let entry = &memory[self.index(PALETTE + 2 * u16::from(pen))..];
        cpc_plus::rgb([entry[0], entry[1]])
    }

    /// Takes the gate array's levels of red, green and blue. The half level is 6 of 15 here.
    pub fn set_ink(&self, memory: &mut [u8], pen: u8, levels: [u8; 3]) {
        let [red, green, blue] = levels.map(|level| [0, 6, 15][usize::from(level)]);
        memory[self.index(PALETTE + 2 * u16::from(pen))..][..2].copy_from_slice(&[red << 4 | blue, green]);
    }

    /// The lower ROM's page and quarter, and whether the registers are mapped.
    pub fn paging(&self) -> (u8, usize, bool) {
        let place = usize::from(self.mapping >> 3 & 3);
        (self.mapping & 7, place % 3, place == 3)
    }

    /// Sources differ on whether a byte must follow the sequence. It is required here, as a program that sends one
    /// works either way.
    pub fn watch_for_unlocking(&mut self, value: u8) {
        self.recent.rotate_left(1);
        self.recent[UNLOCK.len() + 1] = value;
        let [before, sequence @ .., last, _] = self.recent;
        if before != 0 && sequence == UNLOCK[..UNLOCK.len() - 1] {
            self.is_unlocked = last == UNLOCK[UNLOCK.len() - 1];
        }
    }

    pub fn write(&mut self, memory: &mut [u8], crtc: &mut Crtc, address: u16, value: u8) -> Option<PictureChange> {
        let index = self.index(address);
        match address {
            SPRITE_PIXELS..0x5000 => {
                memory[index] = value & 0x0F;
                self.scales(address >> 8 & 15).map(|_| PictureChange::Sprite)
            }
            SPRITE_PLACES..0x6080 if address & 4 != 0 => {
                self.magnifications[usize::from(address >> 3 & 15)] = value;
                Some(PictureChange::Sprite)
            }
            SPRITE_PLACES..0x6080 => {
                let kept = value & [0xFF, 0x03, 0xFF, 0x01][usize::from(address & 3)];
                (memory[index], memory[index + 4]) = (kept, kept);
                Some(PictureChange::Sprite)
            }
            PALETTE..0x6440 => {
                let kept = if address & 1 == 0 { value } else { value & 0x0F };
                let changed = std::mem::replace(&mut memory[index], kept) != kept;
                changed.then_some(PictureChange::Colour(((address - PALETTE) / 2) as u8))
            }
            CONTROL..SCROLL => crtc.write_plus_register(address - CONTROL, value).then_some(PictureChange::Split),
            SCROLL => {
                let before = (self.scroll_x, self.has_wide_border);
                self.scroll_x = value & 0x0F;
                self.has_wide_border = value >= 0x80;
                let moves_vertically = crtc.write_plus_register(address - CONTROL, value);
                (moves_vertically || before != (self.scroll_x, self.has_wide_border)).then_some(PictureChange::Scroll)
            }
            _ => {
                self.write_sound_register(memory, address, value);
                None
            }
        }
    }

    /// The page as it was written, with the registers that do not read back.
    pub fn written_page(&self, memory: &[u8], crtc: &Crtc) -> Vec<u8> {
        let mut page = memory[self.page..][..0x4000].to_vec();
        let mut put = |address: u16, bytes: &[u8]| {
            page[usize::from(address - SPRITE_PIXELS)..][..bytes.len()].copy_from_slice(bytes);
        };
        for (address, &size) in (SPRITE_PLACES + 4..).step_by(8).zip(&self.magnifications) {
            put(address, &[size, 0, 0, 0]);
        }
        let registers = crtc.plus_registers();
        put(CONTROL, &registers);
        put(SCROLL, &[u8::from(self.has_wide_border) << 7 | registers[4] | self.scroll_x, self.vector]);
        for (address, channel) in (CHANNELS..).step_by(4).zip(&self.channels) {
            put(address, &[channel.address as u8, (channel.address >> 8) as u8, channel.prescaler]);
        }
        page
    }

    /// A sprite's magnification in x and y, as shifts. `None` if it is not shown.
    fn scales(&self, sprite: u16) -> Option<(u8, u8)> {
        let size = self.magnifications[usize::from(sprite)];
        (size >> 2 & 3).checked_sub(1).zip((size & 3).checked_sub(1))
    }

    /// The interrupt vector and the sound channels.
    fn write_sound_register(&mut self, memory: &mut [u8], address: u16, value: u8) {
        match address {
            0x6805 => self.vector = value,
            CHANNELS..0x6C0C => {
                let channel = &mut self.channels[usize::from(address >> 2 & 3)];
                match address & 3 {
                    0 => channel.address = channel.address & 0xFF00 | u16::from(value & 0xFE),
                    1 => channel.address = u16::from(value) << 8 | channel.address & 0xFF,
                    2 => channel.prescaler = value,
                    _ => {}
                }
            }
            CHANNEL_STATUS => {
                for (number, channel) in self.channels.iter_mut().enumerate() {
                    channel.enabled = value >> number & 1 != 0;
                    channel.requests_interrupt &= value & 0x40 >> number == 0;
                }
                self.show_status(memory);
            }
            _ => {}
        }
    }

    fn show_status(&self, memory: &mut [u8]) {
        let bits = self.channels.iter().enumerate().map(|(number, channel)| {
            u8::from(channel.enabled) << number | u8::from(channel.requests_interrupt) << (6 - number)
        });
        memory[self.index(CHANNEL_STATUS)] = bits.sum::<u8>() | u8::from(self.last_was_raster) << 7;
    }

    pub fn is_playing(&self) -> bool {
        self.channels.iter().any(|channel| channel.enabled)
    }

    pub fn requests_interrupt(&self) -> bool {
        self.channels.iter().any(|channel| channel.requests_interrupt)
    }

    /// Gives the vector. The raster interrupt comes first, then channels 2, 1 and 0.
    pub fn acknowledge(&mut self, memory: &mut [u8], is_raster: bool) -> u8 {
        let channel = self.channels.iter().rposition(|channel| channel.requests_interrupt).filter(|_| !is_raster);
        if let Some(channel) = channel.filter(|_| self.vector & 1 == 0) {
            self.channels[channel].requests_interrupt = false;
        }
        self.last_was_raster = is_raster;
        self.show_status(memory);
        self.vector & 0xF8 | channel.map_or(6, |channel| 4 - 2 * channel as u8)
    }

    /// Runs one line's worth of each sound list. Gives the register and the value that each has for the sound chip.
    pub fn play(&mut self, memory: &mut [u8]) -> [Option<(u8, u8)>; 3] {
        let mut writes = [None; 3];
        for (channel, write) in self.channels.iter_mut().zip(&mut writes).filter(|(channel, _)| channel.enabled) {
            channel.pause = channel.pause.saturating_sub(1);
            if channel.pause > 0 {
                continue;
            }
            let at = usize::from(channel.address);
            let command = u16::from_le_bytes([memory[at], memory[at + 1]]);
            let operation = command >> 12 & 7;
            let operand = command & 0x0FFF;
            channel.address = channel.address.wrapping_add(2);
            if operation == 0 {
                *write = Some(((operand >> 8) as u8, operand as u8));
            }
            if operation & 1 != 0 {
                channel.pause = u32::from(operand) * (u32::from(channel.prescaler) + 1);
            }
            if operation & 2 != 0 {
                channel.loops = operand;
                channel.loop_address = channel.address;
            }
            if operation & 4 != 0 {
                if operand & 0x01 != 0 && channel.loops > 0 {
                    channel.loops -= 1;
                    channel.address = channel.loop_address;
                }
                channel.requests_interrupt |= operand & 0x10 != 0;
                channel.enabled = operand & 0x20 == 0;
            }
        }
        self.show_status(memory);
        writes
    }

    /// Lays the sprites over one character's 16 pens, as palette entries from 17. Sprite 0 is on top.
    pub fn draw_sprites(&self, memory: &[u8], left: u16, line: u16, pens: &mut [u8; 16]) {
        let word = |address| u16::from_le_bytes([memory[self.index(address)], memory[self.index(address) + 1]]);
        for sprite in (0..16).rev() {
            let Some((scale_x, scale_y)) = self.scales(sprite) else { continue };
            let (x, y) = (word(SPRITE_PLACES + 8 * sprite), word(SPRITE_PLACES + 8 * sprite + 2));
            let row = (line.wrapping_sub(y) & 0x1FF) >> scale_y;
            for (pen, position) in pens.iter_mut().zip(left..).filter(|_| row < 16) {
                let column = (position.wrapping_sub(x) & 0x3FF) >> scale_x;
                if column < 16
                    && let colour @ 1.. = memory[self.index(SPRITE_PIXELS + 256 * sprite + 16 * row + column)]
                {
                    *pen = 16 + colour;
                }
            }
        }
    }
}
