//! Routines that draw masked sprites into a buffer's operands, and put back what they covered.
//!
//! Invariant: both take the same time wherever the sprite is. A slot that was never drawn restores nothing.
//!
//! To clip, rows above and below the buffer go to spare lines, and columns beside it are drawn from a transparent one.

use super::BufferOptions;
use super::buffer::{Buffer, LINE_HEAD};
use crate::generate::delay::cost_of;
use crate::generate::rehearsal::Rehearsal;
use crate::generate::routine::Routine;
use crate::generate::sheet::{Masked, Sheet, column_from_x};
use crate::generate::text::SourceText;
use crate::isa::{Mnemonic, Operand};
use crate::sim::Register;

/// What a slot keeps for each column before the bytes: the first one's address, and BC for the steps down.
const COLUMN_HEAD: usize = 4;

pub struct Sprites<'a> {
    buffer: &'a Buffer<'a>,
    pub sheet: Sheet,
    /// Pixels between pre-shifted copies.
    step: usize,
    columns: usize,
    slots: usize,
    is_ring: bool,
    is_clipped: bool,
    pub draw: Routine,
    pub restore: Routine,
}

impl<'a> Sprites<'a> {
    /// `None` if none are wanted, or if the default size does not fit.
    pub fn new(buffer: &'a Buffer, options: &BufferOptions, sheet: Option<Sheet>) -> Result<Option<Self>, String> {
        let Buffer { name, screen, window, content, .. } = buffer;
        let is_asked_for = sheet.is_some() || options.sheet.cell.is_some() || options.clip;
        let (width, height) = options.sheet.cell.unwrap_or((16, 16));
        let sheet = sheet.unwrap_or(Sheet { width, height, frames: Vec::new(), notes: Vec::new() });
        let fits = sheet.width <= window.columns * screen.pixels_per_byte() && sheet.height <= content.lines;
        if !fits && is_asked_for {
            return Err(format!("a sprite of {}x{} is larger than the buffer", sheet.width, sheet.height));
        }
        let step = options.sheet.step(screen)?;
        let last_line = content.lines.saturating_sub(if options.ring { 1 } else { sheet.height });
        let last_x = (window.columns * screen.pixels_per_byte()).saturating_sub(sheet.width);
        let lines = if options.clip && !options.ring { "signed".into() } else { format!("0 to {last_line}") };
        let places = if options.clip { "signed".into() } else { format!("0 to {last_x}") };
        let draw = format!(
            "Draws a sprite of {}x{} into the buffer, and keeps what it covers.\n\
             HL: the line, {lines}. BC: the x, {places}. DE: the frame. IX: a slot.",
            sheet.width, sheet.height
        );
        let restore =
            "Puts back what a sprite covered. Restore sprites that overlap in the reverse order.\nIX: its slot.";
        let mut sprites = Self {
            buffer,
            columns: sheet.columns(step, screen),
            sheet,
            step,
            slots: options.slots.unwrap_or(5),
            is_ring: options.ring,
            is_clipped: options.clip,
            draw: Routine::new(format!("{name}_draw"), draw),
            restore: Routine::new(format!("{name}_restore"), restore),
        };
        let size = sprites.sheet.frames.len() * sprites.frame_size();
        if size > 0x10000 {
            return Err(format!("the sprites would take {size} bytes; use fewer frames or --shifts"));
        }
        use Register::*;
        let drawing = [Af, Bc, De, Hl, Ix, BcAlt, DeAlt, HlAlt].into_iter().chain(options.ring.then_some(AfAlt));
        sprites.draw.begin(buffer.saved(&Vec::from_iter(drawing)));
        sprites.restore.begin(buffer.saved(&[Af, Bc, De, Hl, BcAlt]));
        let bodies = [sprites.draw_code(), sprites.restore_code()];
        for (routine, body) in [&mut sprites.draw, &mut sprites.restore].into_iter().zip(bodies) {
            routine.body.append(&body);
            routine.end();
        }
        if options.ring {
            // A proof cannot know that the buffer wraps only once in each column.
            let (falls, jumps) = cost_of(&screen.target, Mnemonic::Djnz, &[Operand::Relative]);
            let closing = falls + cost_of(&screen.target, Mnemonic::Ld, &[Operand::De, Operand::Word]).0 - jumps;
            sprites.draw.slack = (closing * sprites.columns * sprites.sheet.height) as u64;
            sprites.restore.slack = sprites.draw.slack;
        }
        Ok(Some(sprites).filter(|sprites| fits && sprites.slots > 0))
    }

