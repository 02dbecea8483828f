//! The Spectrums and the Pentagon. Times are those of Fuse and of the Sinclair FAQ's "Contended memory".

use takt80::program::{Address, TStates};
use takt80::sim::{FaultKind, Layer, Limit, Machine};

use crate::rig::{Interrupts, a_after, clocks, fault, finish, machine, picture, program, rom, target, with_keys};

const PAGE: &str = "ld bc,$7FFD : out (c),a";

#[test]
fn a_write_to_the_screen_waits_for_the_ula() {
    // The write starts 10 T into the instruction.
    let delays =
        |spec, first: u32| [0, 1, 2, 3, 6, 7, 8].map(|late| clocks(spec, first - 11 + late, "ld ($4000),a") - 13);
    assert_eq!(delays("zx48", 14335), [0, 6, 5, 4, 1, 0, 0]);
    assert_eq!(delays("zx48:late", 14336), [0, 6, 5, 4, 1, 0, 0]);
    assert_eq!(delays("zx128", 14361), [0, 6, 5, 4, 1, 0, 0]);
    assert_eq!(delays("zxplus3", 14361), [0, 1, 0, 7, 4, 3, 2]);
    assert_eq!(delays("pentagon", 17988), [0; 7]);
}

#[test]
fn contention_follows_the_bank() {
    let slow_banks = |spec| {
        let is_slow = |bank: &u8| clocks(spec, 14361 - 39, &format!("ld a,{bank} : {PAGE} : ld ($C000),a")) > 42;
        (0..8).filter(is_slow).collect::<Vec<_>>()
    };
    assert_eq!(slow_banks("zxplus3"), [4, 5, 6, 7]);
    assert_eq!(slow_banks("zx128"), [1, 3, 5, 7]);
}

#[test]
fn ports_are_contended_in_four_ways() {
    // The port's cycle starts at 14335, where the delay is 6.
    let cost = |spec, port: u16| clocks(spec, 14335 - 18, &format!("ld bc,{port} : in a,(c)")) - 18;
    assert_eq!([0x80FF, 0x80FE, 0x40FE, 0x40FF].map(|port| cost("zx48", port)), [4, 9, 10, 16]);
    assert_eq!(clocks("zxplus3", 14400, "ld bc,$40FE : in a,(c)"), 22);
}

#[test]
fn paging_can_be_locked() {
    let body = format!("ld a,$11 : {PAGE} : ld ($C000),a : ld a,$31 : {PAGE} : ld a,$10 : {PAGE} : ld a,($C000)");
    assert_eq!(a_after("zx128", &body), 0x11);
}

#[test]
fn the_plus3_can_have_ram_everywhere() {
    let body = "ld a,7 : ld ($C000),a : ld bc,$1FFD : ld a,1 : out (c),a : ld a,($0000)";
    assert_eq!(a_after("zxplus3", body), 7);
}

#[test]
fn the_floating_bus_shows_what_the_ula_reads() {
    let read_at = |spec, t: u32| {
        let mut machine = machine(spec, "in a,($FF)");
        for (at, byte) in [(0x4000, 1), (0x5800, 2), (0x4001, 3), (0x5801, 4)] {
            machine.poke(Address(at), byte);
        }
        machine.skip_to(t - 10);
        finish(machine).cpu().a()
    };
    assert_eq!([14337, 14338, 14339, 14340, 14341, 14342].map(|t| read_at("zx48", t)), [255, 1, 2, 3, 4, 255]);
    assert_eq!([read_at("zx128", 14364), read_at("pentagon", 17988)], [1, 255]);
}

#[test]
fn keys_and_the_joystick_are_read_while_they_are_held() {
    let read = |body: &str| finish(with_keys(machine("zx48", body), "0..1 W joy-fire\n1 up")).cpu().a();
    assert_eq!(read("ld a,$FB : in a,($FE)"), 0xBD);
    assert_eq!(read("in a,($1F)"), 0x10);
    assert_eq!(read("ld a,$EE : in a,($FE)"), 0xBF);
    assert_eq!(read("ei : halt : halt : ld a,$EE : in a,($FE)"), 0xB6, "Shift and 7");
    assert_eq!(read("ei : halt : halt : halt : ld a,$FB : in a,($FE)"), 0xBF);
}

#[test]
fn the_ay_keeps_only_the_bits_that_it_has() {
    assert_eq!(a_after("zx128", "ld bc,$FFFD : ld a,1 : out (c),a : ld b,$BF : out (c),b : ld b,$FF : in a,(c)"), 0x0F);
}

