        struct point
x       byte 1
y       word $0302
        ends
        struct foe, 1
place   point
name    text 3, {"?"}
        ends
        db point, point.y, foe, foe.place.y     ;= 03 01 07 02
        org $10
first   point                                   ;= 01 02 03
second  point 9                                 ;= 09 02 03
        db second.y                             ;= 14
        ld a,(ix+foe.name)                      ;= DD 7E 04
overlay point = $4000
        dw overlay.y                            ;= 01 40
