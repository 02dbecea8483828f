        ld a,300
table   equ $8000
        ld a,table