    /// How many lines above and below the buffer may be drawn into.
    pub fn spare_lines(&self) -> usize {
        if self.is_clipped && !self.is_ring { self.sheet.height - 1 } else { 0 }
    }

    /// The pixels by which a sprite can be to the left of the buffer before it is wholly outside.
    fn left_reach(&self) -> usize {
        if self.is_clipped { self.columns * self.buffer.screen.pixels_per_byte() } else { 0 }
    }

    /// Makes the line in HL and the x in BC count from the furthest places. What is further still goes to those.
    fn clamp(&self, code: &mut SourceText) {
        let Buffer { screen, window, content, .. } = self.buffer;
        let reach = self.left_reach();
        let places = reach + window.columns * screen.pixels_per_byte();
        code.code("ld sp,hl : ld h,b : ld l,c");
        code.code(format_args!(
            "ld bc,{reach} : add hl,bc : ld b,h : ld c,l
            ld a,c : sub {} : ld a,b : sbc a,{} : sbc a,a ; $FF if the x is within reach
            ld h,a : and b : ld b,a : ld a,h : and c : ld c,a
            ld hl,{} : add hl,sp",
            places & 0xFF,
            places >> 8,
            self.spare_lines()
        ));
        if !self.is_ring {
            let lines = self.spare_lines() + content.lines;
            code.code(format_args!(
                "ld a,l : sub {} : ld a,h : sbc a,{} : sbc a,a ; $FF if the line is
                ld (.inside+1),a : and h : ld h,a
                .inside: : ld a,0 : and l : ld l,a
                ld a,(.inside+1) : and b : ld b,a : ld a,(.inside+1) : and c : ld c,a",
                lines & 0xFF,
                lines >> 8
            ));
        }
    }

    fn column_size(&self) -> usize {
        COLUMN_HEAD + self.sheet.height.next_multiple_of(2)
    }

    fn copy_size(&self) -> usize {
        2 * self.columns * self.sheet.height
    }

    fn frame_size(&self) -> usize {
        self.copy_size() * self.buffer.screen.pixels_per_byte() / self.step
    }

    /// Moves HL down a line. In a ring, B counts to the one step of each column that goes back to the start.
    fn step_down(&self, row: usize) -> String {
        let stride = self.buffer.stride();
        let back = (self.buffer.content.lines - 1) * stride;
        match self.is_ring {
            true => format!("ld de,{stride} : djnz .down{row} : ld de,-{back} : .down{row}: : add hl,de"),
            false if row + 1 < self.sheet.height => "add hl,bc".into(),
            false => String::new(),
        }
    }

