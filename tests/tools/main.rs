//! What surrounds building and checking: the editor server, the disassembler, watching, help and the manual.

mod disasm;
mod editor;
mod help;
mod manual;
mod messages;
#[cfg(unix)]
mod outputs;
mod play;
#[path = "../assembler/project.rs"]
mod project;
mod replay;
mod watch;
mod workflow;
