        device zxspectrumnext
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        savenex open "a.nex", $8000, $9000, 0, 3
        savenex cfg3 1
        savenex auto
        savenex close
;>sjasmplus a.nex crc32 678A66FC
