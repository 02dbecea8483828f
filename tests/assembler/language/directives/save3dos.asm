        device zxspectrum48
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        save3dos "a.bin", $8000, 3      ;> a.bin crc32 B2FE9E9E
