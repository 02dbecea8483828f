//! Random programs against SkoolKit's contended simulator, and the stand-in against the ROMs that SkoolKit has.

use std::path::{Path, PathBuf};
use std::process::Command;

use takt80::format::{ImageOptions, write_image};
use takt80::isa::{self, Instruction, Mnemonic::*, Operand};
use takt80::sim::{Interrupt, Limit, Machine, Observer, Rom, Watch};
use takt80::source::Disk;

use crate::rig::{Random, finish, machine, program, target, with_keys};

pub fn output_of(command: &mut Command) -> String {
    let output = command.output().expect("SkoolKit is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Instructions that stay in line. Each gets fresh pointers into slow and fast memory, so none overwrites the code.
fn random_lines(random: &mut Random) -> String {
    let leaves =
        [Jp, Jr, Djnz, Call, Ret, Reti, Retn, Rst, Halt, Ei, In, Ini, Ind, Inir, Indr, Out, Outi, Outd, Otir, Otdr];
    let forms: Vec<_> =
        isa::forms().filter(|form| form.cpu() == isa::Cpu::Z80 && !leaves.contains(&form.mnemonic)).collect();
    let mut lines = String::new();
    for _ in 0..150 {
        let mut pointer = || random.pick(&[0x7100, 0xA100, 0xE100]) + random.below(256) as i32;
        let [bc, de, hl, ix, sp, nn] = std::array::from_fn(|_| pointer());
        lines += &format!(" ld bc,{bc} : ld de,{de} : ld hl,{hl} : ld ix,{ix} : ld iy,{hl} : ld sp,{sp}\n");
        let mut mnemonic = random.pick(&forms).mnemonic;
        if random.below(2) == 0 {
            mnemonic = random.pick(&[Ld, Ld, Push, Pop, Add, Inc, Ex, Ldi, Ldir, Lddr, Cpir, Rld]);
        }
        let form = random.pick(&forms.iter().filter(|form| form.mnemonic == mnemonic).collect::<Vec<_>>());
        let values: Vec<_> = form
            .operands
            .iter()
            .filter_map(|operand: &Operand| [None, Some(nn & 0x7F), Some(nn)][usize::from(operand.size())])
            .collect();
        if matches!(mnemonic, Ldir | Lddr | Cpir | Cpdr) {
            lines += &format!(" ld bc,{}\n", 1 + random.below(40));
        }
        lines += &format!(" {}\n", Instruction::new(mnemonic, &form.operands, &values).unwrap());
        lines += &match random.below(8) {
            0 => format!(" ld bc,{} : out (c),a\n", random.pick(&[0x00FE, 0x40FE, 0x40FF, 0xC0FF, 0xC0FE])),
            1 => " ld b,3 : djnz $ : jr c,$+2 : call z,$+3\n".to_owned(),
            _ => String::new(),
        };
    }
    lines
}

#[test]
#[ignore = "needs SkoolKit"]
fn random_programs_take_skoolkits_time() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 1..=24 {
        let mut random = Random(seed * 0x9E37_79B9);
        let (spec, origin, at) =
            (["zx48", "zx128"][seed as usize % 2], random.pick(&[0x6000, 0x8003]), 10_000 + random.below(50_000));
        let paging = format!("ld bc,$7FFD : ld a,{} : out (c),a", 0x10 + random.pick(&[0, 1, 3, 4, 7]));
        let body = format!("jp main\n org {origin}\nmain: {paging}\n{}", random_lines(&mut random));
        let mut ours = machine(spec, &body);
        ours.skip_to(at as u32);
        let ours = finish(ours);

        let path = folder.path().join("random.sna");
        let image = write_image(&program(spec, &format!("{body}\n jr $")), &path, &ImageOptions::default()).unwrap();
        std::fs::write(&path, image).unwrap();
        let options = [
            "--cmio",
            "--no-interrupts",
            "--state",
            &format!("tstates={at}"),
            "--stop",
            &ours.pc().0.to_string(),
            "--stats",
        ];
        let report = output_of(Command::new("trace.py").args(options).arg(&path));
        assert!(
            report.contains(&format!("time: {} T-states", ours.now().clock.0)),
            "seed {seed}: {:?}, but {report}",
            ours.now()
        );
    }
}

/// The longest time from an interrupt to the next watched instruction.
#[derive(Default)]
struct Slowest {
    began: Option<u64>,
    clocks: u64,
}

impl Observer for Slowest {
    fn interrupt(&mut self, _: &mut Machine, interrupt: &Interrupt) {
        self.began = Some(interrupt.at.clock.0);
    }

    fn instruction(&mut self, machine: &mut Machine) {
        self.clocks = self.clocks.max(self.began.take().map_or(0, |began| machine.now().clock.0 - began));
    }
}

pub fn rom_folder() -> PathBuf {
    let package = output_of(Command::new("python3").args(["-c", "import skoolkit; print(skoolkit.__file__)"]));
    Path::new(package.trim()).with_file_name("resources")
}

#[test]
#[ignore = "needs SkoolKit"]
fn the_stand_in_is_never_cheaper_than_the_rom() {
    let keys = "shift symbol space enter a q z b 1 5 6 0".split(' ');
    for spec in ["zx48", "zx128"] {
        let target = target(spec);
        let program = program(spec, "ei : halt : jr $-1");
        let paths: Vec<_> = target.rom.files.iter().map(|name| rom_folder().join(name)).collect();
        let rom = Rom::read(&paths, &Disk).ok();
        for (one, other) in keys.clone().flat_map(|one| keys.clone().map(move |other| (one, other))) {
            let mut machine = Machine::new(&program, &target, rom.as_ref()).unwrap();
            machine.watch(takt80::program::Address(0x8002), Watch::Execute, true);
            let mut slowest = Slowest::default();
            with_keys(machine, &format!("2..9 {one} {other}\n11 {other}\n13 {one}"))
                .run(Limit::frame(20), &mut slowest)
                .unwrap();
            assert!(
                (800..=target.rom.stand_in.into()).contains(&slowest.clocks),
                "{spec}, {one} and {other}: {}",
                slowest.clocks
            );
        }
    }
}
