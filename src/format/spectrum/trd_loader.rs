//! A TR-DOS disc that starts a whole program: `boot` carries a loader, which reads the other files by their sectors.
//!
//! TR-DOS needs $5B00-$5FFF while it reads. The program's bytes for that area wait elsewhere and are moved in last.

use std::ops::Range;

use super::layout::{Layout, PAGED, PAGING_PORT, PRINTER_BUFFER, ROM_48K};
use super::tr_dos::{CALL_ENTRY, NEXT_SECTOR};
use super::trd::{Disc, File, NAME_LENGTH, Name, SECTOR_SIZE};
use super::{basic, screen};
use crate::format::manifest::{Load, plan_loads};
use crate::format::window::{ALL, Window, stack_top};
use crate::format::{FormatError, Result};
use crate::isa::{Code, z80};
use crate::program::{Address, Program};

/// The loader, the system variables with TR-DOS's own, `boot`, and the stack.
const SYSTEM: Range<usize> = PRINTER_BUFFER.start..0x6000;

const READ_SECTORS: u8 = 5;

/// TR-DOS 5.03 ORs the count into a seek command at $3E48. In MAME's Pentagon, a count of $A0 made that a write
/// command and wiped part of a track. Counts under $20 leave it a seek.
const SECTORS_AT_ONCE: u8 = 16;

/// The end of the 48K ROM's OUT command: `out (c),a`, `ret`. It can page away the code that jumps to it.
const OUT_AND_RETURN: u16 = 0x1E7D;

const MOST_LOADS: usize = 20;

impl Disc {
    /// Adds `boot` and the files that it loads, in place of any that have their names.
    pub(in crate::format) fn add_program(
        &mut self,
        program: &Program,
        name: &[u8],
        screen: Option<&[u8]>,
    ) -> Result<()> {
        let mut layout = Layout::checked(program)?;
        let (staged, finish) = match layout.main.is_free(SYSTEM) {
            // BASIC's usual stack would grow into TR-DOS's variables, which the program may want for its own files.
            true => (None, start_from_loader(&layout, program.start.stack.map_or(SYSTEM.end, stack_top))),
            false => stage(&mut layout).map(|(load, code)| (Some(load), code))?,
        };
        round_to_sectors(&mut layout.main);
        for (_, bank) in &mut layout.banks {
            round_to_sectors(bank);
        }
        let mut regions = vec![layout.main_region(screen::AREA), layout.main_region(SYSTEM.end..ALL.end)];
        regions.extend(layout.bank_regions());
        regions.rotate_left(usize::from(screen.is_some()));
        let picture = screen.map(|bytes| Load { paging: ROM_48K, address: screen::AREA.start, bytes: bytes.to_vec() });
        let loads = picture.into_iter().chain(plan_loads(&regions, 4 * SECTOR_SIZE, MOST_LOADS)).chain(staged);

        let stem = &name[..name.len().min(NAME_LENGTH - 2)];
        let part_name = |number| Name::parse(&[stem, format!("{number:02}.C").as_bytes()].concat());
        let parts: Vec<_> = (1..).map(part_name).zip(loads).collect();
        let boot = Name::parse(b"boot.B");
        // From the last file back, so that the sectors of an earlier build come free.
        self.delete(&boot);
        for (name, _) in parts.iter().rev() {
            self.delete(name);
        }
        let mut table = Vec::new();
        for (name, load) in parts {
            let file =
                File { name, address: load.address as u16, bytes: &load.bytes, autostart: None, program_length: None };
            let [sector, track] = self.add(&file)?.to_le_bytes();
            let sectors = load.bytes.len().div_ceil(SECTOR_SIZE) as u8;
            table.extend([load.paging, sector, track, sectors, (load.address / SECTOR_SIZE) as u8]);
        }
        let loader = loader(table, finish);
        assert!(loader.size() <= PRINTER_BUFFER.len(), "the loader has outgrown its home");
        let bytes = &basic::carrying(&loader, PRINTER_BUFFER.start);
        self.add(&File { name: boot, address: 0, bytes, autostart: Some(basic::START_LINE), program_length: None })?;
        Ok(())
    }
}

