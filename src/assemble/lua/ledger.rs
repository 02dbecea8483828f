//! Counts Lua's files against its memory limit. They are kept outside Lua's heap, which does not know their size.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use mlua::{Lua, Result};

use crate::assemble::emit::outputs::Contents;
use crate::assemble::limits;

/// What even an empty file costs.
const OVERHEAD: usize = 256;

#[derive(Default)]
struct Ledger {
    files: Vec<Weak<RefCell<Vec<u8>>>>,
    /// Files that have been closed since the last count are still in this.
    bytes: usize,
}

pub fn install(lua: &Lua) {
    lua.set_app_data(Ledger::default());
}

pub fn new_file(lua: &Lua, bytes: Vec<u8>) -> Result<Contents> {
    charge(lua, bytes.len() + OVERHEAD)?;
    let contents = Rc::new(RefCell::new(bytes));
    ledger(lua).files.push(Rc::downgrade(&contents));
    Ok(contents)
}

/// For bytes that are about to be added to a file.
pub fn charge(lua: &Lua, bytes: usize) -> Result<()> {
    let fits = || ledger(lua).bytes + bytes + lua.used_memory() <= limits::LUA_MEMORY;
    if !fits() {
        // A file that the script has dropped is closed only when it is collected.
        lua.gc_collect()?;
        let mut ledger = ledger(lua);
        ledger.files.retain(|file| file.strong_count() > 0);
        ledger.bytes = ledger.files.iter().filter_map(Weak::upgrade).map(|file| file.borrow().len() + OVERHEAD).sum();
    }
    if !fits() {
        return Err(mlua::Error::MemoryError("its files are too large".into()));
    }
    ledger(lua).bytes += bytes;
    Ok(())
}

fn ledger(lua: &Lua) -> mlua::AppDataRefMut<'_, Ledger> {
    lua.app_data_mut().expect("it is installed with the state")
}
