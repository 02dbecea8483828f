        org $100
        relocate_start
start   jp start                ;= C3 00 01
        jr start                ;= 18 FB
        dw start, 5             ;= 00 01 05 00
        relocate_end
        db relocate_count       ;= 02
        relocate_table          ;= 01 01 05 01
