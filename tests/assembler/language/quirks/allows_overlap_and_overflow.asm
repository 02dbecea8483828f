        device zxspectrum48
        org $8000
        db 1, 2                         ;=sjasmplus 01 02
        org $8000
        db 3                            ;=sjasmplus 03
;=takt80 error
