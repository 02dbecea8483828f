//! The writes that are reported as changing the picture, against the picture as it is drawn.

use takt80::picture::Rgb;
use takt80::program::{Address, Family, TStates};
use takt80::sim::{DisplayWrite, Layer, Limit, Machine, Observer, Physical, Register};

use crate::cpc::UNLOCK;
use crate::next::dma;
use crate::rig::{Random, machine, target};

/// `ld (hl),a`, `out (c),a`, `in a,(c)` and `nextreg 0,a` lie here, in memory that no scene shows.
const CODE: u16 = 0x8000;
const INSTRUCTIONS: [u8; 8] = [0x77, 0xED, 0x79, 0xED, 0x78, 0xED, 0x92, 0];

#[derive(Default)]
struct Reports(Vec<DisplayWrite>);

impl Observer for Reports {
    fn display_write(&mut self, _: &Machine, write: &DisplayWrite) {
        self.0.push(*write);
    }
}

#[derive(Clone, Copy, Debug)]
enum Write {
    Memory(u16, u8),
    Port(u16, u8),
    /// The Ondra's counters are written by IN.
    Input(u16),
    NextRegister(u8, u8),
}

impl Write {
    /// Unobserved, but for memory, which only the CPU can write through the ASIC.
    fn apply(self, machine: &mut Machine) {
        match self {
            Self::Port(port, value) => machine.write_port(port, value),
            Self::NextRegister(register, value) => machine.write_next_register(register, value),
            _ => _ = self.run(machine),
        }
    }

    /// By one instruction. `None` if that faults.
    fn run(self, machine: &mut Machine) -> Option<Vec<DisplayWrite>> {
        let (offset, address, value) = match self {
            Self::Memory(address, value) => (0, address, value),
            Self::Port(port, value) => (1, port, value),
            Self::Input(port) => (3, port, 0),
            Self::NextRegister(register, value) => {
                machine.poke(Address(CODE + 7), register);
                (5, 0, value)
            }
        };
        for (register, value) in [
            (Register::Pc, CODE + offset),
            (Register::Hl, address),
            (Register::Bc, address),
            (Register::A, value.into()),
        ] {
            machine.set_register(register, value);
        }
        let mut reports = Reports::default();
        while machine.pc() == Address(CODE + offset) {
            machine.run(Limit::clock(TStates(machine.now().clock.0 + 1)), &mut reports).ok()?;
        }
        Some(reports.0)
    }
}

/// Writes that prepare, such as a choice of register, and then the one that is judged.
type Trial = Vec<Write>;

struct Scene {
    name: String,
    /// At the start of a frame, with a steady picture.
    start: Machine,
    old: Vec<Rgb>,
    machine: Machine,
}

/// The CPU stands still to the end of the frame.
fn finish_frame(machine: &mut Machine) {
    let frame = machine.now().frame;
    machine.skip_to(machine.now().t + 4);
    if machine.now().frame == frame {
        machine.skip_to(0);
    }
}

fn pixels(machine: &Machine) -> Vec<Rgb> {
    machine.picture().unwrap().pixels.clone()
}

fn steady_pixels(machine: &mut Machine) -> Vec<Rgb> {
    machine.record_picture(false);
    finish_frame(machine);
    machine.record_picture(true);
    finish_frame(machine);
    pixels(machine)
}

impl Scene {
    /// The first 320K of RAM are noise.
    fn new(spec: &str, name: &str, setup: &[Write], random: &mut Random) -> Self {
        let mut machine = machine(spec, "nop");
        let ram = match target(spec).family {
            Family::Next => 0x50000,
            Family::Spectrum if spec != "zx48" => 0x20000,
            _ => 0x10000,
        };
        for index in 0..ram {
            machine.poke_physical(Physical(index), random.byte());
        }
        for (address, byte) in (CODE..).zip(INSTRUCTIONS) {
            machine.poke(Address(address), byte);
        }
        for write in setup {
            write.apply(&mut machine);
        }
        finish_frame(&mut machine);
        let old = steady_pixels(&mut machine);
        assert!(machine.now().frame < 12, "FLASH must not turn during a trial");
        machine.watch_display(true);
        Self { name: format!("{spec} {name}"), start: machine.clone(), old, machine }
    }

