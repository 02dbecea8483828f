//! SAVESNA, SAVETAP and SAVE3DOS.

use std::path::PathBuf;

use super::{ADDRESSES, TOP, start_of};
use crate::assemble::directives::arguments::Arguments;
use crate::assemble::{Assembler, Outcome};
use crate::format::ImageOptions;
use crate::format::spectrum::tap::{self, Block, Kind};
use crate::format::spectrum::{plus3dos, sna};
use crate::program::{Address, Family, Page};
use crate::source::WarningId;
use crate::syntax::Width;

const DEVICES: &str = "ZXSPECTRUM48 or ZXSPECTRUM128";

impl<'a> Assembler<'a> {
    pub(super) fn save_sna(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_family(Family::Spectrum, DEVICES)?;
        let path = self.output_path(arguments)?;
        let entry = self.entry_argument(arguments)?;
        if !self.is_saving() {
            return Ok(());
        }
        let flat = self.pass.emitter.memory().flattened().filter(|_| {
            self.trap(
                arguments.last(),
                "sjasmplus saves a 48K's pages 1 to 3, and not those that the source has mapped",
            );
            !self.rules.sna_ignores_paging
        });
        let memory = flat.as_ref().unwrap_or(self.pass.emitter.memory());
        let size = memory.bytes().len();
        let mut saved = sna::save(memory, entry);
        if saved.loses_bytes_of(memory) {
            self.trap(arguments.last(), "sjasmplus stores the snapshot's PC over the program's bytes at $4000");
            if !self.rules.sna_overwrites_memory {
                let harmless = sna::save_harmlessly(flat.as_ref().unwrap_or(self.pass.emitter.memory()), entry);
                saved = self.reported(harmless)?;
            }
        }
        if saved.spoils_screen {
            let message = "BASIC's stack is overwritten, so the snapshot keeps PC in $4000 and $4001";
            self.warn(WarningId::Sna48, format!("{message}; `-o` finds free bytes for it"));
        }
        if size > sna::MOST_MEMORY {
            self.warn(WarningId::Sna128, "a snapshot holds only the first 128K");
        }
        if self.rules.sna_overwrites_memory && self.pass.emitter.device().page_count == 4 {
            // sjasmplus pushes PC in the device's own memory, which shows in whatever is saved later.
            let pushed_at = usize::from(saved.stack.0) - 2;
            self.pass.emitter.edit_memory(|memory| memory.preset(pushed_at, &entry.0.to_le_bytes()));
        }
        self.pass.emitter.mark_saved(0..sna::MOST_MEMORY);
        self.stage(path, saved.file);
        self.declare_spectrum_entry("SAVESNA", entry, saved.stack);
        Ok(())
    }

    pub(super) fn save_tap(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_device()?;
        let path = self.output_path(arguments)?;
        let kinds = [
            ("basic", Some(Kind::Program)),
            ("code", Some(Kind::Code)),
            ("numbers", Some(Kind::Numbers)),
            ("chars", Some(Kind::Characters)),
            ("headless", None),
        ];
        // Without a comma after it, such a word is a label that gives the entry.
        let mut ahead = *arguments;
        let kind = ahead.comma().then(|| ahead.choice(&kinds)).flatten().filter(|_| ahead.peek() == Some(b','));
        let Some(kind) = kind else { return self.save_whole_tape(path, arguments) };
        *arguments = ahead;
        let Some(kind) = kind else {
            let area = self.tape_area(arguments)?;
            let flag = self.next_value_in(arguments, 0..=255, "the flag")?.map_or(tap::DATA_FLAG, |flag| flag as u8);
            return self.append_area(path, area, |tape, bytes| tape.extend(tap::encode(&[Block::new(flag, bytes)])));
        };
        arguments.comma();
        let name = self.text(arguments, "the name on the tape")?;
        let area = self.tape_area(arguments)?;
        let mut parameter = |range, what, default| {
            Ok(self.next_value_in(arguments, range, what)?.map_or(default, |value| value as u16))
        };
        let parameters = match kind {
            Kind::Program => [
                parameter(0..=0x3FFF, "the line to start at", tap::UNUSED)?,
                parameter(ADDRESSES, "the length without variables", area.length as u16)?,
            ],
            Kind::Code => [
                parameter(ADDRESSES, "the address to load at", area.start.0)?,
                parameter(ADDRESSES, "the header's last word", tap::UNUSED)?,
            ],
            Kind::Numbers | Kind::Characters => {
                let letter = parameter(0..=255, "the array's letter", b'A'.into())? as u8;
                let name = self.reported(kind.array_name(letter))?;
                [u16::from_le_bytes([0, name]), tap::UNUSED]
            }
        };
        self.append_area(path, area, |tape, bytes| {
            tape.extend(tap::encode(&Block::file(kind, &name, parameters, bytes)))
        })
    }

    fn tape_area(&mut self, arguments: &mut Arguments<'a>) -> Outcome<super::Area> {
        let area = self.area_up_to_top(arguments, TOP - 1)?;
        self.check_range(area.length as i32, 1..=tap::LONGEST_PAYLOAD as i32, "the length", arguments.last())?;
        Ok(area)
    }

    fn save_whole_tape(&mut self, path: PathBuf, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_family(Family::Spectrum, DEVICES)?;
        let entry = self.entry_argument(arguments)?;
        if self.is_saving() {
            let memory = self.pass.emitter.memory();
            let saved =
                tap::save(memory.flattened().as_ref().unwrap_or(memory), entry, &ImageOptions::tape_name(&path));
            let (tape, stack) = self.reported(saved)?;
            self.pass.emitter.mark_saved(0..sna::MOST_MEMORY);
            self.stage(path, tape);
            self.declare_spectrum_entry("SAVETAP", entry, stack);
        }
        Ok(())
    }

    /// A real 128K can page only its last slot, so the other slots get their initial pages.
    fn declare_spectrum_entry(&mut self, directive: &'static str, entry: Address, stack: Address) {
        let memory = self.pass.emitter.memory();
        let mut slots = memory.slots.clone();
        if !memory.device().has_fixed_slots() {
            slots = [&memory.device().initial_slots[..3], &[Page(slots[3].0 % 8)]].concat();
        }
        self.declare_entry(start_of(directive, entry, stack), slots);
    }

    pub(super) fn save_3dos(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_device()?;
        let path = self.output_path(arguments)?;
        let area = self.area(arguments, TOP)?;
        let kind = self.next_value_in(arguments, 0..=3, "the type")?.map_or(Kind::Code as u8, |kind| kind as u8);
        let usual = match kind {
            _ if kind == Kind::Program as u8 => tap::UNUSED,
            _ if kind == Kind::Code as u8 => area.start.0,
            _ => u16::MAX,
        };
        let first = self.next_field(arguments, Width::Word)?.unwrap_or(usual);
        let second = self.next_field(arguments, Width::Word)?.unwrap_or(area.length as u16);
        self.save_area(path, area, |bytes| plus3dos::write(kind, [first, second], &bytes));
        Ok(())
    }
}
