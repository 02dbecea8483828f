; Everything that writes the ASIC's sprite registers.

LOGO_X          equ 128
CRYSTAL_INK     equ 8           ; and the next two
LOGO_INK        equ 11
ROCK_STEPS      equ 16

set_up_sprites:
        ld hl,backdrop_palette
        ld de,PLUS_PALETTE
        ld bc,2*backdrop_palette_count
        ldir
        ld hl,palette
        ld bc,palette.end-palette
        ldir
        dup 3, number
        ld hl,rock
        if number == 0 : ld a,BIG_ROCK : else : ld a,SMALL_ROCKS+number-1 : endif
        call .upload
        edup
        ld hl,letters
        dup LETTER_COUNT, letter
        ld a,LETTERS+letter
        call .upload
        edup
        dup ROW_LENGTH, crystal
        ld hl,gem
        ld a,CRYSTALS+crystal
        call .upload
        edup

        ld a,PLUS_WIDE_2 | PLUS_TALL_1
        ld (PLUS_SPRITE_ZOOM+SHIP*8),a
        ld (PLUS_SPRITE_ZOOM+SMALL_ROCKS*8),a
        ld (PLUS_SPRITE_ZOOM+SMALL_ROCKS*8+8),a
        ld a,PLUS_WIDE_4 | PLUS_TALL_2
        ld (PLUS_SPRITE_ZOOM+BIG_ROCK*8),a
        ld de,LOGO_Y
        dup LETTER_COUNT, letter
        ld (PLUS_SPRITE_ZOOM+(LETTERS+letter)*8),a
        ld hl,LOGO_X+letter*64
        plus_sprite_move LETTERS+letter
        edup
        ld de,0
        dup ROW_LENGTH, crystal
        xor a
        ld (PLUS_SPRITE_ZOOM+(CRYSTALS+crystal)*8),a
        plus_sprite_move CRYSTALS+crystal
        edup
        ret
.upload:
        plus_sprite_upload
        ret

; Moves the six letters and changes their ink in every line. Each turn of the loop takes one line of 64 NOPs, and its
; writes follow the beam, so that no letter moves while it is being drawn.
wave_logo:
        ld a,(clock)
        and 31
        ld l,a
        ld h,high wave
        ld de,logo_shades
        ld b,LOGO_LINES
        delay_nops 15
.line:  ld a,(de)
        ld (PLUS_SPRITE_PALETTE+(LOGO_INK-1)*2+1),a
        ld a,(hl)
        dup LETTER_COUNT, letter
        ld (PLUS_SPRITE_X+(LETTERS+letter)*8),a     ; the wave is too small to carry into the high byte
        add a,64
        edup
        inc de
        inc l
        delay_nops 13
        djnz .line
        ret

; Hands the six crystal sprites to the next row down. HL = its registers.
show_row:
        dup ROW_LENGTH, crystal
        ld de,PLUS_SPRITE_X+(CRYSTALS+crystal)*8
        ldi : ldi : ldi
        inc e
        ldi
        edup
        ld de,PLUS_SPRITE_PALETTE+(CRYSTAL_INK-1)*2
        ld bc,3*2
        ldir
        ret

; Places a sprite whose size on the screen is 16 x scale? lines.
        macro show_body body?, sprite?, scale?
        ld hl,(body?+Body.x)
        call to_pixels
        ld de,-16*scale?
        add hl,de
        ld a,(body?+Body.y+1)
        sub 8*scale?
        ld e,a
        ld d,0
        plus_sprite_move sprite?
        endm

; The ship is uploaded whole. The rocks turn one way, so one of them in each frame is sent just the pixels that change.
; The generated code borrows SP. That is safe, as no interrupt is asked for until it is done.
show_ship_and_rocks:
        show_body ship, SHIP, 1
        show_body rocks, BIG_ROCK, 2
        show_body rocks+Body, SMALL_ROCKS, 1
        show_body rocks+2*Body, SMALL_ROCKS+1, 1
        ld a,(heading)
        ld d,high PLUS_SPRITE_PIXELS+SHIP
        call upload_ship
        ld a,(clock)
        ld c,a
        and 3
        cp SHIP
        ret z
        add a,high PLUS_SPRITE_PIXELS
        ld d,a
        ld a,c
        rra : rra
        inc a
        and ROCK_STEPS-1
        jp upload_rock_forward

; Turns the game's x in HL into the ASIC's.
to_pixels:
        xor a
        add hl,hl : rla
        add hl,hl : rla
        ld l,h
        ld h,a
        ld de,-MARGIN*4
        add hl,de
        ret

        macro colours one?, two?, three?
        plus_colour one? : plus_colour two? : plus_colour three?
        endm

; These follow the backdrop's 15 pens.
palette:
        plus_colour $9EF                ; the scores
        plus_colour $000                ; the border
        colours $101, $544, $877        ; the sprites: outlines, and the rocks
        colours $CBA, $FFF, $39F
        colours $F60, $000, $000        ; the ship's last, and the crystals, whose rows bring their own
        colours $000, $FF3, $A14        ; the logo
.end:

; The logo's green in each line.
logo_shades:
        dup LOGO_LINES, line
        db 15-line*13/LOGO_LINES
        edup

        align 256
wave:   lua allpass
        for step = 0, 31 + _c("LOGO_LINES") do
          sj.add_byte(_c("LOGO_X") + math.floor(5.5 + 5 * math.sin(step * math.pi / 16)))
        end
        endlua

        generate sprite rock.png --data --name rock
        generate sprite letters.png --data --name letters
        generate sprite gem.png --data --name gem
