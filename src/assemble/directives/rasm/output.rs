//! The files that a rasm source asks for. All are made when it has ended, so a SAVE sees later bytes too.

use std::ops::Range;
use std::path::{Path, PathBuf};

use super::spaces::{BANK_SIZE, Forecast, SPACE_SIZE, Space};
use crate::assemble::directives::arguments::Arguments;
use crate::assemble::emit::devices::SavedEntry;
use crate::assemble::record::products::{Container, ContainerKind};
use crate::assemble::{Assembler, Outcome};
use crate::format::cpc::amsdos::{BINARY, File};
use crate::format::cpc::cpr;
use crate::format::cpc::dsk::{self, Disc};
use crate::format::rasm::{self, snapshot::Snapshot};
use crate::format::spectrum::hobeta;
use crate::format::{self, FormatError};
use crate::program::{Address, Device, EntrySource, Start};
use crate::source::{Diagnostic, Span};
use crate::syntax::RasmDirective;

/// What the source has asked for so far.
#[derive(Default)]
pub struct Requests {
    container: Option<ContainerKind>,
    container_name: Option<(PathBuf, Span)>,
    snapshot: Snapshot,
    has_amsdos_header: bool,
    /// RUN's address, and the space that it stands in.
    entry: Option<(u16, Space)>,
    saves: Vec<Save>,
    last_disc: Option<PathBuf>,
    checksums: Vec<Checksum>,
}

impl Requests {
    /// For BANK with a number, or BANKSET. Tells whether the banks are a snapshot's.
    pub fn use_banks(&mut self, wants_snapshot: bool) -> bool {
        let default = if wants_snapshot { ContainerKind::Snapshot } else { ContainerKind::Cartridge };
        *self.container.get_or_insert(default) == ContainerKind::Snapshot
    }
}

struct Save {
    name: String,
    space: Space,
    addresses: Range<usize>,
    entry: u16,
    medium: Medium,
    /// The file itself, or the disc or tape that it goes on.
    path: PathBuf,
    span: Span,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Medium {
    Plain,
    Amsdos,
    Hobeta,
    Disc,
    Tape,
}

struct Checksum {
    directive: RasmDirective,
    space: Space,
    addresses: Range<usize>,
    stored_at: Range<usize>,
}

impl<'a> Assembler<'a> {
    /// `RUN address[,RAM configuration]`
    pub(super) fn run_address(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let entry = self.value_in(arguments, 0..=0xFFFF, "the entry")? as u16;
        self.pass.rasm.requests.entry = Some((entry, self.pass.spaces.current));
        if let Some(paging) = self.next_value_in(arguments, 0..=0xFF, "the RAM configuration")? {
            self.pass.rasm.requests.snapshot.set(b"ga_ramcfg", None, paging);
        }
        Ok(())
    }

    /// `SAVE 'name',address,size[,AMSDOS | ,HOBETA | ,DSK[,'disc'] | ,TAPE,'tape']`
    pub(super) fn rasm_save(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let name = self.file_name(arguments)?.text;
        let start = self.required_value(arguments, 0..=0xFFFF, "the address")?;
        let size = self.required_value(arguments, 1..=0x10000 - start, "the size")?;
        let media =
            [("amsdos", Medium::Amsdos), ("hobeta", Medium::Hobeta), ("dsk", Medium::Disc), ("tape", Medium::Tape)];
        let medium = if arguments.comma() { arguments.choice(&media) } else { Some(Medium::Plain) };
        let medium = medium.ok_or_else(|| self.expected(arguments, "AMSDOS, HOBETA, DSK or TAPE"))?;
        let path = match medium {
            Medium::Disc | Medium::Tape if arguments.comma() => self.output_path(arguments)?,
            Medium::Disc if let Some(disc) = &self.pass.rasm.requests.last_disc => disc.clone(),
            Medium::Disc | Medium::Tape => {
                return Err(self.expected(arguments, "a comma and the name of the disc or tape"));
            }
            _ => self.path_to_write(&name),
        };
        if medium == Medium::Disc {
            let is_side_a = !arguments.comma() || arguments.keyword("a") || arguments.keyword("0");
            if !is_side_a
                || name.contains(':')
                || path.to_string_lossy().rsplit('.').next().is_some_and(|end| end.contains(':'))
            {
                return Err(self.unsupported("second sides and user numbers of a disc", None));
            }
            self.pass.rasm.requests.last_disc = Some(path.clone());
        }
        let requests = &self.pass.rasm.requests;
        let entry = requests.entry.map_or(start as u16, |entry| entry.0);
        let addresses = start as usize..(start + size) as usize;
        let save =
            Save { name, space: self.pass.spaces.current, addresses, entry, medium, path, span: self.statement_span() };
        self.pass.rasm.requests.saves.push(save);
        Ok(())
    }

