//! ELF executables for the Z80.
//!
//! Each run of bytes is a section and a segment. Its virtual address is where the CPU sees it, and its physical
//! address is its offset into the device's pages, so banks that share addresses stay apart.

use std::collections::BTreeMap;

use object::read::elf::{ElfFile32, ProgramHeader as _};
use object::write::elf::{FileHeader, ProgramHeader, SectionHeader, Sym, Writer};
use object::{Endianness, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol, elf};

use super::map::{page_bases, page_of};
use super::window::{ALL, store};
use super::{FormatError, Result};
use crate::program::{Address, Device, EntrySource, Family, Memory, Page, Program, Start, Symbol, SymbolKind};

/// Names the device and the page in each slot at the entry, as in `ZXSPECTRUM128 7 5 2 0`.
const DEVICE_SECTION: &str = ".takt80.device";

/// How many times its own size a file may hold.
const MOST_SHARING: usize = 16;

pub(super) fn write(program: &Program) -> Result<Vec<u8>> {
    let fault = |error: object::write::Error| FormatError::Unsupported(format!("cannot build the ELF file: {error}"));
    let memory = &program.memory;
    let page_size = memory.device().page_size;
    let bases = page_bases(program);
    let extents: Vec<_> = memory.extents().collect();
    let addresses: Vec<_> =
        extents.iter().map(|extent| bases[&extent.page] as u64 + u64::from(extent.offset)).collect();
    let names = extents.iter().zip(&addresses).map(|(extent, address)| format!(".bank{}.{address:04x}", extent.page));
    let names: Vec<_> = names.collect();
    let device = memory.slots.iter().fold(memory.device().name.clone(), |text, page| format!("{text} {page}"));

    let mut file = Vec::new();
    let mut writer = Writer::new(Endianness::Little, false, &mut file);
    writer.reserve_file_header();
    writer.reserve_program_headers(extents.len() as u32);
    let mut sections = Vec::new();
    let mut section_at = BTreeMap::new();
    for (extent, name) in extents.iter().zip(&names) {
        section_at.insert((extent.page, extent.offset), (writer.reserve_section_index(), extent.bytes.len() as u32));
        sections.push((writer.add_section_name(name.as_bytes()), writer.reserve(extent.bytes.len() as u64, 1)));
    }
    writer.reserve_section_index();
    let device_section = (writer.add_section_name(DEVICE_SECTION.as_bytes()), writer.reserve(device.len() as u64, 1));

    let section_of = |symbol: &Symbol| {
        let page = page_of(program, symbol);
        let offset = symbol.value as u32 % page_size;
        let (&(_, start), &(section, length)) = section_at.range((page, 0)..=(page, offset)).next_back()?;
        let is_label = matches!(symbol.kind, SymbolKind::Label | SymbolKind::LocalLabel);
        (is_label && offset <= start + length).then_some(section)
    };
    // ELF wants the local symbols first.
    let (local, global): (Vec<_>, Vec<_>) = program.symbols.iter().partition(|s| s.kind == SymbolKind::LocalLabel);
    writer.reserve_null_symbol_index();
    let mut symbols = Vec::new();
    for &symbol in local.iter().chain(&global) {
        let section = section_of(symbol);
        writer.reserve_symbol_index(section);
        symbols.push((symbol, section, writer.add_string(symbol.name.as_bytes())));
    }
    writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    writer.require_strtab();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab().map_err(fault)?;
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab().map_err(fault)?;
    writer.reserve_section_headers();

    let header = FileHeader {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine: elf::EM_Z80,
        e_entry: program.start.entry.0.into(),
        // binutils' numbers for the Z80 and the Z80N.
        e_flags: elf::FileFlags(if memory.device().family == Family::Next { 6 } else { 1 }),
    };
    writer.write_file_header(&header).map_err(fault)?;
    writer.write_align_program_headers();
    for ((extent, &address), &(_, offset)) in extents.iter().zip(&addresses).zip(&sections) {
        writer.write_program_header(&ProgramHeader {
            p_type: elf::PT_LOAD,
            p_flags: elf::PF_R | elf::PF_W | elf::PF_X,
            p_offset: offset,
            p_vaddr: address,
            p_paddr: (u32::from(extent.page.0) * page_size + extent.offset).into(),
            p_filesz: extent.bytes.len() as u64,
            p_memsz: extent.bytes.len() as u64,
            p_align: 1,
        });
    }
    for extent in &extents {
        writer.write(extent.bytes);
    }
    writer.write(device.as_bytes());
    writer.write_null_symbol();
    for (symbol, section, name) in symbols {
        let binding = if symbol.kind == SymbolKind::LocalLabel { elf::STB_LOCAL } else { elf::STB_GLOBAL };
        writer.write_symbol(&Sym {
            section: section.map(|section| section.0),
            st_name: writer.string_offset(Some(name)),
            st_info: elf::SymbolInfo::new(binding, elf::STT_NOTYPE),
            st_other: Default::default(),
            st_shndx: elf::SHN_ABS,
            st_value: (symbol.value as u32).into(),
            st_size: 0,
        });
    }
    writer.write_strtab();
    writer.write_shstrtab();
    writer.write_null_section_header();
    let loaded = elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_EXECINSTR;
    let contents = extents.iter().zip(&addresses).map(|(extent, &address)| (loaded, address, extent.bytes.len()));
    let contents = contents.chain([(Default::default(), 0, device.len())]);
    for ((flags, address, size), (name, offset)) in contents.zip(sections.into_iter().chain([device_section])) {
        writer.write_section_header(&SectionHeader {
            sh_name: writer.section_name_offset(Some(name)),
            sh_type: elf::SHT_PROGBITS,
            sh_flags: flags,
            sh_addr: address,
            sh_offset: offset,
            sh_size: size as u64,
            sh_link: 0,
            sh_info: 0,
            sh_addralign: 1,
            sh_entsize: 0,
        });
    }
    writer.write_symtab_section_header(1 + local.len() as u32);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(file)
}

