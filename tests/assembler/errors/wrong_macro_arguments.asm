        macro move from, to
        endm
        move 1
