        repeat 3,n,10,5 : db n : rend : db n            ;= 0A 0F 14 19
        repeat 0 : db 1 : rend
        startingindex 0
        repeat 2,n : db n : rend                        ;= 00 01
n = 1
        while n<9,round : db n,round : n*=3 : wend      ;= 01 00 03 01
        repeat : db n : n-=4 : until n<2                ;= 09 05
        if 1/4 : db 1 : elseif 3/4 : db 2 : else : db 3 : endif ;= 02
        ifnot 1 : db 1 : elseifnot 0 : db 2 : endif     ;= 02
        ifdef n : db 1 : endif : ifndef later : db 2 : endif ;= 01 02
        undef n : ifdef n : db 1 : endif
        ifnused later : dw later : endif                ;= 12 00
later   ifused later : db 3 : endif                     ;= 03
        switch 2
        case 1 : db 1
        case 2 : db 2
        case 3 : db 3 : if 1 : break : endif : db 4
        default : db 5
        endswitch                                       ;= 02 03
        ticker start,cost : ld a,(hl) : djnz $ : ds 2 : ticker stop,cost
        db cost                                         ;= 7E 10 FE 00 00 08
        assert cost==8, 'wrong'
        if 0 : fail 'never' : stop : endif
