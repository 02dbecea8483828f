        db a1                           ;=takt80 07
;=sjasmplus 00
a1      equ a2
a2      equ a3
a3      equ a4
a4      equ 7
