; Hexagon, for the ZX Spectrum Next: steer through the gaps in the walls that close in.
;
;       takt80 build main.asm -o hexagon.nex

;@ target next
;@ frames 1500
;@ from frame

        device zxspectrumnext
        include <takt80/next.asm>
        include <takt80/im2.asm>
        include <takt80/beatmap.asm>

BACKDROP_BANK   equ 9           ; and the next four
RENDERER_BANK   equ 14
WINDOW          equ $8000       ; where either is shown when it is needed

TURN            equ 240         ; angles run clockwise from straight up
SIDE            equ TURN/6

; Adds to the angle in A, or to any number that wraps at period?.
        macro add_wrapping step?, period?
        add a,step?
        jr c,.wrap
        cp period?
        jr c,.done
.wrap:  sub period?
.done:
        endm

        macro colours one?, two?, three?, four?
        next_colour one? : next_colour two? : next_colour three? : next_colour four?
        endm

        org $C000
start:  ld sp,stack
        nextreg NEXT_CPU_SPEED,NEXT_28_MHZ
        im2_setup $FE00, $FDFD, interrupt
        call set_up_backdrop
        next_page WINDOW, RENDERER_BANK
        call set_up_sprites
        call start_music
        call start_demo
        ei

; All that the beam can see is changed in the 31 lines before the picture. The rest of the frame prepares the next.
frame:  halt                    ;@ every 1 frame; spare >= 370000
        next_page WINDOW, RENDERER_BANK
        call send_sprites       ;@ beam ahead
        call turn_backdrop
        next_page WINDOW, BACKDROP_BANK
        call draw_scores        ;@ beam ahead
        call play_music         ;@ by 56000
        call play
        next_page WINDOW, RENDERER_BANK
        call render             ;@ time <= 225000
        jp frame

interrupt:
        ei
        ret

        include "game.asm"
        include "music.asm"
        include "backdrop.asm"

        ds 64
stack:

        include "renderer.asm"
        include "backdrop_picture.asm"
