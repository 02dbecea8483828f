//! Writes small Aseprite files.

use std::io::Write;

use takt80::picture::Rgb;

/// A layer, with its one cel.
pub struct Layer<'a> {
    pub width: usize,
    pub pixels: &'a [Rgb],
    pub corner: [i16; 2],
    pub is_visible: bool,
    pub opacity: u8,
}

/// One frame in full colour, in which black is transparent. The first layer gives the size.
pub fn file(layers: &[Layer]) -> Vec<u8> {
    let words = |words: &[usize]| words.iter().flat_map(|&word| (word as u16).to_le_bytes()).collect::<Vec<_>>();
    let sized = |body: Vec<u8>| [&(body.len() as u32 + 4).to_le_bytes()[..], &body].concat();
    let size_of = |layer: &Layer| words(&[layer.width, layer.pixels.len() / layer.width]);
    let mut chunks = Vec::new();
    for layer in layers {
        let flags = usize::from(layer.is_visible);
        chunks
            .extend(sized([words(&[0x2004, flags, 0, 0, 0, 0, 0]), vec![layer.opacity, 0, 0, 0, 1, 0, b'L']].concat()));
    }
    for (number, layer) in layers.iter().enumerate() {
        let [x, y] = layer.corner.map(|side| side as usize);
        let cel = [words(&[0x2005, number, x, y]), vec![255], words(&[2]), vec![0; 7], size_of(layer)].concat();
        let mut packer = flate2::write::ZlibEncoder::new(cel, flate2::Compression::fast());
        for &[red, green, blue] in layer.pixels {
            packer.write_all(&[red, green, blue, 255 * u8::from(red | green | blue > 0)]).unwrap();
        }
        chunks.extend(sized(packer.finish().unwrap()));
    }
    let count = 2 * layers.len();
    let frame = sized([words(&[0xF1FA, count, 100, 0, count, 0]), chunks].concat());
    let mut header = [words(&[0xA5E0, 1]), size_of(&layers[0]), words(&[32, 1, 0, 100])].concat();
    header.resize(124, 0);
    sized([header, frame].concat())
}
