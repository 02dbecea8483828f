//! The loader of a tape: one BASIC file that carries it, then a headerless block for each part of the program.
//!
//! It needs no system variables and no interrupts, so any byte of RAM can be loaded, even those that it occupies.

use std::ops::Range;

use super::layout::{LEAST_STACK, Layout, PAGING_PORT, PRINTER_BUFFER};
use super::tap::{Block, DATA_FLAG, Kind};
use super::{basic, screen, system};
use crate::format::Result;
use crate::format::manifest::{FIRST_ROW, Load, Manifest, plan_loads};
use crate::format::window::{ALL, stack_top};
use crate::isa::{Code, z80};
use crate::program::Address;

/// The 48K ROM's LD-BYTES, past the part that arranges to return through SA/LD-RET. That would turn interrupts on.
const LD_BYTES: u16 = 0x0562;

/// In LD-BLOCK: `ret c`, or else report a tape loading error.
const RETURN_IF_LOADED: u16 = 0x0805;

/// The end of the ROM's interrupt handler: `ei`, `ret`.
const ENABLE_AND_RETURN: u16 = 0x0051;

/// Where the loader goes if the program's stack needs the printer buffer.
const SECOND_HOME: Range<usize> = 0xBF00..0xC000;

/// The pilot tone and pause of a block last about as long as this many bytes.
const BLOCK_COST: usize = 512;

/// As many rows as leave room for the loader and its stack in 256 bytes, less two for the screen and the last block.
const MOST_LOADS: usize = 22;

pub fn blocks(mut layout: Layout, name: &[u8], screen: Option<&[u8]>) -> Result<Vec<Block>> {
    let stack = layout.stack()?;
    let stack_room = stack_top(stack) - LEAST_STACK..stack_top(stack);
    let meets_stack = stack_room.start < PRINTER_BUFFER.end && PRINTER_BUFFER.start < stack_room.end;
    let home = if meets_stack { SECOND_HOME } else { PRINTER_BUFFER };
    add_system_variables(&mut layout, stack);

    let mut regions: Vec<_> =
        [screen::AREA.end..home.start, home.end..ALL.end].map(|range| layout.main_region(range)).into();
    regions.extend(layout.bank_regions());
    // The program's own bytes in the screen are a loading screen, unless they would spoil one.
    regions.insert(if screen.is_some() { regions.len() } else { 0 }, layout.main_region(screen::AREA));
    let picture =
        screen.map(|bytes| Load { paging: layout.main_paging, address: screen::AREA.start, bytes: bytes.to_vec() });
    let mut loads: Vec<_> = picture.into_iter().chain(plan_loads(&regions, BLOCK_COST, MOST_LOADS)).collect();
    let overwrites_loader = !layout.main.is_free(home.clone());
    loads.extend(plan_loads(&[layout.main_region(home.clone())], home.len(), 1));

    let manifest = Manifest { entry: layout.entry, stack, paging: layout.paging, loads, moves: Vec::new() };
    let border = if screen.is_some() { 0 } else { 7 };
    let loader = loader(&manifest, layout.note_paging(), overwrites_loader, border, home.end);
    assert!(loader.size() + 2 * LEAST_STACK <= home.len(), "the loader has outgrown its home");
    let program = basic::carrying(&loader, home.start);
    let file = Block::file(Kind::Program, name, [basic::START_LINE, program.len() as u16], &program);
    Ok(file.into_iter().chain(manifest.loads.iter().map(|load| Block::new(DATA_FLAG, &load.bytes))).collect())
}

/// Gives the program the system variables of a snapshot, whichever machine and BASIC loaded it.
fn add_system_variables(layout: &mut Layout, stack: Address) {
    if !layout.is_switched_on {
        return;
    }
    let error_stack = usize::from(system::ERR_SP);
    if stack == layout.basic_stack && layout.has_basic_stack() && layout.main.is_free(error_stack..error_stack + 2) {
        // A program that ends in RET gets back to BASIC, which would hang with interrupts off.
        layout.main.claim(stack.0.into(), [ENABLE_AND_RETURN, system::MAIN_4].map(u16::to_le_bytes).as_flattened());
        layout.main.claim(error_stack, &(stack.0 + 2).to_le_bytes());
    }
    layout.main.used[system::VARIABLES].fill(true);
}

fn loader(manifest: &Manifest, note_paging: Code, overwrites_itself: bool, border: u8, own_stack: usize) -> Code {
    let (last, looped) = match manifest.loads.split_last() {
        Some((last, rest)) if overwrites_itself => (Some(last), rest),
        _ => (None, &manifest.loads[..]),
    };
    let mut code = z80! {
        ld sp,{own_stack};
        ld hl,[table + FIRST_ROW];
        ld b,{looped.len() + 1};
        jr count;
      next:
        push bc;
        ld a,(hl); inc hl; ld bc,{PAGING_PORT}; out (c),a;
        ld e,(hl); inc hl; ld d,(hl); inc hl; push de; pop ix;
        ld e,(hl); inc hl; ld d,(hl); inc hl;
        push hl; call load; pop hl;
        pop bc;
        jr nc,failed;
      count:
        djnz next;
        ld a,{manifest.paging}; ld bc,{PAGING_PORT}; out (c),a;
    };
    // BANKM lies in the table, which has done its work.
    code.append(note_paging);
    code.append(z80! { ld a,{border}; out (0xFE),a; ld sp,{manifest.stack.0}; });
    code.append(match last {
        // From here on only the ROM runs, and it returns to the entry.
        Some(last) => z80! {
            ld hl,{manifest.entry.0}; push hl;
            ld hl,{RETURN_IF_LOADED}; push hl;
            ld ix,{last.address}; ld de,{last.bytes.len()};
        },
        None => z80! { ld bc,{manifest.entry.0}; jp {manifest.entry.0}; },
    });
    code.append(z80! {
      load:
        // As LD-BYTES begins: the flag byte and a set carry go to AF', with the zero flag clear.
        ld a,{DATA_FLAG}; scf; inc d; ex af,af_alt; dec d;
        jp {LD_BYTES};
      failed:
        ld a,2; out (0xFE),a;
        halt;
      table:
    });
    code.data(manifest.to_bytes());
    code
}