    fn draw_code(&self) -> SourceText {
        let Buffer { name, screen, content, .. } = self.buffer;
        let height = self.sheet.height;
        let mut code = SourceText::default();
        code.code(format_args!("ld ({name}_sp),sp"));
        let mut lines = format!("{name}_lines");
        let mut columns = format!("{name}_columns");
        let mut halve = column_from_x(screen);
        if self.is_clipped {
            self.clamp(&mut code);
            lines += &format!("-{}", 2 * self.spare_lines());
            columns = format!("{name}_clipped_columns");
            halve = "srl b : rr c\n".repeat(screen.pixels_per_byte().ilog2() as usize);
        }
        if self.is_ring {
            code.code(format_args!(
                "ld sp,hl : exx : ld hl,-{} : add hl,sp : sbc a,a : and l ; the rows that lie past the last line
                neg : add a,{height} : exx : ex af,af'",
                content.lines - height
            ));
            // Adding 0 gives no carry.
            if content.lines == height {
                code.code(format_args!("ld a,{height} : sub l : ex af,af'"));
            }
        }
        code.code(format_args!(
            "add hl,hl : ld sp,{lines} : add hl,sp : ld sp,hl : exx : pop de : exx
            ld a,c : and {} : add a,a : ld l,a : ld h,0
            ld sp,{name}_shifts : add hl,sp : ld sp,hl : pop hl : add hl,de : ex de,hl ; the copy for this x
            {halve}
            ld hl,{columns} : add hl,bc : ld sp,hl : exx : ld hl,0 : add hl,sp : ld b,{} : exx
            ex de,hl : ld sp,hl",
            screen.pixels_per_byte() - 1,
            self.columns,
        ));
        if !self.is_ring {
            code.code(format_args!("ld bc,{}", self.buffer.stride()));
        }
        if self.is_clipped {
            code.code(format_args!(
                "ld (.column+1),hl
                .column: : ld hl,0 : ld sp,hl : ld de,{} : add hl,de : ld (.column+1),hl
                exx : ld a,(hl) : exx : cp {} : jp z,.outside
                jp .draw ; as long as the load
                .outside: : ld sp,{name}_clear
                .draw:",
                2 * height,
                LINE_HEAD - 1
            ));
        } else {
            code.label(".column");
        }
        code.code(
            "exx : ld a,(hl) : inc hl : add a,e : ld (ix+0),a : ld c,a : adc a,d : sub c : ld (ix+1),a
            exx : ld h,a : ld l,(ix+0)",
        );
        if self.is_ring {
            code.code("ex af,af' : ld b,a : ex af,af' : ld (ix+3),b");
        }
        for row in 0..height {
            code.code(format_args!("pop de : ld a,(hl) : ld (ix+{}),a : and e : or d : ld (hl),a", COLUMN_HEAD + row));
            code.code(self.step_down(row));
        }
        code.code(format_args!(
            "ld de,{} : add ix,de : exx : dec b : exx : jp nz,.column
            ld sp,({name}_sp)",
            self.column_size()
        ));
        code
    }

    fn restore_code(&self) -> SourceText {
        let name = self.buffer.name;
        let mut code = SourceText::default();
        code.code(format_args!(
            "ld ({name}_sp),sp : ld sp,ix : exx : ld b,{} : exx\n.column: : pop hl : pop bc",
            self.columns
        ));
        for row in 0..self.sheet.height {
            code.code(match (row % 2, self.is_ring) {
                (0, false) => "pop de : ld (hl),e",
                (_, false) => "ld (hl),d",
                (0, true) => "pop de : ld (hl),e : ld a,d",
                (_, true) => "ld (hl),a",
            });
            code.code(self.step_down(row));
        }
        code.code(format_args!("exx : dec b : exx : jp nz,.column : ld sp,({name}_sp)"));
        code
    }

    /// Each shift of a frame, column by column.
    fn copies(&self, sheet: &Sheet, frame: usize) -> Vec<u8> {
        let screen = self.buffer.screen;
        let copy = |shift| {
            let rows = sheet.shifted(frame, shift, self.columns, screen);
            let bytes = (0..self.columns).flat_map(|column| rows.iter().map(move |row| row[column]));
            bytes.flat_map(|Masked { mask, bits }| [mask, bits]).collect::<Vec<_>>()
        };
        (0..screen.pixels_per_byte()).step_by(self.step).flat_map(copy).collect()
    }

    pub fn write_tables(&self, text: &mut SourceText) {
        let Buffer { name, screen, window, .. } = self.buffer;
        let height = self.sheet.height;
        text.table(format_args!("{name}_shifts"), "For each pixel of a byte, where in a frame its copy is.");
        text.values("dw", (0..screen.pixels_per_byte()).map(|x| x / self.step * self.copy_size()), 8);

        if self.is_clipped {
            text.table(format_args!("{name}_clear"), "A transparent column.");
            text.bytes(&[Masked::CLEAR.mask, Masked::CLEAR.bits].repeat(height), 16);
            text.table(format_args!("{name}_clipped_columns"), "As for the buffer's columns, and those on each side.");
            let outside = std::iter::repeat_n(LINE_HEAD, self.columns);
            let offsets = outside.clone().chain((0..window.columns).map(|it| self.buffer.operand(it))).chain(outside);
            text.values("db", offsets.map(|offset| offset - 1), 16);
        }

        text.table(
            format_args!("{name}_slots"),
            "What each sprite covers. At first that is a column of opcodes, as they are.",
        );
        let opcode = self.buffer.first_opcode();
        let steps = if self.is_ring { height << 8 } else { self.buffer.stride() };
        text.code(format_args!(
            "dup {}*{} : dw {name}_code+{LINE_HEAD},{steps} : ds {},${opcode:02X} : edup",
            self.slots,
            self.columns,
            self.column_size() - COLUMN_HEAD
        ));
        text.constant(format_args!("{name}_slot_size"), self.columns * self.column_size());
        text.constant(format_args!("{name}_frame_size"), self.frame_size());
        if !self.sheet.frames.is_empty() {
            let meaning = "By frame, shift, column and row: a mask to AND and pixels to OR.";
            text.table(format_args!("{name}_frames"), meaning);
        }
        for frame in 0..self.sheet.frames.len() {
            text.comment(format_args!("frame {frame}"));
            text.bytes(&self.copies(&self.sheet, frame), 2 * height.min(16));
        }
    }

