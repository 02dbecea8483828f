//! What surrounds building and checking: the editor server, the disassembler, watching and help.

mod disasm;
mod editor;
mod help;
#[path = "../assembler/project.rs"]
mod project;
mod replay;
mod watch;
