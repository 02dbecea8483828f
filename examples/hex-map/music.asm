; A slow air on the AY: a drone on A and B, and a plucked melody on C.

; Semitones from D4.
        macro bar a?, b?, c?, d?
        abyte 38 a?, b?, c?, d?
        endm

play_music:
        ld hl,registers+AY_VOLUME_C
        ld a,(tick)
        inc a
        and 15
        ld (tick),a
        rra
        cpl
        add a,14                        ; from 13 down to 6
        ld (hl),a
        ld a,(tick)
        or a
        jr nz,.send
        ld hl,place
        ld a,(hl)
        inc a
        and 31
        ld (hl),a
        ld e,a
        ld d,0
        ld hl,melody
        add hl,de
        ld e,(hl)
        ld hl,periods
        add hl,de
        add hl,de
        ld de,(hl)
        ld (registers+AY_TONE_C),de
.send:  ld hl,registers
        zx_ay_send AY_VOLUME_C+1
        ret

melody: bar 0, 7, 5, 7
        bar 3, 5, 2, -2
        bar 0, 3, 7, 10
        bar 9, 5, 7, 7
        bar 12, 10, 7, 9
        bar 10, 7, 5, 3
        bar 5, 7, 2, -2
        bar 3, 2, 0, 0
periods:
        ay_note_table ZX_AY_CLOCK, 51

tick:   db 15
place:  db 31
registers:
        dw ZX_AY_CLOCK*10/16/734, ZX_AY_CLOCK/16/110, 0     ; D2 and A2
        db 0, %00111000                 ; tones only
        db 7, 6, 0
