//! `takt80 disasm`

use std::path::PathBuf;

use clap::Args;

use super::input::Input;
use super::output::{Output, Writer};
use super::{Failure, output};
use crate::disassemble::{Options, disassemble};
use crate::program::Address;

#[derive(Args, Debug)]
#[command(
    after_help = "Examples:\n  takt80 disasm game.sna --sym game.sym -o game.asm\n  takt80 disasm code.bin --org 0x8000 --all"
)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,

    /// Write the source here instead of printing it
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true, help_heading = "Output")]
    output: PathBuf,

    /// Code starts here too, as an interrupt handler or the target of a computed jump does
    #[arg(long, value_name = "ADDR", help_heading = "Output")]
    code: Vec<String>,

    /// Show as instructions even the bytes that no path reaches
    #[arg(long, help_heading = "Output")]
    all: bool,

    /// Begin with the instruction at this address
    #[arg(long, value_name = "ADDR", help_heading = "Output")]
    from: Option<String>,

    /// End with the byte at this address
    #[arg(long, value_name = "ADDR", help_heading = "Output")]
    to: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let loaded = arguments.input.load()?;
    let address = |text: &Option<String>| text.as_deref().map(|text| loaded.address(text)).transpose();
    let range = match (address(&arguments.from)?, address(&arguments.to)?) {
        (None, None) => None,
        (Some(from), Some(to)) if to < from => {
            return Err(Failure::Usage(format!("--to is {to}, before --from at {from}")));
        }
        (from, to) => Some(from.unwrap_or(Address(0))..=to.unwrap_or(Address(u16::MAX))),
    };
    let entries = arguments.code.iter().map(|text| loaded.address(text)).collect::<Result<_, _>>()?;
    let text = disassemble(&loaded.program, &loaded.target, &Options { entries, is_all_code: arguments.all, range });
    output::write(&[Output::new(Writer::Generator, &arguments.output, text.as_bytes())])
}
