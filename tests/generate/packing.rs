//! ZX0: how small it packs, unpacking in place, and packing what a generator makes.

use takt80::format::zx0::{Direction, pack};
use takt80::source::MemoryFiles;

use super::art::Art;
use super::ldpush::dump;
use super::rig::Rig;
use super::{generate, random};

/// The least size that the format allows, by trying every block at every place after every offset.
fn least_size(data: &[u8]) -> usize {
    const NEVER: usize = 1 << 30;
    const END_MARK: usize = 18;
    let gamma = |number: usize| 2 * number.ilog2() as usize + 1;
    // The bits up to each position, by the last offset. The first block has no flag, which is taken off at the end.
    let mut after_copy = vec![vec![NEVER; data.len() + 2]; data.len() + 1];
    let mut after_literals = after_copy.clone();
    after_copy[0][1] = 0;
    let mut cheapest = vec![NEVER];
    for end in 1..=data.len() {
        for offset in 1..=end {
            for (start, before) in after_copy[..end].iter().enumerate() {
                let bits = before[offset] + 1 + gamma(end - start) + 8 * (end - start);
                after_literals[end][offset] = after_literals[end][offset].min(bits);
            }
            for start in (offset..end).rev().take_while(|&start| data[start] == data[start - offset]) {
                let length = end - start;
                let repeated = after_literals[start][offset] + 1 + gamma(length);
                let stated = if length > 1 {
                    cheapest[start] + 8 + gamma((offset - 1) / 128 + 1) + gamma(length - 1)
                } else {
                    NEVER
                };
                after_copy[end][offset] = after_copy[end][offset].min(repeated).min(stated);
            }
        }
        cheapest.extend(after_copy[end].iter().chain(&after_literals[end]).min());
    }
    (cheapest[data.len()] - 1 + END_MARK).div_ceil(8)
}

#[test]
fn it_is_within_a_byte_of_a_search_that_tries_everything() {
    let mut next = random(6);
    let mut excess = 0;
    for round in 0..30 {
        let length = 9 + next() as usize % 280;
        let data = if round % 2 == 0 {
            dump(length, &mut next)
        } else {
            (0..length).map(|_| (next() % (2 + round)) as u8).collect()
        };
        let size = pack(&data, Direction::Forwards).unwrap().len();
        let least = least_size(&data);
        assert!((least..=least + 1).contains(&size), "{size} bytes against {least} for {data:?}");
        excess += size - least;
    }
    assert!(excess <= 3, "{excess}");
}

#[test]
fn data_unpacks_in_place_with_the_margin_of_its_label() {
    let mut next = random(8);
    let noise: Vec<_> = (0..3000).map(|_| next() as u8).collect();
    let forwards = "
to equ $A000+packed.zx0_size+packed.zx0_margin-(end-packed)
        ld de,to : ldir : ld hl,to : ld de,$A000 : zx0_unpack";
    let backwards = "
        ld de,$A000-packed.zx0_margin : ldir : ex de,hl : dec hl : ld de,$A000+packed.zx0_size-1 : zx0_unpack_backwards";
    for data in [dump(6912, &mut next), [&[0; 900][..], &noise].concat(), [&noise[..], &[0; 900]].concat(), vec![7]] {
        for (code, direction) in [(forwards, ""), (backwards, "backwards")] {
            let source = format!(
                " include <takt80/zx0.asm>\nunpack: ld hl,packed : ld bc,end-packed{code}\n ret\npacked: inczx0 {direction} \"a\"\nend:"
            );
            let mut rig = Rig::new("pentagon", &source, &MemoryFiles::default().with("a", &data[..]));
            rig.call("unpack", &[]);
            assert!(rig.machine.view()[0xA000..][..data.len()] == data, "{} bytes {direction}", data.len());
            assert!(rig.value("packed.zx0_margin") <= 6);
        }
    }
}

#[test]
fn a_generators_data_is_packed_piece_by_piece() {
    let file = Art::new(256, 192, |x, y| [255 * u8::from((x * x + y * y) % 97 < 30); 3]).png();
    let plain = generate("screen a", &file).data;
    let source = " include <takt80/zx0.asm>\nunpack: ld hl,screen_1 : ld de,$4000 : zx0_unpack : ret\n generate screen a --pack --split 4K";
    let mut rig = Rig::new("pentagon", source, &MemoryFiles::default().with("a", file));
    rig.call("unpack", &[]);
    assert!(rig.writes.values().eq(&plain[4096..]));
    assert!(rig.value("screen_1_packed_size") < rig.value("screen_1_size"));
}

#[test]
#[ignore = "needs the screens in TAKT80_TEST_DATA"]
fn real_screens_pack_to_within_a_twentieth_of_a_percent_of_the_best() {
    let folder = std::path::Path::new(&std::env::var_os("TAKT80_TEST_DATA").unwrap()).join("screens");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == "scr"));
    paths.sort();
    let data: Vec<_> = paths.iter().flat_map(|path| std::fs::read(path).unwrap()).take(0x8000).collect();
    // ZX0's own optimal search gives 12,753 bytes.
    assert!((12_753..=12_759).contains(&pack(&data, Direction::Forwards).unwrap().len()));
}
