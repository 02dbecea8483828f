//! Stands in for Lua when takt80 is built without the `lua` feature. Whatever needs Lua is an error.

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::{Assembler, Outcome, Stop};
use crate::source::{Diagnostic, Span};

#[derive(Default)]
pub struct Scripts {}

impl Scripts {
    pub fn take_printed(&self) -> (Vec<u8>, Vec<u8>) {
        Default::default()
    }
}

impl Assembler<'_> {
    pub fn lua_block(&mut self, _arguments: &mut Arguments) -> Outcome {
        Err(self.refuse_without_lua("LUA"))
    }

    pub fn include_lua(&mut self, _arguments: &mut Arguments) -> Outcome {
        Err(self.refuse_without_lua("INCLUDELUA"))
    }

    pub fn lua_span(&self) -> Option<Span> {
        None
    }

    pub fn format_local_time(&mut self, _format: &str, _seconds: u64) -> Vec<u8> {
        self.refuse_without_lua("the local date and time");
        b"\"?\"".to_vec()
    }

    fn refuse_without_lua(&mut self, what: &str) -> Stop {
        let error = Diagnostic::error(format!("this takt80 was built without Lua, which is needed for {what}"));
        self.fatal_error(error.with_help("build takt80 with the cargo feature `lua`, which is on by default"))
    }
}
