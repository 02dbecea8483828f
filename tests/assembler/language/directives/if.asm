        if 0
        db 1
        elseif 1
        db 2                            ;= 02
        elseif 1
        db 3
        else
        db 4
        endif
        ifn 1
        db 5
        else
        db 6                            ;= 06
        endif
