//! Labels: their table, their scopes, and the values of expressions.

pub mod evaluate;
pub mod scope;
pub mod sizes;
pub mod table;
