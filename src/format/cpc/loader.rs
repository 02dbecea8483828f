//! What `RUN"` loads from disc or tape: the program itself where the firmware can load it, and otherwise a loader.
//!
//! The firmware needs $0000-$003F and $A67C-$BFFF while it loads. The program's bytes for those areas wait elsewhere
//! and are moved in last, with interrupts off.

use std::ops::Range;

use super::amsdos::{BINARY, File, Name};
use super::hardware::{
    self, BASE_RAM, FIRMWARE_STACK, GATE_ARRAY, LOWER_ROM_OFF, SCREEN, SET_MODE, UPPER_ROM_OFF, USUAL_MODE,
};
use crate::format::manifest::{FIRST_ROW, Load, Manifest, Move, Region, plan_loads};
use crate::format::window::{ALL, Window};
use crate::format::{FormatError, Result};
use crate::isa::{Code, z80};
use crate::program::{Address, Program};

/// From above the restarts up to BASIC's HIMEM on a machine with a disc drive.
const LOADABLE: Range<usize> = 0x0040..0xA67C;
const FIRMWARE: [Range<usize>; 2] = [0..LOADABLE.start, LOADABLE.end..SCREEN.start];
const BANKED: Range<usize> = 0x4000..0x8000;

/// `RUN"` puts the loader here, and the loader moves itself to BASIC's variables, which a binary no longer needs.
const FIRST_HOME: u16 = 0x4000;
const HOME: usize = 0xAC00;

/// The parts on a disc end in `.001` to `.009`.
const MOST_PARTS: usize = 9;

/// Opening a file or reading a pilot tone takes about as long as reading this many bytes.
const PART_COST: usize = 1024;

// The firmware's jump block.
const TXT_OUTPUT: u16 = 0xBB5A;
const SCR_SET_MODE: u16 = 0xBC0E;
const SCR_SET_INK: u16 = 0xBC32;
const SCR_SET_BORDER: u16 = 0xBC38;
const CAS_IN_OPEN: u16 = 0xBC77;
const CAS_IN_CLOSE: u16 = 0xBC7A;
const CAS_IN_DIRECT: u16 = 0xBC83;
const CAS_READ: u16 = 0xBCA1;
const KL_INIT_BACK: u16 = 0xBCCE;
const MC_WAIT_FLYBACK: u16 = 0xBD19;

/// Holds the address of AMSDOS's variables, the first of which is the drive in use.
const AMSDOS_VARIABLES: u16 = 0xBE7D;
const AMSDOS_ROM: u8 = 7;

#[derive(Clone, Copy)]
pub enum Medium {
    /// The name of the file that is run.
    Disc(Name),
    Tape,
}

/// The screen that the loader sets up. Colours are the firmware's numbers; with no inks, they stay as they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Display {
    pub mode: u8,
    pub border: Option<u8>,
    pub inks: Vec<u8>,
}

impl Default for Display {
    fn default() -> Self {
        Self { mode: USUAL_MODE, border: None, inks: Vec::new() }
    }
}

impl Display {
    /// What one of our loaders sets, as its calls of the firmware tell.
    pub(super) fn of_loader(file: &[u8]) -> Self {
        // The operand that lies `back` bytes before each call of a routine.
        let operands = |routine: u16, back: usize| {
            let call = z80! { call {routine}; }.encode(Address(0)).expect("any address fits a CALL");
            file.windows(back + call.len()).filter(move |code| code.ends_with(&call)).map(|code| code[0])
        };
        let is_ink = |ink: &u8| *ink < 27;
        Self {
            mode: operands(SCR_SET_MODE, 1).next().map_or(USUAL_MODE, |mode| mode & 3),
            border: operands(SCR_SET_BORDER, 2).find(is_ink),
            inks: operands(SCR_SET_INK, 2).take_while(is_ink).take(16).collect(),
        }
    }

    /// Each pen that is set, and what the gate array takes for its colour.
    pub(super) fn hardware_colours(&self) -> impl Iterator<Item = (u8, u8)> {
        const BORDER: u8 = 0x10;
        let inks = (0..).zip(self.inks.iter().copied()).chain(self.border.map(|ink| (BORDER, ink)));
        inks.map(|(pen, ink)| (pen, crate::picture::palette::cpc::hardware(ink)))
    }

    /// For a machine that has no firmware to call.
    pub(super) fn port_writes(&self) -> Vec<(u16, u8)> {
        let mode = SET_MODE | LOWER_ROM_OFF | UPPER_ROM_OFF | self.mode;
        let colours = self.hardware_colours().flat_map(<[u8; 2]>::from);
        colours.chain((self.mode != USUAL_MODE).then_some(mode)).map(|value| (GATE_ARRAY, value)).collect()
    }
}

/// The file that is run, and the parts that it goes on to load.
pub(super) struct Boot {
    address: u16,
    entry: u16,
    bytes: Vec<u8>,
    pub parts: Vec<Load>,
}

impl Boot {
    pub fn file(&self) -> File<'_> {
        File { kind: BINARY, address: self.address, entry: self.entry, bytes: &self.bytes }
    }
}

