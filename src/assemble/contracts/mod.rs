//! Gathers the `;@` comments and attaches each to the label or the bytes that it is about.
//!
//! Invariant: every contract in assembled code ends up either attached or refused, and neither changes a byte.

pub mod file;
mod rules;

use crate::assemble::engine::interpreter::Block;
use crate::assemble::{Assembler, Source, limits};
use crate::isa::{self, Cpu, Instruction, Mnemonic};
use crate::program::Address;
use crate::program::contract::{Contract, Given, Place, Rule, Subject, Term};
use crate::source::{Diagnostic, DiagnosticId, Span};
use crate::syntax::contract::{self as grammar, Clause};
use crate::syntax::{Action, Dialect, Directive, Head, Name, PasmoDirective, RasmDirective, Statement, Width};

/// The id of the errors in contracts. They fail `check`, and are warnings in the other commands.
pub const CONTRACT: DiagnosticId = DiagnosticId::Contract;

/// What the main file says about itself, which must be known before it is assembled.
#[derive(Debug, Default)]
pub struct Header {
    /// The name as written, if there is no such dialect.
    pub dialect: Option<Result<Dialect, String>>,
    pub targets: Vec<String>,
}

pub fn header(source: &Source) -> Header {
    let mut header = Header::default();
    let text = source.text.as_ref().map_or(&[][..], |file| file.text());
    let ends_line = |byte: &u8| b"\r\n".contains(byte);
    for start in memchr::memmem::find_iter(text, b";@") {
        if !text[..start].iter().rfind(|&&byte| byte != b' ' && byte != b'\t').is_none_or(ends_line) {
            continue;
        }
        let comment = text[start..].split(ends_line).next().unwrap_or_default();
        for range in grammar::find(comment, false) {
            header.add(&comment[range]);
        }
    }
    header
}

impl Header {
    fn add(&mut self, contract: &[u8]) {
        match grammar::parse(&String::from_utf8_lossy(contract)).ok().map(|written| written.clause) {
            Some(Clause::Dialect(name)) => self.dialect = Some(Dialect::named(name).ok_or_else(|| name.into())),
            Some(Clause::Target(names)) => self.targets.extend(names.into_iter().map(String::from)),
            _ => {}
        }
    }
}

#[derive(Default)]
pub struct Contracts<'a> {
    attached: Vec<Contract>,
    /// Kept out of the report until the end, so that they do not change `__ERRORS__`.
    faults: Vec<Diagnostic>,
    /// For each attached contract, where in the stream its subject's bytes begin.
    offsets: Vec<usize>,
    waiting: Vec<Waiting<'a>>,
    /// The contracts on a call or branch, while the statement that emitted it may still emit more.
    on_one_instruction: Vec<(Span, Holder<'a>)>,
    /// The source names a target file, so `on` may name a machine that is not built in.
    has_own_target: bool,
    /// They are in a file of their own, and not in a source.
    is_own_file: bool,
}

impl Contracts<'_> {
    pub fn into_attached_and_faults(self) -> (Vec<Contract>, Vec<Diagnostic>) {
        (self.attached, self.faults)
    }
}

struct Waiting<'a> {
    contract: Contract,
    /// The statement whose label or bytes it is waiting for. `None` until the next one begins.
    holder: Option<Holder<'a>>,
    takes_label: bool,
    /// Code has been skipped since it was written.
    has_passed_code: bool,
}

/// One run of a statement.
#[derive(Clone, Copy)]
struct Holder<'a> {
    statement: &'a Statement,
    depth: usize,
    text: &'a [u8],
}

impl<'a> Assembler<'a> {
    /// Before each statement runs.
    pub fn collect_contracts(&mut self) {
        let current = self.pass.stack.current();
        let depth = self.pass.stack.depth();
        let holder = Holder {
            statement: current.statement,
            depth,
            text: &current.node.text[current.node.label.map_or(0, |label| label.length as usize)..],
        };
        if !self.pass.contracts.waiting.is_empty() || !self.pass.contracts.on_one_instruction.is_empty() {
            self.begin_statement(holder);
        }
        let Some((start, comment)) = current.statement.comment(current.block.text) else { return };
        let is_bare = matches!(current.node.plain_action(), Action::None) && current.node.head == Name::NONE;
        for contract in self.read_contracts(start, comment) {
            if is_about_the_file(&contract.rule) {
                self.attach(contract, None);
            } else {
                let holder = Some(holder).filter(|_| !is_bare);
                self.pass.contracts.waiting.push(Waiting {
                    takes_label: is_bare && !matches!(contract.rule, Rule::Range(_)),
                    contract,
                    holder,
                    has_passed_code: false,
                });
            }
        }
    }

