        sub a,b                         ;=takt80 90
;=sjasmplus 97 90
