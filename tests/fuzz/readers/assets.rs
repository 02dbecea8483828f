//! What the generators read: pictures, Tiled's maps, music and palettes.

use takt80::generate::{Context, Request, run};
use takt80::source::MemoryFiles;

use super::{Outcome, Seeds, aseprite, text, tunes};

const PICTURE: &[u8] = include_bytes!("../../../examples/tower/tiles.png");
const SET: &str =
    r#"<tileset firstgid="1" name="a" tilewidth="8" tileheight="8" margin="0"><image source="a.png"/></tileset>"#;

fn generate(command: &str, files: &MemoryFiles) -> Outcome {
    let words: Vec<_> = command.split(' ').map(str::to_owned).collect();
    run(&Request::parse_words(&words).unwrap(), &Context::new(files)).map(drop).map_err(text)
}

/// The kind is the command.
pub fn read_picture(command: &str, file: &[u8]) -> Outcome {
    generate(command, &MemoryFiles::default().with("a", file))
}

pub fn pictures() -> Seeds {
    let layer = |corner| aseprite::Layer { width: 8, pixels: &[[255; 3]; 64], corner, is_visible: true, opacity: 255 };
    let mut animation = gif::Encoder::new(Vec::new(), 8, 8, &[0, 0, 0, 255, 255, 255]).unwrap();
    for (side, transparent) in [(8, None), (2, Some(0))] {
        let pixels = [0, 1].repeat(usize::from(side * side / 2));
        animation.write_frame(&gif::Frame::from_indexed_pixels(side, side, pixels, transparent)).unwrap();
    }
    // 8 by 8 pixels, after a palette of black and white.
    let bmp = |depth: u32| {
        let fields = [62 + 32 * depth.div_ceil(4), 0, 62, 40, 8, 8, 1 | depth << 16, 0, 0, 0, 0, 2, 0, 0, 0xFF_FFFF];
        let mut file = [&b"BM"[..], fields.map(u32::to_le_bytes).as_flattened()].concat();
        file.resize(fields[0] as usize, if depth == 24 { 255 } else { 1 });
        file
    };
    let files = [
        aseprite::file(&[layer([0, 0]), layer([-1, 2])]),
        animation.into_inner().unwrap(),
        bmp(1),
        bmp(8),
        bmp(24),
        PICTURE.to_vec(),
        vec![0; 6912],
        vec![0; 0x4000],
    ];
    let commands = ["screen a --lossy", "screen a --target cpc464", "sprite a --data", "tiles a --target next"];
    commands.into_iter().flat_map(|command| files.clone().map(|file| (command, file))).collect()
}

pub fn read_map(name: &str, file: &[u8]) -> Outcome {
    let files = MemoryFiles::default().with("a.png", PICTURE).with("a.tsx", SET).with(name, file);
    generate(&format!("tiles {name} --target next --map m"), &files)
}

pub fn maps() -> Seeds {
    let tmx = |data: &str| {
        let layer = format!(r#"<group><layer name="a" visible="1" width="2" height="1">{data}</layer></group>"#);
        ("a.tmx", format!(r#"<map width="2" height="1" tilewidth="8" tileheight="8">{SET}{layer}</map>"#).into())
    };
    let json = r#"{"width":2,"height":1,"tilewidth":8,"tileheight":8,"tilesets":[{"firstgid":1,"source":"a.tsx"},
        {"firstgid":99,"tilewidth":8,"tileheight":8,"tiles":[{"id":0,"image":"a.png","spacing":0}]}],
        "layers":[{"type":"tilelayer","width":2,"height":1,"data":[1,2147483650]},{"type":"objectgroup"}]}"#;
    vec![
        tmx(r#"<data encoding="csv">1,2</data>"#),
        tmx(r#"<data><tile gid="1"/><tile/></data>"#),
        tmx(r#"<data encoding="base64" compression="">AQAAAAIAAAA=</data>"#),
        tmx(r#"<data encoding="csv"><chunk x="-16" y="0" width="2" height="1">1,2</chunk></data>"#),
        ("a.tmj", json.into()),
    ]
}

pub fn read_music(name: &str, file: &[u8]) -> Outcome {
    let choice = if ["a.pt3", "a.xm"].contains(&name) { " --like 0" } else { "" };
    generate(&format!("beatmap {name}{choice}"), &MemoryFiles::default().with(name, file))
}

pub fn music() -> Seeds {
    let [second, third] = tunes::arkos_songs();
    vec![
        ("a.pt3", tunes::pt3(6, 1, &[&[0xD2, tunes::NOTE, 9, tunes::NOTE, 4], &[0xF0, 4, tunes::NOTE, 0xD0]])),
        ("a.mod", tunes::module(&[(0, 0, 2, 0xF04), (1, 0, 2, 0xE60), (2, 0, 1, 0xE62), (3, 0, 2, 0xB00)])),
        ("a.xm", tunes::xm()),
        ("a.mid", tunes::midi()),
        ("a.aks", second.into()),
        ("a.aks", third.into()),
        ("a.psg", tunes::psg()),
        ("a.ym", tunes::ym()),
        ("a.txt", "time,label\n0.5\t0.5\tkick\n1,0;x\n1:02.5\n".into()),
        #[cfg(feature = "audio")]
        ("a.wav", tunes::wav(8000, 1, 2.0, |time| tunes::kick(time % 0.5))),
    ]
}

/// The kind is the target.
pub fn read_palette(kind: &str, file: &[u8]) -> Outcome {
    let files = MemoryFiles::default().with("a.png", PICTURE).with("p", file);
    generate(&format!("tiles a.png --target {kind} --use-palette p --lossy"), &files)
}

pub fn palettes() -> Seeds {
    let palettes: [&[u8]; 7] = [
        b"GIMP Palette\nName: Game\n#\n255 255 255\tWhite\n0 0 0\n",
        b"JASC-PAL\n0100\n2\n255 255 255\n0 0 0\n",
        b"; Paint.NET\nFFffffff\n#000000\n",
        &[26, 0, 0, 1],
        &[0; 239],
        &[0; 772],
        PICTURE,
    ];
    ["cpc464", "cpcplus", "next"].into_iter().flat_map(|kind| palettes.map(|file| (kind, file.to_vec()))).collect()
}
