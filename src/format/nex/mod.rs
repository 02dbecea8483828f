//! NEX, the ZX Spectrum Next's format: a header, a loading screen, a copper list, whole 16K banks, then any other data.
//!
//! Invariant: a file is V1.2, which the stock loader takes, unless something in it needs V1.3.

mod screen;

pub use screen::{Palette, Screen, ScreenKind};
pub(crate) use screen::{default_palette, palette_of};

use super::fields::{Reader, padded, put, put_word, word};
use super::window::{ALL, BANK_SIZE, Window, blank, stack_top};
use super::{FormatError, ImageOptions, Result};
use crate::program::{Address, EntrySource, Memory, Page, Program, Start};

pub const BANK_COUNT: u8 = 112;
/// The first bank that a Next with 1 MB lacks.
pub const FIRST_EXPANSION_BANK: u8 = 48;
pub const COPPER_SIZE: usize = 2048;

/// As on a Spectrum. Unlike the top of memory, it is seldom paged away.
const USUAL_STACK: Address = Address(0x5D58);

/// How much of the program's stack the loaders use before they start it.
const LOADER_STACK: usize = 10;

/// BC at the entry, if the loader has closed the file.
pub const NO_HANDLE: u16 = 0x00FF;

/// A NEX file that its loader leaves open, for the program to read on.
#[derive(Clone, Debug)]
pub struct OpenFile {
    pub bytes: Vec<u8>,
    pub position: usize,
    /// Where the handle is stored. `None` if it is passed in BC.
    pub handle_at: Option<Address>,
}

const HEADER_SIZE: usize = 512;

// Fields of the header.
const RAM_NEEDED: usize = 8;
const BANKS_STORED: usize = 9;
const SCREEN_FLAGS: usize = 10;
const BORDER: usize = 11;
const SP: usize = 12;
const PC: usize = 14;
const BANK_FLAGS: usize = 18;
const BAR: usize = 130;
const KEEP_REGISTERS: usize = 134;
const CORE: usize = 135;
const SCREEN_COLOUR: usize = 138;
const ENTRY_BANK: usize = 139;
const FILE_HANDLE: usize = 140;
// Fields that only V1.3 has.
const KEEP_EXPANSION_BUS: usize = 142;
const HAS_CHECKSUM: usize = 143;
const FIRST_BANK_OFFSET: usize = 144;
const COMMAND_LINE: usize = 148;
const EXTENDED_SCREEN: usize = 152;
const HAS_COPPER: usize = 153;
const TILEMAP_REGISTERS: usize = 154;
const BAR_ROW: usize = 158;
const CHECKSUM: usize = 508;

