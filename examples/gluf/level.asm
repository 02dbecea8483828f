; What runs once: the panel round the window, and the map's tiles into the level's code and the colour buffers.

draw_panel:
        zx_border ZX_BLACK
        ld hl,ZX_PIXELS
        ld de,ZX_PIXELS+1
        ld bc,ZX_PIXELS_SIZE+ZX_ATTRIBUTES_SIZE-1
        ld (hl),l
        ldir
        call title
        ld hl,GAUGE
        call .row
        ld hl,GAUGE+32
.row:   ld c,LAMPS/2
.lamp:  ld (hl),ZX_BLUE
        push hl
        ld h,high (ZX_PIXELS+$1000)
        ld de,bulb
        ld b,8
.line:  ldi a,(de)
        ld (hl),a
        inc h
        djnz .line
        pop hl
        inc l
        dec c
        jr nz,.lamp
        ret

build_level:
        zx_page PIXEL_BANK
        ld iy,map
        ld b,0                          ; the band
.row:   ld c,0                          ; the column
.tile:  ldi a,(iy)
        ld hl,tiles-TILE_SIZE
        ld ix,shapes-shapes_tile_size
.find:  ld de,shapes_tile_size
        add ix,de
        ld e,TILE_SIZE
        add hl,de
        cp (hl)
        jr nz,.find
        inc hl
        call draw_half
        call draw_half
        ld a,c
        cp COLUMNS
        jr nz,.tile
        ld a,b
        add a,8
        ld b,a
        cp BANDS
        jr nz,.row
        zx_page COLOUR_BANK
        ld de,colours_buffer
        call .copy
        ld de,second_buffer
.copy:  ld hl,clean_colours
        ld bc,BANDS*COLUMNS
        ldir
        ret

; Draws one column of a tile at band B and column C, with pixels from IX and colours from HL. It steps IX and C.
draw_half:
        push hl
        push bc
        push hl
        ld a,b
        call band_offset
        ld e,c
        add hl,de
        ld de,clean_colours
        add hl,de
        push hl
        ld l,b
        ld h,0
        add hl,hl
        call level_address
        ld de,level_stride
        ld b,16
.line:  ldi a,(ix)
        ld (hl),a
        add hl,de
        djnz .line
        pop hl
        pop de
        ld bc,COLUMNS
        dup 8
        ldi a,(de)
        ld (hl),a
        add hl,bc
        edup
        pop bc
        pop hl
        inc c
        ret

bulb:   dg ........
        dg ..###...
        dg .#.###..
        dg .#####..
        dg .#####..
        dg ..###...
        dg ........
        dg ..###...

; A tile's letter, and its 8 colours in octal: bright, paper and ink. `tiles.png` has the shapes in this order.
TILE_SIZE       equ 1+8
tiles:
        db ' ',    007q, 007q, 007q, 007q, 007q, 007q, 007q, 007q
        db WALL,   060q, 120q, 020q, 020q, 060q, 120q, 020q, 020q
        db LAMP,   157q, 010q, 010q, 010q, 075q, 105q, 005q, 001q
        db LADDER, 006q, 106q, 006q, 002q, 006q, 106q, 006q, 002q
        db '.',    001q, 001q, 001q, 101q, 001q, 001q, 001q, 001q
        db 'w',    107q, 105q, 105q, 005q, 005q, 101q, 007q, 001q
        db 't',    102q, 102q, 106q, 107q, 007q, 005q, 005q, 001q

        GENERATE tiles tiles.png --cell 16x16 --keep-repeats --order columns --name shapes
