; The sprites' pixels go into the level's code, and their colours into the buffer that is not being shown.

draw_sprites:
        dup SPRITES, index
.this = hero+index*sprite
        ld hl,(.this+sprite.x)
        ld c,l
        ld b,0
        ld l,h
        ld h,b
        add hl,hl
        ld de,(.this+sprite.frame)
        ld ix,level_slots+index*level_slot_size
        call level_draw
        edup
        ret

; In reverse order, as they may overlap.
restore_sprites:
        dup SPRITES, index
        ld ix,level_slots+(SPRITES-1-index)*level_slot_size
        call level_restore
        edup
        ret

; Makes the other buffer ready for the next picture, and moves the window to the hero.
; COLOUR_BANK must be paged in, and PIXEL_BANK is on return.
next_colours:
        ld hl,(hidden)
        ld de,(visible)
        ld (visible),hl
        ld (hidden),de
        ex de,hl
        ld e,(hl) : inc hl
        ld d,(hl) : inc hl
        ld (buffer),de
        push hl
        dup SPRITES
        call mend_colours
        edup
        pop iy
        dup SPRITES, index
        ld ix,hero+(SPRITES-1-index)*sprite
        call paint_colours
        edup

        ld a,(hero.band)
        sub WINDOW_BANDS/2-4
        jr nc,1F
        xor a
1       cp BANDS-WINDOW_BANDS
        jr c,1F
        ld a,BANDS-WINDOW_BANDS
1       ld l,a
        ld h,0
        add hl,hl
        ld (top_line),hl
        call band_offset
        ld de,(buffer)
        add hl,de
        ld a,(stunned)
        or a
        jr z,1F
        ld hl,red_buffer
1       ld (coming_colours),hl
        zx_page PIXEL_BANK
        ret

; Puts the level's colours back at the offset that HL points at, and steps HL past it.
mend_colours:
        ld c,(hl) : inc hl
        ld b,(hl) : inc hl
        push hl
        ld hl,(buffer)
        add hl,bc
        ex de,hl
        ld hl,clean_colours
        add hl,bc
        ld b,0
        dup 8
        ld c,COLUMNS
        ldi : ldi : ldi                 ; which leaves in BC the way to the next band
        add hl,bc
        ex de,hl
        add hl,bc
        ex de,hl
        edup
        pop hl
        ret

        macro paint_bands width?
        ld bc,COLUMNS+1-width?
        dup 8
        ld a,(de) : inc de
        dup width?-1
        ld (hl),a : inc hl
        edup
        ld (hl),a
        add hl,bc
        edup
        endm

; Colours the sprite at IX. Notes its offset at IY, and steps IY past it.
paint_colours:
        ld a,(ix+sprite.band)
        call band_offset
        ld a,(ix+sprite.x)
        rrca : rrca : rrca
        ld c,a
        and 31
        ld e,a
        add hl,de
        ldi (iy),hl
        ld de,(buffer)
        add hl,de
        ld de,(ix+sprite.colours)
        cp c
        jr nz,.astride
        paint_bands 2
        ret
.astride:
        paint_bands 3
        ret

; HL = A*COLUMNS, and D = 0.
band_offset:
        ld l,a
        ld h,0
        ld e,l
        ld d,h
        add hl,hl
        add hl,de
        add hl,hl : add hl,hl : add hl,hl
        ret

; Each buffer, and the offsets at which it holds sprites.
first:  dw colours_buffer
        ds SPRITES*2
second: dw second_buffer
        ds SPRITES*2

hidden:         dw first
visible:        dw second
buffer:         dw 0                    ; the hidden one
top_line:       dw 0
shown_colours:  dw colours_buffer       ; the window's top left colour
coming_colours: dw 0
