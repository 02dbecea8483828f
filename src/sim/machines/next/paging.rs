//! The Next's paging: the MMU, the older ports that set it, and Layer 2 lying over it.
//!
//! Invariant: a slot shows what its MMU register says, unless port $123B puts Layer 2 there.

use std::ops::Range;
use std::sync::LazyLock;

use super::ports::*;
use super::registers::*;
use super::{Next, RAM_PAGES, SHADOW_SCREEN_PAGE};
use crate::sim::board::Board;
use crate::sim::chips::paging_ports::{ALL_RAM_VALUES, PagingPorts};
use crate::sim::switch::{ALL_SLOTS, LOWEST_16K};
use crate::sim::{Decoder, Effect, Paging, Switch, Switches};

/// Those that Layer 2 can lie over.
pub const LAYER_2_SLOTS: Range<usize> = 0..6;

/// Bits of port $123B.
const LAYER_2_WRITES: u8 = 0x01;
const LAYER_2_VISIBLE: u8 = 0x02;
const LAYER_2_READS: u8 = 0x04;
const LAYER_2_SHADOW: u8 = 0x08;
const SETS_BANK_OFFSET: u8 = 0x10;
const ALL_THIRDS: u8 = 0xC0;

/// Bits of NextReg $8E.
const MAPS_ALL_RAM: u8 = 0x04;
const SETS_BANK: u8 = 0x08;

/// Values of NextReg $8F.
const PENTAGON_512: u8 = 2;
const PENTAGON_1024: u8 = 3;

/// Bits of port $EFF7.
const NO_PENTAGON_1024: u8 = 0x04;
const RAM_FOR_ROM: u8 = 0x08;

/// Groups of switches.
const PORTS_GROUP: u8 = 1;
const LAYER_2_GROUP: u8 = 2;

const COPPER_REGISTERS: Decoder = Decoder::new(0xFC, 0x60);

/// The ports that page.
#[derive(Clone, Copy)]
pub struct Mapping {
    pub ports: PagingPorts,
    /// Bits 7 and 6, which only the Pentagon's modes use.
    port_7ffd_top: u8,
    port_dffd: u8,
    port_eff7: u8,
    /// NextReg $8F.
    mode: u8,
    /// Without the bit that shows Layer 2.
    port_123b: u8,
    layer_2_bank_offset: u8,
}

impl Mapping {
    pub fn new() -> Self {
        Self {
            ports: PagingPorts::new(true),
            port_7ffd_top: 0,
            port_dffd: 0,
            port_eff7: 0,
            mode: 0,
            port_123b: 0,
            layer_2_bank_offset: 0,
        }
    }

    /// There the lock's bit is the top bit of the bank.
    fn is_pentagon_1024(&self) -> bool {
        self.mode == PENTAGON_1024 && self.port_eff7 & NO_PENTAGON_1024 == 0
    }

    pub fn is_locked(&self) -> bool {
        self.ports.is_locked() && !self.is_pentagon_1024()
    }

    pub fn write_7ffd(&mut self, value: u8) {
        self.ports.write_7ffd(value);
        self.port_7ffd_top = value >> 6;
    }

    pub fn write_dffd(&mut self, value: u8) {
        self.port_dffd = value & 0x0F;
    }

    pub fn write_eff7(&mut self, value: u8) {
        self.port_eff7 = value & (NO_PENTAGON_1024 | RAM_FOR_ROM);
    }

    pub fn set_mode(&mut self, value: u8) {
        self.mode = value & 3;
    }

    /// The bank at $C000.
    fn bank(&self) -> u8 {
        let high = match self.mode {
            PENTAGON_512 => self.port_7ffd_top,
            _ if self.is_pentagon_1024() => u8::from(self.ports.is_locked()) << 2 | self.port_7ffd_top,
            _ => self.port_dffd,
        };
        high << 3 | self.ports.bank()
    }

    fn set_bank(&mut self, bank: u8) {
        self.ports.set_bank(bank);
        self.write_dffd(bank >> 3);
    }

    /// What NextReg $8E reads as.
    pub fn read(&self) -> u8 {
        self.port_dffd << 7
            | self.ports.bank() << 4
            | SETS_BANK
            | self.ports.all_ram_layout().map_or(self.ports.rom(), |layout| MAPS_ALL_RAM | layout)
    }

    /// The slots that Layer 2 lies over, for reads or for writes.
    fn covered_slots(&self) -> u8 {
        match self.port_123b {
            value if value & (LAYER_2_READS | LAYER_2_WRITES) == 0 => 0,
            ALL_THIRDS.. => 0x3F,
            _ => LOWEST_16K,
        }
    }

