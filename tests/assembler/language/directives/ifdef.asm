        define YES
label   equ 1
        ifdef YES
        db 1                            ;= 01
        endif
        ifdef label
        db 2
        endif
        ifndef NO
        db 3                            ;= 03
        endif
        ifndef YES
        db 4
        endif
