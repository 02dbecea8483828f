; Layer 2: the six sectors, the hub and the scores. The sectors and the hub turn by their palette alone.

SECTOR_INKS     equ 2*SIDE      ; from 0: one for each angle of a dark sector and a light one
HUB_INK         equ SECTOR_INKS ; then, for each band a pixel wide, one for every second angle of a side
HUB_STEPS       equ SIDE/2
HUB_BANDS       equ 8
HUB_RADIUS      equ 25
BLACK_INK       equ HUB_INK+HUB_BANDS*HUB_STEPS
LABEL_INK       equ BLACK_INK+1
DIGIT_INK       equ BLACK_INK+2

set_up_backdrop:
        nextreg NEXT_LAYER2_BANK,BACKDROP_BANK
        nextreg NEXT_LAYER2_CONTROL,NEXT_LAYER2_320
        nextreg NEXT_CLIP_RESET,1
        nextreg NEXT_LAYER2_CLIP,0
        nextreg NEXT_LAYER2_CLIP,159    ; in pairs of pixels
        nextreg NEXT_LAYER2_CLIP,0
        nextreg NEXT_LAYER2_CLIP,255
        nextreg NEXT_DISPLAY_CONTROL,NEXT_SHOW_LAYER2
        nextreg NEXT_ULA_CONTROL,NEXT_HIDE_ULA
        ld hl,.fixed
        next_palette_upload NEXT_LAYER2_PALETTE, BLACK_INK, 3
        ret
.fixed: next_colour $000 : next_colour $446 : next_colour $777

turn_backdrop:
        nextreg NEXT_PALETTE_CONTROL,NEXT_LAYER2_PALETTE
        nextreg NEXT_PALETTE_INDEX,0
        call choose_theme
        ld a,(rotation)
        ld c,a
        ld a,TURN
        sub c                   ; the arena's angle at the top of the screen
.third: sub SECTOR_INKS
        jr nc,.third            ;@ loop 1..4
        add a,SECTOR_INKS
        ld c,a
        ld b,SECTOR_INKS
.sector:
        push hl
        ld a,c
        cp SIDE
        jr c,.dark
        inc hl : inc hl
.dark:  dup 2
        ld a,(hl)
        inc hl
        nextreg NEXT_PALETTE_9_BITS,a
        edup
        pop hl
        ld a,c
        add_wrapping 1, SECTOR_INKS
        ld c,a
        djnz .sector

        rra                     ; A is back at the first angle
        and $7F
        add_wrapping 0, HUB_STEPS
        ld hl,hub_shades
        add hl,a
        ld c,HUB_BANDS
.band:  ld b,HUB_STEPS
.shade: ld a,(hl)
        inc hl
        nextreg NEXT_PALETTE_8_BITS,a
        djnz .shade
        add hl,HUB_STEPS
        dec c
        jr nz,.band
        ret

; Gives HL, the sectors' two colours: lighter on a beat, and red after a crash.
choose_theme:
        ld hl,.crash
        ld a,(frozen)
        or a
        jr nz,.beat
        ld a,(rings_passed)
        and %11000
        ld hl,.themes
        add hl,a
.beat:  ld a,(pulse)
        cp 3
        ret c
        add hl,4
        ret
.themes:
        colours $102, $203, $103, $314
        colours $011, $022, $012, $133
        colours $002, $113, $003, $124
        colours $101, $212, $201, $313
.crash: colours $200, $400, $300, $610

; For each band, how much of the hub's outline covers it at each angle. Two turns, so that reading never wraps.
hub_shades:
        lua allpass
        local steps, bands, radius = _c("HUB_STEPS"), _c("HUB_BANDS"), _c("HUB_RADIUS")
        local shades = {0x00, 0x49, 0x92, 0xDB, 0xFF}
        for band = 0, bands - 1 do
          for step = 0, 2 * steps - 1 do
            local from_middle = ((step % steps + 0.5) / steps - 0.5) * math.pi / 3
            local depth = (radius - bands + band + 0.5) * math.cos(from_middle)
            local cover = math.min(math.max(1.8 - math.abs(depth - (radius - 6)), 0), 1)
            sj.add_byte(shades[math.floor(cover * 4 + 0.5) + 1])
          end
        end
        endlua

; Draws one of the four lines of the scores in each frame. Only the 64 columns of the first bank are used.
draw_scores:
        ld hl,.line
        inc (hl)
        ld a,(hl)
        rra
        jr c,.number
        ld hl,WINDOW+6*256+236
        ld de,best_glyphs
        rra
        jr c,.word
        ld l,6
        ld de,time_glyphs
        ld a,(is_demo)
        or a
        jr z,.word
        ld de,demo_glyphs
.word:  ld c,LABEL_INK
        dup 4
        call draw_glyph
        edup
        ret
.number:
        ld hl,WINDOW+6*256+222
        ld de,(best)
        rra
        jr c,.digits
        ld l,20
        ld de,(seconds)
.digits:
        ld c,DIGIT_INK
        ld a,d
        call .digit
        ld a,e
        swapnib
        call .digit
        ld a,e
.digit: push de
        and 15
        ld d,a
        ld e,3
        mul d,e
        add de,digit_glyphs
        call draw_glyph
        pop de
        ret
.line:  db 0

; Draws the glyph at DE twice its size at HL in ink C, and moves both on.
draw_glyph:
        dup 3
        call .column
        edup
        inc h : inc h
        ret
.column:
        push de, hl
        ld a,(de)
        ld d,a
        ld b,5
.dot:   ld a,c
        rr d
        jr c,.set
        ld a,BLACK_INK
.set:   ld (hl),a : inc h : ld (hl),a : inc l : ld (hl),a : dec h : ld (hl),a : inc l
        djnz .dot
        pop hl, de
        inc de
        inc h : inc h
        ret

; Three columns each, with the top dot in bit 0.
digit_glyphs:   hex 1F111F 121F10 1D1517 11151F 07041F 17151D 1F151D 01011F 1F151F 17151F
time_glyphs:    hex 011F01 111F11 1F061F 1F1511
best_glyphs:    hex 1F150A 1F1511 121509 011F01
demo_glyphs:    hex 1F110E 1F1511 1F061F 0E110E
