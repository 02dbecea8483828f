        include 'part.inc'                              ;= 07
        incbin 'sixteen.dat',1,2                        ;= 31 32
        incbin 'sixteen.dat',-3                         ;= 64 65 0A
        incbin 'sixteen.dat',2,-14                      ;= 32 33
        incbin 'sixteen.dat',revert                     ;= 0A 65 64 63 62 61 39 38 37 36 35 34 33 32 31 30
        incbin 'sixteen.dat',remap,4                    ;= 30 34 38 63 31 35 39 64 32 36 61 65 33 37 62 0A
        incbin 'sixteen.dat',vtiles,2                   ;= 30 38 31 39 32 61 33 62 34 63 35 64 36 65 37 0A
        incbin 'sixteen.dat',itiles,2                   ;= 30 31 33 32 36 37 35 34 63 64 0A 65 61 62 39 38
        incbin 'sixteen.dat',gtiles,2                   ;= 30 31 32 33 36 37 34 35 63 64 65 0A 61 62 38 39
        incbin 'sixteen.dat',2,revert,skipheader,3      ;= 34 33 32
        incbin 'none.dat',exists
        incbin 'sixteen.dat',0,2,0,off
        org $-1
        db 9                                            ;= 30 09
