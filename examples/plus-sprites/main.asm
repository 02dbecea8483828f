; Plus Sprites, for the CPC Plus: gather crystals among the rocks. Its 16 hardware sprites are shown as 28.
;
;       takt80 build main.asm -o sprites.dsk -o sprites.cpr

;@ target cpcplus
;@ frames 1000
;@ from frame

        device amstradcpcplus
        include <takt80/plus.asm>
        include <takt80/delay.asm>

; A sprite hides those with higher numbers.
BIG_ROCK        equ 0
SHIP            equ 1
SMALL_ROCKS     equ 2           ; two
LETTERS         equ 4
LETTER_COUNT    equ 6
CRYSTALS        equ 10
ROW_LENGTH      equ 6

LOGO_Y          equ 8
LOGO_LINES      equ 32
ROWS            equ 3           ; of crystals
FIRST_ROW_Y     equ 68
ROW_PITCH       equ 42

; Has the next interrupt come at the end of a line of the picture.
        macro ask_for_line line?
        ld a,line?
        ld (PLUS_INTERRUPT_LINE),a
        endm

        org $0100
start:  di
        ld sp,start
        cpc_mode 0
        cpc_bare_interrupts
        plus_unlock
        plus_show_registers
        call set_up_sprites
        call set_up_sound
        ask_for_line 200
        ei
        halt                    ; an interrupt may be pending from before

; The raster interrupt leads the program down the screen.
frame:  ask_for_line 200
        halt                    ;@ every 1 frame
        call show_ship_and_rocks        ;@ beam behind
        call draw_scores
        call play
        call play_sound

        ask_for_line LOGO_Y-2
        halt                    ;@ every 1 frame; spare >= 14000
        call wave_logo          ;@ at 20208..20280; time == 2079 nops

        dup ROWS, row
        ask_for_line FIRST_ROW_Y+row*ROW_PITCH-20
        halt                    ;@ every 1 frame
        ld hl,rows+row*Row+Row.registers
        call show_row
        ld ix,rows+row*Row      ;@ by line FIRST_ROW_Y+row*ROW_PITCH-12
        call update_row
        edup
        jp frame

        include "sprites.asm"
        include "game.asm"
        include "sound.asm"
        include "scores.asm"
        generate sprite rock.png --rotate ROCK_STEPS --zoom 2x1 --uploads forward --keep none --name upload_rock
        assert $ <= PLUS_SPRITE_PIXELS, the ASIC's registers would hide this

        org $8000
        generate sprite ship.png --rotate HEADINGS --zoom 2x1 --uploads whole --keep none --name upload_ship

        generate screen backdrop.png --first-page 3 --origin CPC_SCREEN --name backdrop
