; rasm has none of this. Generated source and the library are read in takt80's own dialect.
        include 'takt80/cpc.asm'
        generate bytes 7/2 later ;= 03 0A
        padto 8                 ;= 00 00
        cpc_line_table CPC_SCREEN, 80, 7/7, 1 ;= 00 C8
        db 7/2, cpc_black       ;= 04 54
generate
        dw generate             ;= 08 00
later
