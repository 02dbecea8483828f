        macro copy from, to
        ld a,(from) : ld (to),a
        endm
        copy 1, hl              ;= 3A 01 00 77
wait    macro count
        ld b,count
.again  djnz .again
        endm
        wait 2                  ;= 06 02 10 FE
        wait 3                  ;= 06 03 10 FE
        macro bytes list
        db list
        endm
        bytes <1, 2>            ;= 01 02
        macro named suffix
row_suffix: db 7
        endm
        org $100
        named one               ;= 07
        db row_one + 1          ;= 01
        macro down n
        if n > 0
        db n
        down n-1
        endif
        endm
        down 3                  ;= 03 02 01
