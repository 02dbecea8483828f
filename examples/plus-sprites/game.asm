; The rules. Places have 8 bits of fraction. x counts pixels of mode 0 from MARGIN left of the screen, and y lines.

MARGIN          equ 10
WORLD           equ 160+2*MARGIN        ; x wraps here
TOP             equ LOGO_Y+LOGO_LINES+10
BOTTOM          equ 168
HEADINGS        equ 32          ; clockwise from up
PATIENCE        equ 750         ; frames without a key before the autopilot takes over

        struct Body
x       dw 0
y       dw 0
dx      dw 0
dy      dw 0
        ends

        struct Row
x       dw 0
dx      dw 0
y       db 0
taken   db 0                    ; a bit for each crystal
registers
        ds ROW_LENGTH*4,0       ; x, y and zoom for each
dark    dw 0                    ; $GRB
middle  dw 0
light   dw 0
        ends

ship:   Body 90*256, 130*256
rocks:  Body 30*256, 80*256, 50, 70
        Body 150*256, 150*256, -90, -110
        Body 120*256, 60*256, 70, 150
rows:   Row 0, 70, FIRST_ROW_Y, 0, $0508, $0B3E, $0FCF
        Row 0, -100, FIRST_ROW_Y+ROW_PITCH, 0, $0602, $0D34, $0FDC
        Row 0, 50, FIRST_ROW_Y+2*ROW_PITCH, 0, $00A6, $04FA, $0DFF

clock:          db 0
heading:        db HEADINGS/4
dizzy:          db 0            ; frames left of the spin after a knock
human:          dw 0            ; frames left before the autopilot takes over
target_row:     db 0
aim:            dw 0            ; y and x from the ship to the nearest crystal of that row
aim_distance:   db 0
score:          db 0            ; both in BCD
best:           db 0

play:   ld hl,clock
        inc (hl)
        call steer
        ld a,(clock)
        rra
        jr c,.fly
        ld a,(heading)
        add a,c
        and HEADINGS-1
        ld (heading),a
.fly:   ld a,(heading)
        add a,a : add a,a
        ld e,a
        ld d,0
        ld hl,velocities
        add hl,de
        ld de,ship+Body.dx
        ld bc,4
        ldir
        ld ix,ship
        call move
        dup 3, number
        ld ix,rocks+number*Body
        call move
        if number == 0 : ld bc,9*256+17 : else : ld bc,6*256+10 : endif
        call knock
        edup
        ld a,(clock)
        and 127
        ret nz
        ld a,(target_row)
        sub ROW_PITCH
        cp FIRST_ROW_Y
        jr c,.wrap
        cp FIRST_ROW_Y+ROWS*ROW_PITCH
        jr c,.chosen
.wrap:  ld a,FIRST_ROW_Y+(ROWS-1)*ROW_PITCH
.chosen:
        ld (target_row),a
        ret

; Gives C: 1 to turn right, -1 to turn left, or 0.
steer:  ld hl,dizzy
        ld a,(hl)
        or a
        jr z,.keys
        dec (hl)
        ld c,3
        ret
.keys:  cpc_key CPC_KEY_RIGHT
        ld e,a
        cpc_key CPC_KEY_LEFT
        ld d,a
        ld a,high CPC_KEY_JOY_LEFT
        cpc_key_row
        ld b,a
        ld c,-1
        and low CPC_KEY_JOY_LEFT
        jr z,.by_hand
        inc d : dec d
        jr z,.by_hand
        ld c,1
        ld a,b
        and low CPC_KEY_JOY_RIGHT
        jr z,.by_hand
        inc e : dec e
        jr z,.by_hand
        ld hl,(human)
        ld a,h
        or l
        jr z,autopilot
        dec hl
        ld (human),hl
        ld c,0
        ret
.by_hand:
        ld hl,PATIENCE
        ld (human),hl
        ret

; Turns towards the nearest of the eight directions to `aim`.
autopilot:
        ld a,(aim)
        call .third
        ld a,c
        add a,a
        add a,c
        ld e,a
        ld a,(aim+1)
        call .third
        ld b,0
        ld d,b
        ld hl,.headings
        add hl,bc
        add hl,de
        ld a,(heading)
        ld c,b
        sub (hl)
        ret z
        inc c
        and HEADINGS/2
        ret nz
        ld c,-1
        ret
.third: ld c,1                  ; 0 for less than -3, 1 for about nothing, and 2 for more than 3
        add a,3
        cp 7
        ret c
        dec c
        add a,a
        ret c
        ld c,2
        ret
.headings:
        db 28,0,4, 24,8,8, 20,16,12

