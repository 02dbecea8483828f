        if 1
        db 1                            ;= 01
else
        db 2
        endif
        if 0
        db 3
else
        db 4                            ;=takt80 04
        endif
        if 1
        db 5                            ;= 05
endif
