//! The directives that say where bytes go: ORG, DISP, DEVICE, paging and END.

use super::arguments::Arguments;
use crate::assemble::diagnostics::report::ValueFault;
use crate::assemble::diagnostics::suggestions::nearest;
use crate::assemble::emit::emitter::Jump;
use crate::assemble::emit::pages::Guard;
use crate::assemble::symbols::table::Taint;
use crate::assemble::{Assembler, Outcome, Stop, limits};
use crate::program::{Address, Device, Family, Page};
use crate::source::{Diagnostic, WarningId};

impl<'a> Assembler<'a> {
    pub fn org(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let address = self.value(arguments)?;
        let address = self.as_address(address, arguments);
        if self.pass.emitter.is_displaced() {
            self.warn(WarningId::DisplacedOrg, "inside DISP, ORG moves the labels but not the bytes");
        } else if self.pass.output_file.has_open_bytes(&self.pass.emitter) && address > self.pass.emitter.address() {
            self.warn(WarningId::FileOrg, "the output file gets no padding for the addresses that this skips");
        }
        self.move_to(address, self.jump());
        if arguments.comma() {
            self.page(arguments)?;
            let device = self.pass.emitter.device();
            if !self.pass.emitter.is_displaced()
                && device.slot_of(Address(address as u16)) != self.pass.emitter.selected_slot()
            {
                self.warn(
                    WarningId::OrgPage,
                    format!("this pages slot {}, but the address lies outside it", self.pass.emitter.selected_slot()),
                );
            }
        }
        Ok(())
    }

    /// Whether the address that was evaluated last is fixed, or was worked out from a label or `$`.
    fn jump(&self) -> Jump {
        if self.pass.evaluation.taint().has(Taint::POSITION) { Jump::Relative } else { Jump::Fixed }
    }

    pub fn move_to(&mut self, address: i32, jump: Jump) {
        let jump = if self.comment_has("overlap-ok") { Jump::Overwriting } else { jump };
        if !self.pass.emitter.is_displaced() {
            self.stop_all_sizes();
        }
        self.pass.emitter.set_address(address, jump);
    }

    fn as_address(&mut self, value: i32, arguments: &Arguments) -> i32 {
        if self.pass.emitter.has_long_addresses() {
            return self.check_range(value, -(1 << 29)..=1 << 29, "the address", arguments.last()).unwrap_or(0);
        }
        if !crate::syntax::Width::Word.holds(value) {
            self.truncated(value, false, crate::syntax::Width::Word, arguments.last());
        }
        value & 0xFFFF
    }

    pub fn disp(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let address = self.value(arguments)?;
        let address = self.as_address(address, arguments);
        if self.pass.emitter.is_displaced() {
            let warning = Diagnostic::warning("DISP inside another DISP is ignored");
            return Err(self.report(warning.with_help("ORG changes the address inside a DISP block")));
        }
        let page = arguments.comma().then(|| self.page_number(arguments)).transpose()?;
        if let Some(page) = page.filter(|page| page.0 as i16 != self.pass.emitter.page_at(address)) {
            self.warn(WarningId::DispPage, format!("page {page} is not the one mapped at this address"));
        }
        self.pass.emitter.displace(Some((address, page)));
        Ok(())
    }

    pub fn end_disp(&mut self) -> Outcome {
        if !self.pass.emitter.is_displaced() {
            return Err(self.error("ENT without a DISP"));
        }
        if self.pass.relocation.began_displaced() {
            return Err(self.error("the RELOCATE_START inside this DISP has no RELOCATE_END yet"));
        }
        self.pass.emitter.displace(None);
        Ok(())
    }

    pub fn device(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let name = String::from_utf8_lossy(self.name(arguments, "the name of a device")?);
        let extent = arguments.last();
        let Some(device) = self.device_named(&name) else {
            let names = Device::built_in_names().collect::<Vec<_>>();
            let help = match nearest(&name, names.iter().copied()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the devices are {}", names.join(", ")),
            };
            return Err(
                self.report_at(extent, Diagnostic::error(format!("there is no device `{name}`")).with_help(help))
            );
        };
        let ram_top = self.next_value(arguments)?;
        if let Some(ram_top) = ram_top.filter(|&ram_top| ram_top != -1) {
            self.check_range(ram_top, 0x5D00..=0xFFFF, "RAMTOP", arguments.last())?;
        }
        self.choose_device(device, ram_top);
        Ok(())
    }

