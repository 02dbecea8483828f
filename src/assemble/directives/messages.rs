//! The directives that talk to the user or to other programs: ASSERT, DISPLAY and SHELLEXEC.

use std::io::Write;

use super::arguments::Arguments;
use crate::assemble::{Assembler, Outcome, Stop, limits};
use crate::program::Binary;
use crate::source::{Diagnostic, DiagnosticId};
use crate::syntax::{Expr, Extent};

/// The id of the errors and warnings that `--allow-shell` would prevent.
pub const NEEDS_SHELL: DiagnosticId = DiagnosticId::NeedsShell;

pub fn needs_shell(what: &str) -> Diagnostic {
    Diagnostic { id: Some(NEEDS_SHELL), ..Diagnostic::error(format!("{what}, which needs `--allow-shell`")) }
}

/// What a pass has told the user.
#[derive(Default)]
pub struct Displayed {
    /// DISPLAY's.
    lines: Vec<u8>,
    has_skipped_command: bool,
}

impl Displayed {
    pub fn into_bytes(self) -> Vec<u8> {
        self.lines
    }
}

impl<'a> Assembler<'a> {
    pub fn assert(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let expression = self.expression(arguments)?;
        let extent = arguments.last();
        let remark = if arguments.comma() { arguments.rest() } else { b"" };
        if self.evaluate(expression) != 0 || !self.is_reporting() {
            return Ok(());
        }
        Err(self.assertion_failed(expression, extent, remark))
    }

    pub(super) fn assertion_failed(&mut self, expression: &Expr, extent: Extent, remark: &[u8]) -> Stop {
        let remark = String::from_utf8_lossy(remark);
        let mut error = Diagnostic::error(format!(
            "the assertion fails{}{}",
            if remark.is_empty() { "" } else { ": " },
            remark.trim_matches('"')
        ));
        if let Expr::Binary(operator, [left, right]) = expression
            && !matches!(operator, Binary::And | Binary::Or)
        {
            let taint = self.pass.evaluation.taint();
            let left = self.evaluate(left);
            let right = self.evaluate(right);
            error.help = Some(format!("the left side is {left} (${left:X}) and the right side {right} (${right:X})"));
            self.pass.evaluation.set_taint(taint);
        }
        self.report_at(extent, error)
    }

    pub fn display(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let mut line = b"> ".to_vec();
        let mut style = b'H';
        loop {
            while arguments.eat(b'/') {
                match arguments.word().map(<[u8]>::to_ascii_uppercase).as_deref() {
                    Some(&[key @ (b'A' | b'B' | b'C' | b'D' | b'H')]) => style = key,
                    Some(b"L" | b"T") => {}
                    _ => return Err(self.error_at(arguments.last(), "the keys of DISPLAY are /A, /B, /C, /D and /H")),
                }
                if !arguments.comma() {
                    return Err(self.expected(arguments, "a comma"));
                }
            }
            match self.string(arguments)? {
                Some(text) => line.extend_from_slice(text),
                None => write_number(&mut line, self.value(arguments)?, std::mem::replace(&mut style, b'H')),
            }
            if !arguments.comma() {
                break;
            }
        }
        self.show(line);
        Ok(())
    }

    pub fn show(&mut self, line: Vec<u8>) {
        if !self.pass.is_tentative() && self.pass.displayed.lines.len() < limits::OUTPUT {
            self.pass.displayed.lines.extend(line);
            self.pass.displayed.lines.push(b'\n');
        }
    }

    pub fn shell_exec(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let mut command = self.text(arguments, "a command")?;
        if arguments.comma() {
            command.push(b' ');
            command.extend(self.text(arguments, "the command's parameters")?);
        }
        self.pass.observe();
        if !self.host.allows_shell() {
            self.skip_command("SHELLEXEC", &String::from_utf8_lossy(&command));
            return Ok(());
        }
        // A command that packs or starts the output must not be given a broken one.
        if self.pass.is_tentative() || self.pass.report.error_count() > 0 && !self.options.keeps_going {
            return Ok(());
        }
        match self.run_command(&String::from_utf8_lossy(&command)) {
            Ok(0) => Ok(()),
            Ok(status) => Err(self.error(format!("the command ended with status {status}"))),
            Err(message) => Err(self.error(message)),
        }
    }

    /// Warns that a command is not run. The build's inputs are then the files that it reads after the first such.
    pub fn skip_command(&mut self, starter: &str, command: &str) {
        if !self.is_reporting() {
            return;
        }
        if !std::mem::replace(&mut self.pass.displayed.has_skipped_command, true) {
            self.inputs.forget();
        }
        let warning = Diagnostic::warning(format!("{starter} `{command}` is skipped"));
        // Unlike `report`, this keeps a warning a warning in a source that turns warnings into errors.
        let _goes_on = self.fatal_error(Diagnostic { id: Some(NEEDS_SHELL), ..warning });
    }

    /// The command finds the files saved so far, and what it writes is read afresh.
    pub fn run_command(&mut self, command: &str) -> Result<i32, String> {
        self.reveal_outputs()?;
        self.host.shell(command)
    }

    pub fn reveal_outputs(&mut self) -> Result<(), String> {
        self.update_output();
        self.host.reveal(&self.outputs.all())?;
        self.outputs.hand_over();
        self.inputs.forget();
        Ok(())
    }
}

fn write_number(line: &mut Vec<u8>, value: i32, style: u8) {
    let value = value as u32;
    let byte = value as u8;
    let written = match style {
        b'A' => write!(line, "0x{value:04X}, {value}"),
        b'B' => write!(line, "%{:04b}'{:04b}", byte >> 4, byte & 15),
        b'C' if byte.is_ascii_graphic() || byte == b' ' => write!(line, "'{}'", char::from(byte)),
        b'C' => write!(line, "'\\x{byte:02X}'"),
        b'D' => write!(line, "{value}"),
        _ => write!(line, "0x{value:04X}"),
    };
    written.expect("a vector takes all that is written to it");
}
