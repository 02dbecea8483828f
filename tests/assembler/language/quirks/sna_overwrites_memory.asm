        device zxspectrum48
        org $4000
        db 1, 2                         ;= 01 02
; With BASIC's stack overwritten, sjasmplus puts PC at $4000.
        org $5D58
        db 3, 4, 5, 6                   ;= 03 04 05 06
        savesna "a.sna", $8000
;>takt80 a.sna at 27 01 02
;>sjasmplus a.sna at 27 00 80
