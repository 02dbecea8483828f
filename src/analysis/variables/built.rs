//! The start of an interrupt handler that a program builds outside its image, such as a JP at $FDFD.

use foldhash::HashSet;

use super::{CONSTANT, Fact, UNKNOWN, Variable, Variables};
use crate::analysis::source_map::{SourceMap, place_at};
use crate::analysis::stores::Stores;
use crate::program::Address;
use crate::program::contract::Place;
use crate::sim::{Machine, Physical};

/// JP, JR, RET and EI.
const OPENINGS: [u8; 4] = [0xC3, 0x18, 0xC9, 0xFB];

/// The first three bytes of each place that an interrupt can lead to. That is $38, or an address that a table of equal
/// bytes gives. On a 48K, a JR at $FFFF takes its distance from the ROM, and leads on to $FFF4.
fn entries() -> impl Iterator<Item = Vec<Address>> {
    let firsts = (1..=0xFF).map(|byte: u16| byte * 0x0101).chain([0x38, 0xFFF4]);
    firsts.map(|first| (first..=first.saturating_add(2)).map(Address).collect())
}

impl Variables {
    pub(super) fn add_built_code(
        &mut self,
        map: &SourceMap,
        stores: &Stores,
        start: &Machine,
        unknown: &HashSet<Physical>,
    ) {
        for address in entries().flatten() {
            let place = Place { address, page: None };
            let Some(physical) = start.destination(address) else { continue };
            let is_unlisted = map.line(place_at(start, address)).is_none();
            if is_unlisted && stores.may_be_written(place) && !unknown.contains(&physical) {
                self.list.push(Variable { is_built: true, ..Variable::new(place, physical, stores.writers(place)) });
                self.index[physical.0 as usize] = CONSTANT + self.list.len() as u32;
            }
        }
    }

    /// Keeps only the bytes that begin as a handler does: a fill of a buffer or of the screen passes such addresses too.
    pub(super) fn choose_built_code(&mut self, start: &Machine) {
        for addresses in entries() {
            let stored = |&address: &Address| match self.fact(start.destination(address)?) {
                Fact::Variable(variable) if variable.is_built => {
                    Some((variable.place.address, variable.physical, variable.values))
                }
                _ => None,
            };
            let is_code = stored(&addresses[0])
                .is_some_and(|(.., values)| !values.is_empty() && values.iter().all(|own| OPENINGS.contains(&own)));
            for (address, physical, values) in Vec::from_iter(addresses.iter().filter_map(stored)) {
                if is_code && !values.is_empty() {
                    self.is_watched[usize::from(address.0)] = true;
                } else {
                    self.index[physical.0 as usize] = UNKNOWN;
                }
            }
        }
    }
}
