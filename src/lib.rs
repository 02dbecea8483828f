//! A Z80 cross-assembler, simulator and code generator that checks frame budgets.
//!
//! [`project`] loads a source or an image as the command line does, and sets a machine up:
//!
//! ```
//! use std::sync::Arc;
//! use takt80::project::{self, Options, Setup};
//! use takt80::{source::MemoryFiles, timing};
//!
//! let text = "
//! ;@ target zx48, zx128
//!         org $8000
//! start:  ei
//!         halt            ;@ every 1 frame
//!         jr start
//! ";
//! let files = Arc::new(MemoryFiles::default().with("main.asm", text)); // or `source::Disk`
//! let programs = project::load("main.asm", &Options::default(), files)?;
//! assert_eq!(programs.len(), 2);
//! for loaded in &programs {
//!     let machine = Setup::default().machine(loaded)?;
//!     let report = timing::check(&loaded.program, &loaded.target, &machine, &timing::Options::new(&*loaded.files));
//!     assert!(report.verdicts[0].status.passes());
//! }
//! # Ok::<(), project::Error>(())
//! ```
//!
//! The stages can be called one by one too.
//! [`assemble`] makes a [`program`], which [`format`](mod@format) turns into an image, [`sim`] runs on a [`target`],
//! and [`timing`] judges. Nothing outside the command line prints or writes files, and all reading goes through
//! [`source::Files`].
//!
//! ```
//! use takt80::assemble::{Options, Record, Sealed, Source, assemble};
//! use takt80::format::{ImageOptions, write_image};
//! use takt80::{sim::Machine, source::Disk, target::Target, timing};
//!
//! let text = "
//!         org $8000
//! start:  ei
//!         halt            ;@ every 1 frame; spare >= 69000
//!         jr start
//! ";
//! let target = Target::load("zx48", &Disk)?;
//! let options = Options { target: Some(target.clone()), record: Record::for_analysis(), ..Options::default() };
//! let assembly = assemble(&[Source::new("main.asm", text)], &options, &Disk, &mut Sealed);
//! assert!(assembly.succeeded());
//!
//! let snapshot = write_image(&assembly.program, "game.sna".as_ref(), &ImageOptions::default())?;
//! assert_eq!(snapshot.len(), 27 + 48 * 1024);
//!
//! // The ROM's interrupt handler takes more of the frame than this budget leaves.
//! let machine = Machine::new(&assembly.program, &target, None)?;
//! let report = timing::check(&assembly.program, &target, &machine, &timing::Options::new(&Disk));
//! let passed: Vec<_> = report.verdicts.iter().map(|verdict| verdict.status.passes()).collect();
//! assert_eq!(passed, [true, false]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![deny(unsafe_code)]

pub mod analysis;
pub mod assemble;
pub mod cache;
#[doc(hidden)]
pub mod cli;
mod delay;
pub mod disassemble;
mod editor;
mod expand;
pub mod format;
pub mod generate;
pub mod isa;
mod lsp;
pub mod picture;
mod play;
pub mod program;
pub mod project;
pub mod sim;
pub mod sound;
pub mod source;
pub mod syntax;
pub mod target;
pub mod timing;
