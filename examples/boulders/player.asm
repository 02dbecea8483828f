; The player: keys or a recorded route, digging, and what ends a cave.

; A move is a heading plus 1, or 0 to stand still.
UP              equ 1
RIGHT           equ 2
DOWN            equ 3
LEFT            equ 4

PAUSE_TICKS     equ 12          ; after a cave ends
PATIENCE        equ 200         ; ticks without a key before the demo starts again

player:         dw 0            ; its cell
door:           dw 0
held:           db 0            ; the move whose key is down
pressed:        db 0            ; the last new one, kept so that a tap between ticks counts
is_demo:        db 0
route:          dw 0
idle_ticks:     db 0
pause:          db 0
has_won:        db 0
cave:           db 0
gems_left:      db 0            ; both in BCD
score:          db 0

; The arrows, or the joystick.
read_keys:
        ld a,ONDRA_RAM | ONDRA_VIDEO | ONDRA_SHOW_INPUTS
        out (ONDRA_CONTROL_PORT),a
        macro try_key key?, move?
        ld a,(ONDRA_INPUTS+high key?)
        and low key?
        jr nz,$+4
        ld c,move?
        endm
        ld c,0
        try_key ONDRA_KEY_UP, UP
        try_key ONDRA_KEY_RIGHT, RIGHT
        try_key ONDRA_KEY_DOWN, DOWN
        try_key ONDRA_KEY_LEFT, LEFT
        try_key ONDRA_KEY_JOY_UP, UP
        try_key ONDRA_KEY_JOY_RIGHT, RIGHT
        try_key ONDRA_KEY_JOY_DOWN, DOWN
        try_key ONDRA_KEY_JOY_LEFT, LEFT
        ld a,ONDRA_RAM | ONDRA_VIDEO
        out (ONDRA_CONTROL_PORT),a
        ld hl,held
        ld a,c
        cp (hl)
        ld (hl),a
        ret z
        or a
        ret z
        ld (pressed),a
        ret

; Gives A, this tick's move.
next_move:
        ld hl,idle_ticks
        inc (hl)
        ld a,(is_demo)
        or a
        jr nz,.replay
        ld de,pressed
        ld a,(de)
        or a
        jr nz,.taken
        ld a,(held)
        or a
        ret z
.taken: ld (hl),0
        ex de,hl
        ld (hl),0
        ret
.replay:
        ld hl,(route)
        ld a,(hl)
        inc hl
        ld (route),hl
        ret

move_player:
        ld a,(pause)
        or a
        ret nz
        call next_move
        ld hl,(player)
        ld c,a
        dec a
        jp m,.stand
        call neighbour
        ld a,(de)
        cp EARTH
        jr c,.step
        jr z,.dig
        cp OPEN_DOOR
        jr z,.leave
        cp ROCK
        jr z,.push
        and ~(1 << FALLING)
        cp GEM
        jr nz,.stand
        call take_gem
        jr .step
.push:  bit 0,c
        jr nz,.stand            ; only sideways
        push de
        ex de,hl
        ld a,c
        dec a
        call neighbour
        ld a,(de)
        or a
        ld hl,(player)
        jr nz,.stuck
        ld a,ROCK
        ld (de),a
        pop de
.dig:   ld a,low scrape
        call start_sound
.step:  ld (hl),EMPTY
        ex de,hl
        ld (player),hl
        ld (hl),PLAYER
        ret
.stuck: pop de
.stand: ld (hl),PLAYER
        ld a,(idle_ticks)
        and 15
        ret nz
        inc (hl)                ; blink
        ret
.leave: ld (hl),EMPTY
        ld (has_won),a
        ld a,low fanfare
        jr end_cave

take_gem:
        ld a,(score)
        add a,1
        daa
        ld (score),a
        ld a,low chime
        call start_sound
        ld a,(gems_left)
        sub 1
        ret c
        daa
        ld (gems_left),a
        ret nz
        push hl
        ld hl,(door)
        ld (hl),OPEN_DOOR
        pop hl
        ld a,low fanfare
        jp start_sound

; DE = the player's cell.
kill_player:
        ld a,BURST
        ld (de),a
        ld a,low crash
end_cave:
        call start_sound
        ld a,PAUSE_TICKS
        ld (pause),a
        ret

; Moves on when a cave is over, when a key ends the demo, or when the player has gone away.
judge:  ld a,(is_demo)
        or a
        jr nz,.demo
        ld a,(idle_ticks)
        cp PATIENCE
        jr nc,start_demo
        jr .pause
.demo:  ld a,(pressed)
        or a
        ld a,0
        jr nz,start_game
.pause: ld hl,pause
        ld a,(hl)
        or a
        ret z
        dec (hl)
        ret nz
        ld a,(has_won)
        or a
        ld a,(cave)
        jr z,try_again
        inc a
        cp CAVES
        jr c,load_cave
        xor a
        jr load_cave

start_demo:
        ld a,1
start_game:
        ld (is_demo),a
        xor a
try_again:
        ld hl,score
        ld (hl),0
        ; Fall through.

; A = the cave's number.
load_cave:
        ld (cave),a
        add a,a
        ld hl,caves
        ld e,a
        ld d,0
        add hl,de
        ld a,(hl)
        inc hl
        ld h,(hl)
        ld l,a
        ld a,(hl)
        ld (gems_left),a
        inc hl
        ld de,field
        ld bc,WIDTH*HEIGHT
        ldir
        ld (route),hl
        ld a,PLAYER
        call .find
        ld (player),hl
        ld a,DOOR
        call .find
        ld (door),hl
        xor a
        ld (pause),a
        ld (has_won),a
        ld (idle_ticks),a
        ld (pressed),a
        call list_ghosts
        call draw_mode
        jp draw_changes
.find:  ld hl,field
        ld bc,WIDTH*HEIGHT
        cpir
        dec hl
        ret
