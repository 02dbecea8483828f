//! The files for each machine.

use takt80::picture::Screenshot;
use takt80::program::Address;
use takt80::sim::{Limit, Machine};

use crate::trial::{hold, try_keys, with_data};

fn spectrum_address(screen: u16, y: u16, column: u16) -> u16 {
    screen + y / 64 * 2048 + y % 8 * 256 + y % 64 / 8 * 32 + column
}

#[test]
fn spectrum() {
    // A Pentagon, because it has no contention.
    hold("zx.asm", "pentagon", |name, trial| match name {
        "zx_key" => try_keys(trial, "ZX_KEY_", &[]),
        "zx_border" => assert_eq!(trial.call("ZX_CYAN").run(&[]).sent_to_low_bytes(), [(0xFE, 5)]),
        "zx_page" => assert_eq!(trial.call("3 | ZX_SHOW_SHADOW").run(&[]).sent, [(0x7FFD, 0x1B)]),
        "zx_page_a" => assert_eq!(trial.call("").run(&[("a", 0x14)]).sent, [(0x7FFD, 0x14)]),
        "zx_ay_write" => assert_eq!(trial.call("").run(&[("a", 8), ("e", 15)]).sent, [(0xFFFD, 8), (0xBFFD, 15)]),
        "zx_ay_send" => {
            let writes =
                (0..).zip(with_data(trial, 13)).flat_map(|(register, value)| [(0xFFFD, register), (0xBFFD, value)]);
            let end = trial.call("13").run(&[("hl", 0xA000)]);
            assert_eq!((end.get("hl"), end.sent), (0xA00D, writes.collect()));
        }
        "zx_line_table" => {
            assert_eq!(
                trial.words("$4005, 3, 189"),
                (3..192).map(|y| spectrum_address(0x4000, y, 5)).collect::<Vec<_>>()
            )
        }
        _ => {
            for screen in [0x4000, 0xC000] {
                trial.call(&if name.starts_with("zx_line") { String::new() } else { screen.to_string() });
                for (y, x) in (0..192).map(|y| (y, y * 37 % 256)) {
                    let here = spectrum_address(screen, y, x / 8);
                    let (got, expected) = match name {
                        "zx_pixel_address" => (trial.run(&[("d", y), ("e", x)]).get("hl"), here),
                        "zx_cell_address" => (trial.run(&[("d", y / 8), ("e", x / 8)]).get("hl"), here & !0x700),
                        "zx_attribute_of" => {
                            (trial.run(&[("h", here >> 8)]).get("h"), (screen + 6144 + y / 8 * 32) >> 8)
                        }
                        "zx_line_down" => {
                            (trial.run(&[("hl", here)]).get("hl"), spectrum_address(screen, y + 1, x / 8))
                        }
                        "zx_line_up" => (trial.run(&[("hl", spectrum_address(screen, y + 1, x / 8))]).get("hl"), here),
                        _ => return,
                    };
                    assert_eq!(got, expected, "{name} at {x}, {y}");
                }
            }
        }
    });
}

/// The picture once the program has come to rest.
fn picture(mut machine: Machine) -> Screenshot {
    machine.run(Limit::frame(machine.now().frame + 2), &mut ()).unwrap();
    machine.still_picture().unwrap()
}

#[test]
fn next() {
    const SHOW_SPRITE: &str = "nextreg NEXT_LAYERS,NEXT_SHOW_SPRITES : next_sprite_select 9 : ld a,40 \
        : out ($57),a : out ($57),a : xor a : out ($57),a : ld a,NEXT_SPRITE_VISIBLE|3 : out ($57),a";
    let sprite_pixel = |machine| picture(machine).pixel(2 * 40, 40);
    hold("next.asm", "next", |name, trial| {
        let data = with_data(trial, 512);
        let sent_to = |port: u16| data.iter().map(move |&value| (port, value));
        match name {
            "next_read" => assert_eq!(trial.call("NEXT_MMU+4").run(&[]).get("a"), 4),
            "next_page" => assert_eq!(trial.call("$C000, 20").run(&[]).sent, [(0x56, 40), (0x57, 41)]),
            "next_line_interrupt" => assert_eq!(trial.call("260").run(&[]).sent, [(0x23, 4), (0x22, 7)]),
            "next_colour" => assert_eq!(trial.data("$523"), [0b1010_1001, 1]),
            "next_palette_upload" => {
                let end = trial.call("NEXT_SPRITE_PALETTE, 0, 256").run(&[("hl", 0xA000)]);
                assert_eq!(end.sent, [(0x43, 0x20), (0x40, 0)].into_iter().chain(sent_to(0x44)).collect::<Vec<_>>());
            }
            "next_sprite_select" => assert_eq!(trial.call("127").run(&[]).sent, [(0x303B, 127)]),
            "next_sprite_upload" => {
                trial.before = format!("ld a,%00011100 : ld (data+256),a : {SHOW_SPRITE}");
                assert_eq!(sprite_pixel(trial.call("2, 512").run(&[("hl", 0xA000)]).machine), [0, 255, 0]);
            }
            "next_sprites_hide" => {
                trial.before = format!(
                    "ld a,$FF : ld (data),a : ld hl,data : next_sprite_upload 3,1 : {SHOW_SPRITE} : next_sprite_select 5"
                );
                trial.call("");
                let [spared, hidden] = [4, 5].map(|count| sprite_pixel(trial.run(&[("b", count)]).machine) == [255; 3]);
                assert!(spared && !hidden);
            }
            "next_dma_send" => {
                let mut sent = trial.call("$57").run(&[("hl", 0xA000), ("de", 512)]).sent;
                sent.retain(|write| write.0 as u8 != 0x6B);
                assert_eq!(sent, sent_to(0x57).collect::<Vec<_>>());
            }
            "next_dma_copy" => {
                trial.writable = 0xC000..0xC200;
                assert_eq!(trial.call("512").run(&[("hl", 0xA000), ("de", 0xC000)]).bytes(0xC000, 512), data);
            }
            _ => {}
        }
    });
}

