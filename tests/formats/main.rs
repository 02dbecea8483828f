//! Image formats, from programs built in memory. The ignored tests load the images in outside tools.

mod cpc;
mod damage;
mod directives;
mod next;
mod ondra;
mod pictures;
mod portable;
mod sample;
mod spectrum;
mod tools;
