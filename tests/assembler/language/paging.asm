        device zxspectrum128
        slot 3 : page 4 : org $C000
far     db $$, 1                ;= 04 01
        page 6 : org $C000
        db $$far, $$            ;= 04 06
        db {b $C000}            ;= 04
        dw {$C000}              ;= 04 06
        mmu 3 n, 0 : org $FFFF
        db 1                    ;= 01
        dw $ : db $$            ;= 00 C0 01
        org $8000
        disp $9000
moved   dw moved, $$$           ;= 00 90 00 80
        ent
        dw $                    ;= 04 80
