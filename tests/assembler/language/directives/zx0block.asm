; Not in sjasmplus. One literal, and then the end mark.
        zx0block $8000
here    db "a"
        endzx0                          ;= D5 61 55 60
        dw here                         ;= 00 80
