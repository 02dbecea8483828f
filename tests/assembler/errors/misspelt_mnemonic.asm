        djzn $
        inclde "x.asm"
