//! Files, and the esxDOS calls that reach them. Registers are as in the NextZXOS API.

use takt80::program::Address;
use takt80::sim::{Limit, Machine, Media};

use crate::rig::{finish, machine};

fn with_level(spec: &str, body: &str) -> Machine {
    let mut media = Media::default();
    media.add_file("Level.bin", b"abcde".to_vec());
    let mut machine = machine(spec, &format!("jr go\nname: db \"LEVEL.BIN\",0\ngo: scf : ld ix,name : {body}"));
    machine.set_media(media);
    machine
}

#[test]
fn a_read_goes_on_where_the_last_ended_and_stops_at_the_end() {
    let read = |count: u16| format!("ld a,($9100) : ld ix,$9000 : ld bc,{count} : rst 8 : db $9D");
    for spec in ["zx48", "next"] {
        let body = format!("ld b,1 : rst 8 : db $9A\n ld ($9100),a : {}\n {}", read(2), read(100));
        let machine = finish(with_level(spec, &body));
        let cpu = machine.cpu();
        assert_eq!((cpu.bc(), cpu.de(), cpu.hl(), cpu.f() & 1), (3, 3, 0x9003, 0));
        assert_eq!([0x9000, 0x9001, 0x9002, 0x9003].map(|address| machine.peek(Address(address))), *b"cde\0");
    }
}

#[test]
fn a_clone_writes_to_its_own_copy_of_a_file() {
    let original =
        with_level("next", "ld b,2 : rst 8 : db $9A\n push af : ld bc,2 : rst 8 : db $9E\n pop af : rst 8 : db $9B");
    let level = |machine: &Machine| machine.media().unwrap().file("level.bin").unwrap().to_vec();
    let mut clone = finish(original.clone());
    assert_eq!([level(&original), level(&clone)], [b"abcde", b"LEcde"]);
    clone.reset_to(&original);
    assert_eq!(level(&clone), b"abcde");
}

#[test]
fn a_call_that_cannot_be_served_stops_the_run() {
    for (body, code) in [("inc ix : ld b,1 : rst 8 : db $9A", "$9A"), ("ld a,1 : rst 8 : db $9D", "$9D")] {
        let fault = with_level("next", body).run(Limit::frame(1), &mut ()).unwrap_err();
        assert!(fault.to_string().contains(&format!("the esxDOS call {code}")), "{fault}");
    }
}
