//! The bytes of a build in the order in which they were emitted, as `--raw` and OUTPUT write them.

/// Every byte emitted, in order.
#[derive(Clone, Debug, Default)]
pub struct Stream {
    pub bytes: Vec<u8>,
    /// The offset and address at which each run of consecutive addresses begins.
    pub(super) jumps: Vec<(usize, i32)>,
}

impl Stream {
    /// The runs of consecutive addresses from an offset on, each with its first address.
    pub fn runs(&self, from: usize) -> impl Iterator<Item = (i32, &[u8])> {
        let starts = || std::iter::once((0, 0)).chain(self.jumps.iter().copied());
        let ends = starts().skip(1).map(|jump| jump.0).chain([self.bytes.len()]);
        starts().zip(ends).filter(move |&((start, _), end)| end > start.max(from)).map(
            move |((start, address), end)| {
                (address + from.saturating_sub(start) as i32, &self.bytes[start.max(from)..end])
            },
        )
    }
}
