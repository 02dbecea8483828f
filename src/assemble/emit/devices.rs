//! Which device is in use, and the messages for code that does not fit in it.

use super::faults::{Fault, Overflow};
use crate::assemble::record::trace::target_for_costs;
use crate::assemble::{Assembler, Options, Outcome, limits};
use crate::format::spectrum::power_on;
use crate::program::{Address, Device, Family, Page, Start};
use crate::source::{Diagnostic, DiagnosticId, Span, WarningId};
use crate::syntax::InstructionSet;

/// What a pass must know before it reaches the directive that says it. It lasts through all passes.
pub struct Devices {
    /// A source's only DEVICE applies from its first line. With none, the target's does.
    global: Option<Choice>,
    /// The site and the statement of that DEVICE.
    global_place: (Span, Span),
    /// A DEVICE may come before its DEFDEVICE.
    defined: Vec<Device>,
    /// A SAVE directive may come before the END that gives its entry.
    end_address: Option<Address>,
}

impl Devices {
    pub fn new(options: &Options) -> Self {
        Self {
            global: device_of_target(options),
            global_place: Default::default(),
            defined: Vec::new(),
            end_address: None,
        }
    }

    /// Tells whether the devices still fit in their limit.
    pub fn define(&mut self, device: Device) -> bool {
        self.defined.push(device);
        let sizes = self.defined.iter().map(|device| device.page_size as usize * usize::from(device.page_count));
        sizes.sum::<usize>() <= limits::TOTAL_SIZE
    }

    pub fn end_address(&self) -> Option<Address> {
        self.end_address
    }

    /// Tells whether that changes it.
    pub fn set_end_address(&mut self, address: Option<Address>) -> bool {
        std::mem::replace(&mut self.end_address, address) != address
    }
}

/// What one pass has said about devices.
#[derive(Default)]
pub struct Layout {
    chosen: Vec<Choice>,
    entry: Option<SavedEntry>,
}

/// How a SAVE directive starts the program.
pub struct SavedEntry {
    pub start: Start,
    pub device: String,
    pub slots: Vec<Page>,
}

impl Layout {
    /// Stands for a DEVICE in the next pass, in a dialect that has no such directive.
    pub fn imply(&mut self, device: Device) {
        self.chosen = vec![(device, None)];
    }

    /// The last SAVE directive that starts the program counts.
    pub fn set_entry(&mut self, entry: SavedEntry) {
        self.entry = Some(entry);
    }

    pub fn entry_mut(&mut self) -> Option<&mut SavedEntry> {
        self.entry.as_mut()
    }

    pub fn take_entry(&mut self) -> Option<SavedEntry> {
        self.entry.take()
    }
}

/// A device, and the RAMTOP given with it.
type Choice = (Device, Option<i32>);

fn device_of_target(options: &Options) -> Option<Choice> {
    options.target.as_ref().map(|target| (target.device(), None)).filter(|choice| !choice.0.is_none())
}

impl<'a> Assembler<'a> {
    pub fn select_global_device(&mut self) {
        if self.options.record.listing_costs {
            let for_device = || self.devices.global.as_ref().map(|(device, _)| target_for_costs(device));
            self.pass.trace.set_cost_target(self.options.target.clone().or_else(for_device));
        }
        if let Some((device, ram_top)) = self.devices.global.clone() {
            self.select_device(device, ram_top);
            self.trace_device(self.devices.global_place);
        }
    }

    pub fn end_layout(&mut self) {
        self.pass.emitter.finish();
        let global = match &self.pass.layout.chosen[..] {
            [] => device_of_target(self.options),
            [only] if !only.0.is_none() => Some(only.clone()),
            _ => None,
        };
        self.pass.mark_unsettled_if(global != self.devices.global);
        self.devices.global = global;
        let mut faults = self.pass.emitter.take_faults();
        if !faults.is_empty() && self.allows_every_overlap() {
            faults.retain(|fault| !matches!(fault, Fault::Overlap { .. }));
        }
        // Only the line map can tell which statements the bytes came from.
        if !faults.is_empty() && self.pass.trace.require_lines() {
            self.pass.ask_for_another();
        }
        if !self.pass.is_tentative() {
            for fault in faults {
                self.report_layout_fault(fault);
            }
        }
    }

