abs     equ 5
low     equ 9
        db abs-1, abs+1, low-1          ;=sjasmplus 04 06 08
        db abs(-1), low%11              ;=sjasmplus 01 09
;=takt80 error
