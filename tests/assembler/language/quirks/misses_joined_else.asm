        if 0
        db 1
        elseif(1)
        db 2                            ;=takt80 02
        else
        db 3                            ;=sjasmplus 03
        endif
        if 0
        db 4
        else,
        db 5                            ;=takt80 05
        endif
        if 0
        elseif (1)
        db 6                            ;= 06
        endif
