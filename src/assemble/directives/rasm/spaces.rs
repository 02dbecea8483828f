//! rasm's memory: any number of spaces of 64K, each filled by zones that may not overlap.
//!
//! Invariant: rasm's own files are made from the zones. The device gets only the spaces that the machine starts with:
//! a snapshot's or a cartridge's banks, or else the one space that RUN is in.

use std::ops::Range;

use foldhash::HashMap;

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::emit::emitter::Jump;
use crate::assemble::emit::pages::Guard;
use crate::assemble::{Assembler, Outcome};
use crate::program::{Address, Location, Page};
use crate::source::{Diagnostic, Span};

pub const SPACE_SIZE: usize = 0x10000;
pub const BANK_SIZE: usize = 0x4000;
/// A snapshot has 64K and 4 MB more. `{bank}` numbers the loose spaces from here on.
const BANK_COUNT: u16 = 260;
const LOOSE_LIMIT: u16 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// The first, or one that a bare BANK opens.
    Loose(u16),
    /// 16K of a snapshot or a cartridge.
    Bank(u16),
    /// Four banks of a snapshot.
    Set(u16),
}

impl Default for Space {
    fn default() -> Self {
        Self::Loose(0)
    }
}

/// What the pass before found out at its end, and this one needs from its start.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Forecast {
    /// The source makes a snapshot or a cartridge, so no loose space is in the machine.
    pub has_banks: bool,
    pub main_space: Space,
    /// The value of each SUMMEM, XORMEM and SUM16.
    pub checksums: Vec<u16>,
}

#[derive(Default)]
pub struct Spaces {
    pub(super) current: Space,
    previous: Space,
    loose_count: u16,
    /// `$` and the stored address at which each space was left.
    left_at: HashMap<Space, (i32, i32)>,
    /// The last one is still open, and its range of the stream has no end yet.
    zones: Vec<Zone>,
    limit: Option<i32>,
    /// The addresses at NOCODE and at STRUCT.
    no_code_from: Option<(i32, i32)>,
    struct_from: Option<(i32, i32)>,
    protected: Vec<(Space, Range<i32>, Span)>,
}

/// Bytes at consecutive addresses.
struct Zone {
    space: Space,
    address: i32,
    stream: Range<usize>,
    kind: ZoneKind,
    is_in_device: bool,
    limit: Option<i32>,
    opened_at: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ZoneKind {
    Code,
    /// INCBIN's bytes, in a source for rasm 1.8. Where they overlap data, the data wins, as that is stored last.
    File,
    /// `INCBIN ...,OFF`: other bytes may go over it.
    Replaceable,
    NoCode,
    Struct,
}

impl Zone {
    fn addresses(&self) -> Range<i32> {
        self.address..self.address + self.stream.len() as i32
    }

    fn is_stored(&self) -> bool {
        matches!(self.kind, ZoneKind::Code | ZoneKind::File | ZoneKind::Replaceable) && !self.stream.is_empty()
    }
}

impl Spaces {
    /// What `{bank}` gives for a label that is stored at this address of the present space.
    #[inline]
    pub fn bank_at(&self, address: i32) -> u16 {
        match self.current {
            Space::Loose(number) => BANK_COUNT + number,
            Space::Bank(bank) => bank,
            Space::Set(set) => 4 * set + (address >> 14 & 3) as u16,
        }
    }

    /// Up to the highest bank that has been selected, with bytes or without.
    pub(super) fn bank_count(&self) -> usize {
        let end = |space| match space {
            Space::Loose(_) => 0,
            Space::Bank(bank) => bank + 1,
            Space::Set(set) => 4 * set + 4,
        };
        self.left_at.keys().copied().chain([self.current]).map(end).max().unwrap_or(0).into()
    }

    /// Whether BANKSET has selected this bank.
    pub fn is_in_set(&self, bank: u16) -> bool {
        self.current == Space::Set(bank / 4) || self.left_at.contains_key(&Space::Set(bank / 4))
    }

