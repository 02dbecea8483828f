//! Where bytes go: the stream, the devices and the staged files.

pub mod code;
pub mod data;
pub mod devices;
pub mod emitter;
pub mod faults;
pub mod outputs;
pub mod pages;
pub mod relocation;
pub mod stream;
