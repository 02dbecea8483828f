//! The CPU against Fuse's and SingleStepTests' recordings, and the Z80N against its documentation.

use std::io::{BufRead, BufReader};

use serde_json::Value;
use takt80::isa::CycleKind;
use takt80::program::Registers;
use takt80::sim::cpu::Cpu;

use crate::rig::{Recorder, data, step};

fn single_step_cpu(state: &Value) -> Cpu {
    let word = |name: &str| state[name].as_u64().unwrap() as u16;
    let pair = |high, low| word(high) << 8 | word(low);
    let registers = Registers {
        af: pair("a", "f"),
        bc: pair("b", "c"),
        de: pair("d", "e"),
        hl: pair("h", "l"),
        af_alt: word("af_"),
        bc_alt: word("bc_"),
        de_alt: word("de_"),
        hl_alt: word("hl_"),
        ix: word("ix"),
        iy: word("iy"),
        sp: word("sp"),
        pc: word("pc"),
        i: word("i") as u8,
        r: word("r") as u8,
        interrupt_mode: word("im") as u8,
        interrupts_enabled: word("iff1") != 0,
    };
    let mut cpu = Cpu::new(&registers, false);
    (cpu.iff2, cpu.memptr) = (word("iff2") != 0, word("wz"));
    if word("q") != 0 {
        cpu.latch_q();
    }
    cpu
}

#[test]
#[ignore = "needs TAKT80_TEST_DATA"]
fn matches_single_step_tests_on_every_clock() {
    let file = data("cpu/singlestep/z80-v1-first25.jsonl.gz");
    let number = |value: &Value| value.as_u64().unwrap() as usize;
    let mut count = 0;
    for line in BufReader::new(flate2::read::GzDecoder::new(&file[..])).lines() {
        let case: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let (name, before, after) = (case["name"].as_str().unwrap(), &case["initial"], &case["final"]);
        let mut memory = vec![0; 0x10000];
        for pair in before["ram"].as_array().unwrap() {
            memory[number(&pair[0])] = number(&pair[1]) as u8;
        }
        let mut cpu = single_step_cpu(before);
        let input = case["ports"][0][1].as_u64().map(|value| value as u8);
        let mut bus = step(&mut cpu, Recorder { input, ..Recorder::new(&mut memory) });
        if bus.clocks() == 4 && matches!(&name[..2], "DD" | "FD") {
            bus = step(&mut cpu, bus);
        }

        let wanted = single_step_cpu(after);
        let state = |cpu: &Cpu| (cpu.registers(), cpu.iff2, cpu.memptr, cpu.q());
        assert_eq!(state(&cpu), state(&wanted), "{name}");
        for pair in after["ram"].as_array().unwrap() {
            assert_eq!(usize::from(bus.memory[number(&pair[0])]), number(&pair[1]), "{name}");
        }
        // Each clock shows an address and the control pins. R is left out, since it moves on during a refresh.
        let mut clocks = case["cycles"].as_array().unwrap().iter();
        for cycle in &bus.cycles {
            let (strobe, pins) = match cycle.kind {
                CycleKind::Fetch | CycleKind::Read => (1, "r-m-"),
                CycleKind::Write => (1, "-wm-"),
                CycleKind::In => (2, "r--i"),
                CycleKind::Out => (2, "-w-i"),
                CycleKind::Idle => (0, "----"),
            };
            for clock in 0..cycle.clocks {
                let recorded = clocks.next().unwrap_or_else(|| panic!("{name} takes too long"));
                assert_eq!(recorded[2], if clock == strobe { pins } else { "----" }, "{name}");
                if cycle.kind != CycleKind::Fetch || clock < 2 {
                    let ignored = if cycle.kind == CycleKind::Idle { 0x7F } else { 0 };
                    assert_eq!(number(&recorded[0]) | ignored, usize::from(cycle.address) | ignored, "{name}");
                }
            }
            if cycle.kind == CycleKind::Out {
                assert_eq!(number(&case["ports"][0][1]), usize::from(cycle.value), "{name}");
            }
        }
        assert!(clocks.next().is_none(), "{name} ends too soon");
        count += 1;
    }
    assert_eq!(count, 40_100);
}

