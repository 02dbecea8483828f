        db 'a\n', "b\x41", '\'', ';:'                   ;= 61 0A 62 41 27 3B 3A
        defb 1,2,                                       ;= 01 02
        dm 'a' : defm 'b'                               ;= 61 62
        defw 1 : defi -2                                ;= 01 00 FE FF FF FF
        str 'ab', 'c', 1, 'de'                          ;= 61 E2 63 01 64 E5
        ds 2,1,3,2 : defs 1                             ;= 01 01 02 02 02 00
        defr 0.1, -43.375                               ;= CD CC CC 4C 7D 00 00 80 AD 86
        dr 0 : df 1.5 : deff -1.5                       ;= 00 00 00 00 00 81 40 00 00 00 81 C0 00 00 00
        charset 'A','Z',1
        charset 'xy','yx'
        db 'ABxy', 'C'+1, '\n'                          ;= 01 02 79 78 04 0A
        charset
        db 'A'                                          ;= 41
        brk : redefine_brk #CF : brk                    ;= ED FF CF
        align 3,#EE                                     ;= EE EE
        db 1 /* not 2 */ ,3, \
           4                                            ;= 01 03 04
        summem 0,4 : xormem 0,4 : sum16 0,4             ;= 0E 48 0E 01
