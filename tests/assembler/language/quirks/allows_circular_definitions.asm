a1      equ a2
a2      equ a1
        db a1                           ;=sjasmplus 00
;=takt80 error
