//! Routines that put a frame into one of the CPC Plus's hardware sprites: all of it, or what differs from its neighbour.
//!
//! Invariant: the code names no address and stores nothing but pixels, so it serves any sprite and runs from a cartridge.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::{Options, padding};
use crate::generate::cutout::Transparent;
use crate::generate::delay::Delays;
use crate::generate::kept::{Kept, Saved};
use crate::generate::rehearsal::Rehearsal;
use crate::generate::rotate::{Format, HARDWARE_SIDE, Inks};
use crate::generate::routine::{Routine, duration};
use crate::generate::screen::Screen;
use crate::generate::sheet::Sheet;
use crate::generate::stores::{self, Rules, Spot, commonest};
use crate::generate::text::{SourceText, counted};
use crate::generate::{Context, GenerateError, Generated, Request};
use crate::picture::{Picture, hex};
use crate::sim::Register;

const SIDE: usize = HARDWARE_SIDE;
const PIXELS: usize = SIDE * SIDE;
/// The ASIC keeps only these bits of a pixel's byte.
const PEN: u8 = 0x0F;
/// Where the trial runs upload to: sprite 5.
const TRIAL_SPRITE: usize = 0x4500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Upload {
    Whole,
    Forward,
    Backward,
}

pub fn generate(options: &Options, screen: &Screen, context: &Context) -> Result<Generated, GenerateError> {
    let (sheet, inks) = read(options, context)?;
    let frames: Vec<_> = sheet.patterns(SIDE).iter().map(|frame| Format::Cpcplus.encode(frame, SIDE)).collect();
    let mut kept = options.search.kept(&screen.target);
    if kept.iter().any(|pair| !matches!(pair, Kept::Iy | Kept::Alternates | Kept::None)) {
        return Err(GenerateError::Options("an upload can --keep only iy and the alternates".into()));
    }
    kept.push(Kept::Ix);
    let relative_to = Some((TRIAL_SPRITE + PIXELS) as u16);
    let rules = Rules { target: &screen.target, kept, effort: options.search.effort(), can_read: false, relative_to };
    let done = AtomicU64::new(0);
    let count = |_: &_| (context.progress)(done.fetch_add(1, Ordering::Relaxed) + 1, frames.len() as u64);
    let wholes = frames.par_iter().map(|frame| whole(frame, &rules)).inspect(count).collect();
    let uploads = Uploads { options, screen, frames, wholes };
    uploads.finish(&sheet, inks.as_ref()).map_err(GenerateError::Options)
}

/// The frames, and their inks if they come from a picture.
fn read(options: &Options, context: &Context) -> Result<(Sheet, Option<Inks>), GenerateError> {
    let from_patterns = |patterns: &[u8], notes| {
        if !patterns.len().is_multiple_of(PIXELS) {
            return Err(format!(
                "it is no picture, and its {} bytes are not patterns of {PIXELS} each",
                patterns.len()
            ));
        }
        if let Some(offset) = patterns.iter().position(|&pen| pen > PEN) {
            let pen = patterns[offset];
            return Err(format!("it is no picture or patterns: offset {offset} has {pen}, and the last pen is {PEN}"));
        }
        Sheet::new(
            (SIDE, SIDE),
            patterns.chunks(PIXELS).map(|frame| frame.iter().map(|pen| Some(*pen)).collect()),
            notes,
        )
    };
    let turned = options.rotate.map(|steps| rotated(options, steps, context)).transpose()?;
    let pens = options.picture.pens(Format::Cpcplus.pens(), context)?;
    context.read_as(&options.input, |file| {
        if !Picture::is_picture(&file) {
            return Ok((from_patterns(&file, Vec::new())?.for_code()?, None));
        }
        let (picture, size) = options.picture.sheet(&file)?;
        let inks = Inks::new(&picture, Format::Cpcplus, options.sheet.transparent, false, pens)?;
        let cell = options.sheet.cell.unwrap_or((size.0.min(SIDE), size.1.min(SIDE)));
        let sheet = match turned {
            Some(patterns) => from_patterns(&patterns, inks.notes.clone()),
            None if cell.0.max(cell.1) > SIDE => Err(format!("a hardware sprite has at most {SIDE}x{SIDE} pixels")),
            None => Sheet::cut(&picture, cell, |colour| inks.of(colour), inks.notes.clone()),
        };
        Ok((sheet?.for_code()?, Some(inks)))
    })
}

