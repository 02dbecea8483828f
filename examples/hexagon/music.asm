; A loop of four bars in A minor. The kick is played from the beat map itself, so it cannot drift from the pulse.

STEP_FRAMES     equ 6           ; a sixteenth note at 125 beats a minute
STEPS           equ 64

        generate beatmap --bpm 125 --pattern x...x...x...x...x...x...x..x..x. --bars 2 --pulse 5,4,3,2,1,0 --name beats
        assert beats_loop_frames == STEPS*STEP_FRAMES

beat_state:     beatmap_state
pulse:          db 0
step:           db 0
step_frame:     db 0

chip:                           ; the AY's registers
.kick:          dw 0
.bass:          dw 0
.lead:          dw 0
                db 0,%00111000  ; three tones, no noise
.volumes:       ds 3

start_music:
        beatmap_start beats, beat_state
        ret

play_music:
        beatmap_step beats, beat_state
        ld (pulse),a
        ld hl,.drum
        add hl,a
        add hl,a
        ld a,(hl)
        ld (chip.kick+1),a
        inc hl
        ld a,(hl)
        ld (chip.volumes),a

        ld a,(step)
        ld hl,lead
        add hl,a
        ld c,(hl)
        call period
        ld (chip.lead),de
        ld a,(step)
        swapnib
        and 3
        ld hl,roots
        add hl,a
        ld a,(step)
        and 2                   ; the bass jumps an octave off the beat
        ld a,(hl)
        jr z,.low
        add a,12
.low:   ld c,a
        call period
        ld (chip.bass),de

        ld a,(step_frame)
        ld c,a
        ld a,14
        sub c
        ld (chip.volumes+1),a
        sub c
        ld (chip.volumes+2),a
        ld hl,chip
        zx_ay_send AY_VOLUME_C+1

        ld a,(step_frame)
        add_wrapping 1, STEP_FRAMES
        ld (step_frame),a
        or a
        ret nz
        ld a,(step)
        add_wrapping 1, STEPS
        ld (step),a
        ret
; For each value of the pulse, the period's high byte and the volume.
.drum:  db 0,0, 9,9, 7,12, 5,14, 3,15, 2,15

; Gives DE for the note in C.
period: ld a,c
        ld hl,periods
        add hl,a
        add hl,a
        ld e,(hl)
        inc hl
        ld d,(hl)
        ret

periods:        ay_note_table ZX_AY_CLOCK, 60

; Semitones from C1.
roots:          db 9,5,12,7
lead:           db 45,40,48,40, 45,52,40,48, 45,40,48,50, 52,48,47,43
                db 45,41,48,41, 45,53,41,48, 45,41,48,52, 53,52,48,45
                db 43,40,48,40, 43,52,40,48, 55,52,48,52, 55,57,55,52
                db 43,38,47,38, 43,50,38,47, 50,47,43,47, 52,50,47,44
