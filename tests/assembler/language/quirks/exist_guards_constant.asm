        if !exist lives
lives   equ 3
        db 1                            ;=takt80 01
        endif
        db lives                        ;= 03