fn round_to_sectors(window: &mut Window) {
    for sector in window.used.chunks_mut(SECTOR_SIZE) {
        let is_used = sector.contains(&true);
        sector.fill(is_used);
    }
}

fn start_from_loader(layout: &Layout, stack: usize) -> Code {
    let mut code = z80! { ld a,{layout.paging}; ld bc,{PAGING_PORT}; out (c),a; };
    code.append(layout.note_paging());
    code.append(z80! { ld sp,{stack as u16}; jp {layout.entry.0}; });
    code
}

/// Finds room for a copy of the system area and the code that moves it in. Gives that load, and the jump to it.
fn stage(layout: &mut Layout) -> Result<(Load, Code)> {
    let stack = layout.stack()?;
    let return_address = stack_top(stack) - 2;
    layout.main.claim(return_address, &layout.entry.0.to_le_bytes());
    // Bytes that the program does not supply stay as they are, so that TR-DOS survives if it can.
    let runs = layout.main.used_runs(SYSTEM, 0);
    let mut mover = Code::default();
    for run in &runs {
        mover.append(z80! { ld hl,[copy + (run.start - SYSTEM.start)]; ld de,{run.start}; ld bc,{run.len()}; ldir; });
    }
    mover.append(z80! { ld a,{layout.paging}; });
    mover.append(layout.note_paging());
    mover.append(z80! {
        ld sp,{return_address};
        ld bc,{PAGING_PORT};
        jp {OUT_AND_RETURN};
      copy:
    });
    mover.data(&layout.main.bytes[SYSTEM]);

    let size = mover.size().next_multiple_of(SECTOR_SIZE);
    let in_main = |range| (layout.main_paging, &layout.main, range);
    let in_banks = layout.banks.iter().map(|(paging, bank)| (*paging, bank, PAGED));
    let mut places = [in_main(SYSTEM.end..ALL.end)].into_iter().chain(in_banks).chain([in_main(screen::AREA)]);
    let room = places.find_map(|(paging, window, range)| {
        let mut window = window.clone();
        round_to_sectors(&mut window);
        Some((paging, window.room(range, size)?.start))
    });
    let (paging, address) = room.ok_or_else(|| {
        FormatError::unbootable(
            runs[0].start,
            format!(
                "lies in $5B00-$5FFF, which TR-DOS needs while it loads, and there are no {size} free bytes in which \
                 it could wait; leave them free, or name DEVICE ZXSPECTRUM128 so that a spare bank can be used"
            ),
        )
    })?;
    let bytes = mover.encode(Address(address as u16)).expect("the copy lies inside memory");
    Ok((Load { paging, address, bytes }, z80! { jp {address}; }))
}

/// Each row of `table` is a paging byte, a sector, a track, a count of sectors and the high byte of an address.
fn loader(table: Vec<u8>, finish: Code) -> Code {
    let mut code = z80! {
        ld sp,{SYSTEM.end};
        ld hl,table;
      next:
        ld a,(hl); inc hl; ld bc,{PAGING_PORT}; out (c),a;
        ld e,(hl); inc hl; ld d,(hl); inc hl; ld a,(hl); inc hl; ld b,(hl); inc hl;
        push hl;
        ld h,b; ld l,0;
      more:
        ld b,{SECTORS_AT_ONCE}; cp b; jr nc,read; ld b,a;
      read:
        sub b; push af;
        push hl; push bc; ld c,{READ_SECTORS}; call {CALL_ENTRY}; di; pop bc; pop hl;
        ld a,h; add a,b; ld h,a; ld de,({NEXT_SECTOR});
        pop af; jr nz,more;
        pop hl;
        ld a,(hl); or a; jr nz,next;
    };
    code.append(finish);
    code.label("table");
    code.data(table);
    code.data([0]);
    code
}
