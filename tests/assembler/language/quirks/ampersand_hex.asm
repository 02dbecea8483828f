        dw &4000                        ;=takt80 00 40
;=sjasmplus error
