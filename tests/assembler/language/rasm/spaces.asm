; The binary is the last space that got bytes. SAVE happens at the end, so it sees later bytes and labels.
        org #10
        save 'first.bin',#10,last-#10
        save 'header.bin',#10,1,amsdos
        db 1,2
        bank
        db 9                    ;= 09
        rebank
last    bank
;> first.bin is 01 02
;> header.bin at 18 02 01 00 10 00 00 01 00 10 00
