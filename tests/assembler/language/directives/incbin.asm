        incbin "../parts/letters.txt", 0, 2 ;= 61 62
        binary "../parts/letters.txt", 2 ;= 63 64
        insert "../parts/letters.txt", -1 ;= 64
