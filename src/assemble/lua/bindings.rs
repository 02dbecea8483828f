//! The `sj` and `zx` tables, and the table of all functions that need the assembler.

use mlua::{FromLua, Function, IntoLuaMulti, Lua, MultiValue, Result, Table, Value, Variadic};

use super::{file, system};
use crate::assemble::emit::relocation::Movement;
use crate::assemble::symbols::table::{Kind, Taint};
use crate::assemble::{Assembler, Outcome, Stop};
use crate::expand::{Context, Definition};
use crate::source::Diagnostic;
use crate::syntax::{Expr, Label, LabelKind, Reference, Width, is_name_byte};

/// The arguments of one call. Nearly all have two at most, and those need no allocation.
pub struct Call<'l> {
    pub lua: &'l Lua,
    pub first: Value,
    pub second: Value,
    pub rest: Variadic<Value>,
}

type Binding = fn(&mut Assembler, &Call) -> Result<MultiValue>;

/// A name with no table before it is global. `get` and `set` serve the variables in `sj`. The names in `_i` are
/// not in sjasmplus's manual, but sources call them.
const BINDINGS: &[(&str, Binding)] = &[
    ("_c sj.calc", |assembler, call| {
        let Ok(text) = call.text(0) else { return call.reply(0) };
        let value =
            assembler.substitute(&text, |assembler, changed| assembler.evaluate_generated(changed.unwrap_or(&text)));
        call.reply(value.and_then(|value| value.0).unwrap_or(0))
    }),
    ("_pc sj.parse_code", |assembler, call| parse(assembler, call, false)),
    ("_pl sj.parse_line", |assembler, call| parse(assembler, call, true)),
    ("sj.add_byte", |assembler, call| emit(assembler, &[call.number(0)? as u8])),
    ("sj.add_word", |assembler, call| emit(assembler, &(call.number(0)? as u16).to_le_bytes())),
    ("sj.get_byte", |assembler, call| call.reply(assembler.peek(Width::Byte, call.number(0)?))),
    ("sj.get_word", |assembler, call| call.reply(assembler.peek(Width::Word, call.number(0)?))),
    ("sj.error sj.error_i", |assembler, call| say(assembler, Diagnostic::error(call.message()?))),
    ("sj.warning sj.warning_i", |assembler, call| say(assembler, Diagnostic::warning(call.message()?))),
    ("sj.exit sj.exit_i os.exit", exit),
    ("sj.file_exists", |assembler, call| {
        call.reply(call.path(0).is_ok_and(|path| matches!(assembler.read_path_in_any_case(&path), Ok(Some(_)))))
    }),
    ("sj.get_define", get_define),
    ("sj.insert_define sj.insert_define_i", insert_define),
    ("sj.get_label", get_label),
    ("sj.insert_label", insert_label),
    ("sj.get_device", |assembler, call| call.reply(&*assembler.pass.emitter.device().name)),
    ("sj.get_modules", |assembler, call| call.reply(&*assembler.parser.names.display(assembler.pass.scope.module()))),
    ("sj.get_page_at sj.get_page_at_i", |assembler, call| {
        call.reply(assembler.pass.emitter.page_at(call.optional_number(0)?.unwrap_or(assembler.pass.emitter.address())))
    }),
    ("sj.set_device sj.set_device_i", |assembler, call| {
        let device = assembler.device_named(&call.get::<Option<String>>(0)?.unwrap_or("NONE".into()));
        let is_known = device.is_some();
        assembler.choose_device(
            device.unwrap_or_else(crate::program::Device::none),
            call.optional_number(1)?.filter(|&top| top != 0),
        );
        call.reply(is_known)
    }),
    ("sj.set_page", |assembler, call| directive(assembler, call, format!("page {}", call.number(0)?))),
    ("sj.set_slot", |assembler, call| directive(assembler, call, format!("slot {}", call.number(0)?))),
    ("sj.shellexec", |assembler, call| directive(assembler, call, format!("shellexec {}", call.quoted(0)?))),
    ("zx.trdimage_create zx.trdimage_create_i", |assembler, call| {
        let label = if call.second.is_nil() { String::new() } else { format!(",{}", call.quoted(1)?) };
        directive(assembler, call, format!("emptytrd {}{label}", call.quoted(0)?))
    }),
    ("zx.trdimage_add_file zx.trdimage_add_file_i", |assembler, call| {
        let disc = call.quoted(0)?;
        let name = call.quoted(1)?;
        let start = call.number(2)?;
        let length = call.number(3)?;
        let line =
            call.optional_number(4)?.filter(|&line| line != -1).map(|line| format!(",{line}")).unwrap_or_default();
        let replaces = if call.get::<bool>(5)? { "|" } else { "" };
        directive(assembler, call, format!("savetrd {disc},{replaces}{name},{start},{length}{line}"))
    }),
    ("zx.save_snapshot_sna", |assembler, call| {
        directive(assembler, call, format!("savesna {},{}", call.quoted(0)?, call.number(1)?))
    }),
    ("get", get_variable),
    ("set", set_variable),
    ("io.open", file::open),
    ("io.lines", file::lines),
    ("io.input", |assembler, call| file::set_default(assembler, call, false)),
    ("io.output", |assembler, call| file::set_default(assembler, call, true)),
    ("io.read", |assembler, call| file::on_default(assembler, call, false, "read")),
    ("io.write", |assembler, call| file::on_default(assembler, call, true, "write")),
    ("io.flush", |assembler, call| file::on_default(assembler, call, true, "flush")),
    ("io.close", |assembler, call| match &call.first {
        Value::UserData(file) => mlua::ObjectLike::call_method(file, "close", ()),
        _ => file::on_default(assembler, call, true, "close"),
    }),
    ("io.popen", system::popen),
    ("os.execute", system::execute),
    ("os.remove", system::remove),
    ("os.rename", system::rename),
    ("os.tmpname", system::temporary_name),
    ("loadfile", system::load_file),
];

