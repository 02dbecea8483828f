//! rasm's STRUCT. A definition is assembled at address 0 like any code, and its bytes become the defaults.

use std::ops::Range;

use foldhash::HashMap;

use super::messages::whole_string;
use crate::assemble::directives::arguments::Arguments;
use crate::assemble::symbols::table::{Kind, Meaning, Taint};
use crate::assemble::{Assembler, Outcome};
use crate::source::{Diagnostic, Span};
use crate::syntax::{Head, Label, LabelKind, Name, Node};

#[derive(Default)]
pub struct Structs {
    defined: HashMap<Name, Struct>,
    open: Option<OpenStruct>,
}

impl Structs {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }
}

#[derive(Clone, Default)]
struct Struct {
    defaults: Vec<u8>,
    /// In order. A field that is a structure comes before its own fields.
    fields: Vec<Field>,
}

#[derive(Clone)]
struct Field {
    /// Without the structure's name.
    name: Name,
    bytes: Range<usize>,
    has_fields: bool,
}

struct OpenStruct {
    name: Name,
    opened_at: Span,
    /// Where its bytes begin in the stream.
    first: usize,
    fields: Vec<Field>,
    /// The last field reaches to the next label.
    is_field_open: bool,
}

impl<'a> Assembler<'a> {
    /// `STRUCT name` begins a definition. `STRUCT name instance[,count[,values]]` makes one or more.
    pub(super) fn rasm_struct(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let name = self.free_name(arguments, "the structure's name")?;
        if arguments.comma() || !arguments.is_empty() {
            return self.struct_instance(name, arguments);
        }
        if self.pass.rasm.structs.is_open() {
            return Err(self.error("a structure cannot be defined inside another"));
        }
        self.begin_struct_zone()?;
        let first = self.pass.emitter.stream().bytes.len();
        let opened_at = self.statement_span();
        self.pass.rasm.structs.open =
            Some(OpenStruct { name, opened_at, first, fields: Vec::new(), is_field_open: false });
        Ok(())
    }

    pub(super) fn end_rasm_struct(&mut self) -> Outcome {
        self.close_field();
        let open = self.pass.rasm.structs.open.take().ok_or_else(|| self.error("ENDSTRUCT without a STRUCT"))?;
        let defaults = self.pass.emitter.stream().bytes[open.first..].to_vec();
        self.end_struct_zone();
        self.define_part(open.name, Kind::StructLayout, defaults.len() as i32, defaults.len());
        for field in &open.fields {
            let name = self.parser.names.join(open.name, field.name);
            self.annexes.sizes.set(name, field.bytes.len() as i32);
        }
        self.pass.rasm.structs.defined.insert(open.name, Struct { defaults, fields: open.fields });
        Ok(())
    }

    pub(super) fn refuse_open_struct(&mut self) {
        if let Some(open) = self.pass.rasm.structs.open.take() {
            self.report(Diagnostic::error("this STRUCT has no ENDSTRUCT").at(open.opened_at));
        }
    }

    /// Inside a definition, makes a label a field and returns its full name.
    #[inline]
    pub fn define_field(&mut self, label: &Label) -> Option<Name> {
        self.pass.rasm.structs.open.as_ref()?;
        self.close_field();
        let offset = self.pass.emitter.address() as usize;
        let name = self.add_field(Field { name: label.name, bytes: offset..offset, has_fields: false });
        self.pass.rasm.structs.open.as_mut()?.is_field_open = true;
        Some(name)
    }

    fn add_field(&mut self, field: Field) -> Name {
        let open = self.pass.rasm.structs.open.as_mut().expect("a structure is being defined");
        let name = self.parser.names.join(open.name, field.name);
        open.fields.push(field.clone());
        self.define_part(name, Kind::StructLayout, field.bytes.start as i32, field.bytes.len());
        name
    }

    fn close_field(&mut self) {
        if let Some(open) = &mut self.pass.rasm.structs.open
            && std::mem::take(&mut open.is_field_open)
            && let Some(field) = open.fields.last_mut()
        {
            field.bytes.end = self.pass.emitter.address() as usize;
        }
    }

    /// Defines a structure, a field or an instance, with its size.
    fn define_part(&mut self, name: Name, kind: Kind, value: i32, size: usize) {
        let here = self.meaning_here(kind);
        let taint = if kind == Kind::StructLayout { Taint::NONE } else { Taint::POSITION };
        let meaning = Meaning { value, stored_address: here.stored_address + value - here.value, taint, ..here };
        let length = self.pass.stack.current().node.text.len() as u32;
        self.define_free_symbol(name, meaning, &Label { name, kind: LabelKind::Aside, length, is_bare: false });
        self.annexes.sizes.set(name, size as i32);
    }

    fn struct_instance(&mut self, name: Name, arguments: &mut Arguments<'a>) -> Outcome {
        let Some(Struct { mut defaults, fields }) = self.pass.rasm.structs.defined.get(&name).cloned() else {
            let message = format!("there is no structure `{}`", self.parser.names.display(name));
            return Err(self.error_at(arguments.last(), message));
        };
        let mut instance = self.free_name(arguments, "the name of the instance")?;
        let count =
            if arguments.comma() { self.known_value_in(arguments, 1..=0x10000, "the count")? as usize } else { 1 };
        for field in fields.iter().filter(|field| !field.has_fields) {
            if !arguments.comma() {
                break;
            }
            let bytes = &mut defaults[field.bytes.clone()];
            let value = match whole_string(arguments) {
                Some(literal) => self.parser.free_string_bytes(literal, true),
                None if bytes.len() == 5 => return Err(self.unsupported("value for a field of five bytes", None)),
                None => self.value(arguments)?.to_le_bytes().to_vec(),
            };
            for (at, byte) in bytes.iter_mut().enumerate() {
                *byte = value.get(at).copied().unwrap_or(0);
            }
        }
        self.close_field();
        let start = self.pass.emitter.address() as usize;
        if self.pass.rasm.structs.is_open() {
            self.add_field(Field { name: instance, bytes: start..start + count * defaults.len(), has_fields: true });
        } else {
            if matches!(self.parser.names.first_byte(instance), b'.' | b'@') {
                instance = self.full_name(instance);
            }
            self.define_part(instance, Kind::StructData, start as i32, defaults.len());
        }
        for field in fields {
            let name = self.parser.names.join(instance, field.name);
            let bytes = start + field.bytes.start..start + field.bytes.end;
            if self.pass.rasm.structs.is_open() {
                self.add_field(Field { name, bytes, ..field });
            } else {
                self.define_part(name, Kind::StructData, bytes.start as i32, bytes.len());
            }
        }
        self.check_output_size(count * defaults.len())?;
        self.emit_data(&defaults.repeat(count))
    }

    /// DB, DW or DEFI with no value.
    pub(super) fn empty_field(&mut self, node: &Node, arguments: &mut Arguments<'a>) -> Outcome {
        match self.parser.names.keyword(node.head).head {
            Some(Head::Data(width)) if self.pass.rasm.structs.is_open() => self.emit_data(&[0; 4][..width as usize]),
            _ => Err(self.expected(arguments, "a value")),
        }
    }
}
