//! `gen rotate`.

use super::{assert_refused, generate, survives_damage};

/// Symmetric left to right.
pub const SHIP: &str = "\
................ ................ .......11....... .......11....... ......1221...... ......1221......
.....122221..... .....124421..... ....12244221.... ....12222221.... ...1222222221... ...1111111111...
.....4....4..... ................ ................ ................";
const FLAG: &str = "\
................ ................ ................ .....1111111.... .....1222221.... .....122441.....
.....11111...... .....1.......... .....1...4...... .....1.......... .....1.......... ....111.........
................ ................ ................ ................";
const PALETTE: [[u8; 3]; 5] = [[255, 0, 255], [255, 255, 255], [0, 0, 182], [9, 9, 9], [255, 36, 0]];

fn indices(art: &str) -> (usize, Vec<u8>) {
    let digits = art.split_whitespace().flat_map(str::chars).map(|letter| letter.to_digit(10).unwrap_or(0) as u8);
    (art.split_whitespace().next().unwrap().len(), digits.collect())
}

pub fn encode(width: usize, colour_type: png::ColorType, samples: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder =
        png::Encoder::new(&mut file, width as u32, (samples.len() / colour_type.samples() / width) as u32);
    encoder.set_color(colour_type);
    if colour_type == png::ColorType::Indexed {
        encoder.set_palette(PALETTE.as_flattened());
        encoder.set_trns(&[0][..]);
    }
    encoder.write_header().unwrap().write_image_data(samples).unwrap();
    file
}

pub fn indexed(art: &str) -> Vec<u8> {
    let (width, pixels) = indices(art);
    encode(width, png::ColorType::Indexed, &pixels)
}

fn drawn(ink: impl Fn(i32, i32) -> bool) -> Vec<u8> {
    let pixels: Vec<_> = (0..256).map(|index| u8::from(ink(index % 16, index / 16))).collect();
    encode(16, png::ColorType::Indexed, &pixels)
}

/// A byte a pixel, 0 transparent.
fn steps(options: &str, file: &[u8]) -> Vec<[u8; 256]> {
    generate(&format!("rotate a.png --format cpcplus {options}"), file).data.as_chunks().0.to_vec()
}

fn quarter_turn(pattern: &[u8; 256]) -> [u8; 256] {
    std::array::from_fn(|index| pattern[(15 - index % 16) * 16 + index / 16])
}

fn places(pattern: &[u8; 256]) -> Vec<(i32, i32)> {
    (0..256).filter(|&index| pattern[index as usize] != 0).map(|index| (index % 16, index / 16)).collect()
}

/// Ink 1's pieces, joined at corners too, and the enclosed pieces of the rest, joined at sides only.
fn pieces_and_holes(pattern: &[u8; 256]) -> (usize, usize) {
    let count = |ink: bool, reach: i32| {
        let is_ink = |x, y| (0..16).contains(&x) && (0..16).contains(&y) && pattern[(y * 16 + x) as usize] == 1;
        let all = (-1..17).flat_map(|y| (-1..17).map(move |x| (x, y)));
        let mut unseen: Vec<(i32, i32)> = all.filter(|&(x, y)| is_ink(x, y) == ink).collect();
        let mut pieces = 0;
        while let Some(start) = unseen.pop() {
            pieces += 1;
            let mut pending = vec![start];
            while let Some((x, y)) = pending.pop() {
                pending.extend(unseen.extract_if(.., |near| (near.0 - x).pow(2) + (near.1 - y).pow(2) <= reach));
            }
        }
        pieces
    };
    (count(true, 2), count(false, 1) - 1)
}

#[test]
fn right_angles_are_exact_and_no_colour_is_new() {
    let turned = steps("--steps 40", &indexed(FLAG));
    assert_eq!(turned[0][..], indices(FLAG).1);
    for step in 0..30 {
        assert_eq!(turned[step + 10], quarter_turn(&turned[step]), "step {step}");
    }
    assert!(turned.as_flattened().iter().all(|ink| [0, 1, 2, 4].contains(ink)));
}

#[test]
fn thin_lines_stay_joined_and_holes_stay_open() {
    let within = |value: i32, low, high| (low..=high).contains(&value);
    let figures = [
        indexed(SHIP),
        indexed(FLAG),
        drawn(|x, y| within(x, 6, 8) && within(y, 3, 5) && (x, y) != (7, 4)),
        drawn(|x, y| (x - 7).abs() + (y - 7).abs() == 5),
        drawn(|x, y| within(x, 4, 11) && within(y, 4, 11) && (y % 2 == 0 || x == 4)),
    ];
    for (number, figure) in figures.iter().enumerate() {
        let turned = steps("--steps 48", figure);
        for (step, pattern) in turned.iter().enumerate() {
            assert_eq!(pieces_and_holes(pattern), pieces_and_holes(&turned[0]), "figure {number}, step {step}");
        }
    }
}

