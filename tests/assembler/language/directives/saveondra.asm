; Not in sjasmplus. A block of data with its address and length, and then the entry.
        device ondra
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        saveondra "a.bin", $8001
;> a.bin is 01 00 80 03 00 01 02 03 02 01 80
