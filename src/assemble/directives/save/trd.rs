//! TR-DOS discs and Hobeta files: EMPTYTRD, SAVETRD, INCTRD, SAVEHOB and INCHOB.

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::{Assembler, Outcome};
use crate::format::spectrum::hobeta;
use crate::format::spectrum::trd::{self, Disc, File, Name};
use crate::source::{Diagnostic, WarningId};

const LAST_BASIC_LINE: i32 = 9999;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Add,
    /// `|`
    Replace,
    /// `&`
    Extend,
}

impl<'a> Assembler<'a> {
    pub(super) fn empty_trd(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let path = self.output_path(arguments)?;
        let label =
            arguments.comma().then(|| self.text(arguments, "the disc's label")).transpose()?.unwrap_or_default();
        if label.len() > trd::NAME_LENGTH {
            self.warn_at(arguments.last(), WarningId::Truncated, "a disc's label keeps only 8 characters");
        }
        if self.is_saving() {
            self.stage(path, Disc::empty(&label).into_bytes());
        }
        Ok(())
    }

    pub(super) fn save_trd(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_device()?;
        let path = self.output_path(arguments)?;
        self.expect_comma(arguments, "the name on the disc")?;
        let modes = [(b'|', Mode::Replace), (b'&', Mode::Extend)];
        let mode = modes.into_iter().find(|&(mark, _)| arguments.eat(mark)).map_or(Mode::Add, |(_, mode)| mode);
        let text = self.name_on_disc(arguments)?;
        let name = Name::parse(&text);
        self.check_extension(&text, &name);
        let area = self.area(arguments, trd::LONGEST_FILE as i32)?;
        let (autostart, program_length) = match mode {
            Mode::Extend => (None, None),
            _ => self.basic_arguments(arguments, &name, area.length as i32)?,
        };
        if !self.is_saving() {
            return Ok(());
        }
        let bytes = self.take_for_saving(area);
        let contents = self.reopen(path.clone())?;
        if contents.borrow().is_empty() {
            let error = Diagnostic::error(format!("there is no disc `{}`", path.display()));
            return Err(self.report(error.with_help("EMPTYTRD makes one")));
        }
        let mut disc = self.reported(Disc::open(contents.take()))?;
        match mode {
            Mode::Add if disc.contains(&name) => {
                self.warn(WarningId::TrdDuplicate, "the disc has a file of this name already")
            }
            Mode::Replace => disc.delete(&name),
            _ => {}
        }
        let result = match mode {
            Mode::Extend => disc.extend(&name, &bytes),
            _ => disc.add(&File { name, address: area.start.0, bytes: &bytes, autostart, program_length }).map(drop),
        };
        contents.replace(disc.into_bytes());
        self.reported(result)
    }

    /// `[,line[,length without variables]]`, where a line of -1 is none.
    fn basic_arguments(
        &mut self,
        arguments: &mut Arguments<'a>,
        name: &Name,
        length: i32,
    ) -> Outcome<(Option<u16>, Option<u16>)> {
        let mut line = self.next_value_in(arguments, -1..=i32::MAX, "the line to start at")?.filter(|&line| line >= 0);
        if line.take_if(|line| !name.is_basic() || *line > LAST_BASIC_LINE).is_some() {
            let warning = Diagnostic::warning("this is ignored: only a `.B` file starts at a line, from 0 to 9999");
            self.report_at(arguments.last(), warning);
        }
        let what = "the length without variables";
        let program_length = if name.is_basic() { self.next_value_in(arguments, 0..=length, what)? } else { None };
        Ok((line.map(|line| line as u16), program_length.map(|length| length as u16)))
    }

    fn check_extension(&mut self, text: &[u8], name: &Name) {
        match name.extension[..] {
            [b'B'] if !text.ends_with(b".B") => {
                self.warn(WarningId::TrdBasicExtension, "an extension that begins with B is cut to that")
            }
            [b'B' | b'C' | b'D' | b'#'] => {}
            [_] => self.warn(WarningId::TrdExtension, "TR-DOS's own extensions are B, C, D and #"),
            _ => self.warn(
                WarningId::TrdLongExtension,
                "an extension of three letters takes the place of the file's address",
            ),
        }
    }

    pub(super) fn include_trd(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let image = self.file_name(arguments)?;
        self.expect_comma(arguments, "the name on the disc")?;
        let name = Name::parse(&self.name_on_disc(arguments)?);
        let disc = self.read_input(&image).and_then(|(_, bytes)| self.reported(Disc::open(bytes.to_vec())));
        let contents = disc.as_ref().map_err(|&stop| stop).and_then(|disc| self.reported(disc.read(&name)));
        match self.part_of(contents, arguments)? {
            [] => Err(self.error_in_operands("this takes none of the file's bytes")),
            part => self.emit_data(part),
        }
    }

    pub(super) fn save_hobeta(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        self.need_device()?;
        let path = self.output_path(arguments)?;
        self.expect_comma(arguments, "the name on the disc")?;
        let name = self.name_on_disc(arguments)?;
        let area = self.area_up_to_top(arguments, i32::MAX)?;
        if area.start.0 < 0x4000 {
            return Err(self.error_in_operands(format!("{} is ROM; a Hobeta file is saved from $4000 up", area.start)));
        }
        self.save_area(path, area, |bytes| hobeta::write(&name, area.start.0, &bytes));
        Ok(())
    }

    pub(super) fn include_hobeta(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let name = self.file_name(arguments)?;
        let contents = self.read_input(&name).and_then(|(_, file)| self.reported(hobeta::contents(file)));
        self.emit_part(contents, arguments)
    }

    fn name_on_disc(&mut self, arguments: &mut Arguments<'a>) -> Outcome<Vec<u8>> {
        let name = self.text(arguments, "the name on the disc")?;
        if name.is_empty() { Err(self.error_at(arguments.last(), "the name on the disc is empty")) } else { Ok(name) }
    }
}