; Moves the body at IX. It wraps at the sides, and bounces at the top and bottom.
move:   ld l,(ix+Body.x) : ld h,(ix+Body.x+1)
        ld e,(ix+Body.dx) : ld d,(ix+Body.dx+1)
        call move_across
        ld (ix+Body.x),l : ld (ix+Body.x+1),h
        ld l,(ix+Body.y) : ld h,(ix+Body.y+1)
        ld e,(ix+Body.dy) : ld d,(ix+Body.dy+1)
        add hl,de
        ld a,h
        sub TOP
        cp BOTTOM-TOP
        jr nc,.bounce
        ld (ix+Body.y),l : ld (ix+Body.y+1),h
        ret
.bounce:
        ld hl,0
        sbc hl,de
        ld (ix+Body.dy),l : ld (ix+Body.dy+1),h
        ret

; Adds DE to the x in HL.
move_across:
        add hl,de
        ld a,h
        cp WORLD
        ret c
        bit 7,d
        ld h,0
        ret z
        ld h,WORLD-1
        ret

; The rock at IX knocks the ship if that is within B across and C down. The run of crystals is then lost.
knock:  ld a,(ship+Body.x+1)
        sub (ix+Body.x+1)
        call magnitude
        cp b
        ret nc
        ld a,(ship+Body.y+1)
        sub (ix+Body.y+1)
        call magnitude
        cp c
        ret nc
        ld a,(dizzy)
        or a
        ret nz
        ld (score),a
        ld a,40
        ld (dizzy),a
        ret

; The size of a difference that SUB has just left in A.
magnitude:
        ret nc
        neg
        ret

; Moves the row at IX, lets the ship take from it, and prepares its registers for the next frame.
update_row:
        ld l,(ix+Row.x) : ld h,(ix+Row.x+1)
        ld e,(ix+Row.dx) : ld d,(ix+Row.dx+1)
        call move_across
        ld (ix+Row.x),l : ld (ix+Row.x+1),h
        ld a,$FF
        ld (aim_distance),a
        push ix
        pop iy
        ld c,1
.crystal:
        push hl
        call meet_crystal
        call to_pixels
        ld de,-16
        ld b,0
        ld a,(ix+Row.taken)
        and c
        jr nz,.store
        ld b,PLUS_WIDE_2 | PLUS_TALL_1
        ld a,l
        and %01110000           ; it glints every so often, by narrowing
        jr nz,.store
        ld b,PLUS_WIDE_1 | PLUS_TALL_1
        ld e,-8
.store: add hl,de
        ld (iy+Row.registers),l
        ld (iy+Row.registers+1),h
        ld a,(ix+Row.y)
        sub 8
        ld (iy+Row.registers+2),a
        ld (iy+Row.registers+3),b
        ld de,4
        add iy,de
        pop hl
        ld a,h
        add a,WORLD/ROW_LENGTH
        cp WORLD
        jr c,.next
        sub WORLD
.next:  ld h,a
        sla c
        bit ROW_LENGTH,c
        jr z,.crystal
        ret

; The crystal at H, whose bit is C, grows back off the screen, draws the autopilot, and can be taken.
meet_crystal:
        ld a,h
        cp MARGIN/2
        ld a,(ix+Row.taken)
        jr nc,.seen
        or c
        xor c
        ld (ix+Row.taken),a
        ret
.seen:  and c
        ret nz
        ld a,(ship+Body.y+1)
        ld b,a
        ld a,(ix+Row.y)
        sub b
        ld e,a
        ld a,(ship+Body.x+1)
        ld b,a
        ld a,h
        sub b
        ld d,a
        call magnitude
        ld b,a
        ld a,(target_row)
        cp (ix+Row.y)
        jr nz,.touch
        ld a,(aim_distance)
        cp b
        jr c,.touch
        ld a,b
        ld (aim_distance),a
        ld (aim),de
.touch: ld a,b
        cp 6
        ret nc
        ld a,e
        add a,11
        cp 23
        ret nc
        ld a,(ix+Row.taken)
        or c
        ld (ix+Row.taken),a
        ld a,15
        ld (chime),a
        ld a,(score)
        add a,1
        daa
        ret c
        ld (score),a
        ld b,a
        ld a,(best)
        cp b
        ret nc
        ld a,b
        ld (best),a
        ret

; dx and dy for each heading. A pixel of mode 0 is as wide as two lines.
velocities:
        lua allpass
        local headings = _c("HEADINGS")
        for heading = 0, headings - 1 do
          local angle = heading * 2 * math.pi / headings
          sj.add_word(math.floor(170 * math.sin(angle) + 0.5) & 0xFFFF)
          sj.add_word(math.floor(-340 * math.cos(angle) + 0.5) & 0xFFFF)
        end
        endlua
