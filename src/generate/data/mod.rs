//! What the generators of plain data share: byte orders, packing, and cutting into pages.
//!
//! Invariant: `NAME` is the first byte of the main data, and each piece of it can be unpacked alone.

pub mod screen;

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::Generated;
use super::options::{byte_count, number};
use super::text::{SourceText, counted};
use crate::format::zx0::{self, Direction};
use crate::program::{Address, Family};
use crate::target::Target;

/// The RAM of the largest machine.
pub const MOST_BYTES: usize = 2 << 20;

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct DataOptions {
    /// Pack the data, and any maps in the source, with ZX0
    #[arg(long, value_name = "WAY", num_args = 0..=1, require_equals = true, default_missing_value = "forwards")]
    #[arg(help_heading = "Data")]
    pack: Option<Way>,
    /// Cut the data into pieces of this size, such as 8K: NAME_0, NAME_1 in a source, and X_0.bin, X_1.bin
    #[arg(long, value_name = "BYTES", value_parser = byte_count, help_heading = "Data")]
    split: Option<usize>,
    /// Put the data into these pages, a piece in each
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = number::<u16>, help_heading = "Data")]
    pages: Vec<u16>,
    /// The same, with as many pages as it needs from this one up
    #[arg(long, value_name = "N", value_parser = number::<u16>, conflicts_with = "pages", help_heading = "Data")]
    first_page: Option<u16>,
    /// The address at which the pages are seen [default: $C000, or $4000 on the CPC]
    #[arg(long, value_name = "ADDRESS", value_parser = number::<u16>, help_heading = "Data")]
    origin: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Way {
    Forwards,
    Backwards,
}

impl DataOptions {
    pub(super) fn is_given(&self) -> bool {
        self.pack.is_some() || self.split.is_some() || self.is_paged() || self.origin.is_some()
    }

    fn is_paged(&self) -> bool {
        !self.pages.is_empty() || self.first_page.is_some()
    }
}

/// Where pages are seen, and the bytes from there to the end of one.
pub fn page_window(origin: Option<u16>, target: &Target) -> (Address, usize) {
    let origin = origin.unwrap_or(if target.family == Family::Cpc { 0x4000 } else { 0xC000 });
    let size = target.device().page_size;
    (Address(origin), (size - u32::from(origin) % size) as usize)
}

pub fn require_pages(pages: &[u16], target: &Target) -> Result<(), String> {
    let count = target.device().page_count;
    match pages.iter().find(|&&page| page >= count) {
        Some(page) => Err(format!("there is no page {page}; {} has {count}", target.name())),
        None => Ok(()),
    }
}

/// The order of a rectangle's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Order {
    /// Row by row
    Rows,
    /// Column by column
    Columns,
    /// Row by row, with every second one from right to left
    Zigzag,
    /// Row by row from the bottom
    Upwards,
    /// Eight lines of one column at a time, as characters are kept
    Cells,
}

impl Order {
    /// `items` are row by row.
    pub fn arrange<T: Copy>(self, items: &[T], columns: usize) -> Vec<T> {
        let mut numbers: Vec<_> = (0..items.len()).collect();
        numbers.sort_by_key(|at| {
            let (column, line) = (at % columns, at / columns);
            match self {
                Self::Rows => (line, column),
                Self::Columns => (column, line),
                Self::Zigzag => (line, if line % 2 == 0 { column } else { columns - column }),
                Self::Upwards => (items.len() - line, column),
                Self::Cells => (line / 8, column),
            }
        });
        numbers.into_iter().map(|at| items[at]).collect()
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Rows => "row by row",
            Self::Columns => "column by column",
            Self::Zigzag => "row by row, every second one from the right",
            Self::Upwards => "row by row from the bottom",
            Self::Cells => "by cells of eight lines",
        }
    }
}

/// A generator's result, as it is gathered.
pub struct Data<'a> {
    options: &'a DataOptions,
    pub name: &'a str,
    target: &'a Target,
    /// What follows the main data in the source.
    pub tables: SourceText,
    pub side_files: Vec<(PathBuf, Vec<u8>)>,
    pub report: Vec<String>,
}

impl<'a> Data<'a> {
    pub fn new(options: &'a DataOptions, name: &'a str, target: &'a Target, summary: String) -> Self {
        let mut tables = SourceText::default();
        tables.blank_line();
        Self { options, name, target, tables, side_files: Vec::new(), report: vec![summary] }
    }

    pub fn constant(&mut self, suffix: &str, value: impl Display) {
        self.tables.constant(format_args!("{}_{suffix}", self.name), value);
    }

    pub fn table(&mut self, suffix: &str, meaning: impl Display, bytes: &[u8], per_line: usize) {
        self.tables.table(format_args!("{}_{suffix}", self.name), meaning);
        self.tables.bytes(bytes, per_line.min(32));
    }

