//! Follows the pointers that are kept in memory: in a table, in a variable, or in a patched operand.
//!
//! Each instruction that may read such a byte is followed once, whichever pointer it gets.
//!
//! Invariant: a pointer escapes unless every reader of the bytes that keep it is known, and can be followed.

use foldhash::{HashMap, HashSet};

use super::extents::Extent;
use super::table::Mark;
use super::walk::{self, Ground, Uses};
use crate::analysis::values::Pool;
use crate::isa::{Control, Mnemonic, Operand};
use crate::program::Address;
use crate::program::contract::Place;

/// A pointer that is kept where this many instructions may read it has been lost among other data.
const MOST_READERS: usize = 200;

/// The same for one that may be kept in this many bytes.
const MOST_KEEPERS: u32 = 512;

/// `uses` are those of the graph's pointers, in order, and `known` is what they have marked.
pub fn follow(ground: Ground, mut uses: Vec<Uses>, known: &[Mark]) -> Vec<Mark> {
    let pointers = &ground.graph.pointers;
    let mut reaches = HashMap::<_, Vec<_>>::default();
    for mark in known {
        reaches.entry(mark.writer).or_default().push(mark);
    }
    let mut memory =
        Memory { ground, reaches, readers: HashMap::default(), lost: HashSet::default(), pool: Pool::new() };
    for own in &mut uses {
        memory.find_keepers(own);
    }
    let mut followed = HashMap::default();
    let is_active = |&index: &usize| {
        !pointers[index].is_number
            && (uses[index].has_escaped || !uses[index].kept.is_empty() || !uses[index].readers.is_empty())
    };
    let active: Vec<_> = (0..pointers.len()).filter(is_active).collect();
    // Only the bytes that keep a pointer need their readers. Following those readers can add more such bytes.
    let mut keepers: HashSet<Address> = active.iter().flat_map(|&index| uses[index].kept.iter().copied()).collect();
    let objects: Vec<_> =
        active.iter().map(|&index| ground.extents.object(&pointers[index], uses[index].goes_down)).collect();
    let mut all: Vec<Uses> = active.iter().map(|&index| uses[index].clone()).collect();
    loop {
        memory.index_readers(&keepers, &objects, &all);
        let mut has_changed = false;
        // A sender that also stores through a pointer which was read back reaches more than its marks.
        let writers: HashSet<_> = all.iter().flat_map(|own| own.writers.iter().copied()).collect();
        for own in all.iter_mut().filter(|own| !own.has_escaped) {
            own.has_escaped = own.senders.iter().any(|sender| writers.contains(sender));
            has_changed |= own.has_escaped;
        }
        for own in all.iter_mut().filter(|own| !own.has_escaped && !own.kept.is_empty()) {
            let before = own.size();
            memory.read_back(own, &mut followed);
            keepers.extend(&own.kept);
            has_changed |= own.size() != before;
        }
        if !has_changed {
            break;
        }
    }
    let mut marks = Vec::new();
    for ((&index, own), object) in active.iter().zip(&all).zip(objects) {
        let pointer = &pointers[index];
        let object = if own.goes_down { ground.extents.object(pointer, true) } else { object };
        // One that no instruction reads back may be for code that is not in the source, which fills data or calls code.
        let is_unread = own.kept.iter().any(|address| !memory.readers.contains_key(address))
            && ground.extents.is_data(pointer.place);
        let is_chance = !pointer.has_label && ground.extents.is_code(pointer.place);
        let escape = (own.has_escaped && !is_chance || is_unread).then_some((pointer.taker, true));
        for (writer, is_open) in
            escape.into_iter().chain(own.writers.iter().map(|&node| (ground.graph.nodes[node].place, false)))
        {
            marks.extend(object.iter().map(|&(place, length)| Mark { place, length, writer, is_open }));
        }
    }
    marks
}

struct Memory<'a> {
    ground: Ground<'a>,
    /// By writer.
    reaches: HashMap<Place, Vec<&'a Mark>>,
    /// For the bytes that keep a pointer, in whatever page.
    readers: HashMap<Address, Vec<usize>>,
    /// Those of them that lie in an object whose own pointer has escaped.
    lost: HashSet<Address>,
    pool: Pool,
}

