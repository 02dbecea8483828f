//! The memory models that a DEVICE line can name.

use super::{Address, Page};

/// Equal pages of memory, seen through equal slots that tile the 64K.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Device {
    pub name: String,
    pub family: Family,
    pub page_size: u32,
    pub page_count: u16,
    /// The page in each slot before any paging.
    pub initial_slots: Vec<Page>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// A CPU and memory, and nothing else.
    Bare,
    Spectrum,
    Next,
    Cpc,
    Ondra,
}

/// Name, family, page count and initial slots. The number of slots gives the page size.
const BUILT_IN: &[(&str, Family, u16, &[u16])] = &[
    ("NONE", Family::Bare, 1, &[0]),
    ("NOSLOT64K", Family::Bare, 32, &[0]),
    ("ZXSPECTRUM48", Family::Spectrum, 4, &[0, 1, 2, 3]),
    ("ZXSPECTRUM128", Family::Spectrum, 8, &[7, 5, 2, 0]),
    ("ZXSPECTRUM256", Family::Spectrum, 16, &[7, 5, 2, 0]),
    ("ZXSPECTRUM512", Family::Spectrum, 32, &[7, 5, 2, 0]),
    ("ZXSPECTRUM1024", Family::Spectrum, 64, &[7, 5, 2, 0]),
    ("ZXSPECTRUM2048", Family::Spectrum, 128, &[7, 5, 2, 0]),
    ("ZXSPECTRUM4096", Family::Spectrum, 256, &[7, 5, 2, 0]),
    ("ZXSPECTRUM8192", Family::Spectrum, 512, &[7, 5, 2, 0]),
    ("ZXSPECTRUMNEXT", Family::Next, 224, &[14, 15, 10, 11, 4, 5, 0, 1]),
    ("AMSTRADCPC464", Family::Cpc, 4, &[0, 1, 2, 3]),
    ("AMSTRADCPC6128", Family::Cpc, 8, &[0, 1, 2, 3]),
    ("AMSTRADCPCPLUS", Family::Cpc, 32, &[0, 1, 2, 3]),
    ("ONDRA", Family::Ondra, 1, &[0]),
];

impl Device {
    /// A built-in device, by its name in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let &(name, family, page_count, slots) = BUILT_IN.iter().find(|row| row.0.eq_ignore_ascii_case(name))?;
        let initial_slots = slots.iter().map(|&page| Page(page)).collect();
        Some(Self { name: name.into(), family, page_size: 0x10000 / slots.len() as u32, page_count, initial_slots })
    }

    /// The flat 64K of a source with no DEVICE line.
    pub fn none() -> Self {
        Self::named("NONE").expect("NONE is built in")
    }

    /// A source may map the pages of a 48K, but the machine cannot.
    pub fn has_fixed_slots(&self) -> bool {
        self.family == Family::Spectrum && usize::from(self.page_count) == self.initial_slots.len()
    }

    pub fn is_none(&self) -> bool {
        self.name == "NONE"
    }

    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|row| row.0)
    }

    pub fn slot_of(&self, address: Address) -> usize {
        (u32::from(address.0) / self.page_size) as usize
    }
}
