//! The directives that say where bytes go: ORG, DISP, DEVICE and paging.

use super::arguments::Arguments;
use super::emitter::{Emitter, Fault, Guard, Jump, Spill};
use super::symbols::Taint;
use super::{Assembler, Options, Outcome, Stop};
use crate::format::spectrum::power_on;
use crate::program::{Address, Device, Family, Memory, Page, Start};
use crate::source::{Diagnostic, Span};
use crate::syntax::InstructionSet;

pub struct Layout {
    /// A source's only DEVICE applies from its first line. With none, the target's does.
    global: Option<Choice>,
    /// Its site and its statement.
    global_place: (Span, Span),
    chosen: Vec<Choice>,
    /// Kept from pass to pass, as a DEVICE may come before its DEFDEVICE.
    defined: Vec<Device>,
    /// From the last SAVE directive that starts the program: how, on which device, with what paging.
    pub entry: Option<(Start, String, Vec<Page>)>,
    pub end_address: Option<Address>,
}

/// A device, and the RAMTOP given with it.
type Choice = (Device, Option<i32>);

impl Layout {
    pub fn new(options: &Options) -> Self {
        Self {
            global: stand_in(options),
            global_place: Default::default(),
            chosen: Vec::new(),
            defined: Vec::new(),
            entry: None,
            end_address: None,
        }
    }
}

fn stand_in(options: &Options) -> Option<Choice> {
    options.target.as_ref().map(|target| (target.device(), None)).filter(|choice| !choice.0.is_none())
}

impl<'a> Assembler<'a> {
    pub(super) fn begin_layout(&mut self) {
        let mut bytes = std::mem::take(&mut self.emitter.stream.bytes);
        bytes.clear();
        self.emitter = Emitter::new(self.options);
        self.emitter.stream.bytes = bytes;
        (self.layout.chosen, self.layout.entry) = Default::default();
        if let Some((device, ram_top)) = self.layout.global.clone() {
            self.select_device(device, ram_top);
            self.trace_device(self.layout.global_place);
        }
    }

    pub(super) fn end_layout(&mut self) {
        self.emitter.finish();
        let global = match &self.layout.chosen[..] {
            [] => stand_in(self.options),
            [only] if !only.0.is_none() => Some(only.clone()),
            _ => None,
        };
        self.pass.is_unsettled |= std::mem::replace(&mut self.layout.global, global) != self.layout.global;
        // Only the line map can tell which statements the bytes came from.
        if !self.emitter.faults.is_empty()
            && !std::mem::replace(&mut self.trace.needs_lines, true)
            && !self.trace.records_lines
        {
            self.pass.wants_another = true;
        }
        if !self.pass.is_tentative {
            std::mem::take(&mut self.emitter.faults).into_iter().for_each(|fault| self.report_layout_fault(fault));
        }
    }

    fn report_layout_fault(&mut self, fault: Fault) {
        let bytes = |count: usize| if count == 1 { "1 byte".into() } else { format!("{count} bytes") };
        // `None` for what sjasmplus lets pass and the default dialect refuses.
        let (at, is_fatal, diagnostic) = match fault {
            Fault::Overlap { at, earlier, address, count } => {
                let mut error = Diagnostic::error(format!(
                    "this overwrites {} of code that is not saved yet, from {address} on",
                    bytes(count)
                ));
                if let Some(span) = self.trace.span_at(earlier) {
                    error = error.with_related(span, format!("{address} was first emitted here"));
                }
                (at, None, error.with_help("if that is meant, add the comment `; overlap-ok` to the ORG line"))
            }
            Fault::Spill { at, kind, excess } => {
                let (is_fatal, limit) = match kind {
                    Spill::PastTop { is_fatal } => (is_fatal.then_some(true), "past $FFFF".into()),
                    Spill::PastGuard { slot, is_fatal } => (Some(is_fatal), format!("past the end of slot {slot}")),
                    Spill::PastLastPage => (Some(true), "past the device's last page".into()),
                    Spill::IntoUntouchedSlot { page, slot } => {
                        (None, format!("out of page {page} and into slot {slot}, which the source has not paged"))
                    }
                };
                (at, is_fatal, Diagnostic::error(format!("the code runs {} {limit}", bytes(excess))))
            }
        };
        let diagnostic = Diagnostic { span: self.trace.span_at(at), ..diagnostic };
        let warning = |id| Diagnostic { severity: crate::source::Severity::Warning, id, ..diagnostic.clone() };
        match is_fatal {
            Some(false) => self.report_as_it_is(warning(None)),
            None if self.is_sjasmplus() && !self.report.switches.is_on("trap") => {}
            None if self.is_sjasmplus() => self.report_as_it_is(warning(Some("trap"))),
            Some(true) | None => self.report_as_it_is(diagnostic),
        }
    }

