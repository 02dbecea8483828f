        Ld A,(Hl)                       ;=takt80 7E
;=sjasmplus error
