//! The parts of Lua's library that reach outside the build.

use mlua::{Function, Lua, MultiValue, Result, Table, Value};

use super::bindings::Call;
use super::ledger;
use crate::assemble::Assembler;
use crate::assemble::directives::messages::needs_shell;

const POPEN: &str = "popen";

/// Without `allows_shell`, nothing in the state can run native code.
#[allow(unsafe_code, reason = "only `unsafe_new` gives Lua native modules, which `--allow-shell` permits")]
pub fn new_state(allows_shell: bool) -> Result<Lua> {
    // SAFETY: the user has asked that the source may run whatever it likes, native modules included.
    let lua = if allows_shell { unsafe { Lua::unsafe_new() } } else { Lua::new() };
    let globals = lua.globals();
    lua.set_named_registry_value(POPEN, globals.get::<Table>("io")?.get::<Function>("popen")?)?;
    if allows_shell {
        return Ok(lua);
    }
    let package: Table = globals.get("package")?;
    package.set(
        "loadlib",
        lua.create_function(|_, _: MultiValue| Err::<(), _>(refusal("package.loadlib loads native code")))?,
    )?;
    let searcher = lua.create_function(|_, _: MultiValue| Ok("no native module, as those need `--allow-shell`"))?;
    package.get::<Table>("searchers")?.set(3, searcher)?;
    // Lua does not check compiled chunks, so a crafted one could do anything. Its own search would go to the disk.
    let text_only = "local load = load
        local function search(name, path, separator, replacement)
            if separator ~= '' then
                name = name:gsub((separator or '.'):gsub('%p', '%%%0'), function() return replacement or '/' end)
            end
            local tried = {}
            for file in path:gsub('%?', function() return name end):gmatch('[^;]+') do
                local found = io.open(file)
                if found then found:close() return file end
                tried[#tried + 1] = ([[no file '%s']]):format(file)
            end
            return nil, table.concat(tried, '\\n\\t')
        end
        package.searchpath = search
        function _G.load(chunk, name, _, ...) return load(chunk, name, 't', ...) end
        package.searchers[2] = function(name)
            local path, tried = search(name, package.path)
            if not path then return tried end
            return assert(loadfile(path)), path
        end";
    lua.load(text_only).set_name("=takt80").exec()?;
    Ok(lua)
}

pub fn execute(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    let Some(command) = call.get::<Option<String>>(0)? else { return call.reply(assembler.host.allows_shell()) };
    if !assembler.host.allows_shell() {
        assembler.skip_command("os.execute", &command);
        return call.reply((true, "exit", 0));
    }
    let status = assembler.run_command(&command).map_err(mlua::Error::runtime)?;
    call.reply(((status == 0).then_some(true), "exit", status))
}

pub fn popen(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    if !assembler.host.allows_shell() {
        // It is reported at once, as a script that catches it would otherwise go on without the command's output.
        let what = "io.popen starts another program";
        assembler.lua.stop = Some(assembler.fatal_error(needs_shell(what)));
        return Err(refusal(what));
    }
    assembler.reveal_outputs().map_err(mlua::Error::runtime)?;
    call.lua.named_registry_value::<Function>(POPEN)?.call(call.from(0))
}

fn refusal(what: &str) -> mlua::Error {
    mlua::Error::runtime(needs_shell(what).message)
}

/// An empty file that is no output: only a program that the build starts finds it on the disc, and only meanwhile.
pub fn temporary_name(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    let path = assembler.outputs.new_temporary(assembler.host.allows_shell()).map_err(mlua::Error::runtime)?;
    assembler.outputs.set_by_lua(&path, Some(ledger::new_file(call.lua, Vec::new())?));
    call.reply(&*path.to_string_lossy())
}

pub fn remove(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    move_file(assembler, call, None)
}

pub fn rename(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    move_file(assembler, call, Some(call.path(1)?))
}

fn move_file(assembler: &mut Assembler, call: &Call, to: Option<std::path::PathBuf>) -> Result<MultiValue> {
    let from = call.path(0)?;
    let Ok(Some(bytes)) = assembler.read_path(&from) else {
        return call.reply((Value::Nil, format!("{}: No such file or directory", from.display()), 2));
    };
    assembler.outputs.set_by_lua(&from, None);
    if let Some(to) = to {
        assembler.outputs.set_by_lua(&to, Some(ledger::new_file(call.lua, bytes.to_vec())?));
    }
    call.reply(true)
}

pub fn load_file(assembler: &mut Assembler, call: &Call) -> Result<MultiValue> {
    let path = call.path(0)?;
    let Ok(Some(bytes)) = assembler.read_path_in_any_case(&path) else {
        return call.reply((Value::Nil, format!("cannot open {}", path.display())));
    };
    let file = crate::source::SourceFile::decode(path.clone(), bytes.to_vec()).map_err(mlua::Error::runtime)?;
    let chunk =
        call.lua.load(file.text()).set_name(format!("@{}", path.display())).set_mode(mlua::chunk::ChunkMode::Text);
    let chunk = match call.get::<Option<Table>>(2)? {
        Some(environment) => chunk.set_environment(environment),
        None => chunk,
    };
    match chunk.into_function() {
        Ok(function) => call.reply(function),
        Err(error) => call.reply((Value::Nil, error.to_string())),
    }
}
