        dw $0102                        ;= 02 01
        defw -2                         ;= FE FF
        word "AB"                       ;= 42 41
