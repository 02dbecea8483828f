//! A schedule as source, with its tables, and its trial before the simulated beam.
//!
//! Invariant: the map of operands comes from the same walk over the steps as the code does.

use std::collections::BTreeMap;

use super::schedule::Schedule;
use super::timeline::{Cells, Step, Timeline};
use super::{FAST_RAM, Options};
use crate::generate::Generated;
use crate::generate::delay::{Delays, cost_of};
use crate::generate::kept::Saved;
use crate::generate::rehearsal::{Rehearsal, failed};
use crate::generate::routine::{Routine, on};
use crate::generate::screen::{Screen, Window};
use crate::generate::text::SourceText;
use crate::isa::{Mnemonic, Operand};
use crate::picture::Artwork;
use crate::picture::palette::spectrum;
use crate::program::Address;
use crate::sim::Register;

pub struct Kernel<'a> {
    pub options: &'a Options,
    pub screen: &'a Screen,
    pub window: Window,
    pub content: Artwork,
    pub schedule: Schedule,
    pub timeline: Timeline,
}

/// By line of the window and word: an expression for the address of the operand.
type OperandMap = BTreeMap<(usize, u8), String>;

impl Kernel<'_> {
    pub fn finish(self) -> Result<Generated, String> {
        let Self { options, screen, window, content, schedule, .. } = &self;
        let name = &options.name;
        let target = &screen.target;
        let band_height = content.cell_height;
        let (mut kernel, entry) = self.prologue()?;
        let latest = entry + schedule.start.late - schedule.start.early;
        let map = self.write_steps(&mut kernel.body);
        if self.uses_iy() {
            kernel.body.code(format_args!("ld iy,({name}_iy)"));
        }
        kernel.body.code(format_args!("ld sp,({name}_sp) : ret"));
        kernel.purpose = format!(
            "Shows the colours of one frame. Its first instruction must start at frame T-state {entry} to {latest}.\n\
             It{} must be in uncontended memory, and I must not point into contended memory.",
            if options.operands { "" } else { ", and the buffer whose top left colour HL points at," },
        );
        kernel.contracts =
            vec![format!("at {entry}..{latest}{}", on(target)), format!("beam multicolour 8x{band_height}")];
        let mut paint = (!options.no_pixels && !content.pixels.is_empty()).then(|| self.paint());
        let data = self.tables(&map, paint.is_some());

        let mut bare = SourceText::default();
        for routine in [&kernel].into_iter().chain(&paint) {
            routine.write_bare(&mut bare);
        }
        bare.append(&data);
        let mut rehearsal = Rehearsal::new(&bare, target, FAST_RAM)?;
        if let Some(paint) = &mut paint {
            let call = rehearsal.call(&paint.name, &[])?;
            let pixel = |(column, line)| {
                (screen.address(column, line), content.pixel(column - window.column, line - window.line))
            };
            call.require_writes(&paint.name, &window.places().map(pixel).collect())?;
            paint.calls.push(call);
        }
        self.rehearse(&mut rehearsal, &mut kernel, entry, &content.attributes)?;
        // Colours that differ from band to band show every store that is early or late.
        let stripes: Vec<_> = (0..content.attributes.len())
            .map(|at| (at / content.columns * 5 + at % content.columns * 3) as u8 & 0x7F)
            .collect();
        self.fill(&mut rehearsal, &stripes);
        (entry..=latest).try_for_each(|start| self.rehearse(&mut rehearsal, &mut kernel, start, &stripes))?;

        let report = [
            format!(
                "{} columns by {} lines of 8x{band_height} at {},{} on {}, from {}: {} bytes in all",
                window.columns,
                window.lines,
                8 * window.column,
                window.line,
                target.name(),
                if options.operands { "operands" } else { "a buffer" },
                rehearsal.size(),
            ),
            format!("Enter at T-state {entry} to {latest}; the last store ends by {}.", schedule.end),
        ];
        let mut code = SourceText::default();
        code.blank_line();
        let constants = [("earliest", entry as usize), ("latest", latest as usize), ("stride", content.columns)];
        for (suffix, value) in &constants {
            code.constant(format_args!("{name}_{suffix}"), value);
        }
        for routine in [&kernel].into_iter().chain(&paint) {
            routine.write(&mut code, target);
        }
        code.append(&data);
        Ok(Generated::code("multicolour", &options.input.clone().unwrap_or_default(), &report, &code, Vec::new()))
    }

    fn uses_iy(&self) -> bool {
        let mut steps = self.schedule.parts.iter().flat_map(|part| &part.1);
        steps.any(|step| matches!(step, Step::Push(Operand::Iy, _)))
    }

    /// The kernel up to its first step, and when it is entered at the earliest.
    fn prologue(&self) -> Result<(Routine, u32), String> {
        use {Mnemonic::*, Operand::*};
        let Options { name, enter, operands, .. } = self.options;
        let target = &self.screen.target;
        let mut kernel = Routine::new(name, "");
        kernel.body.code(format_args!("ld ({name}_sp),sp"));
        let mut time = cost_of(target, Ld, &[AtWord, Sp]).0;
        // The ROM's interrupt handler relies on IY. It is not pushed, as the stack may be contended.
        if self.uses_iy() {
            kernel.body.code(format_args!("ld ({name}_iy),iy"));
            kernel.saved = Saved(vec![Register::Iy]);
            time += cost_of(target, Ld, &[AtWord, Iy]).0;
        }
        if !operands {
            kernel.body.code("ex de,hl : ld ix,0 : add ix,de");
            time += cost_of(target, Ex, &[De, Hl]).0
                + cost_of(target, Ld, &[Ix, Word]).0
                + cost_of(target, Add, &[Ix, De]).0;
        }
        let latest = self.schedule.start.early - time as u32;
        let Some(entry) = *enter else { return Ok((kernel, latest)) };
        let delays = Delays::new(target, true);
        match latest.checked_sub(entry).map(|wait| wait as usize).filter(|&wait| delays.at_least(wait) == wait) {
            Some(wait) => delays.write(&mut kernel.body, wait),
            Option::None => return Err(format!("--enter must be {latest}, or {} or less", latest - 10)),
        }
        Ok((kernel, entry))
    }

    fn write_steps(&self, text: &mut SourceText) -> OperandMap {
        let Self { screen, window, content, .. } = self;
        let name = &self.options.name;
        let mut map = OperandMap::new();
        let mut labelled = None;
        for (top, steps) in &self.schedule.parts {
            let address = |word: u8| screen.attribute_address(window.column + 2 * usize::from(word), *top);
            let line_of = |cells: Cells| top - window.line + usize::from(cells.line);
            for (index, &step) in steps.iter().enumerate() {
                if labelled != Some(top) {
                    text.comment(format_args!("The row at line {top}"));
                    labelled = Some(top);
                }
                match step {
                    Step::Wait(time) => self.timeline.delays.write(text, time as usize),
                    Step::Exx => text.statement("exx"),
                    Step::ExAf => text.statement("ex af,af'"),
                    Step::Load(pair) => {
                        let cells = destination(pair, &steps[index + 1..]);
                        let (line, column) = (line_of(cells), 2 * usize::from(cells.word));
                        let [left, right] =
                            [column, column + 1].map(|column| content.attribute(column, line).unwrap_or(0));
                        let size = step.forms().map(|form| form.length()).sum::<u8>();
                        text.code(format_args!(".y{line}x{column}: : ld {pair},${right:02X}{left:02X}"));
                        map.insert((line, cells.word), format!("{name}.y{line}x{column}+{}", size - 2));
                    }
                    Step::Pop(pair) => text.statement(format_args!("pop {pair}")),
                    Step::Source => text.statement("ld sp,ix"),
                    Step::Advance(bytes) => text.code(format_args!("ld de,{bytes} : add ix,de")),
                    Step::Aim(words) => text.statement(format_args!("ld sp,${:04X}", address(words))),
                    Step::Push(pair, _) => text.statement(format_args!("push {pair}")),
                    Step::Put(cells) => text.statement(format_args!("ld (${:04X}),hl", address(cells.word))),
                }
            }
        }
        map
    }

    fn paint(&self) -> Routine {
        let Self { screen, window, .. } = self;
        let name = &self.options.name;
        let mut routine =
            Routine::new(format!("{name}_paint"), "Draws the pixels that go with the colours at the top left.");
        routine.body.code(format_args!(
            "ld hl,{name}_pixels : ld de,${:04X}
            ld ixl,{} : .line: : push de : ld bc,{} : ldir : pop de
            inc d : ld a,d : and 7 : sub 1 : sbc a,a : ld c,a ; all ones if a row of characters is done
            and 32 : add a,e : ld e,a : sbc a,a : cpl : and c : and -8 : add a,d : ld d,a
            dec ixl : jp nz,.line : ret",
            screen.address(window.column, window.line),
            window.lines,
            window.columns,
        ));
        routine
    }

    fn tables(&self, map: &OperandMap, has_pixels: bool) -> SourceText {
        let Self { window, content, .. } = self;
        let name = &self.options.name;
        let mut text = SourceText::default();
        text.table(format_args!("{name}_sp"), "SP, while the kernel has another use for it.");
        text.statement("dw 0");
        if self.uses_iy() {
            text.table(format_args!("{name}_iy"), "The same for IY.");
            text.statement("dw 0");
        }
        if self.options.operands {
            text.table(
                format_args!("{name}_map"),
                "By band, then pair of columns: where the left colour is. The right one follows it.",
            );
            text.values("dw", map.values(), 4);
        } else {
            text.table(format_args!("{name}_buffer"), "A row of colours for each band.");
            text.bytes(&content.attributes, content.columns.min(32));
        }
        if has_pixels {
            text.table(format_args!("{name}_pixels"), "Line by line.");
            for line in content.pixels.chunks(content.columns).take(window.lines) {
                text.bytes(&line[..window.columns], 32);
            }
        }
        text
    }

    /// Changes the colours as a program would.
    fn fill(&self, rehearsal: &mut Rehearsal, attributes: &[u8]) {
        let name = &self.options.name;
        if !self.options.operands {
            return rehearsal.poke(rehearsal.address(&format!("{name}_buffer")), attributes);
        }
        for (entry, pair) in (rehearsal.address(&format!("{name}_map"))..).step_by(2).zip(attributes.chunks(2)) {
            rehearsal.poke(rehearsal.machine.peek_word(Address(entry)), pair);
        }
    }

    fn rehearse(
        &self,
        rehearsal: &mut Rehearsal,
        kernel: &mut Routine,
        start: u32,
        attributes: &[u8],
    ) -> Result<(), String> {
        const LEFT_HALF_INK: u8 = 0xF0;
        let Self { screen, window, content, .. } = self;
        let name = &self.options.name;
        rehearsal.rewind();
        rehearsal.poke(screen.base as u16, &vec![LEFT_HALF_INK; screen.size()]);
        rehearsal.machine.record_picture(true);
        rehearsal.machine.skip_to(start);
        let buffer = (!self.options.operands).then(|| (Register::Hl, rehearsal.address(&format!("{name}_buffer"))));
        kernel.calls.push(rehearsal.call_saving(name, buffer.as_slice(), &kernel.saved)?);
        let picture = rehearsal.finish_frame(name)?;
        let border_x = (picture.width - 8 * screen.columns) / 2;
        let border_y = (picture.height - screen.lines) / 2;
        let is_wrong = |&(column, line): &(usize, usize)| {
            let attribute =
                attributes[(line - window.line) / content.cell_height * content.columns + column - window.column];
            [(0, attribute & 7), (7, attribute >> 3 & 7)].into_iter().any(|(x, colour)| {
                picture.pixel(border_x + 8 * column + x, border_y + line)
                    != spectrum::rgb(colour, attribute & spectrum::BRIGHT != 0)
            })
        };
        match window.places().find(is_wrong) {
            Some((column, line)) => {
                Err(failed(name, format_args!("entered at {start}, it miscolours column {column} of line {line}")))
            }
            None => Ok(()),
        }
    }
}

/// The cells that `pair`, just loaded, is stored into by these steps.
fn destination(pair: Operand, steps: &[Step]) -> Cells {
    let mut is_aside = false;
    let store = steps.iter().find_map(|&step| {
        is_aside ^= step == Step::Exx && !matches!(pair, Operand::Ix | Operand::Iy);
        match step {
            Step::Push(pushed, cells) if pushed == pair && !is_aside => Some(cells),
            Step::Put(cells) if pair == Operand::Hl && !is_aside => Some(cells),
            _ => None,
        }
    });
    store.expect("a row leaves no register loaded")
}
