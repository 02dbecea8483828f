//! What is still known where paths meet.
//!
//! Invariant: the result covers both states. Bytes that went together on each path still do, while 256 lanes can hold
//! their combinations: the halves of a pointer, or a result and the flag that tells of it.

use std::rc::Rc;

use smallvec::SmallVec;

use super::pool::{Byte, Domains, Pool, SetId, Source};
use super::set::ByteSet;
use super::state::{BC, I, State, is_flag};

/// How many bytes can share a new source.
const LARGEST_GROUP: usize = 8;
/// A flag is worth keeping only if its source has no more lanes than this.
const FEW_LANES: usize = 32;

/// The lanes of each path, and each byte's two tables. `true` is for lanes of one source that do not overlap.
pub(super) type Key = (bool, [SetId; 2], SmallVec<[[u32; 2]; LARGEST_GROUP]>);
/// `None` if the combinations are too many.
pub(super) type Joined = Option<(SetId, SmallVec<[u32; LARGEST_GROUP]>)>;

/// A register or cell that the two states disagree on.
struct Difference {
    slot: Slot,
    bytes: [Byte; 2],
    /// The source that it goes with on each path. A constant half of a word takes that of the other half.
    sources: [Source; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    Register(usize),
    Cell(usize),
}

impl<P> State<P> {
    /// Keeps what both know.
    pub fn join(&mut self, other: &Self, pool: &mut Pool) {
        let mut differences = self.differences(other, pool);
        let own_domains = std::mem::take(&mut self.domains);
        let domains = [&own_domains, &other.domains];
        let mut branch = None;
        for &(source, own) in &own_domains.0 {
            let Some(&(_, others)) = other.domains.0.iter().find(|others| others.0 == source) else { continue };
            if (pool.set(own) & pool.set(others)).is_empty() {
                branch = Some(source);
            }
            let both = if own == others { own } else { pool.set_number(pool.set(own) | pool.set(others)) };
            if both != pool.domain_number(source, &Domains::default()) {
                self.domains.0.push((source, both));
            }
        }
        // Where a test of one source parted the paths, its lanes still tell which path was taken.
        for difference in &mut differences {
            if let Some(branch) =
                branch.filter(|branch| difference.sources.iter().all(|own| [0, *branch].contains(own)))
            {
                difference.sources = [branch; 2];
            }
        }
        differences.sort_by_key(|difference| difference.sources);
        for group in differences.chunk_by(|one, next| one.sources == next.sources) {
            let branch = branch.filter(|&branch| group[0].sources == [branch; 2]);
            for group in group.chunks(LARGEST_GROUP) {
                self.join_group(group, branch, domains, pool);
            }
        }
    }

    /// Also drops the cells that only this state has, and settles the bytes that need no new table.
    fn differences(&mut self, other: &Self, pool: &mut Pool) -> Vec<Difference> {
        let mut pairs = SmallVec::<[_; 16]>::new();
        for (index, (&own, &others)) in self.registers.iter().zip(&other.registers).enumerate() {
            if own != others {
                pairs.push((Slot::Register(index), [own, others]));
            }
        }
        if !Rc::ptr_eq(&self.cells, &other.cells) {
            self.forget_where(|cell| other.recall(cell.place).is_none());
            for (index, cell) in self.cells.iter().enumerate() {
                let others = other.recall(cell.place).map_or(cell.byte, |others| others.byte);
                if cell.byte != others {
                    pairs.push((Slot::Cell(index), [cell.byte, others]));
                }
            }
        }
        let mut differences = Vec::<Difference>::new();
        for (slot, bytes) in pairs {
            let flag = if let Slot::Register(index) = slot { is_flag(index) } else { None };
            let bytes = [(bytes[0], &self.domains), (bytes[1], &other.domains)]
                .map(|(byte, domains)| simplified(byte, flag, domains, pool));
            if bytes[0] == bytes[1] || bytes.contains(&Byte::ANY) {
                self.put(slot, if bytes[0] == bytes[1] { bytes[0] } else { Byte::ANY });
                continue;
            }
            let mut sources = bytes.map(|byte| byte.source);
            if let Some(low) = differences.last_mut().filter(|low| self.are_halves(low.slot, slot)) {
                let fit = |path: usize| sources[path] == low.sources[path] || sources[path].min(low.sources[path]) == 0;
                if fit(0) && fit(1) {
                    sources = [0, 1].map(|path| sources[path].max(low.sources[path]));
                    low.sources = sources;
                }
            }
            differences.push(Difference { slot, bytes, sources });
        }
        differences
    }

    fn are_halves(&self, low: Slot, high: Slot) -> bool {
        match (low, high) {
            (Slot::Register(low), Slot::Register(high)) => low % 2 == 0 && high == low + 1 && (BC..I).contains(&low),
            (Slot::Cell(low), Slot::Cell(high)) => self.cells[low].place + 1 == self.cells[high].place,
            _ => false,
        }
    }