    /// AMSDOS, BUILDSNA, BUILDCPR and BUILDTAPE. The last three may name their file.
    pub(super) fn choose_product(&mut self, directive: RasmDirective, arguments: &mut Arguments<'a>) -> Outcome {
        let kind = match directive {
            RasmDirective::BuildSna => ContainerKind::Snapshot,
            RasmDirective::BuildCpr => ContainerKind::Cartridge,
            RasmDirective::BuildTape => ContainerKind::Tape,
            _ => {
                self.pass.rasm.requests.has_amsdos_header = true;
                return Ok(());
            }
        };
        if self.pass.rasm.requests.container.replace(kind).is_some_and(|chosen| chosen != kind) {
            let error = Diagnostic::error("a source makes only one of a snapshot, a cartridge and a tape");
            return Err(
                self.report(error.with_help("a BANK with a number makes a cartridge, unless BUILDSNA comes before it"))
            );
        }
        while !arguments.is_empty() {
            if matches!(arguments.peek(), Some(b'"' | b'\'')) {
                self.pass.rasm.requests.container_name = Some((self.output_path(arguments)?, self.statement_span()));
            } else if kind == ContainerKind::Snapshot && arguments.keyword("v2") {
                self.pass.rasm.requests.snapshot.is_version_2 = true;
            } else {
                let words = self.pass.stack.current().node.head_extent().of(self.pass.stack.current().node.text);
                let what = [words, b" ", arguments.take_while(|byte| byte != b',').unwrap_or_default()].concat();
                return Err(self.unsupported(&String::from_utf8_lossy(&what), None));
            }
            arguments.comma();
        }
        Ok(())
    }

    /// `SNASET field,value` or `SNASET table,index,value`
    pub(super) fn sna_set(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let field = self.name(arguments, "the name of a register")?;
        let first = self.required_value(arguments, -0x8000..=0xFFFF, "the value")?;
        let second = self.next_value_in(arguments, -0x80..=0xFF, "the value")?;
        if self.pass.rasm.requests.snapshot.set(field, second.map(|_| first), second.unwrap_or(first)) {
            return Ok(());
        }
        Err(self.error_in_operands(
            "a snapshot has no such register; GA_PAL, CRTC_REG and PSG_REG take an index and a value",
        ))
    }

    pub(super) fn set_snapshot_field(&mut self, field: &[u8], arguments: &mut Arguments<'a>) -> Outcome {
        let value = self.value_in(arguments, 0..=6, "the model")?;
        self.pass.rasm.requests.snapshot.set(field, None, value);
        Ok(())
    }

    /// `BREAKPOINT [address]`. The forms with words, which only ACE knows, are passed over.
    pub(super) fn breakpoint(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let words = ["mem", "io", "exec", "rw", "read", "write", "readwrite", "stop", "stopper", "watch", "watcher"];
        if arguments.ahead().contains(&b'=') || words.iter().any(|word| arguments.keyword(word)) {
            arguments.rest();
            return Ok(());
        }
        let address = if arguments.is_empty() { self.pass.emitter.address() } else { self.value(arguments)? };
        self.pass.exports.add_breakpoint(address as u16, self.pass.spaces.bank_at(self.pass.emitter.stored_address()));
        Ok(())
    }

    /// `SUMMEM start,end`, XORMEM or SUM16. The value is the one that the pass before found at its end.
    pub(super) fn checksum(&mut self, directive: RasmDirective, arguments: &mut Arguments<'a>) -> Outcome {
        self.refuse_in_section()?;
        let start = self.value_in(arguments, 0..=0xFFFF, "the first address").unwrap_or(0);
        let end = self.required_value(arguments, start..=0x10000, "the end").unwrap_or(start);
        let size = if directive == RasmDirective::Sum16 { 2 } else { 1 };
        let at = self.pass.emitter.stored_address() as usize;
        let checksums = &mut self.pass.rasm.requests.checksums;
        let value = self.forecast.checksums.get(checksums.len()).copied().unwrap_or(0);
        let addresses = start as usize..end as usize;
        checksums.push(Checksum { directive, space: self.pass.spaces.current, addresses, stored_at: at..at + size });
        self.emit_data(&value.to_le_bytes()[..size])
    }

