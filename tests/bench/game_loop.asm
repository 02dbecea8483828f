; A busy game for the simulator's benchmark. It never waits and never ends.
; Each pass moves 24 actors, draws them into a buffer, and copies that to the screen in contended memory.

ACTORS  equ 24
BUFFER  equ $C000

        struct Actor
x       db 0
y       db 0
dx      db 0
flags   db 0
        ends

        org $8000
start:  ld sp,$BF00
        ld hl,actors
        ld b,ACTORS*Actor
.fill:  call random
        ld (hl),a
        inc hl
        djnz .fill
pass:   ld ix,actors
        ld b,ACTORS
.next:  push bc
        call move
        call draw
        ld de,Actor
        add ix,de
        pop bc
        djnz .next
        call show
        jr pass

move:   ld a,(ix+Actor.dx)
        and 3
        bit 7,(ix+Actor.flags)
        jr z,.right
        neg
.right: add a,(ix+Actor.x)
        ld (ix+Actor.x),a
        call random
        cp 16
        ret nc
        rlc (ix+Actor.flags)
        inc (ix+Actor.y)
        ret

; Shifts a sprite of 8x12 into place as it draws it.
draw:   ld a,(ix+Actor.y)
        and 31
        ld l,a
        ld h,high BUFFER/32
        dup 5
        add hl,hl
        edup
        ld a,(ix+Actor.x)
        ld c,a
        dup 3
        srl c
        edup
        ld b,0
        add hl,bc
        and 3
        inc a
        ld (.shift+1),a
        ld de,sprite
        ld b,12
.line:  push bc
        ld a,(de)
        inc de
        ld c,0
.shift: ld b,0
.bit:   rra
        rr c
        djnz .bit
        xor (hl)
        ld (hl),a
        inc hl
        ld a,c
        xor (hl)
        ld (hl),a
        ld bc,31
        add hl,bc
        pop bc
        djnz .line
        ret

show:   ld hl,BUFFER
        ld de,$4000
        ld bc,1536
.run:   dup 16
        ldi
        edup
        jp pe,.run
        ld de,$5800
        ld bc,256
        ldir
        ret

random: ld a,(seed)
        ld c,a
        add a,a
        add a,a
        add a,c
        inc a
        ld (seed),a
        ret

sprite: db $18,$3C,$7E,$DB,$FF,$FF,$66,$3C,$24,$5A,$81,$42
seed:   db 1
actors: ds ACTORS*Actor
