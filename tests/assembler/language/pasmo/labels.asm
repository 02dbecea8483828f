; Columns mean nothing, case counts, and a line may begin with its number.
start   org 100h
  again nop                                             ;= 00
jr again                                                ;= 18 FD
10 Again: dw Again, start                               ;= 03 01 00 01
.x      dw .x, a$b                                      ;= 07 01 05 00
ab      equ 5
n       defl 1
n       defl n+1
        public start, ab
        proc
        local again
        dw again
again   db n
        endp
        dw again                                        ;= 0D 01 02 00 01
        if n=2
        include part.inc
        else
        .error never
        .warning never
        endif
        incbin "part.inc"                               ;= 07 20 20 20 20 20 20 20 20 64 62 20 37 0A
        ds 1                                            ;= 00