    /// Makes the write from `t`. Gives what was reported, and this frame's picture.
    fn attempt(&mut self, trial: &Trial, t: u32) -> Option<(Vec<DisplayWrite>, Vec<Rgb>)> {
        let (write, preparations) = trial.split_last().unwrap();
        self.machine.reset_to(&self.start);
        for preparation in preparations {
            preparation.apply(&mut self.machine);
        }
        self.machine.skip_to(t.clamp(self.machine.now().t, self.machine.timing().frame() - 100));
        let reports = write.run(&mut self.machine)?;
        finish_frame(&mut self.machine);
        self.machine.run(Limit::frame(0), &mut ()).ok()?;
        Some((reports, pixels(&self.machine)))
    }

    /// Tries the write at a random time, and then as near as it can to each end of the times that were reported.
    /// Gives whether it changed the picture.
    fn judge(&mut self, trial: &Trial, random: &mut Random) -> bool {
        let t = random.below(self.start.timing().frame() as usize - 100) as u32;
        let Some((reports, drawn)) = self.attempt(trial, t) else { return false };
        let new = steady_pixels(&mut self.machine);
        self.compare(trial, &reports, &drawn, &new);
        if let Some(report) = reports.first().filter(|_| new != self.old) {
            let delay = report.at.t - t;
            for edge in [report.fetches.first.saturating_sub(random.below(2) as u32), report.fetches.last() + 1] {
                if let Some((reports, drawn)) = self.attempt(trial, edge.saturating_sub(delay)) {
                    self.compare(trial, &reports, &drawn, &new);
                }
            }
        }
        new != self.old
    }

    fn compare(&self, trial: &Trial, reports: &[DisplayWrite], drawn: &[Rgb], new: &[Rgb]) {
        let name = format!("{}: {trial:02X?} gave {reports:?}", self.name);
        if reports.is_empty() {
            assert!(drawn == self.old && new == self.old, "{name}, but the picture changed");
        } else if reports.iter().all(|report| report.at.t <= report.fetches.first) {
            assert!(drawn == new, "{name}, but the frame is not the new picture");
        } else if reports.iter().all(|report| report.at.t > report.fetches.last()) {
            assert!(drawn == self.old, "{name}, but the frame is not the old picture");
        }
    }

    /// `PROPTEST_CASES` replaces `count`.
    fn judge_many(mut self, count: usize, random: &mut Random, trial: impl Fn(&mut Random) -> Trial) -> usize {
        let count = std::env::var("PROPTEST_CASES").map_or(count, |cases| cases.parse().unwrap());
        (0..count).filter(|_| self.judge(&trial(random), random)).count()
    }
}

/// Anywhere but in the code.
fn memory_write(random: &mut Random, ranges: &[(u16, usize)]) -> Write {
    let (start, length) = random.pick(ranges);
    let address = start + random.below(length) as u16;
    Write::Memory(if address & 0xFFF0 == CODE { address + 0x10 } else { address }, random.byte())
}

fn any_port(random: &mut Random) -> Write {
    Write::Port(random.below(0x10000) as u16, random.byte())
}

#[test]
fn the_spectrums_report_what_changes_their_picture() {
    let mut random = Random(48);
    for (spec, paging) in [("zx48", 0x10), ("zx128", 0x15), ("zx128", 0x1F), ("zxplus3", 0x17), ("pentagon", 0x1F)] {
        let scene = Scene::new(spec, &format!("${paging:02X}"), &[Write::Port(0x7FFD, paging)], &mut random);
        let changes = scene.judge_many(100, &mut random, |random| {
            vec![match random.below(5) {
                0 => Write::Port(random.pick(&[0x00FE, 0x7FFD, 0x3FFD, 0x1FFD]), random.byte()),
                1 => any_port(random),
                _ => memory_write(
                    random,
                    &[(0x4000, 0x1C00), (0x5800, 0x300), (0xC000, 0x1C00), (0xD800, 0x300), (0, 0x10000)],
                ),
            }]
        });
        assert!(changes > 20, "{spec}");
    }
}

#[test]
fn the_ondra_reports_what_changes_its_picture() {
    let mut random = Random(186);
    for spec in ["ondra", "ondra:lines=100", "ondra:lines=255"] {
        let changes = Scene::new(spec, "", &[], &mut random).judge_many(100, &mut random, |random| {
            vec![match random.below(5) {
                0 => Write::Port(3, random.pick(&[2, 3, 7])),
                1 => any_port(random),
                2 => Write::Input(0x4000 | u16::from(random.byte())),
                _ => memory_write(random, &[(0xD000, 0x3000)]),
            }]
        });
        assert!(changes > 5, "{spec}");
    }
}

