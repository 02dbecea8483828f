        opt push --reversepop
        pop bc,de                       ;= D1 C1
        opt pop
        pop bc,de                       ;= C1 D1
