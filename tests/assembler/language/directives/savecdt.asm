        device amstradcpc464
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        savecdt empty "a.cdt"
        savecdt code "a.cdt", "name", $8000, 3 ;> a.cdt crc32 F0C01605
