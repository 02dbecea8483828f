метка   db 1                            ;=takt80 01
;=sjasmplus error
