//! PADTO: a delay whose length the host finds by running the program.
//!
//! Invariant: a build succeeds only with delays that were seen to be right in a run of the very bytes that it gives.

use std::fmt::Write;

use super::directives::arguments::Arguments;
use super::pad_cache::{self, Settled};
use super::{Assembler, Assembly, Host, Options, Outcome, Record, Source};
use crate::cache::Key;
use crate::isa::{self, Cpu, Mnemonic};
use crate::program::contract::{Pad, PadAdvice, Place};
use crate::source::{Diagnostic, Span};
use crate::syntax::Node;
use crate::target::Target;

/// A delay moves the code after it, which can change that code's timing. A few rounds settle this, and
/// each window may need one more, as it is fitted to the delays before it.
const ROUNDS: usize = 12;

#[derive(Default)]
pub struct Pads {
    met: Vec<(Pad, Span)>,
}

impl Pads {
    /// Each PADTO that the pass met, in order.
    pub fn into_vec(self) -> Vec<(Pad, Span)> {
        self.met
    }
}

/// Assembles until every PADTO has its delay. `assemble` is given the delays so far.
pub fn settle(
    sources: &[Source],
    options: &Options,
    host: &mut dyn Host,
    assemble: impl Fn(&Options, &mut dyn Host, Vec<Vec<u8>>) -> Assembly,
) -> Assembly {
    // A run needs the labels, and the contracts that say where it is judged from.
    let recording =
        Options { record: Record { symbols: true, lines: true, contracts: true, ..options.record }, ..options.clone() };
    let key = pad_cache::key(sources, options);
    let mut assembly = match as_last_time(&key, &recording, host, &assemble) {
        Some(assembly) => assembly,
        None => {
            let first = assemble(options, host, Vec::new());
            if first.pads.is_empty() {
                return first;
            }
            let windows = first.pads.iter().filter(|(pad, _)| pad.latest.is_some()).count();
            search(&key, ROUNDS + windows, &recording, host, &assemble)
        }
    };
    assembly.diagnostics.retain(|fault| options.record.contracts || fault.id != Some(super::CONTRACT));
    assembly
}

type Assemble<'a> = &'a dyn Fn(&Options, &mut dyn Host, Vec<Vec<u8>>) -> Assembly;

/// `None` if anything has changed since the delays were found, and the source still needs some.
fn as_last_time(key: &Key, options: &Options, host: &mut dyn Host, assemble: Assemble) -> Option<Assembly> {
    let Settled { delays, warnings, fingerprint } = Settled::recall(key, host)?;
    let mut assembly = assemble(options, host, delays);
    if assembly.pads.is_empty() {
        return Some(assembly);
    }
    let target = target_of(&assembly, options).filter(|_| !has_fatal_error(&assembly))?;
    if pad_cache::fingerprint(&assembly, &target, host)? != fingerprint {
        return None;
    }
    for (warning, &(_, span)) in warnings.into_iter().zip(&assembly.pads) {
        assembly.diagnostics.extend(warning.map(|warning| Diagnostic::warning(warning).at(span)));
    }
    Some(assembly)
}

/// Assembles and runs the program, round after round.
fn search(key: &Key, rounds: usize, options: &Options, host: &mut dyn Host, assemble: Assemble) -> Assembly {
    let mut delays = Vec::new();
    let mut round = 0;
    loop {
        round += 1;
        let mut assembly = assemble(options, host, std::mem::take(&mut delays));
        if has_fatal_error(&assembly) || assembly.pads.is_empty() {
            return assembly;
        }
        let (pads, spans): (Vec<_>, Vec<_>) = assembly.pads.iter().cloned().unzip();
        let target = target_of(&assembly, options);
        // It is taken first, so that a file which changes during the runs is seen to have changed.
        let fingerprint = target.as_ref().and_then(|target| pad_cache::fingerprint(&assembly, target, host));
        let advice = match target {
            Some(target) => host.advise_on_pads(assembly.program_to_run(), &target, &pads),
            None => Err("no target has this device; choose one with --target".into()),
        };
        let advice = advice.unwrap_or_else(|refusal| vec![PadAdvice::Refuse(refusal)]);
        let is_last = round == rounds || advice.iter().any(|advice| matches!(advice, PadAdvice::Refuse(_)));
        let is_settled = advice.iter().all(|advice| matches!(advice, PadAdvice::Keep(_)));
        let mut warnings = Vec::new();
        for ((advice, pad), span) in advice.into_iter().zip(pads).zip(spans) {
            let (bytes, fault) = match advice {
                PadAdvice::Keep(warning) => {
                    warnings.push(warning.clone());
                    (pad.bytes, warning.filter(|_| is_settled).map(Diagnostic::warning))
                }
                PadAdvice::Replace(bytes) => (
                    bytes,
                    (round == rounds).then(|| {
                        Diagnostic::error("this delay never settled: its own length changes when it is reached")
                    }),
                ),
                PadAdvice::Refuse(refusal) => (pad.bytes, Some(Diagnostic::error(refusal))),
            };
            delays.push(bytes);
            assembly.diagnostics.extend(fault.map(|fault| fault.at(span)));
        }
        if let Some(fingerprint) = fingerprint.filter(|_| is_settled) {
            Settled { delays, warnings, fingerprint }.keep(key, host);
            return assembly;
        } else if is_last || is_settled {
            return assembly;
        }
    }
}

