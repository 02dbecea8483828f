//! The Next, against the behaviour that the core's `nextreg.txt` and `ports.txt` describe.

use takt80::picture::Screenshot;
use takt80::program::{Address, TStates};
use takt80::sim::Layer;

use crate::rig::{Interrupts, a_after, clocks, fault, finish, machine, picture};

const RED: [u8; 3] = [255, 0, 0];
const GREEN: [u8; 3] = [0, 255, 0];
const BLACK: [u8; 3] = [0; 3];

/// A point of the 320x256 area.
fn at(picture: &Screenshot, x: usize, y: usize) -> [u8; 3] {
    picture.pixel(2 * x, y)
}

fn read(register: u8) -> String {
    format!("ld bc,$243B : ld a,{register} : out (c),a : inc b : in a,(c)")
}

/// Pattern 0 is red in its top left pixel and green elsewhere.
const PATTERN: &str = "ld a,$E0 : out ($5B),a : ld a,$1C : ld b,255\n.fill: out ($5B),a : djnz .fill\n";

fn sprites(attributes: &[&[u8]]) -> String {
    attributes.concat().iter().fold(PATTERN.to_owned(), |code, byte| code + &format!(" ld a,{byte} : out ($57),a\n"))
}

#[test]
fn reads_wait_at_28_mhz_except_in_page_14() {
    assert_eq!(clocks("next", 0, "ld a,($C000)"), 17);
    assert_eq!(clocks("next", 0, "nextreg $56,14 : ld a,($C000)"), 26 + 16);
}

#[test]
fn the_speed_changes_as_the_program_runs() {
    let machine = finish(machine("next:mhz=3.5", "nextreg $07,3 : nop"));
    assert_eq!((machine.now().clock, machine.now().t, machine.timing().frame()), (TStates(20 + 5), 160 + 5, 567_264));
}

#[test]
fn contention_needs_3_5_mhz_and_is_off_until_asked_for() {
    let cost = |settings: &str| clocks(&format!("next:timing=48k:{settings}"), 14335 - 10, "ld ($4000),a");
    assert_eq!(["mhz=3.5", "mhz=3.5:contention", "mhz=7:contention"].map(cost), [13, 19, 13]);
}

#[test]
fn sixty_hz_begins_with_the_next_frame() {
    assert_eq!(Interrupts::of(machine("next:mhz=3.5", "nextreg $05,4"), 2).frames, [70_908, 60_192].map(TStates));
}

#[test]
fn the_old_paging_ports_set_the_mmu() {
    assert_eq!(
        a_after("next", &format!("ld bc,$DFFD : ld a,1 : out (c),a : ld b,$7F : ld a,3 : out (c),a : {}", read(0x57))),
        23
    );
    assert_eq!(a_after("next", "nextreg $50,40 : ld a,9 : ld ($0000),a : nextreg $56,40 : ld a,($C000)"), 9);
}

#[test]
fn layer_2_can_take_the_writes_to_rom() {
    let picture = picture(machine("next", "ld bc,$123B : ld a,$43 : out (c),a : ld a,$E0 : ld ($0105),a"));
    assert_eq!([at(&picture, 32 + 5, 32 + 65), at(&picture, 32 + 6, 32 + 65)], [RED, BLACK]);
}

#[test]
fn the_line_interrupt_comes_as_the_line_before_ends() {
    let interrupts = Interrupts::of(machine("next:mhz=3.5:timing=48k", "nextreg $23,10 : nextreg $22,6"), 2);
    assert_eq!(interrupts.raised_in(1), [14336 + 9 * 224 + 128]);
}

#[test]
fn the_raster_register_counts_from_the_paper() {
    let mut machine = machine("next:mhz=3.5:timing=48k", &read(0x1F));
    machine.skip_to(14336 + 100 * 224);
    assert_eq!(finish(machine).cpu().a(), 100);
}

#[test]
fn hardware_im2_has_a_vector_for_each_source() {
    let body = "nextreg $C0,1 : ld a,$90 : ld i,a : im 2 : ld hl,done : ld ($9016),hl : ei : halt : rst 0";
    assert_eq!(finish(machine("next", body)).now().frame, 1);
}

/// Copies 100 bytes from $9000 to $A000, with these bytes for WR2 and WR4.
pub fn dma(port: u8, wr2: &str, wr4: u8) -> String {
    let commands = format!("db $7D : dw $9000,100 : db $14,{wr2},{wr4} : dw $A000 : db $82,$CF,$87");
    format!("ld hl,.list : ld bc,(.end-.list)*256+{port} : otir : jr done\n.list: {commands}\n.end:")
}

