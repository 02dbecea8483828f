        struct foe
x       byte 7
speed   word $0102
        ends
        foe                             ;= 07 02 01
        foe 9                           ;= 09 02 01
        db foe, foe.speed               ;= 03 01
