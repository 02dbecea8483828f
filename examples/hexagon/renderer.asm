; Turns the rings and the player into sprites. It has a bank to itself, with the patterns.
; Positions have six bits of fraction.

        mmu WINDOW WINDOW+$2000, RENDERER_BANK*2, WINDOW

PLAYER_SLOT     equ 127         ; the walls take the slots below, from 0
PLAYER_ORBIT    equ 35
ENTRY           equ 5           ; bytes of attributes
HALF_BLOCK      equ 7
CENTRE_X        equ (160-8)*64+32       ; of a sprite's corner, and a half for rounding
CENTRE_Y        equ (128-8)*64+32

render: ld ix,wall_entries
        xor a
        ld (count),a
        ld a,(first_colour)
        ld (colour),a
        ld hl,walls
        ld a,(pulse)
        ld c,a
        ld a,(radius+1)
        add a,c                 ; the only place where the pulse moves anything
        ld b,RINGS
.ring:  ld (ring_radius),a
        push af, bc, hl
        ld c,(hl)
        call render_ring
        ld a,(colour)
        add_wrapping 1, RINGS
        ld (colour),a
        pop hl, bc, af
        inc hl
        add a,RING_GAP
        djnz .ring
        ; Fall through.

render_player:
        ld a,(player)
        ld c,a
        ld a,(rotation)
        add_wrapping c, TURN
        ld (angle),a
        ld hl,ship_attr2
        add hl,a
        ld c,(hl)
        ld hl,ship_attr3
        add hl,a
        ld b,(hl)
        ld (attributes),bc
        ld c,PLAYER_ORBIT
        call place
        ld ix,player_entry
        jp store_entry

; C = the walls.
render_ring:
        ld a,(ring_radius)
        ld hl,details-3
.finer: add hl,3
        cp (hl)
        jr nc,.finer            ;@ loop 1..4
        sub 2*HALF_BLOCK        ; this much lies between sixteenths 2 and 14,
        ld d,a
        ld e,256/3
        mul d,e
        add a,d                 ; so one sixteenth is a twelfth of it: here with four bits of fraction
        inc hl
        ld d,(hl)
        ld e,a
        mul d,e
        inc hl
        ld d,(hl)
        ld (stride),de
        ld a,(rotation)
.side:  ld (angle),a
        srl c
        push af, bc
        call c,render_wall
        pop bc, af
        ret z
        add_wrapping SIDE, TURN
        jr .side                ;@ loop 0..5

        ds 3                    ; so that `details-3` is no address of code, which a proof would take for patched
; Below this radius, a block on every so many sixteenths from 2 to 14 makes so many blocks.
details:
        db 60, 4, 4
        db 75, 3, 5
        db 105, 2, 7
        db 255, 1, 13

; The wall that starts at the corner at `angle`.
render_wall:
        ld a,(angle)
        add_wrapping SIDE/2, TURN       ; the way it faces
        ld hl,block_attr3
        add hl,a
        ld b,(hl)
        ld hl,block_attr2
        add hl,a
        ld a,(colour)
        swapnib                 ; the palette offset
        or (hl)
        ld c,a
        ld (attributes),bc
        ld a,(ring_radius)
        ld c,a
        call place
        ld a,(angle)
        add_wrapping 2*SIDE, TURN       ; the way it runs
        ld (angle),a
        ld bc,2*256+HALF_BLOCK
        call vector
        call advance
        ld a,(stride)
        ld c,a
        ld b,2+4
        call vector
        ld a,(blocks)
.block: push af, de, hl
        call add_block
        pop hl, de
        call advance
        pop af
        dec a
        jr nz,.block            ;@ loop 4..13
        ret

; Adds the block at `x` and `y` to the list, unless it is off the screen.
add_block:
        call store_entry
        ret c
        ld a,(count)
        cp PLAYER_SLOT          ;@ assert a < PLAYER_SLOT
        ret z
        inc a
        ld (count),a
        ld de,ENTRY
        add ix,de
        ret

