//! SAVENEX, whose commands build one file in its own order: palette, screen, copper list, banks.

use std::path::PathBuf;

use super::start_of;
use crate::assemble::directives::arguments::Arguments;
use crate::assemble::emit::devices::SavedEntry;
use crate::assemble::{Assembler, Outcome};
use crate::format::nex::{self, Bar, Extension, Nex, Palette, Screen, ScreenKind};
use crate::picture::Picture;
use crate::program::{Address, EntrySource, Family};
use crate::source::{Diagnostic, Span, WarningId};
use crate::syntax::Width;

const BANKS: std::ops::RangeInclusive<i32> = 0..=nex::BANK_COUNT as i32 - 1;
const BANK_SIZE: usize = 0x4000;

pub struct OpenNex {
    path: PathBuf,
    opened_at: Span,
    file: Nex,

    /// OPEN asked for V1.2.
    is_plain: bool,
    /// PALETTE's choice, which may be to have none. It overrides the screen's own.
    palette: Option<Option<Palette>>,
    /// How many banks of the order have been stored or skipped.
    banks_passed: usize,
}

type Command<'a> = fn(&mut Assembler<'a>, &mut OpenNex, &mut Arguments<'a>) -> Outcome;

impl<'a> Assembler<'a> {
    pub(super) fn save_nex(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_family(Family::Next, "ZXSPECTRUMNEXT")?;
        if arguments.keyword("open") {
            return self.open_nex(arguments);
        }
        let commands: [(&str, Command<'a>); 9] = [
            ("core", Self::nex_core),
            ("cfg", Self::nex_settings),
            ("cfg3", Self::nex_extension),
            ("bar", Self::nex_bar),
            ("palette", Self::nex_palette),
            ("screen", Self::nex_screen),
            ("copper", Self::nex_copper),
            ("bank", Self::nex_banks),
            ("auto", Self::nex_auto),
        ];
        let closes = arguments.keyword("close");
        let command = if closes { Some(Self::nex_append as Command<'a>) } else { arguments.choice(&commands) };
        let all = "OPEN, CORE, CFG, CFG3, BAR, PALETTE, SCREEN, COPPER, BANK, AUTO or CLOSE";
        let command = command.ok_or_else(|| self.expected(arguments, all))?;
        let mut open =
            self.pass.saves.nex.take().ok_or_else(|| self.error("no NEX file is open; SAVENEX OPEN comes first"))?;
        let outcome = command(self, &mut open, arguments);
        self.pass.saves.nex = Some(open);
        if closes {
            self.close_nex();
        }
        outcome
    }

    fn open_nex(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        if let Some(open) = &self.pass.saves.nex {
            let error = Diagnostic::error("a NEX file is open already").with_related(open.opened_at, "since here");
            return Err(self.report(error));
        }
        let path = self.output_path(arguments)?;
        let entry =
            self.next_field(arguments, Width::Word)?.map(Address).or(self.devices.end_address()).unwrap_or_default();
        let stack = Address(self.next_field(arguments, Width::Word)?.unwrap_or(0xFFFE));
        let entry_bank = self.next_value_in(arguments, BANKS, "the entry bank")?.unwrap_or(0) as u8;
        let version = self.next_value_in(arguments, 2..=3, "the version")?;
        self.finish(arguments)?;
        let file =
            Nex { extension: (version == Some(3)).then(Extension::default), ..Nex::new(entry, stack, entry_bank) };
        let slots = nex::entry_slots(self.pass.emitter.memory(), entry_bank);
        if entry != Address(0) {
            if let Some(fault) = nex::stack_fault(self.pass.emitter.memory(), &slots, stack) {
                self.warn(WarningId::NexStack, fault);
            }
            self.open_image(start_of("SAVENEX", entry, stack), slots);
        }
        let opened_at = self.statement_span();
        self.pass.saves.nex =
            Some(OpenNex { path, opened_at, file, is_plain: version == Some(2), palette: None, banks_passed: 0 });
        Ok(())
    }

    pub(super) fn close_nex(&mut self) {
        let Some(OpenNex { path, opened_at, file, palette, .. }) = self.pass.saves.nex.take() else { return };
        if palette.is_some() && file.screen.is_none() {
            self.report(Diagnostic::warning("this file's PALETTE is left out, as it has no SCREEN").at(opened_at));
        }
        if let Some((bank, _)) =
            file.banks.last().filter(|bank| bank.0 >= nex::FIRST_EXPANSION_BANK && !file.needs_expansion)
        {
            let error = Diagnostic::error(format!("this file has bank {bank}, but does not ask for a Next with 2 MB"));
            self.report(error.at(opened_at).with_help("set the fourth value of SAVENEX CFG to 1"));
        }
        if self.is_saving() {
            let is_stale = file.has_checksum() && self.rules.nex_checksum_covers_first_header;
            self.stage(path, if is_stale { file.encode_with_stale_checksum() } else { file.encode() });
        }
        if file.entry != Address(0) {
            self.pass.saves.loading_screen = file.screen;
        }
    }

    /// A program may keep its loading screen as its background, so a run of the source must begin with it too.
    pub(super) fn show_loading_screen(&mut self) {
        let Some((screen, SavedEntry { start, device, .. })) =
            self.pass.saves.loading_screen.take().zip(self.pass.layout.entry_mut())
        else {
            return;
        };
        if start.chosen_by == EntrySource::Directive("SAVENEX") && *device == self.pass.emitter.device().name {
            start.port_writes = screen.port_writes();
            self.pass.emitter.edit_memory(|memory| screen.preset(memory));
            self.pass.images.edit_memory(|memory| screen.preset(memory));
        }
    }

    fn nex_append(&mut self, open: &mut OpenNex, arguments: &mut Arguments<'a>) -> Outcome {
        let mut has_more = !arguments.is_empty();
        while has_more {
            let name = self.file_name(arguments)?;
            open.file.appended.extend(self.read_input(&name)?.1);
            has_more = arguments.comma();
        }
        Ok(())
    }

    fn nex_core(&mut self, open: &mut OpenNex, arguments: &mut Arguments<'a>) -> Outcome {
        let [major, minor, patch] = self.settings(
            arguments,
            [("the major version", 15), ("the minor version", 15), ("the last part", 255)],
            3,
        )?;
        open.file.core = [major, minor, patch].map(|part| part.unwrap_or(0) as u8);
        Ok(())
    }

    fn nex_settings(&mut self, open: &mut OpenNex, arguments: &mut Arguments<'a>) -> Outcome {
        let fields = [
            ("the border", 7),
            ("the file handle", 0xFFFE),
            ("the flag to keep registers", 1),
            ("the flag for 2 MB", 1),
        ];
        let [border, handle, keeps_registers, needs_expansion] =
            self.settings(arguments, fields, 1)?.map(Option::unwrap_or_default);
        open.file.border = border as u8 & 7;
        open.file.file_handle = handle;
        open.file.keeps_registers = keeps_registers != 0;
        open.file.needs_expansion = needs_expansion != 0;
        Ok(())
    }

    fn nex_extension(&mut self, open: &mut OpenNex, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_v1_3(open, "CFG3")?;
        let fields = [
            ("the flag for a checksum", 1),
            ("the flag to keep the bus", 1),
            ("the buffer", 0xFFFF),
            ("the buffer's size", 2048),
        ];
        let values = self.settings(arguments, fields, 1)?;
        if values[2].is_some() && values[3].is_none() {
            return Err(self.expected(arguments, "a comma and the buffer's size"));
        }
        let [checksum, keeps_bus, buffer, size] = values.map(Option::unwrap_or_default);
        let extension = Extension {
            has_checksum: checksum != 0,
            keeps_expansion_bus: keeps_bus != 0,
            command_line: [buffer, size],
        };
        open.file.extension = Some(extension);
        if extension.has_checksum {
            self.trap(arguments.last(), "sjasmplus's checksum is wrong: it covers the header as it was at OPEN");
        }
        Ok(())
    }

    fn nex_bar(&mut self, open: &mut OpenNex, arguments: &mut Arguments<'a>) -> Outcome {
        const LAST_ROWS: u16 = 254;
        let fields = [
            ("the flag to show it", 1),
            ("the colour", 255),
            ("the delay at the start", 255),
            ("the delay for each bank", 255),
            ("the row", 255),
        ];
        let values = self.settings(arguments, fields, 2)?;
        let [shown, colour, frames_before_start, frames_per_bank, _] = values.map(|value| value.unwrap_or(0) as u8);
        let row = values[4].unwrap_or(LAST_ROWS) as u8;
        open.file.bar = Bar { shown: shown.min(1), colour, frames_per_bank, frames_before_start, row };
        Ok(())
    }

    /// A list of values, the first `required` of which must be there. One above its field's limit draws only a warning.
    fn settings<const N: usize>(
        &mut self,
        arguments: &mut Arguments<'a>,
        fields: [(&str, u16); N],
        required: usize,
    ) -> Outcome<[Option<u16>; N]> {
        let mut values = [None; N];
        for (index, (what, most)) in fields.into_iter().enumerate() {
            let has_value = if index == 0 { !arguments.is_empty() } else { arguments.comma() };
            if !has_value {
                return if index < required { Err(self.expected(arguments, what)) } else { Ok(values) };
            }
            let value = self.value(arguments)?;
            if !(0..=most.into()).contains(&value) {
                self.warn_at(
                    arguments.last(),
                    WarningId::Truncated,
                    format!("{what} is {value}; it can be from 0 to {most}"),
                );
            }
            values[index] = Some(value as u16);
        }
        Ok(values)
    }

    fn nex_palette(&mut self, open: &mut OpenNex, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_no_bank(open, "PALETTE")?;
        if open.palette.is_some() || open.file.screen.is_some() {
            return Err(self.error("PALETTE comes once, and before SCREEN"));
        }
        open.palette = Some(if arguments.keyword("none") {
            None
        } else if arguments.keyword("default") {
            Some(nex::default_palette())
        } else if arguments.keyword("mem") {
            Some(self.palette_in_memory(arguments)?)
        } else if arguments.keyword("bmp") || arguments.keyword("png") {
            let picture = self.picture(arguments)?;
            Some(self.reported(nex::palette_of(&picture))?)
        } else {
            return Err(self.expected(arguments, "NONE, DEFAULT, MEM, BMP or PNG"));
        });
        Ok(())
    }

    fn nex_screen(&mut self, open: &mut OpenNex, arguments: &mut Arguments<'a>) -> Outcome {
        use ScreenKind::*;
        if open.file.screen.is_some() {
            return Err(self.error("this file has a SCREEN already"));
        }
        self.need_no_bank(open, "SCREEN")?;
        let kinds = [
            ("l2", Layer2),
            ("l2_320", Layer2Wide),
            ("l2_640", Layer2Fine),
            ("lr", Lores),
            ("scr", Ula),
            ("shc", Hicolour),
            ("shr", Hires),
            ("tile", Tilemap),
        ];
        let mut stores_bank_5 = false;
        let mut screen = match arguments.choice(&kinds) {
            Some(Tilemap) => {
                let mut tilemap_registers = [self.value_in(arguments, 0..=255, "register $6B")? as u8; 4];
                for (value, what) in
                    tilemap_registers[1..].iter_mut().zip(["register $6C", "register $6E", "register $6F"])
                {
                    *value = self.required_value(arguments, 0..=255, what)? as u8;
                }
                stores_bank_5 = self.next_value_in(arguments, 0..=1, "the flag to store bank 5")? != Some(0);
                Screen { tilemap_registers, ..Screen::new(Tilemap, Vec::new()) }
            }
            Some(kind) => self.screen_in_memory(kind, arguments)?,
            None if arguments.keyword("bmp") || arguments.keyword("png") => self.screen_in_file(arguments)?,
            None => return Err(self.expected(arguments, "BMP, PNG, L2, L2_320, L2_640, LR, SCR, SHC, SHR or TILE")),
        };
        if screen.kind.needs_v1_3() {
            self.need_v1_3(open, "this screen")?;
        }
        screen.palette = open.palette.unwrap_or(screen.palette);
        open.file.screen = Some(screen);
        if stores_bank_5 { self.store_bank(open, 5) } else { Ok(()) }
    }

    fn screen_in_memory(&mut self, kind: ScreenKind, arguments: &mut Arguments<'a>) -> Outcome<Screen> {
        if kind.takes_palette() && !arguments.is_empty() {
            let pixels = self.bytes_in_memory(arguments, kind.size())?;
            let palette = arguments.comma().then(|| self.palette_in_memory(arguments)).transpose()?;
            return Ok(Screen { palette, ..Screen::new(kind, pixels) });
        }
        let [ink] = if kind == ScreenKind::Hires { self.settings(arguments, [("the ink", 7)], 0)? } else { [None] };
        let pixels = kind.places().into_iter().flat_map(|place| self.take_pages_for_saving(place)).collect();
        Ok(Screen { colour: (ink.unwrap_or(0) as u8 & 7) << 3, ..Screen::new(kind, pixels) })
    }

    fn screen_in_file(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Screen> {
        let picture = self.picture(arguments)?;
        let fields = [("the flag to save the palette", 1), ("the palette offset", 15)];
        let [saves_palette, offset] = if arguments.comma() { self.settings(arguments, fields, 1)? } else { [None; 2] };
        let mut screen =
            self.reported(ScreenKind::of(&picture).and_then(|kind| Screen::from_picture(&picture, kind)))?;
        screen.palette.take_if(|_| saves_palette == Some(0));
        match offset {
            Some(offset) if screen.kind.needs_v1_3() => screen.colour = offset as u8 & 15,
            Some(_) => drop(self.report(Diagnostic::warning("only a picture 256 lines high takes a palette offset"))),
            None => {}
        }
        Ok(screen)
    }

    fn picture(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Picture> {
        let name = self.file_name(arguments)?;
        let (_, file) = self.read_input(&name)?;
        self.reported(Picture::decode(file))
    }

    fn palette_in_memory(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Palette> {
        Ok(self.bytes_in_memory(arguments, size_of::<Palette>())?.try_into().expect("it has a palette's size"))
    }

    /// `page,offset`
    fn bytes_in_memory(&mut self, arguments: &mut Arguments<'a>, length: usize) -> Outcome<Vec<u8>> {
        let page_size = self.pass.emitter.device().page_size as i32;
        let pages = i32::from(self.pass.emitter.device().page_count);
        let page_start = self.value_in(arguments, 0..=pages - 1, "the page")? * page_size;
        let start = page_start as usize + self.required_value(arguments, 0..=i32::MAX, "the offset")? as usize;
        if start + length > (pages * page_size) as usize {
            return Err(self.error_in_operands(format!("{length} bytes from there run past the Next's last page")));
        }
        Ok(self.take_pages_for_saving(start..start + length))
    }

    fn nex_copper(&mut self, open: &mut OpenNex, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_v1_3(open, "COPPER")?;
        self.need_no_bank(open, "COPPER")?;
        open.file.copper = Some(self.bytes_in_memory(arguments, nex::COPPER_SIZE)?);
        Ok(())
    }

    fn nex_banks(&mut self, open: &mut OpenNex, arguments: &mut Arguments<'a>) -> Outcome {
        loop {
            let bank = self.value_in(arguments, BANKS, "the bank")?;
            self.store_bank(open, bank as u8)?;
            if !arguments.comma() {
                return Ok(());
            }
        }
    }

    /// Stores each bank in a range of the order that is not all zero.
    fn nex_auto(&mut self, open: &mut OpenNex, arguments: &mut Arguments<'a>) -> Outcome {
        let first = match nex::bank_order().nth(open.banks_passed) {
            _ if !arguments.is_empty() => self.value_in(arguments, BANKS, "the first bank")? as u8,
            Some(next) => next,
            None => return Err(self.error("every bank is stored or passed over already")),
        };
        let last = self.next_value_in(arguments, BANKS, "the last bank")?.unwrap_or(*BANKS.end()) as u8;
        let from = self.place_in_order(open, first)?;
        let to = position(last);
        if to < from {
            return Err(self.error_in_operands(format!("bank {last} comes before bank {first} in a NEX file")));
        }
        for bank in nex::bank_order().take(to + 1).skip(from) {
            if nex::bank(self.pass.emitter.memory(), bank).iter().fold(0, |any, byte| any | byte) != 0 {
                self.store_bank(open, bank)?;
            } else {
                self.add_bank_to_image(open, bank);
            }
        }
        open.banks_passed = to + 1;
        Ok(())
    }

    fn store_bank(&mut self, open: &mut OpenNex, bank: u8) -> Outcome {
        open.banks_passed = self.place_in_order(open, bank)? + 1;
        let start = usize::from(bank) * BANK_SIZE;
        open.file.banks.push((bank, self.take_pages_for_saving(start..start + BANK_SIZE)));
        self.add_bank_to_image(open, bank);
        Ok(())
    }

    fn add_bank_to_image(&mut self, open: &OpenNex, bank: u8) {
        if open.file.entry != Address(0) {
            let first_page = 2 * u16::from(bank);
            self.add_to_image(first_page..first_page + 2);
        }
    }

    fn place_in_order(&mut self, open: &OpenNex, bank: u8) -> Outcome<usize> {
        if position(bank) < open.banks_passed {
            return Err(
                self.error(format!("it is too late for bank {bank}: the order is 5, 2, 0, 1, 3, 4, 6, 7 and so on"))
            );
        }
        Ok(position(bank))
    }

    fn need_no_bank(&mut self, open: &OpenNex, what: &str) -> Outcome {
        if open.banks_passed == 0 { Ok(()) } else { Err(self.error(format!("{what} must come before the first bank"))) }
    }

    fn need_v1_3(&mut self, open: &OpenNex, what: &str) -> Outcome {
        if open.is_plain { Err(self.error(format!("{what} needs V1.3, but OPEN asked for V1.2"))) } else { Ok(()) }
    }
}

fn position(bank: u8) -> usize {
    nex::bank_order().position(|other| other == bank).expect("the bank's number was checked")
}