    fn join_group(&mut self, group: &[Difference], branch: Option<Source>, domains: [&Domains; 2], pool: &mut Pool) {
        let joined = (branch.is_some() || group.len() > 1).then(|| {
            let lanes = [0, 1].map(|path| match group[0].sources[path] {
                0 => pool.set_number(ByteSet::of(0)),
                source => pool.domain_number(source, domains[path]),
            });
            let tables = group.iter().map(|difference| difference.bytes.map(|byte| byte.table)).collect();
            pool.joined((branch.is_some(), lanes, tables))
        });
        if let Some((domain, tables)) = joined.flatten() {
            let source = branch.unwrap_or_else(|| pool.new_source(domain));
            for (difference, table) in group.iter().zip(tables) {
                self.put(difference.slot, Byte::on(source, table));
            }
            return;
        }
        for Difference { slot, bytes, .. } in group {
            let values = pool.values(bytes[0], domains[0]) | pool.values(bytes[1], domains[1]);
            self.put(*slot, if values == ByteSet::ALL { Byte::ANY } else { pool.fresh(values) });
        }
    }

    fn put(&mut self, slot: Slot, byte: Byte) {
        match slot {
            Slot::Register(index) => self.registers[index] = byte,
            Slot::Cell(index) => Rc::make_mut(&mut self.cells)[index].byte = byte,
        }
    }

    /// Whether little would be lost by joining them.
    pub fn knows_the_same(&self, other: &Self, pool: &mut Pool) -> bool {
        let is_alike = |own: Byte, others: Byte, flag: Option<u8>, pool: &mut Pool| match flag {
            Some(flag) => pool.has_bit(own, flag, &self.domains) == pool.has_bit(others, flag, &other.domains),
            None if own.source == 0 && others.source == 0 => own == others,
            None => pool.values(own, &self.domains) == pool.values(others, &other.domains),
        };
        let differs = |at: usize, pool: &mut Pool| {
            let (own, others) = (self.cells[at], other.cells[at]);
            own.place != others.place || !is_alike(own.byte, others.byte, None, pool)
        };
        let count = self.cells.len();
        let suspects = pool.telling_cells;
        let mut registers = self.registers.iter().zip(&other.registers).enumerate();
        if count != other.cells.len()
            || suspects.into_iter().any(|at| at < count && differs(at, pool))
            || !registers.all(|(index, (&own, &others))| is_alike(own, others, is_flag(index), pool))
        {
            return false;
        }
        let Some(at) = (0..count).find(|&at| differs(at, pool)) else { return true };
        pool.telling_cells.rotate_right(1);
        pool.telling_cells[0] = at;
        false
    }
}

/// A constant if it has one value, and [`Byte::ANY`] if a table would be of no use.
fn simplified(byte: Byte, flag: Option<u8>, domains: &Domains, pool: &mut Pool) -> Byte {
    if let Some(flag) = flag {
        let is_vague = byte.source == 0 || pool.domain(byte.source, domains).len() > FEW_LANES;
        let open = if is_vague { Byte::ANY } else { byte };
        return pool.has_bit(byte, flag, domains).map_or(open, |is_set| (u8::from(is_set) * flag).into());
    }
    let values = pool.values(byte, domains);
    values.single().map_or(if values == ByteSet::ALL { Byte::ANY } else { byte }, Byte::from)
}

impl Pool {
    fn joined(&mut self, key: Key) -> Joined {
        if let Some(known) = self.joins.get(&key) {
            return known.clone();
        }
        let (is_parted, domains, tables) = &key;
        let lanes = domains.map(|domain| self.set(domain));
        let tables: Vec<_> = tables.iter().map(|pair| pair.map(|table| self.table(table))).collect();
        let joined = if *is_parted {
            let path = |lane: usize| usize::from(lanes[1].contains(lane as u8));
            let pieced = |pair: &[[u8; 256]; 2]| self.table_number(std::array::from_fn(|lane| pair[path(lane)][lane]));
            Some((domains[0], tables.iter().map(pieced).collect()))
        } else {
            let row = |path: usize, lane: u8| -> [u8; LARGEST_GROUP] {
                std::array::from_fn(|byte| tables.get(byte).map_or(0, |pair| pair[path][usize::from(lane)]))
            };
            let mut rows: Vec<_> =
                (0..2).flat_map(|path| lanes[path].iter().map(move |lane| row(path, lane))).collect();
            rows.sort_unstable_by_key(|row| u64::from_le_bytes(*row));
            rows.dedup();
            (rows.len() <= 256).then(|| {
                let domain = self.set_number((0..rows.len()).map(|lane| lane as u8).collect());
                let column = |byte: usize| std::array::from_fn(|lane| rows.get(lane).unwrap_or(&rows[0])[byte]);
                (domain, (0..tables.len()).map(|byte| self.table_number(column(byte))).collect())
            })
        };
        self.joins.insert(key, joined.clone());
        joined
    }
}
