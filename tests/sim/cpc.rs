//! The CPC and the Plus, against the gate array's and the ASIC's documented behaviour.

use takt80::picture::Screenshot;
use takt80::program::{Address, TStates};
use takt80::sim::{FaultKind, Limit, Machine};

use crate::rig::{Interrupts, a_after, fault, finish, machine, picture, program, target, with_keys};

const LINE: u32 = 256;
const BLUE: [u8; 3] = [0, 0, 0x80];
const YELLOW: [u8; 3] = [0xFF, 0xFF, 0];
const RED: [u8; 3] = [0xFF, 0, 0];

/// For the CRTC's select port.
pub const UNLOCK: [u8; 17] =
    [1, 0, 0xFF, 0x77, 0xB3, 0x51, 0xA8, 0xD4, 0x62, 0x39, 0x9C, 0x46, 0x2B, 0x15, 0x8A, 0xCD, 0xEE];

fn out(values: &[u16]) -> String {
    values.iter().map(|value| format!(" ld bc,{value} : out (c),c\n")).collect()
}

/// Unlocks the ASIC and maps it at $4000.
fn asic(pokes: &[(u16, u8)]) -> String {
    let start = out(&UNLOCK.map(|byte| 0xBC00 | u16::from(byte))) + &out(&[0x7FB8]);
    pokes.iter().fold(start, |code, (address, value)| code + &format!(" ld a,{value} : ld ({address}),a\n"))
}

/// A pixel of mode 2 on the usual screen.
fn at(picture: &Screenshot, x: usize, y: usize) -> [u8; 3] {
    picture.pixel(64 + x, 36 + y)
}

#[test]
fn six_interrupts_come_52_lines_apart_from_two_lines_into_vsync() {
    let interrupts = Interrupts::of(machine("cpc6128", "ld a,$C9 : ld ($38),a\n.wait: ei : halt : jr .wait"), 3);
    // HSYNC ends 60 characters into a line.
    assert_eq!(interrupts.raised_in(2), [1, 53, 105, 157, 209, 261].map(|line| line * LINE + 240));
    assert_eq!(interrupts.frames, [TStates(79_872); 3]);
}

#[test]
fn a_row_that_follows_itself_has_one_vsync_and_so_interrupts_go_on() {
    let one_row = out(&[0xBC09, 0xBD00, 0xBC04, 0xBD00, 0xBC07, 0xBD00]);
    let code = format!("{one_row} ld a,$C9 : ld ($38),a\n.wait: ei : halt : jr .wait");
    let raised = Interrupts::of(machine("cpc6128", &code), 4).raised_in(2);
    assert!(raised.len() >= 6 && raised.windows(2).all(|pair| pair[1] - pair[0] == 52 * LINE), "{raised:?}");
}

#[test]
fn an_interrupt_takes_five_nops_and_one_less_after_inc_hl() {
    let entry = |last: &str| {
        let mut machine = machine("cpc6128", &format!("ld a,$C9 : ld ($38),a : ei : {last}"));
        machine.skip_to(10 * LINE);
        machine.run(Limit::clock(TStates(4 * (2 + 4 + 1 + 2) + 1)), &mut ()).unwrap();
        assert_eq!(machine.pc(), Address(0x38));
        machine.now().clock.0 / 4 - (2 + 4 + 1 + 2)
    };
    assert_eq!([entry("ld a,(hl)"), entry("inc hl")], [5, 4]);
}

#[test]
fn the_crtc_sets_the_length_of_the_frame() {
    assert_eq!(Interrupts::of(machine("cpc464", &out(&[0xBC05, 0xBD03])), 2).frames[1], TStates(u64::from(315 * LINE)));
}

#[test]
fn vsync_shows_in_the_ppi_for_eight_lines() {
    let vsync_at = |line: u32| {
        let mut machine = machine("cpc464", "ld b,$F5 : in a,(c)");
        machine.skip_to(line * LINE);
        finish(machine).cpu().a() & 1
    };
    assert_eq!([0, 7, 8, 311].map(vsync_at), [1, 1, 0, 0]);
}

