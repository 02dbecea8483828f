        device zxspectrum48
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        emptytap "a.tap"
        savetap "a.tap", code, "name", $8000, 3 ;> a.tap is 13 00 00 03 6E 61 6D 65 20 20 20 20 20 20 03 00 00 80 00 80 07 05 00 FF 01 02 03 FF
