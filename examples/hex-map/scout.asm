; The scout, who lifts the fog round him, and the window, which slides after him.

DENSE           equ 3                   ; a hexagon's fog; 0 is none
PATIENCE        equ 160                 ; steps with no key before he walks by himself

        struct way
key     word
step    byte                            ; in the map
columns byte                            ; on the screen
lines   byte
        ends

; Clockwise.
ways:   way ZX_KEY_D, 1, 4, 0
        way ZX_KEY_X, 16, 2, 24
        way ZX_KEY_Z, 15, -2, 24
        way ZX_KEY_A, -1, -4, 0
        way ZX_KEY_W, -16, -2, -24
        way ZX_KEY_E, -15, 2, -24
ways_end:

explore:
        ld hl,clock
        inc (hl)
        ld hl,(slide)
        ld a,h
        or l
        call z,choose_way
        ld hl,slide.columns
        ld c,1
        call ease
        inc hl
        ld c,8
        call ease

        ld de,sight
        ld b,sight_end-sight
        ld h,high fog
.lift:  ldi a,(de)
        ld c,a
        ld a,(scout)
        add a,c
        ld l,a
        ld a,(hl)
        or a
        jr z,1F
        dec (hl)
        call changed
1       djnz .lift
        ret

; Takes the signed byte at HL towards 0 by C.
ease:   ld a,(hl)
        or a
        ret z
        jp p,1F
        add a,c
        add a,c
1       sub c
        ld (hl),a
changed:
        ld a,CHANGED
        ld (staleness),a
        ret

choose_way:
        ld hl,idle
        ld ix,ways
        ld de,way
        ld b,6
.key:   ld a,(ix+way.key+1)
        in a,(ZX_ULA_PORT)
        and (ix+way.key)
        jr z,.pressed
        add ix,de
        djnz .key
        zx_key ZX_KEY_SPACE
        jr z,.stay
        ld a,(hl)
        cp PATIENCE
        jr z,wander
        inc (hl)
        ret
.stay:  ld (hl),0
        ret
.pressed:
        ld (hl),0

; Takes the way at IX. Carry is clear if the sea or a mountain bars it.
take_way:
        ld a,(scout)
        add a,(ix+way.step)
        ld l,a
        ld h,high map
        ld a,(hl)
        cp high mountain
        ret nc
        ld a,l
        ld (scout),a
        ld hl,(ix+way.columns)
        ld (slide),hl
        ret

; He keeps his heading, but turns when it is barred and now and then by chance. Meanwhile the fog creeps back.
wander: ld hl,strides
        dec (hl)
        ld l,(hl)
        ld h,high fog
        ld (hl),DENSE
        ld a,(chance)
        ld c,a
        add a,a : add a,a
        add a,c
        inc a
        ld (chance),a
        cp 40
        call c,.turn
.try:   ld ix,(heading)
        call take_way
        ret c
        call .turn
        jr .try                         ;@ loop 0..5 // the way he came is always open
.turn:  ld a,(chance)
        and %00010000
        ld de,way
        jr z,1F
        ld e,5*way
1       ld hl,(heading)
        add hl,de
        ld (heading),hl
        ld de,-ways_end
        add hl,de
        ret nc
        ld de,ways
        add hl,de
        ld (heading),hl
        ret

; The hexagons within two steps.
sight:  db -32, -31, -30, -17, -16, -15, -14, -2, -1, 0, 1, 2, 14, 15, 16, 17, 30, 31, 32
sight_end:

clock:          db 0
scout:          db $86                  ; his index in the map
idle:           db PATIENCE             ; steps with no key, up to PATIENCE
strides:        db 0
chance:         db 1
heading:        dw ways
slide:                                  ; how far his hexagon is from its place at rest
.columns:       db 0
.lines:         db 0
