; The rules. The hero moves from tile to tile and lights each lamp that he steps on; ghosts float up and down.

TILES_ACROSS    equ COLUMNS/2
LAMPS           equ 48
PATIENCE        equ 250                 ; steps with no key before the demo begins
GAUGE           equ ZX_ATTRIBUTES+21*32+4

; The map holds letters. A lamp's is the digit of the last round in which it was lit, modulo 4.
WALL            equ '#'
LADDER          equ 'H'
LAMP            equ '0'

; A move is the change of x in the low byte, and of the band in the high one.
LEFT            equ $00FE
RIGHT           equ $0002
UP              equ $FF00
DOWN            equ $0100
FALL            equ $0200

play:   ld hl,clock
        inc (hl)
        ld hl,stunned
        ld a,(hl)
        or a
        jr z,.awake
        dec (hl)
        ret nz
        ld a,(idle)
        cp PATIENCE
        jr z,start_demo
        jr place_hero
.awake: call read_keys
        ld a,(hero.x)
        and 15
        ld c,a
        ld a,(hero.band)
        and 7
        or c
        call z,choose_move
        call move_hero
        ld ix,ghosts
        ld b,SPRITES-1
.ghost: call move_ghost
        ld de,sprite
        add ix,de
        djnz .ghost                     ;@ loop SPRITES-1
        ret

start_demo:
        ld a,PATIENCE
        ld (idle),a
        ld hl,route
        ld (route_next),hl
place_hero:
        ld hl,pair(18*8,16)
        ld (hero.x),hl
        zx_page COLOUR_BANK
        ret

        macro steer key?, move?
        zx_key key?
        jr nz,.not_down
        ld de,move?
.not_down:
        endm

read_keys:
        ld de,0
        steer ZX_KEY_O, LEFT
        steer ZX_KEY_P, RIGHT
        steer ZX_KEY_Q, UP
        steer ZX_KEY_A, DOWN
        ld (wanted),de
        ld hl,idle
        ld a,d
        or e
        jr z,.none
        ld (hl),0
        ret
.none:  ld a,(hl)
        cp PATIENCE
        ret z
        inc (hl)
        cp PATIENCE-1
        ret nz
        jr start_demo

; The hero is squarely on a tile: lights what is under him, and settles the next move.
choose_move:
        ld a,(hero.band)                ; 8 to a row of the map, which has 12 tiles
        ld e,a
        rrca
        add a,e
        ld e,a
        ld a,(hero.x)
        rrca : rrca : rrca : rrca
        add a,e
        ld e,a
        ld d,0
        ld ix,map
        add ix,de
        ld a,(ix+TILES_ACROSS)
        cp LADDER
        jr z,.stands
        cp WALL
        jr z,.stands
        and ~3
        cp LAMP
        ld de,FALL
        jr nz,.go
        call light_lamp
.stands:
        ld de,(wanted)
        ld a,(idle)
        cp PATIENCE
        call z,follow_route
        ld a,e
        or a
        jr z,.climb
        ld a,(ix+1)
        jp p,1F
        ld a,(ix-1)
1       cp WALL
        jr z,.stay
        and ~3
        cp LAMP
        jr nz,.go
        jr .stay
.climb: ld a,(ix+0)
        bit 7,d
        jr nz,1F
        ld a,(ix+TILES_ACROSS)
1       cp LADDER
        jr z,.go
.stay:  ld de,0
.go:    ld (move),de
        ret

; DE = the demo's next move, or none while a ghost is about to cross the tile ahead.
follow_route:
        ld hl,(route_next)
        ld e,(hl) : inc hl
        ld d,(hl) : inc hl
        ld a,e
        add a,a : add a,a : add a,a
        ld c,a
        ld a,(hero.x)
        add a,c
        ld c,a
        dup SPRITES-1, index
.this = ghosts+index*sprite
        ld a,(.this+sprite.x)
        cp c
        jr nz,1F
        ld a,(.this+sprite.speed)       ; where it will be when the hero gets there
        add a,a : add a,a : add a,a
        ld b,a
        ld a,(.this+sprite.band)
        add a,b
        ld b,a
        ld a,(hero.band)
        sub b
        add a,14
        cp 29
        jr c,.wait
1
        edup
        ld a,l
        cp low route_end
        jr nz,1F
        ld hl,route
1       ld (route_next),hl
        ret
.wait:  ld de,0
        ret

move_hero:
        ld de,(move)
        ld hl,hero.band
        ld a,(hl)
        add a,d
        ld (hl),a
        dec hl
        ld a,(hl)
        add a,e
        ld (hl),a
        ld c,a
        ld a,e
        or a
        ret z
        ld hl,level_frames
        jp p,1F
        ld hl,level_frames+2*level_frame_size
1       bit 2,c
        jr z,1F
        ld de,level_frame_size
        add hl,de
1       ld (hero.frame),hl
        ret

; Moves the ghost at IX, and stuns the hero if they touch.
move_ghost:
        ld hl,level_frames+4*level_frame_size
        ld a,(clock)
        and 4
        jr z,1F
        ld hl,level_frames+5*level_frame_size