/// Two lines of registers, and then lines of memory.
fn fuse_state(lines: &[&str], memory: &mut [u8]) -> (Cpu, u32) {
    let hex =
        |line: &str| line.split_whitespace().map_while(|word| u16::from_str_radix(word, 16).ok()).collect::<Vec<_>>();
    let [af, bc, de, hl, af_alt, bc_alt, de_alt, hl_alt, ix, iy, sp, pc, memptr] = hex(lines[0])[..] else { panic!() };
    let [i, r, iff1, iff2, mode, halted, ..] = hex(lines[1])[..] else { panic!() };
    let (i, r, interrupt_mode, interrupts_enabled) = (i as u8, r as u8, mode as u8, iff1 != 0);
    // Fuse keeps PC on the HALT.
    let pc = pc + halted;
    let registers = Registers {
        af,
        bc,
        de,
        hl,
        af_alt,
        bc_alt,
        de_alt,
        hl_alt,
        ix,
        iy,
        sp,
        pc,
        i,
        r,
        interrupt_mode,
        interrupts_enabled,
    };
    let mut cpu = Cpu::new(&registers, false);
    (cpu.iff2, cpu.memptr, cpu.halted) = (iff2 != 0, memptr, halted != 0);
    for block in lines[2..].iter().map(|line| hex(line)).filter(|block| !block.is_empty()) {
        for (address, &byte) in (usize::from(block[0])..).zip(&block[1..]) {
            memory[address] = byte as u8;
        }
    }
    (cpu, lines[1].split_whitespace().last().unwrap().parse().unwrap())
}

/// Fuse's events, but for the contention of ports, which is the machine's business.
fn fuse_events(bus: &Recorder) -> Vec<String> {
    let mut events = Vec::new();
    let mut t = 0;
    for cycle in &bus.cycles {
        let (address, value) = (cycle.address, cycle.value);
        match cycle.kind {
            CycleKind::Idle => events.extend((t..t + cycle.clocks).map(|t| format!("{t} MC {address:04x}"))),
            CycleKind::In => events.push(format!("{} PR {address:04x} {value:02x}", t + 1)),
            CycleKind::Out => events.push(format!("{} PW {address:04x} {value:02x}", t + 1)),
            CycleKind::Fetch | CycleKind::Read => events.push(format!("{t} MC {address:04x}")),
            CycleKind::Write => {
                events.extend([format!("{t} MC {address:04x}"), format!("{} MW {address:04x} {value:02x}", t + 3)]);
            }
        }
        t += cycle.clocks;
    }
    events
}

#[test]
#[ignore = "needs TAKT80_TEST_DATA"]
fn matches_fuses_tests_on_every_cycle() {
    // These stop inside a repeating instruction, whose flags and MEMPTR there Fuse has otherwise than SingleStepTests.
    const STOP_INSIDE_A_REPEAT: [&str; 5] = ["edb2_1", "edb3_1", "edb9_2", "edba_1", "edbb_1"];
    let [inputs, results] =
        ["in", "expected"].map(|end| String::from_utf8(data(&format!("cpu/fuse/tests.{end}"))).unwrap());
    let cases = |text| {
        str::split(text, "\n\n").map(|case| case.trim().lines().collect::<Vec<_>>()).filter(|case| !case.is_empty())
    };
    let mut count = 0;
    for (input, result) in cases(&inputs).zip(cases(&results)) {
        let name = input[0];
        assert_eq!(name, result[0]);
        let mut memory: Vec<u8> = [0xDE, 0xAD, 0xBE, 0xEF].repeat(0x4000);
        let (mut cpu, duration) = fuse_state(&input[1..], &mut memory);
        let events: Vec<_> =
            result[1..].iter().take_while(|line| line.starts_with(' ')).map(|line| line.trim()).collect();
        let mut wanted_memory = memory.clone();
        let (wanted, wanted_duration) = fuse_state(&result[1 + events.len()..], &mut wanted_memory);

        let mut bus = Recorder::new(&mut memory);
        // Fuse never stops after a prefix.
        while bus.clocks() < duration || bus.cycles.last().is_some_and(|last| is_prefix(last, &bus)) {
            bus = step(&mut cpu, bus);
        }
        // Fuse skips the read of a branch's operand when it is not taken, so reads are compared by their MC events.
        let wanted_events: Vec<_> =
            events.into_iter().filter(|event| !event.contains(" MR ") && !event.contains(" PC ")).collect();
        assert_eq!(fuse_events(&bus), wanted_events, "{name}");
        assert_eq!(bus.clocks(), wanted_duration, "{name}");
        assert!(bus.memory == wanted_memory, "{name}");
        if STOP_INSIDE_A_REPEAT.contains(&name) {
            cpu.set_f(wanted.f());
            cpu.memptr = wanted.memptr;
        }
        let state = |cpu: &Cpu| (cpu.registers(), cpu.iff2, cpu.memptr, cpu.halted);
        assert_eq!(state(&cpu), state(&wanted), "{name}");
        count += 1;
    }
    assert_eq!(count, 1356);
}

