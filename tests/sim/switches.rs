//! Each machine's declared switches against what its ports and NextRegs do, and the proofs that rest on them.

use std::ops::Range;

use takt80::isa::CycleKind;
use takt80::program::{Address, TStates};
use takt80::sim::{Effect, Limit, Machine, Physical, Switch};
use takt80::source::MemoryFiles;
use takt80::target::{Contention, Target, Waits};
use takt80::timing::{self, Status};

use crate::cpc::UNLOCK;
use crate::rig::{Random, machine, program, target};

/// All that decides what the CPU sees, and how long it takes.
#[derive(Debug, PartialEq)]
struct Surroundings {
    slots: [(Physical, Option<Physical>); 8],
    timing: (Waits, Contention, Option<Range<u32>>),
    latches: Vec<u8>,
}

impl Surroundings {
    fn of(machine: &Machine) -> Self {
        let starts = std::array::from_fn(|slot| Address(slot as u16 * 0x2000));
        Self {
            slots: starts.map(|start| (machine.physical(start), machine.destination(start))),
            timing: (machine.waits(), machine.timing().contention.clone(), machine.stall()),
            latches: machine.switches().latches,
        }
    }
}

fn effects(switches: &[Switch], address: u16, value: u8) -> Vec<Effect> {
    switches.iter().filter(|switch| switch.matches(address, value)).map(|switch| switch.effect).collect()
}

/// Makes the write and lets a little time pass. False if the machine has faulted.
fn check(machine: &mut Machine, effects: &[Effect], write: impl Fn(&mut Machine), name: impl Fn() -> String) -> bool {
    let before = Surroundings::of(machine);
    let waited = machine.waited();
    write(machine);
    let after = Surroundings::of(machine);
    let mut slots = 0;
    let mut may_retime = false;
    for effect in effects {
        match effect {
            Effect::Pages(paging) => slots |= paging.slots,
            Effect::MapsSlot(slot) => slots |= 1 << slot,
            Effect::Unlocks(_) | Effect::SelectsNextRegister => {}
            Effect::Speed | Effect::Frame | Effect::Dma => may_retime = true,
            Effect::Stall | Effect::Copper | Effect::WritesNextRegister => (slots, may_retime) = (0xFF, true),
        }
    }
    assert!(!effects.is_empty() || before == after, "{} is not declared", name());
    assert!(may_retime || before.timing == after.timing, "{} changes the timing", name());
    for slot in (0..8).filter(|slot| slots >> slot & 1 == 0) {
        assert_eq!(before.slots[slot], after.slots[slot], "{} pages slot {slot}", name());
    }
    let runs = machine.run(Limit::clock(TStates(machine.now().clock.0 + 16)), &mut ()).is_ok();
    let waits_anyway = machine.is_contended(CycleKind::Fetch, machine.pc()) || machine.stall().is_some();
    assert!(may_retime || waits_anyway || machine.waited() == waited, "{} holds the CPU", name());
    runs && !may_retime
}

fn halted(spec: &str) -> Machine {
    let mut machine = machine(spec, "di : halt");
    for byte in UNLOCK.into_iter().filter(|_| spec == "cpcplus") {
        machine.write_port(0xBC00, byte);
    }
    machine.run(Limit::clock(TStates(100)), &mut ()).unwrap();
    machine
}

/// The writes build on each other, so that they meet many states.
#[test]
fn every_port_that_pages_or_changes_timing_is_declared() {
    const ENABLE_DMA: u8 = 0x87;
    let mut random = Random(13);
    for spec in Target::built_in_names().chain(["next:mhz=3.5:timing=128k:contention"]) {
        let fresh = halted(spec);
        let mut machine = fresh.clone();
        let declared: Vec<_> = fresh.switches().ports.iter().map(|switch| switch.address).collect();
        for number in 0..=u16::MAX {
            let mut writes = vec![(number, random.byte())];
            if spec == "next" {
                writes.push((number, ENABLE_DMA));
            }
            if number % 8 == 0 && !declared.is_empty() {
                let decoder = random.pick(&declared);
                writes.push((decoder.pattern | number & !decoder.mask, random.byte()));
            }
            for (port, value) in writes {
                let effects = effects(&machine.switches().ports, port, value);
                let name = || format!("${value:02X} to port ${port:04X} on {spec}");
                // Starting again now and then undoes the 128K's lock.
                if !check(&mut machine, &effects, |machine| machine.write_port(port, value), name)
                    || random.below(64) == 0
                {
                    machine.reset_to(&fresh);
                }
            }
        }
    }
}

