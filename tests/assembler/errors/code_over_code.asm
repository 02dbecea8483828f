        device zxspectrum48
        org $8000
        ld a,1
        ret
        org $8001
        xor a
