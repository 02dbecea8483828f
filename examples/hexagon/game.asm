; The rules. Nothing here reads the pulse, so the music cannot change a collision.

RINGS           equ 3
RING_GAP        equ 56          ; radii are in pixels, to the middle of a wall's corner
LAST_RADIUS     equ 30          ; a ring ends here
HIT_RADIUS      equ 40          ; and strikes the player between here
HIT_DEPTH       equ 10          ; and this much further out
FIRST_SPEED     equ 220         ; in 256ths of a pixel a frame
TOP_SPEED       equ 340
PLAYER_SPEED    equ 4

radius:         dw 0            ; of the nearest ring, with 8 bits of fraction
walls:          ds RINGS        ; nearest first: a bit for each side
first_colour:   db 0            ; of the nearest ring
speed:          dw 0
rotation:       db 0            ; of the arena
player:         db 0            ; its angle in the arena
is_demo:        db 0
frozen:         db 0            ; frames left of the pause after a crash
rings_passed:   db 0
seed:           dw 1
ticks:          db 0
seconds:        dw 0            ; both in BCD
best:           dw 0

start_demo:
        ld a,1
start_game:
        ld (is_demo),a
        ld hl,(LAST_RADIUS+RING_GAP-1)*256
        ld (radius),hl
        ld hl,FIRST_SPEED
        ld (speed),hl
        ld hl,0
        ld (seconds),hl
        ld (walls),hl
        ld hl,rings_passed
        ld (hl),0
        jp new_ring

play:   ld a,(frozen)
        or a
        jr z,.alive
        dec a
        ld (frozen),a
        ret nz
        jr start_demo
.alive: call read_keys
        ld a,(is_demo)
        or a
        jr z,.steer
        ld a,c
        or a
        ld a,0
        jr nz,start_game
        call autopilot
.steer: ld a,(player)
        add_wrapping c, TURN
        ld (player),a
        call spin
        call close_in
        call count_time
        jr collide

; Gives C, the angle to add to the player's.
read_keys:
        in a,(ZX_KEMPSTON_PORT)
        ld b,a
        ld c,TURN-PLAYER_SPEED
        zx_key ZX_KEY_O
        ret z
        zx_key ZX_KEY_5         ; and the cursor keys
        ret z
        ld a,b
        and ZX_JOY_LEFT | ZX_JOY_RIGHT
        ld b,a
        cp ZX_JOY_LEFT
        ret z
        ld c,PLAYER_SPEED
        zx_key ZX_KEY_P
        ret z
        zx_key ZX_KEY_8
        ret z
        dec b                   ; ZX_JOY_RIGHT
        ret z
        ld c,0
        ret

collide:
        ld a,(radius+1)
        sub HIT_RADIUS
        cp HIT_DEPTH
        ret nc
        ld a,(walls)
        ld d,a
        ld a,(player)
        call is_walled
        ret z
crash:  ld a,60
        ld (frozen),a
        ret

; NZ if the walls in D cover the angle in A.
is_walled:
        ld e,d
.side:  sub SIDE
        jr c,.found
        rr e
        jr .side                ;@ loop 0..5
.found: bit 0,e
        ret

; Gives C as read_keys does, heading for the closest gap in the next ring.
autopilot:
        ld hl,walls
        ld a,(radius+1)
        cp HIT_RADIUS
        jr nc,.chosen
        inc hl
.chosen:
        ld d,(hl)
        ld c,0
        ld a,(player)
        ld h,a                  ; H looks clockwise, and L the other way
        ld l,a
        add_wrapping SIDE/4, TURN
        call is_walled
        jr nz,.search
        ld a,l
        add_wrapping TURN-SIDE/4, TURN
        call is_walled
        ret z                   ; well inside a gap
.search:
        ld a,h
        add_wrapping SIDE/4, TURN
        ld h,a
        ld c,PLAYER_SPEED
        call is_walled
        ret z
        ld a,l
        add_wrapping TURN-SIDE/4, TURN
        ld l,a
        ld c,TURN-PLAYER_SPEED
        call is_walled
        jr nz,.search           ;@ loop 1..12
        ret

; The arena changes direction after every eight rings.
spin:   ld c,1
        ld a,(rings_passed)
        and 8
        jr z,.turn
        ld c,TURN-1
.turn:  ld a,(rotation)
        add_wrapping c, TURN
        ld (rotation),a
        ret

close_in:
        ld hl,(radius)
        ld de,(speed)
        or a
        sbc hl,de
        ld (radius),hl
        ld a,h
        cp LAST_RADIUS
        ret nc
        add a,RING_GAP
        ld (radius+1),a
        ld hl,-TOP_SPEED
        add hl,de
        jr c,.shift
        add de,4
        ld (speed),de
.shift: ld hl,(walls+1)
        ld (walls),hl
        ld a,(first_colour)
        add_wrapping 1, RINGS
        ld (first_colour),a
        ld hl,rings_passed
        inc (hl)
        ; Fall through.

; Takes the shape for the count at HL, turned at random. In this order, no three need more than 126 sprites.
new_ring:
        ld a,(hl)
        and 7
        ld hl,.shapes
        add hl,a
        ld c,(hl)
        call random
        and 7
        inc a
        ld b,a
        ld a,c
.turn:  cp %100000
        ccf
        rla
        and %111111
        djnz .turn
        ld (walls+2),a
        ret
.shapes:
        db %011111,%010101,%011011,%010111,%011111,%001011,%001111,%011011

random: ld hl,(seed)
        ld b,3
.bit:   add hl,hl
        sbc a,a
        and %00101101
        xor l
        ld l,a
        djnz .bit
        ld (seed),hl
        ret

count_time:
        ld a,(ticks)
        add_wrapping 1, 50
        ld (ticks),a
        or a
        ret nz
        ld hl,(seconds)
        ld a,l
        add a,1
        daa
        ld l,a
        ld a,h
        adc a,0
        daa
        ld h,a
        ld (seconds),hl
        ld a,(is_demo)
        or a
        ret nz
        ex de,hl
        ld hl,(best)
        sbc hl,de
        ret nc
        ld (best),de
        ret
