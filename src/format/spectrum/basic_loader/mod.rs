//! Does what a plain BASIC loader would, for a machine whose ROM was not supplied.
//!
//! Invariant: each statement up to USR is carried out, or the loader is refused by its line and keyword. Only the
//! printing of text is left out, as that needs the ROM's font.

mod statement;
mod storage;

use std::ops::Range;

use super::basic::*;
use super::layout::{self, BANK_BITS, BANKM, PAGING_PORT, PRINTER_BUFFER, ROM, ROM_48K};
use super::tap::{Header, Kind, UNUSED};
use super::{screen, system, tr_dos};
use crate::format::floppy::Floppy;
use crate::format::tape::Tape;
use crate::format::window::{ALL, store};
use crate::format::{FormatError, Result};
use crate::program::{Address, EntrySource, Memory, Program, Registers, Start};
use statement::{Cursor, lines};
use storage::Storage;

const FIRST_RAMTOP: u16 = 0xFF57;
/// How far under RAMTOP the stack is when `RANDOMIZE USR` calls, and where that returns to.
const STACK_AT_USR: u16 = 23;
const STACK_BC: u16 = 0x2D2B;

/// System variables.
const BORDCR: u16 = 0x5C48;
const VARS: u16 = 0x5C4B;
const CHANS: u16 = 0x5C4F;
const CURCHL: u16 = 0x5C51;
const E_LINE: u16 = 0x5C59;
const WORKSP: u16 = 0x5C61;
const STKEND: u16 = 0x5C65;
const ATTR_P: u16 = 0x5C8D;
const CHANNELS: Range<u16> = 0x5CB6..0x5CCB;

/// A loader that runs more statements than this is in a loop.
const MOST_STATEMENTS: usize = 1000;

/// The program of a tape, and how many blocks are read by its start.
pub fn from_tape(tape: &Tape, is_128k: Option<bool>) -> Result<(Program, usize)> {
    let headers: Vec<_> = tape.blocks.iter().filter_map(Header::of).collect();
    let mut loader = Loader::new(Storage::Tape(tape, 0), is_128k.unwrap_or(tape.needs_128k));
    let program = if headers.iter().any(|header| header.kind == Kind::Program as u8) {
        match loader.run(b"") {
            Err(_) if loader.wants_128k && is_128k.is_none() => return from_tape(tape, Some(true)),
            entry => loader.call(entry?)?,
        }
    } else {
        loader.load_all_code(headers.iter().filter(|header| header.kind == Kind::Code as u8).count())?
    };
    let (Storage::Tape(_, position) | Storage::Disc(_, position)) = loader.storage;
    Ok((program, position))
}

/// What `RUN "boot"` starts.
pub fn from_disc(disc: &Floppy, is_128k: bool) -> Result<Program> {
    let mut loader = Loader::new(Storage::Disc(disc, 0), is_128k);
    // TR-DOS's variables take the place of the channels, which move up.
    let moved = CHANNELS.start + tr_dos::VARIABLES_SIZE;
    loader.preset(moved, &loader.memory.view(Address(CHANNELS.start), CHANNELS.len()));
    loader.preset(CHANNELS.start, &[0; tr_dos::VARIABLES_SIZE as usize]);
    for (variable, value) in [(CHANS, moved), (CURCHL, moved), (system::PROG, moved + CHANNELS.len() as u16)] {
        loader.preset(variable, &value.to_le_bytes());
    }
    let entry = loader.run(b"boot")?;
    loader.call(entry)
}

struct Loader<'a> {
    storage: Storage<'a>,
    memory: Memory,
    border: u8,
    /// What the loader has sent to the paging port.
    paging: u8,
    wants_128k: bool,
}

/// What follows a statement.
enum Step {
    Next,
    NextLine,
    GoTo(u16),
    /// Another program has been loaded.
    Chain(Vec<u8>, u16),
    Call(u16),
}

impl<'a> Loader<'a> {
    fn new(storage: Storage<'a>, is_128k: bool) -> Self {
        let memory = system::switched_on(is_128k, Some(FIRST_RAMTOP));
        let mut loader = Self { storage, memory, border: 7, paging: ROM_48K, wants_128k: false };
        if is_128k {
            loader.preset(BANKM as u16, &[ROM_48K]);
        }
        loader
    }