#[test]
fn every_next_register_that_pages_or_changes_timing_is_declared() {
    let mut random = Random(14);
    for spec in ["next", "next:mhz=3.5:timing=128k:contention"] {
        let fresh = halted(spec);
        let mut machine = fresh.clone();
        for register in (0..=255).cycle().take(256 * 32) {
            if register % 64 == 0 {
                machine.reset_to(&fresh);
            }
            if register % 8 == 0 {
                machine.write_port(random.pick(&[0x123B, 0x123B, 0x7FFD, 0x1FFD]), random.byte());
            }
            let value = random.byte();
            let effects = effects(&machine.switches().next_registers, register.into(), value);
            let name = || format!("${value:02X} to NextReg ${register:02X} on {spec}");
            if !check(&mut machine, &effects, |machine| machine.write_next_register(register, value), name) {
                machine.reset_to(&fresh);
            } else if machine.run(Limit::frame(machine.now().frame + 1), &mut ()).is_ok() {
                assert_eq!(machine.timing(), fresh.timing(), "{} changes the next frame", name());
            }
        }
    }
}

/// Of a routine that nothing calls.
fn proof(spec: &str, body: &str) -> Status {
    let program = program(spec, &format!("jr $\n;@ time <= 400\nwork: {body}\n ret"));
    let machine = Machine::new(&program, &target(spec), None).unwrap();
    let files = MemoryFiles::default();
    timing::check(&program, &target(spec), &machine, &timing::Options::new(&files)).verdicts[0].status
}

/// Stores 200 and then 1 at one address, with a change of paging around the second store, and counts down from what
/// is there. It is quick only if both stores reach the same byte.
fn stores_around(address: u16, setup: &str, change: &str, undo: &str) -> String {
    format!("{setup} : ld hl,{address} : ld (hl),200 : {change} : ld (hl),1 : {undo} : ld b,(hl) : djnz $")
}

fn out(port: u16, value: &str) -> String {
    format!("ld bc,{port} : ld a,{value} : out (c),a")
}

#[test]
fn an_unknown_layer_2_bank_matters_only_where_it_is_mapped() {
    for (register, mapping) in [("$12", "5"), ("$13", "13")] {
        let known = format!("nextreg {register},9");
        let unknown = format!("ld a,e : nextreg {register},a");
        let setup = format!("{known} : {}", out(0x123B, mapping));
        assert_eq!(proof("next", &stores_around(0x1000, &setup, &known, &known)), Status::Proved);
        assert_eq!(proof("next", &stores_around(0x1000, &setup, &unknown, &known)), Status::Unknown);
        let remapped = format!("{unknown} : nextreg $50,40");
        assert_eq!(proof("next", &stores_around(0x1000, &setup, &remapped, "nop")), Status::Unknown);
        assert_eq!(proof("next", &stores_around(0x1000, "nextreg $50,40", &unknown, &known)), Status::Proved);
    }
}

#[test]
fn a_write_that_pages_nothing_at_once_is_still_remembered() {
    let bank = |value| out(0x7FFD, value);
    assert_eq!(proof("zx128", &stores_around(0xC000, &bank("$10"), &bank("$11"), "nop")), Status::Proved);
    // With paging locked, the byte that is read back is the 1, and not the 200.
    let locked = stores_around(0xC000, &bank("$30"), &bank("$11"), &bank("$10"));
    assert_eq!(proof("zx128", &locked), Status::Proved);
    assert!(!proof("zx128", &stores_around(0xC000, &bank("$10"), &bank("$11"), &bank("$10"))).passes());
}
