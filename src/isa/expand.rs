//! Turns the rows of `table.rs` into one form for each opcode, with the maps that find them.
//!
//! Invariant: all of this runs in the compiler. A mistake in the sizes below fails the build.

use super::form::Prefix;
use super::table::{GROUPS, Group, REG_0, Row, idle, read};
use super::{BusAddress, Cpu, Cycle, CycleKind, Form, Mnemonic, Operand};

const FORM_COUNT: usize = 1484;
const CYCLE_POOL_SIZE: usize = 512;
pub(super) const INDEX_SIZE: usize = 1 << 12;
const NO_FORM: u16 = u16::MAX;

pub(super) struct Table {
    pub forms: [Form; FORM_COUNT],
    pub cycles: [Cycle; CYCLE_POOL_SIZE],
    /// Canonical forms by [`index_slot`], with linear probing.
    pub index: [u16; INDEX_SIZE],
    /// Forms by [`Prefix`] and opcode.
    pub opcodes: [[u16; 256]; 8],
}

/// Where the search for a form begins.
#[inline]
pub(super) const fn index_slot(mnemonic: Mnemonic, operands: [Operand; 3]) -> usize {
    (key(mnemonic, operands).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - INDEX_SIZE.ilog2())) as usize
}

#[inline]
const fn key(mnemonic: Mnemonic, [first, second, third]: [Operand; 3]) -> u64 {
    mnemonic as u64 | (first.code() as u64) << 8 | (second.code() as u64) << 17 | (third.code() as u64) << 26
}

/// `for` over a range, which a `const fn` cannot use.
macro_rules! each {
    ($index:ident in $count:expr, $body:block) => {
        let mut next = 0;
        while next < $count {
            let $index = next;
            next += 1;
            $body
        }
    };
}

impl Table {
    pub const fn expand() -> Self {
        let table = Self {
            forms: [BLANK; FORM_COUNT],
            cycles: [idle(BusAddress::Ir, 0); CYCLE_POOL_SIZE],
            index: [NO_FORM; INDEX_SIZE],
            opcodes: [[NO_FORM; 256]; 8],
        };
        let mut builder = Builder { table, form_count: 0, cycle_count: 0, timings: [None; 2] };
        each!(group in GROUPS.len(), {
            each!(row in GROUPS[group].rows.len(), {
                builder.add_row(&GROUPS[group], &GROUPS[group].rows[row]);
            });
        });
        assert!(builder.form_count == FORM_COUNT);
        builder.table
    }
}

const BLANK: Form = Form {
    mnemonic: Mnemonic::Nop,
    operands: [Operand::None; 3],
    cpu: Cpu::Z80,
    canonical: false,
    template: [0; 4],
    length: 0,
    fields: [0; 3],
    first_cycle: 0,
    cycles_not_taken: 0,
    cycles_taken: 0,
};

struct Builder {
    table: Table,
    form_count: usize,
    cycle_count: usize,
    /// The present row's cycles in the pool, without and with an index prefix: start, count, and count when taken.
    timings: [Option<(u16, u8, u8)>; 2],
}

/// What an index prefix turns HL into.
struct IndexRegister {
    prefix: Prefix,
    bits_prefix: Prefix,
    pair: Operand,
    high: Operand,
    low: Operand,
    memory: Operand,
}

const INDEX_REGISTERS: [IndexRegister; 2] = {
    use Operand::*;
    [
        IndexRegister { prefix: Prefix::Dd, bits_prefix: Prefix::DdCb, pair: Ix, high: Ixh, low: Ixl, memory: AtIx },
        IndexRegister { prefix: Prefix::Fd, bits_prefix: Prefix::FdCb, pair: Iy, high: Iyh, low: Iyl, memory: AtIy },
    ]
};

impl Builder {
    const fn add_row(&mut self, group: &Group, row: &Row) {
        self.timings = [None; 2];
        let [first, second] = row.fields;
        let choices = first.choices.len() * second.choices.len();
        each!(variant in (1 + row.others.len()) * choices, {
            let (base, mnemonic) = if variant < choices { row.first } else { row.others[variant / choices - 1] };
            let (left, right) = (variant % choices / second.choices.len(), variant % second.choices.len());
            let operands = [first.choices[left], second.choices[right], Operand::None];
            if matches!((left, operands[0]), (1.., Operand::None)) || matches!((right, operands[1]), (1.., Operand::None)) {
                continue;
            }
            let opcode = base + ((left as u8) << first.shift) + ((right as u8) << second.shift);
            let form = Form { mnemonic, operands, cpu: group.cpu, ..BLANK };
            each!(ignored in row.ignored as usize + 1, {
                if ignored as u8 & !row.ignored == 0 {
                    self.add(group.prefix, opcode | ignored as u8, form, row);
                }
            });
            each!(register in INDEX_REGISTERS.len(), {
                self.add_indexed(&INDEX_REGISTERS[register], group.prefix, opcode, form, row);
            });
        });
    }

