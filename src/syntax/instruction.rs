//! Chooses the instruction forms that a mnemonic and its operands stand for.
//!
//! Invariant: the choice depends on how operands are written, never on their values, so sizes are known at once.

use smallvec::{SmallVec, smallvec};

use super::grammar::{Argument, Bracket};
use super::keyword::Alias;
use super::token::Reading;
use super::{
    Action, Brackets, Expr, Extent, Fakes, InstructionSet, NoticeKind, Parser, Piece, SyntaxError, Width, fake,
};
use crate::isa::{self, Cpu, Form, Mnemonic, Operand};
use crate::program::Binary;
use crate::source::WarningId;

/// One real instruction, with an expression for each operand that needs a value.
///
/// Where the value selects the opcode, as a bit number does, `form` is the one for 0.
#[derive(Clone, Copy, Debug)]
pub struct Operation<'a> {
    pub form: &'static Form,
    pub values: [Option<Expr<'a>>; 2],
}

/// How a value is stored in an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Byte,
    Word,
    WordBigEndian,
    /// A word that the instruction reads or writes memory at.
    Address,
    Displacement,
    Relative,
}

impl Field {
    pub fn of(operand: Operand) -> Option<Self> {
        Some(match operand {
            Operand::Byte | Operand::Port => Self::Byte,
            Operand::Word => Self::Word,
            Operand::WordBigEndian => Self::WordBigEndian,
            Operand::AtWord => Self::Address,
            Operand::AtIx | Operand::AtIy => Self::Displacement,
            Operand::Relative => Self::Relative,
            _ => return None,
        })
    }

    #[inline]
    pub fn holds(self, value: i32) -> bool {
        match self {
            Self::Byte => Width::Byte.holds(value),
            Self::Word | Self::WordBigEndian | Self::Address => Width::Word.holds(value),
            Self::Displacement | Self::Relative => i8::try_from(value).is_ok(),
        }
    }

    #[inline]
    pub fn store(self, value: i32, bytes: &mut [u8; 4], at: u8) {
        let field = match self {
            Self::Byte | Self::Displacement | Self::Relative => value as u32 & 0xFF,
            Self::Word | Self::Address => value as u32 & 0xFFFF,
            Self::WordBigEndian => u32::from((value as u16).swap_bytes()),
        };
        *bytes = (u32::from_le_bytes(*bytes) | field << (8 * at)).to_le_bytes();
    }
}

/// Which ways of writing an instruction a dialect has.
pub struct Spellings {
    /// Whether a real instruction may be written with these operands.
    pub(super) allows: fn(Mnemonic, [Operand; 3]) -> bool,
    /// Whether one statement may hold several of this instruction, as in `push bc,de`.
    pub(super) takes_several: fn(Mnemonic) -> bool,
    pub(super) fake: fn(Mnemonic, Operand, Operand) -> Option<Vec<fake::Step>>,
    /// A register's name is a label wherever no instruction takes the register.
    pub(super) registers_may_be_labels: bool,
}

pub(super) static SJASMPLUS: Spellings =
    Spellings { allows: |_, _| true, takes_several, fake: fake::expand, registers_may_be_labels: false };

type Operations<'a> = SmallVec<[Operation<'a>; 2]>;

/// What one written operand could be, likeliest first.
type Readings = SmallVec<[Operand; 4]>;