/// Refuses a single file with an entry that `RUN"` would not survive loading.
pub fn require_runnable(file: &File) -> Result<()> {
    let mut addresses = (usize::from(file.address)..).take(file.bytes.len());
    let Some(address) = addresses.find(|address| file.entry != 0 && !LOADABLE.contains(address)) else { return Ok(()) };
    let rule = "is outside $0040-$A67B, all that `RUN\"` can load; give no address and length, and a loader is added";
    Err(FormatError::unbootable(address, rule))
}

pub(super) fn part_name(program: Name, index: usize) -> Name {
    program.with_extension(format!("{:03}", index + 1).as_bytes())
}

pub(super) fn plan(program: &Program, medium: Medium, display: &Display) -> Result<Boot> {
    let memory = &program.memory;
    let entry = program.start.entry;
    let paging = hardware::entry_paging(program)?;
    let window = |paging| Window::new(memory, &hardware::slots(memory, paging));
    let base = window(BASE_RAM);
    let needs_loader =
        paging != BASE_RAM || memory.used_pages().any(|page| page.0 >= 4) || *display != Display::default();
    if let Some(span) = base.used_span(ALL).filter(|span| LOADABLE.start <= span.start && span.end <= LOADABLE.end)
        && !needs_loader
    {
        return Ok(Boot {
            address: span.start as u16,
            entry: entry.0,
            bytes: base.bytes[span].to_vec(),
            parts: Vec::new(),
        });
    }

    let banks = (4..8).filter(|_| hardware::has_128k(memory)).map(|bank| (BASE_RAM | bank, window(BASE_RAM | bank)));
    let banks: Vec<_> = banks.collect();
    let in_base = |range| Region { paging: BASE_RAM, window: &base, range };
    let mut regions = vec![in_base(SCREEN), in_base(LOADABLE)];
    regions.extend(banks.iter().map(|(paging, window)| Region { paging: *paging, window, range: BANKED }));
    let loads = plan_loads(&regions, PART_COST, MOST_PARTS - 1);
    let mut manifest = Manifest { entry, stack: FIRMWARE_STACK, paging, loads, moves: Vec::new() };

    // The firmware's own interrupt handler is out of reach once bank 0 or 2 is paged away.
    let keeps_firmware = FIRMWARE.iter().all(|area| base.is_free(area.clone())) && paging != BASE_RAM | 2;
    let finish = if keeps_firmware {
        z80! { ld bc,{GATE_ARRAY | u16::from(paging)}; out (c),c; ld sp,{FIRMWARE_STACK.0}; jp {entry.0}; }
    } else {
        manifest.stack = hardware::entry_stack(program, &window(paging));
        // The screen is the last resort, as the waiting bytes show there for a moment.
        regions.rotate_left(1);
        stage(&mut manifest, program, &regions)?
    };

    let loader =
        loader(&manifest, medium, display, finish).encode(Address(HOME as u16)).expect("its labels are in reach");
    let mut file = z80! { ld hl,body; ld de,{HOME}; ld bc,{loader.len()}; ldir; jp {HOME}; body: };
    file.data(loader);
    let bytes = file.encode(Address(FIRST_HOME)).expect("the label is in reach");
    Ok(Boot { address: FIRST_HOME, entry: FIRST_HOME, bytes, parts: manifest.loads })
}

/// Adds a last load that holds the bytes for the firmware's areas and the code that moves them. Gives the jump to it.
fn stage(manifest: &mut Manifest, program: &Program, places: &[Region]) -> Result<Code> {
    let memory = &program.memory;
    let base = Window::new(memory, &hardware::slots(memory, BASE_RAM));
    // Each run costs 11 bytes of code, so shorter gaps are cheaper to carry along.
    let runs: Vec<_> = FIRMWARE.into_iter().flat_map(|area| base.used_runs(area, 11)).collect();
    let waiting: Vec<u8> = runs.iter().flat_map(|run| &base.bytes[run.clone()]).copied().collect();
    let exit = z80! { out (c),c; jp {manifest.entry.0}; };
    let entry_slots = hardware::slots(memory, manifest.paging);

    for place in places {
        // The exit changes the paging, so it must lie in a bank that stays where it is.
        let slots = hardware::slots(memory, place.paging);
        let stays = |address: usize| slots[address / BANKED.len()] == entry_slots[address / BANKED.len()];
        let staying = (0..4).map(|slot| slot * BANKED.len()).filter(|&start| stays(start));
        let exit_room = staying.rev().find_map(|start| place.window.room(start..start + BANKED.len(), exit.size()));
        for exit_at in [None, exit_room.map(|room| room.start)] {
            let mover = mover(manifest, &runs, &waiting, exit.clone(), exit_at);
            let Some(room) = place.window.room(place.range.clone(), mover.size()) else { continue };
            let is_safe = match exit_at {
                None => stays(room.end - exit.size()) && stays(room.end - 1),
                Some(address) => address + exit.size() <= room.start || room.end <= address,
            };
            if is_safe {
                let mut from = room.start;
                for to in &runs {
                    manifest.moves.push(Move { from, to: to.clone() });
                    from += to.len();
                }
                let bytes = mover.encode(Address(room.start as u16)).expect("the mover lies inside memory");
                manifest.loads.push(Load { paging: place.paging, address: room.start, bytes });
                return Ok(z80! { jp {from}; });
            }
        }
    }
    Err(match runs.first() {
        Some(run) if manifest.paging != BASE_RAM | 2 => FormatError::unbootable(
            run.start,
            format!(
                "is the firmware's while it loads ($0000-$003F and $A67C-$BFFF), and there is no gap in which the \
                 {} bytes for those areas could wait; leave one free: the screen will do, or a 6128's bank \
                 together with 5 bytes outside $4000-$7FFF",
                waiting.len()
            ),
        ),
        _ => FormatError::unbootable(
            manifest.entry.0.into(),
            "is the entry, under RAM configuration $C2, which a loader cannot reach; start in the base 64K",
        ),
    })
}

