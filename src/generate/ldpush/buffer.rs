//! `gen ldpush --buffer`: a tall picture kept in the operands of ld/push code, which scrolls by its point of entry.
//!
//! Invariant: every line has the same instructions, so each routine takes the same time whatever it is given.

use std::collections::BTreeMap;

use super::Options;
use super::buffer_sprites::Sprites;
use crate::generate::artwork::{Artwork, Input, Pens};
use crate::generate::rehearsal::{Rehearsal, failed};
use crate::generate::routine::{Routine, duration};
use crate::generate::screen::{Layout, Screen, Window};
use crate::generate::sheet::Sheet;
use crate::generate::text::SourceText;
use crate::generate::{Context, GenerateError, Generated};
use crate::sim::Register;

/// `ld sp,nn` opens each line.
pub const LINE_HEAD: usize = 3;
/// `ld de,nn : push de`; for an odd column, `ld d,n : push de : inc sp`.
const WORD_SIZE: usize = 4;

pub fn generate(options: &Options, context: &Context) -> Result<Generated, GenerateError> {
    let path = options.inputs.first();
    let input = path.map(|path| context.read_as(path, Input::decode)).transpose()?;
    let screen = options.screen.screen(context, input.as_ref().and_then(Input::size))?;
    let mut pens = Pens::default();
    let settings = &options.buffer;
    let picture = path.zip(input).map(|(path, input)| {
        let cell_height = settings.attributes.map_or(8, |cell| cell as usize);
        Artwork::new(&input, &screen, cell_height, &mut pens).map_err(|problem| GenerateError::input(path, problem))
    });
    let picture = picture.transpose()?;
    let read_sheet = |path| context.read_as(path, |file| Sheet::read(&file, &settings.sheet, &screen, &mut pens));
    let sheet = settings.sprites.as_deref().map(read_sheet).transpose()?;
    let buffer = Buffer::new(options, &screen, picture).map_err(GenerateError::Options)?;
    buffer.finish(options, sheet, &pens).map_err(GenerateError::Options)
}

pub struct Buffer<'a> {
    pub name: &'a str,
    pub screen: &'a Screen,
    pub window: Window,
    pub content: Artwork,
}

impl<'a> Buffer<'a> {
    fn new(options: &'a Options, screen: &'a Screen, picture: Option<Artwork>) -> Result<Self, String> {
        let settings = &options.buffer;
        if matches!(screen.layout, Layout::Layer2 | Layout::Ondra) || options.inputs.len() > 1 {
            return Err("--buffer is for the screens of the Spectrum and the CPC, and takes one picture at most".into());
        }
        let columns = settings.width.or(picture.as_ref().map(|picture| picture.columns)).unwrap_or(24);
        let lines =
            settings.lines.or(picture.as_ref().map(|picture| picture.lines)).or(settings.show).unwrap_or(screen.lines);
        let shown = settings.show.unwrap_or(lines.min(screen.lines));
        if shown > lines || settings.split.is_some_and(|split| split >= shown) || columns < 2 {
            return Err(format!(
                "--show can be {lines} at most, --split must be less than --show, and --width at least 2"
            ));
        }
        let window = screen.window(options.at, columns, shown)?;
        let content = match picture {
            None => Artwork::blank(columns, lines),
            // A whole screen gives the columns that are shown.
            Some(picture)
                if picture.columns == screen.columns && picture.lines == screen.lines && lines <= screen.lines =>
            {
                picture
                    .part_for(Window { line: if lines == shown { window.line } else { 0 }, lines, ..window }, screen)?
            }
            Some(picture) if picture.columns == columns && picture.lines <= lines => {
                let mut pixels = picture.pixels;
                pixels.resize(columns * lines, 0);
                Artwork { lines, pixels, ..picture }
            }
            Some(picture) => {
                let (width, height) = (picture.columns, picture.lines);
                return Err(format!(
                    "the picture is {width} bytes by {height} lines, and the buffer {columns} by {lines}"
                ));
            }
        };
        Ok(Self { name: &options.name, screen, window, content })
    }

    pub fn stride(&self) -> usize {
        LINE_HEAD + WORD_SIZE * self.window.columns.div_ceil(2)
    }

    /// Where in its line a column's byte is kept. The rightmost word comes first, with its left byte before its right.
    pub fn operand(&self, column: usize) -> usize {
        self.stride() - WORD_SIZE * (column / 2 + 1) + 1 + column % 2
    }

    /// What SP must be for a line of the window.
    fn line_end(&self, line: usize) -> u16 {
        (self.screen.address(self.window.column, self.window.line + line) + self.window.columns) as u16
    }

