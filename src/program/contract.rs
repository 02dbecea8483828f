//! The `;@` contracts, with every name resolved.

/// One contract.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contract {}
