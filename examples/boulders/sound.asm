; Effects, one tone to a frame. They go to a Melodik if there is one, and else to the beeper.

has_melodik:    db 0
sound:          db low silence  ; the next tone

set_up_sound:
        ondra_has_melodik
        ret nz
        ld hl,has_melodik
        inc (hl)
        dup 4, channel
        ld a,$9F+channel*$20    ; its volume: off
        ondra_melodik_write
        edup
        ret

; Starts the effect whose low byte is in A, unless a weightier one is playing.
start_sound:
        push hl
        ld hl,sound
        cp (hl)
        jr c,.done
        ld (hl),a
.done:  pop hl
        ret

play_sound:
        ld hl,(sound)
        ld h,high silence
        ld c,(hl)
        ld a,c
        or a
        ld a,low silence
        jr z,.keep
        ld a,l
        inc a
.keep:  ld (sound),a
        ld a,(has_melodik)
        or a
        ld a,c
        jr nz,.melodik
        ondra_beep
        ret
.melodik:
        or a
        ld a,$9F
        jr z,.send
        ld a,$80                ; the first channel's period, in two parts
        ondra_melodik_write
        ld l,c
        ld a,(hl)
        ondra_melodik_write
        ld a,$92                ; and its volume
.send:  ondra_melodik_write
        ret

; Tones run from 1 to 7, and 0 ends an effect. The later an effect stands, the weightier it is.
        align 256
silence:
        db 0
        db 40,20,13,10,8,6,5    ; each tone's period on the Melodik, in sixteens
scrape: db 2,0
thud:   db 1,1,0
chime:  db 4,5,7,7,0
fanfare:
        db 2,2,2,3,3,3,4,4,4,7,7,7,4,4,7,7,7,7,0
crash:  db 7,1,6,1,5,1,4,1,3,1,3,1,2,1,2,1,1,1,1,1,0
