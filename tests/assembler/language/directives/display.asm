        display "size ", /D, 10, " ", 10 ;! > size 10 0x000A
