; A slow arpeggio on channel A, a chime for each crystal on B, and a rumble on C while the ship spins.

chime:  db 0                    ; its volume

set_up_sound:
        ld a,AY_NOISE
        ld e,24
        call write_ay
        ld a,AY_MIXER
        ld e,%00011100          ; tones on A and B, noise on C
write_ay:
        cpc_ay_write
        ret

play_sound:
        ld a,(clock)
        rra : rra : rra
        and 31
        ld hl,tune
        call index
        ld c,AY_TONE_A
        call play_note
        ld a,(clock)
        cpl
        and 7
        add a,4
        ld e,a
        ld a,AY_VOLUME_A
        call write_ay

        ld hl,chime
        ld e,(hl)
        ld a,e
        sub 1
        adc a,0
        ld (hl),a
        ld a,AY_VOLUME_B
        call write_ay
        bit 1,e
        ld a,62
        jr z,.chime
        ld a,69
.chime: ld c,AY_TONE_B
        call play_note

        ld a,(dizzy)
        rra : rra
        and 15
        ld e,a
        ld a,AY_VOLUME_C
        jr write_ay

; A = the note; C = the tone's first register.
play_note:
        add a,a
        ld hl,periods
        call index
        ld e,a
        ld a,c
        call write_ay
        inc hl
        ld e,(hl)
        inc a
        jr write_ay

; Gives HL + A, and the byte there.
index:  ld e,a
        ld d,0
        add hl,de
        ld a,(hl)
        ret

; Semitones from C1: D minor, B flat, F and A.
tune:           db 26,33,38,41,45,41,38,33, 22,29,34,38,41,38,34,29
                db 29,36,41,45,48,45,41,36, 21,28,33,37,40,37,33,28
periods:        ay_note_table CPC_AY_CLOCK, 72