    /// A prefix turns `(hl)` into `(ix+d)`; where there is no `(hl)`, it turns HL and its halves into IX and its halves.
    const fn add_indexed(&mut self, register: &IndexRegister, prefix: Prefix, opcode: u8, mut form: Form, row: &Row) {
        let in_memory = matches!(form.operands, [Operand::AtHl, ..] | [_, Operand::AtHl, _]);
        let plain = form.operands;
        each!(index in 2, {
            form.operands[index] = match plain[index] {
                Operand::AtHl => register.memory,
                Operand::Hl => register.pair,
                Operand::H if !in_memory => register.high,
                Operand::L if !in_memory => register.low,
                other => other,
            };
        });
        let changed = key(form.mnemonic, plain) != key(form.mnemonic, form.operands);
        let is_ex_de_hl = matches!(plain, [Operand::De, Operand::Hl, _]);
        match prefix {
            Prefix::None if changed && !is_ex_de_hl => self.add(register.prefix, opcode, form, row),
            Prefix::Cb if in_memory => {
                self.add(register.bits_prefix, opcode, form, row);
                // The neighbouring opcodes also copy the result to a register. BIT has none to copy.
                each!(copy in REG_0.choices.len(), {
                    if !matches!(form.mnemonic, Mnemonic::Bit) {
                        form.operands[if matches!(plain[0], Operand::AtHl) { 1 } else { 2 }] = REG_0.choices[copy];
                    }
                    self.add(register.bits_prefix, opcode & !7 | copy as u8, form, row);
                });
            }
            _ => {}
        }
    }

    const fn add(&mut self, prefix: Prefix, opcode: u8, mut form: Form, row: &Row) {
        if self.table.opcodes[prefix as usize][opcode as usize] != NO_FORM {
            return;
        }
        let (template, fetches) = match prefix {
            Prefix::None => ([opcode, 0, 0, 0], 1),
            Prefix::Cb => ([0xCB, opcode, 0, 0], 2),
            Prefix::Ed | Prefix::EdExtension => ([0xED, opcode, 0, 0], 2),
            Prefix::Dd => ([0xDD, opcode, 0, 0], 2),
            Prefix::Fd => ([0xFD, opcode, 0, 0], 2),
            Prefix::DdCb => ([0xDD, 0xCB, 0, opcode], 2),
            Prefix::FdCb => ([0xFD, 0xCB, 0, opcode], 2),
        };
        form.template = template;
        form.length = fetches;
        each!(index in 3, {
            if form.operands[index].size() > 0 {
                form.fields[index] = form.length;
                form.length += form.operands[index].size();
            }
        });
        form.length += matches!(prefix, Prefix::DdCb | Prefix::FdCb) as u8;

        let indexed = matches!(prefix, Prefix::Dd | Prefix::Fd | Prefix::DdCb | Prefix::FdCb) as usize;
        let timing = match self.timings[indexed] {
            Some(timing) => timing,
            None => self.add_cycles(&form, fetches, row),
        };
        self.timings[indexed] = Some(timing);
        (form.first_cycle, form.cycles_not_taken, form.cycles_taken) = timing;

        form.canonical = self.enter_in_index(&form);
        self.table.opcodes[prefix as usize][opcode as usize] = self.form_count as u16;
        self.table.forms[self.form_count] = form;
        self.form_count += 1;
    }

    const fn add_cycles(&mut self, form: &Form, fetches: u8, row: &Row) -> (u16, u8, u8) {
        let start = self.cycle_count;
        each!(offset in fetches, {
            self.push(CycleKind::Fetch.at(BusAddress::Pc(offset)));
        });
        let displaced = matches!(form.operands, [Operand::AtIx, ..] | [_, Operand::AtIx, _]);
        if displaced {
            // Adding the displacement takes five clocks, of which reading a fourth byte hides three.
            each!(offset in form.length - fetches, {
                self.push(read(BusAddress::Pc(fetches + offset)));
            });
            self.push(idle(BusAddress::Pc(form.length - 1), if form.length == 4 { 2 } else { 5 }));
        }
        let mut next_byte = fetches;
        each!(index in row.cycles.len(), {
            match row.cycles[index].address {
                BusAddress::Pc(0) if displaced => {}
                BusAddress::Pc(0) => {
                    self.push(read(BusAddress::Pc(next_byte)));
                    next_byte += 1;
                }
                BusAddress::Hl if displaced => self.push(Cycle { address: BusAddress::Indexed, ..row.cycles[index] }),
                _ => self.push(row.cycles[index]),
            }
        });
        let not_taken = self.cycle_count - start;
        each!(index in row.taken.len(), {
            self.push(row.taken[index]);
        });
        (start as u16, not_taken as u8, (self.cycle_count - start) as u8)
    }

    const fn push(&mut self, cycle: Cycle) {
        self.table.cycles[self.cycle_count] = cycle;
        self.cycle_count += 1;
    }

    /// Whether the form is the first with its mnemonic and operands.
    const fn enter_in_index(&mut self, form: &Form) -> bool {
        let mut slot = index_slot(form.mnemonic, form.operands);
        while self.table.index[slot] != NO_FORM {
            let other = &self.table.forms[self.table.index[slot] as usize];
            if key(other.mnemonic, other.operands) == key(form.mnemonic, form.operands) {
                return false;
            }
            slot = (slot + 1) % INDEX_SIZE;
        }
        self.table.index[slot] = self.form_count as u16;
        true
    }
}
