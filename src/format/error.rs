//! Why an image could not be written or read.

use crate::program::Address;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// The file ends inside something that it promised.
    #[error("the file is cut short: {what} needs {needed} bytes at offset {offset}, but only {left} are left")]
    Truncated { what: &'static str, offset: usize, needed: usize, left: usize },
    /// The file breaks the rules of its format.
    #[error("{0}")]
    Malformed(String),
    /// The image would not start. `rule` goes on from the address, as in "$0000 is ROM".
    #[error("{address} {rule}")]
    Unbootable { address: Address, rule: String },
    /// A disc, a directory or the machine's memory has no room left.
    #[error("{0}")]
    Full(String),
    /// A sound request or file that this format or machine cannot serve.
    #[error("{0}")]
    Unsupported(String),
    /// Only the machine itself can load it. The text says why, as in "line 10 of its loader has FOR".
    #[error("it cannot be loaded without a ROM: {0}")]
    NeedsRom(String),
}

impl FormatError {
    pub(super) fn malformed(fault: impl Into<String>) -> Self {
        Self::Malformed(fault.into())
    }

    pub(super) fn unbootable(address: usize, rule: impl Into<String>) -> Self {
        Self::Unbootable { address: Address(address as u16), rule: rule.into() }
    }

    pub(super) fn unsupported(reason: impl Into<String>) -> Self {
        Self::Unsupported(reason.into())
    }
}

pub(super) type Result<T> = std::result::Result<T, FormatError>;
