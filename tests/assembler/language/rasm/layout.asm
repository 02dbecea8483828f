        org #FA
        confine 4 : db 1 : confine 8 : db 2             ;= 01 00 00 00 00 00 02
        org #8000,$
moved   dw moved, $$
        org $
        dw $                                            ;= 00 80 03 01 05 01
        nocode
flag    ds 2
        code
        dw flag                                         ;= 00 00 07 01
        nocode : ds 9 : code skip
        limit #120 : protect #F0,#FA
        db 3                                            ;= 03
        run moved
