//! Code and data generators.
