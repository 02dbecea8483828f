        device zxspectrum48
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        savehex "a.hex", $8000, 3
;> a.hex has :0380000001020377
;> a.hex has :00000001FF
