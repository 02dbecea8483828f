        org $8000
        hexout "a.hex"
;> a.hex has :0280000001027B
;> a.hex has :040000030000800178
;> a.hex has :00000001FF
        db 1, 2                         ;= 01 02
        hexend $8001
