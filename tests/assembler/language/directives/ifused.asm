        db wanted                       ;= 07
wanted  equ 7
spare   equ 8
        ifused wanted
        db 1                            ;= 01
        endif
        ifused spare
        db 2
        endif
        ifnused spare
        db 3                            ;= 03
        endif
        ifnused wanted
        db 4
        endif