    /// Each counts itself, and those after it, as 0.
    fn checksums(&self, checksums: &[Checksum]) -> Vec<u16> {
        let value = |(index, checksum): (usize, &Checksum)| {
            let later = checksums[index..].iter().filter(|later| later.space == checksum.space);
            let bytes = checksum.addresses.clone().zip(self.bytes_in(checksum.space, checksum.addresses.clone()));
            let bytes = bytes
                .filter(|(at, _)| !later.clone().any(|later| later.stored_at.contains(at)))
                .map(|(_, byte)| u16::from(byte));
            bytes.fold(
                0,
                if checksum.directive == RasmDirective::Xor { std::ops::BitXor::bitxor } else { u16::wrapping_add },
            )
        };
        checksums.iter().enumerate().map(value).collect()
    }

    fn bytes_in(&self, space: Space, addresses: Range<usize>) -> Vec<u8> {
        self.pass.spaces.read(space, addresses, &self.pass.emitter.stream().bytes)
    }

    pub(super) fn make_rasm_files(&mut self) {
        let mut requests = std::mem::take(&mut self.pass.rasm.requests);
        let used = self.pass.spaces.used();
        let has_banks = used.iter().any(|(space, _)| !matches!(space, Space::Loose(_)));
        let run_space = requests.entry.map(|entry| entry.1).filter(|&space| used.iter().any(|used| used.0 == space));
        let main_space = run_space.or(used.last().map(|used| used.0)).unwrap_or_default();
        let forecast = Forecast { has_banks, main_space, checksums: self.checksums(&requests.checksums) };
        self.pass.mark_unsettled_if(forecast != self.forecast);
        self.forecast = forecast;
        self.imply_device(&requests, has_banks);
        if !self.is_saving() {
            return;
        }
        let entry = requests.entry.map(|entry| entry.0);
        let (address, binary) = used
            .last()
            .map_or((0, Vec::new()), |(space, range)| (range.start as u16, self.bytes_in(*space, range.clone())));
        let mut start = entry.map(|entry| {
            (Start::at(Address(entry), EntrySource::Directive("RUN")), self.pass.emitter.device().initial_slots.clone())
        });
        let bytes = match requests.container {
            Some(ContainerKind::Tape) => {
                let file = File { kind: BINARY, address, entry: entry.unwrap_or(address), bytes: &binary };
                Some(rasm::add_to_tape(Vec::new(), b"TAPE.BIN", &file))
            }
            Some(kind) if has_banks => self.banked_file(kind, &used, &mut requests).inspect(|file| {
                let path = Path::new("program").with_extension(kind.extension());
                if let Ok(program) = format::read_image(file, &path, None) {
                    let chosen_by =
                        EntrySource::Directive(if kind == ContainerKind::Snapshot { "BUILDSNA" } else { "BUILDCPR" });
                    start = Some((Start { chosen_by, ..program.start }, program.memory.slots));
                }
            }),
            Some(kind) => {
                let message = format!("no bank holds a byte, so no .{} file is made", kind.extension());
                self.report(Diagnostic::warning(message).with_help("BANK with a number, or BANKSET, selects one"));
                None
            }
            None => None,
        };
        if let Some((start, slots)) =
            start.filter(|(_, slots)| slots.len() == self.pass.emitter.device().initial_slots.len())
        {
            self.pass.layout.set_entry(SavedEntry { start, device: self.pass.emitter.device().name.clone(), slots });
        }
        self.save_files(&requests.saves);
        let products = &mut self.pass.exports.products;
        products.address = address;
        products.binary = binary;
        products.entry = entry;
        products.has_amsdos_header = requests.has_amsdos_header;
        products.has_own_files = requests.container.is_some() || !requests.saves.is_empty();
        let path = requests.container_name.map(|name| name.0);
        products.container = requests.container.zip(bytes).map(|(kind, bytes)| Container { kind, path, bytes });
    }

    /// Banks need a CPC's pages. A file for a CPC needs only some machine, so a chosen target stays.
    fn imply_device(&mut self, requests: &Requests, has_banks: bool) {
        let is_for_cpc = requests.has_amsdos_header
            || requests.container.is_some()
            || requests.saves.iter().any(|save| matches!(save.medium, Medium::Amsdos | Medium::Disc | Medium::Tape));
        let name = match requests.container {
            Some(ContainerKind::Cartridge) if has_banks => "AMSTRADCPCPLUS",
            _ if has_banks || is_for_cpc && self.options.target.is_none() => "AMSTRADCPC6128",
            _ => return,
        };
        self.pass.layout.imply(Device::named(name).expect("the CPCs are built in"));
    }

