        device amstradcpcplus
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        savecpr "a.cpr", 3              ;> a.cpr crc32 04048939
