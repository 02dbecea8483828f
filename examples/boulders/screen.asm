; Tiles and the panel. The field takes the left 32 of the screen's 40 columns.

PANEL           equ WIDTH
DIGITS          equ 16          ; tiles
LETTERS         equ 26
        define ALPHABET "ABCDEGKLMOPRSUVY"

; Compares the two buffers, and draws only the cells that differ. An unchanged cell costs 32 T.
draw_changes:
        ld de,field
        ld hl,shown
.row:   dup WIDTH, column
        ld a,(de)
        ifdef REDRAW_ALL
        call .cell
        else
        cp (hl)
        call nz,.cell
        endif
        if column < WIDTH-1
        inc e
        inc l
        endif
        edup
        inc de
        inc hl
        ld a,d
        cp high (field+WIDTH*HEIGHT)
        jp nz,.row
        ret

.cell:  ld (hl),a
        push de, hl
        and 15
        ld c,a
        ld a,e
        or ~(WIDTH-1)
        xor WIDTH-1
        ld h,a                  ; $FF less the column
        ld a,e
        srl d : rra
        srl d : rra
        rra
        and %01111100           ; four times the row
        cpl
        add a,HEIGHT*4+1
        ld l,a
        ld a,c
        call draw_tile
        pop hl, de
        ret

; Draws tile A with its top at HL. Even lines lie in the lower half of a column's page, and odd ones in the upper.
draw_tile:
        rlca : rlca : rlca
        ld d,a
        and $F8
        ld e,a
        xor d
        add a,high tiles
        ld d,a
        dup 4
        ld a,(de)
        ld (hl),a
        inc e
        dec l
        set 7,l
        ld a,(de)
        ld (hl),a
        res 7,l
        inc e
        edup
        ret

; Loads HL with the top of a cell in the panel.
        macro panel_at column?, row?
        ld hl,($FF-PANEL-column?)*256+(HEIGHT-row?)*4
        endm

; Text as tiles, ending in $FF.
        macro text string?
        define+ TEXT string?
        lua allpass
        for letter in sj.get_define("TEXT"):sub(2, -2):gmatch(".") do
          sj.add_byte(_c("LETTERS") + sj.get_define("ALPHABET"):find(letter, 1, true) - 2)
        end
        endlua
        db $FF
        endm

draw_panel:
        panel_at 0, 1
        ld bc,.title
        call draw_text
        panel_at 2, 6
        call draw_text
        panel_at 2, 11
        call draw_text
        panel_at 2, 16
        call draw_text
        panel_at 0, 2
        jr draw_text
.title: text "BOULDERS"
        text "CAVE"
        text "GEMS"
        text "SACK"
        ds 8,15
        db $FF

draw_mode:
        ld a,(cave)
        inc a
        panel_at 3, 8
        call draw_number
        ld bc,.demo
        ld a,(is_demo)
        or a
        jr nz,.draw
        ld bc,.play
.draw:  panel_at 2, 22
        jr draw_text
.demo:  text "DEMO"
.play:  text "PLAY"

; Draws the text at BC, and leaves BC past it.
draw_text:
        ld a,(bc)
        inc bc
        cp $FF
        ret z
        call draw_letter
        jr draw_text

draw_numbers:
        ld a,(gems_left)
        panel_at 3, 13
        call draw_number
        ld a,(score)
        panel_at 3, 18
draw_number:
        ld c,a
        rra : rra : rra : rra
        call .digit
        ld a,c
.digit: and 15
        add a,DIGITS
draw_letter:
        push hl
        call draw_tile
        pop hl
        dec h
        ret

        align 256
        generate tiles tiles.png --keep-repeats