fn cpc_address(width: u16, y: u16) -> u16 {
    0xC000 + y / 8 * width + y % 8 * 2048
}

#[test]
fn cpc() {
    let spellings = [
        ("open-bracket", "["),
        ("close-bracket", "]"),
        ("backslash", "\\"),
        ("caret", "^"),
        ("minus", "-"),
        ("at", "@"),
        ("colon", ":"),
        ("slash", "/"),
        ("point", "."),
        ("comma", ","),
    ];
    let colours =
        include_str!("../../macros/cpc.asm").lines().skip_while(|line| !line.starts_with("CPC_BLACK")).take(27);
    hold("cpc.asm", "cpc6128", |name, trial| match name {
        "cpc_mode" => assert_eq!(trial.call("2").run(&[]).sent, [(0x7F8E, 0x8E)]),
        "cpc_ink" => {
            // The firmware's number of a colour is its green, red and blue in base 3.
            for (number, line) in colours.clone().enumerate() {
                let end = trial.call(&format!("CPC_BORDER, {}", line.split(' ').next().unwrap())).run(&[]);
                assert_eq!(
                    picture(end.machine).pixel(0, 0),
                    [3, 9, 1].map(|weight| [0, 0x66, 0xFF][number / weight % 3])
                );
            }
        }
        "cpc_ink_number" => {
            for number in 0..27 {
                let end = trial.call(&format!("CPC_BORDER, {number}")).run(&[]);
                let levels = [3, 9, 1].map(|weight| [0, 0x66, 0xFF][number / weight % 3]);
                assert_eq!(picture(end.machine).pixel(0, 0), levels);
            }
        }
        "cpc_ink_table" => {
            let values = colours.clone().map(|line| u8::from_str_radix(&line[line.len() - 2..], 16).unwrap());
            assert_eq!(trial.data(""), values.collect::<Vec<_>>());
        }
        "cpc_page" => assert_eq!(trial.call("5").run(&[]).machine.physical(Address(0x4000)).0, 5 * 0x4000),
        "cpc_crtc" => assert_eq!(trial.call("CPC_CRTC_WIDTH, 32").run(&[]).sent, [(0xBC01, 1), (0xBD20, 32)]),
        "cpc_bare_interrupts" => {
            trial.writable = 0x38..0x3A;
            let end = trial.call("").run(&[]);
            assert_eq!((end.bytes(0x38, 2), end.get("im")), (vec![0xFB, 0xC9], 1));
        }
        "cpc_wait_vsync" => {
            for t in [100, 40_000, 79_800] {
                trial.call("").machine.as_mut().unwrap().skip_to(t);
                let now = trial.run(&[]).machine.now();
                assert!(now.frame == 1 && now.t < 64, "{now:?}");
            }
        }
        "cpc_key_row" => {
            trial.keys = "0.. space u".into();
            assert_eq!([4, 5].map(|row| trial.call("").run(&[("a", row)]).get("a")), [0xFF, 0x7B]);
        }
        "cpc_key" => try_keys(trial, "CPC_KEY_", &spellings),
        "cpc_ay_write" => {
            let sent = trial.call("").run(&[("a", 8), ("e", 15)]).sent;
            let expected = [(0xF4, 8), (0xF6, 0xC0), (0xF6, 0), (0xF4, 15), (0xF6, 0x80), (0xF6, 0)];
            assert_eq!(sent.iter().map(|&(port, value)| (port >> 8, value)).collect::<Vec<_>>(), expected);
        }
        "cpc_line_address" => {
            trial.call("CPC_SCREEN");
            (0..200).for_each(|y| assert_eq!(trial.run(&[("a", y)]).get("hl"), cpc_address(80, y)));
        }
        "cpc_line_down" => {
            for (width, screen) in [(80, 0xC000), (64, 0x4000)] {
                let at = |y| cpc_address(width, y) - 0xC000 + screen + 61;
                trial.call(&width.to_string());
                (0..199).for_each(|y| assert_eq!(trial.run(&[("hl", at(y))]).get("hl"), at(y + 1)));
            }
        }
        "cpc_line_table" => {
            assert_eq!(trial.words("$C000, 64, 5, 99"), (5..104).map(|y| cpc_address(64, y)).collect::<Vec<_>>())
        }
        _ => {}
    });
}

