//! `gen ldpush --buffer`: a tall picture kept in the operands of ld/push code, which scrolls by its point of entry.
//!
//! Invariant: every line has the same instructions, so each routine takes the same time whatever it is given.
//!
//! The Ondra keeps a line's bytes 256 apart, which no PUSH can reach. Its lines store each byte through HL.

use std::collections::BTreeMap;

use super::Options;
use super::buffer_sprites::Sprites;
use crate::generate::kept::{Kept, Saved};
use crate::generate::rehearsal::{Rehearsal, failed};
use crate::generate::routine::{Routine, duration};
use crate::generate::screen::{Layout, Screen, Window};
use crate::generate::sheet::Sheet;
use crate::generate::text::SourceText;
use crate::generate::{Context, GenerateError, Generated};
use crate::picture::{Artwork, Border, Pens};
use crate::sim::Register;

/// `ld sp,nn` opens each line; on the Ondra, `ld hl,nn`.
pub const LINE_HEAD: usize = 3;
/// `ld de,nn : push de`; for an odd column, `ld d,n : push de : inc sp`.
const WORD_SIZE: usize = 4;
/// `ld (hl),n : dec h`
const ONDRA_BYTE_SIZE: usize = 3;

const MAIN_PAIRS: [Register; 4] = [Register::Af, Register::Bc, Register::De, Register::Hl];

pub fn generate(options: &Options, context: &Context) -> Result<Generated, GenerateError> {
    let settings = &options.buffer;
    let cell_height = settings.attributes.map_or(8, |cell| cell as usize);
    let screens: Vec<_> =
        options.screen.screens_for_code(context)?.iter().map(|it| it.with_cell_height(cell_height)).collect();
    let mut screen = &screens[0];
    let mut pens = options.picture.pens(screen.new_pens(), context)?;
    let mut picture = None;
    if let Some(path) = options.inputs.first() {
        let blame = |problem| GenerateError::input(path, problem);
        let mut input = context.read_as(path, |file| options.picture.input(file))?;
        // A buffer may be higher than the screen, but never wider.
        if input.size().is_some_and(|(width, height)| width > screen.width() || height <= screen.lines) {
            screen = input.fit(&screens, Border::Kept, &mut pens.notes).map_err(blame)?;
        }
        pens.count = screen.pens();
        picture = Some(input.artwork(screen, &mut pens).map_err(blame)?);
    }
    let mut notes = std::mem::take(&mut pens.notes);
    let read_sheet = |file: Vec<u8>| {
        Sheet::read(&file, &settings.sheet, &options.picture.for_sprites(), screen, &mut pens)?.for_code()
    };
    let sheet = settings.sprites.as_deref().map(|path| context.read_as(path, read_sheet)).transpose()?;
    notes.extend(sheet.iter().flat_map(|sheet| sheet.notes.clone()));
    let buffer = Buffer::new(options, screen, picture).map_err(GenerateError::Options)?;
    buffer.finish(options, sheet, &pens, notes).map_err(GenerateError::Options)
}

pub struct Buffer<'a> {
    pub name: &'a str,
    pub screen: &'a Screen,
    pub window: Window,
    pub content: Artwork,
    kept: Vec<Kept>,
}