#[test]
fn the_dma_holds_the_cpu_for_a_read_and_a_write_a_byte() {
    for (spec, port, bytes, each) in
        [("next:mhz=14", 0x6B, 100, 6), ("next:mhz=14", 0x0B, 101, 6), ("next", 0x6B, 100, 6)]
    {
        let mut machine = machine(spec, &dma(port, "$10", 0xAD));
        for address in 0x9000..0x9100 {
            machine.poke(Address(address), 1);
        }
        let machine = finish(machine);
        assert_eq!(machine.view()[0xA000..0xA100].iter().sum::<u8>(), bytes);
        assert_eq!(machine.waited().0, 4 + u64::from(bytes) * each);
    }
}

#[test]
fn only_a_read_of_two_clocks_waits_at_28_mhz() {
    let waited =
        |timing: u8| finish(machine("next", &dma(0x6B, &format!("$54,{timing},$50,{timing}"), 0xAD))).waited().0;
    assert_eq!([2, 1, 0].map(waited), [5, 6, 8].map(|each| 4 + 100 * each));
}

#[test]
fn turning_the_dma_round_after_load_keeps_the_source() {
    let mut machine = machine("next", &dma(0x6B, "$10", 0xAD).replace("$CF,", "$CF,$01,"));
    machine.poke(Address(0x9000), 7);
    assert_eq!(finish(machine).peek(Address(0xA000)), 7);
}

#[test]
fn the_prescaler_paces_the_dma_and_burst_mode_frees_the_cpu() {
    // 875 kHz / 10 is 160 T at 14 MHz, and the state machine adds 3. The last byte has its pause too.
    let waited = |mode| finish(machine("next:mhz=14", &dma(0x6B, "$50,$21,10", mode))).waited().0;
    assert_eq!([waited(0xAD), waited(0xCD)], [4 + 99 * 163 + 162, 4 + 6]);
}

#[test]
fn the_copper_changes_a_colour_in_the_middle_of_a_line() {
    // The fallback colour is green from the top of the paper, and red from pixel 64 of its line 50.
    let list =
        [0x4A, 0x1C, 0x80 | 8 << 1, 50, 0x4A, 0xE0, 0xFF, 0xFF].map(|byte| format!(" nextreg $60,{byte}\n")).concat();
    let picture = picture(machine("next", &format!("nextreg $68,$80\n{list} nextreg $62,$C0")));
    assert_eq!(
        [(0, 31), (32, 32), (32 + 63, 82), (32 + 64, 82)].map(|(x, y)| at(&picture, x, y)),
        [RED, GREEN, GREEN, RED]
    );
}

#[test]
fn sprites_turn_grow_and_follow_their_anchor() {
    let red_pixels = |attributes: &[&[u8]]| {
        let picture = picture(machine("next", &sprites(attributes)));
        (0..256)
            .flat_map(|y| (0..320).map(move |x| (x, y)))
            .filter(|&(x, y)| at(&picture, x, y) == RED)
            .collect::<Vec<_>>()
    };
    assert_eq!(red_pixels(&[&[100, 50, 0, 0x80]]), [(100, 50)]);
    assert_eq!(red_pixels(&[&[100, 50, 0x02, 0x80]]), [(115, 50)], "rotated");
    assert_eq!(red_pixels(&[&[10, 50, 0x05, 0x80]]), [(266, 65)], "mirrored, with bit 8 of X");
    assert_eq!(red_pixels(&[&[100, 50, 0, 0xC0, 0x08]]), [(100, 50), (101, 50)], "twice as wide");
    assert_eq!(red_pixels(&[&[100, 50, 0, 0xC0, 0], &[0xEC, 20, 0, 0xC0, 0x40]]), [(100, 50), (80, 70)], "relative");
    assert_eq!(red_pixels(&[&[100, 50, 2, 0xC0, 0x20], &[20, 0, 0, 0xC0, 0x40]]), [(115, 50), (115, 70)], "unified");
    assert_eq!(red_pixels(&[&[10, 50, 0, 0x80]]), [], "under the border");
}

#[test]
fn a_line_has_time_for_about_a_hundred_sprites() {
    let status =
        |count: usize| a_after("next", &(sprites(&vec![&[100, 50, 0, 0x80][..]; count]) + " ld bc,$303B : in a,(c)"));
    assert_eq!([1, 2, 100, 110].map(status), [0, 1, 1, 3]);
}

