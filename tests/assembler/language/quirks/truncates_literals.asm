        ld a,300                        ;=sjasmplus 3E 2C
;=takt80 error
