        device zxspectrum48
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        emptytrd "a.trd"
        savetrd "a.trd", "name.C", $8000, 3
; sjasmplus needs the disc to exist before the build.
        inctrd "a.trd", "name.C", 1     ;= 02 03
