//! The CPC's directives: SAVEAMSDOS, SAVECDT, SAVECPCSNA, SAVECPR, EMPTYDSK and SAVEDSK.

use std::path::PathBuf;

use super::{ADDRESSES, Area, TOP, start_of};
use crate::assemble::directives::arguments::Arguments;
use crate::assemble::{Assembler, Outcome};
use crate::format::cpc::amsdos::{BASIC, BINARY, File, Name};
use crate::format::cpc::cdt::{self, Speed};
use crate::format::cpc::dsk::{Container, Disc};
use crate::format::cpc::{Display, cpr, sna};
use crate::format::spectrum::tap::{self, Block};
use crate::format::{self, FormatError, ImageOptions, tzx};
use crate::program::{Address, EntrySource, Family, Start};
use crate::syntax::Width;

const DEVICES: &str = "AMSTRADCPC464 or AMSTRADCPC6128";

#[derive(Clone, Copy)]
enum TapeCommand {
    Empty,
    Full,
    File(u8),
    Headless,
}

impl<'a> Assembler<'a> {
    pub(super) fn save_amsdos(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_device()?;
        let path = self.output_path(arguments)?;
        let area = self.area(arguments, TOP)?;
        let entry = self.next_field(arguments, Width::Word)?.unwrap_or(0);
        let kind = self.next_field(arguments, Width::Byte)?.map_or(BINARY, |kind| kind as u8);
        self.save_area(path, area, |bytes| File { kind, address: area.start.0, entry, bytes: &bytes }.encode(None));
        Ok(())
    }

    pub(super) fn save_cpc_sna(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_family(Family::Cpc, DEVICES)?;
        if self.is_cartridge() {
            return Err(self.error(format!("a snapshot cannot hold a cartridge; this needs DEVICE {DEVICES}")));
        }
        let path = self.output_path(arguments)?;
        let entry = self.entry_argument(arguments)?;
        if self.is_saving() {
            let file = sna::save(self.pass.emitter.memory(), entry);
            self.pass.emitter.mark_saved(0..file.len());
            self.stage(path, file);
            self.declare_entry(
                start_of("SAVECPCSNA", entry, sna::SAVED_STACK),
                self.pass.emitter.device().initial_slots.clone(),
            );
        }
        Ok(())
    }

    pub(super) fn save_cpr(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        if !self.is_cartridge() {
            return Err(self.error("this needs DEVICE AMSTRADCPCPLUS"));
        }
        let path = self.output_path(arguments)?;
        let most = cpr::MOST_PAGES as i32;
        let pages = self.next_value_in(arguments, 1..=most, "the number of pages")?.unwrap_or(most);
        if self.is_saving() {
            let rom = self.take_pages_for_saving(0..pages as usize * self.pass.emitter.device().page_size as usize);
            self.stage(path, cpr::encode(&rom));
            let start = Start::at(Address(0), EntrySource::Directive("SAVECPR"));
            self.declare_entry(start, self.pass.emitter.device().initial_slots.clone());
        }
        Ok(())
    }

    fn is_cartridge(&self) -> bool {
        let device = self.pass.emitter.device();
        device.family == Family::Cpc && usize::from(device.page_count) == cpr::MOST_PAGES
    }

    pub(super) fn save_cdt(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        use TapeCommand::{Empty, Full, Headless};
        self.need_family(Family::Cpc, DEVICES)?;
        let commands = [
            ("empty", Empty),
            ("full", Full),
            ("basic", TapeCommand::File(BASIC)),
            ("code", TapeCommand::File(BINARY)),
            ("headless", Headless),
        ];
        let command = arguments.choice(&commands);
        let command = command.ok_or_else(|| self.expected(arguments, "EMPTY, FULL, BASIC, CODE or HEADLESS"))?;
        let path = self.output_path(arguments)?;
        match command {
            Empty => {
                self.stage(path, tzx::empty());
                Ok(())
            }
            Full => self.save_whole_cdt(path, arguments),
            TapeCommand::File(kind) => {
                self.expect_comma(arguments, "the name on the tape")?;
                let name = self.text(arguments, "the name on the tape")?;
                let area = self.area(arguments, TOP - 1)?;
                let entry =
                    if kind == BASIC { 0 } else { self.next_field(arguments, Width::Word)?.unwrap_or(area.start.0) };
                self.append_to_cdt(path, area, |bytes| {
                    Speed::SLOW.file(&name, &File { kind, address: area.start.0, entry, bytes })
                })
            }
            Headless => {
                let area = self.area(arguments, TOP - 1)?;
                let sync = self.next_field(arguments, Width::Byte)?.map_or(cdt::DATA_SYNC, |sync| sync as u8);
                if self.next_value_in(arguments, 0..=1, "the format")? != Some(1) {
                    return self.append_to_cdt(path, area, |bytes| Speed::SLOW.headerless(sync, bytes));
                }
                self.check_range(area.length as i32, 1..=tap::LONGEST_PAYLOAD as i32, "the length", arguments.last())?;
                self.append_to_cdt(path, area, |bytes| tzx::standard_block(&Block::new(sync, bytes).0))
            }
        }
    }

