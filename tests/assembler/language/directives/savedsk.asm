; Not in sjasmplus. The first directory entry is user 0 and "NAME    BIN".
        device amstradcpc6128
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        savedsk "a.dsk", "name.bin", $8000, 3
;> a.dsk at 512 00 4E 41 4D 45 20 20 20 20 42 49 4E