    fn begin_statement(&mut self, next: Holder<'a>) {
        use Directive::*;
        let has_ended = |holder: &Holder| next.depth <= holder.depth;
        self.pass.contracts.on_one_instruction.retain(|(_, holder)| !has_ended(holder));
        let action = self.pass.stack.current().node.plain_action();
        let is_passed = matches!(
            action,
            Action::None
                | Action::Directive(
                    Align
                        | Org
                        | Disp
                        | Slot
                        | Page
                        | Mmu
                        | Module
                        | If(_)
                        | IfNot(_)
                        | ElseIf
                        | Else
                        | EndIf
                        | Pasmo(
                            PasmoDirective::Org | PasmoDirective::Proc | PasmoDirective::Local | PasmoDirective::Public
                        )
                        | Rasm(
                            RasmDirective::Org
                                | RasmDirective::Align
                                | RasmDirective::Bank
                                | RasmDirective::BankSet
                                | RasmDirective::Module
                        ),
                    _
                )
        );
        for mut waiting in std::mem::take(&mut self.pass.contracts.waiting) {
            let span = waiting.contract.span;
            match waiting.holder {
                Some(holder) if has_ended(&holder) => self.refuse_unused(span, holder),
                None if waiting.has_passed_code && matches!(action, Action::Directive(EndIf, _)) => self.refuse(
                    span,
                    "the code after this contract is not assembled",
                    "move the contract inside the IF",
                ),
                holder => {
                    waiting.holder = holder.or(Some(next).filter(|_| !is_passed));
                    self.pass.contracts.waiting.push(waiting);
                }
            }
        }
    }

    /// For statements that do not run: skipped ones, or an EDUP, ENDM or ENDLUA.
    pub fn pass_contracts(&mut self, statement: &Statement, block: &Block, is_skipped: bool) {
        if is_skipped {
            let is_code = statement.start < statement.end;
            for waiting in &mut self.pass.contracts.waiting {
                waiting.has_passed_code |= is_code;
            }
            return;
        }
        let Some((start, comment)) = statement.comment(block.text) else { return };
        if let Some(range) = grammar::find(comment, true).pop() {
            let span = comment_span(block, start, range);
            self.refuse(span, "a contract cannot belong to the end of a block", "put it on an instruction or a label");
        }
    }

    /// After an address label has been defined.
    #[inline]
    pub fn attach_contracts_to_label(&mut self, name: Name) {
        if !self.pass.contracts.waiting.is_empty() {
            let name = self.parser.names.display(name).into_owned();
            let taken: Vec<_> = self.pass.contracts.waiting.extract_if(.., |waiting| waiting.takes_label).collect();
            for waiting in taken {
                self.attach(waiting.contract, Some((name.clone(), true)));
            }
        }
    }

