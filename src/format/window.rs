//! The 64K that the CPU sees under one paging, as loaders plan with it: which bytes are taken, and where there is room.
//!
//! Invariant: ranges are CPU addresses, held as `usize` so that they can end at $10000.

use std::ops::Range;

use super::{FormatError, Result};
use crate::program::{Address, Device, Memory, Page};

pub(super) const ALL: Range<usize> = 0..0x10000;

/// A bank, on every machine that has them.
pub(super) const BANK_SIZE: usize = 0x4000;

/// How much free memory a stack needs before it is placed somewhere without being asked.
const ROOMY_STACK: usize = 64;

#[derive(Clone)]
pub(super) struct Window {
    pub bytes: Vec<u8>,
    pub used: Vec<bool>,
}

impl Window {
    pub fn new(memory: &Memory, slots: &[Page]) -> Self {
        let bytes = slots.iter().map(|&page| memory.page(page)).collect::<Vec<_>>().concat();
        let used = slots.iter().map(|&page| memory.emitted(page)).collect::<Vec<_>>().concat();
        Self { bytes, used }
    }

    pub fn first_used(&self, mut range: Range<usize>) -> Option<usize> {
        range.find(|&address| self.used[address])
    }

    pub fn is_free(&self, range: Range<usize>) -> bool {
        self.first_used(range).is_none()
    }

    /// Adds bytes that the image must carry beside the program's own.
    pub fn claim(&mut self, address: usize, bytes: &[u8]) {
        self.bytes[address..][..bytes.len()].copy_from_slice(bytes);
        self.used[address..][..bytes.len()].fill(true);
    }

    /// The runs of used bytes in `range`, joined across gaps of up to `bridge` bytes.
    pub fn used_runs(&self, range: Range<usize>, bridge: usize) -> Vec<Range<usize>> {
        let mut joined: Vec<Range<usize>> = Vec::new();
        for run in self.runs(range, true) {
            match joined.last_mut() {
                Some(last) if run.start - last.end <= bridge => last.end = run.end,
                _ => joined.push(run),
            }
        }
        joined
    }

    /// From the first used byte in `range` to the last.
    pub fn used_span(&self, range: Range<usize>) -> Option<Range<usize>> {
        self.used_runs(range, usize::MAX).pop()
    }

    /// The highest `size` free bytes in `range`.
    pub fn room(&self, range: Range<usize>, size: usize) -> Option<Range<usize>> {
        self.runs(range, false).filter(|gap| gap.len() >= size).last().map(|gap| gap.end - size..gap.end)
    }

    /// The top of a stack with at least `least` free bytes under it, in the earliest of `ranges` that is roomy enough.
    pub fn stack_room(&self, ranges: &[Range<usize>], least: usize) -> Option<usize> {
        let largest = |range: &Range<usize>| self.runs(range.clone(), false).max_by_key(Range::len);
        let first_of = |size| ranges.iter().filter_map(largest).find(|gap| gap.len() >= size);
        first_of(ROOMY_STACK).or_else(|| first_of(least)).map(|gap| gap.end)
    }

    /// Whether there is enough free memory under `top` for a stack that the source did not ask for.
    pub fn has_roomy_stack(&self, top: usize) -> bool {
        self.is_free(top.saturating_sub(ROOMY_STACK)..top)
    }

    /// A jump to bytes that the image does not hold would run whatever was there before.
    pub fn require_code_at(&self, entry: Address) -> Result<()> {
        let entry = usize::from(entry.0);
        if self.used[entry] {
            return Ok(());
        }
        Err(FormatError::unbootable(entry, "is the entry, but nothing was emitted there in the bank that is paged in"))
    }

    fn runs(&self, range: Range<usize>, used: bool) -> impl Iterator<Item = Range<usize>> {
        let start = range.start;
        runs(&self.used[range]).filter(move |run| run.1 == used).map(move |(run, _)| start + run.start..start + run.end)
    }
}

/// The ranges of equal flags that tile `flags`, each with its flag.
pub(super) fn runs(flags: &[bool]) -> impl Iterator<Item = (Range<usize>, bool)> {
    // Runs are long, and whole strides are compared far faster than single flags.
    const STRIDE: usize = 64;
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        let flag = *flags.get(end)?;
        end += STRIDE * flags[end..].as_chunks().0.iter().take_while(|&&stride| stride == [flag; STRIDE]).count();
        end += flags[end..].iter().take_while(|&&other| other == flag).count();
        Some((start..end, flag))
    })
}

/// SP as the end of a range: a stack that starts at 0 grows down from the top of memory.
pub(super) fn stack_top(stack: Address) -> usize {
    usize::from(stack.0.wrapping_sub(1)) + 1
}

/// Empty memory of a device that is known to be built in.
pub(super) fn blank(device: &str) -> Memory {
    Memory::new(Device::named(device).expect("the device is built in"))
}

/// Emits bytes from a CPU address on, through the present paging.
pub(super) fn store(memory: &mut Memory, address: usize, bytes: &[u8]) -> Result<()> {
    if address + bytes.len() > ALL.end {
        let length = bytes.len();
        return Err(FormatError::malformed(format!("a block of {length} bytes at ${address:04X} runs past $FFFF")));
    }
    for (address, byte) in (address..).zip(bytes) {
        memory.emit(memory.index(memory.locate(Address(address as u16))), std::slice::from_ref(byte));
    }
    Ok(())
}