/// Our own files name their device; any other is loaded into `otherwise`.
pub(super) fn read(file: &[u8], otherwise: Device) -> Result<Program> {
    let linked = Linked::parse(file)?;
    let mut memory = super::switched_on(linked.device.as_ref().map_or(otherwise, |named| named.0.clone()));
    if let Some((_, slots)) = &linked.device {
        memory.slots.clone_from(slots);
    }
    linked.load_into(&mut memory)?;
    let mut program = Program::new(memory, Start::at(linked.entry, EntrySource::Image));
    program.symbols = linked.symbols;
    Ok(program)
}

/// What a linked ELF file holds.
pub struct Linked<'a> {
    pub entry: Address,
    pub sections: Vec<Section<'a>>,
    /// Symbols that are not global have the kind `LocalLabel`.
    pub symbols: Vec<Symbol>,
    /// In our own files: the device and its paging at the entry.
    pub device: Option<(Device, Vec<Page>)>,
}

pub struct Section<'a> {
    /// Where the bytes are stored: a CPU address, or an offset into the pages of a device that the file names.
    pub load_address: usize,
    /// Where they run.
    pub address: usize,
    pub size: usize,
    /// Empty for a section that only sets space aside, such as `.bss`.
    pub bytes: &'a [u8],
}

impl<'a> Linked<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let fault =
            |error: object::Error| FormatError::Malformed(format!("this is not a sound 32-bit ELF file: {error}"));
        let elf = ElfFile32::<Endianness>::parse(file).map_err(fault)?;
        let endian = elf.endian();
        if elf.elf_header().e_machine.get(endian) != elf::EM_Z80 {
            let machine = elf.architecture();
            return Err(FormatError::Unsupported(format!("the ELF file is for {machine:?}, not the Z80")));
        }
        if elf.kind() != ObjectKind::Executable {
            return Err(FormatError::unsupported("the ELF file is not linked; link it first, as with z80-elf-ld"));
        }
        let device = elf.section_by_name(DEVICE_SECTION).map(|section| named_device(section.data().map_err(fault)?));
        let device = device.transpose()?;

        // Names may share their ends, but a file whose parts lie over each other many times would fill any memory.
        let mut bytes_left = MOST_SHARING * file.len();
        let mut count_bytes = |count| {
            let shared = || FormatError::malformed("the ELF file's sections or names lie over each other");
            bytes_left.checked_sub(count).map(|left| bytes_left = left).ok_or_else(shared)
        };
        // By where they end in the file: where they begin, and their physical address.
        let mut segments = BTreeMap::new();
        for segment in elf.segments().filter(|segment| segment.file_range().1 > 0) {
            let (start, size) = segment.file_range();
            segments.entry(start + size).or_insert((start, u64::from(segment.elf_program_header().p_paddr(endian))));
        }

        let mut sections = Vec::new();
        let mut load_addresses = BTreeMap::new();
        for section in elf.sections() {
            let is_loaded = section.elf_section_header().sh_flags.get_u64(endian).contains(elf::SHF_ALLOC);
            if !is_loaded || section.size() == 0 {
                continue;
            }
            let bytes = section.data().map_err(fault)?;
            count_bytes(bytes.len())?;
            let load_address = section.file_range().and_then(|(offset, _)| {
                let (_, &(start, physical)) = segments.range(offset + 1..).next()?;
                Some(physical + offset.checked_sub(start)?)
            });
            let load_address = load_address.unwrap_or(section.address()) as usize;
            load_addresses.insert(section.index().0, load_address);
            sections.push(Section {
                load_address,
                address: section.address() as usize,
                size: section.size() as usize,
                bytes,
            });
        }

        let mut symbols = Vec::new();
        for symbol in elf.symbols() {
            let name = symbol.name().map_err(fault)?;
            count_bytes(name.len())?;
            let is_bookkeeping = matches!(symbol.kind(), object::SymbolKind::File | object::SymbolKind::Section);
            if name.is_empty() || symbol.is_undefined() || is_bookkeeping {
                continue;
            }
            let kind = match symbol.section_index() {
                _ if symbol.is_local() => SymbolKind::LocalLabel,
                Some(_) => SymbolKind::Label,
                None => SymbolKind::Constant,
            };
            let stored_at = symbol.section_index().and_then(|index| load_addresses.get(&index.0));
            let page = device.as_ref().zip(stored_at).and_then(|((device, _), at)| {
                u16::try_from(at / device.page_size as usize).ok().filter(|&page| page < device.page_count).map(Page)
            });
            symbols.push(Symbol { name: name.into(), value: symbol.address() as i32, kind, page, origin: None });
        }
        Ok(Self { entry: Address(elf.entry() as u16), sections, symbols, device })
    }

    fn load_into(&self, memory: &mut Memory) -> Result<()> {
        let size = if self.device.is_some() { memory.bytes().len() } else { ALL.end };
        for &Section { load_address, bytes, .. } in &self.sections {
            if load_address + bytes.len() > size {
                return Err(FormatError::Malformed(format!("the section at ${load_address:X} lies outside memory")));
            }
            match self.device {
                Some(_) => memory.emit(load_address, bytes),
                None => store(memory, load_address, bytes)?,
            }
        }
        Ok(())
    }
}

fn named_device(text: &[u8]) -> Result<(Device, Vec<Page>)> {
    let text = String::from_utf8_lossy(text);
    let parse = || {
        let mut words = text.split(' ');
        let device = Device::named(words.next()?)?;
        let page = |word: &str| word.parse().ok().filter(|&page| page < device.page_count).map(Page);
        let slots: Vec<_> = words.map(page).collect::<Option<_>>()?;
        (slots.len() == device.initial_slots.len()).then_some((device, slots))
    };
    parse().ok_or_else(|| FormatError::Unsupported(format!("the ELF file is for an unknown device, {text:?}")))
}