    /// Before bytes are emitted.
    pub fn attach_contracts_to_bytes(&mut self, is_code: bool) {
        for (span, holder) in std::mem::take(&mut self.pass.contracts.on_one_instruction) {
            for contract in self.pass.contracts.attached.iter_mut().filter(|contract| contract.span == span) {
                contract.subject = None;
            }
            let message = format!("`{}` is more than one instruction", describe(holder));
            self.refuse(span, message, "put the contract on the call or branch itself");
        }
        let taken: Vec<_> = self.pass.contracts.waiting.extract_if(.., |waiting| waiting.holder.is_some()).collect();
        for Waiting { mut contract, holder, .. } in taken {
            let holder = holder.expect("only those with a holder were taken");
            // A macro may spell its instructions as data.
            let is_data = !is_code && std::ptr::eq(holder.statement, self.pass.stack.current().statement);
            if is_data && !matches!(contract.rule, Rule::Guard { .. } | Rule::Range(_)) {
                let message = format!("this contract belongs to `{}`, which is data", describe(holder));
                self.refuse(
                    contract.span,
                    message,
                    "if the bytes are code, give them a label and put the contract on that",
                );
                continue;
            }
            if let Rule::Range(range) = &mut contract.rule
                && !is_code
            {
                let head = self.pass.stack.current().node.head;
                let is_word = self.parser.names.keyword(head).head == Some(Head::Data(Width::Word));
                place_range(range, self.pass.emitter.location().address, is_word);
            }
            if matches!(contract.rule, Rule::Time(_) | Rule::Beam(_) | Rule::Loop(_) | Rule::GoesTo(_)) {
                self.pass.contracts.on_one_instruction.push((contract.span, holder));
            }
            self.attach(contract, Some((describe(holder), false)));
        }
    }

    fn attach(&mut self, contract: Contract, name: Option<(String, bool)>) {
        let location = self.pass.emitter.location();
        let is_displaced = self.pass.emitter.is_displaced();
        let place = Place { address: location.address, page: Some(location.page).filter(|_| !is_displaced) };
        let subject = name.map(|(name, is_label)| Subject { name, is_label, place, displaced_opcode: None });
        self.pass.contracts.offsets.push(self.pass.emitter.stream().bytes.len());
        self.pass.contracts.attached.push(Contract { subject, ..contract });
    }

    /// Refuses what is left over, and what is attached to the wrong kind of instruction.
    pub fn end_contracts(&mut self) {
        for waiting in std::mem::take(&mut self.pass.contracts.waiting) {
            match waiting.holder {
                Some(holder) => self.refuse_unused(waiting.contract.span, holder),
                None => self.refuse(
                    waiting.contract.span,
                    "nothing follows this contract",
                    "it goes above its label or instruction",
                ),
            }
        }
        let attached = std::mem::take(&mut self.pass.contracts.attached);
        for (mut contract, offset) in attached.into_iter().zip(std::mem::take(&mut self.pass.contracts.offsets)) {
            let bytes = &self.pass.emitter.stream().bytes[offset..];
            let fault = match &mut contract.subject {
                Some(subject) => {
                    subject.displaced_opcode = bytes.first().copied().filter(|_| subject.place.page.is_none());
                    let first = isa::decode(bytes, Cpu::Z80N);
                    match &mut contract.rule {
                        Rule::Range(range) => settle_range(range, subject, first),
                        rule => misplacement(rule, subject, first),
                    }
                    .or_else(|| self.outside_image(subject, offset))
                }
                None if is_about_the_file(&contract.rule) => self.contradiction(&contract),
                None => continue,
            };
            match fault.or_else(|| self.unknown_target(&contract)) {
                Some((message, help)) => self.refuse(contract.span, message, help),
                None => self.pass.contracts.attached.push(contract),
            }
        }
    }

    fn contradiction(&self, contract: &Contract) -> Option<(String, &'static str)> {
        let Rule::Setting(setting) = &contract.rule else { return None };
        let contradicts = |other: &&Contract| {
            matches!(&other.rule, Rule::Setting(first) if first != setting && std::mem::discriminant(first) == std::mem::discriminant(setting))
                && other.targets == contract.targets
        };
        let first = self.pass.contracts.attached.iter().find(contradicts)?;
        Some((format!("{} already says `{}`", self.sources.describe(first.origin), first.text), "keep one of the two"))
    }

    fn unknown_target(&self, contract: &Contract) -> Option<(String, &'static str)> {
        use crate::target::Target;
        let is_own = |spec: &str| {
            let name = spec.split(':').next().unwrap_or_default();
            self.options.target.as_ref().is_some_and(|target| target.machine_name() == name)
                && !Target::built_in_names().any(|known| known == name)
        };
        let mut specs = contract.targets.iter().filter(|spec| !is_own(spec));
        let error = specs.find_map(|spec| Target::load(spec, &crate::source::MemoryFiles::default()).err())?;
        (!self.pass.contracts.has_own_target)
            .then(|| (error.to_string(), "`takt80 targets` lists the machines and their settings"))
    }