#[test]
fn the_tilemap_lies_over_the_ula_and_its_border() {
    let tile = "ld a,$CF : ld ($6020),a : ld a,1 : ld ($4002),a : xor a : ld ($4003),a";
    let picture = picture(machine("next", &format!("nextreg $6F,$20 : nextreg $6B,$80 : {tile}")));
    // Colour 12 is bright green, 15 is transparent over a white border, and 0 is black.
    assert_eq!([8, 9, 10].map(|x| at(&picture, x, 0)), [GREEN, [182; 3], BLACK]);
}

#[test]
fn layer_2_is_fetched_where_it_has_been_scrolled_to() {
    let machine = finish(machine("next:mhz=3.5:timing=48k", "nextreg $69,$80 : nextreg $17,2 : nextreg $56,18"));
    let fetches = machine.fetches(machine.physical(Address(0xC000 + 3 * 256 + 8))).unwrap();
    assert_eq!((fetches.layer, fetches.line, fetches.first), (Layer::Layer2, 3, 14336 + 224 + 4));
}

#[test]
fn the_uart_keeps_its_settings_and_receives_nothing() {
    let after = |high: u8| a_after("next", &format!("ld bc,$153B : ld a,$55 : out (c),a : ld b,{high} : in a,(c)"));
    assert_eq!([0x13, 0x14, 0x15, 0x16].map(after), [0x10, 0, 0x45, 0x18]);
    let interrupting = fault("next", "nextreg $C6,4 : ld bc,$133B : out (c),a");
    assert!(interrupting.to_string().contains("the UART, with its interrupt"));
}

#[test]
fn the_operating_system_and_the_i2c_bus_are_named_as_not_modelled() {
    assert!(fault("next", "rst 8 : db $9A").to_string().contains("the esxDOS call $9A"));
    assert!(fault("next", "ld bc,$113B : in a,(c)").to_string().contains("port $113B (the I2C bus)"));
}

/// In hardware IM 2 with no frame interrupt. Each source has a handler, or else `rst 0`.
fn with_handlers(handlers: &[(u8, &str)], body: &str) -> takt80::sim::Machine {
    let vectors: String =
        handlers.iter().map(|(source, _)| format!(" ld hl,.on{source} : ld ($9000+2*{source}),hl\n")).collect();
    let code: String = handlers.iter().map(|(source, code)| format!(".on{source}: {code}\n")).collect();
    machine(
        "next",
        &format!("nextreg $C4,0 : nextreg $C0,1 : ld a,$90 : ld i,a : im 2 : ld de,0\n{vectors} {body}\n jr $\n{code}"),
    )
}

fn de_after(frames: u64, mut machine: takt80::sim::Machine) -> u16 {
    machine.run(takt80::sim::Limit::frame(frames), &mut ()).unwrap();
    machine.cpu().de()
}

fn ctc(channel: u8, control: u8, constant: u8) -> String {
    format!("ld bc,$183B+256*{channel} : ld a,{control} : out (c),a : ld a,{constant} : out (c),a")
}

#[test]
fn a_source_stays_in_service_until_reti() {
    let count = |end: &str| de_after(5, with_handlers(&[(11, &format!("inc de : ei : {end}"))], "nextreg $C4,1 : ei"));
    assert_eq!(["reti", "ret", "retn"].map(count), [4, 1, 1]);
}

#[test]
fn only_a_higher_source_interrupts_a_handler() {
    // Channel 1's handler raises channels 0 and 2, and counts in D those that have run by its end.
    let handlers =
        [(3, "inc e : ei : reti"), (4, "ei : nextreg $20,5 : nop : nop : ld d,e : reti"), (5, "inc e : ei : reti")];
    assert_eq!(de_after(1, with_handlers(&handlers, "ei : nextreg $20,2")), 0x0102);
}

#[test]
fn in_im_1_the_daisy_chain_raises_nothing() {
    let taken = |mode: u8| {
        Interrupts::of(with_handlers(&[(0, "ei : reti")], &format!("nextreg $22,6 : im {mode} : ei")), 3).accepted.len()
    };
    assert_eq!([1, 2].map(taken), [0, 3]);
}

#[test]
fn the_ctc_counts_28_mhz_at_any_speed() {
    // A frame is 567,264 ticks, which is 141.8 rounds of 16 x 250. The set-up takes less than the fraction.
    for speed in [3, 2] {
        let body = format!("nextreg 7,{speed} : {} : ei", ctc(0, 0x85, 250));
        assert_eq!(de_after(1, with_handlers(&[(3, "inc de : ei : reti")], &body)), 141);
    }
}

