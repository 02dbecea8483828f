        if finish == 0
        nop
        endif
finish:
