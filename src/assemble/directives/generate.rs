//! GENERATE: has the host run a generator, and assembles its source in place.
//!
//! Invariant: the assembler knows no generator and none of their options. A generator gets files, labels and the target
//! through [`Surroundings`].

use std::path::{Path, PathBuf};

use super::arguments::{Arguments, FileName};
use crate::assemble::symbols::table::Taint;
use crate::assemble::{Assembler, Outcome, Stop};
use crate::cache::Cache;
use crate::source::normalised;
use crate::syntax::{Extent, is_blank};
use crate::target::Target;

/// Runs `KIND INPUT OPTIONS`, given as words.
pub type Generator = fn(&[String], &mut dyn Surroundings) -> Result<Generation, Refusal>;

/// What a generator may ask of the build that runs it.
pub trait Surroundings {
    /// Finds a file as INCLUDE does.
    fn read(&mut self, name: &Path) -> Result<Vec<u8>, Refusal>;

    fn evaluate(&mut self, expression: &str) -> Result<i32, Refusal>;

    fn target(&self) -> Option<Target>;

    fn cache(&self) -> &dyn Cache;
}

pub struct Generation {
    /// The label that the source opens with.
    pub name: String,
    pub source: String,
    pub side_files: Vec<(PathBuf, Vec<u8>)>,
    pub report: String,
}

pub enum Refusal {
    Message(String),
    /// The [`Surroundings`] failed, and have said why.
    Reported,
}

impl<'a> Assembler<'a> {
    pub fn generate(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let generator = self.host.generator().ok_or_else(|| self.error("this host runs no generators"))?;
        let mut call = GeneratorCall { words: Vec::new(), extents: Vec::new(), inputs: Vec::new(), assembler: self };
        while !arguments.is_empty() {
            let word = call.assembler.option_word(arguments)?;
            call.words.push(String::from_utf8_lossy(&word).into_owned());
            call.extents.push(arguments.last());
        }
        let outcome = generator(&call.words.clone(), &mut call);
        let inputs = call.inputs;
        let generation = outcome.map_err(|refusal| match refusal {
            Refusal::Message(message) => self.error_in_operands(message),
            Refusal::Reported => Stop::Statement,
        })?;

        for (name, bytes) in generation.side_files {
            let path = self.path_to_write(&name.to_string_lossy().replace('\\', "/"));
            if inputs.contains(&path) {
                return Err(self.error_in_operands(format!("writing `{}` would replace the input", path.display())));
            }
            self.stage(path, bytes);
        }
        for line in generation.report.lines() {
            self.show(format!("> {}: {line}", generation.name).into_bytes());
        }

        let text = self.arenas.bytes.alloc(generation.source.into_bytes());
        let block = self.block_of(format!("<GENERATE {}>", generation.name).into(), text);
        let block = block.map_err(|cause| self.error(cause))?;
        // A macro around the directive must neither rewrite the generated names nor claim the local ones.
        let depth = self.pass.stack.depth();
        self.include_with(block, None)?;
        self.outside_calls(|assembler| assembler.run(depth))
    }

    /// Text in quotes, or else up to a blank that is outside parentheses.
    fn option_word(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Vec<u8>> {
        if matches!(arguments.peek(), Some(b'"' | b'\'' | b'<')) {
            return self.text(arguments, "an option");
        }
        let depth = std::cell::Cell::new(0);
        let word = arguments.take_while(|byte| {
            depth.set(depth.get() + i32::from(byte == b'(') - i32::from(byte == b')'));
            depth.get() > 0 || !is_blank(byte)
        });
        Ok(word.unwrap_or_default().to_vec())
    }
}

struct GeneratorCall<'s, 'a> {
    assembler: &'s mut Assembler<'a>,
    words: Vec<String>,
    extents: Vec<Extent>,
    inputs: Vec<PathBuf>,
}

impl GeneratorCall<'_, '_> {
    /// The word that `text` came from.
    fn extent_of(&self, text: &str) -> Extent {
        let exact = self.words.iter().position(|word| word == text);
        self.extents[exact.or_else(|| self.words.iter().position(|word| word.contains(text))).unwrap_or(0)]
    }
}

impl Surroundings for GeneratorCall<'_, '_> {
    fn read(&mut self, name: &Path) -> Result<Vec<u8>, Refusal> {
        let text = name.to_string_lossy();
        let extent = self.extent_of(&text);
        let is_angled = extent.of(self.assembler.pass.stack.current().node.text).starts_with(b"<");
        let name = FileName { text: text.replace('\\', "/"), is_angled, extent };
        let (path, bytes) = self.assembler.read_input(&name).map_err(|_| Refusal::Reported)?;
        self.inputs.push(normalised(&path));
        Ok(bytes.to_vec())
    }

    fn evaluate(&mut self, expression: &str) -> Result<i32, Refusal> {
        let place = self.extent_of(expression);
        match self.assembler.evaluate_alone(expression) {
            Err(error) => {
                self.assembler.report_root_cause(place, *error);
                Err(Refusal::Reported)
            }
            // The label is defined further on, and a search with a guess for it would be wasted.
            Ok(_)
                if self.assembler.pass.is_tentative()
                    && self.assembler.pass.evaluation.taint().has(Taint::UNRESOLVED) =>
            {
                Err(Refusal::Reported)
            }
            Ok(value) => Ok(value),
        }
    }

    fn target(&self) -> Option<Target> {
        self.assembler.options.target.clone().or_else(|| Target::for_device(self.assembler.pass.emitter.device()))
    }

    fn cache(&self) -> &dyn Cache {
        self.assembler.cache()
    }
}
