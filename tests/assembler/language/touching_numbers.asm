; A number that begins with `#` needs no blank before it.
        org#8000
size    equ #12
        db#80,size                      ;= 80 12
here    dw#1234,here                    ;= 34 12 02 80
        cp#10                           ;= FE 10
        dup#2
        dup#2
        nop
        edup
        edup                            ;= 00 00 00 00
