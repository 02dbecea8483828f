        tapout "a.tap"                  ;=sjasmplus error
        db 1                            ;=takt80 01
        tapend
;>takt80 a.tap is 03 00 FF 01 FE
