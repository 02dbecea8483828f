//! Masked, pre-shifted sprites for the Spectrum, CPC and Ondra: an entry that picks the code for a frame and an x.
//!
//! Invariant: a sprite may be anywhere that it lies wholly on the screen. Nothing is clipped.

use std::collections::BTreeMap;
use std::ops::Range;

use super::compiled::{Action, compile};
use super::{Options, padding};
use crate::generate::delay::Delays;
use crate::generate::rehearsal::{Call, Rehearsal};
use crate::generate::routine::Routine;
use crate::generate::screen::{Layout, Screen};
use crate::generate::sheet::{Masked, Sheet, column_from_x};
use crate::generate::text::{SourceText, counted};
use crate::generate::{Context, GenerateError, Generated};
use crate::picture::Pens;
use crate::sim::Register;

pub fn generate(options: &Options, screen: &Screen, context: &Context) -> Result<Generated, GenerateError> {
    let mut pens = options.picture.pens(screen.new_pens(), context)?;
    let read = |file: Vec<u8>| Sheet::read(&file, &options.sheet, &options.picture, screen, &mut pens)?.for_code();
    let sheet = context.read_as(&options.input, read)?;
    let sprites = options.sheet.step(screen).map(|step| Sprites { options, screen, sheet, step });
    sprites.and_then(|sprites| sprites.finish(&pens)).map_err(GenerateError::Options)
}

struct Sprites<'a> {
    options: &'a Options,
    screen: &'a Screen,
    sheet: Sheet,
    /// Pixels between pre-shifted copies.
    step: usize,
}