fn is_prefix(last: &crate::rig::Recorded, bus: &Recorder) -> bool {
    let after_cb = bus.cycles.iter().rev().nth(1).is_some_and(|cycle| cycle.value == 0xCB);
    last.kind == CycleKind::Fetch && matches!(last.value, 0xDD | 0xFD) && !after_cb
}

/// Runs `ED` and then `bytes` at $8000 until PC leaves the instruction.
fn z80n(bytes: &[u8], registers: Registers, memory: &mut [u8]) -> Registers {
    memory[0x8000] = 0xED;
    memory[0x8001..][..bytes.len()].copy_from_slice(bytes);
    let mut cpu = Cpu::new(&Registers { pc: 0x8000, ..registers }, true);
    while cpu.pc == 0x8000 {
        step(&mut cpu, Recorder::new(memory));
    }
    cpu.registers()
}

#[test]
fn z80n_register_instructions() {
    let before = Registers { af: 0x1201, bc: 0x2405, de: 0x8F0B, hl: 0x47E3, ..Registers::default() };
    for (bytes, af, bc, de, hl) in [
        (&[0x23][..], 0x2101, 0x2405, 0x8F0B, 0x47E3),         // swapnib
        (&[0x24], 0x4801, 0x2405, 0x8F0B, 0x47E3),             // mirror
        (&[0x27, 0x01], 0x1254, 0x2405, 0x8F0B, 0x47E3),       // test 1
        (&[0x28], 0x1201, 0x2405, 0xF0B0, 0x47E3),             // bsla, by $24 mod 32
        (&[0x29], 0x1201, 0x2405, 0xF8F0, 0x47E3),             // bsra
        (&[0x2A], 0x1201, 0x2405, 0x08F0, 0x47E3),             // bsrl
        (&[0x2B], 0x1201, 0x2405, 0xF8F0, 0x47E3),             // bsrf
        (&[0x2C], 0x1201, 0x2405, 0xF0B8, 0x47E3),             // brlc
        (&[0x30], 0x1201, 0x2405, 143 * 11, 0x47E3),           // mul
        (&[0x31], 0x1200, 0x2405, 0x8F0B, 0x47F5),             // add hl,a
        (&[0x36, 0xFF, 0xFF], 0x1201, 0x2404, 0x8F0B, 0x47E3), // add bc,-1
        (&[0x93], 0x1201, 0x2405, 0x8F0B, 0x4803),             // pixeldn, from line 63 to 64
        (&[0x94], 0x1201, 0x2405, 0x8F0B, 0x5721),             // pixelad, line 143 and pixel 11
        (&[0x95], 0x1001, 0x2405, 0x8F0B, 0x47E3),             // setae
    ] {
        let after = z80n(bytes, before, &mut vec![0; 0x10000]);
        assert_eq!((after.af, after.bc, after.de, after.hl), (af, bc, de, hl), "{bytes:02X?}");
    }
}

#[test]
fn z80n_copies_skip_the_byte_in_a() {
    let before = Registers { af: 0x0200, bc: 3, de: 0xA001, hl: 0x9002, sp: 0xA003, ..Registers::default() };
    for (bytes, copied) in [
        (&[0xB4][..], [3, 4, 5]),               // ldirx
        (&[0xBC], [3, 9, 1]),                   // lddrx
        (&[0xB7], [9, 3, 4]),                   // ldpirx
        (&[0xA5], [3, 9, 9]),                   // ldws
        (&[0x8A, 0x12, 0x34], [0x34, 0x12, 9]), // push $1234
    ] {
        let mut memory = vec![9; 0x10000];
        memory[0x9000..0x9005].copy_from_slice(&[1, 2, 3, 4, 5]);
        z80n(bytes, before, &mut memory);
        assert_eq!(memory[0xA001..0xA004], copied, "{bytes:02X?}");
    }
}
