        device zxspectrum48
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        savesna "a.sna", $8000          ;> a.sna crc32 53813A2D