impl Sprites<'_> {
    fn finish(&self, pens: &Pens) -> Result<Generated, String> {
        let Self { options, screen, sheet, .. } = self;
        let name = &self.options.name;
        if sheet.height > screen.lines || sheet.width > screen.columns * screen.pixels_per_byte() {
            return Err(format!("a sprite of {}x{} is larger than the screen", sheet.width, sheet.height));
        }
        // Compiling a sheet that is far too large would take gigabytes. An instruction stores two bytes at most.
        let is_drawn = |byte: &&Masked| **byte != Masked::CLEAR;
        let drawn = |(frame, shift)| self.rows(frame, shift).iter().flatten().filter(is_drawn).count();
        let least_size = self.variants().map(drawn).sum::<usize>() / 2;
        if least_size > 0x10000 {
            return Err(format!("the code would take over {least_size} bytes; use fewer frames or --shifts"));
        }
        let erasure = match options.background.map(|address| address.wrapping_sub(screen.base as u16).to_be_bytes()) {
            None => Action::Fill(options.fill),
            Some([distance, 0]) if screen.is_beside(&self.clean_screen()) => Action::Copy(distance),
            Some(_) => {
                return Err("--background must be a multiple of 256, with room for a screen beside the real one".into());
            }
        };
        let mut jobs = vec![(name.clone(), Action::Draw)];
        jobs.extend(options.erase.then(|| (format!("{name}_erase"), erasure)));
        let mut code = SourceText::default();
        let mut costs = Vec::new();
        let mut size = 0;
        for (name, action) in jobs {
            let mut routine = self.routine(&name, action, &[]);
            let (mut bytes, times) = self.rehearse(&mut routine, action)?;
            if options.constant {
                routine = self.routine(&name, action, &padding(&times, &Delays::new(&screen.target, true)));
                bytes = self.rehearse(&mut routine, action)?.0;
            }
            routine.write(&mut code, &screen.target);
            costs.push(format!("{name} {}", routine.cost(&screen.target)));
            size += bytes;
        }
        self.write_tables(&mut code, options.line_table.is_none());
        code.constant(format_args!("{name}_frames"), sheet.frames.len());
        pens.write(&mut code, name);
        let mut report = vec![
            format!(
                "{} in {} on {}: {size} bytes of code",
                sheet.describe(),
                counted(self.shifts(), "shift"),
                screen.target.name()
            ),
            costs.join(", "),
        ];
        report.extend_from_slice(&sheet.notes);
        let side_files = options.side.files(&pens.bytes(), || sheet.preview(&pens.colours(), screen.pixel_shape()))?;
        Ok(Generated { side_files, ..Generated::code("sprite", &options.input, &report, &code, Vec::new()) })
    }

    fn shifts(&self) -> usize {
        self.screen.pixels_per_byte() / self.step
    }

    /// The frame and the shift of each piece of code, in the order of the table.
    fn variants(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.sheet.frames.len())
            .flat_map(move |frame| (0..self.shifts()).map(move |copy| (frame, copy * self.step)))
    }

    fn rows(&self, frame: usize, shift: usize) -> Vec<Vec<Masked>> {
        self.sheet.shifted(frame, shift, self.sheet.columns(self.step, self.screen), self.screen)
    }

    fn line_table(&self) -> String {
        self.options.line_table.clone().unwrap_or_else(|| format!("{}_lines", self.options.name))
    }

    fn last_place(&self) -> (usize, usize) {
        (self.screen.columns * self.screen.pixels_per_byte() - self.sheet.width, self.screen.lines - self.sheet.height)
    }

    fn clean_screen(&self) -> Range<usize> {
        self.options.background.map_or(0..0, |address| address.into()..usize::from(address) + self.screen.size())
    }

    fn routine(&self, label: &str, action: Action, paddings: &[usize]) -> Routine {
        let Self { screen, sheet, .. } = self;
        let name = &self.options.name;
        let (last_x, last_line) = self.last_place();
        let verb = if matches!(action, Action::Draw) { "Draws" } else { "Erases" };
        let frames = if sheet.frames.len() > 1 {
            format!(" A: the frame, 0 to {}.", sheet.frames.len() - 1)
        } else {
            String::new()
        };
        let purpose = format!("{verb} the sprite.\nHL: the line, 0 to {last_line}. BC: the x, 0 to {last_x}.{frames}");
        let mut routine = Routine::new(label, purpose);
        let delays = Delays::new(&screen.target, true);
        let code = &mut routine.body;
        code.code(format_args!("ld ({name}_sp),sp : add hl,hl : ld de,{} : add hl,de : ex de,hl", self.line_table()));
        if sheet.frames.len() > 1 {
            code.code("ld l,a : ld h,0\n".to_owned() + &"add hl,hl\n".repeat(self.shifts().ilog2() as usize));
        } else {
            code.code("ld hl,0");
        }
        code.code(format_args!(
            "ld a,c : and {}
            {}
            or l : ld l,a : add hl,hl : ld sp,.table : add hl,sp : ld sp,hl : pop hl
            {}
            {}
            ex de,hl : ld sp,hl : ex de,hl : jp (hl)
            .table:",
            screen.pixels_per_byte() - self.step,
            "rrca\n".repeat(self.step.ilog2() as usize),
            column_from_x(screen),
            if screen.layout == Layout::Ondra {
                "xor a : sub c : ld b,a : ld c,0 ; columns run down from $FF00"
            } else {
                ""
            },
        ));
        // Frames that are alike, as those of an erasure often are, share their code.
        let mut labels = Vec::new();
        let mut known = BTreeMap::new();
        let mut bodies = SourceText::default();
        for (index, (frame, shift)) in self.variants().enumerate() {
            let mut body = compile(&self.rows(frame, shift), action, screen);
            delays.write(&mut body, paddings.get(index).copied().unwrap_or(0));
            let label = known.entry(body.as_str().to_owned()).or_insert_with(|| {
                bodies.label(format_args!(".frame{frame}_{shift}"));
                bodies.append(&body);
                bodies.code(format_args!("ld sp,({name}_sp) : ret"));
                format!(".frame{frame}_{shift}")
            });
            labels.push(label.clone());
        }
        code.values("dw", labels, 8);
        code.append(&bodies);
        routine
    }

    fn write_tables(&self, text: &mut SourceText, with_lines: bool) {
        text.table(format_args!("{}_sp", self.options.name), "SP, while a routine has another use for it.");
        text.statement("dw 0");
        if with_lines {
            text.table(self.line_table(), "The leftmost byte of each line.");
            text.values("dw", (0..self.screen.lines).map(|line| format!("${:04X}", self.screen.address(0, line))), 8);
        }
    }

    /// Gives the routine's size, and the time of each variant.
    fn rehearse(&self, routine: &mut Routine, action: Action) -> Result<(usize, Vec<u64>), String> {
        let screen = self.screen;
        let clean = self.clean_screen();
        let mut bare = SourceText::default();
        routine.write_bare(&mut bare);
        self.write_tables(&mut bare, true);
        let rehearsal = Rehearsal::new(&bare, &screen.target, screen.room_without(clean));
        let mut rehearsal = rehearsal.map_err(|problem| format!("{problem}; use fewer frames or --shifts"))?;
        let (last_x, last_line) = self.last_place();
        let per_byte = screen.pixels_per_byte();
        let mut times = Vec::new();
        for (index, (frame, shift)) in self.variants().enumerate() {
            let columns = last_x.saturating_sub(shift) / per_byte + 1;
            let place = (index * 11 % columns * per_byte + shift, index * 29 % (last_line + 1));
            // Drawing over a byte and then over its complement shows every bit that is wrongly set or cleared.
            self.try_at(&mut rehearsal, routine, action, frame, place, 0x5A)?;
            let call = self.try_at(&mut rehearsal, routine, action, frame, place, 0xA5)?;
            times.push(call.time);
            routine.calls.push(call);
        }
        Ok((rehearsal.size() - 2 * (screen.lines + 1), times))
    }

    fn try_at(
        &self,
        rehearsal: &mut Rehearsal,
        routine: &Routine,
        action: Action,
        frame: usize,
        (x, line): (usize, usize),
        background: u8,
    ) -> Result<Call, String> {
        let per_byte = self.screen.pixels_per_byte();
        let mut wanted = BTreeMap::new();
        for (line, row) in (line..).zip(self.rows(frame, x % per_byte)) {
            for (column, byte) in (x / per_byte..).zip(row).filter(|(_, byte)| *byte != Masked::CLEAR) {
                let address = self.screen.address(column, line);
                rehearsal.poke(address as u16, &[background]);
                let value = match action {
                    Action::Draw => byte.over(background),
                    Action::Fill(value) => value,
                    Action::Copy(distance) => {
                        rehearsal.poke((address as u16).wrapping_add(u16::from(distance) << 8), &[address as u8]);
                        address as u8
                    }
                };
                wanted.insert(address, value);
            }
        }
        let call = rehearsal.call(
            &routine.name,
            &[(Register::Hl, line as u16), (Register::Bc, x as u16), (Register::A, frame as u16)],
        )?;
        call.require_writes(&routine.name, &wanted).map(|()| call)
    }
}
