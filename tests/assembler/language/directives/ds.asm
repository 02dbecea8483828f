        ds 2                            ;= 00 00
        defs 2, 7                       ;= 07 07
        block 1, 8                      ;= 08