impl<'a> Buffer<'a> {
    fn new(options: &'a Options, screen: &'a Screen, picture: Option<Artwork>) -> Result<Self, String> {
        let settings = &options.buffer;
        if screen.layout == Layout::Layer2 || options.inputs.len() > 1 {
            return Err(
                "--buffer is for the screens of the Spectrum, the CPC and the Ondra, and takes one picture at most"
                    .into(),
            );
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
        Ok(Self { name: &options.name, screen, window, content, kept: options.search.kept(&screen.target) })
    }

    fn is_ondra(&self) -> bool {
        self.screen.layout == Layout::Ondra
    }

    /// Those of these pairs that a routine must give back.
    pub fn saved(&self, changed: &[Register]) -> Saved {
        Saved::among(changed, &self.kept, &self.screen.target)
    }

    pub fn stride(&self) -> usize {
        let columns = self.window.columns;
        LINE_HEAD + if self.is_ondra() { ONDRA_BYTE_SIZE * columns - 1 } else { WORD_SIZE * columns.div_ceil(2) }
    }

    /// Where in its line a column's byte is kept. The rightmost word comes first, with its left byte before its right.
    pub fn operand(&self, column: usize) -> usize {
        if self.is_ondra() {
            return LINE_HEAD + ONDRA_BYTE_SIZE * column + 1;
        }
        self.stride() - WORD_SIZE * (column / 2 + 1) + 1 + column % 2
    }

    /// The byte that follows the head of every line.
    pub fn first_opcode(&self) -> u8 {
        match self.window.columns % 2 {
            _ if self.is_ondra() => 0x36,
            0 => 0x11,
            _ => 0x16,
        }
    }

    /// The operand that opens a line of the window.
    fn head(&self, line: usize) -> u16 {
        let start = self.screen.address(self.window.column, self.window.line + line);
        (start + if self.is_ondra() { 0 } else { self.window.columns }) as u16
    }

    fn finish(
        &self,
        options: &Options,
        sheet: Option<Sheet>,
        pens: &Pens,
        notes: Vec<String>,
    ) -> Result<Generated, String> {
        let Self { name, screen, window, content, .. } = self;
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
        self.write_tables(&mut data, sprites.as_ref().map_or(0, Sprites::spare_lines));
        if let Some(sprites) = &sprites {
            sprites.write_tables(&mut data);
        }
        pens.write(&mut data, name);
        self.write_code(&mut data, sprites.as_ref().map_or(0, Sprites::spare_lines));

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
            point.calls.push(rehearsal.call_saving(&point.name, &input, &point.saved)?);
            let parts = shows.iter_mut().zip(parts.iter().map(|part| part.1.clone()));
            for (routine, lines) in parts.chain([(&mut entry, 0..window.lines)]) {
                let call = rehearsal.call_saving(&routine.name, &input, &routine.saved)?;
                call.require_writes(&routine.name, &self.shown(&content.pixels, top, lines))?;
                routine.calls.push(call);
            }
        }
        for column in 0..window.columns {
            let line = column * 37 % content.lines;
            let inputs = [(Register::Hl, line as u16), (Register::C, column as u16)];
            address.calls.push(rehearsal.call_saving(&address.name, &inputs, &address.saved)?);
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
        report.extend(notes);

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
        let side_files = options.side.files(&pens.bytes(), || content.preview(screen, pens))?;
        Ok(Generated { side_files, ..Generated::code("ldpush --buffer", &input, &report, &code, Vec::new()) })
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
        if self.is_ondra() {
            return (cost(Ld, &[Hl, Word]) + columns * cost(Ld, &[AtHl, Byte]) + (columns - 1) * cost(Dec, &[H]))
                as u64;
        }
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
        routine.saved = self.saved(&MAIN_PAIRS);
        routine
    }

    fn point(&self) -> Routine {
        let name = self.name;
        let purpose = "Points the lines of the window at the screen. Needed before they are shown at a new position.";
        let mut routine = self.scrolling(format!("{name}_point"), purpose);
        routine.begin(self.saved(&[Register::Af, Register::De, Register::Hl]));
        routine.body.code(format_args!("ld ({name}_sp),sp : add hl,hl : ld de,{name}_lines : add hl,de : ld sp,hl"));
        let mut held = None;
        for end in (0..self.window.lines).map(|line| self.head(line)) {
            match held.replace(end).map(|before| end.wrapping_sub(before)) {
                Some(0x100) => routine.body.code("inc d"),
                Some(step) if step.is_multiple_of(0x100) => routine.body.code(format_args!("ld d,${:02X}", end >> 8)),
                Some(_) if self.is_ondra() => routine.body.code(format_args!("ld e,${:02X}", end & 0xFF)),
                _ => routine.body.code(format_args!("ld de,${end:04X}")),
            }
            routine.body.code("pop hl : ld (hl),e : inc hl : ld (hl),d");
        }
        routine.body.code(format_args!("ld sp,({name}_sp)"));
        routine.end();
        routine
    }

    fn show(&self, suffix: &str, lines: std::ops::Range<usize>) -> Routine {
        let name = self.name;
        let first = lines.start;
        let count = lines.len();
        let purpose = format!("Draws lines {first} to {} of the window, from the top down.", lines.end - 1);
        let mut routine = self.scrolling(format!("{name}_{suffix}"), &purpose);
        routine.begin(self.saved(&MAIN_PAIRS));
        routine.body.code(format_args!(
            "ld ({name}_sp),sp
            add hl,hl : ld de,{name}_lines+2*{first} : add hl,de : ld sp,hl : pop de
            ld bc,2*{count} : add hl,bc : ld sp,hl : pop bc"
        ));
        let head = self.head(first);
        let (exit, exit_opcode, head_opcode, enter) = match self.is_ondra() {
            true => ("ret", 0xC9, 0x21, format!("ld hl,${head:04X} : ld sp,({name}_sp)\n.enter: : call 0")),
            false => ("jp (hl)", 0xE9, 0x31, format!("ld hl,.back : ld sp,${head:04X}\n.enter: : jp 0")),
        };
        routine.body.code(format_args!(
            "dec bc : ld a,${exit_opcode:02X} : ld (bc),a ; the line after the last now opens with {exit}
            ex de,hl : inc hl : inc hl : ld (.enter+1),hl ; enter past a line's first load, which may be that very one
            or a : sbc hl,bc ; no carry if the end of the code is passed
            {enter}
            .back: : jp nc,.mend
            jp .mend ; as long as the jump from the end to the start
            .mend: : ld a,${head_opcode:02X} : ld (bc),a"
        ));
        if !self.is_ondra() {
            routine.body.code(format_args!("ld sp,({name}_sp)"));
        }
        routine.end();
        routine
    }

    fn address(&self) -> Routine {
        let name = self.name;
        let purpose = format!(
            "Finds the operand that holds a byte of the picture. The one below it is {name}_stride further on.\n\
             HL: the line. C: the column. Returns the address in HL."
        );
        let mut routine = Routine::new(format!("{name}_address"), purpose);
        routine.begin(self.saved(&[Register::Af, Register::Bc, Register::De]));
        routine.body.code(format_args!(
            "add hl,hl : ld de,{name}_lines : add hl,de : ld e,(hl) : inc hl : ld d,(hl)
            ld b,0 : ld hl,{name}_columns : add hl,bc : ld l,(hl) : ld h,b : add hl,de"
        ));
        routine.end();
        routine
    }

    fn write_tables(&self, text: &mut SourceText, spare_lines: usize) {
        let Self { name, window, content, .. } = self;
        text.table(format_args!("{name}_sp"), "SP, while a routine has another use for it.");
        text.statement("dw 0");
        if spare_lines > 0 {
            text.comment("For the lines above the buffer.");
            text.values(
                "dw",
                (1..=spare_lines).rev().map(|line| format!("{name}_code-{}", line * self.stride() - 1)),
                4,
            );
        }
        text.table(
            format_args!("{name}_lines"),
            "The operand of each line's first load, and then those of the first lines again.",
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

    /// Clipped sprites are drawn into the spare lines above and below it.
    fn write_code(&self, text: &mut SourceText, spare_lines: usize) {
        let name = self.name;
        let spare = |text: &mut SourceText| {
            if spare_lines > 0 {
                text.code(format_args!("ds {} ; for what is clipped", spare_lines * self.stride()));
            }
        };
        spare(text);
        let (pointer, direction) = if self.is_ondra() { ("hl", "left to right") } else { ("sp", "right to left") };
        text.table(format_args!("{name}_code"), format_args!("The picture. Each line is drawn from {direction}."));
        for (line, bytes) in self.content.pixels.chunks(self.window.columns).enumerate() {
            text.code(format_args!("ld {pointer},${:04X} ; line {line}", self.head(line % self.window.lines)));
            if self.is_ondra() {
                let stores: Vec<_> = bytes.iter().map(|byte| format!("ld (hl),${byte:02X}")).collect();
                text.statement(stores.join(" : dec h : "));
                continue;
            }
            for word in bytes.chunks(2).rev() {
                match word {
                    [left, right] => text.statement(format_args!("ld de,${right:02X}{left:02X} : push de")),
                    _ => text.statement(format_args!("ld d,${:02X} : push de : inc sp", word[0])),
                }
            }
        }
        text.code(format_args!("jp {name}_code"));
        spare(text);
    }
}
