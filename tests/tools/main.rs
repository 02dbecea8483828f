//! What surrounds building and checking: the editor server, the disassembler, watching and help.

mod disasm;
mod editor;
mod help;
mod messages;
#[cfg(unix)]
mod outputs;
mod play;
#[path = "../assembler/project.rs"]
mod project;
mod replay;
mod watch;
