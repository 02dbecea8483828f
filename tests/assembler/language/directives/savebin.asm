        device zxspectrum48
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        savebin "a.bin", $8001, 2       ;> a.bin is 02 03
