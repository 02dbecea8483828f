        device zxspectrum48
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        emptytrd "a.trd", "label"
        savetrd "a.trd", "name.C", $8000, 3 ;> a.trd crc32 9467BFCD
