        define FF 10
        db #FF                          ;=takt80 FF
;=sjasmplus 10
