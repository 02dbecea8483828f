        org $100
first   nop                     ;= 00
.inner  jr .inner               ;= 18 FE
second: dw .inner, first.inner  ;= 07 01 01 01
.inner
1       jr 1F                   ;= 18 02
        jr 1B                   ;= 18 FC
1
        module outer
first   dw first, @first        ;= 0B 01 00 01
        module deep
first   dw first, second        ;= 0F 01 03 01
        endmodule
        endmodule
        dw outer.deep.first     ;= 0F 01
count = 1
count = count + 1
        db count, later         ;= 02 2A
later   equ 42
patch+1 ld a,0                  ;= 3E 00
far+*   ld hl,0                 ;= 21 00 00
        dw patch, far           ;= 18 01 1A 01
table   db 1, 2, 3              ;= 01 02 03
after   db sizeof(table)        ;= 03
