//! Errors and warnings.

pub mod places;
pub mod report;
pub mod suggestions;
pub mod switches;
