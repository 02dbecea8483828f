//! The limits that turn a runaway source into a quick error. docs/language.md lists them.

/// A fuzzer gets lower limits, so that an input which takes long has found a way round them.
const SCALE: usize = if cfg!(fuzzing) { 64 } else { 1 };

/// Macro calls, repeats and includes inside one another.
pub const NESTING: usize = 1000;
/// The count of one DUP.
pub const REPEATS: i32 = 10_000_000;
/// The rounds of a WHILE that sets no limit of its own.
pub const WHILE_ROUNDS: i32 = 100_000;
/// Statements in one pass.
pub const STATEMENTS: u64 = 50_000_000 / (SCALE * SCALE) as u64;
/// Bytes emitted in one pass, and the size of one saved file.
pub const OUTPUT: usize = (64 << 20) / SCALE;
/// Bytes of parsed and substituted statements.
pub const MEMORY: usize = (512 << 20) / SCALE;
/// Passes in which no further label is resolved.
pub const PASSES: u32 = 50;
/// Passes in all.
pub const ALL_PASSES: usize = 10_000;
/// Bytes in all the files that a build saves, and in all the devices that it defines.
pub const TOTAL_SIZE: usize = (512 << 20) / SCALE;
#[cfg(feature = "lua")]
pub const LUA_MEMORY: usize = (512 << 20) / SCALE;
/// Lua blocks that start one another through `_pc`.
#[cfg(feature = "lua")]
pub const LUA_NESTING: u32 = 50;
/// How many errors are kept, and how many warnings. The rest are counted.
pub const MESSAGES: usize = 100;