/// The waiting bytes, then the code that moves them, wipes their place and leaves by `exit`, copied to `exit_at` if given.
fn mover(manifest: &Manifest, runs: &[Range<usize>], waiting: &[u8], exit: Code, exit_at: Option<usize>) -> Code {
    let mut code = z80! { waiting: };
    code.data(waiting);
    code.append(z80! { di; ld hl,waiting; });
    for run in runs {
        code.append(z80! { ld de,{run.start}; ld bc,{run.len()}; ldir; });
    }
    if waiting.len() > 1 {
        code.append(z80! { ld hl,waiting; ld de,[waiting + 1]; ld bc,{waiting.len() - 1}; ld (hl),0; ldir; });
    }
    let registers = z80! { ld sp,{manifest.stack.0}; ld bc,{GATE_ARRAY | u16::from(manifest.paging)}; };
    match exit_at {
        None => code.append(registers),
        Some(address) => {
            code.append(z80! { ld hl,exit; ld de,{address}; ld bc,{exit.size()}; ldir; });
            code.append(registers);
            code.append(z80! { jp {address}; exit: });
        }
    }
    code.append(exit);
    code
}

fn loader(manifest: &Manifest, medium: Medium, display: &Display, finish: Code) -> Code {
    // Setting the mode also undoes any scrolling, which would shift a loaded screen.
    let mut code = z80! { ld a,{display.mode}; call {SCR_SET_MODE}; };
    for (pen, &ink) in display.inks.iter().enumerate() {
        code.append(z80! { ld a,{pen}; ld b,{ink}; ld c,b; call {SCR_SET_INK}; });
    }
    if let Some(border) = display.border {
        // The firmware sends colours to the hardware at the next flyback, and tape loading turns interrupts off.
        code.append(z80! { ld b,{border}; ld c,b; call {SCR_SET_BORDER}; halt; call {MC_WAIT_FLYBACK}; halt; halt; });
    }
    if let Medium::Disc(_) = medium {
        // Starting a binary points the file routines at the tape again, and restarting AMSDOS forgets the drive.
        code.append(z80! {
            ld hl,({AMSDOS_VARIABLES}); ld a,(hl); push af;
            ld c,{AMSDOS_ROM}; ld de,{LOADABLE.start}; ld hl,{HOME - 1}; call {KL_INIT_BACK};
            pop af; ld hl,({AMSDOS_VARIABLES}); ld (hl),a;
        });
    }
    code.append(z80! {
        ld hl,[table + FIRST_ROW];
        ld b,{manifest.loads.len()};
      next:
        push bc;
        ld b,{GATE_ARRAY >> 8}; ld c,(hl); inc hl; out (c),c;
        ld c,(hl); inc hl; ld b,(hl); inc hl;
        ld e,(hl); inc hl; ld d,(hl); inc hl;
        push hl; ld h,b; ld l,c; call load; pop hl;
        pop bc;
        jr nc,failed;
        djnz next;
    });
    code.append(finish);
    code.append(z80! {
      failed:
        ld hl,message;
      print:
        ld a,(hl); inc hl; call {TXT_OUTPUT}; or a; jr nz,print;
      stop:
        jr stop;
      message:
    });
    code.data(*b"Load error\0");
    code.append(load_routine(medium));
    code.label("table");
    code.data(manifest.to_bytes());
    code
}

/// Loads the next part, of DE bytes, at HL. Carry is set if it went well.
fn load_routine(medium: Medium) -> Code {
    let Medium::Disc(name) = medium else { return z80! { load: ld a,{super::cdt::DATA_SYNC}; jp {CAS_READ}; } };
    let name = name.with_extension(b"000").to_string();
    // AMSDOS wants a buffer, but does not touch it when a file with a header is read whole.
    let mut code = z80! {
      load:
        push hl;
        ld hl,[name + (name.len() - 1)]; inc (hl);
        ld hl,name; ld b,{name.len()}; ld de,{SCREEN.start}; call {CAS_IN_OPEN};
        pop hl; ret nc;
        call {CAS_IN_DIRECT}; ret nc;
        jp {CAS_IN_CLOSE};
      name:
    };
    code.data(name);
    code
}