    /// A table that `--pack` packs.
    pub fn large_table(&mut self, suffix: &str, meaning: &str, bytes: &[u8], per_line: usize) -> Result<(), String> {
        let mut text = SourceText::default();
        self.write_piece(&mut text, &format!("{}_{suffix}", self.name), meaning, bytes, per_line)?;
        self.tables.append(&text);
        Ok(())
    }

    pub fn side_file(&mut self, path: &Option<PathBuf>, bytes: &[u8]) {
        self.side_files.extend(path.clone().map(|path| (path, bytes.to_vec())));
    }

    /// `bytes` is the main data.
    pub fn finish(
        mut self,
        kind: &str,
        input: &Path,
        meaning: &str,
        bytes: &[u8],
        per_line: usize,
    ) -> Result<Generated, String> {
        let Self { options, name, target, .. } = self;
        if bytes.len() > MOST_BYTES {
            return Err(format!("the data would take {} bytes, and no machine has over {MOST_BYTES}", bytes.len()));
        }
        if options.origin.is_some() && !options.is_paged() {
            return Err("--origin needs --pages or --first-page".into());
        }
        let (origin, page_size) = page_window(options.origin, target);
        let piece_size = options.split.or(options.is_paged().then_some(page_size));
        let chunks: Vec<_> = bytes.chunks(piece_size.unwrap_or(bytes.len())).collect();
        let pages = self.pages(chunks.len())?;
        let slot = target.device().slot_of(origin);

        let mut main = SourceText::default();
        let mut pieces = Vec::new();
        if !pages.is_empty() {
            main.blank_line();
            main.constant(format_args!("{name}_resume"), "$");
            main.statement(format_args!("org ${:04X}", origin.0));
            main.constant(format_args!("{name}_resume_page"), "$$");
        }
        for (number, chunk) in chunks.iter().enumerate() {
            if let Some(page) = pages.get(number) {
                main.statement(format_args!("mmu {slot},{page},${:04X}", origin.0));
            }
            if number == 0 && piece_size.is_some() {
                main.label(name);
            }
            let label = if piece_size.is_some() { format!("{name}_{number}") } else { name.to_owned() };
            pieces.push(self.write_piece(&mut main, &label, meaning, chunk, per_line)?);
        }
        if !pages.is_empty() {
            if let Some(piece) = pieces.iter().find(|piece| piece.len() > page_size) {
                return Err(format!(
                    "a piece takes {} bytes, and a page has {page_size}; use a smaller --split",
                    piece.len()
                ));
            }
            main.statement(format_args!("mmu {slot},{name}_resume_page"));
            main.statement(format_args!("org {name}_resume"));
            self.tables.table(format_args!("{name}_pages"), "The page of each piece.");
            self.tables.values("db", &pages, 16);
        }
        if let Some(size) = piece_size {
            self.constant("size", bytes.len());
            self.constant("pieces", pieces.len());
            self.report.push(format!("It is cut into {} of up to {size} bytes.", counted(pieces.len(), "piece")));
        }
        let data = pieces.concat();
        if options.pack.is_some() {
            self.report.push(format!("ZX0 packs its {} bytes into {}.", bytes.len(), data.len()));
        }

        let mut source = SourceText::new(kind, input);
        for line in &self.report {
            source.comment(line);
        }
        main.append(&self.tables);
        source.append_shielded(&main);
        Ok(Generated {
            source: source.finish(),
            data,
            pieces: pieces.iter().filter(|_| options.split.is_some()).map(Vec::len).collect(),
            is_packed: options.pack.is_some(),
            side_files: self.side_files,
            report: self.report.join("\n") + "\n",
        })
    }

    /// None, or one for each piece.
    fn pages(&self, count: usize) -> Result<Vec<u16>, String> {
        let pages: Vec<_> = match self.options.first_page {
            Some(first) => (first..=u16::MAX).take(count).collect(),
            None => self.options.pages.iter().copied().take(count).collect(),
        };
        if !pages.is_empty() && pages.len() < count {
            return Err(format!("the data needs {count} pages, and --pages has {}", pages.len()));
        }
        require_pages(&pages, self.target).map(|()| pages)
    }

    /// Gives the bytes as they are stored.
    fn write_piece(
        &self,
        text: &mut SourceText,
        label: &str,
        meaning: &str,
        bytes: &[u8],
        per_line: usize,
    ) -> Result<Vec<u8>, String> {
        let Some(way) = self.options.pack else {
            text.table(label, meaning);
            text.bytes(bytes, per_line.clamp(8, 32));
            text.constant(format_args!("{label}_size"), bytes.len());
            return Ok(bytes.to_vec());
        };
        let direction = if way == Way::Backwards { Direction::Backwards } else { Direction::Forwards };
        let packed = zx0::pack(bytes, direction).map_err(|error| format!("{error}; cut the data with --split"))?;
        text.table(label, format_args!("Packed with ZX0. {meaning}"));
        text.bytes(&packed, 16);
        text.constant(format_args!("{label}_size"), bytes.len());
        text.constant(format_args!("{label}_packed_size"), packed.len());
        text.constant(format_args!("{label}_margin"), zx0::margin(&packed, direction));
        Ok(packed)
    }
}