#[test]
fn the_interrupt_lasts_32_or_36_t() {
    let is_taken = |spec, at: u32| {
        let mut machine = machine(spec, "ei : nop");
        machine.skip_to(at - 8);
        !Interrupts::of(machine, 1).accepted.is_empty()
    };
    assert_eq!(
        [is_taken("zx48", 31), is_taken("zx48", 32), is_taken("zx128", 35), is_taken("zx128", 36)],
        [true, false, true, false]
    );
    assert_eq!(Interrupts::of(machine("zx48", "di"), 3).raised_in(2), [0]);
}

#[test]
fn without_a_rom_a_stand_in_counts_frames_and_reports_keys() {
    let machine = finish(with_keys(machine("zx48", "ei : halt : halt : halt"), "1 q"));
    assert_eq!(machine.stand_in(), Some((3, TStates(1800))));
    assert_eq!([0x5C78, 0x5C08].map(|address| machine.peek(Address(address))), [3, b'q']);
}

#[test]
fn other_uses_of_a_missing_rom_stop_the_run() {
    assert_eq!(
        fault("zx48", "nop : call $0DAF").to_string(),
        "the instruction at $8001 leads into ROM at $0DAF, and there is no ROM; run `takt80 roms --install`, or give --rom (frame 0, T 25)"
    );
    assert_eq!(fault("zx48", "ld a,($3D00)").kind, FaultKind::RomRead(Address(0x3D00)));
    assert_eq!(clocks("zx48", 0, "ld ($0000),a"), 13);
}

#[test]
fn a_rom_is_read_but_never_written() {
    let program = program("zx128", "ld ($0000),a : ld a,($0000) : jr $");
    let mut machine = Machine::new(&program, &target("zx128"), Some(&rom(&[0x5A; 0x4000]))).unwrap();
    machine.run(Limit::frame(1), &mut ()).unwrap();
    assert_eq!(machine.cpu().a(), 0x5A);
    let refusal = Machine::new(&program, &target("zx128"), Some(&rom(&[0; 100]))).err().unwrap();
    assert_eq!(refusal.to_string(), "test.rom has 100 bytes, and a ROM for zx128 has 16K or 32K");
}

#[test]
fn a_read_of_the_paging_port_pages_only_on_the_128k() {
    // In the border nothing drives the bus, so bank 7 comes in.
    let lines = "ld a,1 : ld ($C000),a : ld bc,$7FFD : in a,(c) : ld a,($C000)";
    assert_eq!(["zx128", "zxplus3", "pentagon"].map(|spec| a_after(spec, lines)), [0, 1, 1]);
    assert!(machine("zx128", "nop").switches().port_reads.iter().any(|switch| switch.address.matches(0x7FFD_u16)));
}

#[test]
fn the_systems_copies_of_the_paging_ports_are_set() {
    assert_eq!(["zx48", "zx128", "zxplus3"].map(|spec| a_after(spec, "ld a,($5B5C)")), [0, 0x10, 0x10]);
    assert_eq!(a_after("zxplus3", "ld a,($5B67)"), 4);
}

#[test]
fn the_last_attribute_is_read_at_57245() {
    let machine = machine("zx48", "nop");
    let fetches = |address| machine.fetches(machine.physical(Address(address)));
    assert_eq!(
        fetches(0x4000).map(|fetches| (fetches.layer, fetches.first, fetches.count)),
        Some((Layer::Pixels, 14338, 1))
    );
    assert_eq!(fetches(0x5AFF).map(|fetches| (fetches.line, fetches.column, fetches.last())), Some((184, 31, 57245)));
    assert_eq!(fetches(0x5B00), None);
}

#[test]
fn the_picture_shows_a_change_from_where_the_beam_was() {
    const RED: [u8; 3] = [0xD7, 0, 0];
    const WHITE: [u8; 3] = [0xD7; 3];
    let mut machine = machine("zx48", "ld a,$12 : ld ($5800),a : out ($FE),a");
    machine.record_picture(true);
    machine.skip_to(14336 + 2 * 224 + 140);
    machine.run(Limit::frame(1), &mut ()).unwrap();
    let picture = machine.picture().unwrap();
    assert_eq!([2, 3].map(|line| picture.pixel(48, 48 + line)), [WHITE, RED], "the attribute");
    assert_eq!([2, 3].map(|line| picture.pixel(0, 48 + line)), [WHITE, RED], "the border");
}

#[test]
fn the_shadow_screen_is_bank_7() {
    let body = format!("ld a,$1F : {PAGE} : ld a,$48 : ld ($D800),a");
    assert_eq!(picture(machine("zx128", &body)).pixel(48, 48), [0, 0, 0xFF]);
}

#[test]
fn the_plus_3s_stand_in_allows_for_the_disc_motor() {
    // The call, and the longest path of the ROM's routine.
    const MOTOR: u64 = 17 + 231;
    let cost = |spec| finish(machine(spec, "ei : halt")).stand_in().unwrap().1.0;
    assert!(cost("zxplus3") >= cost("zx128") + MOTOR);
}
