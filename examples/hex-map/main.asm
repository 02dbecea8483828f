; Fog Isle: a scrolling map of hexagons, drawn in four passes that share a display list.
;
; Each picture is drawn on the screen that is hidden, and takes three frames. -D WALK_MAP leaves the list out, so that
; each pass finds the visible hexagons for itself.

;@ target zx128
;@ from main
;@ frames 600

        device zxspectrum128
        include <takt80/zx.asm>
        include <takt80/im2.asm>

STEP_FRAMES     equ 3
SHADOW_BANK     equ 7
SHADOW_PIXELS   equ $C000

        org $8000
vectors:
        im2_table interrupt
        ds $8181-$                      ; the stack
stack:

;@ time <= 2000
interrupt:
        push af, bc, de, hl
        ld hl,frames
        inc (hl)
        call play_music
        pop hl, de, bc, af
        ei
        ret

start:  di
        ld sp,stack
        im2_select vectors
        zx_border ZX_BLACK
        zx_page SHADOW_BANK
        call panel
        ld hl,ZX_PIXELS
        ld de,SHADOW_PIXELS
        ld bc,ZX_PIXELS_SIZE+ZX_ATTRIBUTES_SIZE
        ldir
        ei
        halt

main:   xor a
        ld (frames),a
        call explore
        call draw_map                   ;@ time <= 203000
.wait:  halt
        ld a,(frames)
        cp STEP_FRAMES
        jr c,.wait
        ld a,(hidden_rows)
        xor high (normal_rows^shadow_rows)
        ld (hidden_rows),a
        ld a,(paging)
        xor ZX_SHOW_SHADOW
        ld (paging),a
        zx_page_a                       ;@ every STEP_FRAMES frames; by line 0
        jr main

frames:         db 0                    ; since the step began
hidden_rows:    db high shadow_rows
paging:         db ZX_ROM_48|SHADOW_BANK

        include "list.asm"
        include "passes.asm"
        include "scout.asm"
        include "music.asm"
        GENERATE ldpush panel.png --effort 1 --name panel
        include "tiles.asm"
        assert $ <= SHADOW_PIXELS, the shadow screen is paged in here

        end start