    /// The switch is a comment, so that sjasmplus takes the source as it is.
    fn allows_every_overlap(&self) -> bool {
        let Some((_, main)) = self.sources.iter().next() else { return false };
        let mut lines = main.text().split(|byte| b"\r\n".contains(byte));
        let is_switch = |comment: &[u8]| comment.trim_ascii_start().starts_with(b"overlap-ok everywhere");
        lines.any(|line| line.trim_ascii_start().strip_prefix(b";").is_some_and(is_switch))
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
                if let Some(span) = self.pass.trace.span_at(earlier) {
                    error = error.with_related(span, format!("{address} was first emitted here"));
                }
                let help = "if that is meant, add `; overlap-ok` to the ORG line, or the line `; overlap-ok everywhere` to the main file";
                (at, None, error.with_help(help))
            }
            Fault::Overflow { at, kind, excess } => {
                let (is_fatal, limit) = match kind {
                    Overflow::PastTop { is_fatal } => (is_fatal.then_some(true), "past $FFFF".into()),
                    Overflow::PastGuard { slot, is_fatal } => (Some(is_fatal), format!("past the end of slot {slot}")),
                    Overflow::PastLastPage => (Some(true), "past the device's last page".into()),
                    Overflow::IntoUntouchedSlot { page, slot } => {
                        (None, format!("out of page {page} and into slot {slot}, which the source has not paged"))
                    }
                };
                (at, is_fatal, Diagnostic::error(format!("the code runs {} {limit}", bytes(excess))))
            }
        };
        let diagnostic = Diagnostic { span: self.pass.trace.span_at(at), ..diagnostic };
        let warning = |id| Diagnostic { severity: crate::source::Severity::Warning, id, ..diagnostic.clone() };
        match is_fatal {
            Some(false) => self.add_diagnostic(warning(None)),
            None if self.rules.allows_overlap_and_overflow && !self.pass.report.is_on(WarningId::Trap) => {}
            None if self.rules.allows_overlap_and_overflow => {
                self.add_diagnostic(warning(Some(DiagnosticId::Warning(WarningId::Trap))))
            }
            Some(true) | None => self.add_diagnostic(diagnostic),
        }
    }

    pub fn device_named(&self, name: &str) -> Option<Device> {
        Device::named(name)
            .or_else(|| self.devices.defined.iter().find(|device| device.name.eq_ignore_ascii_case(name)).cloned())
    }

    pub fn choose_device(&mut self, device: Device, ram_top: Option<i32>) {
        if ram_top.is_some() && device.family != Family::Spectrum {
            self.warn(WarningId::NoRamTop, format!("{} has no RAMTOP", device.name));
        }
        let is_next = device.family == Family::Next;
        self.pass.layout.chosen.push((device.clone(), ram_top));
        self.select_device(device, ram_top);
        if ram_top.is_some_and(|ram_top| Some(ram_top) != self.pass.emitter.ram_top()) {
            self.warn(WarningId::SecondRamTop, "this device is already set up with another RAMTOP");
        }
        let place = (self.site(), self.statement_span());
        if self.devices.global.is_none() {
            // Unless another DEVICE follows, the next pass will apply this one from the first line.
            if self.pass.count() == 1 && self.pass.trace.is_on() {
                self.pass.mark_tentative();
            }
            self.trace_device(place);
        }
        self.devices.global_place = place;
        if is_next && self.parser.syntax().instructions == InstructionSet::I8080 {
            self.error("the Next has no 8080");
        }
    }

    fn select_device(&mut self, device: Device, ram_top: Option<i32>) {
        let syntax = self.parser.syntax();
        if device.family == Family::Next && syntax.instructions == InstructionSet::Z80 {
            self.set_syntax(crate::syntax::Syntax { instructions: InstructionSet::Z80N, ..syntax });
        }
        if !self.pass.emitter.select(&device.name) {
            let mut memory = self.pass.emitter.blank_memory(device);
            if memory.device().family == Family::Spectrum && ram_top != Some(-1) {
                power_on(&mut memory, ram_top.map(|ram_top| ram_top as u16));
            }
            self.pass.emitter.adopt(memory, ram_top);
        }
    }

    /// Fails unless a device is selected.
    pub fn need_device(&mut self) -> Outcome {
        if self.pass.emitter.has_device() {
            return Ok(());
        }
        let error = Diagnostic::error("this works only after a DEVICE");
        Err(self.report(error.with_help("add a line such as `DEVICE ZXSPECTRUM48`, or give `--target`")))
    }
}
