//! Contracts, proofs, the beam, PADTO and profiles.

mod beam;
mod contracts;
mod explore;
mod frames;
mod games;
mod images;
mod knowledge;
mod laps;
mod manual;
mod pad;
mod page;
mod profile;
mod project;
mod proofs;
mod reports;
mod soundness;
mod survey;
mod unit_tests;
