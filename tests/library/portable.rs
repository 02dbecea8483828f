//! The files that suit every machine.

use takt80::source::MemoryFiles;

use crate::trial::{STACK, Trial, hold, noise, with_data};

#[test]
fn delays() {
    hold("delay.asm", "z80", |name, trial| {
        let mut wait = |times: Vec<u32>| times.iter().for_each(|time| drop(trial.call(&time.to_string()).run(&[])));
        match name {
            "delay" => wait([0, 4, 69_888].into_iter().chain(7..100).chain(4090..4170).collect()),
            "delay_straight" => wait([0, 4].into_iter().chain(7..60).collect()),
            "delay_nops" => wait((0..30).chain(1020..1040).chain([19_968]).collect()),
            "delay_hl" => {
                trial.call("");
                (0..300).chain([32_768, 65_535]).for_each(|time| drop(trial.run(&[("hl", time)])));
            }
            _ => {}
        }
    });
}

#[test]
fn interrupts() {
    let pairs = ["af", "bc", "de", "hl", "ix", "iy", "af'", "bc'", "de'", "hl'"];
    let values: Vec<_> = pairs.into_iter().zip((1..).map(|number| 0x1234 * number)).collect();
    hold("im2.asm", "z80", |name, trial| match name {
        "im2_setup" => {
            trial.writable = 0xFDFD..0xFF01;
            let end = trial.call("$FE00, $FDFD, $1234").run(&[]);
            assert_eq!(end.bytes(0xFDFD, 260), [&[0xC3, 0x34, 0x12][..], &[0xFD; 257]].concat());
            assert_eq!((end.get("i"), end.get("im")), (0xFE, 2));
        }
        "im2_table" => assert_eq!(trial.data("$8181"), [0x81; 257]),
        "im2_select" => {
            let end = trial.call("$9000").run(&[]);
            assert_eq!((end.get("i"), end.get("im")), (0x90, 2));
        }
        "push_all" => assert_eq!(trial.call("").run(&values).get("sp"), STACK - 20),
        "pop_all" => {
            let load = |first: usize| {
                (first..first + 4).map(|at| format!("ld hl,{} : push hl : ", values[at].1)).collect::<String>()
            };
            let restore = "pop hl : pop de : pop bc : pop af";
            let (main, other, ix, iy) = (load(0), load(6), values[4].1, values[5].1);
            trial.before =
                format!("{other}{restore} : exx : exa : {main}{restore} : ld ix,{ix} : ld iy,{iy} : push_all");
            let end = trial.call("").run(&[]);
            assert!(values.iter().all(|&(name, value)| end.get(name) == value) && end.get("sp") == STACK);
        }
        _ => {}
    });
}

#[test]
fn fills_and_copies() {
    hold("stack.asm", "z80", |name, trial| {
        let data = with_data(trial, 400);
        for size in (2..140).step_by(2).chain([400, 16_384]).filter(|&size| size <= 400 || name == "stack_fill") {
            let to = 0x10000 - size;
            trial.writable = to as u32..0x10000;
            let (end, expected) = match name {
                "stack_fill" => {
                    (trial.call(&format!("{to}, {size}")).run(&[("de", 0x0201)]), &[1, 2].repeat(size / 2)[..])
                }
                "stack_copy" => (trial.call(&format!("data, {to}, {size}")).run(&[]), &data[..size]),
                "ldi_copy" => (trial.call(&size.to_string()).run(&[("hl", 0xA000), ("de", to as u16)]), &data[..size]),
                _ => return,
            };
            assert_eq!(end.bytes(to, size), expected);
        }
    });
}

#[test]
fn notes_are_in_tune() {
    hold("ay.asm", "z80", |_, trial| {
        for clock in [1_000_000, 1_773_450, 2_000_000] {
            for (note, period) in (0..).zip(trial.words(&format!("{clock}, 96"))) {
                let exact = f64::from(clock) / 16.0 / (440.0 * 2f64.powf(f64::from(note - 45) / 12.0));
                assert!((f64::from(period) - exact).abs() < 0.6, "note {note}: {period} for {exact}");
            }
        }
    });
}

#[test]
fn the_pulse_follows_the_beats_round_the_loop() {
    hold("beatmap.asm", "z80", |name, trial| {
        // Frames 0, 20, 22, 300 and 399. The count passes 44 while it waits for 300, which has the same low byte.
        trial.files = MemoryFiles::default().with("beats.txt", "0\n0.4\n0.44\n6\n7.98\n");
        trial.after = " generate beatmap beats.txt --length 8 --loop 2 --pulse 9,5,1 --name tune\n org $A000\nstate: beatmap_state".into();
        trial.writable = 0xA000..0xA005;
        match name {
            "beatmap_state" => assert_eq!(trial.data(""), [0; 5]),
            "beatmap_start" => assert_eq!(trial.call("tune, state").run(&[]).bytes(0xA000, 2), [0, 0]),
            "beatmap_step" => {
                trial.before = "beatmap_start tune, state".into();
                trial.call("tune, state");
                let mut since_beat = usize::MAX;
                for frame in (0..400).chain(100..400).chain(100..110) {
                    since_beat = if [0, 20, 22, 300, 399].contains(&frame) { 0 } else { since_beat + 1 };
                    let end = trial.run(&[]);
                    assert_eq!(end.get("a"), *[9, 5, 1].get(since_beat).unwrap_or(&0), "frame {frame}");
                    trial.go_on_from(end);
                }
            }
            _ => {}
        }
    });
}

fn unpack(trial: &mut Trial, is_backwards: bool, data: &[u8]) {
    let (length, direction) = (data.len(), if is_backwards { "backwards" } else { "" });
    trial.files = MemoryFiles::default().with("data", data);
    trial.after = format!("unpacked equ {length}\n org $9000\n inczx0 {direction} \"data\"\npacked equ $-$9000");
    trial.writable = 0x1000..0x1000 + length as u32;
    let (last_packed, last) = (trial.call("").address("$8FFF+packed").0, 0x0FFF + length as u16);
    let end =
        trial.run(&if is_backwards { [("hl", last_packed), ("de", last)] } else { [("hl", 0x9000), ("de", 0x1000)] });
    assert!(end.bytes(0x1000, length) == data);
    assert_eq!(end.get("de"), if is_backwards { 0x0FFF } else { last + 1 });
}

#[test]
fn zx0_data_unpacks() {
    let two_letters: Vec<_> = noise(1, 900).iter().map(|byte| byte & 1).collect();
    let sparse: Vec<_> = noise(2, 900).iter().map(|&byte| if byte < 60 { byte } else { 0 }).collect();
    let far_repeat = [noise(3, 300), noise(4, 2500), noise(3, 300)].concat();
    let text = include_bytes!("../../macros/im2.asm").to_vec();
    hold("zx0.asm", "z80", |name, trial| {
        for data in [&vec![5], &vec![0; 700], &noise(5, 256), &two_letters, &sparse, &far_repeat, &text] {
            unpack(trial, name.ends_with("backwards"), data);
        }
    });
}
