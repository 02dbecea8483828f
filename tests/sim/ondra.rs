//! The Ondra. The CPU's share of a frame is that of the MiSTer core: (311 - lines) x 128 T.

use takt80::program::Address;
use takt80::sim::Limit;

use crate::rig::{fault, finish, machine, picture, with_keys};

/// Sets the lines as programs do, and switches the picture on.
fn show(lines: u8) -> String {
    format!("ld bc,{} : in a,(c) : ld a,3 : out (3),a", 0x4000 | u16::from(lines.rotate_right(1)))
}

#[test]
fn the_cpu_stalls_for_as_many_lines_as_are_shown() {
    let usable = |spec, body: &str| {
        let mut machine = machine(spec, body);
        machine.run(Limit::frame(10), &mut ()).unwrap();
        39_936 - machine.waited().0 / 10
    };
    assert_eq!([255, 240, 192].map(|lines| usable("ondra", &show(lines))), [7168, 9088, 15_232]);
    assert_eq!([usable("ondra", "nop"), usable("ondra:lines=192", "nop")], [39_936, 15_232]);
}

#[test]
fn the_top_left_byte_moves_with_the_number_of_lines() {
    for (lines, address) in [(255, 0xFFFF), (192, 0xFF60)] {
        let machine = finish(machine("ondra", &format!("{} : ld a,$40 : ld ({address}),a", show(lines))));
        let fetches = machine.fetches(machine.physical(Address(address))).unwrap();
        assert_eq!((fetches.line, fetches.column, fetches.first), (0, 0, 5120));
        let picture = picture(machine);
        assert_eq!([picture.pixel(0, 0), picture.pixel(1, 0), picture.pixel(1, 1)], [[0; 3], [255; 3], [0; 3]]);
    }
}

#[test]
fn keys_lie_over_the_top_of_memory_when_asked_for() {
    let read = |port_3: u8| {
        finish(with_keys(machine("ondra", &format!("ld a,{port_3} : out (3),a : ld a,($E005)")), "0 enter")).cpu().a()
    };
    assert_eq!([read(6), read(2)], [0xEF, 0]);
}

#[test]
fn a_stray_in_that_wrecks_the_picture_stops_the_run() {
    assert!(fault("ondra:lines=192", "ld a,$7F : in a,($FE)").to_string().contains("any IN sets the 8253"));
}
