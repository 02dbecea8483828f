        if 1
        dup 3
        nop
