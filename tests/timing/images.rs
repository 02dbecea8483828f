//! Budgets for an image that another toolchain has built: `--sym`, `--contracts`, and the search for its code.

use crate::project::{Outcome, PROLOGUE, Project};

/// As a C compiler leaves it, only the names that begin with `_` are in the symbol file. `_work` takes 1,312 T.
const GAME: &str = "_main: xor a
again: ei : halt : call _work : ld a,(_level) : cp 9 : call z,private : ld hl,_level : inc (hl) : ld (hl),0 : jr again
_work: ld b,100 : djnz $ : ret
private: ld bc,4000
.wait: dec bc : ld a,b : or c : jr nz,.wait : ret
_level: db 0";

/// Has game.sna, and game.noi in SDCC's form.
fn built(main: &str) -> Project {
    let project = Project::new(&format!(" device zxspectrum48\n{PROLOGUE}\n{main}"));
    assert_eq!(project.takt80("build main.asm -o game.sna --sym=all.sym").status, 0);
    project.write("game.noi", &symbols(&project, |name, value| format!("DEF {name} 0x{value:X}")));
    project
}

fn symbols(project: &Project, line: impl Fn(&str, u32) -> String) -> String {
    let text = String::from_utf8(project.read("all.sym")).unwrap();
    let rows = text.lines().filter(|row| row.starts_with('_')).map(|row| row.split_once(": EQU 0x").unwrap());
    rows.map(|(name, value)| line(name, u32::from_str_radix(value, 16).unwrap()) + "\r\n").collect()
}

fn check(project: &Project, contracts: &str, flags: &str) -> Outcome {
    project.write("game.contracts", contracts);
    project.takt80(&format!("check game.sna --contracts game.contracts --sym {flags}"))
}

#[test]
fn each_toolchains_symbols_carry_a_budget() {
    let project = built(GAME);
    let forms: [fn(&str, u32) -> String; 9] = [
        |name, value| format!("{name:32}= ${value:04X} ; addr, public, , game_c, code_compiler, game.c:10"),
        |name, value| format!("DEF {name} 0x{value:X}"),
        |name, value| format!("ASxxxx Linker V03.00\n     {value:08X}  {name}      game"),
        |name, value| format!("{value:04X}: .{name}"),
        |name, value| format!("{} #{value:X} B0 L", name.to_uppercase()),
        |name, value| format!("{} #{value:04X}", name.to_uppercase()),
        |name, value| format!("{} EQU 0{value:04X}H", name.to_uppercase()),
        |name, value| format!("260:{value:04X} {}", name.to_uppercase()),
        |name, value| format!("{name}\t\tEQU 0{value:04X}H"),
    ];
    for form in forms {
        project.write("their.sym", &symbols(&project, form));
        for (most, status) in [(1312, 0), (1311, 1)] {
            let outcome =
                check(&project, &format!("frames 5\n_work: time <= {most} proved"), "their.sym --explore off");
            assert_eq!(outcome.status, status, "{}: {}{}", form("x", 1), outcome.stdout, outcome.stderr);
        }
    }
}

#[test]
fn a_private_name_that_two_modules_have_is_not_taken_for_either() {
    let project = built(GAME);
    let forms: [fn(&str, u32) -> String; 2] = [
        |name, value| format!("DEF F{}$draw$0$0 0x{value:X}", &name[1..]),
        |name, value| {
            format!(
                "_draw = ${value:X} ; addr, local, , {}, code, a.c:1\nsp = $FFFFFFFFFFFFFFFF ; const, local, , a, , a:1",
                &name[1..]
            )
        },
    ];
    for form in forms {
        project.write("their.sym", &symbols(&project, form));
        assert!(check(&project, "_draw: time <= 9", "their.sym").stderr.contains("`_draw` is not defined"));
        assert_eq!(check(&project, "frames 5\nwork__draw: time == 1312", "their.sym --explore off").status, 0);
    }
}

#[test]
fn exploring_forces_a_path_that_no_run_takes() {
    let project = built(GAME);
    let contracts = "; The main loop has no label.\nframes 10\n_main+1: every 1 frame";
    assert_eq!(check(&project, contracts, "game.noi --explore off").status, 0);
    let explored = check(&project, contracts, "game.noi --explore 300");
    assert_eq!(explored.status, 1);
    assert!(explored.stdout.contains("(_level) = 9"), "{}", explored.stdout);
}