    /// Each space that holds bytes, with their addresses, in the order in which they last got any.
    pub(super) fn used(&self) -> Vec<(Space, Range<usize>)> {
        let mut used = HashMap::<Space, (usize, Range<usize>)>::default();
        for (index, zone) in self.zones.iter().enumerate().filter(|(_, zone)| zone.is_stored()) {
            let start = (zone.address as usize).min(SPACE_SIZE);
            let end = (zone.addresses().end as usize).min(SPACE_SIZE);
            let (last, range) = used.entry(zone.space).or_insert((index, start..end));
            *last = index;
            *range = range.start.min(start)..range.end.max(end);
        }
        let mut used: Vec<_> = used.into_iter().collect();
        used.sort_unstable_by_key(|(_, (last, _))| *last);
        used.into_iter().map(|(space, (_, range))| (space, range)).collect()
    }

    /// The bytes at these addresses, with zero where there is none.
    pub(super) fn read(&self, space: Space, addresses: Range<usize>, stream: &[u8]) -> Vec<u8> {
        let mut bytes = vec![0; addresses.len()];
        let zones = |of_files| {
            let is_wanted = move |zone: &&Zone| zone.space == space && (zone.kind == ZoneKind::File) == of_files;
            self.zones.iter().filter(is_wanted).filter(|zone| zone.is_stored())
        };
        for zone in zones(true).chain(zones(false)) {
            let first = zone.address as usize;
            let start = first.max(addresses.start);
            let end = (zone.addresses().end as usize).min(addresses.end);
            if start < end {
                bytes[start - addresses.start..end - addresses.start]
                    .copy_from_slice(&stream[zone.stream.clone()][start - first..end - first]);
            }
        }
        bytes
    }

    /// The statement that began the space's first zone with bytes.
    pub(super) fn place_of(&self, space: Space) -> Span {
        self.zones
            .iter()
            .find(|zone| zone.space == space && zone.is_stored())
            .map(|zone| zone.opened_at)
            .unwrap_or_default()
    }
}

impl<'a> Assembler<'a> {
    /// At the start of a pass.
    pub fn begin_spaces(&mut self) {
        self.go_to((0, 0));
    }

    /// `ORG address[,stored address]`, where `$` is the stored address.
    pub(super) fn rasm_org(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        if self.pass.rasm.section.is_some() {
            return self.org_in_section(arguments);
        }
        self.refuse_in_block()?;
        self.pass.emitter.displace(None);
        let address = self.known_value_in(arguments, 0..=0xFFFF, "the address")?;
        let stored =
            if arguments.comma() { self.known_value_in(arguments, 0..=0xFFFF, "the stored address")? } else { address };
        self.go_to((address, stored));
        Ok(())
    }

    /// rasm 1.8 has `ORG address,$` first in a section, for where it runs once it is unpacked.
    fn org_in_section(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let address = self.known_value_in(arguments, 0..=0xFFFF, "the address")?;
        let is_first = self.pass.emitter.undiverted().len() == self.pass.emitter.stream().bytes.len();
        if !(is_first && arguments.comma() && arguments.eat(b'$')) {
            return self.refuse_in_section();
        }
        self.pass.emitter.set_address(address, Jump::Overwriting);
        Ok(())
    }

    /// `ALIGN boundary[,fill]`, for any boundary.
    pub(super) fn rasm_align(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let boundary = self.known_value_in(arguments, 1..=0xFFFF, "the boundary")?;
        let fill = if arguments.comma() { self.byte_value(arguments)? } else { 0 };
        self.emit_gap((-self.pass.emitter.address()).rem_euclid(boundary) as usize, Some(fill))
    }

    /// `CONFINE size` goes on to the next 256 bytes, unless that many still fit in these.
    pub(super) fn confine(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let size = self.known_value_in(arguments, 1..=256, "the size")?;
        let room = 256 - (self.pass.emitter.address() & 0xFF);
        self.emit_gap(if size > room { room as usize } else { 0 }, Some(0))
    }

