//! Hands each directive to the code that carries it out.
//!
//! Invariant: a directive changes another part of the assembler only through that part's methods.

pub mod arguments;
pub mod conditionals;
mod data;
mod defines;
pub mod generate;
mod include;
mod labels;
mod layout;
pub mod macros;
pub mod messages;
pub mod options;
pub mod output;
mod pasmo;
pub mod rasm;
pub mod repeats;
pub mod save;
pub mod side_files;
pub mod structs;

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::{Assembler, Outcome};
use crate::syntax::{Directive, FileDirective, Node, Scoping};

impl<'a> Assembler<'a> {
    pub fn directive(&mut self, directive: Directive, node: &'a Node<'a>, arguments: &mut Arguments<'a>) -> Outcome {
        use Directive::*;
        use FileDirective::{HexEnd, HexOut, TapEnd, TapOut};
        if matches!(directive, Output | OutputEnd | FilePosition | File(TapOut | TapEnd | HexOut | HexEnd)) {
            self.refuse_in_packed_block()?;
        }
        if matches!(directive, Output | File(_)) {
            self.check_saved_size()?;
        }
        match directive {
            Equ => self.equ(node, arguments),
            Module => self.module(arguments),
            EndModule => self.end_module(),
            Struct => self.define_structure(arguments),
            Text(ending) => self.text_data(ending, 0, arguments),
            OffsetText(ending) => {
                self.byte_value(arguments).and_then(|offset| self.text_data(ending, offset, arguments))
            }
            CountedText => self.counted_text(arguments),
            Graphics => self.graphics(arguments),
            Hex => self.hex(arguments),
            Block => self.block(arguments),
            Align => self.align(arguments),
            Org => self.org(arguments),
            Disp => self.disp(arguments),
            EndDisp => self.end_disp(),
            Device => self.device(arguments),
            DefineDevice => self.define_device(arguments),
            Slot => self.slot(arguments),
            Page => self.page(arguments),
            Mmu => self.mmu(arguments),
            RelocateStart => self.relocate_start(arguments),
            RelocateEnd => self.relocate_end(),
            RelocateTable => self.relocate_table(arguments),
            Define => self.define(arguments),
            Undefine => self.undefine(arguments),
            DefineArray => self.define_array(arguments),
            Macro => self.define_macro(node, arguments),
            If(test) => self.conditional(test, true, arguments),
            IfNot(test) => self.conditional(test, false, arguments),
            ElseIf => self.else_if(true, arguments),
            Else => self.else_branch(arguments),
            EndIf => self.end_conditional(),
            Repeat(kind) => self.repeat(kind, arguments),
            End => self.end(arguments),
            Lua => self.lua_block(arguments),
            Include => self.include(arguments),
            IncludeBinary => self.include_binary(arguments),
            IncludeLua => self.include_lua(arguments),
            PadTo => self.with_own_expressions(|assembler| assembler.pad_to(arguments)),
            Generate => self.generate(arguments),
            Opt => self.opt(arguments),
            Line => self.renumber(arguments),
            Encoding => self.encoding(arguments),
            Assert => self.assert(arguments),
            Display => self.display(arguments),
            ShellExec => self.shell_exec(arguments),
            Output => self.output(arguments),
            OutputEnd => {
                self.close_output();
                Ok(())
            }
            FilePosition => self.file_position(arguments),
            Size => self.file_size(arguments),
            Export => self.export(arguments),
            LabelsList => self.labels_list(arguments),
            CSpectMap => self.cspect_map(arguments),
            BreakpointList => self.breakpoint_list(arguments),
            SetBreakpoint => self.set_breakpoint(arguments),
            SldOptions => self.sld_options(arguments),
            File(directive) => self.file_directive(directive, arguments),
            Rasm(directive) => self.rasm_directive(directive, node, arguments),
            Pasmo(directive) => self.pasmo_directive(directive, node, arguments),
            // The directive that opens a block consumes its end, so these have no block.
            EndStruct => Err(self.error("ENDS without a STRUCT")),
            EndMacro => Err(self.error("ENDM without a MACRO")),
            EndRepeat if self.rules.scoping != Scoping::Modules => Err(self.error("this ends no REPEAT or WHILE")),
            EndRepeat => Err(self.error("this ends no DUP, REPT or WHILE")),
            EndLua => Err(self.error("ENDLUA without a LUA")),
        }?;
        self.finish(arguments)
    }
}
