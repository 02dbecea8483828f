//! Hands each directive to the code that carries it out. OPT and ENCODING, which change the syntax, are here too.

use super::arguments::Arguments;
use super::{Assembler, Outcome};
use crate::format::debug::listing::Filter;
use crate::syntax::{Directive, InstructionSet, Node, Syntax, is_blank};

/// What OPT PUSH has put aside.
pub type SavedOptions = Vec<(Syntax, Filter)>;

impl<'a> Assembler<'a> {
    pub(super) fn directive(
        &mut self,
        directive: Directive,
        node: &'a Node<'a>,
        arguments: &mut Arguments<'a>,
    ) -> Outcome {
        use Directive::*;
        if matches!(directive, Output | OutputEnd | FilePosition | TapOut | TapEnd | HexOut | HexEnd) {
            self.refuse_in_packed_block()?;
        }
        match directive {
            Equ => self.equ(node, arguments),
            Module => self.module(arguments),
            EndModule => self.end_module(),
            Struct => self.define_structure(arguments),
            ByteMarked | ByteZero | ByteCounted | AddByte | AddByteMarked | AddByteZero => {
                self.text_data(directive, arguments)
            }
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
            If | IfNot | IfDefined | IfNotDefined | IfUsed | IfNotUsed => self.conditional(directive, arguments),
            ElseIf | Else => self.alternative(directive, arguments),
            EndIf => self.end_conditional(),
            Dup | While => self.repeat(directive, arguments),
            End => self.end(arguments),
            Lua => self.lua_block(arguments),
            Include => self.include(arguments),
            IncludeBinary => self.include_binary(arguments),
            IncludeLua => self.include_lua(arguments),
            PadTo => self.pad_to(arguments),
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
            // A block that is open takes its own end.
            EndStruct => Err(self.error("ENDS without a STRUCT")),
            EndMacro => Err(self.error("ENDM without a MACRO")),
            EndRepeat => Err(self.error("this ends no DUP, REPT or WHILE")),
            EndLua => Err(self.error("ENDLUA without a LUA")),
            Defl | Byte | Word | Triple | DoubleWord => unreachable!("these have actions of their own"),
            IncludeTrd | IncludeHobeta | IncludeElf | IncludeZx0 | SaveBin | SaveDev | Save3Dos | SaveAmsdos
            | SaveHex => self.save(directive, arguments),
            _ => self.without_using_labels(|assembler| assembler.save(directive, arguments)),
        }?;
        self.finish(arguments)
    }

    pub(super) fn set_syntax(&mut self, syntax: Syntax) {
        self.parser.set_syntax(syntax);
        self.environment_changed();
    }

    fn opt(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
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
        let filter = &mut self.trace.listing_filter;
        match (&*name.to_ascii_lowercase(), value) {
            ("push", "") => self.saved_options.push((*syntax, *filter)),
            ("pop", "") if let Some(saved) = self.saved_options.pop() => (*syntax, *filter) = saved,
            ("pop", "") => self.warn("opt", "OPT POP without an OPT PUSH"),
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
            _ if option.strip_prefix("-W").is_some_and(|switch| self.report.switches.apply(switch)) => {}
            _ if option.starts_with("-W") => self.warn("opt", format!("there is no warning `{}`", &option[2..])),
            _ => return Err(format!("OPT has no option `{option}`")),
        }
        Ok(())
    }

    fn encoding(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let to_cp866 = match &*self.text(arguments, "\"DOS\" or \"WIN\"")?.to_ascii_uppercase() {
            b"DOS" => true,
            b"WIN" => false,
            _ => return Err(self.error_at(arguments.last(), "the encoding can be \"DOS\" or \"WIN\"")),
        };
        self.set_syntax(Syntax { to_cp866, ..self.parser.syntax() });
        Ok(())
    }
}