    /// Draws at the extremes and at every shift, and each time shows the buffer before and after restoring.
    pub fn rehearse(&mut self, rehearsal: &mut Rehearsal) -> Result<(), String> {
        let Buffer { name, screen, window, content, .. } = self.buffer;
        let &Sheet { width, height, .. } = &self.sheet;
        let per_byte = screen.pixels_per_byte();
        let pattern = (0..width * height).map(|at| (at % 7 != 0).then_some((at % 3 % 2) as u8)).collect();
        let stand_in = Sheet { width, height, frames: vec![pattern], notes: Vec::new() };
        let (sheet, frame, data) = match self.sheet.frames.len() {
            // The screen is the one place that is sure to be free.
            0 if self.frame_size() <= screen.size() => (&stand_in, 0, screen.base as u16),
            0 => return Err(format!("a frame of {} bytes is too large; use fewer --shifts", self.frame_size())),
            count => (
                &self.sheet,
                count - 1,
                rehearsal.address(&format!("{name}_frames")) + ((count - 1) * self.frame_size()) as u16,
            ),
        };
        let slot = (Register::Ix, rehearsal.address(&format!("{name}_slots")));
        let last_x = window.columns * per_byte - width;
        let last_line = content.lines - if self.is_ring { 1 } else { height };
        let require_shown = |rehearsal: &mut Rehearsal, pixels: &[u8], top: usize| {
            let wanted = self.buffer.shown(pixels, top, 0..window.lines);
            rehearsal.call(name, &[(Register::Hl, top as u16)])?.require_writes(&format!("{name}_draw"), &wanted)
        };
        let mut draws = Vec::new();
        let mut restores = vec![rehearsal.call_saving(&self.restore.name, &[slot], &self.restore.saved)?];
        let inside = (0..per_byte).map(|x| (x.min(last_x), x * last_line / per_byte)).chain([(last_x, last_line)]);
        let mut places: Vec<_> = inside.map(|(x, line)| (x as isize, line as isize)).collect();
        if self.is_clipped {
            let (right, bottom) = ((last_x + width) as isize, content.lines as isize);
            let lines =
                if self.is_ring { [0, 0, bottom - 1, 0, 0] } else { [1 - height as isize, -1, bottom - 1, 0, bottom] };
            places.extend([-1, 1 - width as isize, right - 1, -1000, 0].into_iter().zip(lines));
        }
        for (x, line) in places {
            rehearsal.poke(data, &self.copies(sheet, frame));
            let inputs = [(Register::Hl, line as u16), (Register::Bc, x as u16), (Register::De, data), slot];
            draws.push(rehearsal.call_saving(&self.draw.name, &inputs, &self.draw.saved)?);
            let mut pixels = content.pixels.clone();
            let shift = x.rem_euclid(per_byte as isize) as usize / self.step * self.step;
            for (row, bytes) in (line..).zip(sheet.shifted(frame, shift, self.columns, screen)) {
                let row = if self.is_ring { row as usize % content.lines } else { row as usize };
                for (column, byte) in (x.div_euclid(per_byte as isize)..).map(|it| it as usize).zip(bytes) {
                    if row < content.lines && column < window.columns {
                        pixels[row * window.columns + column] = byte.over(pixels[row * window.columns + column]);
                    }
                }
            }
            let top = line.clamp(0, content.lines as isize - 1) as usize;
            require_shown(rehearsal, &pixels, top)?;
            restores.push(rehearsal.call_saving(&self.restore.name, &[slot], &self.restore.saved)?);
            require_shown(rehearsal, &content.pixels, top)?;
        }
        (self.draw.calls, self.restore.calls) = (draws, restores);
        Ok(())
    }
}
