//! The directives that are rasm's own.
//!
//! Invariant: what takt80 cannot do as rasm does is refused by name. No word of rasm's is taken for a label.

mod control;
mod data;
mod messages;
mod names;
mod output;
mod packing;
pub mod spaces;
mod structs;
mod ticker;

use foldhash::{HashMap, HashSet};

use super::arguments::Arguments;
use crate::assemble::{Assembler, Outcome};
use crate::format::rasm::RealFormat;
use crate::source::Diagnostic;
use crate::syntax::{Expr, Name, Node, RasmDirective, Statement};
pub use ticker::Clock;

/// What rasm's directives keep from one statement to the next. Each pass starts with the default.
#[derive(Default)]
pub struct RasmState<'a> {
    /// The last statement that had a tag such as `row{n}`.
    pub tagged_statement: Option<&'a Statement>,
    /// By the index of the full name: whether an expression has read it.
    used: Vec<bool>,
    /// The EQUs that read a variable which was not set yet. They are worked out again wherever they are used.
    /// An EQU that hides a label is here too.
    aliases: HashMap<Name, Expr<'a>>,
    undefined: HashSet<Name>,
    random: Option<fastrand::Rng>,
    /// STARTINGINDEX: the first value of a loop's counter, and its step.
    counting: Option<(i32, i32)>,
    switches: Vec<control::Switch>,
    brk: Option<Vec<u8>>,
    structs: structs::Structs,
    pub tickers: ticker::Tickers,
    section: Option<packing::Section>,
    requests: output::Requests,
    /// The source has something that only rasm 1.8 takes.
    needs_version_1: bool,
    /// It has something that the two versions assemble differently.
    depends_on_version: bool,
}

impl<'a> RasmState<'a> {
    #[inline]
    pub fn mark_used(&mut self, name: Name) {
        if name.index() >= self.used.len() {
            self.used.resize(name.index() + 256, false);
        }
        self.used[name.index()] = true;
    }

    #[inline]
    pub fn take_alias(&mut self, name: Name) -> Option<Expr<'a>> {
        if self.aliases.is_empty() { None } else { self.aliases.remove(&name) }
    }

    pub fn set_alias(&mut self, name: Name, expression: Expr<'a>) {
        self.aliases.insert(name, expression);
    }

    /// The same numbers in every pass and every build.
    pub fn random_below(&mut self, limit: i32) -> i32 {
        self.random.get_or_insert_with(|| fastrand::Rng::with_seed(0)).i32(0..limit)
    }
}

impl<'a> Assembler<'a> {
    pub(super) fn rasm_directive(
        &mut self,
        directive: RasmDirective,
        node: &'a Node<'a>,
        arguments: &mut Arguments<'a>,
    ) -> Outcome {
        use RasmDirective::*;
        match directive {
            Equ => self.alias(node, arguments),
            Let => self.let_variable(arguments),
            Undef => self.undef(arguments),
            Module => self.rasm_module(arguments),
            EndModule => {
                self.set_free_module(None);
                Ok(())
            }
            Struct => self.rasm_struct(arguments),
            EndStruct => self.end_rasm_struct(),
            Enum => self.enumeration(arguments),
            NoExport | Export => self.switch_export(directive == Export, arguments),
            Label => self.label_options(arguments),
            Space => self.spaces_and_fills(arguments),
            AmstradReal => self.reals(RealFormat::Amstrad, arguments),
            MicrosoftReal => self.reals(RealFormat::Microsoft, arguments),
            EmptyField => self.empty_field(node, arguments),
            Charset => self.charset(arguments),
            Brk => self.brk(),
            RedefineBrk => self.redefine_brk(arguments),
            Srl8 => self.srl8(arguments),
            LoadPairFromIndex => self.load_pair_from_index(arguments),
            Read => {
                self.pass.rasm.needs_version_1 = true;
                self.include(arguments)
            }
            IncludeBinary => self.rasm_incbin(arguments),
            Sum | Xor | Sum16 => self.checksum(directive, arguments),
            Org => self.rasm_org(arguments),
            Align => self.rasm_align(arguments),
            Confine => self.confine(arguments),
            Limit => self.limit(arguments),
            Protect => self.protect(arguments),
            Code => self.code(arguments),
            NoCode => self.no_code(),
            Bank => self.bank(arguments),
            BankSet => self.bank_set(arguments),
            Rebank => self.rebank(),
            Write => self.write(arguments),
            Macro => self.define_free_macro(None, arguments),
            Repeat => self.rasm_repeat(arguments),
            While => self.rasm_while(arguments),
            Until => self.until(arguments),
            StartingIndex => self.starting_index(arguments),
            ElseIfNot => self.else_if(false, arguments),
            Switch => self.switch(arguments),
            Case | Default => self.case(directive == Case, arguments),
            Break => self.break_case(),
            EndSwitch => self.end_switch(),
            Assert => self.rasm_assert(arguments),
            Print => self.print(arguments),
            Fail => self.fail(arguments),
            Stop => Err(self.error("STOP ends the build, and nothing is written")),
            Ticker => self.ticker(arguments),
            Lz48 | Lz49 | Zx0 | Zx0Backwards => self.open_section(directive),
            EndPacking => self.close_section(),
            IncludeLz48 | IncludeLz49 | IncludeZx0 | IncludeZx0Backwards => {
                self.rasm_include_packed(directive, arguments)
            }
            Run => self.run_address(arguments),
            Save => self.rasm_save(arguments),
            Amsdos | BuildSna | BuildCpr | BuildTape => self.choose_product(directive, arguments),
            SnaSet => self.sna_set(arguments),
            SetCpc => self.set_snapshot_field(b"cpc_type", arguments),
            SetCrtc => self.set_snapshot_field(b"crtc_type", arguments),
            Breakpoint => self.breakpoint(arguments),
            Ignored => {
                arguments.rest();
                Ok(())
            }
            OtherPacker => self.other_packer(node),
            Unsupported => Err(self.unsupported(&self.parser.names.display(node.head), None)),
        }
    }

    /// Where the versions differ, a source that rasm 3 would refuse gets the bytes of rasm 1.8.
    fn is_for_version_1(&mut self) -> bool {
        self.pass.rasm.depends_on_version = true;
        self.was_for_version_1
    }

    fn unsupported(&mut self, what: &str, help: Option<&str>) -> crate::assemble::Stop {
        let error = Diagnostic::error(format!("takt80 does not support rasm's {}", what.to_uppercase()));
        let whole = crate::syntax::Extent::new(0, self.pass.stack.current().node.text.len());
        self.report_root_cause(whole, Diagnostic { help: help.map(Into::into), ..error })
    }

    /// Refuses what the source has left open, and makes its files.
    pub fn end_rasm_pass(&mut self) {
        self.refuse_open_switches();
        self.refuse_open_section();
        self.refuse_open_struct();
        self.end_spaces();
        let were_guessed_wrongly = self.annexes.were_guessed_wrongly();
        let has_changed = std::mem::replace(&mut self.was_for_version_1, self.pass.rasm.needs_version_1)
            != self.pass.rasm.needs_version_1;
        self.pass.mark_unsettled_if(were_guessed_wrongly || has_changed && self.pass.rasm.depends_on_version);
    }
}
