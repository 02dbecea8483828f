//! The program as it was when a SAVE directive wrote its image.
//!
//! A source may go on after the save, and assemble other code into the same memory. A run must not see that code.
//!
//! Invariant: the bytes, lines, labels and contracts of the saved program all agree on what the image holds.

use std::ops::Range;

use foldhash::HashSet;

use crate::assemble::Assembler;
use crate::program::contract::Subject;
use crate::program::{Device, Memory, Page, Program, SymbolKind};

/// The images that one pass has saved. Empty unless the line map is recorded.
#[derive(Default)]
pub struct Images {
    /// How far the pass had come at each save.
    saves: Vec<Progress>,
    last: Option<Image>,
    /// For each line, whether the last image lacks its bytes. Empty if it lacks none.
    lacks_line: Vec<bool>,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    lines: usize,
    symbols: usize,
}

struct Image {
    memory: Memory,
    /// For each page that the image holds, how many lines there were when it was saved.
    lines_at_save: Vec<Option<usize>>,
    /// How many lines there were when the image before it was saved.
    earlier_lines: usize,
}

impl Images {
    /// A loading screen is part of the image, though no line emits it.
    pub fn edit_memory(&mut self, edit: impl FnOnce(&mut Memory)) {
        if let Some(image) = &mut self.last {
            edit(&mut image.memory);
        }
    }
}

impl Assembler<'_> {
    /// Begins an image that holds no page yet.
    pub fn begin_image(&mut self) {
        if self.options.record.lines && self.pass.trace.records_lines() {
            let memory = Memory::new(self.pass.emitter.device().clone());
            let lines_at_save = vec![None; memory.device().page_count.into()];
            let earlier_lines = self.pass.images.saves.last().map_or(0, |save| save.lines);
            self.pass.images.last = Some(Image { memory, lines_at_save, earlier_lines });
        }
    }

    /// Puts these pages, as they are now, into the image.
    pub fn add_to_image(&mut self, pages: Range<u16>) {
        let Some(image) = &mut self.pass.images.last else { return };
        let memory = self.pass.emitter.memory();
        if memory.device() != image.memory.device() {
            return;
        }
        let lines = self.pass.trace.lines.len();
        for page in pages {
            image.memory.copy_page(memory, Page(page));
            image.lines_at_save[usize::from(page)] = Some(lines);
        }
        self.pass.images.saves.push(Progress { lines, symbols: self.symbols.defined_count() });
    }

    /// Finds the lines that came too late for the image, and those of an earlier image that were replaced.
    pub fn end_image(&mut self) {
        let Some(image) = &self.pass.images.last else { return };
        let lines = &self.pass.trace.lines;
        let mut is_taken = vec![false; image.memory.bytes().len()];
        let mut lacks_line = vec![false; lines.len()];
        for (number, line) in lines.iter().enumerate().rev() {
            let Some(&Some(lines_at_save)) = image.lines_at_save.get(usize::from(line.stored.page.0)) else { continue };
            if number >= lines_at_save {
                lacks_line[number] = true;
                continue;
            }
            // A long line runs on into whatever page is in the next slot, so only its first page is looked at.
            let page_size = image.memory.device().page_size as usize;
            let start = image.memory.index(line.stored);
            let bytes = &mut is_taken[start..][..(line.length as usize).min(page_size - start % page_size)];
            lacks_line[number] = number < image.earlier_lines && !bytes.is_empty() && !bytes.contains(&false);
            bytes.fill(true);
        }
        if lacks_line.contains(&true) {
            self.pass.images.lacks_line = lacks_line;
        }
    }

    /// Where the source turns from bytes that the machine starts with to others, or back.
    pub fn mark_image_boundary(&mut self) {
        if self.options.record.lines {
            self.pass
                .images
                .saves
                .push(Progress { lines: self.pass.trace.lines.len(), symbols: self.symbols.defined_count() });
        }
    }

    /// Notes that the machine does not start with the bytes in these ranges of the stream, which are in order.
    pub fn leave_out_of_image(&mut self, ranges: &[Range<usize>]) {
        let is_left_out = |offset: usize| {
            ranges.get(ranges.partition_point(|range| range.end <= offset)).is_some_and(|range| range.contains(&offset))
        };
        let lacks_line: Vec<_> =
            self.pass.trace.lines.iter().map(|line| is_left_out(line.stream_offset as usize)).collect();
        if self.options.record.lines && lacks_line.contains(&true) {
            self.pass.images.last =
                Some(Image { memory: Memory::new(Device::none()), lines_at_save: Vec::new(), earlier_lines: 0 });
            self.pass.images.lacks_line = lacks_line;
        }
    }

    /// The message and help for a contract whose subject, at this offset of the stream, is not in the image.
    pub fn outside_image(&self, subject: &Subject, stream_offset: usize) -> Option<(String, &'static str)> {
        let lines = &self.pass.trace.lines;
        let number = lines.partition_point(|line| (line.stream_offset as usize) < stream_offset);
        let is_lacking =
            *self.pass.images.lacks_line.get(number)? && lines[number].location.address == subject.place.address;
        is_lacking.then(|| {
            (
                format!("`{}` is not in the last image that the source saves, which is what is checked", subject.name),
                "assemble it before that SAVE directive, or check it from a source of its own",
            )
        })
    }
}

impl Images {
    /// `whole` is the program at the end of the source. `None` if the image holds just that.
    pub(super) fn saved_program(&self, whole: &Program) -> Option<Program> {
        let image = self.last.as_ref().filter(|_| !self.lacks_line.is_empty())?;
        let mut program = whole.clone();
        if image.memory.device() == whole.memory.device() {
            for page in (0..).zip(&image.lines_at_save).filter_map(|(page, lines)| lines.map(|_| Page(page))) {
                program.memory.copy_page(&image.memory, page);
            }
        }

        // Two labels may share an address. Each goes with the line that was assembled between the same two saves.
        let mut lacking = HashSet::default();
        let mut new_numbers = Vec::with_capacity(whole.lines.len());
        program.lines.clear();
        for (number, (line, &is_lacking)) in whole.lines.iter().zip(&self.lacks_line).enumerate() {
            new_numbers.push((!is_lacking).then_some(program.lines.len() as u32));
            if is_lacking {
                let saves_before = self.saves.partition_point(|save| save.lines <= number);
                lacking.insert((saves_before, i32::from(line.location.address.0), line.location.page));
            } else {
                program.lines.push(*line);
            }
        }
        program.references.retain_mut(|reference| {
            let number = new_numbers.get(reference.line as usize).copied().flatten();
            number.inspect(|&number| reference.line = number).is_some()
        });
        program.symbols.clear();
        for (number, symbol) in whole.symbols.iter().enumerate() {
            let saves_before = self.saves.partition_point(|save| save.symbols <= number);
            let is_lacking = matches!(symbol.kind, SymbolKind::Label | SymbolKind::LocalLabel)
                && symbol.page.is_some_and(|page| lacking.contains(&(saves_before, symbol.value, page)));
            if !is_lacking {
                program.symbols.push(symbol.clone());
            }
        }
        Some(program)
    }
}
