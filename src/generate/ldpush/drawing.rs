//! `gen ldpush IMAGE`: the fastest routine found for a picture, or for each step of an animation.
//!
//! Invariant: a byte that need not change is either left alone or stored with the value that it has.

use std::collections::BTreeMap;
use std::path::Path;

use super::Options;
use super::pieces::{Piece, Splitter};
use crate::generate::delay::form_of;
use crate::generate::rehearsal::Call;
use crate::generate::routine::{Routine, duration};
use crate::generate::screen::{LAYER_2_WINDOW, Layout, Screen, Window};
use crate::generate::stores::{Spot, naive_and_floor};
use crate::generate::text::{SourceText, counted};
use crate::generate::{Context, GenerateError, Generated, part_of};
use crate::isa::{Mnemonic, Operand};
use crate::picture::{Artwork, Border, Pens};
use crate::program::Address;

/// The bytes of a picture by address, each with the line before which it is needed.
type Bytes = BTreeMap<usize, (u8, usize)>;

pub fn generate(options: &Options, context: &Context) -> Result<Generated, GenerateError> {
    let paths: Vec<&Path> = options.over.iter().chain(&options.inputs).map(AsRef::as_ref).collect();
    let mut screens = options.screen.screens_for_code(context)?;
    let mut notes = Vec::new();
    let mut inputs = Vec::new();
    for &path in &paths {
        let mut input = context.read_as(path, |file| options.picture.input(file))?;
        // The first picture chooses the screen for all.
        let screen = input.fit(&screens, Border::Removed, &mut notes).map_err(|it| GenerateError::input(path, it))?;
        screens = vec![screen.clone()];
        inputs.push(input);
    }
    let screen = &screens[0];
    let window = window_for(options, screen, inputs[0].size()).map_err(GenerateError::Options)?;
    let mut pens = options.picture.pens(screen.new_pens(), context)?;
    let mut pictures = Vec::new();
    let mut first = None;
    for (number, (path, input)) in paths.iter().zip(&inputs).enumerate() {
        let blame = |problem| GenerateError::input(path, problem);
        let is_previous = number == 0 && options.over.is_some();
        let artworks = match is_previous {
            true => input.artwork(screen, &mut pens).map(|artwork| vec![artwork]),
            false => input.artworks(screen, &mut pens),
        };
        for artwork in artworks.map_err(blame)? {
            first = first.or_else(|| (!is_previous).then(|| artwork.clone()));
            pictures.push(bytes_of(artwork, window, screen, !options.no_attributes).map_err(blame)?);
        }
    }
    let preview = || first.unwrap_or(Artwork::blank(1, 8)).preview(screen, &pens);
    let side_files = options.side.files(&pens.bytes(), preview).map_err(GenerateError::Options)?;
    notes.append(&mut pens.notes);
    notes.dedup();

    let (previous, frames) = pictures.split_at(usize::from(options.over.is_some()));
    let befores = std::iter::once(previous.first()).chain(frames.iter().map(Some));
    let steps: Vec<_> = befores.zip(frames.iter().chain(frames.first().filter(|_| options.loops))).collect();
    let mut drawing = Drawing { options, screen, pieces: Vec::new(), naive: 0, floor: 0 };
    let mut splitter = Splitter::new(options, screen, frames.len() > 1).map_err(GenerateError::Options)?;
    for (frame, &(before, after)) in steps.iter().enumerate() {
        let of_frame = part_of(context.progress, frame, steps.len());
        let thirds = drawing.spots(before, after);
        let count = thirds.len();
        for (index, (third, spots)) in thirds.into_iter().enumerate() {
            let progress = part_of(&of_frame, index, count);
            let (naive, floor) = naive_and_floor(&spots, &screen.target);
            (drawing.naive, drawing.floor) = (drawing.naive + naive, drawing.floor + floor);
            drawing.pieces.extend(splitter.pieces(frame, third, &spots, &progress).map_err(GenerateError::Options)?);
        }
    }
    let size: usize = drawing.pieces.iter().map(|piece| piece.bytes.len()).sum();
    if options.pages.is_empty() && size > screen.room().len() {
        let problem = format!("the code takes {size} bytes, more than fit beside the screen; give it --pages");
        return Err(GenerateError::Options(problem));
    }
    Ok(Generated { side_files, ..drawing.finish(window, steps.len(), &pens, splitter.origin, notes) })
}

