//! rasm's functions.

use smallvec::SmallVec;

use super::free_form::PI;
use crate::assemble::Assembler;
use crate::assemble::directives::arguments::FileName;
use crate::assemble::directives::rasm::Clock;
use crate::isa::Operand;
use crate::picture::palette::cpc;
use crate::syntax::{Expr, Function};

/// The least sample, of 256, that each further volume of the sound chip stands for.
const PSG_STEPS: [i32; 15] = [1, 2, 3, 5, 8, 12, 17, 23, 32, 50, 70, 94, 124, 158, 206];

impl Assembler<'_> {
    pub(super) fn call_function(&mut self, function: Function, arguments: &[Expr]) -> f64 {
        use Function::*;
        if let [Expr::Text(index), rest @ ..] = arguments {
            return self.function_of_text(function, self.parser.constants.texts[*index as usize], rest);
        }
        let values: SmallVec<[f64; 3]> = arguments.iter().map(|argument| self.real_of(argument)).collect();
        let arithmetic = self.parser.arithmetic();
        let whole = |value: f64| arithmetic.whole(value);
        let nibble = |value: f64, shift: i32| f64::from(whole(value).clamp(0, 15) << shift);
        let bits = |value: f64, shift: i32, mask: i32| f64::from(whole(value) >> shift & mask);
        let value = match (function, &values[..]) {
            (Sin, &[x]) => (x * PI / 180.0).sin(),
            (Cos, &[x]) => (x * PI / 180.0).cos(),
            (Asin, &[x]) => x.asin() * 180.0 / PI,
            (Acos, &[x]) => x.acos() * 180.0 / PI,
            (Atan, &[x]) => x.atan() * 180.0 / PI,
            (Atan2, &[y, x]) => y.atan2(x),
            (Int, &[x]) => (x + 0.5).floor(),
            (Abs, &[x]) => x.abs(),
            (Floor, &[x]) => x.floor(),
            (Ceil, &[x]) => x.ceil(),
            (Frac, &[x]) => x.fract(),
            (Ln, &[x]) => x.ln(),
            (Log10, &[x]) => x.log10(),
            (Exp, &[x]) => x.exp(),
            (Sqrt, &[x]) => x.sqrt(),
            (Pow, &[x, y]) => x.powf(y),
            (Pow2, &[x]) => x.exp2(),
            (Fmod | Fremain, &[x, y]) => x % y,
            (Hypot, &[x, y]) => x.hypot(y),
            (Ldexp, &[x, y]) => x * y.trunc().exp2(),
            (Fdim, &[x, y]) => (x - y).max(0.0),
            (Fstep, &[edge, x]) => arithmetic.truth(x >= edge),
            (Fmax, &[x, y]) => x.max(y),
            (Fmin, &[x, y]) => x.min(y),
            (Clamp, &[x, least, most]) => x.max(least).min(most),
            (Lerp, &[from, to, share]) => from + share * (to - from),
            (IsGreater, &[x, y]) => arithmetic.truth(x > y),
            (IsLess, &[x, y]) => arithmetic.truth(x < y),
            (Lo, &[x]) => bits(x, 0, 0xFF),
            (Hi, &[x]) => bits(x, 8, 0xFF),
            (GetRed, &[x]) => bits(x, 4, 15),
            (GetGreen, &[x]) => bits(x, 8, 15),
            (GetBlue, &[x]) => bits(x, 0, 15),
            (SetRed, &[x]) => nibble(x, 4),
            (SetGreen, &[x]) => nibble(x, 8),
            (SetBlue, &[x]) => nibble(x, 0),
            (HardwareInk, &[x]) if (0..27).contains(&whole(x)) => cpc::hardware(whole(x) as u8).into(),
            (FirmwareInk, &[x]) => cpc::number(whole(x) as u8).into(),
            (PsgValue, &[x]) => PSG_STEPS.partition_point(|&step| step <= whole(x) & 0xFF) as f64,
            (Random, &[x]) if whole(x) > 0 => self.pass.rasm.random_below(whole(x)).into(),
            (Random | HardwareInk, [_]) => f64::NAN,
            (Peek, &[x]) => self.byte_in_space(whole(x)).into(),
            _ if function.takes_text() => return self.no_value("this function takes text in quotes"),
            _ => return self.no_value(format!("this function does not take {} arguments", values.len())),
        };
        if value.is_finite() { value } else { self.no_value(format!("this function has no value for {}", values[0])) }
    }

    fn function_of_text(&mut self, function: Function, text: &[u8], rest: &[Expr]) -> f64 {
        use Function::*;
        match (function, rest) {
            (Nops, []) => self.cost_of_text(text, Clock::Nops),
            (TStates, []) => self.cost_of_text(text, Clock::TStates),
            (CodeSize, []) => self.cost_of_text(text, Clock::Bytes),
            (IsRegister, []) => {
                let register = self.rules.keywords.get(text.trim_ascii()).register;
                f64::from(register.is_some_and(|register| register != Operand::F && !register.is_condition()))
            }
            (FileSize, []) => self.file_bytes(text).len() as f64,
            (FileByte, [offset]) => {
                let offset = self.real_of(offset);
                let offset = self.parser.arithmetic().whole(offset);
                let bytes = self.file_bytes(text);
                let byte = usize::try_from(offset).ok().and_then(|offset| bytes.get(offset)).copied().map(f64::from);
                let size = bytes.len();
                byte.unwrap_or_else(|| self.no_value(format!("the offset is {offset}, but the file has {size} bytes")))
            }
            (CountNops, _) => {
                self.no_value("takt80 does not support rasm's `countnops`; use TICKER or a `time` contract")
            }
            _ => self.no_value(format!("this function does not take {} arguments", rest.len() + 1)),
        }
    }

    fn file_bytes(&mut self, name: &[u8]) -> &[u8] {
        let text = String::from_utf8_lossy(name).replace('\\', "/");
        let name = FileName { text, is_angled: false, extent: self.pass.stack.current().node.operands_extent() };
        self.read_input(&name).map_or(&[], |file| file.1)
    }
}
