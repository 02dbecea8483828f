; The braces around all of a structure's values may be left out, though its first field has braces of its own.
        struct duo
first   db 9
second  db 8
        ends
        struct quad
left    duo
right   duo
        ends
        struct five
most    quad
last    db 6
        ends
        quad {1,2},{3,4}                ;= 01 02 03 04
        quad {1},{3}                    ;= 01 08 03 08
        quad {},3,4                     ;= 09 08 03 04
        quad {1,2,3}                    ;= 01 02 03 08
        five {{1},{3}},5                ;= 01 08 03 08 05
        five {{1,2},{3,4},5}            ;= 01 02 03 04 05
        five {1},5                      ;= 01 08 05 08 06
        five {{1}},5                    ;= 01 08 09 08 05