1       ld (ix+sprite.frame),hl
        ld a,(ix+sprite.band)
        add a,(ix+sprite.speed)
        ld (ix+sprite.band),a
        ld c,a
        cp (ix+sprite.top)
        jr z,.turn
        cp (ix+sprite.bottom)
        jr nz,.touch
.turn:  xor a
        sub (ix+sprite.speed)
        ld (ix+sprite.speed),a
.touch: ld a,(hero.band)
        sub c
        add a,5
        cp 11
        ret nc
        ld a,(hero.x)
        sub (ix+sprite.x)
        add a,10
        cp 21
        ret nc
stun:   ld a,15
        ld (stunned),a
        ret

; Gives the lamp under the tile at IX this round's colour, in all three buffers and on the gauge.
light_lamp:
        ld a,(round)
        cp (ix+TILES_ACROSS)
        ret z
        ld (ix+TILES_ACROSS),a
        and 3
        ld e,a
        ld d,0
        ld hl,lamp_colours
        add hl,de
        ld c,(hl)
        ld a,(hero.band)
        add a,8+1
        call band_offset
        ld a,(hero.x)
        rrca : rrca : rrca
        ld e,a
        add hl,de
        ld a,c
        ld de,clean_colours
        call glow
        ld de,colours_buffer
        call glow
        ld de,second_buffer
        call glow
        ld hl,(gauge_next)
        and ZX_BRIGHT|7*ZX_PAPER
        rrca : rrca : rrca
        add a,ZX_BRIGHT-ZX_BRIGHT/8
        ld (hl),a
        ld a,l                          ; down, or up and to the right
        xor (GAUGE^(GAUGE+32))
        ld l,a
        bit 5,a
        jr z,1F
        inc l
1       ld (gauge_next),hl
        ld a,12
        ld (chime),a
        ld a,l
        cp low (GAUGE+LAMPS/2)
        ret nz
next_round:
        ld hl,GAUGE
        ld (gauge_next),hl
        ld a,(round)
        inc a
        and LAMP|3
        ld (round),a
        ret

; Stores A in three bands of a tile, at offset HL of the buffer at DE.
glow:   push hl
        add hl,de
        ld de,COLUMNS-1
        dup 3
        ld (hl),a : inc hl
        ld (hl),a
        add hl,de
        edup
        pop hl
        ret

lamp_colours:
        db ZX_BRIGHT|ZX_MAGENTA*ZX_PAPER|ZX_WHITE, ZX_BRIGHT|ZX_YELLOW*ZX_PAPER|ZX_WHITE
        db ZX_BRIGHT|ZX_GREEN*ZX_PAPER|ZX_WHITE, ZX_BRIGHT|ZX_CYAN*ZX_PAPER|ZX_WHITE

        macro leg move?, tiles?
        dup tiles?
        dw move?
        edup
        endm

route:  leg RIGHT, 9
        dup 2
        leg UP, 3 : leg LEFT, 8 : leg UP, 3 : leg RIGHT, 8
        edup
        leg UP, 3 : leg LEFT, 9         ; and down the shaft to the start
route_end:
        assert route_end-route < 256

        macro ghost column?, row?, top?, bottom?, colours?
        sprite column?*16, row?*8, level_frames+4*level_frame_size, colours?, 1, top?*8, bottom?*8
        endm

hero    sprite 0, 0, level_frames, hero_colours
ghosts: ghost 4, 4, 3, 9, pink_colours
        ghost 8, 7, 3, 12, ice_colours
        ghost 6, 10, 9, 18, fire_colours
        ghost 4, 16, 12, 18, ice_colours

hero_colours:   abyte ZX_BRIGHT 6, 4, 4, 7, 4, 5, 5, 6
pink_colours:   abyte ZX_BRIGHT 7, 7, 7, 3, 3, 3, 2, 2
ice_colours:    abyte ZX_BRIGHT 7, 7, 7, 5, 5, 5, 1, 1
fire_colours:   abyte ZX_BRIGHT 7, 6, 6, 6, 2, 2, 2, 3

clock:          db 0
stunned:        db 0                    ; steps left
idle:           db 0                    ; steps with no key, up to PATIENCE
round:          db LAMP+1
wanted:         dw 0
move:           dw 0
route_next:     dw 0
gauge_next:     dw GAUGE

; `.`, `w` and `t` are scenery.
map:    db "############"
        db "#..w....w..#"
        db "#.   t    .#"
        db "#          #"
        db "# 00000000H#"
        db "#  ..w.t  H#"
        db "#         H#"
        db "# H00000000#"
        db "# Ht .w. ..#"
        db "# H       .#"
        db "# 00000000H#"
        db "# .w.t  ..H#"
        db "#         H#"
        db "# H00000000#"
        db "# H. t .w..#"
        db "# H       .#"
        db "# 00000000H#"
        db "#..w.  t .H#"
        db "#.        H#"
        db "##00000000##"
