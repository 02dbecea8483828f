//! The directives that save memory as a file, or take bytes out of one. The formats themselves are in `format`.
//!
//! Each reads all its arguments in every pass, since that finds the labels it needs, and writes only if `is_saving`.

mod cpc;
mod elf;
mod nex;
mod packing;
mod spectrum;
mod stream;
mod trd;

use std::ops::Range;
use std::path::PathBuf;

use FileDirective::*;

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::emit::devices::SavedEntry;
use crate::assemble::{Assembler, Outcome};
use crate::format::{self, FormatError, ImageOptions};
use crate::program::{Address, EntrySource, Family, Page, Program, Start};
use crate::source::Diagnostic;
use crate::syntax::{FileDirective, Width};

const TOP: i32 = 0x10000;
const ADDRESSES: std::ops::RangeInclusive<i32> = 0..=TOP - 1;

/// The files and blocks that stay open from one directive to the next. Each pass starts with the default.
#[derive(Default)]
pub struct Saves {
    nex: Option<nex::OpenNex>,
    /// The loading screen of the last NEX file which starts the program.
    loading_screen: Option<format::nex::Screen>,
    tape_block: Option<stream::TapeBlock>,
    hex: Option<stream::HexFile>,
    packed_block: Option<packing::PackedBlock>,
}

/// Memory as the CPU sees it, not running past $FFFF.
#[derive(Clone, Copy)]
struct Area {
    start: Address,
    length: usize,
}

impl<'a> Assembler<'a> {
    pub fn file_directive(&mut self, directive: FileDirective, arguments: &mut Arguments<'a>) -> Outcome {
        // sjasmplus reads the arguments of these in every pass, so their labels count as used.
        let uses_labels = matches!(
            directive,
            IncludeTrd | IncludeHobeta | IncludeElf | IncludeZx0 | SaveBin | SaveDev | Save3Dos | SaveAmsdos | SaveHex
        );
        if uses_labels {
            self.run_file_directive(directive, arguments)
        } else {
            self.without_using_labels(|assembler| assembler.run_file_directive(directive, arguments))
        }
    }

    fn run_file_directive(&mut self, directive: FileDirective, arguments: &mut Arguments<'a>) -> Outcome {
        use FileDirective::*;
        match directive {
            SaveBin => self.save_bin(arguments),
            SaveDev => self.save_dev(arguments),
            SaveOndra => self.save_ondra(arguments),
            SaveSna => self.save_sna(arguments),
            EmptyTap => self.output_path(arguments).map(|path| drop(self.stage(path, Vec::new()))),
            SaveTap => self.save_tap(arguments),
            Save3Dos => self.save_3dos(arguments),
            SaveNex => self.save_nex(arguments),
            EmptyTrd => self.empty_trd(arguments),
            SaveTrd => self.save_trd(arguments),
            IncludeTrd => self.include_trd(arguments),
            SaveHobeta => self.save_hobeta(arguments),
            IncludeHobeta => self.include_hobeta(arguments),
            SaveAmsdos => self.save_amsdos(arguments),
            SaveCdt => self.save_cdt(arguments),
            SaveCpcSna => self.save_cpc_sna(arguments),
            SaveCpr => self.save_cpr(arguments),
            EmptyDsk => self.empty_dsk(arguments),
            SaveDsk => self.save_dsk(arguments),
            TapOut => self.begin_tape_block(arguments),
            TapEnd => self.end_tape_block(),
            SaveHex => self.save_hex(arguments),
            HexOut => self.begin_hex(arguments),
            HexEnd => self.end_hex(arguments),
            IncludeElf => self.include_elf(arguments),
            IncludeZx0 => self.include_packed(arguments),
            Zx0Block => self.begin_packed_block(arguments),
            EndZx0 => self.end_packed_block(),
        }
    }

    /// Closes whatever the source left open.
    pub fn end_saves(&mut self) -> Outcome {
        self.refuse_open_packed_block();
        self.close_hex(self.devices.end_address());
        self.close_nex();
        self.show_loading_screen();
        self.end_tape_block()
    }

    fn save_bin(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_device()?;
        let path = self.output_path(arguments)?;
        let area = self.area_up_to_top(arguments, i32::MAX)?;
        self.save_area(path, area, |bytes| bytes);
        Ok(())
    }

    fn save_dev(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_device()?;
        let path = self.output_path(arguments)?;
        let page_size = self.pass.emitter.device().page_size as i32;
        let pages = i32::from(self.pass.emitter.device().page_count);
        let page_start = self.required_value(arguments, 0..=pages - 1, "the page")? * page_size;
        let start = page_start
            + self.required_value(arguments, -page_start..=pages * page_size - page_start - 1, "the offset")?;
        let end = start + self.required_value(arguments, 0..=pages * page_size - start, "the length")?;
        if self.is_saving() {
            let bytes = self.take_pages_for_saving(start as usize..end as usize);
            self.stage(path, bytes);
        }
        Ok(())
    }

    /// `SAVEONDRA file[,entry[,name]]`
    fn save_ondra(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_family(Family::Ondra, "ONDRA")?;
        let path = self.output_path(arguments)?;
        let entry = self.entry_argument(arguments)?;
        let name = arguments.comma().then(|| self.text(arguments, "the name on the tape")).transpose()?;
        let Some(program) = self.take_program(entry, "SAVEONDRA") else { return Ok(()) };
        let name = name.map(|name| String::from_utf8_lossy(&name).into_owned());
        let options = ImageOptions { name, target: self.options.target.as_ref(), ..ImageOptions::default() };
        let image = self.reported(format::write_image(&program, &path, &options))?;
        self.stage(path, image);
        Ok(())
    }