fn rotated(options: &Options, steps: usize, context: &Context) -> Result<Vec<u8>, GenerateError> {
    let mut words = vec!["rotate".to_owned(), "--format=cpcplus".to_owned(), format!("--steps={steps}")];
    words.extend(options.zoom.map(|(x, y)| format!("--zoom={x}x{y}")));
    words.extend(options.sheet.cell.map(|(width, height)| format!("--cell={width}x{height}")));
    words.extend(options.sheet.transparent.map(|colour| match colour {
        Transparent::Nothing => "--transparent=none".to_owned(),
        Transparent::Index(index) => format!("--transparent={index}"),
        Transparent::Colour(colour) => format!("--transparent={}", hex(colour)),
    }));
    words.extend(["--".to_owned(), options.input.to_string_lossy().into_owned()]);
    let mut request = Request::parse_words(&words)?;
    if let Request::Rotate(rotation) = &mut request {
        rotation.picture = options.picture.clone();
    }
    Ok(crate::generate::run(&request, context)?.data)
}

fn spots(frame: &[u8]) -> Vec<Spot> {
    let spot = |at: usize| Spot {
        address: (TRIAL_SPRITE + at) as u16,
        value: frame[at],
        below: frame.get(at.wrapping_sub(1)).copied(),
        above: frame.get(at + 1).copied(),
    };
    (0..PIXELS).rev().map(spot).collect()
}

fn whole(frame: &[u8], rules: &Rules) -> (SourceText, Saved) {
    let found = stores::search(&spots(frame), rules, false, stores::Budget::ANY, &|_, _| {}).1;
    let saved = Saved::around(&found.code, &rules.kept, rules.target);
    let mut code = SourceText::default();
    saved.push(&mut code);
    code.code("ld ix,0 : add ix,sp : ld h,d : inc h : ld l,0 : ld sp,hl");
    code.instructions(&found.code);
    code.code("ld sp,ix");
    saved.pop(&mut code);
    (code, saved)
}

/// Stores the pixels that differ through HL, with the commonest pens in registers.
fn difference(before: &[u8], after: &[u8]) -> SourceText {
    let changed: Vec<_> =
        (0..=u8::MAX).zip(after.iter().copied()).filter(|&(at, pen)| before[usize::from(at)] != pen).collect();
    // L serves as the pen where its low bits happen to be right.
    let needed: Vec<_> = changed.iter().filter(|(at, pen)| at & PEN != *pen).map(|change| change.1).collect();
    let uses = |pen: u8| needed.iter().filter(|&&it| it == pen).count();
    let has_zero = uses(0) > 1;
    // Each use of a register saves 1 NOP. Loading costs 3 NOPs for two pens, 2 for one pen, and 1 for pen 0.
    let mut held = commonest(needed.iter().copied().filter(|&pen| pen != 0 && uses(pen) > 1), 4);
    if held.len() % 2 == 1 && held.last().is_some_and(|&pen| uses(pen) < 3) {
        held.pop();
    }
    let mut code = SourceText::default();
    code.code(if changed.is_empty() { "" } else { "ld h,d" });
    code.code(if has_zero { "xor a" } else { "" });
    for (pens, pair) in held.chunks(2).zip(["bc", "de"]) {
        match pens {
            [high, low] => code.statement(format_args!("ld {pair},${high:02X}{low:02X}")),
            _ => code.statement(format_args!("ld {},${:02X}", &pair[..1], pens[0])),
        }
    }
    let mut last = None;
    for (at, pen) in changed {
        code.statement(if last.replace(at) == at.checked_sub(1) && at > 0 {
            "inc l".into()
        } else {
            format!("ld l,${at:02X}")
        });
        match held.iter().position(|&it| it == pen) {
            _ if at & PEN == pen => code.statement("ld (hl),l"),
            Some(register) => code.statement(format_args!("ld (hl),{}", ["b", "c", "d", "e"][register])),
            None if pen == 0 && has_zero => code.statement("ld (hl),a"),
            None => code.statement(format_args!("ld (hl),${pen:02X}")),
        }
    }
    code
}

struct Uploads<'a> {
    options: &'a Options,
    screen: &'a Screen,
    frames: Vec<Vec<u8>>,
    wholes: Vec<(SourceText, Saved)>,
}

