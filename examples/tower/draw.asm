; Drawing, all of it into the level's code and the colour buffer. The screen itself is only written in main.asm.

WINDOW_COLOURS  equ ZX_ATTRIBUTES+2*32+10

; Copies 8 lines from DE to the operand at HL and those below it. BC must be level_stride.
        macro stamp
        dup 8
        ldi a,(de)
        ld (hl),a
        add hl,bc
        edup
        endm

; A coin that has been taken is drawn all the same, into the ROM, so that the time never varies.
spin_coins:
        ld bc,level_stride
        dup COINS, index
        ld a,(clock)
        add a,index*2
        and 3*2
        add a,a : add a,a
        ld l,a
        ld h,b
        ld de,coin_frames
        add hl,de
        ex de,hl
        ld hl,(coins+index*2)
        stamp
        edup
        ret

; The hero eats whatever is in his cell, before anything keeps a copy of it.
draw_sprites:
        ld hl,(hero_operand)
        ld de,shapes
        ld bc,level_stride
        stamp
        dup SPRITES, index
.this = hero+index*sprite
        ld hl,(.this+sprite.x)
        ld c,l
        ld b,0
        ld l,h
        ld h,b
        add hl,hl : add hl,hl : add hl,hl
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

; There is one colour buffer, so this is the only safe moment: the old picture has been shown for the last time.
next_colours:
        dup SPRITES, index
        ld bc,(hero+index*sprite+sprite.painted)
        call mend_colours
        edup
        dup SPRITES, index
        ld ix,hero+(SPRITES-1-index)*sprite
        call paint_colours
        edup
        ld hl,(top_line)
        call line_offset
        ld de,colours_buffer
        add hl,de
        ld (shown_colours),hl
        ret

; Puts the level's colours back at offset BC.
mend_colours:
        ld hl,colours_buffer
        add hl,bc
        ex de,hl
        ld hl,clean_colours
        add hl,bc
        ld b,0
        dup 8
        ld c,COLUMNS
        ldi : ldi                       ; which leaves in BC the way to the next line
        add hl,bc
        ex de,hl
        add hl,bc
        ex de,hl
        edup
        ret

; Colours the sprite at IX.
paint_colours:
        ld a,(ix+sprite.x)
        rrca : rrca : rrca
        and 31
        ld c,a
        ld b,(ix+sprite.row)
        call cell_offset
        ld (ix+sprite.painted),hl
        ld de,colours_buffer
        add hl,de
        ld de,(ix+sprite.colours)
        ld bc,COLUMNS
        ld a,(ix+sprite.x)
        and 7
        jr nz,.astride
        stamp
        ret
.astride:
        dec c
        dup 8
        ldi a,(de)
        ldi (hl),a
        ld (hl),a
        add hl,bc
        edup
        ret

; HL = the offset in the colours of the cell at row B and column C.
cell_offset:
        call row_line
        call line_offset
        ld e,c
        ld d,0
        add hl,de
        ret

; HL = the operand that holds the top line of that cell.
cell_operand:
        call row_line
        jp level_address

; HL = B*8.
row_line:
        ld l,b
        ld h,0
        add hl,hl : add hl,hl : add hl,hl
        ret

; HL = HL*COLUMNS.
line_offset:
        ld de,hl
        add hl,hl
        add hl,de
        add hl,hl : add hl,hl
        ret

; Moves the window a quarter of the way to the hero, so that it glides to a stop.
follow_hero:
        ld a,(hero.row)
        sub WINDOW_LINES/16
        jr nc,1F
        xor a
1       cp ROWS-WINDOW_LINES/8
        jr c,1F
        ld a,ROWS-WINDOW_LINES/8
1       add a,a : add a,a : add a,a
        ld hl,top_line
        sub (hl)
        rra
        sra a
        add a,(hl)
        ld (hl),a
        ld l,a
        ld h,0
        jp level_point

; Draws the map into the code and the colours, and lists its coins. The window is black meanwhile.
draw_level:
        ld hl,coins
        ld (.coin),hl
        ld iy,map
        ld b,0
.row:   ld c,0
.cell:  push bc
        call cell_offset
        ld de,clean_colours
        add hl,de
        push hl
        call cell_operand
        ldi a,(iy)
        cp COIN
        jr nz,1F
        ex de,hl
        ld hl,(.coin)
        ldi (hl),de
        ld (.coin),hl
        ex de,hl
1       push hl
        ld hl,tiles-TILE_SIZE
        ld de,shapes-shapes_tile_size
.find:  ld bc,TILE_SIZE
        add hl,bc
        ex de,hl
        ld c,shapes_tile_size
        add hl,bc
        ex de,hl
        cp (hl)
        jr nz,.find
        inc hl
        ex (sp),hl
        ld bc,level_stride
        stamp
        pop de
        pop hl
        ld c,COLUMNS
        stamp
        pop bc
        inc c
        ld a,c
        cp COLUMNS
        jp nz,.cell
        inc b
        ld a,b
        cp ROWS
        jp nz,.row
        ld hl,clean_colours
        ld de,colours_buffer
        ld bc,ROWS*8*COLUMNS
        ldir
        ret
.coin:  dw 0

; Fills C rows of B attributes from HL with A.
fill_cells:
        ld de,32
.row:   push bc
        push hl
.cell:  ldi (hl),a
        djnz .cell
        pop hl
        add hl,de
        pop bc
        dec c
        jr nz,.row
        ret

top_line:       dw 0
shown_colours:  dw 0                    ; the window's top left colour
hero_operand:   dw 0
coins:          ds COINS*2              ; the operand of each, or 0
