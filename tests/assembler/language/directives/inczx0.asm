; Not in sjasmplus. One literal, and then the end mark.
        inczx0 "../parts/letters.txt", 0, 1 ;= D5 61 55 60