fn crtc(register: u8, value: u8) -> Trial {
    vec![Write::Port(0xBC00, register), Write::Port(0xBD00, value)]
}

fn cpc_trial(random: &mut Random) -> Trial {
    match random.below(8) {
        0 => vec![Write::Port(0x7F00, random.below(20) as u8), Write::Port(0x7F00, 0x40 | random.byte() & 0x1F)],
        1 => vec![Write::Port(0x7F00, random.byte())],
        2 => crtc(random.below(18) as u8, random.byte()),
        3 => crtc(random.pick(&[1, 3, 5, 6, 12, 13]), random.below(40) as u8),
        4 => vec![any_port(random)],
        _ => vec![memory_write(random, &[(0xC000, 0x4000), (0, 0x10000)])],
    }
}

#[test]
fn the_cpc_reports_what_changes_its_picture() {
    let mut random = Random(464);
    let overscan = [crtc(1, 46), crtc(2, 49), crtc(6, 32), crtc(7, 34), crtc(12, 0x3D), crtc(13, 0x10)].concat();
    let short_rows =
        [crtc(9, 3), crtc(4, 77), crtc(6, 50), crtc(7, 60), crtc(12, 0x13), vec![Write::Port(0x7F00, 0x8C)]].concat();
    for (name, setup) in [("usual", vec![]), ("overscan", overscan), ("short rows", short_rows)] {
        let changes = Scene::new("cpc6128", name, &setup, &mut random).judge_many(80, &mut random, cpc_trial);
        assert!(changes > 10, "{name}");
    }
}

#[test]
fn the_plus_reports_what_changes_its_picture() {
    let mut random = Random(4000);
    for (name, split_line, scroll) in [("usual", 0, 0), ("split and scrolled", 77, 0xB5)] {
        let mut setup = Vec::from(UNLOCK.map(|byte| Write::Port(0xBC00, byte)));
        setup.push(Write::Port(0x7F00, 0xB8));
        setup.extend((0x4000..0x4300).chain(0x6400..0x6440).map(|address| Write::Memory(address, random.byte())));
        for (sprite, size) in [(0x6000, 0x05), (0x6008, 0x0F), (0x6010, 0)] {
            let place = [random.byte(), 1, random.byte() / 2, 0, size];
            setup.extend((sprite..).zip(place).map(|(address, value)| Write::Memory(address, value)));
        }
        setup.extend(
            [(0x6801, split_line), (0x6802, 0x01), (0x6804, scroll)]
                .map(|(address, value)| Write::Memory(address, value)),
        );
        let changes = Scene::new("cpcplus", name, &setup, &mut random).judge_many(120, &mut random, |random| {
            let registers = [(0x4000, 0x400), (0x6000, 0x18), (0x6400, 0x48), (0x6800, 8), (0x6C00, 16)];
            if random.below(3) == 0 { cpc_trial(random) } else { vec![memory_write(random, &registers)] }
        });
        assert!(changes > 20, "{name}");
    }
}

fn next_registers(pairs: &[(u8, u8)]) -> Vec<Write> {
    pairs.iter().map(|&(register, value)| Write::NextRegister(register, value)).collect()
}

/// In bank 5, in bank 7, or in or just past Layer 2.
fn next_memory_trial(random: &mut Random) -> Trial {
    let layer_2_page = 18 + random.below(11) as u8;
    let page = random.pick(&[10, 10, 11, 14, layer_2_page, layer_2_page]);
    vec![Write::NextRegister(0x56, page), memory_write(random, &[(0xC000, 0x2000)])]
}