impl<'a> Parser<'a> {
    /// `word` is where the mnemonic stands in `text`.
    pub(super) fn instruction(
        &mut self,
        mnemonic: Mnemonic,
        text: &'a [u8],
        word: Extent,
    ) -> Result<Action<'a>, Box<SyntaxError>> {
        self.lex(
            text,
            word.end as usize,
            if is_branch(mnemonic) { Reading::BranchOperands } else { Reading::Operands },
        )?;
        let shape = self.shape(mnemonic);
        if let Some(operation) = shape.and_then(|shape| self.operation_of(shape)) {
            return Ok(self.action(&[operation]));
        }
        let operations = self.operations(mnemonic, text, word)?;
        if let Some(shape) = shape {
            self.learn(shape, &operations);
        }
        Ok(self.action(&operations))
    }

    /// The tokens as the operands of one instruction, or of several in a row.
    fn operations(
        &mut self,
        mnemonic: Mnemonic,
        text: &[u8],
        word: Extent,
    ) -> Result<Operations<'a>, Box<SyntaxError>> {
        let mut arguments = self.arguments(text)?;
        if self.is_free_form() && matches!(mnemonic, Mnemonic::In | Mnemonic::Out) {
            // pasmo has a port in either kind of brackets.
            for argument in &mut arguments {
                argument.bracket = argument.bracket.map(|_| Bracket::Round);
            }
        }
        let is_list = matches!(mnemonic, Mnemonic::Inc | Mnemonic::Dec | Mnemonic::Push | Mnemonic::Pop);
        let takes_several = self.syntax.rules().spellings.takes_several;
        let mut operations = Operations::new();
        let mut rest = &arguments[..];
        loop {
            let group = rest
                .iter()
                .take(4)
                .position(|argument| argument.before_double_comma)
                .map_or(rest.len(), |last| last + 1);
            let fewest =
                if self.syntax.double_comma && !is_list || !takes_several(mnemonic) { group } else { group.min(1) };
            let mut counts = (fewest..=group.min(3)).rev();
            let Some(count) = counts.find(|&count| self.select(mnemonic, &rest[..count], word, &mut operations)) else {
                return Err(self.no_such_form(mnemonic, &rest[..group], word));
            };
            let (used, after) = rest.split_at(count);
            let Some(last) = used.last().filter(|_| !after.is_empty()) else { break };
            if last.before_double_comma && !self.syntax.double_comma || !takes_several(mnemonic) {
                let error = SyntaxError::new(after[0].extent, "this instruction takes no further operand");
                return Err(if takes_several(mnemonic) { error.with_help("`,,` needs `--syntax=a`") } else { error });
            }
            if implies_a(mnemonic) && operations.len() == 1 && last.is(Operand::A) && !self.syntax.double_comma {
                self.notice_two_instructions(mnemonic, word.to(after[0].extent));
            }
            rest = after;
        }
        if mnemonic == Mnemonic::Pop && self.syntax.reverse_pop {
            operations.reverse();
        }
        Ok(operations)
    }

    pub(super) fn alias(&mut self, alias: Alias, text: &'a [u8], word: Extent) -> Result<Action<'a>, Box<SyntaxError>> {
        self.lex(text, word.end as usize, Reading::Operands)?;
        let (mnemonic, first, second) = match alias {
            Alias::Exa => (Mnemonic::Ex, Operand::Af, Operand::AfAlt),
            Alias::Exd => (Mnemonic::Ex, Operand::De, Operand::Hl),
            Alias::Inf => (Mnemonic::In, Operand::F, Operand::AtC),
            Alias::Exit => return self.cspect_opcode(&[0xDD, 0x00], &[], text, word),
            Alias::Break => return self.cspect_opcode(&[0xFD, 0x00], &[], text, word),
            Alias::SetBreak => {
                return self.cspect_opcode(&[0xED, 0x01], &[Width::Byte, Width::Word, Width::Word], text, word);
            }
            Alias::ClearBreak => {
                return self.cspect_opcode(&[0xED, 0x02], &[Width::Byte, Width::Word, Width::Word], text, word);
            }
        };
        match (self.tokens.first(), self.find(mnemonic, [first, second, Operand::None])) {
            (Some(token), _) => Err(SyntaxError::new(token.extent, "this instruction takes no operand")),
            (None, Some(form)) => Ok(self.action(&[Operation { form, values: [None; 2] }])),
            (None, None) => Err(SyntaxError::new(word, "the 8080 has no such instruction")),
        }
    }

    fn cspect_opcode(
        &mut self,
        opcode: &'static [u8],
        widths: &[Width],
        text: &[u8],
        word: Extent,
    ) -> Result<Action<'a>, Box<SyntaxError>> {
        if self.syntax.instructions != InstructionSet::CSpect || self.syntax.fakes == Fakes::Refused {
            let error = SyntaxError::new(word, "this is a fake instruction of the CSpect emulator");
            return Err(error.with_help("`--zxnext=cspect` enables it"));
        }
        let values = if self.tokens.is_empty() { Vec::new() } else { self.values(text)? };
        if values.len() != widths.len() {
            return Err(SyntaxError::new(word, format!("this takes {} operands, not {}", widths.len(), values.len())));
        }
        self.notice_fake(word);
        let values = values.into_iter().zip(widths).map(|((value, extent), &width)| Piece::Value(width, value, extent));
        Ok(self.data(std::iter::once(Piece::Bytes(opcode)).chain(values)))
    }

    /// Adds the operations for exactly these operands, if there is such an instruction.
    fn select(
        &mut self,
        mnemonic: Mnemonic,
        arguments: &[Argument<'a>],
        word: Extent,
        out: &mut Operations<'a>,
    ) -> bool {
        let readings = |index: usize| match arguments.get(index) {
            Some(_) => self.readings(mnemonic, arguments, index),
            None => smallvec![Operand::None],
        };
        let firsts = readings(0);
        let seconds = readings(1);
        let third = readings(2);
        let Some(&third) = third.first() else { return false };
        for &first in &firsts {
            for &second in &seconds {
                let written = [first, second, third];
                if self.select_real(mnemonic, written, arguments, word, out)
                    || third == Operand::None && self.select_fake(mnemonic, written, arguments, word, out)
                {
                    self.notice_mixed_case(arguments, written);
                    return true;
                }
            }
        }
        false
    }

    #[inline]
    fn select_real(
        &mut self,
        mnemonic: Mnemonic,
        written: [Operand; 3],
        arguments: &[Argument<'a>],
        word: Extent,
        out: &mut Operations<'a>,
    ) -> bool {
        let (operands, first_written) = self.spelled_as_in_table(mnemonic, written, arguments);
        let Some(form) = self.find(mnemonic, operands) else { return false };
        if self.is_free_form() && !(self.syntax.rules().spellings.allows)(mnemonic, written) {
            return false;
        }
        let value = |index: usize| {
            let argument = arguments.get(index.checked_add_signed(first_written)?)?;
            (operands[index].size() > 0 || operands[index] == Operand::Const(0))
                .then(|| argument.value.unwrap_or(Expr::ZERO))
        };
        out.push(Operation { form, values: [value(0), value(1)] });
        if first_written > 0 && implies_a(mnemonic) && !self.syntax.double_comma {
            self.notice_two_instructions(mnemonic, word.to(arguments[1].extent));
        } else if operands[1] == Operand::Const(0) {
            let message = "`out (c),0` sends 255 on a CMOS Z80";
            self.notice(NoticeKind::Warning(WarningId::OutZero), arguments[1].extent, message);
        } else if mnemonic == Mnemonic::Mul && arguments.is_empty() {
            self.notice_fake(word);
            return self.syntax.fakes != Fakes::Refused;
        }
        true
    }

    fn select_fake(
        &mut self,
        mnemonic: Mnemonic,
        written: [Operand; 3],
        arguments: &[Argument<'a>],
        word: Extent,
        out: &mut Operations<'a>,
    ) -> bool {
        let is_allowed = self.syntax.fakes != Fakes::Refused && self.syntax.instructions != InstructionSet::I8080;
        let expand = self.syntax.rules().spellings.fake;
        let Some(steps) = expand(mnemonic, written[0], written[1]).filter(|_| is_allowed) else { return false };
        for step in steps {
            let value = |operand: Operand| {
                let argument = written.iter().position(|&known| known == operand && operand.size() > 0)?;
                let value = arguments[argument].value.unwrap_or(Expr::ZERO);
                let one = Expr::Number { value: 1, is_literal: true };
                Some(if step.is_next_byte { Expr::binary(Binary::Add, value, one, self.arena) } else { value })
            };
            let form = isa::find(step.mnemonic, [step.operands[0], step.operands[1], Operand::None]);
            out.push(Operation {
                form: form.expect("fakes are made of real instructions"),
                values: step.operands.map(value),
            });
        }
        self.notice_fake(word.to(arguments[arguments.len() - 1].extent));
        true
    }

    /// The operands as the table has them, and how many written ones come before the table's first.
    #[inline]
    fn spelled_as_in_table(
        &self,
        mnemonic: Mnemonic,
        written: [Operand; 3],
        arguments: &[Argument],
    ) -> ([Operand; 3], isize) {
        use Mnemonic::*;
        use Operand::*;
        let respelled = match (mnemonic, written) {
            (Ld, _) => written,
            (Add | Adc | Sbc | Mulub, [only, None, _]) => return ([A, only, None], -1),
            (Sub | And | Xor | Or | Cp, [A, second, None])
                if second != None && (self.syntax.double_comma || self.syntax.rules().explicit_accumulator) =>
            {
                return ([second, None, None], 1);
            }
            (Ex, [Af, None | Af, None]) => [Af, AfAlt, None],
            (Ex, [Hl, De, None]) => [De, Hl, None],
            (Ex, [pair, AtSp, None]) => [AtSp, pair, None],
            (In, [AtC, None, _]) => [F, AtC, None],
            (Jp, [AtHl, None, _]) => [Hl, None, None],
            (Jp, [AtIx, None, _]) if arguments[0].value.is_none() => [Ix, None, None],
            (Jp, [AtIy, None, _]) if arguments[0].value.is_none() => [Iy, None, None],
            (Mirror, [None, ..]) => [A, None, None],
            (Swapnib, [A, None, _]) | (Pixelad | Pixeldn, [Hl, None, _]) => [None; 3],
            (Mul, [None | De, None, _]) => [D, E, None],
            (Muluw, [pair, None, _]) => [Hl, pair, None],
            _ => written,
        };
        (respelled, 0)
    }

    #[inline]
    fn readings(&self, mnemonic: Mnemonic, arguments: &[Argument], index: usize) -> Readings {
        use Mnemonic::*;
        use Operand::*;
        let argument = &arguments[index];
        let is_port = matches!(mnemonic, In | Out);
        let is_memory = match argument.bracket {
            Some(Bracket::Round) => self.syntax.brackets != Brackets::SquareIsMemory,
            Some(Bracket::Square) => !is_port,
            Option::None => false,
        };
        let mut readings = Readings::new();
        if let Some(register) = argument.register {
            let is_condition = index == 0 && matches!(mnemonic, Jp | Jr | Call | Ret);
            readings.extend(match (argument.bracket, register) {
                (Option::None, C) if is_condition => Some(Carry),
                (Option::None, M) if self.syntax.m_is_memory && !is_condition => Some(AtHl),
                (Option::None, _) => Some(register).filter(|_| is_condition || !register.is_condition()),
                (Some(Bracket::Round), C) if is_port || mnemonic == Jp => Some(AtC),
                (_, Bc | De | Hl | Sp | Ix | Iy) if is_memory || mnemonic == Jp => pointed_at(register),
                _ => Option::None,
            });
            if !self.may_be_label(mnemonic, arguments, index) {
                return readings;
            }
        }
        if is_memory && mnemonic == Ld {
            readings.push(AtWord);
            // Where a Z80 would read memory, a CPU that cannot must not load the address instead.
            if arguments[0].register.is_some_and(is_pair) && arguments[0].bracket.is_none() {
                return readings;
            }
        }
        let must_be_memory =
            is_memory && (argument.bracket == Some(Bracket::Square) || self.syntax.brackets != Brackets::Relaxed);
        match mnemonic {
            In | Out if argument.bracket != Some(Bracket::Square) => readings.extend([Port, Const(0)]),
            Bit | Set | Res | Rst | Im if argument.bracket != Some(Bracket::Square) => readings.push(Const(0)),
            _ if must_be_memory || argument.bracket == Some(Bracket::Square) => {}
            Jr | Djnz => readings.push(Relative),
            Jp | Call => readings.push(Word),
            Push => readings.push(WordBigEndian),
            _ => readings.extend([Byte, Word]),
        }
        readings
    }

    /// Whether a register's name may stand for a label here, because no instruction could mean the register.
    #[inline]
    fn may_be_label(&self, mnemonic: Mnemonic, arguments: &[Argument], index: usize) -> bool {
        use Mnemonic::*;
        let Argument { register: Some(register), value: Some(Expr::Label(word)), bracket, .. } = arguments[index]
        else {
            return false;
        };
        if bracket.is_some() && matches!(register, Operand::Ix | Operand::Iy) {
            return false;
        }
        if self.syntax.rules().spellings.registers_may_be_labels {
            return true;
        }
        let could_be_condition = index == 0 && bracket.is_none() && (register == Operand::C || register.is_condition());
        let is_label = match mnemonic {
            Jp | Jr | Call if could_be_condition => false,
            Jp if index == 0 => false,
            Jp | Jr | Call | Djnz | Rst | Im | Test | Nextreg => true,
            Bit | Set | Res => index == 0,
            In | Out => bracket.is_some() && register != Operand::C,
            Ld if bracket.is_some() && register != Operand::Hl => {
                register.is_condition()
                    || arguments.iter().any(|other| other.bracket.is_none() && other.register.is_some_and(is_pair))
            }
            _ => register.is_condition(),
        };
        let is_value =
            bracket == Some(Bracket::Round) && self.syntax.brackets == Brackets::SquareIsMemory && mnemonic == Ld;
        is_label || is_value || self.names.keyword(word.name).is_mixed_case
    }

    #[inline]
    fn find(&self, mnemonic: Mnemonic, operands: [Operand; 3]) -> Option<&'static Form> {
        isa::find(mnemonic, operands).filter(|form| match self.syntax.instructions {
            InstructionSet::Z80 => form.cpu() != Cpu::Z80N,
            InstructionSet::Z80N | InstructionSet::CSpect => true,
            InstructionSet::I8080 => form.is_8080(),
        })
    }

    /// The cheapest action that emits the operations.
    fn action(&self, operations: &[Operation<'a>]) -> Action<'a> {
        let general = || Action::Code(self.arena.alloc(&*self.arena.alloc_slice_copy(operations)));
        let [Operation { form, values }] = operations else { return general() };
        let selector = values[0].as_ref().and_then(Expr::constant).filter(|_| form.operands[0] == Operand::Const(0));
        let chosen = selector.and_then(|value| Operation::with_selector(form, 0, value));
        let mut bytes = chosen.unwrap_or(form).template();
        let length = form.length();
        let mut open = None;
        for (index, value) in values.iter().enumerate().skip(usize::from(chosen.is_some())) {
            let Some(value) = value else { continue };
            let Some((field, at)) = Field::of(form.operands[index]).zip(form.field(index)) else { return general() };
            // A read from a low address is a likely slip that the assembler may have to warn of.
            let needs_no_check = |&number: &i32| field.holds(number) && (field != Field::Address || number > 0xFF);
            match value.constant().filter(needs_no_check).filter(|_| field != Field::Relative) {
                Some(number) => field.store(number, &mut bytes, at),
                None if open.is_none() => open = Some((field, at, value)),
                None => return general(),
            }
        }
        match open {
            Some((field, at, &Expr::Label(label))) => Action::PatchedWithLabel { bytes, length, field, at, label },
            Some((field, at, &value)) => Action::Patched { bytes, length, field, at, value: self.arena.alloc(value) },
            None => Action::Fixed { bytes, length },
        }
    }

    fn notice_fake(&mut self, extent: Extent) {
        self.notice(NoticeKind::Fake, extent, "this is a fake instruction");
    }

    fn notice_two_instructions(&mut self, mnemonic: Mnemonic, extent: Extent) {
        if self.is_free_form() {
            return;
        }
        let message = format!("sjasmplus makes two instructions of this, the first being `{mnemonic} a`");
        self.notice(NoticeKind::Trap, extent, &message);
    }

    #[inline]
    fn notice_mixed_case(&mut self, arguments: &[Argument], chosen: [Operand; 3]) {
        if self.syntax.any_case {
            return;
        }
        for (argument, operand) in arguments.iter().zip(chosen) {
            let Some(Expr::Label(word)) = argument.value else { continue };
            let keyword = self.names.keyword(word.name);
            let is_value = operand.size() > 0;
            if keyword.is_mixed_case && keyword.register.is_some() && is_value == argument.register.is_none() {
                let message = "sjasmplus takes a register's name in mixed case for a label";
                self.notice(NoticeKind::TrapIfLabel(word.name), argument.extent, message);
            }
        }
    }

    #[cold]
    fn no_such_form(&mut self, mnemonic: Mnemonic, arguments: &[Argument<'a>], word: Extent) -> Box<SyntaxError> {
        const SHOWN: usize = 16;
        let extent = arguments.last().map_or(word, |last| word.to(last.extent));
        let error = SyntaxError::new(extent, format!("`{mnemonic}` has no form with these operands"));
        let syntax = self.syntax;
        let mut is_accepted = |change: fn(&mut super::Syntax)| {
            change(&mut self.syntax);
            let found = arguments.len() <= 3 && self.select(mnemonic, arguments, word, &mut Operations::new());
            self.syntax = syntax;
            found
        };
        if is_accepted(|syntax| syntax.fakes = Fakes::Allowed) {
            return error.with_help("it is a fake instruction, and those are switched off");
        } else if is_accepted(|syntax| syntax.instructions = InstructionSet::Z80) {
            return error.with_help("it needs a Z80, and `--i8080` is on");
        } else if is_accepted(|syntax| syntax.instructions = InstructionSet::Z80N) {
            return error.with_help("it needs the Next's Z80N: add `DEVICE ZXSPECTRUMNEXT` or `--zxnext`");
        } else if is_accepted(|syntax| syntax.brackets = Brackets::Relaxed) {
            return error.with_help("under this `--syntax`, these brackets decide between memory and a value");
        }
        let readings: Vec<_> = (0..arguments.len().min(2)).map(|at| self.readings(mnemonic, arguments, at)).collect();
        let forms =
            isa::forms().filter(|form| form.mnemonic == mnemonic && self.find(mnemonic, form.operands).is_some());
        // The forms that share an operand with what was written: the first operand, if that leaves few enough.
        let sharing = readings.iter().enumerate().map(|(at, readings)| {
            forms.clone().filter(|form| readings.contains(&form.operands[at])).collect::<Vec<_>>()
        });
        let near = sharing.filter(|near| !near.is_empty()).min_by_key(|near| near.len().max(SHOWN));
        let near = near.unwrap_or_else(|| forms.collect());
        let shown: Vec<_> = near.iter().take(SHOWN).map(|form| format!("`{form}`")).collect();
        match shown.len() {
            0 => error,
            count => error.with_help(format!(
                "it can be {}{}",
                shown.join(", "),
                if count < near.len() { ", ..." } else { "" }
            )),
        }
    }
}

impl Operation<'_> {
    /// The form that `value` selects as the operand at `index`, if it selects one.
    pub fn with_selector(form: &Form, index: usize, value: i32) -> Option<&'static Form> {
        let mut operands = form.operands;
        operands[index] = Operand::Const(value.try_into().ok()?);
        isa::find(form.mnemonic, operands)
    }
}

impl Argument<'_> {
    fn is(&self, register: Operand) -> bool {
        self.bracket.is_none() && self.register == Some(register)
    }
}

fn pointed_at(register: Operand) -> Option<Operand> {
    use Operand::*;
    [(Bc, AtBc), (De, AtDe), (Hl, AtHl), (Sp, AtSp), (Ix, AtIx), (Iy, AtIy)]
        .into_iter()
        .find_map(|(pair, memory)| (pair == register).then_some(memory))
}

fn is_pair(register: Operand) -> bool {
    pointed_at(register).is_some()
}

pub(super) fn is_branch(mnemonic: Mnemonic) -> bool {
    matches!(mnemonic, Mnemonic::Jp | Mnemonic::Jr | Mnemonic::Call | Mnemonic::Djnz)
}

fn implies_a(mnemonic: Mnemonic) -> bool {
    matches!(mnemonic, Mnemonic::Sub | Mnemonic::And | Mnemonic::Xor | Mnemonic::Or | Mnemonic::Cp)
}

fn takes_several(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    !matches!(
        mnemonic,
        Ret | Im | Ex | Test | Mul | Mirror | Swapnib | Pixelad | Pixeldn | Bsla | Bsra | Bsrl | Bsrf | Brlc
    )
}
