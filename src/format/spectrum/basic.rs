//! Tokenised Sinclair BASIC: its tokens, and the program that carries a generated loader.

use super::system::PROG;
use crate::isa::{Code, z80};
use crate::program::Address;

pub const PI: u8 = 0xA7;
pub const SCREEN: u8 = 0xAA;
pub const AT: u8 = 0xAC;
pub const TAB: u8 = 0xAD;
pub const CODE: u8 = 0xAF;
pub const VAL: u8 = 0xB0;
pub const INT: u8 = 0xBA;
pub const SGN: u8 = 0xBC;
pub const PEEK: u8 = 0xBE;
pub const USR: u8 = 0xC0;
pub const NOT: u8 = 0xC3;
pub const BIN: u8 = 0xC4;
pub const INK: u8 = 0xD9;
pub const PAPER: u8 = 0xDA;
pub const FLASH: u8 = 0xDB;
pub const BRIGHT: u8 = 0xDC;
pub const OVER: u8 = 0xDE;
pub const OUT: u8 = 0xDF;
pub const STOP: u8 = 0xE2;
pub const BORDER: u8 = 0xE7;
pub const REM: u8 = 0xEA;
pub const GO_TO: u8 = 0xEC;
pub const LOAD: u8 = 0xEF;
pub const LET: u8 = 0xF1;
pub const PAUSE: u8 = 0xF2;
pub const POKE: u8 = 0xF4;
pub const PRINT: u8 = 0xF5;
pub const SAVE: u8 = 0xF8;
pub const RANDOMIZE: u8 = 0xF9;
pub const CLS: u8 = 0xFB;
pub const CLEAR: u8 = 0xFD;
pub const END_OF_LINE: u8 = 0x0D;

/// Follows a number's digits, and is followed by its five-byte value, which is all that BASIC looks at.
pub const NUMBER: u8 = 0x0E;

pub const START_LINE: u16 = 2;

/// A program that copies `loader` from a REM to `home` and jumps there with interrupts off.
///
/// It finds the REM through PROG, since TR-DOS and other interfaces move BASIC up.
pub fn carrying(loader: &Code, home: usize) -> Vec<u8> {
    let loader = loader.encode(Address(home as u16)).expect("the loader's labels are in reach");
    // USR leaves the address that it called in BC.
    let mut machine_code = z80! {
        di; ld hl,body; add hl,bc; ld de,{home}; ld bc,{loader.len()}; ldir; jp {home};
        body:
    };
    machine_code.data(loader);
    let machine_code = machine_code.encode(Address(0)).expect("the label is in reach");
    // The line's number and length and the REM itself take five bytes.
    let call =
        [&[CLS, b':', RANDOMIZE, USR, b'(', PEEK][..], &number(PROG), b"+", &number(256), &[b'*', PEEK]].concat();
    let call = [&call[..], &number(PROG + 1), b"+", &number(5), b")"].concat();
    [line(1, &[&[REM], &machine_code[..]].concat()), line(START_LINE, &call)].concat()
}

fn line(number: u16, text: &[u8]) -> Vec<u8> {
    [&number.to_be_bytes(), &(text.len() as u16 + 1).to_le_bytes(), text, &[END_OF_LINE]].concat()
}

fn number(value: u16) -> Vec<u8> {
    [value.to_string().as_bytes(), &[NUMBER, 0, 0], &value.to_le_bytes(), &[0]].concat()
}

/// The keyword that a token stands for, or else the character.
pub fn spelt(token: u8) -> String {
    const KEYWORDS: &str = "RND,INKEY$,PI,FN,POINT,SCREEN$,ATTR,AT,TAB,VAL$,CODE,VAL,LEN,SIN,COS,TAN,ASN,ACS,ATN,LN,EXP,\
        INT,SQR,SGN,ABS,PEEK,IN,USR,STR$,CHR$,NOT,BIN,OR,AND,<=,>=,<>,LINE,THEN,TO,STEP,DEF FN,CAT,FORMAT,MOVE,ERASE,\
        OPEN #,CLOSE #,MERGE,VERIFY,BEEP,CIRCLE,INK,PAPER,FLASH,BRIGHT,INVERSE,OVER,OUT,LPRINT,LLIST,STOP,READ,DATA,\
        RESTORE,NEW,BORDER,CONTINUE,DIM,REM,FOR,GO TO,GO SUB,INPUT,LOAD,LIST,LET,PAUSE,NEXT,POKE,PRINT,PLOT,RUN,SAVE,\
        RANDOMIZE,IF,CLS,DRAW,CLEAR,RETURN,COPY";
    let keyword = token.checked_sub(0xA5).and_then(|index| KEYWORDS.split(',').nth(index.into()));
    keyword.map_or_else(|| token.escape_ascii().to_string(), String::from)
}
