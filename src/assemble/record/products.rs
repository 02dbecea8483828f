//! What rasm and pasmo make of a source, beside the files that it saves by name.

use std::path::PathBuf;

use foldhash::HashSet;

use crate::assemble::Assembler;
use crate::assemble::emit::stream::Stream;
use crate::assemble::symbols::table::Kind;
use crate::format::debug::exports::{Export, ExportKind};
use crate::syntax::{Name, Product, Scoping};

#[derive(Clone, Debug, Default)]
pub struct Products {
    /// Memory from the lowest address that got a byte to the highest, with zeros in its gaps.
    pub binary: Vec<u8>,
    pub address: u16,
    /// As given with RUN or END.
    pub entry: Option<u16>,
    /// AMSDOS: the binary gets a header.
    pub has_amsdos_header: bool,
    /// The source saves files or makes a container, so rasm does not write the binary.
    pub has_own_files: bool,
    pub container: Option<Container>,
    /// In order of definition. Empty unless symbols are recorded, or a snapshot is made.
    pub symbols: Vec<Export>,
    /// Each address, with its bank.
    pub breakpoints: Vec<(u16, u16)>,
}

/// What BUILDSNA, BUILDCPR or BUILDTAPE makes.
#[derive(Clone, Debug)]
pub struct Container {
    pub kind: ContainerKind,
    /// If the source names it.
    pub path: Option<PathBuf>,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContainerKind {
    Snapshot,
    Cartridge,
    Tape,
}

impl ContainerKind {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Snapshot => "sna",
            Self::Cartridge => "cpr",
            Self::Tape => "cdt",
        }
    }
}

/// What one pass has said about its products.
#[derive(Default)]
pub struct Exports {
    pub products: Products,
    /// NOEXPORT is in force.
    pub is_off: bool,
    hidden: HashSet<Name>,
    public: HashSet<Name>,
}

impl Exports {
    pub fn set_hidden(&mut self, name: Name, is_hidden: bool) {
        if is_hidden {
            self.hidden.insert(name)
        } else {
            self.hidden.remove(&name)
        };
    }

    pub fn make_public(&mut self, name: Name) {
        self.public.insert(name);
    }

    pub fn add_breakpoint(&mut self, address: u16, bank: u16) {
        self.products.breakpoints.push((address, bank));
    }
}

impl Stream {
    /// Memory from the lowest address to the highest, and that lowest address. A later byte replaces an earlier.
    pub fn image(&self) -> (u16, Vec<u8>) {
        let mut memory = vec![0; 0x10000];
        let mut lowest = 0xFFFF;
        let mut end = 0;
        for (address, mut bytes) in self.runs(0) {
            let mut at = usize::from(address as u16);
            while let Some(part) = bytes.split_off(..bytes.len().min(0x10000 - at)).filter(|part| !part.is_empty()) {
                memory[at..][..part.len()].copy_from_slice(part);
                lowest = lowest.min(at);
                end = end.max(at + part.len());
                at = 0;
            }
        }
        (lowest.min(end) as u16, memory[lowest.min(end)..end].to_vec())
    }
}

impl Assembler<'_> {
    /// For a symbol that rasm has just defined.
    #[inline]
    pub fn note_export(&mut self, name: Name) {
        if self.pass.exports.is_off {
            self.pass.exports.set_hidden(name, true);
        }
    }

    /// `None` in a dialect whose binary is the stream.
    pub(super) fn products(&mut self) -> Option<Products> {
        let mut products = std::mem::take(&mut self.pass.exports.products);
        match self.options.syntax.rules().product {
            Product::Stream => return None,
            Product::Image => {
                (products.address, products.binary) = self.pass.emitter.stream().image();
                products.entry = self.devices.end_address().map(|entry| entry.0);
            }
            Product::Spaces => {}
        }
        let exports = &self.pass.exports;
        // A snapshot holds its symbols.
        let is_snapshot =
            products.container.as_ref().is_some_and(|container| container.kind == ContainerKind::Snapshot);
        if !self.options.record.symbols && !is_snapshot {
            return Some(products);
        }
        // pasmo names each local symbol by a number, in the order in which they are first met.
        let is_numbered = |name: &Name| matches!(self.parser.names.text(*name), [b'L', rest @ .., last] if rest.contains(&b'>') && *last != b'>');
        let numbered: Vec<_> =
            self.parser.names.iter().filter(|name| self.scoping == Scoping::Declared && is_numbered(name)).collect();
        let symbols = self.symbols.defined();
        for (name, _, meaning) in symbols.filter(|(name, ..)| !exports.hidden.contains(name)) {
            let text = self.parser.names.display(name).into_owned();
            let kind = match meaning.kind {
                Kind::Variable => ExportKind::Variable,
                _ if text.contains('>') => ExportKind::Local,
                Kind::Constant | Kind::PagedConstant => ExportKind::Constant,
                Kind::Label | Kind::LocalLabel | Kind::StructData | Kind::StructLayout => ExportKind::Label,
            };
            let bank = self.annexes.banks.get(name).unwrap_or(0);
            let own_part = text.rsplit(['>', '@']).next().unwrap_or_default();
            if meaning.kind == Kind::Label && own_part.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("brk")) {
                products.breakpoints.push((meaning.value as u16, bank));
            }
            products.symbols.push(Export {
                name: numbered.binary_search(&name).map_or(text, |number| format!("{number:08X}")),
                value: meaning.value,
                kind,
                bank,
                is_in_set: self.pass.spaces.is_in_set(bank),
                is_public: exports.public.contains(&name),
            });
        }
        Some(products)
    }
}
