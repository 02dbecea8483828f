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

; A tile is its letter, 8 lines, and their colours in octal: bright, paper and ink.
TILE_SIZE       equ 1+8+8
tiles:
        db ' '
        ds 8
        db 000q, 000q, 000q, 000q, 000q, 000q, 000q, 000q

        db '.'
        dg ........
        dg ........
        dg ........
        dg ...##...
        dg ...##...
        dg ........
        dg ........
        dg ........
        db 000q, 000q, 000q, 107q, 006q, 000q, 000q, 000q

        db COIN
        ds 8
        db 107q, 107q, 106q, 106q, 106q, 006q, 006q, 102q

        db EXIT
        dg ..####..
        dg .#....#.
        dg #..##..#
        dg #.####.#
        dg #.####.#
        dg #.##.#.#
        dg #.####.#
        dg #.####.#
        db 107q, 107q, 105q, 105q, 104q, 104q, 004q, 004q

        db '#'
        dg ........
        dg ........
        dg .......#
        dg ..#....#
        dg .......#
        dg .#.#.#.#
        dg #.#.#.##
        dg ########
        db 150q, 050q, 110q, 110q, 010q, 010q, 010q, 000q

        db '='
        dg ........
        dg ........
        dg .......#
        dg ..#....#
        dg .......#
        dg .#.#.#.#
        dg #.#.#.##
        dg ########
        db 160q, 140q, 040q, 040q, 040q, 040q, 010q, 000q

        db '%'
        dg ........
        dg ........
        dg .......#
        dg ..#....#
        dg .......#
        dg .#.#.#.#
        dg #.#.#.##
        dg ########
        db 160q, 120q, 120q, 020q, 020q, 020q, 020q, 000q

        db '&'
        dg ........
        dg ........
        dg .......#
        dg ..#....#
        dg .......#
        dg .#.#.#.#
        dg #.#.#.##
        dg ########
        db 170q, 130q, 130q, 030q, 030q, 030q, 010q, 000q

; Four frames of a spinning coin.
coin_frames:
        dg ..####..
        dg .##.###.
        dg ##.#####
        dg ##.#####
        dg ##.#####
        dg ########
        dg .######.
        dg ..####..

        dg ...##...
        dg ..####..
        dg .##.###.
        dg .##.###.
        dg .##.###.
        dg .######.
        dg ..####..
        dg ...##...

        dg ...##...
        dg ...##...
        dg ...##...
        dg ...##...
        dg ...##...
        dg ...##...
        dg ...##...
        dg ...##...

        dg ...##...
        dg ..####..
        dg .###.##.
        dg .###.##.
        dg .###.##.
        dg .######.
        dg ..####..
        dg ...##...