#[test]
fn a_diagonal_that_lands_between_two_columns_keeps_its_length() {
    let upright = places(&steps("--steps 8", &drawn(|x, y| x == y && (3..13).contains(&x)))[1]);
    assert!((12..=14).contains(&upright.len()), "{upright:?}");
    assert!(upright.iter().all(|place| place.0 == upright[0].0), "{upright:?}");
}

#[test]
fn a_block_circles_the_pivot_without_wobble() {
    let block = drawn(|x, y| (5..9).contains(&x) && (3..7).contains(&y));
    for (step, pattern) in steps("--steps 12 --pivot 7,9 --start -30 --arc 120", &block).iter().enumerate() {
        let places = places(pattern);
        let mean = |part: fn(&(i32, i32)) -> i32| f64::from(places.iter().map(part).sum::<i32>()) / places.len() as f64;
        let (sin, cos) = (10.0 * step as f64 - 30.0).to_radians().sin_cos();
        let miss = (mean(|at| at.0) + 0.5 - 7.0 - 4.0 * sin).hypot(mean(|at| at.1) + 0.5 - 9.0 + 4.0 * cos);
        assert!(miss < 0.5, "step {step} is {miss} pixels off");
    }
}

#[test]
fn narrow_pixels_keep_a_shape_in_proportion() {
    let turned = steps("--steps 4 --zoom 1x1", &drawn(|x, y| (6..10).contains(&x) && (5..11).contains(&y)));
    assert_eq!(turned[1], steps("--steps 1", &drawn(|x, y| (2..14).contains(&x) && (7..9).contains(&y)))[0]);
}

/// How many patterns there are, and the simulated Next's picture of the sprite at each angle.
fn shown_by_next(options: &str, file: &[u8], angles: usize, first: usize) -> (usize, takt80::picture::Screenshot) {
    const SPRITES_SHOWN: (u8, u8) = (0x15, 0x01);
    let generated = generate(&format!("rotate a.png --tables t --first-pattern {first} {options}"), file);
    let (size, last_attribute) = if options.contains("next4") { (128, 3) } else { (256, 2) };
    let tables: Vec<_> = generated.side_files[0].1.chunks(angles).collect();
    let mut machine = super::rig::Rig::new("next:mhz=3.5", "", &Default::default()).machine;
    machine.write_next_register(SPRITES_SHOWN.0, SPRITES_SHOWN.1);
    let blank = machine.still_picture().unwrap();
    machine.write_port(0x303B, 0);
    vec![0; first * size].iter().chain(&generated.data).for_each(|&byte| machine.write_port(0x5B, byte));

    // All angles at once, eight to a row.
    machine.write_port(0x303B, 0);
    for angle in 0..angles {
        let shift = |axis: usize| tables.get(last_attribute + 1 + axis).map_or(0, |table| table[angle]);
        let place = [angle % 8, angle / 8].map(|cell| 40 + 24 * cell as u8);
        let attributes = tables[1..=last_attribute].iter().map(|table| table[angle]);
        let bytes = (0..2).map(|axis| place[axis].wrapping_add(shift(axis))).chain(attributes);
        bytes.for_each(|byte| machine.write_port(0x57, byte));
    }
    let picture = machine.still_picture().unwrap();
    let covered = picture.pixels.iter().zip(&blank.pixels).filter(|(pixel, under)| pixel != under).count();
    assert!(covered > 25 * angles, "only {covered} pixels show");
    (generated.data.len() / size, picture)
}

#[test]
fn folded_patterns_show_the_same_pictures() {
    for (art, options, patterns) in [
        (FLAG, "--format next8", 10),
        (SHIP, "--format next8", 6),
        (SHIP, "--format next4", 6),
        (FLAG, "--format next4 --pivot 7.5,7.5", 10),
        (FLAG, "--pivot 8,7", 10),
    ] {
        let unfolded = shown_by_next(&format!("--steps 40 {options}"), &indexed(art), 40, 24);
        let folded = shown_by_next(&format!("--steps 40 --fold {options}"), &indexed(art), 40, 5);
        assert_eq!((unfolded.0, folded.0), (40, patterns), "{options}");
        assert!(folded.1 == unfolded.1, "{options}");
    }
}

#[test]
fn right_angles_fold_to_the_documented_attribute_bytes() {
    let tables = &generate("rotate a.png --steps 4 --fold --palette-offset 2 --tables t", &indexed(FLAG)).side_files[0];
    assert_eq!(tables.1[4..8], [0x20, 0x22, 0x2C, 0x2E]);
}