    fn append_to_cdt(&mut self, path: PathBuf, area: Area, encode: impl FnOnce(&[u8]) -> Vec<u8>) -> Outcome {
        self.append_area(path, area, |tape, bytes| {
            if tape.is_empty() {
                *tape = tzx::empty();
            }
            tape.extend(encode(bytes));
        })
    }

    /// `[,entry[,mode[,border[,ink...]]]]`. Without an entry or END, the first byte emitted is the entry.
    fn save_whole_cdt(&mut self, path: PathBuf, arguments: &mut Arguments<'a>) -> Outcome {
        const PENS: usize = 16;
        const COLOURS: std::ops::RangeInclusive<i32> = 0..=31;
        let entry = self.next_value_in(arguments, ADDRESSES, "the entry")?.map(|entry| Address(entry as u16));
        let mut display = Display::default();
        display.mode = self.next_value_in(arguments, 0..=3, "the screen mode")?.map_or(display.mode, |mode| mode as u8);
        display.border = self.next_value_in(arguments, COLOURS, "the border")?.map(|border| border as u8);
        while display.inks.len() < PENS
            && let Some(ink) = self.next_value_in(arguments, COLOURS, "the ink")?
        {
            display.inks.push(ink as u8);
        }
        let first_byte = self.pass.emitter.first_byte().map(|location| location.address);
        let first_byte = first_byte.ok_or_else(|| self.error("there is nothing to save yet"))?;
        let entry = entry.or(self.devices.end_address()).unwrap_or(first_byte);
        let Some(program) = self.take_program(entry, "SAVECDT") else { return Ok(()) };
        let tape =
            self.reported(cdt::write(&program, &ImageOptions::tape_name(&path).to_ascii_uppercase(), &display))?;
        self.stage(path, tape);
        Ok(())
    }

    /// `EMPTYDSK disc[,STANDARD|EXTENDED]`
    pub(super) fn empty_dsk(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let path = self.output_path(arguments)?;
        let containers = [("standard", Container::Standard), ("extended", Container::Extended)];
        let container = if arguments.comma() { arguments.choice(&containers) } else { Some(Container::default()) };
        let container = container.ok_or_else(|| self.expected(arguments, "STANDARD or EXTENDED"))?;
        if self.is_saving() {
            self.stage(path, Disc::formatted(container).into_bytes());
        }
        Ok(())
    }

    /// `SAVEDSK disc,name[,entry]` for the whole program, or `SAVEDSK disc,name,address,length[,entry[,load address]]`.
    pub(super) fn save_dsk(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_family(Family::Cpc, DEVICES)?;
        let path = self.output_path(arguments)?;
        self.expect_comma(arguments, "the name on the disc")?;
        let text = self.text(arguments, "the name on the disc")?;
        let name = self.reported(Name::parse(&text))?;
        let mut ahead = *arguments;
        if self.next_value(&mut ahead)?.is_none() || ahead.is_empty() {
            let entry = self.entry_argument(arguments)?;
            let Some(program) = self.take_program(entry, "SAVEDSK") else { return Ok(()) };
            return self.change_dsk(path, |disc| disc.add_program(&program, &text, &Display::default()));
        }
        let area = self.area(arguments, TOP - 1)?;
        let entry = self.next_value_in(arguments, ADDRESSES, "the entry")?.unwrap_or(0) as u16;
        let last_address = TOP - area.length as i32;
        let address = self.next_value_in(arguments, 0..=last_address, "the address to load at")?;
        if !self.is_saving() {
            return Ok(());
        }
        let bytes = &self.take_for_saving(area);
        let file = File { kind: BINARY, address: address.map_or(area.start.0, |address| address as u16), entry, bytes };
        self.reported(format::cpc::require_runnable(&file))?;
        self.change_dsk(path, |disc| disc.write(name, &file.encode(Some(name))))
    }

    /// A disc that is not there yet is formatted.
    fn change_dsk(&mut self, path: PathBuf, change: impl FnOnce(&mut Disc) -> Result<(), FormatError>) -> Outcome {
        let contents = self.reopen(path)?;
        let image = contents.borrow().clone();
        let disc = if image.is_empty() { Ok(Disc::formatted(Container::default())) } else { Disc::open(image) };
        let changed = disc.and_then(|mut disc| change(&mut disc).map(|()| disc.into_bytes()));
        contents.replace(self.reported(changed)?);
        Ok(())
    }
}
