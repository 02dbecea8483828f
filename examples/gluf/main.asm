; Lamplight: a scrolling platform game in 8x2 multicolour, on the renderer of GLUF.
;
; The level is not kept as a picture but as code: `ld sp` and twelve `ld de : push de` for each of its 320 lines.
; The colours take two fifths of every frame, so one step of the game is spread over two:
;
;             above the window             in it          below it
;   first     sprites into the code, music old colours    the window's lower lines, behind the beam
;   second    its upper lines, ahead       new colours    sprites out, the game, the next colours

;@ target zx128
;@ from main
;@ frames 1300                          // one whole round of the demo

        device zxspectrum128
        include <takt80/zx.asm>
        include <takt80/im2.asm>

COLUMNS         equ 24
LEVEL_LINES     equ 320
WINDOW_LINES    equ 128
UPPER_LINES     equ 73
BANDS           equ LEVEL_LINES/2       ; a band is the two lines that share their colours
WINDOW_BANDS    equ WINDOW_LINES/2
SPRITES         equ 5
PIXEL_BANK      equ 0                   ; both are uncontended
COLOUR_BANK     equ 4

        struct sprite
x       byte
band    byte
frame   word
colours word                            ; one for each of its eight bands
speed   byte                            ; a ghost's, in bands a step
top     byte                            ; the bands at which it turns
bottom  byte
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
        call draw_panel
        call build_level
        call start_demo
        call next_colours

main:   ei
        halt                            ;@ every 2 frames; spare >= 300
        call draw_sprites               ;@ time == 18840
        call play_music
        zx_page COLOUR_BANK
        ld hl,(shown_colours)
        PADTO colours_earliest-17..colours_latest-17 using af bc
        call colours                    ;@ time <= 29230
        zx_page PIXEL_BANK
        ld hl,(top_line)
        call level_point                ;@ time == 4536
        ld hl,(top_line)
        call level_show_bottom          ;@ beam behind; time <= 15200

        ei
        halt                            ;@ spare >= 300
        ld hl,(top_line)
        call level_show_top             ;@ beam ahead; time <= 20460
        zx_page COLOUR_BANK
        ld hl,(coming_colours)
        ld (shown_colours),hl
        PADTO colours_earliest-17..colours_latest-17 using af bc
        call colours                    ;@ time <= 29230
        zx_page PIXEL_BANK
        call restore_sprites            ;@ time constant
        zx_page COLOUR_BANK
        call play
        call next_colours
        jp main

        include "sprites.asm"
        include "game.asm"
        include "music.asm"
clean_colours:                          ; the level's, with no sprites
        ds BANDS*COLUMNS+1

        GENERATE ldpush --buffer --lines LEVEL_LINES --show WINDOW_LINES --width COLUMNS --split UPPER_LINES --sprites sprites.png --cell 16x16 --slots SPRITES --name level
        GENERATE ldpush title.png --at 32,0 --name title

        org $6000                       ; contended, so only for what runs once
        include "level.asm"

        mmu $C000,COLOUR_BANK,$C000
        GENERATE multicolour --cell 8x2 --width COLUMNS --show WINDOW_LINES --lines LEVEL_LINES --name colours
        ds 1                            ; mending a sprite's place may touch the byte after a buffer
second_buffer:
        ds BANDS*COLUMNS+1
red_buffer:
        ds WINDOW_BANDS*COLUMNS,ZX_RED*ZX_PAPER+ZX_YELLOW
        mmu $C000,PIXEL_BANK

        end start
