; pasmo has none of this. Generated source and the library are read in takt80's own dialect.
        include "takt80/cpc.asm"
        generate bytes -1+2 later ;= 01 0A
        padto 8                 ;= 00 00
        cpc_line_table CPC_SCREEN, 80, -1+2, 1 ;= 00 C8
        db -1+2, CPC_BLACK      ;= FD 54
generate:
        dw generate             ;= 08 00
later