    pub(super) fn limit(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.refuse_in_section()?;
        let limit = self.known_value(arguments)?;
        if arguments.comma() {
            return Err(self.unsupported("limit ...,extended", None));
        }
        self.pass.spaces.limit = Some(self.check_range(limit, 0..=0x10000, "the limit", arguments.last())?);
        self.begin_zone(ZoneKind::Code);
        Ok(())
    }

    pub(super) fn protect(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let start = self.known_value_in(arguments, 0..=0xFFFF, "the first address")?;
        let end = self.required_value(arguments, start..=0x10000, "the end")?;
        self.pass.spaces.protected.push((self.pass.spaces.current, start..end, self.statement_span()));
        Ok(())
    }

    pub(super) fn no_code(&mut self) -> Outcome {
        self.refuse_in_block()?;
        let here = self.addresses();
        self.pass.spaces.no_code_from.get_or_insert(here);
        self.begin_zone(ZoneKind::Code);
        Ok(())
    }

    /// `CODE SKIP` also goes back to where NOCODE was.
    pub(super) fn code(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.refuse_in_block()?;
        let from = self.pass.spaces.no_code_from.take();
        let skips = arguments.keyword("skip");
        self.go_to(from.filter(|_| skips).unwrap_or(self.addresses()));
        Ok(())
    }

    pub(super) fn begin_struct_zone(&mut self) -> Outcome {
        self.refuse_in_block()?;
        self.pass.spaces.struct_from = Some(self.addresses());
        self.go_to((0, 0));
        Ok(())
    }

    pub(super) fn end_struct_zone(&mut self) {
        let from = self.pass.spaces.struct_from.take().expect("a structure is being defined");
        self.go_to(from);
    }

    pub(super) fn emit_file(&mut self, bytes: &[u8], is_replaceable: bool) -> Outcome {
        if !is_replaceable && (!self.was_for_version_1 || self.pass.rasm.section.is_some()) {
            return self.emit_data(bytes);
        }
        self.refuse_in_section()?;
        self.begin_zone(if is_replaceable { ZoneKind::Replaceable } else { ZoneKind::File });
        let outcome = self.emit_data(bytes);
        self.begin_zone(ZoneKind::Code);
        outcome
    }

    /// `BANK`, `BANK number` or `BANK NEXT`.
    pub(super) fn bank(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let is_next = arguments.keyword("next");
        let bank = match self.pass.spaces.current {
            Space::Bank(bank) if is_next => i32::from(bank) + 1,
            Space::Set(set) if is_next => 4 * i32::from(set) + 4,
            Space::Loose(_) if is_next => self.pass.spaces.bank_count() as i32,
            _ if arguments.is_empty() => return self.open_space(),
            _ => self.known_value(arguments)?,
        };
        let count = if self.pass.rasm.requests.use_banks(false) { BANK_COUNT.into() } else { 32 };
        self.check_range(bank, 0..=count - 1, "the bank", arguments.last())?;
        self.enter_space(Space::Bank(bank as u16))
    }

    pub(super) fn bank_set(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let set = self.known_value_in(arguments, 0..=i32::from(BANK_COUNT) / 4 - 1, "the set of banks")?;
        if !self.pass.rasm.requests.use_banks(true) {
            return Err(self.error("BANKSET is for a snapshot, but this source makes a cartridge"));
        }
        self.enter_space(Space::Set(set as u16))
    }

    pub(super) fn rebank(&mut self) -> Outcome {
        self.enter_space(self.pass.spaces.previous)
    }

    /// WinAPE's `WRITE "file"`, which to rasm 1.8 is a bare BANK.
    pub(super) fn write(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        if arguments.keyword("direct") {
            return Err(self.unsupported("write direct", Some("use BANK or BANKSET")));
        }
        arguments.rest();
        self.pass.rasm.needs_version_1 = true;
        self.warn(crate::source::WarningId::Ignored, "rasm only opens a new 64K here; SAVE writes a file");
        self.open_space()
    }