impl Memory<'_> {
    /// Adds the bytes that a pointer's senders can reach, as with a routine's address in a field of each record.
    fn find_keepers(&self, own: &mut Uses) {
        own.senders.sort_unstable();
        own.senders.dedup();
        for &sender in &own.senders {
            let marks = self.reaches.get(&self.ground.graph.nodes[sender].place).map_or(&[][..], Vec::as_slice);
            let is_listed = |mark: &&Mark| self.ground.extents.is_data(mark.place);
            let size: u32 = marks.iter().map(|mark| mark.length).sum();
            if !(1..=MOST_KEEPERS).contains(&size) || !marks.iter().all(is_listed) {
                own.has_escaped = true;
                return;
            }
            for mark in marks {
                own.kept
                    .extend((0..mark.length as u16).map(|offset| Address(mark.place.address.0.wrapping_add(offset))));
            }
        }
    }

    fn index_readers(&mut self, keepers: &HashSet<Address>, objects: &[Vec<Extent>], all: &[Uses]) {
        let mut sorted = Vec::from_iter(keepers.iter().copied());
        sorted.sort_unstable();
        // Gives positions in `sorted`.
        let within = |first: Address, length: u32| {
            let start = sorted.partition_point(|&keeper| keeper < first);
            (start, start + sorted[start..].partition_point(|keeper| u32::from(keeper.0 - first.0) < length))
        };
        // An instruction, the keepers among which it reads, and the field if it reads only that.
        let mut reads = Vec::new();
        for (index, node) in self.ground.graph.nodes.iter().enumerate() {
            let form = node.instruction.form;
            reads.push((
                index,
                within(Address(node.place.address.0.wrapping_add(1)), u32::from(form.length()) - 1),
                None,
            ));
            if let [register, Operand::AtWord, _] = form.operands {
                let length = 1 + u32::from(register != Operand::A);
                reads.push((index, within(Address(node.instruction.values[1] as u16), length), None));
            }
        }
        let mut lost = HashSet::default();
        for (own, object) in all.iter().zip(objects) {
            let parts = object.iter().map(|&(place, length)| within(place.address, length));
            let parts: Vec<_> = parts.filter(|(start, end)| start < end).collect();
            for &(node, field) in &own.readers {
                let is_word = self.ground.graph.nodes[node].instruction.form.mnemonic == Mnemonic::Pop;
                match field {
                    Some(field) if field.stride == 0 => {
                        reads.push((node, within(field.address, 1 + u32::from(is_word)), None))
                    }
                    _ => reads.extend(parts.iter().map(|&part| (node, part, field.filter(|_| !is_word)))),
                }
            }
            for (start, end) in parts.into_iter().filter(|&part| own.has_escaped && lost.insert(part)) {
                self.lost.extend(&sorted[start..end]);
            }
        }
        // Many pointers lead into one object, and have the same readers.
        reads.retain(|&(_, (start, end), _)| start < end);
        reads.sort_unstable();
        reads.dedup();
        let mut readers = vec![Vec::new(); sorted.len()];
        for (node, (start, end), field) in reads {
            for (&keeper, readers) in sorted[start..end].iter().zip(&mut readers[start..end]) {
                if readers.len() <= MOST_READERS
                    && readers.last() != Some(&node)
                    && field.is_none_or(|field| field.holds(keeper))
                {
                    readers.push(node);
                }
            }
        }
        self.readers = sorted.iter().copied().zip(readers).filter(|(_, readers)| !readers.is_empty()).collect();
    }

    /// Adds what becomes of a pointer once it has been read back.
    fn read_back(&mut self, own: &mut Uses, followed: &mut HashMap<(usize, bool), Uses>) {
        for keeper in own.kept.clone() {
            let readers = self.readers.get(&keeper).map_or(&[][..], Vec::as_slice);
            own.has_escaped |= self.lost.contains(&keeper) || readers.len() > MOST_READERS;
            let graph = self.ground.graph;
            for reader in Vec::from_iter(readers.iter().copied().filter(|_| !own.has_escaped)) {
                let node = &graph.nodes[reader];
                let is_operand =
                    keeper.0.wrapping_sub(node.place.address.0) < u16::from(node.instruction.form.length());
                let uses = followed.entry((reader, is_operand)).or_insert_with(|| {
                    let mut uses = match (is_operand, node.instruction.form.operands) {
                        (true, _) if node.control() != Control::Next => Uses::default(),
                        (true, [Operand::AtWord, ..]) => Uses { writers: vec![reader], ..Uses::default() },
                        (true, [_, Operand::AtWord, _]) => Uses { readers: vec![(reader, None)], ..Uses::default() },
                        _ => walk::follow_read(self.ground, reader, &mut self.pool),
                    };
                    self.find_keepers(&mut uses);
                    uses
                });
                own.add(uses);
            }
        }
    }
}
