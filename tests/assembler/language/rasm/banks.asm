        buildsna : amsdos
        setcpc 2 : setcrtc 0 : snaset z80_a,1
        namebank 5,'data' : namerom 0,'rom' : localisation ram,5
        bankset 0
        breakpoint
        dw {bank}far, {page}far, {pageset}far, {page}further
        save 'pages.bin',0,8
        bank 5
far     db 1
        bank 9
further db 2                    ;= 02
        if 0 : buildcpr : buildtape : endif
;> pages.bin is 05 00 C5 7F C2 7F CD 7F
