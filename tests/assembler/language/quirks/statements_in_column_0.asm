ret                                     ;=takt80 C9
        nop                             ;= 00
