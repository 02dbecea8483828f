        device zxspectrum48
        mmu 3, 0, $C000
        db 7                            ;= 07
; $C000 is at 27 + $8000 in the file.
        savesna "a.sna", $8000
;>takt80 a.sna at 32795 07
;>sjasmplus a.sna at 32795 00
