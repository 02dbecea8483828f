//! The simulator's short cuts, each held to a run that stops at every instruction and so can take none.

use takt80::isa::Control;
use takt80::program::{Address, TStates};
use takt80::sim::{Access, DisplayWrite, Limit, Machine, Observer, Physical, Store, Watch};

use crate::rig::{program, target, with_keys};

const SPECTRUMS: [&str; 6] = ["zx48", "zx128", "zxplus3", "pentagon", "next", "next:mhz=3.5:contention"];
const OTHERS: [&str; 3] = ["cpc6128", "ondra", "next:mhz=14"];

/// Counts the interrupts at $7000, which is contended, and at $B000.
const HANDLER: &str = "di : ld sp,$BF00 : ld hl,$A000 : ld de,$A001 : ld bc,256 : ld (hl),$A1 : ldir
 ld a,$C3 : ld ($A1A1),a : ld hl,handler : ld ($A1A2),hl : ld a,$A0 : ld i,a : im 2 : ei : jr main
handler: push hl : push af : ld hl,$7000 : inc (hl) : ld h,$B0 : inc (hl) : pop af : pop hl : ei : ret
main:";

fn loaded(spec: &str, body: &str) -> Machine {
    Machine::new(&program(spec, body), &target(spec), None).unwrap()
}

/// Compares the two at odd moments, which fall inside the loops and the copies.
fn assert_same_as_stepped(mut free: Machine, what: &str) {
    let mut stepped = free.clone();
    stepped.watch_all(Watch::Execute, true);
    let frame = u64::from(free.timing().frame());
    for leg in 1..=7 {
        let limit = Limit::clock(TStates(leg * (frame + frame / 7 + 1)));
        assert_eq!(free.run(limit, &mut ()), stepped.run(limit, &mut ()), "{what}");
        assert_eq!((free.now(), free.waited(), free.cpu()), (stepped.now(), stepped.waited(), stepped.cpu()), "{what}");
    }
    assert!(free.memory() == stepped.memory(), "{what}");
}

#[test]
fn a_loop_that_waits_for_a_variable_ends_on_the_same_clock() {
    let waits = [
        "jr $",
        "ld a,(hl) : cp c : jr z,wait",
        "ld a,($7000) : sub c : nop : jp z,wait",
        "bit 0,(ix+0) : ex af,af' : ex af,af' : ld a,(hl) : xor c : jr z,wait",
        "ld a,r : ld a,(hl) : cp c : jr z,wait",
        "inc e : ld a,(hl) : cp c : jr z,wait",
        "ex de,hl : ex de,hl : scf : ld a,(hl) : cp c : jr z,wait",
    ];
    for spec in SPECTRUMS.into_iter().chain(OTHERS) {
        for (wait, variable, code) in
            waits.iter().flat_map(|wait| [(wait, "7", "8"), (wait, "B", "8"), (wait, "7", "6")])
        {
            let body = format!(
                "{HANDLER} jp again\n org ${code}800\nagain: ld hl,${variable}000 : ld ix,$B000 : ld c,(hl)\nwait: {wait}\n ld a,r : ld ($B001),a : jr again"
            );
            assert_same_as_stepped(loaded(spec, &body), &format!("{spec}: {wait}, ${variable}000, ${code}800"));
        }
    }
}

#[test]
fn a_loop_that_waits_for_a_port_ends_on_the_same_clock() {
    let waits = [
        "wait: xor a : in a,(254) : cpl : and 31 : jr z,wait",
        " ld bc,$7FFE\nwait: in a,(c) : rra : jr c,wait",
        "wait: in a,(31) : and 16 : jr z,wait",
        "wait: ld a,$40 : in a,(255) : inc a : jr z,wait",
        " ld bc,$243B : ld a,$1F : out (c),a : inc b\nwait: in a,(c) : cp 150 : jr nz,wait",
    ];
    for (spec, wait) in SPECTRUMS.into_iter().flat_map(|spec| waits.map(|wait| (spec, wait))) {
        let machine =
            loaded(spec, &format!("{HANDLER}\n{wait}\n ld hl,$B002 : inc (hl) : ld a,r : inc l : ld (hl),a : jr main"));
        assert_same_as_stepped(with_keys(machine, "3..4 space\n5..5 joy-fire"), &format!("{spec}: {wait}"));
    }
}

