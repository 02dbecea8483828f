//! `takt80 run --trace`: a line for each instruction and interrupt.
//!
//! Invariant: lines are written as they come, so a trace of any length needs no memory, and ends when its reader does.

use std::io::{self, BufWriter, Stdout, Write};

use crate::analysis::source_map::{SourceMap, place_at};
use crate::program::Program;
use crate::sim::{Interrupt, Machine, Moment, Observer};

pub struct Trace<'a> {
    map: SourceMap<'a>,
    output: BufWriter<Stdout>,
    outcome: io::Result<()>,
}

impl<'a> Trace<'a> {
    pub fn new(program: &'a Program, mut output: BufWriter<Stdout>) -> Self {
        let outcome = writeln!(output, "     clock  frame      T  line    +T  address  instruction             source");
        Self { map: SourceMap::new(program), output, outcome }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.outcome.and_then(|()| self.output.flush())
    }

    /// The beam's line counts from the first line of pixels, and its place in the line from the first pixel.
    fn write(&mut self, machine: &mut Machine, at: Moment, rest: std::fmt::Arguments) {
        let since = i64::from(at.t) - i64::from(machine.timing().first_pixel);
        let line = i64::from(machine.timing().line);
        let (y, x) = (since.div_euclid(line), since.rem_euclid(line));
        if let Err(error) =
            writeln!(self.output, "{:>10} {:>6} {:>6} {y:>5} {x:>5}  {rest}", at.clock.0, at.frame, at.t)
        {
            self.outcome = Err(error);
            machine.stop();
        }
    }
}

impl Observer for Trace<'_> {
    fn instruction(&mut self, machine: &mut Machine) {
        let pc = machine.pc();
        let sources = &self.map.program.sources;
        let instruction = machine.instruction_at(pc).to_string();
        match self.map.line(place_at(machine, pc)).filter(|line| line.location.address == pc) {
            Some(line) => self.write(
                machine,
                machine.now(),
                format_args!("{pc}    {instruction:<23} {}", sources.describe(line.origin)),
            ),
            None => self.write(machine, machine.now(), format_args!("{pc}    {instruction}")),
        }
    }

    fn interrupt(&mut self, machine: &mut Machine, interrupt: &Interrupt) {
        let handler = if interrupt.stand_in { ", handled by the stand-in for the ROM" } else { "" };
        self.write(machine, interrupt.at, format_args!("interrupt{handler}"));
    }
}
