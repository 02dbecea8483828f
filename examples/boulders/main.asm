; Boulders, for the Tesla Ondra: dig out the gems, and mind the rocks and the ghosts.
;
;       takt80 build main.asm -o boulders.tap
;
; -D LINES=255, -D REDRAW_ALL and -D SCAN_FOR_GHOSTS each undo one of the choices that make it fast enough.

;@ target ondra
;@ frames 3000
;@ from tick

        device ondra
        include <takt80/ondra.asm>

        ifndef LINES
        define LINES 192
        endif

TICK_FRAMES     equ 5
WIDTH           equ 32
HEIGHT          equ 24
field           equ $8000       ; the cave as the rules see it, a byte for each cell
shown           equ $8400       ; and as the screen shows it

        org $1000
start:  di
        ld hl,ONDRA_SCREEN
        ld de,ONDRA_SCREEN+1
        ld bc,$FFFF-ONDRA_SCREEN
        ld (hl),l
        ldir
        call draw_panel
        call start_demo
        call set_up_sound
        ld a,$C3
        ld ($38),a
        ld hl,interrupt
        ld ($39),hl
        im 1
        ondra_lines LINES
        ei

; The picture stops the CPU for most of each frame, so one step of the game is spread over five.
tick:   halt
        ld a,(frames)
        cp TICK_FRAMES
        jr c,tick               ;@ every 5 frames unless load_cave; spare >= 6000 unless load_cave
        xor a
        ld (frames),a
        call move_player
        call drop_rocks
        call move_ghosts
        call draw_changes
        call draw_numbers
        call judge
        jr tick

; Keys and sound keep the frame's pace. It takes longer than the interrupt's 128 T, so it is entered only once.
interrupt:
        push af, bc, hl
        ld hl,frames
        inc (hl)
        call read_keys
        call play_sound
        pop hl, bc, af
        ei
        ret

frames: db 0

        include "rules.asm"
        include "player.asm"
        include "screen.asm"
        include "sound.asm"
        include "caves.asm"