    /// The older ports set the MMU, so a later write to the MMU undoes all but their choice of ROM.
    fn older_port(address: Decoder, slots: u8) -> Switch {
        let effect = Effect::Pages(Paging { slots, lasting: LOWEST_16K, group: PORTS_GROUP });
        Switch { decisive_bits: 0xFFFF, ..Switch::new(address, effect) }
    }

    fn port_switches(&self) -> Vec<Switch> {
        let slots = self.ports.changing_slots();
        let mut switches = vec![
            Switch::new(ZXN_DMA, Effect::Dma),
            Switch::new(ZILOG_DMA, Effect::Dma),
            Switch::new(REGISTER_SELECT, Effect::SelectsNextRegister),
            Switch::new(REGISTER_DATA, Effect::WritesNextRegister),
            Self::older_port(PORT_7FFD, slots),
            Self::older_port(PORT_DFFD, slots),
            Self::older_port(PORT_EFF7, slots),
            Self::older_port(PORT_1FFD, slots),
            Self::older_port(PORT_1FFD, ALL_SLOTS).for_values(ALL_RAM_VALUES),
            Switch::paging(LAYER_2_PORT, self.covered_slots(), LAYER_2_GROUP),
        ];
        for access in [LAYER_2_READS, LAYER_2_WRITES] {
            for (bits, slots) in [(access, LOWEST_16K), (access | ALL_THIRDS, 0x3F)] {
                let values = Decoder::new((bits | SETS_BANK_OFFSET).into(), bits.into());
                switches.push(Switch::paging(LAYER_2_PORT, slots, LAYER_2_GROUP).for_values(values));
            }
        }
        switches
    }

    fn register_switches(&self) -> Vec<Switch> {
        let register = |number: u8| Decoder::exactly(number.into());
        let all_ram_values = Decoder::new(MAPS_ALL_RAM.into(), MAPS_ALL_RAM.into());
        let mut switches = vec![
            Switch::new(register(RESET), Effect::Frame),
            Switch::new(register(MACHINE_TYPE), Effect::Frame),
            Switch::new(register(PERIPHERALS_1), Effect::Frame),
            Switch::new(register(CPU_SPEED), Effect::Speed),
            Switch::new(register(PERIPHERALS_3), Effect::Speed),
            Switch::paging(register(LAYER_2_BANK), self.covered_slots(), LAYER_2_GROUP),
            Switch::paging(register(LAYER_2_SHADOW_BANK), self.covered_slots(), LAYER_2_GROUP),
            Self::older_port(register(ALTERNATIVE_ROM), LOWEST_16K),
            Self::older_port(register(MEMORY_MAPPING), self.ports.changing_slots()),
            Self::older_port(register(MEMORY_MAPPING), ALL_SLOTS).for_values(all_ram_values),
            Self::older_port(register(MAPPING_MODE), self.ports.changing_slots()),
        ];
        // They page nothing at once, but decide whether the ports of each group are heard.
        let enables = (PORT_ENABLES..).zip([PORTS_GROUP, LAYER_2_GROUP, PORTS_GROUP, PORTS_GROUP]);
        switches.extend(enables.map(|(number, group)| Switch::paging(register(number), 0, group)));
        switches.extend((0..8).map(|slot| Switch::new(register(MMU + slot), Effect::MapsSlot(slot))));
        switches
    }
}

/// Whether a NextReg can page or change timing.
pub fn is_switch(register: u8) -> bool {
    static SWITCHES: LazyLock<[bool; 256]> = LazyLock::new(|| {
        let switches = Mapping::new().register_switches();
        std::array::from_fn(|number| switches.iter().any(|switch| switch.address.matches(number as u16)))
    });
    SWITCHES[usize::from(register)]
}

impl Next {
    pub(super) fn paging_switches(&self) -> Switches {
        let mapping = &self.mapping;
        let mut next_registers = mapping.register_switches();
        if self.copper.moves().any(|[register, _]| is_switch(register)) {
            next_registers.push(Switch::new(COPPER_REGISTERS, Effect::Copper));
        }
        let mut latches = vec![mapping.port_dffd, mapping.port_123b, mapping.layer_2_bank_offset];
        latches.extend(mapping.ports.latches());
        latches.extend([mapping.port_7ffd_top, mapping.port_eff7, mapping.mode]);
        latches.extend((PORT_ENABLES..PORT_ENABLES + 4).map(|number| self.register(number)));
        latches.extend((MMU..MMU + 8).chain([LAYER_2_BANK, LAYER_2_SHADOW_BANK]).map(|number| self.register(number)));
        Switches { ports: mapping.port_switches(), next_registers, latches, port_reads: Vec::new() }
    }