    fn finish(&self, options: &Options, sheet: Option<Sheet>, pens: &Pens) -> Result<Generated, String> {
        let Self { name, screen, window, content } = self;
        let target = &self.screen.target;
        let mut parts = vec![("show", 0..window.lines)];
        if let Some(split) = options.buffer.split {
            parts.extend([("show_top", 0..split), ("show_bottom", split..window.lines)]);
        }
        let mut shows: Vec<_> = parts.iter().map(|(suffix, lines)| self.show(suffix, lines.clone())).collect();
        let mut entry = self.entry();
        let mut point = self.point();
        let mut address = self.address();
        let mut sprites = Sprites::new(self, &options.buffer, sheet)?;
        let mut data = SourceText::default();
        self.write_tables(&mut data);
        if let Some(sprites) = &sprites {
            sprites.write_tables(&mut data);
        }
        pens.write(&mut data, name, screen);
        self.write_code(&mut data);

        let mut bare = SourceText::default();
        let sprite_routines = sprites.iter().flat_map(|sprites| [&sprites.draw, &sprites.restore]);
        for routine in [&entry, &point, &address].into_iter().chain(&shows).chain(sprite_routines) {
            routine.write_bare(&mut bare);
        }
        bare.append(&data);
        let rehearsal = &mut Rehearsal::new(&bare, target, screen.room())?;
        let last = content.lines - 1;
        for top in [0, last / 3, content.lines - window.lines, last].map(|top| top.min(last)) {
            let input = [(Register::Hl, top as u16)];
            point.calls.push(rehearsal.call(&point.name, &input)?);
            let parts = shows.iter_mut().zip(parts.iter().map(|part| part.1.clone()));
            for (routine, lines) in parts.chain([(&mut entry, 0..window.lines)]) {
                let call = rehearsal.call(&routine.name, &input)?;
                call.require_writes(&routine.name, &self.shown(&content.pixels, top, lines))?;
                routine.calls.push(call);
            }
        }
        for column in 0..window.columns {
            let line = column * 37 % content.lines;
            address
                .calls
                .push(rehearsal.call(&address.name, &[(Register::Hl, line as u16), (Register::C, column as u16)])?);
            let wanted =
                usize::from(rehearsal.address(&format!("{name}_code"))) + line * self.stride() + self.operand(column);
            if usize::from(rehearsal.machine.register(Register::Hl)) != wanted {
                return Err(failed(&address.name, "it gives the wrong address"));
            }
        }
        sprites.iter_mut().try_for_each(|sprites| sprites.rehearse(rehearsal))?;

        let line_time = self.line_time();
        let mut report = vec![format!(
            "{} lines of {} bytes, {} shown at {},{} on {}: {} bytes and {} a line, {} bytes in all",
            content.lines,
            window.columns,
            window.lines,
            window.column * screen.pixels_per_byte(),
            window.line,
            target.name(),
            self.stride(),
            duration(line_time, target),
            rehearsal.size(),
        )];
        let sprite_routines = sprites.iter().flat_map(|sprites| [&sprites.draw, &sprites.restore]);
        let routines: Vec<_> =
            [&entry, &point].into_iter().chain(&shows).chain([&address]).chain(sprite_routines).collect();
        report
            .push(routines.iter().map(|it| format!("{} {}", it.name, it.cost(target))).collect::<Vec<_>>().join(", "));
        report.extend(sprites.iter().flat_map(|sprites| sprites.sheet.notes.clone()));

        let mut code = SourceText::default();
        code.blank_line();
        let constants =
            [("width", window.columns), ("height", content.lines), ("shown", window.lines), ("stride", self.stride())];
        for (suffix, value) in &constants {
            code.constant(format_args!("{name}_{suffix}"), value);
        }
        for routine in &routines {
            routine.write(&mut code, target);
        }
        code.append(&data);
        let input = options.inputs.first().cloned().unwrap_or_default();
        Ok(Generated::code("ldpush --buffer", &input, &report, &code, Vec::new()))
    }

    /// What the screen gets in these lines of the window.
    pub fn shown(&self, pixels: &[u8], top: usize, lines: std::ops::Range<usize>) -> BTreeMap<usize, u8> {
        let Self { screen, window, content, .. } = self;
        let part = Window { column: 0, line: lines.start, columns: window.columns, lines: lines.len() };
        let byte = |(column, line)| {
            let value = pixels[(top + line) % content.lines * window.columns + column];
            (screen.address(window.column + column, window.line + line), value)
        };
        part.places().map(byte).collect()
    }

    fn line_time(&self) -> u64 {
        use crate::isa::{Mnemonic::*, Operand::*};
        let cost =
            |mnemonic, operands: &[_]| crate::generate::delay::cost_of(&self.screen.target, mnemonic, operands).0;
        let push = cost(Push, &[De]);
        let columns = self.window.columns;
        let odd_column = cost(Ld, &[D, Byte]) + push + cost(Inc, &[Sp]);
        (cost(Ld, &[Sp, Word]) + columns / 2 * (cost(Ld, &[De, Word]) + push) + columns % 2 * odd_column) as u64
    }

    /// A routine that takes the top line in HL.
    fn scrolling(&self, name: String, purpose: &str) -> Routine {
        let last = self.content.lines - 1;
        let purpose =
            format!("{purpose}\nHL: the line at the top of the window, 0 to {last}. Line 0 follows line {last}.");
        Routine { contracts: vec![format!("given hl = 0..{last}")], ..Routine::new(name, purpose) }
    }