#[test]
fn a_copy_takes_the_same_time_wherever_its_code_source_and_destination_lie() {
    let copies = ["ldir", "lddr", "dup 37\n ldi\n edup", "dup 200\n ldd\n edup"];
    let places =
        [(0x5000, 0x4800), (0x5000, 0xD000), (0xD000, 0x4800), (0xD000, 0xD001), (0x5001, 0x5000), (0x5000, 0x5003)];
    for spec in SPECTRUMS.into_iter().chain(OTHERS) {
        for (copy, code) in copies.into_iter().flat_map(|copy| [(copy, 0x6800), (copy, 0x8800)]) {
            for (from, to) in places {
                let body = format!(
                    "{HANDLER} jp again\n org {code}\nagain: ld hl,{from} : inc (hl) : ld de,{to} : ld bc,1500\n {copy}\n jp again"
                );
                assert_same_as_stepped(loaded(spec, &body), &format!("{spec}: {copy} at {code}, {from} to {to}"));
            }
        }
    }
}

#[derive(Default)]
struct Writes {
    stores: Vec<(Physical, u8, Address)>,
    accesses: Vec<(Physical, u8, Address)>,
    displayed: Vec<DisplayWrite>,
    pushes: Vec<bool>,
}

impl Observer for Writes {
    fn store(&mut self, machine: &Machine, store: &Store) {
        assert_eq!(machine.destination(store.address), Some(store.physical), "the paging is still that of the store");
        self.stores.push((store.physical, store.value, store.instruction));
        self.pushes.push(store.is_push);
    }

    fn access(&mut self, _: &mut Machine, access: &Access) {
        self.accesses.extend(access.physical.map(|physical| (physical, access.value, access.instruction)));
    }

    fn display_write(&mut self, _: &Machine, write: &DisplayWrite) {
        self.displayed.push(*write);
    }
}

fn writes_of(mut machine: Machine, watch: Watch) -> Writes {
    let mut writes = Writes::default();
    machine.watch_all(watch, true);
    machine.watch_display(true);
    machine.run(Limit::frame(2), &mut writes).unwrap();
    writes
}

#[test]
fn stores_in_batches_are_those_that_stop_the_cpu() {
    let pages =
        "ld bc,$7FFD : inc e : ld a,e : and 15 : ld ($C000),a : ld ($4000),a : out (c),a : ld ($C001),de : ld (0),a";
    // The pattern is shown only while the map, which is cleared straight after, has its tile.
    let tiles = "nextreg $6B,$A0 : nextreg $6E,$20 : nextreg $6F,$30 : ld a,5 : ld ($6000),a : ld ($7000+5*32),a : xor a : ld ($6000),a";
    for (spec, work) in [("zx128", pages), ("zxplus3", pages), ("next", pages), ("next", tiles)] {
        let body =
            format!("{HANDLER} {work}\n push de : ld hl,$B000 : ld de,$4100 : ld bc,600 : ldir : pop de : jr main");
        let batched = writes_of(loaded(spec, &body), Watch::Store);
        let stopped = writes_of(loaded(spec, &body), Watch::Write);
        assert!(batched.stores.len() > 1000 && batched.stores == stopped.accesses, "{spec}");
        assert!(!batched.displayed.is_empty() && batched.displayed == stopped.displayed, "{spec}");
    }
}

#[test]
fn a_watch_on_one_address_is_met_inside_a_copy() {
    let mut machine = loaded("zx48", "ld hl,$9000 : ld de,$C000 : ld bc,4000 : ldir : push de : ex (sp),hl : halt");
    let sp = machine.cpu().sp();
    for address in [0xC777, sp - 1] {
        machine.watch(Address(address), Watch::Store, true);
    }
    let mut writes = Writes::default();
    machine.run(Limit::frame(2), &mut writes).unwrap();
    assert_eq!(Vec::from_iter(writes.stores.iter().map(|store| store.2.0)), [0x8009, 0x800B, 0x800C]);
    assert_eq!(writes.pushes, [false, true, true]);
}

#[test]
fn only_calls_returns_and_indirect_jumps_that_are_taken_are_reported() {
    struct Branches(Vec<(Control, u16)>);
    impl Observer for Branches {
        fn instruction(&mut self, machine: &mut Machine) {
            self.0.push((machine.cpu().last_branch(), machine.pc().0));
        }
    }
    let body = "di : xor a : call nz,$9000 : call z,$9000 : ld ix,$9100 : jp (ix)\n org $9000\n ret nz : jp $9004 : ret\n org $9100\n halt";
    let mut machine = loaded("zx48", body);
    let mut branches = Branches(Vec::new());
    machine.watch_calls(true);
    machine.run(Limit::frame(1), &mut branches).unwrap();
    assert_eq!(branches.0, [(Control::Call, 0x9000), (Control::Return, 0x8008), (Control::IndirectJump, 0x9100)]);
}
