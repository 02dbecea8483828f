width   equ height * 2
height  equ width / 2
        db width