#[test]
fn cpc_plus() {
    hold("plus.asm", "cpcplus", |name, trial| {
        let data = with_data(trial, 256);
        let shows_registers = |machine: &Machine| machine.physical(Address(0x4000)).0 != 0x4000;
        trial.before = "plus_unlock : plus_show_registers".into();
        match name {
            "plus_unlock" => {
                trial.before.clear();
                let mut machine = trial.call("").run(&[]).machine;
                machine.write_port(0x7F00, 0xB8);
                assert!(shows_registers(&machine));
            }
            "plus_show_registers" => {
                trial.before = "plus_unlock".into();
                assert!(shows_registers(&trial.call("").run(&[]).machine));
            }
            "plus_hide_registers" => assert!(!shows_registers(&trial.call("").run(&[]).machine)),
            "plus_colour" => assert_eq!(trial.data("$123"), [0x13, 0x02]),
            "plus_sprite_move" => {
                trial.writable = 0x6078..0x607C;
                assert_eq!(trial.call("15").run(&[("hl", 0x280), ("de", 99)]).bytes(0x6078, 4), [0x80, 2, 99, 0]);
            }
            "plus_sprite_upload" | "plus_sprite_unpack" => {
                trial.writable = 0x4700..0x4800;
                let shifts: &[u8] = if name == "plus_sprite_upload" { &[0] } else { &[4, 0] };
                let pixels = data.iter().flat_map(|byte| shifts.iter().map(move |shift| byte >> shift & 15)).take(256);
                let end = trial.call("").run(&[("hl", 0xA000), ("a", 7)]);
                assert_eq!(end.bytes(0x4700, 256), pixels.collect::<Vec<_>>());
                assert_eq!(usize::from(end.get("hl")), 0xA000 + 256 / shifts.len());
            }
            _ => {}
        }
    });
}

#[test]
fn ondra() {
    hold("ondra.asm", "ondra", |name, trial| match name {
        "ondra_lines" => {
            for lines in [1, 192, 255] {
                let mut machine = trial.call(&lines.to_string()).run(&[]).machine;
                machine.run(Limit::frame(2), &mut ()).unwrap();
                assert_eq!(machine.stall().unwrap().len(), (lines + 1) * 128);
            }
        }
        "ondra_bare_interrupts" => {
            trial.writable = 0x38..0x39;
            let end = trial.call("").run(&[]);
            assert_eq!((end.bytes(0x38, 1), end.get("im")), (vec![0xC9], 1));
        }
        "ondra_key_row" => {
            trial.keys = "0.. left right".into();
            assert_eq!(trial.call("8").run(&[]).get("c") & 0x1F, 0b01101);
        }
        "ondra_key" => try_keys(trial, "ONDRA_KEY_", &[]),
        "ondra_address" => {
            trial.before = "ondra_lines 192".into();
            trial.call("192");
            for (y, column) in [(0, 0), (77, 13), (191, 39)] {
                let mut end = trial.run(&[("d", y), ("e", column)]);
                end.machine.poke(Address(end.get("hl")), 0x80);
                assert_eq!(picture(end.machine).pixel(8 * usize::from(column), y.into()), [255; 3]);
            }
        }
        "ondra_line_down" => {
            let low_byte = |y: u8| u16::from((255 - y).rotate_right(1));
            trial.call("");
            (0..254).for_each(|y| assert_eq!(trial.run(&[("l", low_byte(y))]).get("l"), low_byte(y + 1)));
        }
        "ondra_beep" => assert_eq!(trial.call("").run(&[("a", 5)]).sent_to_low_bytes(), [(0x0A, 0xAF)]),
        "ondra_has_melodik" => assert!(trial.call("").run(&[]).is_zero()),
        "ondra_melodik_write" => {
            assert_eq!(trial.call("").run(&[("a", 0x9F)]).sent_to_low_bytes(), [(9, 0x9F), (0x0A, 0x07), (0x0A, 0x0F)])
        }
        _ => {}
    });
}