    /// `devices` is what the message suggests.
    fn need_family(&mut self, family: Family, devices: &str) -> Outcome {
        if self.pass.emitter.device().family == family {
            return Ok(());
        }
        let found = &self.pass.emitter.device().name;
        Err(self.report(Diagnostic::error(format!("this needs DEVICE {devices}, but the device is {found}"))))
    }

    fn reported<T>(&mut self, result: Result<T, FormatError>) -> Outcome<T> {
        result.map_err(|error| self.error(error.to_string()))
    }

    fn expect_comma(&mut self, arguments: &mut Arguments<'a>, before: &str) -> Outcome {
        if arguments.comma() { Ok(()) } else { Err(self.expected(arguments, &format!("a comma and {before}"))) }
    }

    /// `,address,length`
    fn area(&mut self, arguments: &mut Arguments<'a>, longest: i32) -> Outcome<Area> {
        let start = self.required_value(arguments, ADDRESSES, "the address")?;
        let length = self.required_value(arguments, 1..=longest.min(TOP - start), "the length")?;
        Ok(Area { start: Address(start as u16), length: length as usize })
    }

    /// `,address[,length]`. As in sjasmplus, no length, 0 or one that runs past $FFFF means all the rest.
    fn area_up_to_top(&mut self, arguments: &mut Arguments<'a>, longest: i32) -> Outcome<Area> {
        let start = self.required_value(arguments, ADDRESSES, "the address")?;
        let length = self.next_value_in(arguments, 0..=longest, "the length")?.filter(|&length| length > 0);
        Ok(Area { start: Address(start as u16), length: length.unwrap_or(TOP).min(TOP - start) as usize })
    }

    /// The value after a comma, if there is one, cut to `width` with a warning if need be.
    fn next_field(&mut self, arguments: &mut Arguments<'a>, width: Width) -> Outcome<Option<u16>> {
        let Some(value) = self.next_value(arguments)? else { return Ok(None) };
        let limit = 1 << (8 * width as u32);
        if !(-limit..limit).contains(&value) {
            self.truncated(value, false, width, arguments.last());
        }
        Ok(Some((value & (limit - 1)) as u16))
    }

    /// `[,entry]`, which may be left to END.
    fn entry_argument(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Address> {
        let given = self.next_value_in(arguments, 0..=i32::MAX, "the entry")?;
        if let Some(entry) = given.filter(|entry| !ADDRESSES.contains(entry)) {
            self.truncated(entry, false, Width::Word, arguments.last());
        }
        let entry = given.map(|entry| Address(entry as u16)).or(self.devices.end_address());
        entry.ok_or_else(|| self.expected(arguments, "a comma and the entry, as no END gives one,"))
    }

    fn save_area(&mut self, path: PathBuf, area: Area, encode: impl FnOnce(Vec<u8>) -> Vec<u8>) {
        if self.is_saving() {
            let bytes = self.take_for_saving(area);
            self.stage(path, encode(bytes));
        }
    }

    /// Adds to the end of a file, as the commands for tapes do.
    fn append_area(&mut self, path: PathBuf, area: Area, add: impl FnOnce(&mut Vec<u8>, &[u8])) -> Outcome {
        if self.is_saving() {
            let bytes = self.take_for_saving(area);
            add(&mut self.reopen(path)?.borrow_mut(), &bytes);
        }
        Ok(())
    }

    /// The bytes that the CPU sees there. Other code may replace them from now on.
    fn take_for_saving(&mut self, Area { start, length }: Area) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(length);
        let page_size = self.pass.emitter.device().page_size as usize;
        while bytes.len() < length {
            let memory = self.pass.emitter.memory();
            let address = start.0.wrapping_add(bytes.len() as u16);
            let index = memory.index(memory.locate(Address(address)));
            let count = (length - bytes.len()).min(page_size - index % page_size).min(0x10000 - usize::from(address));
            bytes.extend(self.take_pages_for_saving(index..index + count));
        }
        bytes
    }

    /// A range of all pages laid end to end. Other code may replace these bytes from now on.
    fn take_pages_for_saving(&mut self, indexes: Range<usize>) -> Vec<u8> {
        self.pass.emitter.mark_saved(indexes.clone());
        self.pass.emitter.memory().bytes()[indexes].to_vec()
    }

    /// All that is assembled so far, paged as at first but for the entry's own page. `None` if this pass saves nothing.
    fn take_program(&mut self, entry: Address, directive: &'static str) -> Option<Program> {
        let mut memory = self.is_saving().then(|| self.pass.emitter.memory().clone())?;
        let slot = memory.device().slot_of(entry);
        let page = memory.locate(entry).page;
        let is_entry_there = memory.emitted(page)[usize::from(entry.0) % memory.device().page_size as usize];
        memory.slots = memory.device().initial_slots.clone();
        if is_entry_there {
            memory.slots[slot] = page;
        }
        self.pass.emitter.mark_saved(0..memory.bytes().len());
        let start = Start::at(entry, EntrySource::Directive(directive));
        self.declare_entry(start.clone(), memory.slots.clone());
        Some(Program::new(memory, start))
    }

    /// For a directive that saves all of memory as a program.
    fn declare_entry(&mut self, start: Start, slots: Vec<Page>) {
        self.open_image(start, slots);
        self.add_to_image(0..self.pass.emitter.device().page_count);
    }

    /// Makes this the program's entry for `-o` and for runs, with the present device.
    fn open_image(&mut self, start: Start, slots: Vec<Page>) {
        self.begin_image();
        self.pass.layout.set_entry(SavedEntry { start, device: self.pass.emitter.device().name.clone(), slots });
    }
}

fn start_of(directive: &'static str, entry: Address, stack: Address) -> Start {
    Start { stack: Some(stack), ..Start::at(entry, EntrySource::Directive(directive)) }
}
