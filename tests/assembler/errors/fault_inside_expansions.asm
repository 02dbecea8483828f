        macro plot row
        ld (ix+row*40),a
        endm
        dup 8, line
        plot line
        edup
