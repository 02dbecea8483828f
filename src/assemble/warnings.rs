//! The warnings that have an id, which `-Wno-ID` or a comment with `ID-ok` switches off.

pub struct Warning {
    pub id: &'static str,
    pub is_on_by_default: bool,
    pub about: &'static str,
}

const fn on(id: &'static str, about: &'static str) -> Warning {
    Warning { id, is_on_by_default: true, about }
}

const fn off(id: &'static str, about: &'static str) -> Warning {
    Warning { id, is_on_by_default: false, about }
}

pub const WARNINGS: &[Warning] = &[
    on("bpfile", "SETBP with no BPLIST before it"),
    on("decimaln", "a number with a fraction, which is dropped"),
    off("decimalz", "a number with a fraction of zero"),
    on("devramtop", "one device given two different RAMTOPs"),
    on("displacedorg", "ORG inside DISP, which moves only the labels"),
    on("dispmempage", "DISP names a page that is not mapped at its address"),
    on("emptystr", "an empty string"),
    on("escape", "a backslash in a string that starts no escape"),
    off("fake", "a fake instruction"),
    on("fileorg", "ORG skips addresses that OUTPUT's file does not skip"),
    on("fwdref", "in the sjasmplus dialect, a size or condition that uses a later label"),
    on("ignored", "text after a condition, as in `IFDEF A | B`"),
    on("luamc", "Lua emits bytes in a block that is not ALLPASS"),
    on("misaligned", "a structure placed off the alignment that its fields assume"),
    on("negativeblock", "DS with a negative size, which moves the address back"),
    on("nexstack", "a NEX's stack lies over code or data"),
    on("noramtop", "RAMTOP given to a device that has none"),
    on("opkeyword", "a label named like an operator"),
    on("opt", "OPT POP with nothing to restore, or an unknown id after -W"),
    on("orgpage", "ORG pages a slot that its address is not in"),
    on("out0", "`out (c),0`, which sends 255 on some CPUs"),
    off("rdlow", "a read of memory below 256, often a slip for a value"),
    on("relalign", "ALIGN in relocatable code"),
    on("reldiverts", "an expression that does not move in step with relocation"),
    on("relunstable", "a relocatable value where the table cannot correct it"),
    on("shortblock", "DS given more bytes than its size"),
    on("sna128", "a snapshot of a device with more than 128K"),
    on("sna48", "a 48K snapshot's PC is stored in the screen"),
    on("trap", "in the sjasmplus dialect, what the default dialect would refuse or assemble differently"),
    on("trddup", "a second file of the same name on a TRD disc"),
    on("trdext", "a TRD file with an unofficial extension"),
    on("trdext3", "a TRD file with an extension of three letters"),
    on("trdextb", "a TRD extension of three letters that begins with B"),
    on("truncated", "a value that does not fit, of which the low part is stored"),
    on("undefine", "UNDEFINE of a name that is not defined"),
];

/// sjasmplus's ids for things that draw no warning here.
const WITHOUT_EFFECT: [&str; 3] = ["backslash", "behost", "sldswap"];

/// What `-W` has changed, latest last.
#[derive(Default)]
pub struct Switches(Vec<(&'static str, bool)>);

impl Switches {
    pub fn new(switches: &[String]) -> Self {
        let mut all = Self::default();
        for switch in switches {
            all.apply(switch);
        }
        all
    }

    /// Applies the text after `-W`, and tells whether it names a warning.
    pub fn apply(&mut self, switch: &str) -> bool {
        let (id, is_on) = switch.strip_prefix("no-").map_or((switch, true), |id| (id, false));
        let mut ids = WARNINGS.iter().map(|warning| warning.id).chain(WITHOUT_EFFECT).chain(["all"]);
        let Some(id) = ids.find(|&known| known == id) else { return false };
        self.0.retain(|switch| switch.0 != id);
        self.0.push((id, is_on));
        true
    }

    pub fn is_on(&self, id: &str) -> bool {
        let by_default =
            || WARNINGS.iter().find(|warning| warning.id == id).is_none_or(|warning| warning.is_on_by_default);
        self.0
            .iter()
            .rev()
            .find(|switch| switch.0 == id || switch.0 == "all")
            .map_or_else(by_default, |switch| switch.1)
    }
}

impl Warning {
    /// Whether this is something that may follow `-W`.
    pub fn is_switch(switch: &str) -> bool {
        Switches::default().apply(switch)
    }
}