    pub(super) fn org(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let address = self.value(arguments)?;
        let address = self.as_address(address, arguments);
        if self.emitter.is_displaced() {
            self.warn("displacedorg", "inside DISP, ORG moves the labels but not the bytes");
        } else if self.outputs.has_open_bytes(&self.emitter) && address > self.emitter.address() {
            self.warn("fileorg", "the output file gets no padding for the addresses that this skips");
        }
        self.move_to(address, self.jump());
        if arguments.comma() {
            self.page(arguments)?;
            let device = self.emitter.device();
            if !self.emitter.is_displaced() && device.slot_of(Address(address as u16)) != self.emitter.machine().slot {
                self.warn(
                    "orgpage",
                    format!("this pages slot {}, but the address lies outside it", self.emitter.machine().slot),
                );
            }
        }
        Ok(())
    }

    /// How the address that was evaluated last is meant.
    fn jump(&self) -> Jump {
        if self.evaluation.taint.has(Taint::POSITION) { Jump::Relative } else { Jump::Fixed }
    }

    pub(super) fn move_to(&mut self, address: i32, jump: Jump) {
        let jump = if self.comment_has("overlap-ok") { Jump::Overwriting } else { jump };
        if !self.emitter.is_displaced() {
            self.stop_all_sizes();
        }
        self.emitter.set_address(address, jump);
    }

    fn as_address(&mut self, value: i32, arguments: &Arguments) -> i32 {
        if self.emitter.has_long_addresses() {
            return self.check_range(value, -(1 << 29)..=1 << 29, "the address", arguments.last()).unwrap_or(0);
        }
        if !crate::syntax::Width::Word.holds(value) {
            self.truncated(value, false, crate::syntax::Width::Word, arguments.last());
        }
        value & 0xFFFF
    }

    pub(super) fn disp(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let address = self.value(arguments)?;
        let address = self.as_address(address, arguments);
        if self.emitter.is_displaced() {
            let warning = Diagnostic::warning("DISP inside another DISP is ignored");
            return Err(self.report(warning.with_help("ORG changes the address inside a DISP block")));
        }
        let page = arguments.comma().then(|| self.page_number(arguments)).transpose()?;
        if let Some(page) = page.filter(|page| page.0 as i16 != self.emitter.page_at(address)) {
            self.warn("dispmempage", format!("page {page} is not the one mapped at this address"));
        }
        self.emitter.displace(Some((address, page)));
        Ok(())
    }

    pub(super) fn end_disp(&mut self) -> Outcome {
        if !self.emitter.is_displaced() {
            return Err(self.error("ENT without a DISP"));
        }
        if self.relocation.began_displaced() {
            return Err(self.error("the RELOCATE_START inside this DISP has no RELOCATE_END yet"));
        }
        self.emitter.displace(None);
        Ok(())
    }

