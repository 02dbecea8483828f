//! DEFINE, DEFARRAY, UNDEFINE and `#line`.

use super::arguments::Arguments;
use crate::assemble::record::index::ItemKind;
use crate::assemble::{Assembler, Outcome, Stop};
use crate::expand::{self, Defines, Definition};
use crate::source::{Diagnostic, WarningId};
use crate::syntax::Extent;

impl<'a> Assembler<'a> {
    pub fn define(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let replaces = arguments.eat_adjacent(b'+');
        let name = self.name(arguments, "the name to define")?;
        let extent = arguments.last();
        self.index_word(name, ItemKind::Define);
        let is_new = self.pass.defines.set(name, Definition::Text(arguments.rest()));
        self.environment_changed();
        if is_new || replaces { Ok(()) } else { Err(self.already_defined(extent, "DEFINE+ replaces a define")) }
    }

    pub fn define_array(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let extends = arguments.eat_adjacent(b'+');
        let name = self.name(arguments, "the name of the array")?;
        let extent = arguments.last();
        let is_spaced = arguments.follows_blank();
        self.index_word(name, ItemKind::Define);
        let elements = expand::split_values(arguments.rest(), &self.arenas.nodes);
        let elements = elements.map_err(|error| self.error_at(arguments.last(), error.to_string()))?;
        if elements.is_empty() || !is_spaced {
            return Err(self.error_at(extent, "expected a space and at least one element after the name"));
        }
        let is_fine = if extends {
            self.pass.defines.extend_array(name, &elements)
        } else {
            self.pass.defines.set_array(name, elements)
        };
        self.environment_changed();
        match (is_fine, extends) {
            (true, _) => Ok(()),
            (false, true) => Err(self.error_at(extent, "there is no such array to add to")),
            (false, false) => Err(self.already_defined(extent, "DEFARRAY+ adds to an array, and UNDEFINE removes it")),
        }
    }

    fn already_defined(&mut self, extent: Extent, help: &str) -> Stop {
        self.report_at(extent, Diagnostic::error("this name is already defined").with_help(help))
    }

    pub fn undefine(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        if arguments.eat(b'*') {
            self.pass.defines = Defines::default();
        } else {
            let name = self.name(arguments, "the name of a define, or `*`")?;
            if !self.pass.defines.remove(name) {
                self.warn_at(arguments.last(), WarningId::Undefine, "there is no such define");
            }
        }
        self.environment_changed();
        Ok(())
    }

    /// `#line 10 "file"`, which compilers emit.
    pub fn renumber(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let number = arguments.word().and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
        let Some(number) = number.filter(|number| (1..1 << 31).contains(number)) else {
            return Err(self.expected(arguments, "a line number from 1 up"));
        };
        let name = (!arguments.is_empty()).then(|| self.file_name(arguments)).transpose()?;
        let origin = self.sources.origin(self.statement_span());
        self.pass.predefined.add_renumbering(origin, number, name.map(|name| name.text.into_bytes()));
        arguments.rest();
        Ok(())
    }
}