#[test]
fn a_ctc_channel_counts_the_zeros_of_the_one_before_and_can_be_read() {
    let body = format!("{} : {} : ei", ctc(1, 0xC5, 10), ctc(0, 0x05, 250));
    assert_eq!(de_after(1, with_handlers(&[(4, "inc de : ei : reti")], &body)), 14);
    // 200 rounds of DJNZ take 2,995 T with their waits: 11 steps of 256.
    assert_eq!(a_after("next", &format!("{} : ld b,200 : djnz $ : ld b,$18 : in a,(c)", ctc(0, 0x25, 100))), 100 - 11);
    assert_eq!(a_after("next", &format!("{} : ld b,9 : djnz $ : {}", ctc(2, 0x05, 1), read(0xC9))), 4);
}

#[test]
fn a_source_that_is_allowed_to_interrupts_the_dma() {
    // 100 paced bytes hold the bus for 32,000 ticks, which is 8 rounds of the timer.
    let during = |allowed: u8| {
        let body = format!("nextreg $CD,{allowed} : {} : ei : {}", ctc(0, 0x85, 250), dma(0x6B, "$50,$21,10", 0xAD));
        finish(with_handlers(&[(3, "inc de : ei : reti")], &body)).cpu().de()
    };
    assert_eq!([0, 1].map(during), [1, 8]);
}

#[test]
fn the_pentagons_modes_and_port_eff7_page() {
    let out = |port: u16, value: u8| format!("ld bc,{port} : ld a,{value} : out (c),a");
    let top = |mode: u8, rest: &str| a_after("next", &format!("nextreg $8F,{mode} : {rest} : {}", read(0x56))) / 2;
    assert_eq!([0, 2, 3].map(|mode| top(mode, &out(0x7FFD, 0x61))), [1, 9, 41]);
    assert_eq!(top(3, &format!("{} : {}", out(0xEFF7, 4), out(0x7FFD, 0x61))), 1);
    assert_eq!(a_after("next", &format!("{} : {}", out(0xEFF7, 8), read(0x51))), 1);
    assert_eq!(top(0, &format!("nextreg $82,$FD : {}", out(0x7FFD, 3))), 0, "the port is turned off");
}

#[test]
fn bits_that_the_core_does_not_keep_read_as_0() {
    let kept = |register: u8| a_after("next", &format!("nextreg {register},$FF : {}", read(register)));
    assert_eq!([0x09, 0x12, 0x4C, 0x6E, 0x6F, 0x71, 0x7E].map(kept), [0xF7, 0x7F, 0x0F, 0xBF, 0xBF, 1, 0]);
    assert_eq!(a_after("next", &format!("im 2 : {}", read(0xC0))), 4);
}

#[test]
fn the_plus3s_floating_bus_shows_the_screen_with_bit_0_set() {
    let mut machine = machine("next:mhz=3.5", "ld bc,$0FFD\n.look: in a,(c) : cp $13 : jr nz,.look");
    for address in 0x5800..0x5AE0 {
        machine.poke(Address(address), 0x12);
    }
    assert!((14_000..16_000).contains(&finish(machine).now().t));
}

#[test]
fn the_ulas_rarer_modes_take_the_cores_palette_entries() {
    let colour = |entry: u8, setup: &str, (x, y): (usize, usize)| {
        picture(machine("next", &format!("nextreg $40,{entry} : nextreg $41,$1C : xor a : out ($FE),a : {setup}")))
            .pixel(x, y)
    };
    assert_eq!(colour(128, "nextreg $42,0 : nextreg $43,1", (2, 2)), GREEN, "ULANext's border");
    let radastan = "ld a,$11 : ld ($4000),a : nextreg $68,8 : nextreg $6A,$20 : nextreg $15,$80";
    assert_eq!(colour(193, radastan, (64, 32)), GREEN, "Radastan with ULA+");
    assert_eq!(
        colour(192 + 16 + 8, "ld a,$80 : ld ($4000),a : nextreg $68,8 : nextreg $69,6", (64, 32)),
        GREEN,
        "hi-res ink"
    );
    let half = |x| colour(1, "ld a,$40 : ld ($4000),a : ld a,1 : ld ($5800),a : nextreg $68,4", (x, 32));
    assert_eq!([64, 65, 66, 67].map(half), [BLACK, GREEN, GREEN, BLACK]);
}
