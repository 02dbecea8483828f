        org #100
        struct point
x       db 1
y       dw 2
        endstruct
        struct foe
        struct point place
name    ds 2
hits    defb
        ends
        db foe.place.y, foe.hits, {sizeof}foe, {sizeof}foe.name ;= 01 05 06 02
        struct foe boss                                 ;= 01 02 00 00 00 00
        struct foe pack,2,5,6,'a'                       ;= 05 06 00 61 00 00 05 06 00 61 00 00
        dw boss.hits, pack, {sizeof}pack                ;= 09 01 0A 01 06 00
