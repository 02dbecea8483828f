        device zxspectrumnext
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        savenex open "a.nex", $8000, $9000 ;> a.nex crc32 BB802D6E
        savenex auto
        savenex close