    pub(super) fn write_memory_mapping(&mut self, board: &mut Board, value: u8) {
        let top_slots = [MMU + 6, MMU + 7].map(|number| (number, self.register(number)));
        let keeps_top = value & (SETS_BANK | MAPS_ALL_RAM) == 0 && self.mapping.ports.all_ram_layout().is_none();
        self.page(board, |mapping| {
            if value & SETS_BANK != 0 {
                mapping.set_bank(value >> 4);
            }
            mapping.ports.write_1ffd((value & 3) << 1 | u8::from(value & MAPS_ALL_RAM != 0));
            if value & MAPS_ALL_RAM == 0 {
                mapping.ports.set_basic_rom(value & 1 != 0);
            }
        });
        for (number, page) in top_slots.into_iter().filter(|_| keeps_top) {
            self.write(board, number, page);
        }
    }

    /// Changes the 128K's and +3's paging ports, and sets the MMU from them.
    pub(super) fn page(&mut self, board: &mut Board, change: impl FnOnce(&mut Mapping)) {
        let was_all_ram = self.mapping.ports.all_ram_layout().is_some();
        change(&mut self.mapping);
        let pages = |bank: u8| Some([2 * bank, 2 * bank + 1]);
        let quarters = if let Some(banks) = self.mapping.ports.all_ram_banks() {
            banks.map(pages)
        } else {
            let [second, third] = [5, 2].map(|bank| pages(bank).filter(|_| was_all_ram));
            let first = if self.mapping.port_eff7 & RAM_FOR_ROM != 0 { pages(0) } else { Some([ROM; 2]) };
            [first, second, third, pages(self.mapping.bank())]
        };
        for (first, pages) in (MMU..).step_by(2).zip(quarters) {
            for (number, page) in (first..).zip(pages.into_iter().flatten()) {
                self.write(board, number, page);
            }
        }
    }

    /// The first two slots keep the ROM unless the program has put pages of its own there.
    pub(super) fn show_blocks(&mut self, board: &mut Board, blocks: [usize; 8]) {
        self.page(board, |mapping| {
            mapping.ports.unlock();
            mapping.ports.set_basic_rom(true);
            mapping.set_bank((blocks[6] / 2) as u8);
        });
        for (slot, block) in blocks.into_iter().enumerate() {
            if block < RAM_PAGES && (slot > 1 || block != SHADOW_SCREEN_PAGE + slot) {
                self.write(board, MMU + slot as u8, block as u8);
            }
        }
    }

    pub(super) fn read_layer_2_port(&self) -> u8 {
        self.mapping.port_123b | (u8::from(self.registers.layer_2_mode().is_some()) * LAYER_2_VISIBLE)
    }

    pub(super) fn write_layer_2_port(&mut self, board: &mut Board, value: u8) {
        if value & SETS_BANK_OFFSET != 0 {
            self.mapping.layer_2_bank_offset = value & 7;
        } else {
            self.mapping.port_123b = value & !LAYER_2_VISIBLE;
            self.set_bit(board, DISPLAY_CONTROL, SHOWS_LAYER_2, value & LAYER_2_VISIBLE != 0);
        }
        self.map_slots(board, LAYER_2_SLOTS);
    }

    pub(super) fn map_slots(&self, board: &mut Board, slots: Range<usize>) {
        for slot in slots {
            self.map_slot(board, slot);
        }
    }

    /// Layer 2 can lie over the MMU's page, for reads, for writes or for both.
    pub(super) fn map_slot(&self, board: &mut Board, slot: usize) {
        let Mapping { ports, port_123b, layer_2_bank_offset, .. } = self.mapping;
        let sink = board.sink();
        let ram = |page: usize| if page < RAM_PAGES { page } else { sink };
        let (read, write) = match usize::from(self.register(MMU + slot as u8)) {
            RAM_PAGES.. if slot < 2 => (board.rom().start + 2 * usize::from(ports.rom()) + slot, sink),
            page => (ram(page), ram(page)),
        };
        let third = if port_123b >= ALL_THIRDS { 0 } else { port_123b >> 6 };
        let bank =
            self.register(if port_123b & LAYER_2_SHADOW != 0 { LAYER_2_SHADOW_BANK } else { LAYER_2_BANK }) & 0x7F;
        let layer_2 = ram(2 * usize::from(bank + third + layer_2_bank_offset) + slot);
        let is_covered = self.mapping.covered_slots() >> slot & 1 != 0;
        let choose = |access: u8, usual| if is_covered && port_123b & access != 0 { layer_2 } else { usual };
        board.map_apart(slot, choose(LAYER_2_READS, read), choose(LAYER_2_WRITES, write));
    }
}
