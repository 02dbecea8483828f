        device zxspectrum48
        sldopt comment WPMEM
        nop                             ;= 00
; WPMEM here
; not here
;> sldopt.sld crc32 8F90DC98