pub fn install(lua: &Lua, bind: &Function) -> Result<()> {
    let globals = lua.globals();
    let variables = lua.create_table()?;
    globals.set("sj", lua.create_table()?)?;
    globals.set("zx", lua.create_table()?)?;
    for (index, (names, _)) in BINDINGS.iter().enumerate() {
        let function: Function = bind.call(index)?;
        for name in names.split(' ') {
            match name.split_once('.') {
                Some((table, name)) => globals.get::<Table>(table)?.set(name, &function)?,
                None if name == "get" => variables.set("__index", &function)?,
                None if name == "set" => variables.set("__newindex", &function)?,
                None => globals.set(name, &function)?,
            }
        }
    }
    globals.get::<Table>("sj")?.set_metatable(Some(variables))?;
    lua.load("function dofile(name) return assert(loadfile(name))() end").set_name("=takt80").exec()
}

#[inline]
pub fn call(index: usize, assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    // Names and defines are copied out of Lua's memory, and stay.
    if let outcome @ Err(_) = assembler.check_memory() {
        return go_on(assembler, outcome);
    }
    BINDINGS[index].1(assembler, call)
}

impl Call<'_> {
    #[inline]
    pub fn argument(&self, index: usize) -> &Value {
        match index {
            0 => &self.first,
            1 => &self.second,
            _ => self.rest.get(index - 2).unwrap_or(&Value::Nil),
        }
    }

    /// Those from `index` on, without the nils at the end.
    pub fn from(&self, index: usize) -> MultiValue {
        let count =
            (0..2 + self.rest.len()).rposition(|index| !self.argument(index).is_nil()).map_or(0, |last| last + 1);
        (index..count).map(|index| self.argument(index).clone()).collect()
    }

    pub fn get<T: FromLua>(&self, index: usize) -> Result<T> {
        let value = self.argument(index);
        T::from_lua(value.clone(), self.lua)
            .map_err(|_| mlua::Error::runtime(format!("argument {} cannot be {}", index + 1, value.type_name())))
    }

    #[inline]
    fn number(&self, index: usize) -> Result<i32> {
        match *self.argument(index) {
            Value::Integer(value) => Ok(value as i32),
            _ => self.get::<f64>(index).map(|value| value as i64 as i32),
        }
    }

    fn optional_number(&self, index: usize) -> Result<Option<i32>> {
        (!self.argument(index).is_nil()).then(|| self.number(index)).transpose()
    }

    #[inline]
    pub fn text(&self, index: usize) -> Result<mlua::BorrowedBytes> {
        Ok(self.get::<mlua::LuaString>(index)?.as_bytes())
    }

    pub fn path(&self, index: usize) -> Result<std::path::PathBuf> {
        Ok(String::from_utf8_lossy(&self.text(index)?).replace('\\', "/").into())
    }

    /// As a directive takes it, where nothing can be escaped.
    fn quoted(&self, index: usize) -> Result<String> {
        let text = String::from_utf8_lossy(&self.text(index)?).into_owned();
        let quotes = [('"', '"'), ('\'', '\''), ('<', '>')].into_iter().find(|quotes| !text.contains(quotes.1));
        quotes
            .map(|(open, close)| format!("{open}{text}{close}"))
            .ok_or_else(|| mlua::Error::runtime("this text has every kind of quote"))
    }

    fn message(&self) -> Result<String> {
        let parts = [&self.first, &self.second].into_iter().filter(|part| !part.is_nil());
        Ok(parts.map(Value::to_string).collect::<Result<Vec<_>>>()?.join(": "))
    }

    #[inline]
    pub fn reply(&self, value: impl IntoLuaMulti) -> Result<MultiValue> {
        value.into_lua_multi(self.lua)
    }
}