#[test]
fn the_next_reports_the_memory_of_each_mode() {
    let mut random = Random(302);
    let modes: &[(&str, &[(u8, u8)])] = &[
        ("ULA", &[]),
        ("shadow screen, scrolled", &[(0x69, 0x40), (0x26, 13), (0x27, 203)]),
        ("second screen", &[(0x69, 1)]),
        ("hi-colour", &[(0x69, 2)]),
        ("hi-res", &[(0x69, 0x0E)]),
        ("LoRes", &[(0x15, 0x80), (0x32, 77), (0x33, 9)]),
        ("Radastan", &[(0x15, 0x80), (0x6A, 0x30), (0x32, 3)]),
        (
            "Layer 2 blended with a ULA that is off",
            &[(0x69, 0x80), (0x16, 99), (0x17, 200), (0x68, 0x80), (0x15, 0x1C)],
        ),
        ("Layer 2 of 320", &[(0x69, 0x80), (0x70, 0x10), (0x16, 9), (0x71, 1), (0x17, 30)]),
        ("Layer 2 of 640", &[(0x69, 0x80), (0x70, 0x20), (0x16, 9)]),
        ("tilemap", &[(0x6B, 0x80), (0x6E, 0x3C), (0x6F, 0x10), (0x30, 13), (0x31, 5)]),
        ("512 tiles in bank 7", &[(0x6B, 0xE3), (0x6C, 1), (0x6E, 0), (0x6F, 0x88), (0x2F, 1), (0x30, 3)]),
        ("text", &[(0x6B, 0xC9), (0x6E, 0x80), (0x6F, 0x20)]),
    ];
    let mut changes = 0;
    for (index, (name, registers)) in modes.iter().enumerate() {
        let spec = ["next:mhz=3.5", "next", "next:mhz=7:timing=48k"][index % 3];
        changes += Scene::new(spec, name, &next_registers(registers), &mut random).judge_many(
            16,
            &mut random,
            next_memory_trial,
        );
    }
    assert!(changes > 40);
}

#[test]
fn the_next_reports_memory_that_only_the_copper_shows() {
    let mut random = Random(60);
    // From line 0 the ULA shows, scrolled. From line 90 Layer 2 does, and from line 140 with another scroll.
    let list = [
        0x69, 0, 0x27, 50, 0x17, 0, 0x80, 90, 0x69, 0x80, 0x27, 0, 0x80, 140, 0x17, 99, 0x80, 200, 0x69, 0, 0xFF, 0xFF,
    ];
    let setup = [next_registers(&list.map(|byte| (0x60, byte))), next_registers(&[(0x62, 0xC0)])].concat();
    assert!(Scene::new("next", "copper", &setup, &mut random).judge_many(60, &mut random, next_memory_trial) > 3);
}

#[test]
fn the_next_reports_the_registers_that_change_its_picture() {
    let mut random = Random(28);
    // Each layer is clipped, so that all of them show.
    let windows = [(0x18, [10, 120, 5, 120]), (0x1B, [50, 150, 0, 140])];
    let clips: Vec<_> = windows.iter().flat_map(|&(register, edges)| edges.map(|edge| (register, edge))).collect();
    let layers: [(&str, &[(u8, u8)]); 3] = [
        ("next", &[(0x69, 0x80), (0x6B, 0x80)]),
        ("next:mhz=3.5", &[(0x69, 0x86), (0x70, 0x10), (0x6B, 0xA0), (0x15, 0x3B), (0x43, 0x0F), (0x68, 0x60)]),
        ("next:mhz=14", &[(0x15, 0x81), (0x6A, 0x20)]),
    ];
    for (spec, registers) in layers {
        let mut setup = next_registers(&[registers, &clips].concat());
        setup.extend((0..512).map(|_| Write::Port(0x5B, random.byte())));
        setup.extend(
            [[40, 32, 0, 0x80], [2, 0, 0, 0x81], [200, 210, 0, 0x81]]
                .concat()
                .into_iter()
                .map(|byte| Write::Port(0x57, byte)),
        );
        let changes = Scene::new(spec, "registers", &setup, &mut random).judge_many(60, &mut random, |random| {
            let value = random.byte();
            let (start, length) = random.pick(&[
                (0x12, 11),
                (0x26, 2),
                (0x2F, 11),
                (0x42, 2),
                (0x4A, 3),
                (0x68, 10),
                (0x68, 4),
                (0, 256),
            ]);
            let palette =
                Write::NextRegister(0x43, random.byte() & 0x70 | if spec.ends_with("3.5") { 0x0F } else { 0 });
            match random.below(8) {
                0 => vec![Write::Port(random.pick(&[0xFE, 0xFF, 0x7FFD, 0x123B, 0xFF3B]), value)],
                1 => vec![Write::Port(0x303B, random.below(4) as u8), Write::Port(random.pick(&[0x57, 0x5B]), value)],
                2 => vec![palette, Write::NextRegister(0x40, random.byte() / 8), Write::NextRegister(0x41, value)],
                _ => vec![Write::NextRegister((start + random.below(length)) as u8, value)],
            }
        });
        assert!(changes > 10, "{spec}");
    }
}