    fn entry(&self) -> Routine {
        let name = self.name;
        let mut routine = self.scrolling(name.into(), "Scrolls the window and draws it.");
        routine.body.code(format_args!("push hl : call {name}_point : pop hl : jp {name}_show"));
        routine
    }

    fn point(&self) -> Routine {
        let name = self.name;
        let purpose = "Points the lines of the window at the screen. Needed before they are shown at a new position.";
        let mut routine = self.scrolling(format!("{name}_point"), purpose);
        routine.body.code(format_args!("ld ({name}_sp),sp : add hl,hl : ld de,{name}_lines : add hl,de : ld sp,hl"));
        let mut held = None;
        for end in (0..self.window.lines).map(|line| self.line_end(line)) {
            match held.replace(end).map(|before| end.wrapping_sub(before)) {
                Some(0x100) => routine.body.code("inc d"),
                Some(step) if step.is_multiple_of(0x100) => routine.body.code(format_args!("ld d,${:02X}", end >> 8)),
                _ => routine.body.code(format_args!("ld de,${end:04X}")),
            }
            routine.body.code("pop hl : ld (hl),e : inc hl : ld (hl),d");
        }
        routine.body.code(format_args!("ld sp,({name}_sp) : ret"));
        routine
    }

    fn show(&self, suffix: &str, lines: std::ops::Range<usize>) -> Routine {
        let name = self.name;
        let first = lines.start;
        let count = lines.len();
        let purpose = format!("Draws lines {first} to {} of the window, from the top down.", lines.end - 1);
        let mut routine = self.scrolling(format!("{name}_{suffix}"), &purpose);
        routine.body.code(format_args!(
            "ld ({name}_sp),sp
            add hl,hl : ld de,{name}_lines+2*{first} : add hl,de : ld sp,hl : pop de
            ld bc,2*{count} : add hl,bc : ld sp,hl : pop bc
            dec bc : ld a,$E9 : ld (bc),a ; the line after the last now opens with jp (hl)
            ex de,hl : inc hl : inc hl : ld (.enter+1),hl ; enter past the ld sp, which may be that very one
            or a : sbc hl,bc ; no carry if the end of the code is passed
            ld hl,.back : ld sp,${:04X}
            .enter: : jp 0
            .back: : jp nc,.mend
            jp .mend ; as long as the jump from the end to the start
            .mend: : ld a,$31 : ld (bc),a
            ld sp,({name}_sp) : ret",
            self.line_end(first),
        ));
        routine
    }

    fn address(&self) -> Routine {
        let name = self.name;
        let purpose = format!(
            "Finds the operand that holds a byte of the picture. The one below it is {name}_stride further on.\n\
             HL: the line. C: the column. Returns the address in HL."
        );
        let mut routine = Routine::new(format!("{name}_address"), purpose);
        routine.body.code(format_args!(
            "add hl,hl : ld de,{name}_lines : add hl,de : ld e,(hl) : inc hl : ld d,(hl)
            ld b,0 : ld hl,{name}_columns : add hl,bc : ld l,(hl) : ld h,b : add hl,de : ret"
        ));
        routine
    }

    fn write_tables(&self, text: &mut SourceText) {
        let Self { name, window, content, .. } = self;
        text.table(format_args!("{name}_sp"), "SP, while a routine has another use for it.");
        text.statement("dw 0");
        text.table(
            format_args!("{name}_lines"),
            "The operand of each line's ld sp, and then those of the first lines again.",
        );
        let operand = |line| format!("{name}_code+{}", line % content.lines * self.stride() + 1);
        text.values("dw", (0..content.lines + window.lines).map(operand), 4);
        text.table(
            format_args!("{name}_columns"),
            "From there to each column's byte. The last entry is for what overhangs.",
        );
        let offsets = (0..window.columns).map(|column| self.operand(column)).chain([LINE_HEAD]);
        text.values("db", offsets.map(|offset| offset - 1), 16);
        if !content.attributes.is_empty() && content.cell_height == 8 {
            text.table(format_args!("{name}_attributes"), "The picture's attributes, row by row.");
            text.bytes(&content.attributes, window.columns);
        }
    }

    fn write_code(&self, text: &mut SourceText) {
        let name = self.name;
        text.table(format_args!("{name}_code"), "The picture. Each line is drawn from right to left.");
        for (line, bytes) in self.content.pixels.chunks(self.window.columns).enumerate() {
            text.code(format_args!("ld sp,${:04X} ; line {line}", self.line_end(line % self.window.lines)));
            for word in bytes.chunks(2).rev() {
                match word {
                    [left, right] => text.statement(format_args!("ld de,${right:02X}{left:02X} : push de")),
                    _ => text.statement(format_args!("ld d,${:02X} : push de : inc sp", word[0])),
                }
            }
        }
        text.code(format_args!("jp {name}_code"));
    }
}
