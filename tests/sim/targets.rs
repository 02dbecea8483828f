//! Target files, their settings, and the messages for mistakes in them.

use takt80::isa::{self, Cpu};
use takt80::program::TStates;
use takt80::source::MemoryFiles;
use takt80::target::Target;

use crate::rig::target;

fn own(text: &str) -> Result<Target, String> {
    Target::load("my.toml", &MemoryFiles::default().with("my.toml", text)).map_err(|error| error.to_string())
}

#[test]
fn frames_have_their_published_lengths() {
    for (spec, frame, usable) in [
        ("z80", 70000, 70000),
        ("zx48", 69888, 69888),
        ("zx128:late", 70908, 70908),
        ("zxplus3", 70908, 70908),
        ("pentagon", 71680, 71680),
        ("next", 567264, 567264),
        ("next:mhz=3.5:timing=48k", 69888, 69888),
        ("next:mhz=14:hz=60", 240768, 240768),
        ("cpc464", 79872, 79872),
        ("cpc6128", 79872, 79872),
        ("cpcplus", 79872, 79872),
        ("ondra", 39936, 39936),
        ("ondra:rom=tesla", 39936, 9088),
        ("ondra:lines=192:rom=tesla", 39936, 15232),
    ] {
        let target = target(spec);
        assert_eq!((target.name(), target.timing().frame(), target.usable_t_states()), (spec, frame, TStates(usable)));
    }
}

/// The sums are those in Fuse's unit tests. Fuse contends 128 T of each line on the +3.
#[test]
fn delay_tables_have_fuses_checksums() {
    let plus3 = own("version = 1\nname = 'p'\nbase = 'zxplus3'\ntiming.contention.length = 128").unwrap();
    for (target, sum) in [(target("zx48"), 2308862976), (target("zx128"), 2335183872), (plus3, 3113754624)] {
        let timing = target.timing();
        let terms = (0..timing.frame()).map(|t| u32::from(timing.delay(t)) * (t + 1));
        assert_eq!(terms.fold(0, u32::wrapping_add), sum, "{}", target.name());
    }
}

#[test]
fn push_costs_what_each_machine_charges() {
    let push = isa::decode(&[0xE5], Cpu::Z80).form;
    let costs = ["zx48", "cpc6128", "next:mhz=14", "next:mhz=28"].map(|spec| target(spec).cost(push).taken.0);
    assert_eq!(costs, [11, 16, 11, 12]);
}

#[test]
fn a_users_file_builds_on_a_built_in_target() {
    let ntsc =
        "\u{feff}version = 1\r\nname = 'ntsc'\r\nbase = 'zx48'\r\n[timing]\r\nlines = 264\r\nfirst_pixel = 8960\r\n";
    let target = own(ntsc).unwrap();
    assert_eq!((target.name(), target.timing().frame(), target.timing().delay(8959)), ("ntsc", 59136, 6));
}

#[test]
fn a_mistake_in_a_users_file_names_its_line() {
    let start = "version = 1\nname = 'mine'\nbase = 'zx48'\n[timing]\n";
    for (rest, message) in [
        ("line = 224\nlnes = 312", "my.toml:6: unknown field `lnes`"),
        ("line = 'long'", "my.toml:5: invalid type"),
        ("\nline = 0", "my.toml:6: `timing.line` must be from 16"),
        ("lines = 200", "my.toml:4: `timing.screen_lines` must be at most 136"),
        ("contention.pages = [9]", "my.toml:5: `timing.contention.pages` must be below 4"),
        ("line 224", "my.toml:5: "),
    ] {
        let error = own(&format!("{start}{rest}")).unwrap_err();
        assert!(error.starts_with(message), "{error}");
    }
    assert_eq!(own("\nversion = 2").unwrap_err(), "my.toml:2: this takt80 reads target files of version 1");
}

#[test]
fn a_wrong_setting_says_what_is_accepted() {
    let error = |spec| Target::load(spec, &MemoryFiles::default()).unwrap_err().to_string();
    assert_eq!(error("next:mhz=20"), "target `next:mhz=20`: `next.mhz` must be 3.5, 7, 14 or 28");
    assert_eq!(error("zx48:early"), "target `zx48:early`: there is no setting `early`; it has late");
    assert_eq!(error("pentagon:late"), "target `pentagon:late`: there is no setting `late`; it has none");
    assert!(error("zx81").contains("zx48, zx128"));
}
