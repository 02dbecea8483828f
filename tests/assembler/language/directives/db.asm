        db 1, "a"                       ;= 01 61
        defb -1                         ;= FF
        dm "b"                          ;= 62
        defm 'c'                        ;= 63
        byte 2                          ;= 02
