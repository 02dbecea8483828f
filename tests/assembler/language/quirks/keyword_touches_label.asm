        org $1234
here    db!0                            ;=sjasmplus FF
.next   dw.next                         ;=sjasmplus 35 12
;=takt80 error
