//! LUA blocks and INCLUDELUA.
//!
//! Invariant: a script reaches files and programs only through the assembler, so its writes are staged like any
//! other output and it starts nothing unless the host allows that. One state serves all passes.

mod bindings;
mod clock;
mod file;
mod ledger;
mod pattern;
mod system;

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;
use mlua::{Function, Lua, Value, Variadic};

use crate::assemble::directives::arguments::Arguments;
use crate::assemble::emit::outputs::Contents;
use crate::assemble::engine::interpreter::{Block, Current, FrameKind};
use crate::assemble::{Assembler, Outcome, Stop, limits};
use crate::source::{Diagnostic, FileId, Span, WarningId};
use crate::syntax::{BlockWord, Statement};

/// Only a running block can borrow the assembler. So each function in `sj` forwards its call to that block's `host`.
const DISPATCHER: &str = "local host
    return function(new) local old = host; host = new; return old end,
        function(index) return function(...) return host(index, ...) end end";

#[derive(Default)]
pub struct Scripts {
    /// Made on first use: most sources have no Lua.
    engine: Option<Rc<Engine>>,
    /// By file and offset.
    compiled: HashMap<(FileId, u32), Function>,
    /// How many blocks are running.
    depth: u32,
    /// Set by a binding that must end more than the script.
    stop: Option<Stop>,
    default_files: file::Defaults,
    standard_output: Contents,
    standard_error: Contents,
}

impl Scripts {
    /// What the scripts have written, in all passes, to the standard output and to the standard error.
    pub fn take_printed(&self) -> (Vec<u8>, Vec<u8>) {
        (self.standard_output.take(), self.standard_error.take())
    }
}

struct Engine {
    lua: Lua,
    set_host: Function,
    clock: Rc<clock::Clock>,
}

impl<'a> Assembler<'a> {
    pub fn lua_block(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let block = self.pass.stack.instance().block;
        let next = self.pass.stack.remaining().start;
        let statements = block.statements.get(next..self.pass.stack.remaining().end.min(next + 2));
        let Some([script @ Statement { word: BlockWord::LuaScript, .. }, closer]) = statements else {
            return Err(self.error("this LUA has no ENDLUA"));
        };
        let pass = arguments
            .choice(&[("pass1", Some(1)), ("pass2", Some(2)), ("pass3", Some(3)), ("allpass", None)])
            .unwrap_or(Some(3));
        self.trace_passed(next..next + 1, true);
        self.trace_passed(next + 1..next + 2, false);
        self.pass.stack.go_to(next + 2);
        if !arguments.is_empty() {
            return Err(self.expected(arguments, "PASS1, PASS2, PASS3 or ALLPASS"));
        }
        self.pass.observe();
        if pass.is_some_and(|pass| pass != self.pass.number()) {
            return Ok(());
        }
        let opening = self.pass.stack.current();
        let emitted = self.pass.emitter.stream().bytes.len();
        let origin = block.origin.unwrap_or(Span { file: block.file, start: closer.start, end: closer.end });
        let is_early = pass.is_some_and(|pass| pass < 3);
        let run = |assembler: &mut Self| {
            assembler.run_script(block.file, script.start, script.code(block.text), origin, is_early)
        };
        let outcome = if pass == Some(3) { self.without_using_labels(run) } else { run(self) };
        self.pass.stack.set_current(Current { statement: closer, ..self.pass.stack.current() });
        let is_excused = self.comment_has("luamc-ok");
        self.pass.stack.set_current(opening);
        if pass.is_some() && self.pass.emitter.stream().bytes.len() > emitted && !is_excused {
            self.warn(
                WarningId::LuaBytes,
                "this block emits bytes in one pass only, which moves the labels after it; use LUA ALLPASS",
            );
        }
        outcome
    }

    pub fn include_lua(&mut self, arguments: &mut Arguments<'a>) -> Outcome {
        let name = self.file_name(arguments)?;
        self.finish_forgivingly(arguments)?;
        self.pass.observe();
        let (path, bytes) = self.read_input(&name)?;
        if self.pass.count() > 1 {
            return Ok(());
        }
        let file = crate::source::SourceFile::decode(path, bytes.to_vec())
            .map_err(|cause| self.fatal_error(Diagnostic::error(cause)))?;
        let file = self.arenas.sources.alloc(file.into());
        let id = self.sources.add_shared(file.clone());
        self.run_script(id, 0, file.text(), self.statement_span(), true)
    }

