loop:   nop
loop:   nop
