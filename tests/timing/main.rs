//! Contracts, proofs, the beam, PADTO and profiles.

mod beam;
mod contracts;
mod frames;
mod laps;
mod pad;
mod profile;
mod project;
mod proofs;
mod reports;
mod soundness;
