; An argument replaces whole tokens.
put     macro value, value_2
        local here
here    db value*2, value_2, 'value', here
        endm
        put 1+2, 4                                      ;= 05 04 76 61 6C 75 65 00
        macro name, tail
row##tail db 1
        endm
        name b
        name 10
        dw rowB, row000A                                ;= 01 01 08 00 09 00
all     macro item
        rept 9
        if nul item
        exitm
        endif
        db item
        .shift
        endm
        endm
        all 1,2,3                                       ;= 01 02 03
        rept 3,n,10,5
        db n
        if 0
        endm
                                                        ;= 0A 0F 14
        irp pair, bc, de
        push pair
        endm
                                                        ;= C5 D5