    pub fn define_device(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let name = String::from_utf8_lossy(self.name(arguments, "the name of the device")?).into_owned();
        let extent = arguments.last();
        let page_size = self.required_value(arguments, 0x100..=0x10000, "the size of a slot")? as u32;
        let page_count = self.required_value(arguments, 1..=1024, "the number of pages")? as u16;
        let mut initial_slots = Vec::new();
        for _ in 0..0x10000u32.div_ceil(page_size) {
            let following = initial_slots.last().map_or(0, |page: &Page| (page.0 + 1).min(page_count - 1));
            let given = self.next_value_in(arguments, 0..=i32::from(page_count) - 1, "the page")?;
            initial_slots.push(Page(given.map_or(following, |page| page as u16)));
        }
        self.finish_forgivingly(arguments)?;
        // The same definition may come again, as it does in each pass.
        let device = Device { name, family: Family::Bare, page_size, page_count, initial_slots };
        match self.device_named(&device.name) {
            Some(known) if known != device => {
                Err(self.error_at(extent, "there is already another device of this name"))
            }
            Some(_) => Ok(()),
            None => {
                if !self.devices.define(device) {
                    let message = format!("the defined devices need more than {} MiB", limits::TOTAL_SIZE >> 20);
                    return Err(self.fatal_error(Diagnostic::error(message)));
                }
                self.pass.mark_unsettled_if(true);
                Ok(())
            }
        }
    }

    pub fn slot(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let slot = self.slot_number(arguments)?;
        self.pass.emitter.select_slot(slot);
        Ok(())
    }

    /// Fails unless a device is selected, in some dialects with only a warning.
    fn need_paging(&mut self) -> Outcome {
        if self.rules.ignores_paging_without_device && !self.pass.emitter.has_device() {
            return Err(self.report(Diagnostic::warning("without a DEVICE there is no paging, so this does nothing")));
        }
        self.need_device()
    }

    pub fn page(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_paging()?;
        let page = self.page_number(arguments)?;
        self.pass.emitter.map(self.pass.emitter.selected_slot(), page, None);
        Ok(())
    }

    pub fn mmu(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let first = self.slot_number(arguments)?;
        let guard = arguments.choice(&[("e", Guard::Error), ("w", Guard::Warning), ("n", Guard::NextPage)]);
        let last = if guard.is_none() && arguments.peek().is_some_and(|next| next != b',') {
            self.slot_number(arguments)?
        } else {
            first
        };
        if last < first {
            return Err(
                self.error_at(arguments.last(), format!("the last slot, {last}, comes before the first, {first}"))
            );
        }
        let last_page = i32::from(self.pass.emitter.device().page_count) - 1 - (last - first) as i32;
        let page = self.required_value(arguments, 0..=last_page, "the page")? as u16;
        for (slot, page) in (first..=last).zip(page..) {
            self.pass.emitter.map(slot, Page(page), guard.or(Some(Guard::None)));
        }
        match self.next_value(arguments)? {
            Some(address) => {
                let address = self.as_address(address, arguments);
                if self.pass.emitter.is_displaced() {
                    self.warn(WarningId::DisplacedOrg, "inside DISP, this address moves the labels but not the bytes");
                }
                self.move_to(address, self.jump());
            }
            None if self.pass.emitter.address() > 0xFFFF => {
                self.pass.emitter.set_address(self.pass.emitter.address() & 0xFFFF, Jump::Fixed)
            }
            None => {}
        }
        Ok(())
    }

    /// A slot's number, or its first address.
    fn slot_number(&mut self, arguments: &mut Arguments<'a>) -> Outcome<usize> {
        self.need_paging()?;
        let value = self.value(arguments)?;
        let device = self.pass.emitter.device();
        let size = device.page_size as i32;
        let count = device.initial_slots.len() as i32;
        let slot = if value >= count && value % size == 0 { value / size } else { value };
        if !(0..count).contains(&slot) {
            let message = format!(
                "{} has the slots 0 to {}, one every ${size:X} bytes; {value} is none of them",
                device.name,
                count - 1
            );
            return Err(self.report_value(ValueFault::OutOfRange, arguments.last(), Diagnostic::error(message)));
        }
        Ok(slot as usize)
    }

    fn page_number(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Page> {
        self.need_device()?;
        let last = i32::from(self.pass.emitter.device().page_count) - 1;
        Ok(Page(self.value_in(arguments, 0..=last, "the page")? as u16))
    }

    pub fn end(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        if !arguments.is_empty() {
            let address =
                self.value_in(arguments, 0..=0xFFFF, "the start address").ok().map(|address| Address(address as u16));
            // A SAVE directive further up may have asked for it.
            self.pass.mark_unsettled_if(self.devices.set_end_address(address));
        }
        let _reported = self.finish(arguments);
        Err(Stop::Pass)
    }
}
