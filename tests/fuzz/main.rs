//! Every reader of users' files, on damaged copies of good files. `run` gives the same readers to libFuzzer.

mod damage;
mod findings;
mod readers;

use readers::{READERS, Reader};

const COPIES_OF_ALL_SEEDS: usize = 300;

#[test]
fn every_kind_of_file_has_a_seed_that_is_read() {
    for Reader { name, read, seeds } in READERS {
        let seeds = seeds();
        for (kind, _) in &seeds {
            let mut outcomes = seeds.iter().filter(|seed| seed.0 == *kind).map(|seed| read(kind, &seed.1));
            let first = outcomes.next().unwrap();
            assert!(first.is_ok() || outcomes.any(|outcome| outcome.is_ok()), "{name}, {kind}: {first:?}");
        }
    }
}

#[test]
fn a_damaged_file_is_read_or_is_refused_with_a_cause() {
    for reader in READERS {
        let seeds = (reader.seeds)();
        for (kind, seed) in &seeds {
            // A new seed leaves the damage to the others as it was.
            let mut random = fastrand::Rng::with_seed(seed.len() as u64);
            for _ in 0..COPIES_OF_ALL_SEEDS.div_ceil(seeds.len()) {
                let mut input = damage::shortened(seed);
                damage::apply(&mut input, &mut random);
                let outcome = std::panic::catch_unwind(|| reader.check(kind, &damage::lengthened(&input)));
                assert!(outcome.is_ok(), "{}, {kind}: {}", reader.name, input.escape_ascii());
            }
        }
    }
}
