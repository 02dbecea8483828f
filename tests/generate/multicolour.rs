//! `gen multicolour`. The generator compares the simulator's picture itself; here a whole program shows it.

use takt80::assemble::Options;
use takt80::sim::{Limit, Machine};
use takt80::source::MemoryFiles;

use super::rig::{build, target};
use super::tools::Folder;
use super::{assert_refused, random};

const MACHINES: [&str; 4] = ["zx48", "zx128", "zxplus3", "pentagon"];
/// Lines in a band, columns, and where the colours are.
const KERNELS: [(usize, usize, &str); 4] = [(2, 24, ""), (1, 14, ""), (2, 32, "--operands"), (1, 18, "--operands")];

struct Case {
    band: usize,
    width: usize,
    attributes: Vec<u8>,
    assembly: takt80::assemble::Assembly,
}

impl Case {
    /// Ink on the left of each cell. The interrupt takes 19 T, and the wait before each HALT meets it at every phase.
    fn new(spec: &str, (band, width, options): (usize, usize, &str)) -> Self {
        let mut next = random(width as u32);
        let attributes: Vec<_> = (0..6144 / band).map(|_| next() as u8 & 0x3F).collect();
        let source = format!(
            " org $8000\nstart: di : ld sp,$8000 : ld hl,$4000 : ld de,$4001 : ld bc,6143 : ld (hl),$F0 : ldir
              ld hl,$BD00 : ld de,$BD01 : ld bc,256 : ld (hl),$BE : ldir
              ld a,$C9 : ld ($BEBE),a : ld a,$BD : ld i,a : im 2 : ld sp,$C000
frame:        ei : halt
              ld hl,colours : call multicolour
wait:         ld a,12 : ld b,a : djnz $ : dec a : ld (wait+1),a : jr nz,frame
              rst 8
              generate multicolour a --cell 8x{band} --width {width} {options} --no-pixels --enter 19+10+10+17
colours equ {}\n",
            if options.is_empty() { "multicolour_buffer" } else { "0" }
        );
        let files = MemoryFiles::default().with("a", [&[0; 6144], &attributes[..]].concat());
        let assembly = build(&source, &files, Options { target: Some(target(spec)), ..Options::default() });
        assert!(assembly.succeeded(), "{:?}", assembly.diagnostics);
        Self { band, width, attributes, assembly }
    }

    /// `pixel` counts from the top left of the paper.
    fn count_wrong(&self, pixel: impl Fn(usize, usize) -> [u8; 3]) -> usize {
        let colour =
            |x, y| pixel(x, y).iter().zip([2, 4, 1]).map(|(&level, bit)| bit * u8::from(level > 100)).sum::<u8>();
        let cells = (0..192).flat_map(|y| (16 - self.width / 2..16 + self.width / 2).map(move |column| (column, y)));
        let is_wrong = |&(column, y): &(usize, usize)| {
            colour(8 * column + 7, y) << 3 | colour(8 * column, y) != self.attributes[y / self.band * 32 + column]
        };
        cells.filter(is_wrong).count()
    }
}

#[test]
fn a_kernel_that_needs_iy_gives_it_back() {
    let words = " generate multicolour --target zx128 --cell 8x1 --width 20 --operands";
    let mut rig = super::rig::Rig::new("zx128", words, &MemoryFiles::default());
    assert!(rig.assembly.program.symbol("multicolour_iy").is_some());
    rig.call("multicolour", &[(takt80::sim::Register::Iy, 0x5C3A)]);
    assert_eq!(rig.machine.register(takt80::sim::Register::Iy), 0x5C3A);
}

#[test]
fn a_program_shows_every_band_on_every_machine() {
    for (spec, kernel) in MACHINES.into_iter().flat_map(|spec| KERNELS.map(|kernel| (spec, kernel))) {
        let case = Case::new(spec, kernel);
        let mut machine = Machine::new(&case.assembly.program, &target(spec), None).unwrap();
        machine.record_picture(true);
        for frame in 6..10 {
            machine.run(Limit::frame(frame), &mut ()).unwrap();
            assert_eq!(
                case.count_wrong(|x, y| machine.picture().unwrap().pixel(48 + x, 48 + y)),
                0,
                "{spec} {kernel:?}"
            );
        }
    }
}

#[test]
fn a_width_that_cannot_work_is_refused_with_the_widest_that_can() {
    assert_refused("multicolour --cell 8x1 --width 20", &[], "the widest that can is 14");
    assert_refused("multicolour --width 23", &[], "must be even");
    assert_refused("multicolour --enter 15000", &[], "--enter must be");
    assert_refused("multicolour --target cpc464", &[], "of zx48, zx128, zxplus3 or pentagon");
}

#[test]
#[ignore = "needs Fuse and fmfconv"]
fn fuse_shows_the_same_bands() {
    // The program is its own ROM, so that none of Sinclair's is needed.
    let mut wrong = Vec::new();
    for (spec, machine, roms) in [
        ("zx48", "48", &["48"][..]),
        ("zx48", "48 --late-timings", &["48"]),
        ("zx128", "128", &["128-0", "128-1"]),
        ("zxplus3", "plus3", &["plus3-0", "plus3-1", "plus3-2", "plus3-3"]),
        ("pentagon", "pentagon", &["pentagon-0", "pentagon-1", "pentagon-2"]),
    ] {
        let widest = matches!(spec, "zx128" | "pentagon").then_some((1, 20, "--operands"));
        for kernel in KERNELS.into_iter().chain(widest) {
            let case = Case::new(spec, kernel);
            let loader = " di : ld hl,$20 : jr copy : ds 8-$ : jr $\ncopy: ld de,$8000 : ld bc,$3C00 : ldir : jp $8000 : ds $20-$";
            let mut rom = [
                &build(loader, &MemoryFiles::default(), Options::default()).stream.bytes[..],
                &case.assembly.stream.bytes,
            ]
            .concat();
            rom.resize(0x4000, 0);
            let folder = Folder::with("rom", &rom);
            let roms: String = roms.iter().map(|name| format!(" --rom-{name} rom")).collect();
            let mut fuse = std::process::Command::new("timeout");
            fuse.args(
                format!("20 fuse-sdl --machine {machine}{roms} --no-sound --speed 5000 --movie-start movie.fmf")
                    .split(' '),
            );
            fuse.args(["--debugger-command", "break 8\ncommands 1\nexit 0\nend"]).current_dir(folder.path());
            let output = fuse.env("SDL_VIDEODRIVER", "dummy").env("HOME", folder.path()).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            folder.run("fmfconv movie.fmf frame.ppm");
            let mut names: Vec<_> = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
            names.sort();
            let frames: Vec<_> = names
                .iter()
                .filter_map(|name| name.to_str().filter(|name| name.ends_with(".ppm")))
                .rev()
                .skip(1)
                .take(4)
                .collect();
            assert_eq!(frames.len(), 4);
            for name in frames {
                let file = folder.read(name);
                let pixels = file[file.len() - 320 * 240 * 3..].as_chunks().0;
                let count = case.count_wrong(|x, y| pixels[(24 + y) * 320 + 32 + x]);
                wrong.extend((count > 0).then(|| format!("{machine} {kernel:?}: {count}")));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
