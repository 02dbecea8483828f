top:    ds 140
        jr top
