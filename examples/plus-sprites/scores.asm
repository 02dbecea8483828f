; The present run of crystals on the left, and the best on the right. One of them is drawn in each frame.

SCORE_LINE      equ 186
HILL_BYTE       equ %00111111   ; two pixels of pen 14
DIGIT_BYTE      equ %11111111   ; and of pen 15

draw_scores:
        ld hl,CPC_SCREEN+SCORE_LINE/8*80+SCORE_LINE%8*$800+3
        ld a,(clock)
        rra
        ld a,(score)
        jr c,.draw
        ld de,67
        add hl,de
        ld a,(best)
.draw:  push af, hl
        rra : rra : rra : rra
        call .digit
        pop hl, af
        ld de,4
        add hl,de
.digit: and 15
        ex de,hl
        ld l,a
        add a,a : add a,a
        add a,l
        ld c,a
        ld b,0
        ld hl,glyphs
        add hl,bc
        ex de,hl
        ld b,10
.line:  ld a,(de)
        ld c,a
        dup 3
        rl c
        sbc a,a
        and DIGIT_BYTE ^ HILL_BYTE
        xor HILL_BYTE
        ld (hl),a
        inc hl
        edup
        dec hl : dec hl : dec hl
        cpc_line_down 80
        bit 0,b                 ; each row of the glyph is two lines high
        jr z,.same
        inc de
.same:  djnz .line
        ret

; Five rows each, in the top three bits.
glyphs: hex E0A0A0A0E0 40C04040E0 E020E080E0 E0206020E0 A0A0E02020
        hex E080E020E0 E080E0A0E0 E020202020 E0A0E0A0E0 E0A0E020E0
