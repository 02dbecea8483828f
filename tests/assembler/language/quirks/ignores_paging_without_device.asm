        page 1
        nop                             ;=sjasmplus 00
;=takt80 error