#[test]
fn only_a_6128_has_more_banks() {
    let body = format!("{} ld a,5 : ld ($4000),a\n{} ld a,($4000)", out(&[0x7FC4]), out(&[0x7FC0]));
    assert_eq!([a_after("cpc6128", &body), a_after("cpc464", &body)], [0, 5]);
}

#[test]
fn keys_are_read_through_the_sound_chip() {
    let body = out(&[0xF40E, 0xF6C0, 0xF600, 0xF792, 0xF645]) + " ld b,$F4 : in a,(c)";
    assert_eq!(finish(with_keys(machine("cpc464", &body), "0 space")).cpu().a(), 0x7F);
}

#[test]
fn each_mode_spreads_a_pixel_over_its_bits() {
    let width_of_pen_1 = |mode: u16| {
        let picture = picture(machine("cpc464", &(out(&[0x7F8C + mode]) + " ld a,$80 : ld ($C800),a")));
        assert_eq!(at(&picture, 0, 0), BLUE);
        (0..8).filter(|&x| at(&picture, x, 1) == YELLOW).count()
    };
    assert_eq!([0, 1, 2].map(width_of_pen_1), [4, 2, 1]);
}

#[test]
fn a_byte_is_fetched_from_the_screen_that_the_crtc_now_shows() {
    let machine = finish(machine("cpc464", &out(&[0xBC0C, 0xBD10])));
    let first =
        |address| machine.fetches(machine.physical(Address(address))).map(|fetches| (fetches.line, fetches.first));
    assert_eq!([first(0x4000), first(0x4852), first(0xC000)], [Some((0, 72 * LINE)), Some((9, 81 * LINE + 4)), None]);
}

#[test]
fn the_firmware_is_not_there_without_a_rom() {
    assert_eq!(fault("cpc464", "call $BB5A").kind, FaultKind::Firmware(Address(0xBB5A)));
    assert_eq!(finish(machine("cpc464", "ei : halt")).stand_in(), Some((1, TStates(5000))));
}

/// The 6128's firmware takes 8840 T when 13 keys go down at once.
#[test]
fn the_stand_in_pays_for_each_key() {
    let mut machine = machine("cpc6128", "ei : halt");
    machine.set_keys(&takt80::sim::KeyScript::parse("0 a b c d e f g h i j k l m", "keys").unwrap()).unwrap();
    assert!(finish(machine).stand_in().is_some_and(|(_, cost)| cost >= TStates(8840)));
}

#[test]
fn only_the_6128_has_a_disc_controller() {
    assert_eq!(["cpc6128", "cpc464"].map(|spec| a_after(spec, "ld bc,$FB7E : in a,(c)")), [0x80, 0xFF]);
}

#[test]
fn the_asic_stays_hidden_until_it_is_unlocked() {
    let check = " ld a,$FF : ld ($4000),a : ld a,($4000)";
    assert_eq!(a_after("cpcplus", &(asic(&[]) + check)), 0x0F);
    assert_eq!(a_after("cpcplus", &(out(&[0x7FAC]) + check)), 0xFF);
}

#[test]
fn sprites_are_zoomed_and_the_first_is_on_top() {
    let colours = [(0x6422, 0xF0), (0x6424, 0xF0), (0x6425, 0x0F), (0x4000, 1), (0x4100, 2)];
    let places = [(0x6000, 20), (0x6002, 10), (0x6004, 0x05), (0x6008, 20), (0x600A, 10), (0x600C, 0x0E)];
    let picture = picture(machine("cpcplus", &asic(&[&colours[..], &places].concat())));
    assert_eq!([(20, 10), (21, 10), (23, 11)].map(|(x, y)| at(&picture, x, y)), [RED, YELLOW, YELLOW]);
    assert_eq!([(24, 10), (20, 12)].map(|(x, y)| at(&picture, x, y)), [[0, 0, 0x66]; 2]);
}