    /// `is_early` if the last pass will not run it, so that its messages must be kept.
    fn run_script(&mut self, file: FileId, offset: u32, text: &[u8], origin: Span, is_early: bool) -> Outcome {
        if self.lua.depth >= limits::LUA_NESTING {
            return Err(self.fatal_error(Diagnostic::error(format!(
                "Lua blocks start one another more than {} deep",
                limits::LUA_NESTING
            ))));
        }
        let engine =
            self.engine().map_err(|error| self.fatal_error(Diagnostic::error(format!("cannot start Lua: {error}"))))?;
        if self.lua.depth == 0 {
            engine.clock.start(self.options.lua_time_limit);
        }
        let outer = self.pass.stack.current();
        let block = self.arenas.nodes.alloc(Block::empty(Some(origin)));
        let statement = self.arenas.nodes.alloc(Statement::whole(0..0));
        self.pass.stack.set_current(Current {
            block,
            statement,
            node: self.parser.statement(b"", false),
            slot: self.arenas.nodes.alloc(Default::default()),
        });
        let kept_early = self.pass.report.keep_early_messages(true);
        self.pass.report.keep_early_messages(kept_early || is_early);
        self.lua.depth += 1;
        let result =
            self.compiled(&engine.lua, file, offset, text).and_then(|script| self.call_script(&engine, &script));
        self.lua.depth -= 1;
        let outcome = match (self.lua.stop, result) {
            (Some(stop), _) => Err(stop),
            (None, Ok(())) if engine.clock.has_expired() => Err(self.script_failed(&mlua::Error::runtime(""), true)),
            (None, Ok(())) => Ok(()),
            (None, Err(error)) => Err(self.script_failed(&error, engine.clock.has_expired())),
        };
        self.lua.stop = self.lua.stop.filter(|_| self.lua.depth > 0);
        self.pass.stack.set_current(outer);
        self.pass.report.keep_early_messages(kept_early);
        outcome
    }

    fn compiled(&mut self, lua: &Lua, file: FileId, offset: u32, text: &[u8]) -> mlua::Result<Function> {
        if let Some(script) =
            self.lua.compiled.get(&(file, offset)).filter(|_| self.pass.stack.instance().block.origin.is_none())
        {
            return Ok(script.clone());
        }
        // Blank lines in front make Lua's line numbers the file's.
        let source = self.sources.file(file);
        let padded = [&vec![b'\n'; source.line_at(offset) as usize - 1], text].concat();
        let script =
            lua.load(padded).set_name(format!("={}", file.0)).set_mode(mlua::chunk::ChunkMode::Text).into_function()?;
        Ok(self.lua.compiled.entry((file, offset)).insert_entry(script).get().clone())
    }

    fn call_script(&mut self, engine: &Engine, script: &Function) -> mlua::Result<()> {
        let assembler = RefCell::new(self);
        engine.lua.scope(|scope| {
            let host = scope.create_function(
                |lua, (index, first, second, rest): (usize, Value, Value, Variadic<Value>)| {
                    // A finaliser can call in while a binding is running.
                    let mut assembler = assembler.try_borrow_mut().map_err(mlua::Error::external)?;
                    bindings::call(index, &mut assembler, &bindings::Call { lua, first, second, rest })
                },
            )?;
            let outer: Value = engine.set_host.call(host)?;
            let result = script.call::<()>(());
            engine.set_host.call::<()>(outer).and(result)
        })
    }

    fn engine(&mut self) -> mlua::Result<Rc<Engine>> {
        if let Some(engine) = &self.lua.engine {
            return Ok(engine.clone());
        }
        let lua = system::new_state(self.host.allows_shell())?;
        lua.set_memory_limit(limits::LUA_MEMORY)?;
        let (set_host, bind): (Function, Function) = lua.load(DISPATCHER).set_name("=takt80").call(())?;
        ledger::install(&lua);
        bindings::install(&lua, &bind)?;
        self.lua.default_files = file::install(&lua, &self.lua.standard_output, &self.lua.standard_error)?;
        let clock = clock::Clock::install(&lua)?;
        Ok(self.lua.engine.insert(Rc::new(Engine { lua, set_host, clock })).clone())
    }

