        dd $01020304                    ;= 04 03 02 01
        defd 1                          ;= 01 00 00 00
        dword -2                        ;= FE FF FF FF
