//! OPT and ENCODING, which change the syntax.

use super::arguments::Arguments;
use crate::assemble::{Assembler, Outcome};
use crate::format::debug::listing::Filter;
use crate::source::WarningId;
use crate::syntax::{InstructionSet, Syntax, is_blank};

/// What OPT PUSH has put aside.
#[derive(Default)]
pub struct SavedOptions(Vec<(Syntax, Filter)>);

impl<'a> Assembler<'a> {
    pub fn opt(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        while let Some(word) = arguments.take_while(|byte| !is_blank(byte)) {
            let mut syntax = self.parser.syntax();
            let outcome = self.apply_option(&String::from_utf8_lossy(word), &mut syntax);
            self.set_syntax(syntax);
            outcome.map_err(|message| self.error_at(arguments.last(), message))?;
        }
        Ok(())
    }

    fn apply_option(&mut self, option: &str, syntax: &mut Syntax) -> Result<(), String> {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let filter = self.pass.trace.listing_filter_mut();
        match (&*name.to_ascii_lowercase(), value) {
            ("push", "") => self.pass.saved_options.0.push((*syntax, *filter)),
            ("pop", "") if let Some(saved) = self.pass.saved_options.0.pop() => (*syntax, *filter) = saved,
            ("pop", "") => self.warn(WarningId::Opt, "OPT POP without an OPT PUSH"),
            ("reset", "") => {
                // The CPU that the command line chose is not the source's to undo, but the Next's extensions are.
                let instructions = if syntax.instructions == InstructionSet::I8080 {
                    InstructionSet::I8080
                } else {
                    InstructionSet::Z80
                };
                *syntax =
                    Syntax { dialect: syntax.dialect, to_cp866: syntax.to_cp866, instructions, ..Syntax::default() };
                *filter = Filter::default();
            }
            ("listoff", "") => filter.is_off = true,
            ("liston", "") => filter.is_off = false,
            ("listall", "") => (filter.only_active, filter.only_bytes) = (false, false),
            ("listact", "") => (filter.only_active, filter.only_bytes) = (true, false),
            ("listmc", "") => filter.only_bytes = true,
            ("--syntax", letters) => {
                syntax.apply_letters(letters).map_err(|letter| format!("`--syntax` has no letter `{letter}`"))?
            }
            ("--zxnext", _) if syntax.instructions == InstructionSet::I8080 => {
                return Err("the 8080 has no Next extensions".into());
            }
            ("--zxnext", "") => syntax.instructions = InstructionSet::Z80N,
            ("--zxnext", "cspect") => syntax.instructions = InstructionSet::CSpect,
            ("--reversepop", "") => syntax.reverse_pop = true,
            ("--dirbol", "") => syntax.directives_in_column_0 = true,
            ("--nofakes", "") => syntax.fakes = crate::syntax::Fakes::Refused,
            // A failed build never leaves a broken file.
            ("--cleanonerror", "") => {}
            _ if option.strip_prefix("-W").is_some_and(|switch| self.pass.report.apply_switch(switch)) => {}
            _ if option.starts_with("-W") => {
                self.warn(WarningId::Opt, format!("there is no warning `{}`", &option[2..]))
            }
            _ => return Err(format!("OPT has no option `{option}`")),
        }
        Ok(())
    }

    pub fn encoding(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let to_cp866 = match &*self.text(arguments, "\"DOS\" or \"WIN\"")?.to_ascii_uppercase() {
            b"DOS" => true,
            b"WIN" => false,
            _ => return Err(self.error_at(arguments.last(), "the encoding can be \"DOS\" or \"WIN\"")),
        };
        self.set_syntax(Syntax { to_cp866, ..self.parser.syntax() });
        Ok(())
    }

    pub fn set_syntax(&mut self, syntax: Syntax) {
        self.parser.set_syntax(syntax);
        self.environment_changed();
    }
}
