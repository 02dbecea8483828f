        device zxspectrum48
        org $8000
        db 1, 2, 3                      ;= 01 02 03
        savehob "a.$c", "name.C", $8000, 3
; sjasmplus needs the file to exist before the build.
        inchob "a.$c", 1                ;= 02 03
