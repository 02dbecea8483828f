        if __PASS__ == 1
early
        endif
        db exist early                  ;=takt80 00
;=sjasmplus FF