    fn refuse_unused(&mut self, span: Span, holder: Holder) {
        let message = format!("this contract belongs to `{}`, which gives no instruction", describe(holder));
        self.refuse(span, message, "put it on an instruction or an address label, or on the line above one");
    }

    fn refuse(&mut self, span: Span, message: impl Into<String>, help: &str) {
        self.add_contract_fault(Diagnostic::error(message).at(span).with_help(help));
    }

    fn add_contract_fault(&mut self, fault: Diagnostic) {
        let faults = &mut self.pass.contracts.faults;
        if faults.len() < limits::MESSAGES && !faults.iter().any(|earlier| earlier.span == fault.span) {
            faults.push(Diagnostic { id: Some(CONTRACT), ..fault });
        }
    }
}

fn is_about_the_file(rule: &Rule) -> bool {
    matches!(
        rule,
        Rule::Setting(_)
            | Rule::Picture { .. }
            | Rule::Guard { start: Some(_), .. }
            | Rule::Coverage(_)
            | Rule::Scenario(_)
    ) || matches!(rule, Rule::Range(range) if range.variable().is_some())
}

fn place_range(range: &mut Given, address: Address, is_word: bool) {
    let at = Box::new(Term::Number(address.0.into()));
    (range.input, range.name) =
        if is_word { (Term::Word(at), format!("{{{address}}}")) } else { (Term::Byte(at), format!("({address})")) };
}

/// On an instruction, the variable is its operand, which the program patches.
fn settle_range(range: &mut Given, subject: &Subject, first: Instruction) -> Option<(String, &'static str)> {
    if range.variable().is_none() {
        let Some(operand) = (0..3).rfind(|&operand| first.form.field(operand).is_some()) else {
            let message = format!("this contract goes on a variable, but it belongs to `{}`", subject.name);
            return Some((message, "for a variable that is only an address, write `range (address) = A..B`"));
        };
        let address = subject.place.address.0.wrapping_add(first.form.field(operand)?.into());
        place_range(range, Address(address), first.form.operands[operand].size() == 2);
    }
    let fits = |value: &i32| range.input.capacity() == Some(0xFFFF) || (-128..=255).contains(value);
    let message = || format!("`{}` is a byte, which holds -128 to 255", subject.name);
    (!fits(range.values.start()) || !fits(range.values.end())).then(|| (message(), "a word is declared with DW"))
}

fn misplacement(rule: &Rule, subject: &Subject, first: Instruction) -> Option<(String, &'static str)> {
    use Mnemonic::*;
    const ABOVE: &str = "for a whole routine, put the contract on the line above its label";
    let mnemonic = first.form.mnemonic;
    let address = subject.place.address;
    let loops = match first.destination(address) {
        Some(destination) => matches!(mnemonic, Jp | Jr | Djnz) && destination <= address,
        None => mnemonic != Ret && first.form.t_states().taken != first.form.t_states().not_taken,
    };
    let (wanted, help) = match rule {
        Rule::Time(_) | Rule::Beam(_) if !subject.is_label && !matches!(mnemonic, Call | Rst) => {
            ("a routine's label or a call", ABOVE)
        }
        Rule::Given(_) | Rule::Expect(_) | Rule::Depth(_) if !subject.is_label => ("a routine's label", ABOVE),
        Rule::GoesTo(_) if !matches!(mnemonic, Jp | Jr | Call | Ret) => {
            ("a jump, a call or a return", "put it on the instruction whose destination is computed")
        }
        Rule::Loop(_) if !loops => {
            ("a backward branch or a block instruction", "put it on the branch that closes the loop")
        }
        _ => return None,
    };
    Some((format!("this contract goes on {wanted}, but it belongs to `{}`", subject.name), help))
}

fn describe(holder: Holder) -> String {
    let text = String::from_utf8_lossy(holder.text);
    text.trim_start_matches(':').split_whitespace().collect::<Vec<_>>().join(" ")
}

fn comment_span(block: &Block, start: u32, range: std::ops::Range<usize>) -> Span {
    block.origin.unwrap_or(Span { file: block.file, start: start + range.start as u32, end: start + range.end as u32 })
}