    /// Gives the address that USR calls.
    fn run(&mut self, name: &[u8]) -> Result<u16> {
        let (mut program, mut wanted) = self.load_program(name)?;
        let mut budget = MOST_STATEMENTS;
        'program: loop {
            let all = lines(&program);
            let from = all.iter().position(|line| line.0 >= wanted).unwrap_or(all.len());
            for (index, &(number, text)) in all.iter().enumerate().skip(from) {
                let mut cursor = Cursor::new(text);
                while cursor.peek() != END_OF_LINE {
                    let keyword = cursor.next();
                    budget = budget.checked_sub(1).ok_or_else(|| not_understood(number, "a loop"))?;
                    let step = self.statement(keyword, &mut cursor)?;
                    let step = step.filter(|step| {
                        matches!(step, Step::NextLine) || keyword == b':' || cursor.is_at_end_of_statement()
                    });
                    match step.ok_or_else(|| not_understood(number, &spelt(keyword)))? {
                        Step::Next => {}
                        Step::NextLine => break,
                        Step::GoTo(line) => {
                            wanted = line;
                            continue 'program;
                        }
                        Step::Chain(next, line) => {
                            program = next;
                            wanted = line;
                            continue 'program;
                        }
                        Step::Call(_) if goes_on(cursor, &all[index + 1..]) => {
                            return Err(not_understood(
                                number,
                                "a USR that is to return, as more is loaded or called after it",
                            ));
                        }
                        Step::Call(entry) => return Ok(entry),
                    }
                }
            }
            return Err(FormatError::NeedsRom("its BASIC program calls no machine code".into()));
        }
    }

    /// `None` if it is not understood.
    fn statement(&mut self, keyword: u8, cursor: &mut Cursor) -> Result<Option<Step>> {
        match keyword {
            LOAD if matches!(self.storage, Storage::Tape(..)) => self.load(cursor),
            RANDOMIZE | PRINT | LET => match self.usr(keyword, cursor) {
                Some(tr_dos::COMMAND_ENTRY) if matches!(self.storage, Storage::Disc(..)) => {
                    let is_load = [b':', REM, b':', LOAD].into_iter().all(|token| cursor.skip(token));
                    // BASIC takes the rest of the line for a remark.
                    let step = if is_load { self.load(cursor)? } else { None };
                    Ok(step.map(|step| if let Step::Next = step { Step::NextLine } else { step }))
                }
                Some(entry) => Ok((!ROM.contains(&entry.into())).then_some(Step::Call(entry))),
                None if keyword == PRINT => Ok(self.print(cursor)),
                None => Ok(None),
            },
            OUT => Ok(self.out(cursor)),
            _ => Ok(self.plain_statement(keyword, cursor)),
        }
    }

    fn plain_statement(&mut self, keyword: u8, cursor: &mut Cursor) -> Option<Step> {
        match keyword {
            b':' => {}
            REM => return Some(Step::NextLine),
            GO_TO => return cursor.word(&self.memory).map(Step::GoTo),
            PAUSE => _ = cursor.word(&self.memory)?,
            CLS => self.clear_screen(),
            CLEAR => {
                if !cursor.is_at_end_of_statement() {
                    let ramtop = cursor.word(&self.memory).filter(|&top| top > self.word(STKEND).saturating_add(50))?;
                    let stack = system::stack_under(ramtop).0;
                    self.preset(system::RAMTOP, &ramtop.to_le_bytes());
                    self.preset(system::ERR_SP, &stack.to_le_bytes());
                    self.preset(stack, &system::EMPTY_STACK);
                }
                self.clear_screen();
            }
            BORDER => {
                self.border = cursor.word(&self.memory).filter(|&colour| colour < 8)? as u8;
                self.preset(BORDCR, &[self.border << 3 | if self.border < 4 { 7 } else { 0 }]);
            }
            INK | PAPER | FLASH | BRIGHT => {
                let (shift, most) = [(0, 7), (3, 7), (7, 1), (6, 1)][usize::from(keyword - INK)];
                let value = cursor.word(&self.memory).filter(|&value| value <= u16::from(most))? as u8;
                let attribute = self.memory.read(Address(ATTR_P)) & !(most << shift) | value << shift;
                // The temporary colours lie two bytes on.
                self.preset(ATTR_P, &[attribute]);
                self.preset(ATTR_P + 2, &[attribute]);
            }
            POKE => {
                let address = cursor.word(&self.memory)?;
                cursor.expect(b',')?;
                let value = cursor.sum(&self.memory).map(f64::round).filter(|value| value.abs() <= 255.0)? as i16 as u8;
                if !ROM.contains(&address.into()) {
                    store(&mut self.memory, address.into(), &[value]).ok()?;
                }
            }
            _ => return None,
        }
        Some(Step::Next)
    }

    /// `RANDOMIZE USR n`, `PRINT USR n` or `LET x=USR n`.
    fn usr(&self, keyword: u8, cursor: &mut Cursor) -> Option<u16> {
        if keyword == LET {
            while cursor.peek().is_ascii_alphanumeric() {
                cursor.next();
            }
            cursor.expect(b'=')?;
        }
        let mut ahead = *cursor;
        ahead.expect(USR)?;
        let entry = ahead.argument(&self.memory)?;
        *cursor = ahead;
        Some(entry)
    }

    fn print(&self, cursor: &mut Cursor) -> Option<Step> {
        while !cursor.is_at_end_of_statement() {
            match cursor.peek() {
                b'"' => _ = cursor.string()?,
                b';' | b',' | b'\'' | b'#' | AT | TAB | INK..=OVER => _ = cursor.next(),
                _ => _ = cursor.sum(&self.memory)?,
            }
        }
        Some(Step::Next)
    }

    fn out(&mut self, cursor: &mut Cursor) -> Option<Step> {
        let port = cursor.word(&self.memory)?;
        cursor.expect(b',')?;
        let value = u8::try_from(cursor.word(&self.memory)?).ok()?;
        self.wants_128k |= port == PAGING_PORT;
        match port {
            0xFE => self.border = value & 7,
            // 128 BASIC soon puts its own copy back on the port, so only a write that agrees with it has one meaning.
            PAGING_PORT if layout::is_128k(&self.memory) && value & !BANK_BITS == ROM_48K => {
                self.paging = value;
                self.memory.slots = layout::slots(&self.memory, value);
            }
            _ => return None,
        }
        Some(Step::Next)
    }

    fn is_paging_certain(&self) -> bool {
        !layout::is_128k(&self.memory) || self.memory.read(Address(BANKM as u16)) == self.paging
    }

    fn load(&mut self, cursor: &mut Cursor) -> Result<Option<Step>> {
        let Some(name) = cursor.string().filter(|_| self.is_paging_certain()) else { return Ok(None) };
        let address = if cursor.skip(SCREEN) {
            Some(screen::AREA.start as u16)
        } else if !cursor.skip(CODE) {
            return self.load_program(name).map(|(program, line)| Some(Step::Chain(program, line)));
        } else if cursor.is_at_end_of_statement() {
            None
        } else {
            let Some(address) = cursor.word(&self.memory) else { return Ok(None) };
            Some(address)
        };
        let most = if cursor.skip(b',') { cursor.word(&self.memory) } else { Some(u16::MAX) };
        let file = self.storage.load(Kind::Code, name)?;
        if most.is_none_or(|most| file.bytes.len() > most.into()) {
            return Ok(None);
        }
        self.store_code(address.unwrap_or(file.start), &file.bytes)?;
        Ok(Some(Step::Next))
    }

    /// Refuses bytes that would change what BASIC does next.
    fn store_code(&mut self, address: u16, bytes: &[u8]) -> Result<()> {
        let range = usize::from(address)..usize::from(address) + bytes.len();
        let ramtop = usize::from(self.word(system::RAMTOP));
        let first = if layout::is_128k(&self.memory) { PRINTER_BUFFER.start } else { PRINTER_BUFFER.end };
        let stack = ramtop.saturating_sub(STACK_AT_USR.into())..ramtop;
        for (area, name) in
            [(ROM, "ROM"), (first..self.word(STKEND).into(), "BASIC's own memory"), (stack, "BASIC's stack")]
        {
            if range.start < area.end && area.start < range.end {
                let what = format!("it loads {} bytes at ${address:04X}, over {name}", bytes.len());
                return Err(FormatError::NeedsRom(what));
            }
        }
        store(&mut self.memory, range.start, bytes)
    }

    /// Gives its lines, and the one to start at. A program that does not start by itself is RUN.
    fn load_program(&mut self, name: &[u8]) -> Result<(Vec<u8>, u16)> {
        let mut file = self.storage.load(Kind::Program, name)?;
        let start = self.word(system::PROG);
        if usize::from(start) + file.bytes.len() + 80 > self.word(system::RAMTOP).into() {
            return Err(FormatError::NeedsRom("its BASIC program reaches over RAMTOP".into()));
        }
        store(&mut self.memory, start.into(), &file.bytes)?;
        let edit_line = start + file.bytes.len() as u16 + 1;
        file.bytes.truncate(file.program_length);
        self.preset(edit_line - 1, &[0x80, END_OF_LINE, 0x80]);
        self.preset(VARS, &(start + file.bytes.len() as u16).to_le_bytes());
        self.preset(E_LINE, &edit_line.to_le_bytes());
        // The work space, and both ends of the calculator's stack.
        self.preset(WORKSP, [(edit_line + 2).to_le_bytes(); 3].as_flattened());
        Ok((file.bytes, if file.start < UNUSED { file.start } else { 0 }))
    }

    /// For a tape with no BASIC: the last file that is no picture is the program.
    fn load_all_code(&mut self, count: usize) -> Result<Program> {
        self.memory = system::switched_on(layout::is_128k(&self.memory), None);
        let mut entry = None;
        for _ in 0..count {
            let file = self.storage.load(Kind::Code, b"")?;
            let range = usize::from(file.start)..usize::from(file.start) + file.bytes.len();
            if ROM.contains(&range.start) {
                return Err(FormatError::unbootable(
                    range.start,
                    "is ROM, but a CODE file on the tape is to load there",
                ));
            } else if range.contains(&system::ERR_SP.into()) {
                return Err(FormatError::NeedsRom("its CODE file starts by loading over BASIC's own memory".into()));
            }
            store(&mut self.memory, range.start, &file.bytes)?;
            if range.start != screen::AREA.start || range.end > screen::AREA.end {
                entry = Some(Address(file.start));
            }
        }
        let held = if count == 0 { "no file that the ROM can load" } else { "only a picture" };
        let entry = entry.ok_or_else(|| FormatError::Unsupported(format!("the tape holds {held}, and no program")))?;
        Ok(Program::new(self.memory.clone(), Start::at(entry, EntrySource::Image)))
    }

    /// As USR does, with interrupts on.
    fn call(&mut self, entry: u16) -> Result<Program> {
        let location = self.memory.locate(Address(entry));
        if !self.memory.emitted(location.page)[usize::from(entry) % (ALL.len() / 4)] {
            return Err(FormatError::NeedsRom(format!("it calls ${entry:04X}, where it has loaded nothing")));
        } else if !self.is_paging_certain() {
            return Err(FormatError::NeedsRom("it pages memory without telling BASIC".into()));
        }
        let stack = Address(self.word(system::RAMTOP).wrapping_sub(STACK_AT_USR));
        self.preset(stack.0, &STACK_BC.to_le_bytes());
        if let Storage::Disc(_, sector) = self.storage {
            self.preset(tr_dos::NEXT_SECTOR, &tr_dos::sector_and_track(sector));
        }
        let registers = Registers { interrupts_enabled: true, ..system::registers(Address(entry), stack) };
        let mut port_writes = vec![(0xFE, self.border)];
        port_writes.extend(layout::is_128k(&self.memory).then_some((PAGING_PORT, self.paging)));
        let start = Start::at(Address(entry), EntrySource::Image);
        let start = Start { stack: Some(stack), registers: Some(registers), port_writes, ..start };
        Ok(Program::new(self.memory.clone(), start))
    }

    fn clear_screen(&mut self) {
        let [upper, lower] = [ATTR_P, BORDCR].map(|variable| self.memory.read(Address(variable)));
        let bytes = [vec![0; screen::ATTRIBUTES - screen::AREA.start], vec![upper; 22 * 32], vec![lower; 2 * 32]];
        self.preset(screen::AREA.start as u16, &bytes.concat());
    }

    fn word(&self, address: u16) -> u16 {
        crate::format::fields::word(&self.memory.view(Address(address), 2), 0)
    }

    fn preset(&mut self, address: u16, bytes: &[u8]) {
        system::preset(&mut self.memory, address, bytes);
    }
}

/// Whether the statements after a USR load or call anything, before they come to what only the author would run.
fn goes_on(cursor: Cursor, later: &[(u16, &[u8])]) -> bool {
    let texts = [cursor.rest()].into_iter().chain(later.iter().map(|line| line.1));
    let mut keywords = texts.flat_map(|text| Cursor::new(text).keywords());
    matches!(keywords.find(|keyword| matches!(*keyword, LOAD | USR | STOP | SAVE | GO_TO)), Some(LOAD | USR))
}

fn not_understood(line: u16, what: &str) -> FormatError {
    FormatError::NeedsRom(format!("line {line} of its loader has {what}"))
}
