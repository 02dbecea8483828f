        macro put register, value
        ld register,value
        endm
        put b, 2                        ;= 06 02
