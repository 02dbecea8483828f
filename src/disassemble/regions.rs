//! The runs of bytes that each get an ORG, and which of their bytes are code.

use super::Options;
use crate::isa::{self, Cpu, Instruction, Mnemonic, Operand};
use crate::program::{Address, Location, Page, Program};

pub struct Regions {
    all: Vec<Region>,
    page_size: usize,
    pub cpu: Cpu,
}

pub struct Region {
    pub start: Address,
    /// One for each slot that it touches.
    pub pages: Vec<Page>,
    pub bytes: Vec<u8>,
    pub roles: Vec<Role>,
    /// It is paged in at the entry.
    pub is_mapped: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Data,
    /// The first byte of an instruction.
    Opcode,
    Operand,
}

/// A region's position and an offset in it.
pub type RegionOffset = (usize, usize);

impl Regions {
    pub fn of(program: &Program, cpu: Cpu, options: &Options) -> Self {
        let mut regions =
            Self { all: lay_out(program, options), page_size: program.memory.device().page_size as usize, cpu };
        let listed = program.lines.iter().filter(|line| line.is_code && !line.is_displaced);
        let mut starts: Vec<_> = listed.filter_map(|line| regions.locate(line.location)).collect();
        let entries = options
            .entries
            .iter()
            .chain([&program.start.entry])
            .chain(options.range.as_ref().map(|range| range.start()));
        starts.extend(entries.filter_map(|&entry| regions.find(None, entry)));
        for start in starts {
            regions.follow(start);
        }
        for index in (0..regions.all.len()).filter(|_| options.is_all_code) {
            for offset in 0..regions.all[index].bytes.len() {
                regions.follow((index, offset));
            }
        }
        regions
    }

    pub fn iter(&self) -> impl Iterator<Item = &Region> {
        self.all.iter()
    }

    pub fn get(&self, index: usize) -> &Region {
        &self.all[index]
    }

    /// What code in region `from` means by an address: its own bytes, or else those paged in at the entry.
    pub fn find(&self, from: Option<usize>, address: Address) -> Option<RegionOffset> {
        let mapped = (0..self.all.len()).filter(|&index| self.all[index].is_mapped);
        from.into_iter().chain(mapped).find_map(|index| Some((index, self.all[index].offset(address)?)))
    }

    pub fn locate(&self, Location { page, address }: Location) -> Option<RegionOffset> {
        self.all.iter().enumerate().find_map(|(index, region)| {
            let offset = region.offset(address)?;
            let slots_in = usize::from(address.0) / self.page_size - usize::from(region.start.0) / self.page_size;
            (region.pages[slots_in] == page).then_some((index, offset))
        })
    }

    /// The place that an instruction's 16-bit or relative operand may stand for.
    pub fn mentioned(&self, (index, offset): RegionOffset, instruction: &Instruction) -> Option<RegionOffset> {
        let mut operands = instruction.form.operands.into_iter().zip(instruction.values);
        let address = operands.find_map(|(operand, value)| match operand {
            Operand::Word | Operand::AtWord => Some(value),
            Operand::Relative => Some(i32::from(self.all[index].address(offset).0) + 2 + value),
            _ => None,
        });
        self.find(Some(index), Address(address?.try_into().ok()?))
    }

    /// Marks every instruction that can be reached from a place. Calls are taken to return.
    fn follow(&mut self, start: RegionOffset) {
        let mut pending = vec![start];
        while let Some((index, offset)) = pending.pop() {
            let region = &mut self.all[index];
            let instruction = isa::decode(&region.bytes[offset..], self.cpu);
            let end = offset + usize::from(instruction.form.length());
            let address = region.address(offset);
            let is_free = |roles: &&mut [Role]| roles.iter().all(|&role| role == Role::Data);
            let Some(roles) = region.roles.get_mut(offset..end).filter(is_free) else { continue };
            roles.fill(Role::Operand);
            roles[0] = Role::Opcode;
            pending.extend(instruction.destination(address).and_then(|address| self.find(Some(index), address)));
            pending.extend((end < self.all[index].bytes.len() && goes_on(&instruction)).then_some((index, end)));
        }
    }
}

impl Region {
    pub fn address(&self, offset: usize) -> Address {
        Address(self.start.0 + offset as u16)
    }

    fn offset(&self, address: Address) -> Option<usize> {
        address.0.checked_sub(self.start.0).map(usize::from).filter(|&offset| offset < self.bytes.len())
    }
}

fn goes_on(Instruction { form, .. }: &Instruction) -> bool {
    match form.mnemonic {
        Mnemonic::Jp | Mnemonic::Jr => form.operands[1] != Operand::None,
        Mnemonic::Ret => form.operands[0] != Operand::None,
        Mnemonic::Reti | Mnemonic::Retn => false,
        _ => true,
    }
}

/// A page that is not mapped at the entry goes where its labels say, or else into the top 16K.
fn lay_out(program: &Program, options: &Options) -> Vec<Region> {
    let memory = &program.memory;
    let device = program.memory.device();
    let top_slots = (memory.slots.len() / 4).max(1);
    let placed = memory.extents().filter_map(|extent| {
        let mapped = memory.slots.iter().position(|&page| page == extent.page);
        let labelled = || program.symbols.iter().find(|symbol| symbol.page == Some(extent.page));
        let slot = mapped.or_else(|| labelled().map(|symbol| device.slot_of(Address(symbol.value as u16))));
        let slot = slot.unwrap_or(memory.slots.len() - top_slots + usize::from(extent.page.0) % top_slots);
        let first = slot * device.page_size as usize + extent.offset as usize;
        let (start, end) = match &options.range {
            None => (first, first + extent.bytes.len()),
            Some(range) => mapped.map(|_| {
                (first.max(range.start().0.into()), (first + extent.bytes.len()).min(usize::from(range.end().0) + 1))
            })?,
        };
        (start < end).then(|| Region {
            start: Address(start as u16),
            pages: vec![extent.page],
            bytes: extent.bytes[start - first..end - first].to_vec(),
            roles: vec![Role::Data; end - start],
            is_mapped: mapped.is_some(),
        })
    });
    let mut regions: Vec<_> = placed.collect();
    regions.sort_by_key(|region| (!region.is_mapped, (!region.is_mapped).then(|| region.pages[0]), region.start));
    regions.dedup_by(|next, region| {
        let joins = next.is_mapped && usize::from(region.start.0) + region.bytes.len() == usize::from(next.start.0);
        if joins {
            region.pages.append(&mut next.pages);
            region.bytes.append(&mut next.bytes);
            region.roles.append(&mut next.roles);
        }
        joins
    });
    regions
}
