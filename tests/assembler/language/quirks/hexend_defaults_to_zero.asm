        hexout "a.hex"
        hexend
        end $1234
;>takt80 a.hex has 00001234
;>sjasmplus a.hex lacks 00001234
