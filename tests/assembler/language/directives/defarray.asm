        defarray list 4,5
        defarray+ list 6
        db list[0], list[2], list[#]    ;= 04 06 03