    pub(super) fn device(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let name = String::from_utf8_lossy(self.name(arguments, "the name of a device")?);
        let extent = arguments.last();
        let Some(device) = self.device_named(&name) else {
            let names = Device::built_in_names().collect::<Vec<_>>();
            let help = match super::report::nearest(&name, names.iter().copied()) {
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

    pub(super) fn device_named(&self, name: &str) -> Option<Device> {
        Device::named(name)
            .or_else(|| self.layout.defined.iter().find(|device| device.name.eq_ignore_ascii_case(name)).cloned())
    }

    pub(super) fn choose_device(&mut self, device: Device, ram_top: Option<i32>) {
        if ram_top.is_some() && device.family != Family::Spectrum {
            self.warn("noramtop", format!("{} has no RAMTOP", device.name));
        }
        let is_next = device.family == Family::Next;
        self.layout.chosen.push((device.clone(), ram_top));
        self.select_device(device, ram_top);
        if ram_top.is_some_and(|ram_top| Some(ram_top) != self.emitter.machine().ram_top) {
            self.warn("devramtop", "this device is already set up with another RAMTOP");
        }
        let place = (self.site(), self.statement_span());
        if self.layout.global.is_none() {
            self.trace_device(place);
        }
        self.layout.global_place = place;
        if is_next && self.parser.syntax().instructions == InstructionSet::I8080 {
            self.error("the Next has no 8080");
        }
    }

    fn select_device(&mut self, device: Device, ram_top: Option<i32>) {
        let syntax = self.parser.syntax();
        if device.family == Family::Next && syntax.instructions == InstructionSet::Z80 {
            self.set_syntax(crate::syntax::Syntax { instructions: InstructionSet::Z80N, ..syntax });
        }
        if !self.emitter.select(&device.name) {
            let mut memory = Memory::new(device);
            if memory.device().family == Family::Spectrum && ram_top != Some(-1) {
                power_on(&mut memory, ram_top.map(|ram_top| ram_top as u16));
            }
            self.emitter.adopt(memory);
            self.emitter.page_machine(|machine| machine.ram_top = ram_top);
        }
    }

    pub(super) fn define_device(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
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
        // The same definition may come again, as it does in each pass.
        let device = Device { name, family: Family::Bare, page_size, page_count, initial_slots };
        match self.device_named(&device.name) {
            Some(known) if known != device => {
                Err(self.error_at(extent, "there is already another device of this name"))
            }
            Some(_) => Ok(()),
            None => {
                self.layout.defined.push(device);
                self.pass.is_unsettled = true;
                Ok(())
            }
        }
    }

    /// Fails unless a device is selected.
    pub(super) fn need_device(&mut self) -> Outcome {
        if self.emitter.has_device() {
            return Ok(());
        }
        let error = Diagnostic::error("this works only after a DEVICE");
        Err(self.report(error.with_help("add a line such as `DEVICE ZXSPECTRUM48`, or give `--target`")))
    }

    pub(super) fn slot(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let slot = self.slot_number(arguments)?;
        self.emitter.page_machine(|machine| machine.slot = slot);
        Ok(())
    }

    /// Likewise, but sjasmplus only warns of paging without a device.
    fn need_paging(&mut self) -> Outcome {
        if self.is_sjasmplus() && !self.emitter.has_device() {
            return Err(self.report(Diagnostic::warning("without a DEVICE there is no paging, so this does nothing")));
        }
        self.need_device()
    }

    pub(super) fn page(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_paging()?;
        let page = self.page_number(arguments)?;
        self.emitter.page_machine(|machine| {
            machine.memory.slots[machine.slot] = page;
            if machine.guards[machine.slot] == Guard::Untouched {
                machine.guards[machine.slot] = Guard::None;
            }
        });
        Ok(())
    }

    pub(super) fn mmu(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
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
        let last_page = i32::from(self.emitter.device().page_count) - 1 - (last - first) as i32;
        let page = self.required_value(arguments, 0..=last_page, "the page")? as u16;
        self.emitter.page_machine(|machine| {
            for (slot, page) in (first..=last).zip(page..) {
                (machine.memory.slots[slot], machine.guards[slot]) = (Page(page), guard.unwrap_or(Guard::None));
            }
        });
        match self.next_value(arguments)? {
            Some(address) => {
                let address = self.as_address(address, arguments);
                if self.emitter.is_displaced() {
                    self.warn("displacedorg", "inside DISP, this address moves the labels but not the bytes");
                }
                self.move_to(address, self.jump());
            }
            None if self.emitter.address() > 0xFFFF => {
                self.emitter.set_address(self.emitter.address() & 0xFFFF, Jump::Fixed)
            }
            None => {}
        }
        Ok(())
    }

    /// A slot's number, or its first address.
    fn slot_number(&mut self, arguments: &mut Arguments<'a>) -> Outcome<usize> {
        self.need_paging()?;
        let (value, device) = (self.value(arguments)?, self.emitter.device());
        let (size, count) = (device.page_size as i32, device.initial_slots.len() as i32);
        let slot = if value >= count && value % size == 0 { value / size } else { value };
        if !(0..count).contains(&slot) {
            let message = format!(
                "{} has the slots 0 to {}, one every ${size:X} bytes; {value} is none of them",
                device.name,
                count - 1
            );
            return Err(self.error_at(arguments.last(), message));
        }
        Ok(slot as usize)
    }

    fn page_number(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Page> {
        self.need_device()?;
        let last = i32::from(self.emitter.device().page_count) - 1;
        Ok(Page(self.value_in(arguments, 0..=last, "the page")? as u16))
    }

    pub(super) fn end(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        if !arguments.is_empty() {
            let address =
                self.value_in(arguments, 0..=0xFFFF, "the start address").ok().map(|address| Address(address as u16));
            // A SAVE directive further up may have asked for it.
            self.pass.is_unsettled |= std::mem::replace(&mut self.layout.end_address, address) != address;
        }
        let _reported = self.finish(arguments);
        Err(Stop::Pass)
    }
}
