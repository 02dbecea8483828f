        include "../parts/ret.inc"      ;= C9
        db 1                            ;= 01
