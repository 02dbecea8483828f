        macro twice
        rept 2
        db 1
        endm
        endm
        twice                           ;=takt80 01 01
;=sjasmplus error
