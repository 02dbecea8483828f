        include "parts/load.inc"
        load                                    ;= 61 62 63 64
        incbin "parts/letters.txt", 1, 2        ;= 62 63
        incbin "parts\letters.txt", -1          ;= 64