    /// The snapshot or the cartridge.
    fn banked_file(
        &mut self,
        kind: ContainerKind,
        used: &[(Space, Range<usize>)],
        requests: &mut Requests,
    ) -> Option<Vec<u8>> {
        // A cartridge also has the banks that were selected and left empty.
        let mut memory =
            vec![0; if kind == ContainerKind::Cartridge { self.pass.spaces.bank_count() * BANK_SIZE } else { 0 }];
        for (space, range) in used {
            let (offset, addresses) = match *space {
                Space::Loose(_) => continue,
                Space::Set(set) => (usize::from(set) * SPACE_SIZE, 0..SPACE_SIZE),
                Space::Bank(bank) => (usize::from(bank) * BANK_SIZE, range.start..range.start + BANK_SIZE),
            };
            let bytes = self.bytes_in(*space, addresses.clone());
            let span = self.pass.spaces.place_of(*space);
            if range.end > addresses.end {
                let message = format!(
                    "this bank reaches from ${:04X} to ${:04X}, which is more than 16K",
                    range.start,
                    range.end - 1
                );
                self.report(Diagnostic::error(message).at(span));
            } else if !addresses.start.is_multiple_of(BANK_SIZE) {
                let message = format!(
                    "this bank's first byte is at ${:04X}, and rasm stores it at the start of the 16K",
                    range.start
                );
                self.report(Diagnostic::warning(message).at(span).with_help("to keep the gap, fill it with DS"));
                if self.pages_of(*space).is_some() {
                    self.pass.emitter.edit_memory(|memory| memory.emit(offset, &bytes));
                }
            }
            memory.resize(memory.len().max(offset + bytes.len()), 0);
            memory[offset..][..bytes.len()].copy_from_slice(&bytes);
        }
        if kind == ContainerKind::Cartridge {
            return Some(cpr::encode(&memory));
        }
        if let Some((entry, _)) = requests.entry {
            requests.snapshot.set(b"z80_pc", None, entry.into());
        }
        requests.snapshot.is_version_2 |= self.options.snapshot_version_2;
        requests.snapshot.write(memory).map_err(|error| self.error(error.to_string())).ok()
    }

    fn save_files(&mut self, saves: &[Save]) {
        for (index, save) in saves.iter().enumerate() {
            if self.check_saved_size().is_err() {
                return;
            }
            let is_first = || !saves[..index].iter().any(|earlier| earlier.path == save.path);
            let bytes = self.bytes_in(save.space, save.addresses.clone());
            let file = File { kind: BINARY, address: save.addresses.start as u16, entry: save.entry, bytes: &bytes };
            let name = save.name.rsplit('/').next().unwrap_or_default().as_bytes();
            let contents = match save.medium {
                Medium::Plain => Ok(bytes),
                Medium::Amsdos => Ok(rasm::with_amsdos_header(name, &file)),
                Medium::Hobeta => Ok(hobeta::write(name, file.address, &bytes)),
                Medium::Tape if is_first() => Ok(rasm::add_to_tape(Vec::new(), name, &file)),
                Medium::Tape | Medium::Disc => {
                    let Ok(old) = self.reopen(save.path.clone()) else { continue };
                    let old = old.take();
                    if save.medium == Medium::Tape {
                        Ok(rasm::add_to_tape(old, name, &file))
                    } else {
                        self.on_disc(old, name, &file)
                    }
                }
            };
            match contents {
                Ok(contents) => drop(self.stage(save.path.clone(), contents)),
                Err(error) => drop(self.report(Diagnostic::error(error.to_string()).at(save.span))),
            }
        }
    }

    fn on_disc(&self, image: Vec<u8>, name: &[u8], file: &File) -> Result<Vec<u8>, FormatError> {
        let mut disc = if image.is_empty() { Disc::formatted(dsk::Container::Extended) } else { Disc::open(image)? };
        let short_name = rasm::amsdos_name(name);
        if self.options.keeps_files_on_discs && disc.names().contains(&short_name) {
            return Err(FormatError::Unsupported(format!(
                "the disc already has {short_name}; `-eo` lets SAVE replace it"
            )));
        }
        disc.write(short_name, &rasm::with_amsdos_header(name, file))?;
        Ok(disc.into_bytes())
    }
}