#[test]
fn game_angles_take_the_nearest_step() {
    let table = |options, file: &[u8]| {
        generate(&format!("rotate a.png --format cpcplus --tables t {options}"), file).side_files.remove(0).1
    };
    assert_eq!(table("--steps 4 --angles 10", &indexed(FLAG)), [0, 0, 1, 1, 2, 2, 2, 3, 3, 0]);
    let wall = drawn(|x, y| (2..14).contains(&x) && (7..9).contains(&y));
    assert_eq!(table("--steps 4 --arc 180 --angles 8", &wall), [0, 1, 2, 3, 0, 1, 2, 3]);
    assert_eq!(table("--steps 8 --fold", &wall), [0, 1, 2, 3, 0, 1, 2, 3]);
}

#[test]
fn each_cell_of_a_sheet_is_turned() {
    let sheet = steps("--steps 8", &indexed(&format!("{SHIP} {FLAG}")));
    assert_eq!(sheet, [steps("--steps 8", &indexed(SHIP)), steps("--steps 8", &indexed(FLAG))].concat());
}

#[test]
fn rgb_and_rgba_are_numbered_from_dark_to_light() {
    let colours = indices(SHIP).1.into_iter().map(|index| (PALETTE[usize::from(index)], 255 * index.min(1)));
    let rgb: Vec<_> = colours.clone().flat_map(|(colour, _)| colour).collect();
    let rgba: Vec<_> = colours.flat_map(|([red, green, blue], alpha)| [red, green, blue, alpha]).collect();
    let wanted: Vec<_> = indices(SHIP).1.iter().map(|&index| [0xE3, 2, 0, 0, 1][usize::from(index)]).collect();
    for file in [encode(16, png::ColorType::Rgb, &rgb), encode(16, png::ColorType::Rgba, &rgba)] {
        let generated = generate("rotate a.png --steps 1 --palette p", &file);
        assert_eq!(generated.data, wanted);
        assert_eq!(generated.side_files[0].1, [0x02, 1, 0xE4, 0, 0xFF, 1]);
    }
}

#[test]
fn the_cpc_plus_palette_starts_at_ink_one() {
    let generated = generate("rotate a.png --format cpcplus --palette p", &indexed(SHIP));
    assert_eq!(generated.side_files[0].1, [0xFF, 0x0F, 0x0B, 0x00, 0x11, 0x01, 0xF0, 0x02]);
}

#[test]
fn an_opaque_index_never_becomes_the_transparent_one() {
    let generated = generate("rotate a.png --steps 1 --format next4", &indexed("13 .2"));
    // Centred in the cell, each row's left pixel is the low nibble of a byte, and its right the high of the next.
    assert_eq!([59, 60, 67, 68].map(|at| generated.data[at]), [0x31, 0x03, 0x33, 0x23]);
    assert!(generated.report.contains("so it became 0"), "{}", generated.report);
}

#[test]
fn one_bit_patterns_pair_a_mask_with_pixels() {
    let file = indexed("12.......1 .........2");
    let bytes = |options| generate(&format!("rotate a.png --steps 1 {options}"), &file).data;
    assert_eq!(bytes("--format zx"), [0x3F, 0x80, 0xBF, 0x40, 0xFF, 0, 0xBF, 0]);
    assert_eq!(bytes("--format ondra --invert"), [0x3F, 0x40, 0xFF, 0, 0xBF, 0, 0xBF, 0x40]);
}

#[test]
fn refusals_give_the_numbers() {
    let full = drawn(|_, _| true);
    assert_refused("rotate a.png --steps 8", &full, "turned by 45 degrees, cell 0 has");
    assert_eq!(steps("--steps 8 --clip", &full).len(), 8);
    assert_refused("rotate a.png --steps 41 --first-pattern 24", &indexed(SHIP), "need 16640 bytes");
    assert_refused("rotate a.png --format zx", &indexed(SHIP), "3 colours, and a pixel of one bit has 2");
    assert_refused("rotate a.png --cell 5x5", &full, "16x16 pixels do not divide into cells of 5x5");
    assert_refused("rotate a.png", &drawn(|_, _| false), "every pixel is transparent");
    assert_refused("rotate a.png", b"RIFF", "a PNG, GIF, BMP or Aseprite file is needed");
    let greys: Vec<_> = (0..=255).collect();
    assert_refused("rotate a.png --format cpcplus", &encode(16, png::ColorType::Grayscale, &greys), "needs 16 pens");
    survives_damage("rotate a.png --steps 3", &indexed(SHIP));
}
