//! Lua's files, kept in memory and staged with the build's other outputs.

use std::cell::RefCell;

use mlua::{
    AnyUserData, IntoLuaMulti, Lua, MultiValue, ObjectLike, Result, Table, UserData, UserDataMethods, Value, Variadic,
};

use super::bindings::Call;
use super::ledger;
use crate::assemble::emit::outputs::Contents;
use crate::assemble::{Assembler, limits};

/// What `io.read` and `io.write` use.
pub type Defaults = [Option<AnyUserData>; 2];

pub struct File {
    /// `None` once closed.
    contents: Option<Contents>,
    position: usize,
    reads: bool,
    writes: bool,
    appends: bool,
}

pub fn install(lua: &Lua, standard_output: &Contents, standard_error: &Contents) -> Result<Defaults> {
    let stream =
        |contents: &Contents| lua.create_userdata(File { appends: true, reads: false, ..File::over(contents.clone()) });
    let io: Table = lua.globals().get("io")?;
    let input = lua.create_userdata(File::over(Contents::default()))?;
    let output = stream(standard_output)?;
    io.set("stdin", &input)?;
    io.set("stdout", &output)?;
    io.set("stderr", stream(standard_error)?)?;
    io.set("tmpfile", lua.create_function(|lua, ()| Ok(File::over(ledger::new_file(lua, Vec::new())?)))?)?;
    let kind = |_: &Lua, value: Value| {
        let file = value.as_userdata().and_then(|file| file.borrow::<File>().ok());
        Ok(file.map(|file| if file.contents.is_some() { "file" } else { "closed file" }))
    };
    io.set("type", lua.create_function(kind)?)?;
    let console = RefCell::new(File { appends: true, ..File::over(standard_output.clone()) });
    let print = move |lua: &Lua, values: Variadic<Value>| {
        let to_text: mlua::Function = lua.globals().get("tostring")?;
        let texts = values.iter().map(|value| Ok(to_text.call::<mlua::LuaString>(value)?.as_bytes().to_vec()));
        let line = texts.collect::<Result<Vec<_>>>()?.join(&b'\t');
        console.borrow_mut().write(lua, &[&line[..], b"\n"].concat())
    };
    lua.globals().set("print", lua.create_function(print)?)?;
    Ok([Some(input), Some(output)])
}

pub fn open(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    match open_as(assembler, call, &call.get::<Option<String>>(1)?.unwrap_or("r".into()))? {
        Ok(file) => call.reply(file),
        Err(message) => call.reply((Value::Nil, message, 2)),
    }
}

/// The outer error is a wrong call, and the inner one a file that cannot be opened.
fn open_as(assembler: &mut Assembler, call: &Call, mode: &str) -> Result<std::result::Result<File, String>> {
    let path = call.path(0)?;
    let updates = mode.contains('+');
    let Some(kind @ (b'r' | b'w' | b'a')) = mode.bytes().next() else {
        return Err(mlua::Error::runtime(format!("`{mode}` is not a mode of io.open")));
    };
    let bytes = match if kind == b'w' { Ok(None) } else { assembler.read_path_in_any_case(&path) } {
        Ok(None) if kind == b'r' => return Ok(Err(format!("{}: No such file or directory", path.display()))),
        Ok(bytes) => bytes.unwrap_or_default().to_vec(),
        Err(error) => return Ok(Err(format!("{}: {error}", path.display()))),
    };
    let contents = ledger::new_file(call.lua, bytes)?;
    let file = File {
        reads: kind == b'r' || updates,
        writes: kind != b'r' || updates,
        appends: kind == b'a',
        ..File::over(contents.clone())
    };
    if file.writes {
        assembler.outputs.set_by_lua(&path, Some(contents));
    }
    Ok(Ok(file))
}

pub fn lines(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    if call.first.is_nil() {
        return on_default(assembler, call, false, "lines");
    }
    let file = open_as(assembler, call, "r")?.map_err(mlua::Error::runtime)?;
    call.lua.create_userdata(file)?.call_method("lines", call.from(1))
}

pub fn set_default(assembler: &mut Assembler, call: &Call, is_output: bool) -> Result<MultiValue> {
    let file = match &call.first {
        Value::Nil => return call.reply(assembler.lua.default_files[usize::from(is_output)].clone()),
        Value::UserData(file) => file.clone(),
        _ => call.lua.create_userdata(
            open_as(assembler, call, if is_output { "w" } else { "r" })?.map_err(mlua::Error::runtime)?,
        )?,
    };
    call.reply(assembler.lua.default_files[usize::from(is_output)].insert(file).clone())
}

pub fn on_default(assembler: &mut Assembler, call: &Call, is_output: bool, method: &str) -> Result<MultiValue> {
    let file = assembler.lua.default_files[usize::from(is_output)].as_ref().expect("they are installed with the state");
    file.call_method(method, call.from(0))
}

