//! Errors and warnings.

pub mod other_dialects;
pub mod places;
pub mod report;
pub mod suggestions;
pub mod switches;
