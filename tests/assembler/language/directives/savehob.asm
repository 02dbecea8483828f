        device zxspectrum48
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        savehob "a.$c", "name.C", $8000, 3 ;> a.$c crc32 6A5B2712