#[test]
fn a_raster_interrupt_can_move_a_sprite_within_the_frame() {
    let setup = asic(&[(0x6422, 0xF0), (0x4000, 1), (0x6004, 0x05), (0x6800, 50), (0x38, 0xC9)]);
    let main = ".main: ld a,10 : ld ($6002),a : ei : halt : ld a,100 : ld ($6002),a\n.sync: ld b,$F5 : in a,(c) : rra : jr nc,.sync : jr .main";
    let machine = machine("cpcplus", &(setup + main));
    assert_eq!(Interrupts::of(machine.clone(), 2).raised_in(1), [(72 + 50) * LINE + 4 * (46 + 6)]);
    let picture = picture(machine);
    assert_eq!([at(&picture, 0, 10), at(&picture, 0, 100)], [RED; 2]);
}

#[test]
fn the_plus_splits_the_screen_after_a_line() {
    let machine = machine("cpcplus", &asic(&[(0x6801, 7), (0x6802, 0x00), (0x6803, 0x80), (0x0100, 0x80)]));
    assert_eq!(at(&picture(machine), 0, 8), YELLOW);
}

#[test]
fn a_sound_list_can_raise_an_interrupt() {
    let list = [(0x9000, 10), (0x9001, 0x10), (0x9002, 0x30), (0x9003, 0x40)];
    let start = [(0x6800, 255), (0x6C01, 0x90), (0x38, 0xC9), (0x6C0F, 1)];
    let machine = finish(machine("cpcplus", &(asic(&[&list[..], &start].concat()) + &out(&[0x7F9D]) + " ei : halt")));
    assert!((10 * LINE..15 * LINE).contains(&machine.now().t), "after a pause of 10 lines: {:?}", machine.now());
}

#[test]
fn a_cartridge_starts_in_rom_and_pages_its_banks_at_c000() {
    let source = "org 0\n ld bc,$DF85 : out (c),c : ld a,($C000) : jr $\n slot 3 : page 5 : org $C000 : db 55 : page 3";
    let mut program = program("cpcplus", source);
    program.start.entry = Address(0);
    let mut machine = Machine::new(&program, &target("cpcplus"), None).unwrap();
    machine.run(Limit::frame(1), &mut ()).unwrap();
    assert!(machine.is_rom(machine.pc()));
    assert_eq!(machine.cpu().a(), 55);
}

#[test]
fn the_raster_interrupt_comes_as_the_monitors_sync_ends() {
    let raised = |width: u16| {
        let machine = machine("cpcplus", &(asic(&[(0x6800, 50)]) + &out(&[0xBC03, 0xBD80 + width])));
        Interrupts::of(machine, 2).raised_in(1)[0] % LINE / 4
    };
    assert_eq!([4, 6, 14].map(raised), [46 + 4, 46 + 6, 46 + 6]);
}

#[test]
fn a_new_raster_line_withdraws_a_request() {
    let taken = |line: u8| {
        let wait = " ld bc,1000\n.wait: dec bc : ld a,b : or c : jr nz,.wait\n";
        let rewrite = format!(" ld a,{line} : ld ($6800),a : xor a : ei : nop : nop : di");
        a_after("cpcplus", &(asic(&[(0x38, 0x3C), (0x39, 0xC9), (0x6800, 10)]) + wait + &rewrite))
    };
    assert_eq!([10, 200].map(taken), [1, 0]);
}

#[test]
fn a_sound_lists_request_outlasts_its_interrupt_until_the_vector_is_written() {
    let status = |vector: &[(u16, u8)]| {
        let list = [(0x9000, 0x30), (0x9001, 0x40), (0x6800, 255), (0x6C01, 0x90), (0x38, 0xC9), (0x6C0F, 1)];
        a_after("cpcplus", &(asic(&[vector, &list].concat()) + &out(&[0x7F9D]) + " ei : halt : ld a,($6C0F)")) & 0x40
    };
    assert_eq!([status(&[]), status(&[(0x6805, 0)])], [0x40, 0]);
}

#[test]
fn a_shorter_hsync_moves_the_picture_right_by_bytes() {
    let left_edge = |width: u16| {
        let picture = picture(machine("cpc464", &(out(&[0xBC03, 0xBD80 + width]) + " ld a,$F0 : ld ($C000),a")));
        (0..64).find(|&x| at(&picture, x, 0) == YELLOW)
    };
    assert_eq!([14, 6, 5, 4].map(left_edge), [0, 0, 8, 16].map(Some));
}
