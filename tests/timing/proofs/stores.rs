//! Which bytes the source may write, and the proofs that this takes away.

use takt80::analysis::{SourceMap, Stores};
use takt80::assemble::{Options, Record, Sealed, Source, assemble};
use takt80::program::contract::Place;
use takt80::program::{Address, Program};
use takt80::source::MemoryFiles;

use super::{alone, called};
use crate::project::{Project, range, says};

fn program(source: &str) -> Program {
    let options = Options { record: Record::for_analysis(), ..Options::default() };
    let assembly = assemble(&[Source::new("main.asm", source)], &options, &MemoryFiles::default(), &mut Sealed);
    assert!(assembly.succeeded(), "{source}");
    assembly.program
}

fn at(address: u16) -> Place {
    Place { address: Address(address), page: None }
}

/// Which of eight bytes some code may write: four at `one`, and four at `two`.
fn written_by(code: &str) -> String {
    let program = program(&format!(" org $8000\nstart: {code}\n org $9000\none: ds 4\ntwo: ds 5\nend: ld a,(two)"));
    let stores = Stores::find(&SourceMap::new(&program), &[]);
    (0x9000..0x9008).map(|address| if stores.may_be_written(at(address)) { 'w' } else { '.' }).collect()
}

#[test]
fn a_pointer_is_followed_to_its_stores() {
    let cases = [
        (" ld (one+3),hl : ret", "...ww..."),
        (" ld hl,one : inc hl : ld (hl),a : jr $", ".w......"),
        (" ld ix,one : call .s : jr $\n.s: ld (ix+5),a : ret", ".....w.."),
        (" ld hl,one : push hl : ld hl,0 : pop de : ld (de),a : jr $", "w......."),
        (" ld hl,one : exx : ld (hl),a : exx : inc l : ex de,hl : ld (de),a : jr $", ".w......"),
        (" ld l,2 : ld h,high one : ld (hl),a : jr $", "..w....."),
        (" ld h,$90 : ld l,6 : ld (hl),a : jr $", "......w."),
        (" ld bc,5 : ld de,one+1 : ldir : jr $", ".wwwww.."),
        (" ld de,two : ld bc,2 : lddr : jr $", "...ww..."),
        // Interrupts push too.
        (" ld sp,two+2 : push hl : jr $", "....ww.."),
        (" ld b,6 : ld hl,one\n.l: ld (hl),a : inc hl : djnz .l : jr $", "wwwwww.."),
        // The address or the length is not known.
        (" ld hl,one+1 : add hl,de : ld (hl),a : jr $", "wwww...."),
        (" ld de,one : ldir : jr $", "wwww...."),
        (" ld sp,end\n.l: push hl : djnz .l : jr $", "wwwwwwww"),
        // It escapes.
        (" ld hl,two : ld ($A000),hl : jr $", "....wwww"),
        (" ld hl,two+1 : jp $3000", "....wwww"),
        (" call .s : ld (hl),a : jr $\n.s: ld hl,two+1 : ret", ".....w.."),
        (" ld de,two : jp (hl)\n.s: ld (de),a : ret\n dw .s", "....w..."),
        (" jr $\n dw one+2", "wwww...."),
        (" jr $\n db low two", "....wwww"),
        // It is harmless.
        (" ld hl,one : ld e,(hl) : inc hl : ld d,(hl) : ld (de),a : ld hl,0 : ret", "........"),
        (" ld hl,one\n.l: ld a,(hl) : inc hl : or a : jr nz,.l : jr $", "........"),
        (" ld hl,end : jp (hl)", "........"),
        (" ld de,$9000 : push de : ret", "........"),
        (" ld b,two-one : ret\n db $00,$90\n dw two-one", "........"),
    ];
    let wrong: Vec<_> = cases.iter().map(|case| (case, written_by(case.0))).filter(|own| own.0.1 != own.1).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn each_byte_knows_its_writers() {
    let program = program(
        " org $8000\nstart: ld a,7 : ld (one),a : ld (two),a : ld hl,one : ld (hl),2 : ld hl,0 : ret
 org $9000\none: db 0\ntwo: db 0",
    );
    let stores = Stores::find(&SourceMap::new(&program), &[]);
    let writers: Vec<_> = stores.writers(at(0x9000)).iter().map(|writer| writer.address.0).collect();
    assert_eq!(writers, [0x8002, 0x800B]);
    assert_eq!(stores.taken_addresses().map(|place| place.address.0).collect::<Vec<_>>(), [0x9000]);
}

#[test]
fn a_patch_that_no_run_makes_takes_the_proof_away() {
    let patches = [
        " ld hl,work : jp .s\n.s: ld (hl),a : ret",
        " ld hl,(.t) : ld (hl),a : ret\n.t: dw work",
        " ld de,work-1 : ld bc,2 : ldir : ret",
        " ld sp,work+2 : push hl : jr $",
        " ld a,low work : ld l,a : ld h,high work : ld (hl),b : jr $",
    ];
    for patch in patches {
        let main = format!(" call work : jr $\nnever:{patch}\n nop\n;@ time <= 99\nwork: nop : ret");
        assert!(says(&Project::game("zx48", &main).expect("time", "measured"), "self-modifying"), "{patch}");
    }
}

#[test]
fn an_address_in_a_record_is_followed_to_where_it_is_read_back() {
    let project = |usage: &str| {
        let main = format!(
            " ld ix,record : call set_up : call work : jr $\nset_up: ld hl,work : ld (ix+0),l : ld (ix+1),h : ret
never: ld iy,record : ld l,(iy+0) : ld h,(iy+1) : {usage}\nrecord: dw 0\n;@ time <= 99\nwork: nop : ret"
        );
        Project::game("zx48", &main)
    };
    project("jp (hl)").expect("time", "proved");
    project("ld (hl),a : ret").expect("time", "measured");
}

#[test]
fn a_pointer_to_a_table_of_jumps_leads_to_them_all() {
    let body =
        " jp second\nnever: ld hl,first : add hl,de : ld (hl),a : ret\nfirst: jp done\nsecond: jp done\ndone: ret";
    assert!(says(&alone("zx48", ";@ time <= 99", body).expect("time", "unknown"), "self-modifying"));
}

#[test]
fn a_store_reaches_the_page_of_its_label_or_else_every_page() {
    let banked = |store: &str| {
        Project::new(&format!(
            " device zxspectrum128\n org $8000\nstart: ld sp,$9000 : call work : jr $\nnever: ld ({store}),a : ret
 org $C000\n;@ time <= 99\nwork: nop : ret\n page 4 : org $C000\ntiles: ds 8"
        ))
    };
    banked("tiles").expect("time", "proved");
    banked("work").expect("time", "measured");
    banked("$C000").expect("time", "measured");
}

#[test]
fn code_under_disp_is_trusted_only_if_every_copy_is_of_itself() {
    let project = |never: &str| {
        let main = format!(
            " ld hl,stored : ld de,work : ld bc,2 : ldir : call work : jr $\nnever: {never} : ret
other: db 0,0\nstored: disp $9000\n;@ time <= 99\nwork: nop : ret\n ent"
        );
        Project::game("zx48", &main)
    };
    project("ld hl,stored : ld de,work : ld bc,2 : ldir").expect("time", "proved");
    project("ld hl,other : ld de,work : ld bc,2 : ldir").expect("time", "measured");
    project("ld de,$8FF0 : ld bc,32 : ldir").expect("time", "measured");
    project("ld (stored),a").expect("time", "measured");
}

#[test]
fn code_that_is_patched_through_a_pointer_takes_either_time() {
    let setup = " ld hl,(pointer) : ld (hl),5 : jr $+4\npointer: dw work+1";
    let contract = called("z80", setup, ";@ time <= 99", " ld b,1 : djnz $ : ret").expect("time", "proved");
    assert_eq!(range(&contract), (25, 77));
}

#[test]
fn code_under_disp_is_proved_once_it_is_in_place() {
    let main = |copy| {
        format!(
            " ld hl,stored : ld de,work : ld bc,5 : {copy} : jr $\nstored: disp $9000\n;@ time >= 38\nwork: ld b,2 : djnz $ : ret\n ent"
        )
    };
    Project::game("zx48", &main("ldir")).expect("time", "proved");
    Project::game("zx48", &main("nop")).expect("time", "unknown");
}

#[test]
fn one_overlay_is_not_proved_in_place_of_another() {
    let main = " ld hl,stored : ld de,$9000 : ld bc,2 : ldir : jr $\nstored: disp $9000\n nop : ret\n ent
 disp $9000\n;@ time <= 99\nslow: nop : ld b,0 : djnz $ : ret\n ent";
    assert!(says(&Project::game("zx48", main).expect("time", "unknown"), "more than one piece of code"));
}
