//! From a program's bytes to source, with labels and costs.
//!
//! Invariant: the source assembles to the same bytes in the same pages, in either dialect, whatever the bytes and the
//! symbols' names are.

mod labels;
mod regions;

use std::fmt::Write;
use std::ops::RangeInclusive;

use labels::Labels;
use regions::{Region, Regions, Role};

use crate::isa::{self, Cpu};
use crate::program::{Address, Device, Program};
use crate::target::Target;

#[derive(Clone, Debug)]
pub struct Options {
    /// Code starts here too, beside the entry and the line map's instructions.
    pub entries: Vec<Address>,
    /// What no path reaches is shown as instructions too, and not as data.
    pub is_all_code: bool,
    /// Only these addresses, as paged at the entry.
    pub range: Option<RangeInclusive<Address>>,
}

/// How the first comment begins. Sources that users have stored are known by it.
pub(crate) const MARK: &str = "Each instruction's comment gives its address, its bytes and its T-states";
const BYTES_PER_LINE: usize = 8;
/// A run of one value this long becomes a DS.
const SHORTEST_FILL: usize = 16;

pub fn disassemble(program: &Program, target: &Target, options: &Options) -> String {
    let regions = Regions::of(program, target.cpu(), options);
    let device = program.memory.device();
    let labels = Labels::of(program, &regions);
    let mut text = format!("; {MARK} on {}, without contention.\n", target.name().escape_debug());
    let mut line = |statement: String| writeln!(text, "        {statement}").expect("a string grows");
    if !device.is_none() {
        if Device::named(&device.name).is_none() {
            line(format!("defdevice {}, {}, {}", device.name, device.page_size, device.page_count));
        }
        line(format!("device {}", device.name));
    }
    if target.cpu() == Cpu::Z80N {
        line("opt --zxnext".into());
    }
    for (index, region) in regions.iter().enumerate() {
        text.push('\n');
        for (slot, page) in (device.slot_of(region.start)..).zip(&region.pages).filter(|_| !device.is_none()) {
            writeln!(text, "        mmu {slot}, {page}").expect("a string grows");
        }
        writeln!(text, "        org {}", region.start).expect("a string grows");
        Writer { text: &mut text, regions: &regions, index, labels: &labels, target }.region(region);
    }
    let entry = regions.find(None, program.start.entry).and_then(|spot| labels.expression(spot));
    writeln!(text, "\n        end {}", entry.unwrap_or_else(|| program.start.entry.to_string()))
        .expect("a string grows");
    text
}

struct Writer<'a> {
    text: &'a mut String,
    regions: &'a Regions,
    index: usize,
    labels: &'a Labels,
    target: &'a Target,
}

impl Writer<'_> {
    fn region(&mut self, region: &Region) {
        let mut offset = 0;
        while offset < region.bytes.len() {
            self.text.extend(self.labels.at((self.index, offset)).iter().map(|name| format!("{name}:\n")));
            let (statement, length, note) = if region.roles[offset] == Role::Opcode {
                self.instruction(region, offset)
            } else {
                self.data(region, offset)
            };
            let line = format!("        {statement:<35} ; {:04X}  {note}", region.address(offset).0);
            writeln!(self.text, "{}", line.trim_end()).expect("a string grows");
            offset += length;
        }
    }

    fn instruction(&self, region: &Region, offset: usize) -> (String, usize, String) {
        let instruction = isa::decode(&region.bytes[offset..], self.target.cpu());
        let name =
            self.regions.mentioned((self.index, offset), &instruction).and_then(|spot| self.labels.expression(spot));
        let bytes: Vec<_> = instruction.encode().map(|byte| format!("{byte:02X}")).collect();
        let note = format!("{:<11}  {}", bytes.join(" "), self.target.cost(instruction.form));
        (instruction.text_with(name.as_deref()), bytes.len(), note)
    }

    fn data(&self, region: &Region, start: usize) -> (String, usize, String) {
        let continues = |&offset: &usize| {
            offset == start || region.roles[offset] == Role::Data && self.labels.at((self.index, offset)).is_empty()
        };
        let unbroken = || (start..region.bytes.len()).take_while(continues);
        let first = region.bytes[start];
        let run = unbroken().take_while(|&offset| region.bytes[offset] == first).count();
        if run >= SHORTEST_FILL {
            return (format!("ds {run}, ${first:02X}"), run, String::new());
        }
        let bytes = &region.bytes[start..start + unbroken().take(BYTES_PER_LINE).count()];
        let values: Vec<_> = bytes.iter().map(|byte| format!("${byte:02X}")).collect();
        // A backslash at the end of a line would continue it.
        let letter =
            |&byte: &u8| if byte.is_ascii_graphic() && byte != b'\\' || byte == b' ' { char::from(byte) } else { '.' };
        (
            format!("db {}", values.join(",")),
            bytes.len(),
            format!("\"{}\"", bytes.iter().map(letter).collect::<String>()),
        )
    }
}