fn window_for(options: &Options, screen: &Screen, size: Option<(usize, usize)>) -> Result<Window, String> {
    if options.top_down && screen.layout == Layout::Ondra {
        return Err("the Ondra's CPU stands still while the picture is shown, so it has no use for --top-down".into());
    }
    match (options.rect, size) {
        (Some([x, y, width, height]), _) => screen.window(Some([x, y]), screen.columns_in(width)?, height),
        (None, Some((width, height))) => screen.window(options.at, screen.columns_in(width)?, height),
        (None, None) => screen.window(options.at, screen.columns, screen.lines),
    }
}

fn bytes_of(artwork: Artwork, window: Window, screen: &Screen, with_attributes: bool) -> Result<Bytes, String> {
    let with_attributes = with_attributes && !artwork.attributes.is_empty();
    if with_attributes && artwork.lines != screen.lines && !window.line.is_multiple_of(8) {
        return Err("a small picture's colours need a top that is a multiple of 8; or give --no-attributes".into());
    }
    let part = artwork.part_for(window, screen)?;
    let mut bytes = Bytes::new();
    for (column, line) in window.places() {
        let x = column - window.column;
        bytes.insert(screen.address(column, line), (part.pixel(x, line - window.line), line));
        if let Some(attribute) = part.attribute(x, line - window.line / 8 * 8).filter(|_| with_attributes) {
            bytes.entry(screen.attribute_address(column, line)).or_insert((attribute, line));
        }
    }
    Ok(bytes)
}

struct Drawing<'a> {
    options: &'a Options,
    screen: &'a Screen,
    pieces: Vec<Piece>,
    naive: u64,
    floor: u64,
}