    fn open_space(&mut self) -> Outcome {
        if self.pass.spaces.loose_count == LOOSE_LIMIT {
            return Err(self.error(format!("a source may open {LOOSE_LIMIT} spaces at most")));
        }
        self.pass.spaces.loose_count += 1;
        self.enter_space(Space::Loose(self.pass.spaces.loose_count))
    }

    fn enter_space(&mut self, space: Space) -> Outcome {
        self.refuse_in_block()?;
        let here = self.addresses();
        let spaces = &mut self.pass.spaces;
        spaces.left_at.insert(spaces.current, here);
        let clashes = match space {
            Space::Bank(bank) => spaces.left_at.contains_key(&Space::Set(bank / 4)),
            Space::Set(set) => (4 * set..4 * set + 4).any(|bank| spaces.left_at.contains_key(&Space::Bank(bank))),
            Space::Loose(_) => false,
        };
        if clashes {
            return Err(self.error("BANK and BANKSET cannot both select the same memory"));
        }
        spaces.previous = std::mem::replace(&mut spaces.current, space);
        spaces.no_code_from = None;
        let addresses = spaces.left_at.get(&space).copied().unwrap_or_default();
        if let Some(pages) = self.pages_of(space) {
            for (slot, page) in pages.into_iter().enumerate() {
                self.pass.emitter.map(slot, page, Some(Guard::None));
            }
        }
        self.go_to(addresses);
        Ok(())
    }

    /// The page in each slot while a bank or a set is assembled. `None` if the device has no such pages.
    pub(super) fn pages_of(&self, space: Space) -> Option<[Page; 4]> {
        let pages = match space {
            Space::Bank(bank) => [bank; 4],
            Space::Set(set) => [0, 1, 2, 3].map(|slot| 4 * set + slot),
            Space::Loose(_) => return None,
        };
        let device = self.pass.emitter.device();
        (device.page_size as usize == BANK_SIZE && pages[3] < device.page_count).then(|| pages.map(Page))
    }

    fn refuse_in_block(&mut self) -> Outcome {
        if self.pass.spaces.struct_from.is_some() {
            return Err(self.error("this cannot be inside a structure"));
        }
        self.refuse_in_section()
    }

    /// `$`, and where the next byte is stored.
    fn addresses(&self) -> (i32, i32) {
        (self.pass.emitter.address(), self.pass.emitter.stored_address())
    }

    fn go_to(&mut self, (address, stored): (i32, i32)) {
        self.pass.emitter.displace(None);
        self.pass.emitter.set_stored_address(stored, Jump::Overwriting);
        if address != stored {
            self.pass.emitter.displace(Some((address, None)));
        }
        self.begin_zone(ZoneKind::Code);
    }

    fn begin_zone(&mut self, kind: ZoneKind) {
        self.close_zone();
        let spaces = &self.pass.spaces;
        let kind = match (spaces.struct_from, spaces.no_code_from) {
            (Some(_), _) => ZoneKind::Struct,
            (_, Some(_)) => ZoneKind::NoCode,
            _ => kind,
        };
        let space = spaces.current;
        let is_in_device = kind != ZoneKind::Struct
            && (self.pages_of(space).is_some() || !self.forecast.has_banks && space == self.forecast.main_space);
        let start = self.pass.emitter.stream().bytes.len();
        let address = self.pass.emitter.stored_address();
        let zone = Zone {
            space,
            address,
            stream: start..start,
            kind,
            is_in_device,
            limit: spaces.limit,
            opened_at: self.statement_span(),
        };
        self.pass.emitter.detach(!is_in_device || kind == ZoneKind::NoCode);
        if self.pass.spaces.zones.last().is_some_and(|last| last.is_in_device != is_in_device) {
            self.mark_image_boundary();
        }
        self.pass.spaces.zones.push(zone);
    }

    /// Lets the open zone reach as far as the bytes so far.
    pub(super) fn close_zone(&mut self) {
        if let Some(zone) = self.pass.spaces.zones.last_mut() {
            zone.stream.end = self.pass.emitter.undiverted().len();
        }
    }

