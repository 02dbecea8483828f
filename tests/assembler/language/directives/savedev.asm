        device zxspectrum128
        org $C000, 4
        db 1, 2, 3                      ;= 01 02 03
        savedev "a.bin", 4, 1, 3        ;> a.bin is 02 03 00
