        org 1
        align 4, 9                      ;= 09 09 09
        align 4, 9
        db $                            ;= 04
