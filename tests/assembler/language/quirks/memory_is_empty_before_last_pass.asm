        device zxspectrum48
        org $8000
        db later                        ;=takt80 01
;=sjasmplus 00
        db 1                            ;= 01
later   equ {b $8001}
