        device amstradcpc464
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        saveamsdos "a.bin", $8000, 3, $8001 ;> a.bin crc32 8E2106D6