#[derive(Clone, Debug)]
pub struct Nex {
    /// An entry of 0 loads the file without starting it.
    pub entry: Address,
    pub stack: Address,
    pub entry_bank: u8,
    pub core: [u8; 3],
    pub border: u8,
    /// 0 closes the file, a number under $4000 passes its handle in C, and any other is where to store that.
    pub file_handle: u16,
    pub keeps_registers: bool,
    pub needs_expansion: bool,
    pub bar: Bar,
    pub screen: Option<Screen>,
    pub copper: Option<Vec<u8>>,
    /// Makes the file V1.3 even if nothing else does.
    pub extension: Option<Extension>,
    /// In the order of [`bank_order`].
    pub banks: Vec<(u8, Vec<u8>)>,
    pub appended: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Bar {
    pub shown: u8,
    pub colour: u8,
    pub frames_per_bank: u8,
    pub frames_before_start: u8,
    pub row: u8,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Extension {
    pub has_checksum: bool,
    pub keeps_expansion_bus: bool,
    /// The address and size of a buffer for the command line.
    pub command_line: [u16; 2],
}

impl Nex {
    pub fn new(entry: Address, stack: Address, entry_bank: u8) -> Self {
        Self {
            entry,
            stack,
            entry_bank,
            core: [2, 0, 28],
            border: 0,
            file_handle: 0,
            keeps_registers: false,
            needs_expansion: false,
            bar: Bar::default(),
            screen: None,
            copper: None,
            extension: None,
            banks: Vec::new(),
            appended: Vec::new(),
        }
    }

    pub fn has_checksum(&self) -> bool {
        self.extension.is_some_and(|extension| extension.has_checksum)
    }

    /// With sjasmplus's wrong checksum, which covers the header as it was when the file was opened.
    pub fn encode_with_stale_checksum(&self) -> Vec<u8> {
        let mut file = self.encode();
        let header = Self::new(self.entry, self.stack, self.entry_bank).encode();
        set_checksum(&mut file, &header[..CHECKSUM]);
        file
    }

    pub fn encode(&self) -> Vec<u8> {
        let needs_extension =
            self.copper.is_some() || self.screen.as_ref().is_some_and(|screen| screen.kind.needs_v1_3());
        let extension = self.extension.or(needs_extension.then(Extension::default));
        let mut file = padded::<HEADER_SIZE>(if extension.is_some() { b"NextV1.3" } else { b"NextV1.2" }, 0).to_vec();
        file[RAM_NEEDED] = self.needs_expansion.into();
        file[BANKS_STORED] = self.banks.len() as u8;
        file[BORDER] = self.border;
        put_word(&mut file, SP, self.stack.0);
        put_word(&mut file, PC, self.entry.0);
        put(&mut file, BAR, &[self.bar.shown, self.bar.colour, self.bar.frames_per_bank, self.bar.frames_before_start]);
        file[KEEP_REGISTERS] = self.keeps_registers.into();
        put(&mut file, CORE, &self.core);
        file[ENTRY_BANK] = self.entry_bank;
        put_word(&mut file, FILE_HANDLE, self.file_handle);
        if let Some(screen) = &self.screen {
            screen.add_to(&mut file);
        }
        file.extend(self.copper.iter().flatten());
        let first_bank_offset = file.len() as u32;
        for (bank, bytes) in &self.banks {
            file[BANK_FLAGS + usize::from(*bank)] = 1;
            file.extend(bytes);
        }
        file.extend(&self.appended);
        let Some(extension) = extension else { return file };
        file[KEEP_EXPANSION_BUS] = extension.keeps_expansion_bus.into();
        file[HAS_CHECKSUM] = extension.has_checksum.into();
        put(&mut file, FIRST_BANK_OFFSET, &first_bank_offset.to_le_bytes());
        put(&mut file, COMMAND_LINE, extension.command_line.map(u16::to_le_bytes).as_flattened());
        file[HAS_COPPER] = self.copper.is_some().into();
        file[BAR_ROW] = self.bar.row;
        if extension.has_checksum {
            let header = file[..CHECKSUM].to_vec();
            set_checksum(&mut file, &header);
        }
        file
    }
}

fn set_checksum(file: &mut [u8], header: &[u8]) {
    const CRC_32C: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISCSI);
    let sum = CRC_32C.checksum(&[&file[HEADER_SIZE..], header].concat());
    put(file, CHECKSUM, &sum.to_le_bytes());
}

/// The order in which banks are stored.
pub fn bank_order() -> impl Iterator<Item = u8> + Clone {
    [5, 2, 0, 1, 3, 4].into_iter().chain(6..BANK_COUNT)
}

pub fn bank(memory: &Memory, bank: u8) -> &[u8] {
    &memory.bytes()[usize::from(bank) * BANK_SIZE..][..BANK_SIZE]
}

/// The pages that the loaders map before they start a program. The first two slots hold ROM, whatever this says.
pub fn entry_slots(memory: &Memory, entry_bank: u8) -> Vec<Page> {
    [&memory.device().initial_slots[..6], &pages(entry_bank)].concat()
}

fn pages(bank: u8) -> [Page; 2] {
    [0, 1].map(|half| Page(2 * u16::from(bank) + half))
}

pub(super) fn write(program: &Program, options: &ImageOptions) -> Result<Vec<u8>> {
    let memory = &program.memory;
    let entry = program.start.entry;
    let slot = memory.device().slot_of(entry);
    let entry_bank = (memory.slots[slot.max(6)].0 / 2) as u8;
    let slots = entry_slots(memory, entry_bank);
    if usize::from(entry.0) < BANK_SIZE {
        return Err(FormatError::unbootable(entry.0.into(), "is the entry, but is ROM when a NEX file starts"));
    }
    if memory.slots[slot] != slots[slot] {
        let page = memory.slots[slot];
        let mapped = slots[slot];
        let rule = format!("is the entry, in page {page}, but a NEX file starts with page {mapped} there");
        return Err(FormatError::unbootable(entry.0.into(), rule));
    }
    let mut window = Window::new(memory, &slots);
    window.require_code_at(entry)?;
    let screen = options.screen.as_ref().map(|file| Screen::from_options(file, options)).transpose()?;
    if screen.is_none() && options.palette.is_some() {
        return Err(FormatError::unsupported("a NEX file holds a palette only with a loading screen; add --screen"));
    }
    let stores_bank_5 = screen.as_ref().map(|screen| screen.show_in(&mut window)).transpose()?.unwrap_or(false);

    let mut nex = Nex::new(entry, entry_stack(program, &window)?, entry_bank);
    let is_stored = |&bank: &u8| pages(bank).iter().any(|&page| memory.is_used(page)) || (bank == 5 && stores_bank_5);
    let bytes = |number| if number == 5 { &window.bytes[BANK_SIZE..][..BANK_SIZE] } else { bank(memory, number) };
    nex.banks = bank_order().filter(is_stored).map(|bank| (bank, bytes(bank).to_vec())).collect();
    nex.needs_expansion =
        nex.banks.iter().map(|bank| bank.0).chain([entry_bank]).any(|bank| bank >= FIRST_EXPANSION_BANK);
    nex.core = options.core.unwrap_or(nex.core);
    nex.screen = screen;
    nex.copper = options.copper.as_deref().map(copper_list).transpose()?;
    nex.appended = options.attached.iter().flat_map(|file| &file.bytes).copied().collect();
    // The program reads its appended data through the handle.
    nex.file_handle = (!options.attached.is_empty()).into();
    Ok(nex.encode())
}

/// The loaders push onto the program's stack, so the usual one will not do if the program has bytes there.
pub(super) fn entry_stack(program: &Program, window: &Window) -> Result<Address> {
    let usual = window.has_roomy_stack(stack_top(USUAL_STACK)).then_some(USUAL_STACK);
    let gap = || window.stack_room(&[0x8000..0xC000, 0x5B00..0x8000, BANK_SIZE..ALL.end], LOADER_STACK);
    program.start.stack.or(usual).or_else(|| gap().map(|top| Address(top as u16))).ok_or_else(|| {
        FormatError::Full(format!(
            "$4000-$FFFF is full at the entry, but the loader needs {LOADER_STACK} bytes of stack"
        ))
    })
}

/// What is wrong with a stack that the source chose, if anything.
pub fn stack_fault(memory: &Memory, slots: &[Page], stack: Address) -> Option<String> {
    let top = stack_top(stack);
    if top < BANK_SIZE + LOADER_STACK {
        return Some(format!(
            "the loader needs {LOADER_STACK} bytes of RAM under the stack, but {stack} is too near the ROM"
        ));
    }
    let has_data = Window::new(memory, slots).bytes[top - LOADER_STACK..top].iter().any(|&byte| byte != 0);
    has_data.then(|| {
        format!("the loader overwrites up to {LOADER_STACK} bytes under {stack}, and the program has data there")
    })
}

/// The loader fills all of the copper's memory; what is left over waits for a line that never comes.
fn copper_list(list: &[u8]) -> Result<Vec<u8>> {
    if list.len() > COPPER_SIZE || !list.len().is_multiple_of(2) {
        let length = list.len();
        return Err(FormatError::Unsupported(format!(
            "a copper list is up to 1024 words, but this one has {length} bytes"
        )));
    }
    Ok(padded::<COPPER_SIZE>(list, 0xFF).to_vec())
}

/// Also gives the file itself, if the program asks to be left it.
pub(super) fn read(file: &[u8]) -> Result<(Program, Option<OpenFile>)> {
    if !file.starts_with(b"NextV1.") {
        return Err(FormatError::malformed("this is not a NEX file: it does not begin with `NextV1.`"));
    }
    let mut reader = Reader::new(file);
    let header = reader.take(HEADER_SIZE, "the NEX header")?;
    let is_extended = match header[7] {
        b'0'..=b'2' => false,
        b'3' => true,
        _ => return Err(FormatError::unsupported("the NEX file is of a version after V1.3")),
    };
    let entry = Address(word(header, PC));
    let entry_bank = header[ENTRY_BANK];
    if entry_bank >= BANK_COUNT {
        return Err(FormatError::Malformed(format!(
            "the NEX file's entry bank is {entry_bank}, but the last bank is 111"
        )));
    }
    if entry == Address(0) {
        return Err(FormatError::unsupported("the NEX file only loads data: its entry is 0"));
    }
    let mut memory = blank("ZXSPECTRUMNEXT");
    let mut port_writes = vec![(0xFE, header[BORDER] & 7)];
    for screen in screen::read(&mut reader, header, is_extended)? {
        screen.preset(&mut memory);
        port_writes.extend(screen.port_writes());
    }
    if is_extended && header[HAS_COPPER] != 0 {
        const SELECT: u16 = 0x243B;
        const DATA: u16 = 0x253B;
        port_writes.push((SELECT, 0x63));
        port_writes.extend(reader.take(COPPER_SIZE, "the copper list")?.iter().map(|&byte| (DATA, byte)));
        // The loader starts it from its beginning, to run round and round.
        port_writes.extend([(SELECT, 0x62), (DATA, 0x40)]);
    }
    for bank in bank_order().map(usize::from).filter(|bank| header[BANK_FLAGS + bank] != 0) {
        memory.emit(bank * BANK_SIZE, reader.take(BANK_SIZE, "a bank")?);
    }
    memory.slots = entry_slots(&memory, entry_bank);
    let start = Start::at(entry, EntrySource::Image);
    let handle_at = word(header, FILE_HANDLE);
    let open = (handle_at != 0).then(|| OpenFile {
        bytes: file.into(),
        position: reader.offset(),
        handle_at: Some(Address(handle_at)).filter(|address| usize::from(address.0) >= BANK_SIZE),
    });
    Ok((Program::new(memory, Start { stack: Some(Address(word(header, SP))), port_writes, ..start }), open))
}