    fn script_failed(&mut self, error: &mlua::Error, is_out_of_time: bool) -> Stop {
        let mut cause = error;
        let mut traceback = "";
        while let mlua::Error::CallbackError { cause: inner, traceback: trace } = cause {
            cause = inner;
            traceback = trace;
        }
        let full = match cause {
            mlua::Error::SyntaxError { message, .. } | mlua::Error::RuntimeError(message) => message.clone(),
            mlua::Error::MemoryError(_) => format!("it needs more than {} MiB", limits::LUA_MEMORY >> 20),
            other => other.to_string(),
        };
        let (message, own_traceback) = full.split_once("\nstack traceback:").unwrap_or((&full, ""));
        // The script has never seen the chunks that wrap Lua's library.
        let unwrapped = message.strip_prefix("takt80:").and_then(|rest| rest.split_once(": "));
        let message = unwrapped.map_or(message, |(_, message)| message);
        let located = |line: &'_ str| {
            let (file, rest) = line.trim_start().split_once(':')?;
            let (line, rest) = rest.split_once(':')?;
            Some((self.line_span(file, line.parse().ok()?)?, rest.trim().to_owned()))
        };
        let in_trace = || own_traceback.lines().chain(traceback.lines()).find_map(located).map(|found| found.0);
        let (span, message) =
            located(message).map_or_else(|| (in_trace(), message.to_owned()), |(span, rest)| (Some(span), rest));
        let help = message
            .ends_with("near '<\\194>'")
            .then(|| "that byte begins a no-break space, or a sign such as `°`".into());
        let error = Diagnostic { span, help, ..Diagnostic::error(format!("Lua: {message}")) };
        if is_out_of_time {
            let message = format!("Lua has run for more than {} seconds", self.options.lua_time_limit.as_secs());
            return self.fatal_error(Diagnostic { message, ..error.with_help("`--lua-seconds N` raises the limit") });
        }
        if matches!(cause, mlua::Error::MemoryError(_)) {
            self.fatal_error(error)
        } else {
            self.report_root_cause(Default::default(), error)
        }
    }

    /// A line of the file that a chunk is named after.
    fn line_span(&self, chunk: &str, line: u32) -> Option<Span> {
        let (file, source) = self.sources.iter().nth(chunk.trim_start_matches('=').parse().ok()?)?;
        let start = source.line_start(line)?;
        let text = source.line(line);
        Some(Span {
            file,
            start: start + (text.len() - text.trim_ascii_start().len()) as u32,
            end: start + text.len() as u32,
        })
    }

    /// The script's line, while it or text that it made is the running statement.
    #[inline]
    pub fn lua_span(&self) -> Option<Span> {
        if self.lua.depth == 0 || self.pass.stack.current().block.origin.is_none() || !self.is_reporting() {
            return None;
        }
        let lua = &self.lua.engine.as_ref()?.lua;
        let place = |level| {
            lua.inspect_stack(level, |debug| self.line_span(&debug.source().source?, debug.current_line()? as u32))
        };
        (1..).map_while(place).flatten().next()
    }

    /// `_pc` and `_pl`.
    fn assemble_from_lua(&mut self, text: &[u8], in_column_0: bool) -> Outcome {
        let current = self.pass.stack.current();
        let depth = self.pass.stack.depth();
        let outcome = if text.iter().any(|byte| b":;/\n\r".contains(byte)) {
            let indented =
                self.arenas.nodes.alloc_slice_copy(&[if in_column_0 { b"" } else { &b" "[..] }, text].concat());
            let block = self.split_block(current.block.file, indented, current.block.origin);
            let instance =
                self.new_instance(block, 0..block.statements.len(), self.pass.stack.instance().bindings, None);
            self.enter(instance, FrameKind::Lua)
        } else {
            self.count_statements(0).and_then(|()| self.assemble_one(text.trim_ascii_end(), in_column_0))
        };
        let outcome = outcome.and(self.run(depth));
        self.pass.stack.set_current(current);
        outcome
    }

    fn assemble_one(&mut self, text: &[u8], in_column_0: bool) -> Outcome {
        let parse = |assembler: &mut Self, changed: Option<&[u8]>| {
            assembler.parser.generated_statement(changed.unwrap_or(text), in_column_0)
        };
        let (node, _) = self.substitute(text, parse)?;
        self.pass.stack.replace_node(node);
        if in_column_0 {
            let statement = &const { Statement { in_column_0: true, ..Statement::whole(0..0) } };
            self.pass.stack.set_current(Current { statement, ..self.pass.stack.current() });
        }
        if self.pass.trace.is_on() {
            self.trace_statement();
        }
        self.execute(node)
    }

    /// Uses Lua's `os.date`, because the standard library knows no time zones.
    pub fn format_local_time(&mut self, format: &str, seconds: u64) -> Vec<u8> {
        let date = Lua::new_with(mlua::StdLib::OS, Default::default())
            .and_then(|lua| lua.load("return os.date(...)").call::<String>((format, seconds)));
        date.unwrap_or_default().into_bytes()
    }
}
