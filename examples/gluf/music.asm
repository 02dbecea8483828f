; A tune on the AY, stepped 25 times a second: bass on A, a broken chord on B, and the lamps' chime on C.

; Semitones from C1.
NOTE_C  equ 12
NOTE_D  equ 14
NOTE_E  equ 16
NOTE_F  equ 17
NOTE_G  equ 19
NOTE_A  equ 21

; It runs before a PADTO, so it has no branches.
play_music:
        ld a,(clock)                    ; 4 steps to a note, 8 notes to a bar
        ld c,a
        rlca : rlca : rlca
        and 7
        ld hl,bars
        call look_up
        ld b,a
        ld a,c                          ; an octave up in every other pair of notes
        and 8
        ld e,a
        rrca
        add a,e
        add a,b
        ld de,registers+AY_TONE_A
        call set_tone
        ld a,c
        rrca : rrca
        and 15
        ld hl,figure
        call look_up
        add a,b
        call set_tone
        ld a,b
        add a,48
        call set_tone
        ld a,c
        cpl
        ld c,a
        and 7
        add a,6
        ld hl,registers+AY_VOLUME_A
        ldi (hl),a
        ld a,c
        and 3
        add a,a
        add a,6
        ldi (hl),a
        ld a,(hl)                       ; the chime fades
        dup 2
        cp 1
        adc a,-1
        edup
        ld (hl),a
        ld hl,registers
        zx_ay_send AY_VOLUME_C+1
        ret

; Stores the period of note A at DE, and steps DE past it.
set_tone:
        add a,a
        ld hl,periods
        call look_up
        ldi (de),a
        inc hl
        ld a,(hl)
        ldi (de),a
        ret

; Adds A to HL, and reads the byte there.
look_up:
        add a,l
        ld l,a
        adc a,h
        sub l
        ld h,a
        ld a,(hl)
        ret

bars:   db NOTE_A, NOTE_A, NOTE_F, NOTE_G, NOTE_A, NOTE_C, NOTE_D, NOTE_E
figure: abyte 24 0, 7, 12, 7, 14, 12, 7, 12, 0, 7, 12, 14, 19, 14, 12, 7
periods:
        ay_note_table ZX_AY_CLOCK, NOTE_A+49

registers:
        ds AY_MIXER
        db %00111000                    ; tones only
        ds 2
chime:  db 0
