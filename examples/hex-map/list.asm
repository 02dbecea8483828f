; The display list: which hexagons are in the window, where, and how much of each.
;
; A hexagon is 4 columns by 32 lines. Each row of them lies 24 lines below the last and 2 columns to its right, so
; that an index of the 16x16 map has its neighbours at -16, -15, -1, +1, +15 and +16.

WINDOW_LEFT     equ 4                   ; columns
WINDOW_RIGHT    equ 28
WINDOW_TOP      equ 24                  ; lines
WINDOW_BOTTOM   equ 168
SCOUT_COLUMN    equ 14                  ; where his hexagon is when the map is at rest
SCOUT_LINE      equ 80
MOST_HEXAGONS   equ 7*7

        struct entry
index   byte                            ; in the map
line    byte                            ; its first, which may be above the window
columns byte                            ; how many are in the window; 0 ends the list
column  byte                            ; the first of them on the screen
clipped byte                            ; how many lie to the left of that
        ends

; Fills in the entry at IX for each hexagon in the window, from the top down, and calls visit? with it.
        macro walk_map visit?
        ld a,(scout)
        sub 4*16+2                      ; four rows up, and two hexagons to the left
        ld e,a
        ld a,(slide.columns)
        add a,SCOUT_COLUMN-4*2-2*4-1
        ld c,a
        sra a : sra a                   ; on to the first that reaches into the window
        cpl
        inc a
        add a,e
        ld e,a
        ld a,c
        and 3
        inc a
        ld c,a
        ld a,(slide.lines)
        add a,SCOUT_LINE-4*24
        ld d,a
        ld b,9
.row:   push bc, de
        ld a,d
        cp WINDOW_BOTTOM
        jr nc,.next_row
.hexagon:
        ld (ix+entry.index),e
        ld (ix+entry.line),d
        ld a,WINDOW_LEFT
        sub c
        jr nc,.clip_left
        ld (ix+entry.clipped),0
        ld (ix+entry.column),c
        ld a,WINDOW_RIGHT
        sub c
        cp 4
        jr c,.visit
        ld a,4
        jr .visit
.clip_left:
        ld (ix+entry.clipped),a
        ld (ix+entry.column),WINDOW_LEFT
        ld a,c
.visit: ld (ix+entry.columns),a
        push bc, de
        call visit?
        pop de, bc
        inc e
        ld a,c
        add a,4
        ld c,a
        cp WINDOW_RIGHT
        jr c,.hexagon
.next_row:
        pop de, bc
        ld a,d
        add a,24
        ld d,a
        ld a,e
        add a,16
        ld e,a
        inc c : inc c
        ld a,WINDOW_LEFT
        sub c
        jr nc,.inside
        neg
        ld c,a
        dec e
.inside:
        djnz .row
        endm

; The body of a pass: calls visit? with IX at each entry, and returns.
        macro pass visit?
        ld ix,list
        ifdef WALK_MAP
        walk_map visit?
        ret
        else
.next:  call visit?
        ld de,entry
        add ix,de
        ld a,(ix+entry.columns)
        or a
        jp nz,.next
        ret
        endif
        endm

; After a change the list holds every hexagon until both screens have them, and then only those that are animated.
CHANGED         equ 3
SETTLED         equ 1

        ifndef WALK_MAP
build_list:
        ld ix,list
        walk_map keep_entry
        ld (ix+entry.columns),0
        ret

keep_entry:
        ld a,(staleness)
        cp SETTLED
        jr nz,.keep
        ld a,(scout)
        cp e
        jr z,.keep
        ld d,high fog
        ld a,(de)
        or a
        jr nz,.keep
        ld d,high map
        ld a,(de)
        cp high sea
        ret nz
.keep:  ld de,entry
        add ix,de
        ret                             ;@ assert ix <= list+MOST_HEXAGONS*entry
        endif

staleness:      db CHANGED              ; counts down to 0
list:           ds (MOST_HEXAGONS+1)*entry
