; The rules. The hero dashes until he meets a wall, and takes what lies on the way; bats fly to and fro.

PATIENCE        equ 250                 ; steps with no key before the demo begins
REST            equ 5                   ; steps that the demo waits between dashes
PURSE           equ ZX_ATTRIBUTES+9*32+26

COIN            equ 'o'
EXIT            equ 'X'

; A move is a number of cells in the map.
LEFT            equ -1
RIGHT           equ 1
UP              equ -COLUMNS
DOWN            equ COLUMNS

; One step. Carry is set if the climb is over, and `tune` then says how it ended.
play:   ld hl,clock
        inc (hl)
        call read_keys
        ret c
        call move_hero
        ret c
        ld ix,bats
        ld b,SPRITES-1
.bat:   call move_bat
        ret c
        ld de,sprite
        add ix,de
        djnz .bat
        or a
        ret

load_level:
        xor a
        ld hl,WINDOW_COLOURS
        ld bc,pair(COLUMNS,WINDOW_LINES/8)
        call fill_cells
        call play_tune
        ld a,ZX_BRIGHT|ZX_BLUE
        ld hl,PURSE
        ld (purse_next),hl
        ld bc,pair(4,COINS/4)
        call fill_cells
        call draw_level
        ld hl,pair(ROWS-2,8)
        ld (hero.x),hl
        ld hl,map+(ROWS-2)*COLUMNS+1
        ld (hero_cell),hl
        call find_hero
        xor a
        ld (move),a
        ld hl,route
        ld (route_next),hl
        ld a,ROWS*8-WINDOW_LINES
        ld (top_line),a
        call follow_hero
        call next_colours
        ld hl,(top_line)
        jp level_show

        macro steer key?, move?
        zx_key key?
        jr nz,.not_down
        ld c,move?
.not_down:
        endm

; Starts a dash if the hero is at rest. Carry is set when the demo is to begin.
read_keys:
        ld c,0
        steer ZX_KEY_O, LEFT
        steer ZX_KEY_P, RIGHT
        steer ZX_KEY_Q, UP
        steer ZX_KEY_A, DOWN
        ld hl,idle
        ld a,c
        or a
        jr z,.none
        ld (hl),0
        ld a,(move)
        or a
        ret nz
        ld a,c
        ld (move),a
        ret
.none:  ld a,(hl)
        cp PATIENCE
        jr z,follow_route
        inc (hl)
        ld a,PATIENCE-2
        cp (hl)
        ret nc
        ld (hl),PATIENCE
        ret

; The demo rests between dashes, and lets a bat that is overhead go by.
follow_route:
        ld a,(move)
        or a
        ret nz
        ld hl,resting
        dec (hl)
        ret nz
        inc (hl)
        dup SPRITES-1, index
        ld de,(bats+index*sprite+sprite.x)
        ld a,(hero.row)
        sub d
        cp 4
        jr nc,1F
        ld a,(hero.x)
        sub e
        add a,16
        cp 33
        ccf
        ret nc
1
        edup
        ld (hl),REST
        ld hl,(route_next)
        ldi a,(hl)
        ld (route_next),hl
        ld (move),a
        or a
        ret

; Carry is set at the exit.
move_hero:
        ld hl,level_frames
        call flap
        ld (hero.frame),hl
        ld a,(move)
        or a
        ret z
        ld e,a
        rla
        sbc a,a
        ld d,a
        ld hl,(hero_cell)
        add hl,de
        ld a,(hl)
        cp EXIT
        jr z,escape
        cp ' '
        jr z,.free
        cp '.'
        jr z,.free
        cp COIN
        jr z,.free
        ld hl,THUD
        ld (effect),hl
        xor a
        ld (move),a
        ret
.free:  ld (hero_cell),hl
        ld hl,hero.x
        ld a,8
        bit 0,e
        jr nz,1F
        inc hl                          ; the row
        ld a,1
1       xor d                           ; negated, if the move is
        sub d
        add a,(hl)
        ld (hl),a
        call find_hero
        ex de,hl
        ld hl,coins
        ld b,COINS
.coin:  ldi a,(hl)
        xor e
        ld c,a
        ldi a,(hl)
        xor d
        or c
        jr z,take_coin
        djnz .coin                      ;@ loop 1..COINS
        ret

escape: ld hl,fanfare
        ld (tune),hl
        scf
        ret

; HL is just past the coin's entry, and A is 0.
take_coin:
        dec hl : ld (hl),a
        dec hl : ld (hl),a
        ld hl,CHINK
        ld (effect),hl
        ld hl,(purse_next)
        ld (hl),ZX_BRIGHT|ZX_YELLOW
        inc l
        ld a,l
        and 31
        cp (PURSE+4)&31
        jr nz,1F
        ld de,32-4
        add hl,de
1       ld (purse_next),hl
        or a
        ret

; HL = the operand of the hero's cell.
find_hero:
        ld bc,(hero.x)
        srl c : srl c : srl c
        call cell_operand
        ld (hero_operand),hl
        ret

; Steps HL to the second of two frames, half of the time.
flap:   ld a,(clock)
        and 4
        ret z
        ld de,level_frame_size
        add hl,de
        ret

; Moves the bat at IX. Carry is set if it touches the hero.
move_bat:
        ld hl,level_frames+2*level_frame_size
        call flap
        ld (ix+sprite.frame),hl
        ld a,(ix+sprite.x)
        add a,(ix+sprite.speed)
        ld (ix+sprite.x),a
        ld c,a
        cp 8
        jr z,.turn
        cp (COLUMNS-2)*8
        jr nz,.touch
.turn:  xor a
        sub (ix+sprite.speed)
        ld (ix+sprite.speed),a
.touch: ld a,(hero.row)
        xor (ix+sprite.row)
        ret nz
        ld a,(hero.x)
        sub c
        add a,6
        cp 13
        ret nc
bitten: ld hl,lament
        ld (tune),hl
        ret

hero    sprite 0, 0, level_frames, hero_colours
bats:   sprite 20, 40, level_frames, bat_colours, 0, 2
        sprite 60, 28, level_frames, bat_colours, 0, -2
        sprite 30, 16, level_frames, bat_colours, 0, 2
        sprite 70, 4, level_frames, bat_colours, 0, -2

hero_colours:   abyte ZX_BRIGHT 6, 7, 7, 7, 6, 6, 2, 6
bat_colours:    abyte ZX_BRIGHT 7, 7, 5, 3, 3, 3, 2, 2

clock:          db 0
idle:           db PATIENCE             ; steps with no key, up to PATIENCE
resting:        db REST
move:           db 0
hero_cell:      dw 0
route_next:     dw 0
purse_next:     dw 0
