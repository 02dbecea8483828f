//! Labels: their table, their scopes, and the values of expressions.

pub mod annex;
pub mod evaluate;
pub mod scope;
pub mod sizes;
pub mod table;
