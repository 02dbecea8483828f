        ld a,(1+
        db 1 2
        db "open
        db 1/0
        db $1G
