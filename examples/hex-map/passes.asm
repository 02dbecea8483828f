; The four passes, and the routine that draws one hexagon for them.

draw_map:
        ld a,(staleness)
        or a
        jr z,.animate
        ifndef WALK_MAP
        assert CHANGED & SETTLED & 1
        rra
        call c,build_list
        endif
        ld hl,staleness
        dec (hl)
        call nz,land_pass
.animate:
        call sea_pass
        call fog_pass
        jp scout_pass

land_pass:
        pass visit_land
sea_pass:
        pass visit_sea
fog_pass:
        pass visit_fog
scout_pass:
        pass visit_scout

; Returns unless the entry's hexagon is clear of fog; A is then its tile.
        macro clear_tile
        ld l,(ix+entry.index)
        ld h,high fog
        ld a,(hl)
        or a
        ret nz
        ld h,high map
        ld a,(hl)
        endm

visit_land:
        clear_tile
        cp high sea
        ret z
        jr draw_hexagon

visit_sea:
        clear_tile
        cp high sea
        ret nz
        ld a,(clock)
        rra
        and SEA_FRAMES-1
        add a,high sea
        jr draw_hexagon

visit_fog:
        ld l,(ix+entry.index)
        ld h,high fog
        ld a,(hl)
        or a
        ret z
        cp DENSE
        jr z,.dense
        add a,(high mist)-1
        jr draw_hexagon
.dense: ld a,(clock)
        add a,l                         ; so that neighbours do not move in step
        and CLOUD_FRAMES-1
        add a,high cloud
        jr draw_hexagon

visit_scout:
        ld a,(scout)
        cp (ix+entry.index)
        ret nz
        ld a,(clock)
        rra : rra
        and 1
        add a,high banner

; Draws the tile whose address has the high byte A, as the entry at IX says.
draw_hexagon:
        ld h,a
        ld a,(ix+entry.clipped)
        add a,a : add a,a : add a,a : add a,a
        ld l,a
        ld e,(ix+entry.line)
        ld a,(hidden_rows)
        ld d,a
.row:   ld a,(de)
        or a
        jr z,.next_row
        push de, hl
        ld iyh,a
        inc e
        ld a,(de)
        ld c,a
        inc e
        ld a,(de)
        or (ix+entry.column)
        ld e,a
        ld b,(ix+entry.columns)
.cell:  ld a,(hl)
        or a
        jr z,.next_cell                 ; a corner, which belongs to a neighbour
        ld d,c
        ld (de),a
        ld d,iyh
        dup 7
        inc l
        ld a,(hl)
        ld (de),a
        inc d
        edup
        inc l
        ld a,(hl)
        ld (de),a
.next_cell:
        ld a,l
        or CELL_SIZE-1
        inc a
        ld l,a
        inc e
        djnz .cell                      ;@ loop 1..4
        pop hl, de
.next_row:
        ld a,e
        add a,8
        ld e,a
        ld a,l
        add a,4*CELL_SIZE
        ld l,a
        jp nc,.row
        ret

; A page that is indexed by a cell's top line: the high bytes of its pixels and colour, and their low byte.
; It holds 0 for the lines outside the window.
        macro row_table screen?
        dup 32, row
        if row*8 >= WINDOW_TOP && row*8 < WINDOW_BOTTOM
        db (high screen?)+(row & 24), (high (screen?+ZX_PIXELS_SIZE))+row/8, (row & 7)*32
        ds 5
        else
        ds 8
        endif
        edup
        endm

        align 512
normal_rows:
        row_table ZX_PIXELS
shadow_rows:
        row_table SHADOW_PIXELS
