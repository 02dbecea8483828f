        device amstradcpc6128
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        savecpcsna "a.sna", $8000       ;> a.sna crc32 33134612
