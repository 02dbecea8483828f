        define VALUE 1+2
        db VALUE*2                      ;= 05
        define+ VALUE 7
        db VALUE                        ;= 07
        undefine VALUE
VALUE   equ 8
        db VALUE                        ;= 08
