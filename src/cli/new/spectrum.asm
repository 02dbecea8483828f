        device @DEVICE@
        include <takt80/zx.asm>
        include <takt80/im2.asm>
        include <takt80/stack.asm>

        org $8000
start:  di
        ld sp,$C000
        zx_border ZX_BLACK
        ld de,0
        stack_fill ZX_PIXELS, ZX_PIXELS_SIZE+ZX_ATTRIBUTES_SIZE
        im2_setup $BD00, $BCBC, interrupt
        ei

frame:  halt                    ;@ every 1 frame; spare >= @MARGIN@
        call draw               ;@ beam ahead
        call update
        jr frame

interrupt:
        ei
        ret

; Space stops the block.
update: zx_key ZX_KEY_SPACE
        ret z
        ld hl,clock
        inc (hl)
        ret

; Rubs the block out, and draws it in its new column.
draw:   ld hl,(block)
        ld (hl),0
        ld a,(clock)
        rra : rra
        and 31
        ld l,a
        ld (hl),ZX_BRIGHT | ZX_YELLOW*ZX_PAPER
        ld (block),hl
        ret

clock:  db 0
block:  dw ZX_ATTRIBUTES+8*32