impl File {
    pub fn over(contents: Contents) -> Self {
        Self { contents: Some(contents), position: 0, reads: true, writes: true, appends: false }
    }

    fn contents(&self) -> Result<&Contents> {
        self.contents.as_ref().ok_or_else(|| mlua::Error::runtime("attempt to use a closed file"))
    }

    fn write(&mut self, lua: &Lua, bytes: &[u8]) -> Result<()> {
        let shared = self.contents()?.clone();
        let old_length = shared.borrow().len();
        let start = if self.appends { old_length } else { self.position };
        self.position = start + bytes.len();
        if !self.writes || self.position > limits::OUTPUT {
            let cause = if self.writes {
                format!("would pass {} MiB", limits::OUTPUT >> 20)
            } else {
                "is not open for writing".into()
            };
            return Err(mlua::Error::runtime(format!("the file {cause}")));
        }
        ledger::charge(lua, self.position.saturating_sub(old_length))?;
        let mut contents = shared.borrow_mut();
        let length = contents.len().max(self.position);
        contents.resize(length, 0);
        contents[start..self.position].copy_from_slice(bytes);
        Ok(())
    }

    /// One value for each format, up to the first that finds nothing.
    fn read(&mut self, lua: &Lua, formats: &[Value]) -> Result<MultiValue> {
        let mut values = MultiValue::new();
        for format in if formats.is_empty() { &[Value::Nil] } else { formats } {
            values.push_back(self.read_one(lua, format)?);
            if values.back().is_some_and(Value::is_nil) {
                break;
            }
        }
        Ok(values)
    }

    fn read_one(&mut self, lua: &Lua, format: &Value) -> Result<Value> {
        let shared = self.contents()?.clone();
        let contents = shared.borrow();
        let rest = contents.get(self.position..).filter(|_| self.reads).unwrap_or_default();
        let line = memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        let letter =
            format.as_string().and_then(|format| format.as_bytes().iter().copied().find(|&letter| letter != b'*'));
        // How much is taken, and how much of that is returned.
        let (taken, kept) = match (format, letter) {
            (_, Some(b'a')) => (rest.len(), rest.len()),
            _ if rest.is_empty() => return Ok(Value::Nil),
            (Value::Nil, _) | (_, Some(b'l')) => (line + 1, line),
            (_, Some(b'L')) => (line + 1, line + 1),
            (_, Some(b'n')) => {
                let blanks = rest.len() - rest.trim_ascii_start().len();
                let length = rest[blanks..]
                    .iter()
                    .take_while(|byte| byte.is_ascii_hexdigit() || b"+-.xXpP".contains(byte))
                    .count();
                self.position += blanks + length;
                return lua
                    .globals()
                    .get::<mlua::Function>("tonumber")?
                    .call(lua.create_string(&rest[blanks..blanks + length])?);
            }
            (&Value::Integer(count @ 0..), _) => (count as usize, count as usize),
            (&Value::Number(count), _) => (count as usize, count as usize),
            _ => return Err(mlua::Error::runtime("a format of read is a count, or one of n, l, L and a")),
        };
        self.position += taken.min(rest.len());
        lua.create_string(&rest[..kept.min(rest.len())]).map(Value::String)
    }
}

impl UserData for File {
    fn add_methods<M: UserDataMethods<Self>>(methods: &mut M) {
        methods.add_method_mut("read", |lua, file, formats: Variadic<Value>| file.read(lua, &formats));
        methods.add_function("write", |lua, (file, texts): (AnyUserData, Variadic<mlua::LuaString>)| {
            texts.iter().try_for_each(|text| file.borrow_mut::<Self>()?.write(lua, &text.as_bytes()))?;
            Ok(file)
        });
        methods.add_function("lines", |lua, (file, formats): (AnyUserData, Variadic<Value>)| {
            lua.create_function(move |lua, ()| file.borrow_mut::<Self>()?.read(lua, &formats))
        });
        methods.add_method_mut("seek", |lua, file, (whence, offset): (Option<String>, Option<isize>)| {
            let base = match whence.as_deref() {
                Some("set") => 0,
                Some("end") => file.contents()?.borrow().len(),
                _ => file.position,
            };
            let Some(position) =
                base.checked_add_signed(offset.unwrap_or(0)).filter(|&position| position <= isize::MAX as usize)
            else {
                return (Value::Nil, "Invalid argument", 22).into_lua_multi(lua);
            };
            file.position = position;
            position.into_lua_multi(lua)
        });
        methods.add_function("flush", |_, file: AnyUserData| Ok(file));
        methods.add_method("setvbuf", |_, _, _: MultiValue| Ok(true));
        methods.add_method_mut("close", |_, file, ()| Ok(file.contents.take().is_some()));
        methods.add_meta_method_mut("__close", |_, file, _: MultiValue| Ok(file.contents.take().is_some()));
    }
}