fn reports(spec: &str, body: &str) -> Vec<DisplayWrite> {
    let mut machine = machine(spec, body);
    machine.watch_display(true);
    let mut reports = Reports::default();
    machine.run(Limit::frame(2), &mut reports).unwrap();
    reports.0
}

fn layers(spec: &str, body: &str) -> Vec<Layer> {
    reports(spec, body).iter().map(|write| write.fetches.layer).collect()
}

#[test]
fn writes_that_cannot_change_the_picture_are_not_reported() {
    for (spec, body) in [
        (
            "zx128",
            "ld a,$17 : out ($FE),a : ld bc,$7FFD : out (c),a : ld ($C000),a : ld ($5B00),a : ld b,$FF : out (c),a",
        ),
        ("cpc6128", "ld bc,$7F00 : out (c),c : ld c,$44 : out (c),c : ld c,$8D : out (c),c : ld c,$C4 : out (c),c"),
        ("cpc6128", "ld bc,$BC0C : out (c),c : ld bc,$BD30 : out (c),c : ld ($4000),a : ld ($C7D0),a"),
        ("ondra:lines=100", "ld a,7 : out (3),a"),
        ("next", "nextreg $56,18 : ld ($C000),a : nextreg $16,1 : nextreg $15,1 : nextreg $40,9 : nextreg $61,0"),
        ("next", "nextreg $43,$40 : nextreg $41,$55 : out ($5B),a : nextreg $34,1 : nextreg $1C,15 : nextreg $1A,0"),
    ] {
        assert_eq!(layers(spec, body), [], "{spec}: {body}");
    }
}

#[test]
fn a_flip_is_used_line_by_line_and_moves_the_watch() {
    let writes = reports("zx128", "ld bc,$7FFD : ld a,$1F : out (c),a : ld ($4000),a : xor a : ld ($C000),a");
    let [flip, pixels] = writes[..] else { panic!("{writes:?}") };
    let uses = flip.fetches;
    // The ULA reads from 2 T after a line's first pixel, and the last attribute 5 T into the 16th group of 8 T.
    assert_eq!((uses.layer, uses.first, uses.count, uses.step), (Layer::ScreenFlip, 14_364, 192, 228));
    assert_eq!(uses.last(), 14_362 + 191 * 228 + 15 * 8 + 5);
    assert_eq!((pixels.physical, pixels.instruction), (Some(Physical(7 * 0x4000)), Address(0x800B)));
}

#[test]
fn the_crtc_takes_its_start_address_at_one_moment() {
    let uses = reports("cpc464", "ld bc,$BC0C : out (c),c : ld bc,$BD10 : out (c),c")[0].fetches;
    assert_eq!((uses.first, uses.last()), (72 * 256 - 1, 72 * 256 - 1));
}

#[test]
fn the_dma_is_reported_and_the_copper_only_when_it_is_programmed() {
    let into_screen = format!("nextreg $55,10 : {}", dma(0x6B, "$10", 0xAD));
    assert_eq!(layers("next", &into_screen), [Layer::Pixels; 100]);
    assert_eq!(layers("next", "nextreg $63,$4A : nextreg $63,1 : nextreg $62,$C0"), [Layer::Copper; 2]);
}

#[test]
fn only_tiles_that_the_map_has_are_reported() {
    let tilemap = "nextreg $68,$80 : nextreg $6F,$20 : nextreg $6B,$A0 : ld a,1 : ld ($4000+40*9),a";
    let writes = reports("next:mhz=3.5:timing=48k", &format!("{tilemap} : ld ($6020),a : ld ($6040),a"));
    let uses = writes.last().unwrap().fetches;
    assert_eq!(writes.len(), 4, "two registers, the map and tile 1");
    // Row 9 of the map lies 40 lines into the paper, and starts 16 T before it.
    assert_eq!((uses.layer, uses.first, uses.count), (Layer::TilePatterns, 14_336 + 40 * 224 - 16, 8));
}
