; What rasm 1.8 takes, and 3.2.7 refuses.
size:   equ 3
        nop
        write "ignored.bin"
        read "part.inc"                                 ;= 07
        macro clear pair
        ld {pair}.low,0
        ld {pair}.high,0
        mend
        clear de                                        ;= 1E 00 16 00
        adc a,(size)                                    ;= CE 03
        ld a,(ix+200)                                   ;= DD 7E C8
        repeat 2 : db repeat_counter : rend             ;= 01 02
label   dw label
label   equ 1
        dw label                                        ;= 0C 00 01 00
        ld hl,(ix)                                      ;= 2A 00 00
        incl48 'sixteen.dat'                            ;= 30 F0 00 31 32 33 34 35 36 37 38 39 61 62 63 64 65 0A FF
        incl49 'sixteen.dat',0,8                        ;= 30 70 00 31 32 33 34 35 36 37 FF
        lz48 : db 'abcde' : lzclose                     ;= 61 40 62 63 64 65 FF
