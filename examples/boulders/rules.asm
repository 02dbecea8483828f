; What rocks, gems and ghosts do. Steel surrounds every cave, so no step leaves the field.

; The low half of a cell is its tile.
EMPTY           equ 0
EARTH           equ 1
BRICK           equ 2
STEEL           equ 3
DOOR            equ 4
OPEN_DOOR       equ 5
PLAYER          equ 6           ; and 7, blinking
GHOST           equ 8           ; plus its heading: up, right, down, left
ROCK            equ $8C         ; bit 7: it can fall
GEM             equ $8D
BURST           equ 14
FALLING         equ 6           ; a bit, in rocks and gems

MOST_GHOSTS     equ 8

; Looks at every cell, from the bottom up so that nothing falls twice. A cell that cannot fall costs 21 T.
drop_rocks:
        ld hl,field+(HEIGHT-1)*WIDTH-1
        ld a,$7F
        ld b,HEIGHT-2
.row:   dup WIDTH-2
        dec l
        cp (hl)
        call c,.drop
        edup
        dec l
        dec hl
        dec b
        jp nz,.row
        ret

.drop:  ld a,l
        add a,WIDTH
        ld e,a
        adc a,h
        sub e
        ld d,a                  ; DE is the cell below
        ld a,(de)
        dec a
        jr nz,.not_earth
.rest:  bit FALLING,(hl)
        ld a,$7F
        ret z
        res FALLING,(hl)
        ld a,low thud
        call start_sound
        ld a,$7F
        ret
.not_earth:
        inc a
        jr z,.fall
        jp m,.roll
        cp BRICK
        jr z,.roll
        bit FALLING,(hl)
        jr z,.rest
        sub PLAYER
        cp 2
        jr c,.crush
        sub GHOST-PLAYER
        cp 4
        jr nc,.rest
        ld a,GEM                ; which is what becomes of a ghost
        ld (de),a
        jr .rest
.crush: call kill_player
        jr .rest
; Rocks, gems and bricks are round: a rock slides off where the cells beside it and below that are both empty.
.roll:  dec l
        dec e
        ld a,(de)
        or (hl)
        inc hl
        jr z,.fall
        inc l
        inc e : inc e
        ld a,(de)
        or (hl)
        dec hl
        jr nz,.rest
.fall:  ld a,(hl)
        or 1 << FALLING
        ld (de),a
        ld (hl),EMPTY
        ld a,$7F
        ret

; The list holds each ghost's address, and ends with a high byte of 0.
ghosts: ds MOST_GHOSTS*2+2

list_ghosts:
        ld hl,field
        ld de,ghosts
.row:   dup WIDTH
        ld a,(hl)
        and %11111100
        cp GHOST
        call z,.add
        inc hl
        edup
        ld a,h
        cp high (field+WIDTH*HEIGHT)
        jp nz,.row
        inc de
        xor a
        ld (de),a
        ret
.add:   ex de,hl
        ld (hl),e
        inc hl
        ld (hl),d
        inc hl
        ex de,hl
        ret

move_ghosts:
        ifdef SCAN_FOR_GHOSTS
        call list_ghosts
        endif
        ld ix,ghosts
.next:  ld a,(ix+1)
        or a
        ret z
        ld h,a
        ld l,(ix+0)
        ld a,(hl)
        sub GHOST
        cp 4
        call c,move_ghost       ; unless a rock has had it
        inc ix : inc ix
        jr .next                ;@ loop 0..MOST_GHOSTS

; A ghost keeps a wall on its left: it turns left if it can, or else goes ahead, or else turns right on the spot.
; HL = its cell; A = its heading.
move_ghost:
        dec a
        ld c,a
        call .try
        ret z
        inc c
        call .try
        ret z
        inc c
.face:  ld a,c
        and 3
        or GHOST
        ld (hl),a
        cp a
        ret
.try:   ld a,c
        call neighbour
        ld a,(de)
        and ~1
        cp PLAYER
        call z,kill_player
        ld a,(de)
        or a
        ret nz
        ld (hl),a
        ex de,hl
        ld (ix+0),l
        ld (ix+1),h
        jr .face

; Gives DE, the cell next to HL on heading A.
neighbour:
        push hl
        ld de,-WIDTH
        and 3
        jr z,.add
        ld de,1
        dec a
        jr z,.add
        ld e,WIDTH
        dec a
        jr z,.add
        ld de,-1
.add:   add hl,de
        ex de,hl
        pop hl
        ret