impl Uploads<'_> {
    fn finish(&self, sheet: &Sheet, inks: Option<&Inks>) -> Result<Generated, String> {
        let name = &self.options.name;
        let target = &self.screen.target;
        let count = self.frames.len();
        let usual = if count > 1 { &[Upload::Whole, Upload::Forward][..] } else { &[Upload::Whole] };
        let chosen = self.options.uploads.as_deref().unwrap_or(usual);
        let mut report = vec![format!("{} for the hardware sprites of {}", counted(count, "frame"), target.name())];
        let mut code = SourceText::default();
        code.comment("Each routine takes $40 plus the sprite's number in D. The ASIC's registers must be paged in.");
        code.constant(format_args!("{name}_frames"), count);
        for (kind, suffix, distance) in
            [(Upload::Whole, "", 0), (Upload::Forward, "_forward", count - 1), (Upload::Backward, "_backward", 1)]
        {
            if !chosen.contains(&kind) {
                continue;
            }
            let label = format!("{name}{suffix}");
            let source = |frame: usize| (kind != Upload::Whole).then_some((frame + distance) % count);
            let build = |frame, padding| self.routine(format!("{label}_{frame}"), frame, source(frame), padding);
            let mut routines: Vec<_> = (0..count).map(|frame| build(frame, 0)).collect::<Result<_, _>>()?;
            let times = |routines: &[(Routine, usize)]| {
                routines.iter().map(|(routine, _)| routine.times().1).collect::<Vec<_>>()
            };
            if self.options.constant {
                let paddings = padding(&times(&routines), &Delays::new(target, true));
                routines = paddings
                    .into_iter()
                    .enumerate()
                    .map(|(frame, padding)| build(frame, padding))
                    .collect::<Result<_, _>>()?;
            }
            let times = times(&routines);
            report.push(format!(
                "{label}: {:.1} NOPs on average and {} at most, in {} bytes",
                times.iter().sum::<u64>() as f64 / (4 * count) as f64,
                duration(times.iter().copied().max().unwrap_or(0), target),
                routines.iter().map(|routine| routine.1).sum::<usize>(),
            ));
            code.table(&label, "Jumps to the routine for the frame in A, in 20 NOPs. Changes AF, BC and HL.");
            code.code(format_args!("ld l,a : ld h,0 : add hl,hl : ld bc,{label}_table : add hl,bc : ld a,(hl) : inc hl : ld h,(hl) : ld l,a : jp (hl)"));
            code.label(format_args!("{label}_table"));
            code.values("dw", routines.iter().map(|routine| &routine.0.name), 4);
            for routine in &routines {
                routine.0.write(&mut code, target);
            }
        }
        let (naive, floor) = stores::naive_and_floor(&spots(&self.frames[0]), target);
        report.push(format!(
            "Naive code takes {} for a frame, and the pushes alone {}.",
            duration(naive, target),
            duration(floor, target)
        ));
        report.extend_from_slice(&sheet.notes);
        if let Some(inks) = inks {
            inks.write_palette(&mut code, name);
        }
        let greys: Vec<_> = (0..=PEN).map(|pen| [0x11 * pen; 3]).collect();
        let preview = || sheet.preview(inks.map_or(&greys, |inks| &inks.colours), (1, 1));
        let side_files = self.options.side.files(&inks.map(Inks::palette_bytes).unwrap_or_default(), preview)?;
        Ok(Generated { side_files, ..Generated::code("sprite", &self.options.input, &report, &code, Vec::new()) })
    }

    /// The faster way to `frame`, and its size. `source` is the frame that the sprite holds, if that is known.
    fn routine(
        &self,
        name: String,
        frame: usize,
        source: Option<usize>,
        padding: usize,
    ) -> Result<(Routine, usize), String> {
        let after = &self.frames[frame];
        let target = &self.screen.target;
        let before =
            source.map_or_else(|| after.iter().map(|pen| pen ^ PEN).collect(), |source| self.frames[source].clone());
        let purpose = source
            .map_or(format!("Uploads frame {frame}."), |source| format!("Turns frame {source} into frame {frame}."));
        let stepped = source.map(|_| (difference(&before, after), Saved::default()));
        let rehearse = |(body, saved): &(SourceText, Saved)| {
            let mut routine = Routine::new(&name, &purpose);
            let mut bare = SourceText::default();
            routine.body.append(body);
            Delays::new(target, true).write(&mut routine.body, padding);
            routine.body.statement("ret");
            routine.write_bare(&mut bare);
            let mut rehearsal = Rehearsal::new(&bare, target, 0x8000..0xC000)?;
            let mut call = rehearsal.call_saving(&name, &[(Register::De, TRIAL_SPRITE as u16)], saved)?;
            for byte in call.writes.values_mut() {
                *byte &= PEN;
            }
            let is_due = |&at: &usize| before[at] != after[at] || call.writes.contains_key(&(TRIAL_SPRITE + at));
            let wanted: BTreeMap<_, _> = (0..PIXELS).filter(is_due).map(|at| (TRIAL_SPRITE + at, after[at])).collect();
            call.require_writes(&name, &wanted)?;
            routine.calls.push(call);
            Ok((routine, rehearsal.size()))
        };
        let ways: Vec<_> = stepped.iter().chain([&self.wholes[frame]]).map(rehearse).collect::<Result<_, String>>()?;
        Ok(ways.into_iter().min_by_key(|(routine, _)| routine.times()).expect("a whole upload is always a way"))
    }
}