#[test]
fn suggest_writes_a_file_that_check_passes() {
    let project = built(GAME);
    let suggested = project.takt80("suggest game.sna --sym game.noi --explore 300 --write");
    assert_eq!(suggested.status, 0, "{}", suggested.stderr);
    let text = String::from_utf8(project.read("game.contracts")).unwrap();
    assert!(text.starts_with("from _work\n_work: every 1 frame unless $"), "{text}");
    assert_eq!(check(&project, &text, "game.noi --explore 300").status, 0);
    assert_eq!(project.takt80("suggest game.sna --sym game.noi --explore 300 --write").status, 2);
}

#[test]
fn no_line_of_the_file_is_dropped_in_silence() {
    let project = built(GAME);
    for (line, message) in [
        ("_wrok: time <= 5", "`_work`"),
        ("time <= 5", "needs a label"),
        ("_work: tiem <= 5", "`time`"),
        ("_work+1: assert a == 0", "inside the instruction"),
        ("_work: loop 5", "backward branch"),
        ("coverage >= 50", "which of its bytes are code"),
        ("_work:", "contract"),
        (";@ _work: time <= 5", "1312"),
        ("_work: ;@ time <= 9999; time <= 5 // both count", "1312"),
        ("_level: range 1..2", "_level"),
        ("target zx48:late\n_work: time <= 5 on zx48:late", "zx48:late"),
    ] {
        let Outcome { status, stdout, stderr } =
            check(&project, &format!("_main+1: sync\n{line}"), "game.noi --explore off");
        assert!(status == 1 && (stdout.contains(message) || stderr.contains(message)), "{line}: {stdout}{stderr}");
    }
}

#[test]
fn a_cartridge_is_timed_in_its_banks_and_where_it_copies_itself() {
    // The loop takes 2 + 49 * 4 + 3 + 3 NOPs, and the copy 2 + 19 * 4 + 3 + 16 + 3.
    let project = Project::new(
        "buildcpr : bank 0
        di : ld sp,#BF00 : ld bc,#DF85 : out (c),c
        ld hl,stored : ld de,copied : ld bc,64 : ldir
        main call far : call copied : jr main
        stored org #9000,$
        copied ld b,20 : djnz $ : repeat 16 : inc a : rend : ret
        bank 4 : org #C000 : other ld b,9 : djnz $ : ret
        bank 5 : org #C000 : far ld b,50 : djnz $ : ret",
    );
    assert_eq!(project.takt80("build --dialect rasm main.asm -o game -s").status, 0);
    project.write("game.contracts", "frames 3\nfar: time == 204 nops proved\ncopied: time == 100 nops");
    let outcome = project.takt80("check game.cpr --sym game.sym --contracts game.contracts --explore off");
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
    let profile = project.takt80("profile game.cpr --sym game.sym --frames 3").stdout;
    assert!(profile.contains("FAR") && profile.contains("COPIED") && !profile.contains("[ROM]"), "{profile}");
}

#[test]
fn a_snapshot_from_rasm_brings_its_own_labels() {
    let project = Project::new("buildsna : bankset 0 : org #4000 : run $\nmain call work : jr main\nwork nop : ret");
    assert_eq!(project.takt80("build --dialect rasm main.asm -o game").status, 0);
    project.write("game.contracts", "frames 2\nWork: time == 4 nops");
    assert_eq!(project.takt80("check game.sna --contracts game.contracts --explore off").status, 0);
}

#[test]
#[ignore = "needs sdcc"]
fn a_program_from_sdcc_gets_a_budget_from_either_of_its_maps() {
    let project = Project::new("");
    project.write(
        "game.c",
        "volatile unsigned char level; volatile unsigned int count;
        void boss(void); void step(void);
        void main(void) { level = 0; for (;;) { __asm__(\"ei\\nhalt\"); step(); } }
        void step(void) { if (level == 7) boss(); level = 1; }
        void boss(void) { for (count = 0; count != 3000; count++); }",
    );
    let mut sdcc = std::process::Command::new("sdcc");
    sdcc.args("-mz80 --no-std-crt0 --code-loc 0x8000 --data-loc 0xC000 game.c".split(' '));
    assert_eq!(project.run(&mut sdcc).status, 0);
    for map in ["game.noi", "game.map"] {
        for (excuse, status) in [("", 1), ("unless _boss", 0)] {
            project.write("game.contracts", &format!("target zx48\nframes 10\n_step: every 1 frame {excuse}"));
            let outcome =
                project.takt80(&format!("check game.ihx --sym {map} --contracts game.contracts --explore 300"));
            assert_eq!(outcome.status, status, "{}{}", outcome.stdout, outcome.stderr);
        }
    }
}
