        dup 2, row
        dup 2, column
        db row*16 + column
        edup
        edup                    ;= 00 01 10 11
        dup 3 : inc a : edup    ;= 3C 3C 3C
        .2 rlca                 ;= 07 07
        rept 0
        this is never read
        endr
bits = 1
        while bits < 10
        db bits
bits = bits * 2
        endw                    ;= 01 02 04 08
        if 0
        db 1
        elseif 1
        db 2                    ;= 02
        else
        db 3
        endif
        ifn 0 : db 4 : endif    ;= 04
        dw wanted & 0           ;= 00 00
        ifused wanted
wanted  db 5                    ;= 05
        endif
        ifused spare
spare   db 6
        endif
