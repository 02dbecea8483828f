//! The names of instructions.
//!
//! Invariant: each is a real instruction of some CPU. Aliases and fake instructions belong to the assembler.

macro_rules! mnemonics {
    ($($variant:ident $name:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Mnemonic { $($variant),* }

        impl Mnemonic {
            /// In the order of their `u8` values.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// In lower case.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }
        }
    };
}

mnemonics! {
    // Z80
    Adc "adc" Add "add" And "and" Bit "bit" Call "call" Ccf "ccf" Cp "cp" Cpd "cpd" Cpdr "cpdr" Cpi "cpi" Cpir "cpir"
    Cpl "cpl" Daa "daa" Dec "dec" Di "di" Djnz "djnz" Ei "ei" Ex "ex" Exx "exx" Halt "halt" Im "im" In "in" Inc "inc"
    Ind "ind" Indr "indr" Ini "ini" Inir "inir" Jp "jp" Jr "jr" Ld "ld" Ldd "ldd" Lddr "lddr" Ldi "ldi" Ldir "ldir"
    Neg "neg" Nop "nop" Or "or" Otdr "otdr" Otir "otir" Out "out" Outd "outd" Outi "outi" Pop "pop" Push "push"
    Res "res" Ret "ret" Reti "reti" Retn "retn" Rl "rl" Rla "rla" Rlc "rlc" Rlca "rlca" Rld "rld" Rr "rr" Rra "rra"
    Rrc "rrc" Rrca "rrca" Rrd "rrd" Rst "rst" Sbc "sbc" Scf "scf" Set "set" Sla "sla" Sll "sll" Sra "sra" Srl "srl"
    Sub "sub" Xor "xor"
    // Z80N
    Brlc "brlc" Bsla "bsla" Bsra "bsra" Bsrf "bsrf" Bsrl "bsrl" Lddrx "lddrx" Lddx "lddx" Ldirx "ldirx" Ldix "ldix"
    Ldpirx "ldpirx" Ldws "ldws" Mirror "mirror" Mul "mul" Nextreg "nextreg" Outinb "outinb" Pixelad "pixelad"
    Pixeldn "pixeldn" Setae "setae" Swapnib "swapnib" Test "test"
    // R800
    Mulub "mulub" Muluw "muluw"
}

impl std::fmt::Display for Mnemonic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}
