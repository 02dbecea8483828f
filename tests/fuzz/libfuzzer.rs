//! One reader under libFuzzer, as `run` starts it. An input's first byte chooses the kind of file.

#![no_main]

mod damage;
mod readers;

use std::sync::{LazyLock, Mutex, OnceLock};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use readers::{READERS, Reader};

static READER: LazyLock<&Reader> = LazyLock::new(|| {
    let name = std::env::var("READER").unwrap_or_default();
    READERS.iter().find(|reader| reader.name == name).unwrap_or_else(|| {
        let names: Vec<_> = READERS.iter().map(|reader| reader.name).collect();
        eprintln!("choose one of {}", names.join(", "));
        std::process::exit(2)
    })
});
static KINDS: OnceLock<Vec<&str>> = OnceLock::new();
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

fuzz_target!(init: start(), |input: &[u8]| {
    let (Some(kinds), [choice, file @ ..]) = (KINDS.get(), input) else { return };
    let (kind, file) = (kinds[usize::from(*choice) % kinds.len()], damage::lengthened(file));
    if std::panic::catch_unwind(|| READER.check(kind, &file)).is_err() {
        keep(kind, &file);
    }
});

fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    if size == 0 || random.u8(..3) > 0 {
        return fuzzer_mutate(input, size, most);
    }
    let mut file = input[1..size].to_vec();
    damage::apply(&mut file, &mut random);
    file.truncate(most - 1);
    input[1..=file.len()].copy_from_slice(&file);
    file.len() + 1
});

fn start() {
    let seeds = (READER.seeds)();
    let mut kinds: Vec<_> = seeds.iter().map(|seed| seed.0).collect();
    kinds.sort_unstable();
    kinds.dedup();
    for (number, (kind, file)) in seeds.iter().enumerate() {
        let choice = kinds.binary_search(kind).unwrap() as u8;
        std::fs::write(format!("corpus/seed-{number}"), [vec![choice], damage::shortened(file)].concat()).unwrap();
    }
    KINDS.set(kinds).unwrap();
    // libFuzzer's own hook would end the run at the first panic.
    std::panic::set_hook(Box::new(|panic| *LAST_PANIC.lock().unwrap() = panic.to_string()));
}

/// Saves the shortest file for each place that panics, and its message.
fn keep(kind: &str, file: &[u8]) {
    let message = LAST_PANIC.lock().unwrap();
    let place = message.lines().next().unwrap_or_default().replace(|letter: char| !letter.is_alphanumeric(), "-");
    let path = format!("findings/{place}{kind}");
    if !std::fs::metadata(&path).is_ok_and(|old| old.len() <= file.len() as u64) {
        std::fs::write(&path, file).unwrap();
        std::fs::write(path + ".message", &*message).unwrap();
    }
}
