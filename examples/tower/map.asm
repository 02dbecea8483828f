; The tower, the demo's way up it, and its tiles.

; `&`, `%`, `=` and `#` are walls.
map:
        db "&&&&&&&&&&&&"
        db "&&X&&&&&&&&&"
        db "&&....o..&&&"
        db "&&&&&&&&.&&&"
        db "&       .  &"
        db "&       .  &"
        db "&&&&&&&&.&&&"
        db "&...o....&&&"
        db "&.      &&&&"
        db "&.&&&&&&&&&&"
        db "&.&&.......&"
        db "&.&&.&    .&"
        db "%.%%.%%%%%o%"
        db "%...o%.....%"
        db "%%%%%%.%%%%%"
        db "%     .    %"
        db "%     .    %"
        db "%     .    %"
        db "%%%%%%.%%%%%"
        db "%....o.%%%%%"
        db "%.%%%%%%%%%%"
        db "%.%%%%%%%%%%"
        db "%....o.....%"
        db "%        %.%"
        db "==========.="
        db "===...o....="
        db "===.========"
        db "=  .       ="
        db "=  .       ="
        db "=  .       ="
        db "===.========"
        db "===..o.....="
        db "=====     .="
        db "==========.="
        db "=o.......=.="
        db "=.     =.=.="
        db "#.######.#.#"
        db "#.....##.o.#"
        db "#####.######"
        db "#    .     #"
        db "#    .     #"
        db "#    .     #"
        db "#####o######"
        db "#####......#"
        db "######    .#"
        db "#         .#"
        db "# ......o..#"
        db "############"

route:
        db RIGHT, UP, LEFT, UP, LEFT, UP, RIGHT, DOWN, RIGHT, UP, LEFT, UP, RIGHT, UP
        db LEFT, UP, RIGHT, UP, RIGHT, UP, LEFT, DOWN, LEFT, UP, RIGHT, UP, LEFT, UP

; A tile's letter, and the colours of its 8 lines in octal: bright, paper and ink.
TILE_SIZE       equ 1+8
tiles:
        db ' ',    000q, 000q, 000q, 000q, 000q, 000q, 000q, 000q
        db '.',    000q, 000q, 000q, 107q, 006q, 000q, 000q, 000q
        db COIN,   107q, 107q, 106q, 106q, 106q, 006q, 006q, 102q
        db EXIT,   107q, 107q, 105q, 105q, 104q, 104q, 004q, 004q
        db '#',    150q, 050q, 110q, 110q, 010q, 010q, 010q, 000q
        db '=',    160q, 140q, 040q, 040q, 040q, 040q, 010q, 000q
        db '%',    160q, 120q, 120q, 020q, 020q, 020q, 020q, 000q
        db '&',    170q, 130q, 130q, 030q, 030q, 030q, 010q, 000q
.end:

; The tiles' shapes in that order, and then four frames of a spinning coin.
        GENERATE tiles tiles.png --keep-repeats --name shapes
coin_frames     equ shapes+(tiles.end-tiles)/TILE_SIZE*shapes_tile_size
