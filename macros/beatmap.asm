; Plays the tables of `takt80 gen beatmap`. name? is the generator's --name, and state? the label of a beatmap_state.

        ifndef _TAKT80_BEATMAP
        define _TAKT80_BEATMAP

; The player's variables: the frame, the address of the next beat, and the frames since the last.
; Size:     5 bytes
        macro beatmap_state
        dw 0,0
        db 0
        endm

; Call it when the music starts.
; Clobbers: a, hl
; Cost:     72 T
        macro beatmap_start name?, state?
        ld hl,0
        ld (state?),hl
        ld hl,name?
        ld (state?+2),hl
        ld a,name?_pulse_length
        ld (state?+4),a
        endm

; Call it once for each frame of the music. It follows the music's loop.
; Out:      a = this frame's entry of the pulse table, or 0 between beats
; Clobbers: f, de, hl
; Cost:     154..287 T
        macro beatmap_step name?, state?
        assert name?_pulse_length <= 255, the pulse may have up to 255 entries
        ld de,(state?)
        ld hl,(state?+2)
        ld a,(hl)
        cp e
        jr nz,.advance
        inc hl
        ld a,(hl)
        sub d
        jr nz,.advance
        inc hl
        ld (state?+2),hl
        ld (state?+4),a
.advance:
        inc de
        ld hl,-name?_loop_frames & $FFFF
        add hl,de
        jr nc,.store
        ld hl,name?_loop
        ld (state?+2),hl
        ld de,name?_loop_point
.store: ld (state?),de
        ld hl,state?+4
        ld a,(hl)
        sub name?_pulse_length
        jr z,.done
        ld e,(hl)
        inc (hl)
        ld d,0
        ld hl,name?_pulse
        add hl,de
        ld a,(hl)
.done:
        endm

        endif
