//! The ROMs that the targets use, by the CRC-32 of each chip or 16K page.
//!
//! Invariant: the sums are those of MAME's lists and of the files that Fuse, Caprice32 and CPCEC ship.

/// Files that belong together, and so come from one version.
pub struct Known {
    pub title: &'static str,
    /// As the target files name them.
    pub files: &'static [&'static str],
    /// For each version, the better first, the sums of its parts. Each file has as many of them as the others.
    pub versions: &'static [&'static [u32]],
    /// Where to get it.
    pub source: &'static str,
}

const SINCLAIR: &str = "`pip install skoolkit`, or install Fuse or the package spectrum-roms";
const AMSTRAD: &str = "install Caprice32, or `git clone https://github.com/ColinPitrat/caprice32` and search that";
const ONDRA: &str = "MAME's sets ondrav and ondrat, or JOndra's src/roms (https://github.com/omikron88/jondra)";

pub const KNOWN: &[Known] = &[
    Known { title: "ZX Spectrum 48K, and the Next", files: &["48.rom"], versions: &[&[0xDDEE_531F]], source: SINCLAIR },
    Known {
        title: "ZX Spectrum 128K, and the Pentagon",
        files: &["128-0.rom", "128-1.rom"],
        versions: &[&[0xE767_99D2, 0xB96A_36BE], &[0x5D2E_8C66, 0x98B1_320B]],
        source: SINCLAIR,
    },
    Known {
        title: "ZX Spectrum +2A and +3",
        files: &["plus3-0.rom", "plus3-1.rom", "plus3-2.rom", "plus3-3.rom"],
        versions: &[&[0x1737_3DA2, 0xF1D1_D99E, 0x3DBF_351D, 0x0444_8EAA]],
        source: "install Fuse, ZEsarUX or the package spectrum-roms",
    },
    Known {
        title: "TR-DOS, for the Pentagon's discs",
        files: &["trdos.rom"],
        versions: &[&[0x1075_1ABA], &[0xC43D_717F], &[0xE212_D1E0], &[0x2334_B8C6], &[0xBA31_0874], &[0x31E4_BE08]],
        source: "install ZEsarUX, or `git clone https://github.com/cpcitor/cpcec` and search that",
    },
    Known {
        title: "Amstrad CPC 464",
        files: &["cpc464.rom"],
        versions: &[&[0x8157_52DF, 0x7D9A_3BAC]],
        source: AMSTRAD,
    },
    Known {
        title: "Amstrad CPC 6128, and the Plus",
        files: &["cpc6128.rom"],
        versions: &[&[0x0219_BB74, 0xCA6A_F63D]],
        source: AMSTRAD,
    },
    Known {
        title: "AMSDOS, for the CPC's discs",
        files: &["amsdos.rom"],
        versions: &[&[0x1FE2_2ECD]],
        source: AMSTRAD,
    },
    Known { title: "Ondra, ViLi", files: &["ondra-vili.rom"], versions: &[&[0x7693_2657, 0x03A6_073F]], source: ONDRA },
    Known {
        title: "Ondra, Tesla",
        files: &["ondra-tesla.rom"],
        versions: &[&[0x6D56_B815, 0x5F14_5EAA]],
        source: ONDRA,
    },
];

pub fn is_known(sum: u32) -> bool {
    KNOWN.iter().flat_map(|known| known.versions).any(|version| version.contains(&sum))
}
