        org $100
        disp $8000
        dw $, $$$                       ;= 00 80 00 01
        ent
        phase $9000
        dw $                            ;= 00 90
        dephase
        textarea $A000
        dw $                            ;= 00 A0
        endt
        phase 0
        unphase
        dw $                            ;= 08 01