    /// `peek(address)`
    pub fn byte_in_space(&mut self, address: i32) -> u8 {
        self.close_zone();
        let address = address as u16 as usize;
        self.pass.spaces.read(self.pass.spaces.current, address..address + 1, &self.pass.emitter.stream().bytes)[0]
    }

    /// Gives the device the same bytes that the files get where zones overlap.
    fn store_data_last(&mut self) {
        let spaces = &self.pass.spaces;
        let mut stores = Vec::new();
        for zone in spaces.zones.iter().filter(|zone| zone.kind == ZoneKind::Code && zone.is_in_device) {
            let bytes = &self.pass.emitter.stream().bytes[zone.stream.clone()];
            let pages = self.pages_of(zone.space);
            stores.extend(zone.addresses().zip(bytes).map(|(address, &byte)| (pages, Address(address as u16), byte)));
        }
        self.pass.emitter.edit_memory(|memory| {
            for (pages, address, byte) in stores {
                let shown = memory.locate(address);
                let page = pages.map_or(shown.page, |pages| pages[usize::from(address.0) / BANK_SIZE]);
                memory.emit(memory.index(Location { page, address }), &[byte]);
            }
        });
    }

    pub(super) fn end_spaces(&mut self) {
        self.close_zone();
        self.pass.emitter.finish();
        self.pass.evaluation.set_taint(Default::default());
        let faults = self.pass.spaces.faults(self.pass.rasm.needs_version_1);
        if !faults.is_empty() && self.is_for_version_1() {
            self.store_data_last();
        }
        if self.is_reporting() {
            faults.into_iter().for_each(|fault| self.add_diagnostic(fault));
        }
        let outside = self.pass.spaces.zones.iter().filter(|zone| !zone.is_in_device && !zone.stream.is_empty());
        let outside: Vec<_> = outside.map(|zone| zone.stream.clone()).collect();
        self.leave_out_of_image(&outside);
        self.make_rasm_files();
    }
}

impl Spaces {
    /// The zones that overlap another, a protected area or their limit.
    /// rasm 1.8 misses some overlaps, so in a source for it they are only warnings.
    fn faults(&self, allows_overlap: bool) -> Vec<Diagnostic> {
        let mut faults = Vec::new();
        let describe =
            |zone: &Zone| format!("the bytes from ${:04X} to ${:04X}", zone.address, zone.addresses().end - 1);
        let mut zones: Vec<_> =
            self.zones.iter().filter(|zone| zone.kind != ZoneKind::Replaceable && zone.is_stored()).collect();
        zones.sort_by_key(|zone| zone.address);
        let mut furthest = HashMap::<Space, &Zone>::default();
        for zone in zones {
            let addresses = zone.addresses();
            if let Some(limit) = zone.limit.filter(|&limit| addresses.end > limit) {
                faults.push(
                    Diagnostic::error(format!("{} pass the LIMIT, ${limit:04X}", describe(zone))).at(zone.opened_at),
                );
            }
            let is_hit = |(space, area, _): &&(Space, Range<i32>, Span)| {
                *space == zone.space && area.start < addresses.end && addresses.start < area.end
            };
            if let Some((.., span)) = self.protected.iter().find(is_hit) {
                let error = Diagnostic::error(format!("{} reach into a protected area", describe(zone)));
                faults.push(error.at(zone.opened_at).with_related(*span, "it is protected here"));
            }
            let other = furthest.entry(zone.space).or_insert(zone);
            if !std::ptr::eq(*other, zone) && other.addresses().end > zone.address {
                let (earlier, later) =
                    if other.stream.start < zone.stream.start { (*other, zone) } else { (zone, *other) };
                let message = format!("{} overlap {}", describe(later), describe(earlier));
                let error = if allows_overlap { Diagnostic::warning(message) } else { Diagnostic::error(message) };
                faults.push(error.at(later.opened_at).with_related(earlier.opened_at, "those begin here"));
            }
            if addresses.end > other.addresses().end {
                *other = zone;
            }
        }
        faults
    }
}