impl Drawing<'_> {
    /// What must be stored; for Layer 2, by the third of the screen. There is always one part, if an empty one.
    fn spots(&self, before: Option<&Bytes>, after: &Bytes) -> BTreeMap<Option<u8>, Vec<Spot>> {
        let is_layer_2 = self.screen.layout == Layout::Layer2;
        let top_down = self.options.top_down;
        let third = |address: usize| is_layer_2.then_some((address / LAYER_2_WINDOW) as u8);
        let differs =
            |(address, byte): &(&usize, &(u8, usize))| before.and_then(|before| before.get(address)) != Some(byte);
        let mut changed: Vec<_> = after.iter().rev().filter(differs).collect();
        if top_down {
            changed.sort_by_key(|(_, (_, line))| *line);
        }
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for (&address, &(value, line)) in changed {
            let beside = |other: usize| {
                let byte =
                    after.get(&other).filter(|byte| third(other) == third(address) && (!top_down || byte.1 == line));
                byte.map(|byte| byte.0)
            };
            let below = beside(address.wrapping_sub(1));
            let above = beside(address + 1);
            let seen_at = if is_layer_2 { address % LAYER_2_WINDOW } else { address };
            parts.entry(third(address)).or_default().push(Spot { address: seen_at as u16, value, below, above });
        }
        if parts.is_empty() {
            parts.insert(None, Vec::new());
        }
        parts
    }

    fn finish(mut self, window: Window, frames: usize, pens: &Pens, origin: Address, notes: Vec<String>) -> Generated {
        let Options { name, inputs, relocatable, .. } = self.options;
        let target = &self.screen.target;
        let (time, size) =
            self.pieces.iter().fold((0, 0), |sum, piece| (sum.0 + piece.routine.times().1, sum.1 + piece.bytes.len()));
        let share = |whole: u64| time as f64 / whole.max(1) as f64;
        let per_byte = self.screen.pixels_per_byte();
        let mut report = vec![
            format!(
                "{} of {}x{} at {},{} on {}: {} in {size} bytes",
                counted(frames, "frame"),
                window.columns * per_byte,
                window.lines,
                window.column * per_byte,
                window.line,
                target.name(),
                duration(time, target),
            ),
            format!(
                "That is {:.3} of naive code's {}, and {:.3} of the {} that the pushes alone take.",
                share(self.naive),
                duration(self.naive, target),
                share(self.floor),
                duration(self.floor, target)
            ),
        ];
        report.truncate(if self.naive == 0 { 1 } else { 2 });
        report.extend(notes);

        let mut code = SourceText::default();
        let is_single = self.pieces.len() == 1 && self.pieces[0].page.is_none();
        for (number, piece) in self.pieces.iter_mut().enumerate() {
            piece.routine.name = if is_single { name.clone() } else { format!("{name}_{number}") };
        }
        if is_single {
            self.pieces[0].routine.write(&mut code, target);
        } else {
            let longest = self.pieces.iter().map(|piece| piece.routine.times().1).max().unwrap_or(0);
            report.push(format!("{}, of up to {}.", counted(self.pieces.len(), "piece"), duration(longest, target)));
            self.write_directory(&mut code, frames);
        }
        if !relocatable {
            code.table(format_args!("{name}_sp"), "SP, while a routine has another use for it.");
            code.statement("dw 0");
        }
        pens.write(&mut code, name);
        let mut page = None;
        for piece in self.pieces.iter().filter(|_| !is_single) {
            if let Some(number) = piece.page.filter(|_| std::mem::replace(&mut page, piece.page) != piece.page) {
                code.blank_line();
                code.statement(format_args!(
                    "mmu {},{number},${origin:04X}",
                    target.device().slot_of(origin),
                    origin = origin.0
                ));
            }
            piece.routine.write(&mut code, target);
        }
        let data =
            self.pieces.iter().filter(|_| is_single && *relocatable).flat_map(|piece| piece.bytes.clone()).collect();
        Generated::code("ldpush", &inputs[0], &report, &code, data)
    }

    /// Its cost is put together from the pieces' own trial runs.
    fn all_pieces(&self) -> Routine {
        let mut all = Routine::new(&self.options.name, "Draws all the pieces.");
        let mut total = Call::default();
        for piece in &self.pieces {
            all.body.statement(format_args!("call {}", piece.routine.name));
            total.path.push((form_of(Mnemonic::Call, &[Operand::Word]), true));
            total.path.extend(&piece.routine.calls[0].path);
            total.changed.extend(&piece.routine.calls[0].changed);
        }
        all.body.statement("ret");
        total.path.push((form_of(Mnemonic::Ret, &[]), true));
        total.time = total.path.iter().map(|(form, _)| self.screen.target.cost(form).taken.0).sum();
        all.calls.push(total);
        all
    }

    fn write_directory(&self, code: &mut SourceText, frames: usize) {
        let name = &self.options.name;
        let names = self.pieces.iter().map(|piece| &piece.routine.name);
        if frames == 1 && self.options.pages.is_empty() {
            self.all_pieces().write(code, &self.screen.target);
        }
        code.table(format_args!("{name}_table"), "The pieces, in the order in which to call them.");
        code.values("dw", names, 4);
        code.constant(format_args!("{name}_count"), self.pieces.len());
        if frames > 1 {
            code.table(format_args!("{name}_pieces"), "How many pieces each frame has.");
            code.values("db", self.pieces.chunk_by(|one, other| one.frame == other.frame).map(<[_]>::len), 16);
        }
        if !self.options.pages.is_empty() {
            code.table(format_args!("{name}_pages"), "The page of each piece.");
            code.values("db", self.pieces.iter().filter_map(|piece| piece.page), 16);
        }
    }
}
