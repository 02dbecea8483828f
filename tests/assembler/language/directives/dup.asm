        dup 3, round
        db round                        ;= 00 01 02
        edup
        rept 2
        db 7                            ;= 07 07
        endr
