        device @DEVICE@
        include <takt80/next.asm>
        include <takt80/im2.asm>
        include <takt80/stack.asm>

        org $8000
start:  di
        ld sp,$C000
        nextreg NEXT_CPU_SPEED,NEXT_@MHZ@_MHZ
        zx_border ZX_BLACK
        ld de,0
        stack_fill ZX_PIXELS, ZX_PIXELS_SIZE+ZX_ATTRIBUTES_SIZE
        ld hl,pattern
        next_sprite_upload 0, 256
        nextreg NEXT_LAYERS,NEXT_SHOW_SPRITES | NEXT_SPRITES_OVER_BORDER
        im2_setup $BD00, $BCBC, interrupt
        ei

frame:  halt                    ;@ every 1 frame; spare >= @MARGIN@
        call draw               ;@ beam ahead
        call update
        jr frame

interrupt:
        ei
        ret

; Space stops the sprite.
update: zx_key ZX_KEY_SPACE
        ret z
        ld hl,sprite.x
        inc (hl)
        ret

draw:   next_sprite_select 0
        ld hl,sprite
        ld bc,4*256+NEXT_SPRITE_ATTRIBUTE_PORT
        otir
        ret

sprite:
.x:     db 32
.y:     db 120
        db 0,NEXT_SPRITE_VISIBLE

; A byte of RRRGGGBB for each of its 16 x 16 pixels.
pattern:
        dup 256, pixel
        db %11100000 | pixel/32*4
        edup