fn target_of(assembly: &Assembly, options: &Options) -> Option<Target> {
    options.target.clone().or_else(|| Target::for_device(assembly.program.memory.device()))
}

fn has_fatal_error(assembly: &Assembly) -> bool {
    assembly.diagnostics.iter().any(|fault| fault.is_error() && fault.id != Some(super::CONTRACT))
}

impl<'a> Assembler<'a> {
    /// `PADTO T [using af bc]` or `PADTO A..B [using af bc]`
    pub(super) fn pad_to(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let start = self.start_of_window(arguments)?;
        let what = if start.is_some() { "the end of the window" } else { "the T-state" };
        let end = self.value_in(arguments, start.unwrap_or(0)..=i32::MAX, what)? as u32;
        let goal = start.map_or(end, |start| start as u32);
        let latest = start.map(|_| end);
        let mut may_use = [false; 2];
        let is_using = arguments.keyword("using");
        while is_using && (may_use == [false; 2] || !arguments.is_empty()) {
            let pair =
                arguments.choice(&[("af", 0), ("bc", 1)]).ok_or_else(|| self.expected(arguments, "`af` or `bc`"))?;
            may_use[pair] = true;
        }
        let location = self.pass.emitter.location();
        let bytes = self.pad_delays.get(self.pass.pads.met.len()).cloned().unwrap_or(Pad::FIRST_BYTES.into());
        let place = Place {
            address: location.address,
            page: Some(location.page).filter(|_| !self.pass.emitter.is_displaced()),
        };
        let mut emitted = Vec::new();
        while emitted.len() < bytes.len() {
            let mut instruction = isa::decode(&bytes[emitted.len()..], Cpu::Z80);
            if instruction.form.mnemonic == Mnemonic::Jp {
                instruction.values[0] = (self.pass.emitter.address() + 3) & 0xFFFF;
            }
            if instruction.form.mnemonic == Mnemonic::Ld && instruction.form.writes_memory() {
                // BC is kept in the operand of the `ld bc,nn` that follows the loop.
                let rest = isa::instructions(&bytes[emitted.len()..], Cpu::Z80);
                let mut has_looped = false;
                let through_loop =
                    rest.take_while(|next| !std::mem::replace(&mut has_looped, next.form.is_conditional()));
                let length: i32 = through_loop.map(|next| next.encode().count() as i32).sum();
                instruction.values[0] = (self.pass.emitter.address() + length + 1) & 0xFFFF;
            }
            let mut encoded = instruction.encode();
            emitted.extend(encoded.clone());
            self.emit_instruction(std::array::from_fn(|_| encoded.next().unwrap_or(0)), instruction.form.length())?;
        }
        let pad = Pad { place, goal, latest, may_use_af: may_use[0], may_use_bc: may_use[1], bytes: emitted };
        self.pass.pads.met.push((pad, self.statement_span()));
        Ok(())
    }

    /// Takes `A..`, if there are two dots. A label may hold dots, so the expression is read with the text cut there.
    fn start_of_window(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Option<i32>> {
        let ahead = arguments.ahead();
        let Some(length) = memchr::memmem::find(ahead, b"..") else { return Ok(None) };
        let node = self.pass.stack.current().node;
        let text = &node.text[..node.text.len() - ahead.len() + length];
        let rest = (text.len() - length) as _;
        let mut start = Arguments::of(&Node { text, rest, ..*node }, None);
        let value = self.value_in(&mut start, 0..=i32::MAX, "the start of the window")?;
        self.finish(&mut start)?;
        arguments.resume_after(&start);
        arguments.eat(b'.');
        arguments.eat(b'.');
        Ok(Some(value))
    }
}

impl Assembly {
    /// A file to include, with which sjasmplus takes PADTO for a macro that gives the same bytes.
    pub fn pads_for_sjasmplus(&self) -> String {
        let has_pages = !self.program.memory.device().is_none();
        let mut cases = String::new();
        for (index, (pad, span)) in self.pads.iter().enumerate() {
            let page = pad.place.page.filter(|_| has_pages).map(|page| format!(" && $$ == {page}")).unwrap_or_default();
            let word = if index == 0 { "IF" } else { "ELSEIF" };
            let line = self.program.sources.origin(*span).line;
            let _ = writeln!(cases, "        {word} $ == {}{page} ; line {line}, to T {}", pad.place.address, pad.goal);
            for row in pad.bytes.chunks(16) {
                let _ = writeln!(
                    cases,
                    "        DB {}",
                    row.iter().map(|byte| format!("${byte:02X}")).collect::<Vec<_>>().join(",")
                );
            }
        }
        let cases = if cases.is_empty() { "        IF 0\n" } else { &cases };
        format!(
            "; The delays that takt80 found for PADTO. Export them again after each change to the code before them.
        IFNDEF __TAKT80__
        MACRO PADTO arguments?
{cases}        ELSE
        ASSERT 0, this PADTO has moved since its delay was exported
        ENDIF
        ENDM
        MACRO padto arguments?
        PADTO arguments?
        ENDM
        ENDIF
"
        )
    }
}
