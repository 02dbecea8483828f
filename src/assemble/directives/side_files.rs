//! The directives that write files for debuggers and other sources: labels, breakpoints and exports.

use std::path::PathBuf;

use super::arguments::Arguments;
use crate::assemble::{Assembler, Outcome};
use crate::format::debug::breakpoints::{Breakpoint, Debugger};
use crate::format::debug::labels;
use crate::program::Address;
use crate::source::WarningId;
use crate::syntax::Expr;

#[derive(Default)]
pub struct SideFiles {
    exports: Vec<u8>,
    /// Unless the caller names one.
    export_file: Option<PathBuf>,
    /// With no device for plain addresses.
    labels_list: Option<(PathBuf, Option<crate::program::Device>)>,
    cspect_map: Option<(PathBuf, u32)>,
    breakpoint_list: Option<(PathBuf, Debugger)>,
    breakpoints: Vec<Breakpoint>,
}

impl<'a> Assembler<'a> {
    pub fn export(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let written = self.label_name(arguments)?;
        let reference = crate::syntax::Reference { name: written, at: arguments.last().start };
        let value = self.without_using_labels(|assembler| assembler.evaluate(&Expr::Label(reference)));
        let source = self.sources.file(self.statement_span().file).path();
        let named_after_source = || PathBuf::from(self.options.path_style.show(source)).with_extension("exp");
        self.pass.side_files.export_file.get_or_insert_with(named_after_source);
        labels::write_equate(&mut self.pass.side_files.exports, self.parser.names.text(written), value);
        Ok(())
    }

    pub fn labels_list(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_device()?;
        let path = self.output_path(arguments)?;
        let is_plain = self.next_value(arguments)?.is_some_and(|flag| flag != 0);
        self.pass.side_files.labels_list = Some((path, (!is_plain).then(|| self.pass.emitter.device().clone())));
        self.finish_forgivingly(arguments)
    }

    pub fn cspect_map(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_device()?;
        let path = match arguments.peek() {
            Some(_) => self.output_path(arguments)?,
            None => {
                self.path_to_write(&format!("{}.map", self.sources.file(self.statement_span().file).path().display()))
            }
        };
        self.pass.side_files.cspect_map = Some((path, self.pass.emitter.device().page_size));
        Ok(())
    }

    pub fn breakpoint_list(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let path = self.output_path(arguments)?;
        let debugger = arguments.choice(&Debugger::NAMES).unwrap_or(Debugger::Unreal);
        match self.pass.side_files.breakpoint_list.replace((path, debugger)) {
            Some(_) => Err(self.error("there is already a BPLIST")),
            None => Ok(()),
        }
    }

    pub fn set_breakpoint(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let has_address = !matches!(arguments.peek(), None | Some(b'"' | b'\''));
        let address = if has_address { self.value(arguments)? } else { self.pass.emitter.address() };
        let has_condition = if has_address { arguments.comma() } else { !arguments.is_empty() };
        let condition = has_condition.then(|| self.text(arguments, "a condition in quotes")).transpose()?;
        if self.pass.side_files.breakpoint_list.is_none() {
            self.warn(WarningId::NoBreakpointList, "there is no BPLIST for this breakpoint to go into");
            return Ok(());
        }
        let condition = condition.map(|condition| String::from_utf8_lossy(&condition).into_owned());
        self.pass.side_files.breakpoints.push(Breakpoint { address: Address(address as u16), condition });
        Ok(())
    }

    pub fn sld_options(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        if arguments.keyword("comment") {
            while let Some(keyword) = arguments.take_while(|byte| byte > b' ' && byte != b',') {
                self.pass.trace.add_sld_keyword(keyword);
                arguments.comma();
            }
        } else if let Some(change) = arguments.choice(&[("swapon", 1), ("swapoff", -1)]) {
            self.pass.trace.change_sld_swaps(change);
        } else {
            return Err(self.expected(arguments, "COMMENT, SWAPON or SWAPOFF"));
        }
        Ok(())
    }

    /// After the last pass.
    pub fn stage_side_files(&mut self) {
        let SideFiles { exports, export_file, labels_list, cspect_map, breakpoint_list, breakpoints } =
            std::mem::take(&mut self.pass.side_files);
        if let Some(path) = self.options.exports.clone().or(export_file) {
            self.stage(path, exports);
        }
        if labels_list.is_some() || cspect_map.is_some() {
            let table = self.label_table();
            if let Some((path, device)) = labels_list {
                self.stage(path, labels::unreal_list(&table, device.as_ref()));
            }
            if let Some((path, page_size)) = cspect_map {
                self.stage(path, labels::cspect_map(&table, page_size));
            }
        }
        if let Some((path, debugger)) = breakpoint_list {
            self.stage(path, debugger.script(&breakpoints).into_bytes());
        }
    }
}