; Fills in the entry at IX. Carry says that none of it would be seen.
store_entry:
        ld b,6
        ld de,(x)
        bsra de,b
        ld (ix+0),e
        ld hl,(attributes)
        ld a,d
        and NEXT_SPRITE_X_HIGH  ; also set left of the screen, as positions wrap at 512
        or l
        ld (ix+2),a
        ld a,h
        or NEXT_SPRITE_HAS_BYTE_4
        ld (ix+3),a
        add de,15
        ld hl,-(320+15)
        add hl,de
        ret c
        ld de,(y)
        bsra de,b
        ld (ix+1),e
        ld a,d
        and 1
        ld (ix+4),a
        add de,15
        ld hl,-(256+15)
        add hl,de
        ret

; Puts `x` and `y` C pixels from the centre, towards `angle`.
place:  ld hl,CENTRE_X
        ld (x),hl
        ld hl,CENTRE_Y
        ld (y),hl
        ld b,2
        call vector
        ; Fall through.

; Moves by HL across and DE down, and keeps both.
advance:
        push hl
        ld bc,(x)
        add hl,bc
        ld (x),hl
        ld hl,(y)
        add hl,de
        ld (y),hl
        pop hl
        ret

; Gives HL across and DE down for a length of C x 256 towards `angle`, shifted right by B.
vector: ld a,(angle)
        call .sine
        push de
        ld a,(angle)
        add_wrapping TURN*3/4, TURN
        call .sine
        pop hl
        ret
.sine:  ld hl,sines
        add hl,a
        ld d,(hl)
        ld e,c
        mul d,e
        bsrl de,b
        cp TURN/2
        ret c
        ld hl,0
        sbc hl,de
        ex de,hl
        ret

sines:  lua allpass
        local turn = _c("TURN")
        for angle = 0, turn - 1 do
          sj.add_byte(math.floor(math.abs(math.sin(angle * 2 * math.pi / turn)) * 255 + 0.5))
        end
        endlua

; Sends the list, and hides the slots that the last one used and this one does not.
send_sprites:
        next_sprite_select 0
        ld a,(count)
        or a
        jr z,.stale
        ld d,a
        ld e,ENTRY
        mul d,e
        ld hl,wall_entries
        next_dma_send NEXT_SPRITE_ATTRIBUTE_PORT
.stale: ld hl,(count)           ; and `shown`
        ld a,l
        ld (shown),a
        ld a,h
        sub l
        jr c,.player
        jr z,.player
        ld b,a
        next_sprites_hide
.player:
        next_sprite_select PLAYER_SLOT
        ld hl,player_entry
        ld bc,ENTRY*256+NEXT_SPRITE_ATTRIBUTE_PORT
        otir
        ret

set_up_sprites:
        ld hl,block
        next_sprite_upload block_first_pattern, block_pattern_count*256
        ld hl,ship
        next_sprite_upload ship_first_pattern, ship_pattern_count*256
        dup RINGS, ring
        ld hl,ring_colours+ring*8
        next_palette_upload NEXT_SPRITE_PALETTE, ring*16+1, 4
        edup
        ld hl,ship_palette
        next_palette_upload NEXT_SPRITE_PALETTE, RINGS*16, ship_palette_count
        nextreg NEXT_LAYERS,NEXT_SHOW_SPRITES | NEXT_SPRITES_OVER_BORDER
        jp send_sprites

; The block's four inks, from its outer edge in, for each palette offset.
ring_colours:
        colours $300, $710, $740, $775
        colours $013, $037, $167, $677
        colours $030, $160, $470, $776

x:              dw 0
y:              dw 0
angle:          db 0
attributes:     dw 0            ; bytes 2 and 3
ring_radius:    db 0
colour:         db 0
stride:         db 0            ; from block to block, with four bits of fraction
blocks:         db 0
count:          db 0            ;@ range 0..PLAYER_SLOT
shown:          db PLAYER_SLOT  ;@ range 0..PLAYER_SLOT
player_entry:   ds ENTRY
wall_entries:   ds (PLAYER_SLOT+1)*ENTRY

        generate rotate block.png --steps TURN --fold --clip --name block
        generate rotate ship.png --steps 40 --fold --angles TURN --first-pattern block_pattern_count --palette-offset RINGS --name ship
