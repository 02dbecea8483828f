        struct trio
one     db 9
two     db 8
three   db 7
        ends
        trio {4/,5,6}                   ;=sjasmplus 09 05 06
        trio 4,5,6+                     ;=sjasmplus 04 05 07
        trio {-,5}                      ;=sjasmplus 09 05 07
        struct slip
        byte 5+
        ends
        slip                            ;=sjasmplus 00
        defdevice halves,$8000,4 pages
;=takt80 error