/// Lets the script go on after an error in a statement, and unwinds it if the pass is over.
#[inline]
fn go_on(assembler: &mut Assembler, outcome: Outcome) -> Result<MultiValue> {
    if let Err(stop @ (Stop::Pass | Stop::Build)) = outcome {
        assembler.lua.stop = Some(stop);
        return Err(mlua::Error::runtime("assembling has stopped"));
    }
    Ok(MultiValue::new())
}

fn parse(assembler: &mut Assembler, call: &Call, in_column_0: bool) -> Result<MultiValue> {
    let outcome = if call.first.is_nil() { Ok(()) } else { assembler.assemble_from_lua(&call.text(0)?, in_column_0) };
    go_on(assembler, outcome)
}

fn emit(assembler: &mut Assembler, bytes: &[u8]) -> Result<MultiValue> {
    let outcome = assembler.emit_data(bytes);
    go_on(assembler, outcome)
}

/// Runs a directive, with no substitution, and tells the script whether it worked.
fn directive(assembler: &mut Assembler, call: &Call, text: String) -> Result<MultiValue> {
    let node = assembler.parser.generated_statement(format!("@{text}").as_bytes(), false);
    let outer = assembler.pass.stack.replace_node(node);
    let outcome = assembler.execute(node);
    assembler.pass.stack.replace_node(outer);
    go_on(assembler, outcome).and(call.reply(outcome.is_ok()))
}

fn say(assembler: &mut Assembler, diagnostic: Diagnostic) -> Result<MultiValue> {
    assembler.report_root_cause(Default::default(), diagnostic);
    Ok(MultiValue::new())
}

fn exit(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    let status = if let Value::Boolean(is_fine) = call.first {
        i32::from(!is_fine)
    } else {
        call.optional_number(0)?.unwrap_or(1)
    };
    let stop = if status == 0 {
        Stop::Pass
    } else {
        assembler.fatal_error(Diagnostic::error(format!("Lua ended the build with status {status}")))
    };
    go_on(assembler, Err(stop))
}

fn get_define(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    let name = call.get::<Option<mlua::LuaString>>(0)?.map(|name| name.as_bytes().to_vec()).unwrap_or_default();
    let bindings = assembler.pass.stack.instance().bindings.filter(|_| call.get(1).unwrap_or(false));
    let text = match bindings
        .and_then(|bindings| bindings.get(&name))
        .map(Definition::Text)
        .or(assembler.pass.defines.get(&name))
    {
        Some(Definition::Text(text)) => text.to_vec(),
        Some(Definition::Live(name)) => assembler.live_text(name),
        Some(Definition::Array(_)) => Vec::new(),
        None => return call.reply(Value::Nil),
    };
    call.reply(call.lua.create_string(text)?)
}

fn insert_define(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    let keep = |index| Ok::<_, mlua::Error>(&*assembler.arenas.nodes.alloc_slice_copy(&call.text(index)?));
    let name = keep(0).unwrap_or_default().trim_ascii();
    let text = if call.second.is_nil() { &[] } else { keep(1)? };
    let is_valid =
        assembler.parser.is_label(name) && !b"@.".contains(&name[0]) && name.iter().copied().all(is_name_byte);
    let is_new = is_valid && assembler.pass.defines.set(name, Definition::Text(text));
    assembler.environment_changed();
    call.reply(is_new)
}

/// The first argument, if it can name a label.
fn label_name(assembler: &mut Assembler, call: &Call) -> Option<crate::syntax::Name> {
    let name =
        call.text(0).ok().filter(|name| assembler.parser.is_label(name) && name.iter().copied().all(is_name_byte))?;
    Some(assembler.parser.names.intern_copy(&name))
}

fn get_label(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    let name = label_name(assembler, call);
    call.reply(name.map_or(-1, |name| assembler.evaluate(&Expr::Label(Reference { name, at: 0 }))))
}

fn insert_label(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    let Some(written) = label_name(assembler, call) else { return call.reply(false) };
    assembler.pass.evaluation.set_taint(Taint::NONE);
    let meaning = assembler.meaning_of_value(Kind::Label, call.number(1)?, Movement::Fixed);
    let name = assembler.full_name(written);
    let is_free = !assembler.symbols.is_defined_in_this_pass(name);
    if is_free {
        assembler.define_label(&Label { name: written, kind: LabelKind::Plain, length: 0, is_bare: false }, meaning);
    }
    call.reply(is_free)
}

fn get_variable(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    call.reply(match &*call.text(1)? {
        b"current_address" => Some(assembler.pass.emitter.address()),
        b"pass" => Some(assembler.pass.number()),
        b"error_count" => Some(assembler.pass.report.error_count() as i32),
        b"warning_count" => Some(assembler.pass.report.warning_count() as i32),
        _ => None,
    })
}

fn set_variable(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    match &*call.text(1)? {
        b"current_address" => directive(assembler, call, format!("org {}", call.number(2)?)),
        name => Err(mlua::Error::runtime(format!("sj.{} cannot be set", name.escape_ascii()))),
    }
}
