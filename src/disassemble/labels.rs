//! Names for places: the program's own where they are safe to write, and made-up ones for the rest.

use foldhash::{HashMap, HashSet};

use super::regions::{RegionOffset, Regions, Role};
use crate::assemble::is_free_name;
use crate::isa::{self, Operand};
use crate::program::{Address, Location, Program, SymbolKind};

#[derive(Default)]
pub struct Labels {
    /// Only where a statement can begin.
    defined: HashMap<RegionOffset, Vec<String>>,
    /// Places inside instructions, with the distance from the instruction's label.
    inside: HashMap<RegionOffset, usize>,
    taken: HashSet<String>,
}

impl Labels {
    pub fn of(program: &Program, regions: &Regions) -> Self {
        let mut labels = Self::default();
        for symbol in
            program.symbols.iter().filter(|symbol| matches!(symbol.kind, SymbolKind::Label | SymbolKind::LocalLabel))
        {
            let Ok(address) = u16::try_from(symbol.value).map(Address) else { continue };
            let spot = symbol
                .page
                .map_or_else(|| regions.find(None, address), |page| regions.locate(Location { page, address }));
            if let Some(spot) = spot.filter(|&(index, offset)| regions.get(index).roles[offset] != Role::Operand)
                && is_free_name(&symbol.name)
                && labels.taken.insert(symbol.name.clone())
            {
                labels.defined.entry(spot).or_default().push(symbol.name.clone());
            }
        }
        if let Some(entry) = regions.find(None, program.start.entry) {
            labels.name(entry, regions);
        }
        for (index, region) in regions.iter().enumerate() {
            for offset in (0..region.bytes.len()).filter(|&offset| region.roles[offset] == Role::Opcode) {
                let instruction = isa::decode(&region.bytes[offset..], regions.cpu);
                // The 16 bits of `ld hl,nn` may as well be a count, so they get no label of their own.
                let is_address = instruction.destination(region.address(offset)).is_some()
                    || instruction.form.operands.contains(&Operand::AtWord);
                if let Some(spot) = regions.mentioned((index, offset), &instruction).filter(|_| is_address) {
                    labels.name(spot, regions);
                }
            }
        }
        labels
    }

    pub fn at(&self, spot: RegionOffset) -> &[String] {
        self.defined.get(&spot).map_or(&[], |names| names)
    }

    pub fn expression(&self, (index, offset): RegionOffset) -> Option<String> {
        match self.inside.get(&(index, offset)) {
            Some(distance) => Some(format!("{}+{distance}", self.at((index, offset - distance)).first()?)),
            None => self.at((index, offset)).first().cloned(),
        }
    }

    fn name(&mut self, (index, offset): RegionOffset, regions: &Regions) {
        let region = regions.get(index);
        let distance = region.roles[..=offset].iter().rev().take_while(|&&role| role == Role::Operand).count();
        self.inside.extend((distance > 0).then_some(((index, offset), distance)));
        self.defined.entry((index, offset - distance)).or_insert_with(|| {
            let page = if region.is_mapped { String::new() } else { format!("{}_", region.pages[0]) };
            let mut name = format!("L{page}{:04X}", region.address(offset - distance).0);
            while !self.taken.insert(name.clone()) {
                name.push('_');
            }
            vec![name]
        });
    }
}
