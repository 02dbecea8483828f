abs     equ 5
        db abs -1                       ;=sjasmplus 01
;=takt80 error
