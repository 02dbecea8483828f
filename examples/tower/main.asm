; Owl Loft: a dash up a tower in 8x1 multicolour, on the schedule of Old Tower.
;
; The colours take half of every frame, and there is no time to draw the whole window before the beam. So one step of
; the game is spread over two frames, and the window is drawn in two parts that the beam meets as one picture:
;
;             above the window                   in it      below it
;   first     coins and sprites, constant time   colours    50 lines behind the beam; the sprites' colours
;   second    110 lines ahead of the beam        colours    the game

;@ target zx48
;@ from main
;@ frames 800                           // up the tower, and into the next climb

        device zxspectrum48
        include <takt80/zx.asm>
        include <takt80/im2.asm>

COLUMNS         equ 12
ROWS            equ 48
WINDOW_LINES    equ 160
UPPER_LINES     equ 110
SPRITES         equ 5
COINS           equ 12

        struct sprite
x       byte
row     byte
frame   word
colours word                            ; one for each of its eight lines
painted word                            ; where in the colour buffer it was last
speed   byte                            ; a bat's, in pixels a step
        ends

        org $8000
vectors:
        im2_table interrupt
        ds $8181-$                      ; the stack
stack:
interrupt:
        ret                             ; with interrupts off until the next HALT, as SP is often borrowed

start:  di
        ld sp,stack
        im2_select vectors
        zx_border ZX_BLACK
        call backdrop
climb:  call load_level

main:   ei
        halt                            ;@ every 2 frames unless load_level; spare >= 1000 unless load_level
        call spin_coins                 ;@ time constant
        call draw_sprites               ;@ time == 8644
        ld hl,(shown_colours)
        PADTO colours_earliest-17..colours_latest-17 using af bc
        call colours                    ;@ time <= 35980
        ld hl,(top_line)
        call level_show_bottom          ;@ beam behind; time <= 7700
        call next_colours

        ei
        halt                            ;@ spare >= 1000
        ld hl,(top_line)
        call level_show_top             ;@ beam ahead; time <= 15425
        ld hl,(shown_colours)
        PADTO colours_earliest-17..colours_latest-17 using af bc
        call colours                    ;@ time <= 35980
        call restore_sprites            ;@ time == 2690
        call play
        jr c,climb
        call follow_hero
        call blip                       ;@ time <= 2760
        jp main

        include "draw.asm"
        include "game.asm"
        include "sound.asm"
        include "map.asm"

        GENERATE ldpush --buffer --lines ROWS*8 --show WINDOW_LINES --width COLUMNS --split UPPER_LINES --sprites sprites.png --cell 8x8 --slots SPRITES --name level
        GENERATE multicolour --cell 8x1 --width COLUMNS --show WINDOW_LINES --lines ROWS*8 --name colours
        ds 1                            ; mending a sprite's place may touch the byte after the buffer
        GENERATE ldpush backdrop.png --effort 1 --name backdrop

clean_colours   equ $6000               ; the level's, with no sprites

        end start
